"""Probabilistic latent semantic analysis (Hofmann, 1999): each case's words as a mixture of a few aspects."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairmark.baselines.retrieval.reports import Reports
from fairmark.core.arrays import Floats, Ints

_ASPECTS = 32
_ROUNDS = 100
_MOST_CASES = 2_000  # that the aspects are learned from
_FOLDING_ROUNDS = 20
_BATCH = 200
_LEAST = 1e-3  # a cosine below this is what is left of the random start


class Aspects(NamedTuple):
    words: Floats  # [aspect, word], each row a distribution
    cases: Floats  # [case, aspect]: the roots of a distribution, or zeros

    @classmethod
    def fitted(cls, reports: Reports, seed: int) -> Aspects:
        """pLSA's likelihood is that of a non-negative factorisation under the Kullback-Leibler divergence."""
        from sklearn.decomposition import NMF
        from sklearn.exceptions import ConvergenceWarning

        if not reports.written:
            return cls(np.zeros((1, 0)), np.zeros((reports.cases, 1)))
        written = np.flatnonzero(reports.lengths)
        sample = reports.has_word[np.sort(np.random.default_rng(seed).permutation(written)[:_MOST_CASES])]
        seen, words = np.unique(sample.indices), np.zeros((min(_ASPECTS, *sample.shape), sample.shape[1]))
        model = NMF(
            len(words), init="random", solver="mu", beta_loss="kullback-leibler", max_iter=_ROUNDS, random_state=seed
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            words[:, seen] = _shares(model.fit(sample[:, seen]).components_)
        batches = (reports.has_word[start : start + _BATCH] for start in range(0, reports.cases, _BATCH))
        return cls(words, np.sqrt(np.concatenate([_mixtures(words, batch) for batch in batches])))

    def scores(self, reports: Reports, query: Ints) -> Floats:
        """Bhattacharyya's coefficient of the query's mixture and each case's."""
        (mixture,) = _mixtures(self.words, sparse.csr_array(reports.words_of(query)[None]))
        scores = self.cases @ np.sqrt(mixture)
        return np.where(scores >= _LEAST, scores, 0)


def _mixtures(words: Floats, has_word: Any) -> Floats:
    """[case, aspect], by EM with the aspects fixed."""
    owners, entries = has_word.tocoo().row, np.arange(has_word.nnz)
    likelihoods, mixtures = words.T[has_word.indices], np.ones((has_word.shape[0], len(words)))
    by_case = sparse.csr_array((has_word.data, entries, has_word.indptr), (len(mixtures), len(entries)))
    for _ in range(_FOLDING_ROUNDS):
        mixtures = _shares(by_case @ _shares(likelihoods * mixtures[owners]))
    return mixtures


def _shares(rows: Floats) -> Floats:
    return rows / np.maximum(rows.sum(axis=-1, keepdims=True), 1e-300)
