"""Probabilistic latent semantic analysis (Hofmann, 1999): each case's words as a mixture of a few aspects."""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np

from fairmark.baselines.retrieval.reports import Reports
from fairmark.core.combine import Floats, Ints

_ASPECTS = 32
_ROUNDS = 100
_FOLDING_ROUNDS = 20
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
        size = min(_ASPECTS, reports.written, reports.has_word.shape[1])
        model = NMF(size, init="random", solver="mu", beta_loss="kullback-leibler", max_iter=_ROUNDS, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            masses = model.fit_transform(reports.has_word) * model.components_.sum(axis=1)
        return cls(_shares(model.components_), np.sqrt(_shares(masses * (reports.lengths > 0)[:, None])))

    def scores(self, reports: Reports, query: Ints) -> Floats:
        """The query's mixture is found by EM with the aspects fixed, and compared by Bhattacharyya's coefficient."""
        likelihoods, mixture = self.words[:, reports.words_of(query) > 0].T, np.ones(len(self.words))
        for _ in range(_FOLDING_ROUNDS):
            mixture = _shares(_shares(likelihoods * mixture).sum(axis=0))
        scores = self.cases @ np.sqrt(mixture)
        return np.where(scores >= _LEAST, scores, 0)


def _shares(rows: Floats) -> Floats:
    return rows / np.maximum(rows.sum(axis=-1, keepdims=True), 1e-300)
