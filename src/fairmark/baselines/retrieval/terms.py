"""A negated finding never matches a present one. The two kinds are indexed and scored separately, and the score of the
negated findings is added with a weight of 0.1.

In the methods below, a "word" is a term, or a pair of an anatomy and a pathology. A word counts only once in a case.
"""

# A query's findings come as [finding, anatomy pathology]. A method scores every case, and a score of 0 is no match.

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from fairmark.baselines.retrieval.numbering import NO_TERM
from fairmark.baselines.retrieval.reports import Reports, places_in, rarity
from fairmark.core.arrays import Floats, Ints
from fairmark.core.combine import share

_K1, _B = 1.2, 0.75  # BM25's usual ones
_CHOI = (0.25, 0.25, 0.5)  # the weights of anatomy, pathology, and both at once
_JIMENEZ = (0.4, 0.2, 0.4)
_CLINICAL = 0.5  # the likeness of two pathologies that are always reported together
_FARTHEST = 6  # links
_ASPECTS = 32
_ROUNDS = 100
_MOST_CASES = 2_000  # that the aspects are learned from
_FOLDING_ROUNDS = 20
_BATCH = 200
_LEAST = 1e-3  # a cosine below this is what is left of the random start


def jaccard(reports: Reports, query: Ints) -> Floats:
    """The number of terms that both the topic and the case have, divided by the number that either has."""
    terms = np.setdiff1d(query, [NO_TERM])
    shared = reports.has_term @ np.isin(reports.terms, terms)
    return shared / (len(terms) + np.diff(reports.has_term.indptr) - shared)


def expected_jaccard(reports: Reports, query: Ints) -> Floats:
    """fairmark's variant of `jaccard`, which allows for what a report leaves unsaid. A term that a report lacks counts
    with the mean probability that it occurs together with the report's own terms.
    """
    terms = np.setdiff1d(query, [NO_TERM])
    named = np.isin(reports.terms, terms)
    likely = np.maximum(named, named @ reports.hints / len(terms))
    shared = reports.expected_among(likely)
    return shared / (likely.sum() + len(terms) - named.sum() + reports.expected_terms - shared)


def bm25(reports: Reports, query: Ints) -> Floats:
    """BM25 of the words (Robertson and Zaragoza, 2009), with k1 = 1.2 and b = 0.75."""
    damping = 1 + _K1 * (1 - _B + _B * reports.lengths * reports.written / reports.lengths.sum())
    return reports.has_word @ (reports.word_rarity * reports.words_of(query)) * (_K1 + 1) / damping


def tf_idf(reports: Reports, query: Ints) -> Floats:
    """The cosine similarity of the words, weighted by their inverse document frequency."""
    weights = reports.word_rarity * reports.words_of(query)
    return share(reports.has_word @ weights**2, reports.norms * np.linalg.norm(weights))


def choi(reports: Reports, query: Ints) -> Floats:
    """Two findings get a similarity of 0.25 for the same anatomy, 0.25 for the same pathology, and 0.5 more for both.
    Each finding of the topic and of the case takes its best match on the other side. The score is the mean of these
    matches.
    """
    return _by_findings(reports, query, _CHOI, lambda term, _: (reports.terms == term).astype(float))


def jimenez(reports: Reports, query: Ints) -> Floats:
    """Like `choi-terms`, with the weights 0.4, 0.2 and 0.4, and with partial matches. The similarity of two terms is
    the share of their ancestors that they have in common, where rare ancestors count most. For two pathologies, it is
    at least half the share of their reports that they have in common.
    """
    totals = reports.lineage @ reports.node_rarity

    def likeness(term: int, is_pathology: bool) -> Floats:
        places = places_in(reports.nodes, np.array(list(reports.ontology.above(term))))
        weights = np.zeros(len(reports.nodes))
        weights[places[places >= 0]] = reports.node_rarity[places[places >= 0]]
        shared, unseen = reports.lineage @ weights, (places < 0).sum() * rarity(reports.written, 0)
        alike = shared / (totals + weights.sum() + unseen - shared)
        if is_pathology and (place := places_in(reports.terms, np.array([term]))[0]) >= 0:
            row = slice(*reports.together.indptr[place : place + 2])
            others = reports.together.indices[row]
            alike[others] = np.maximum(alike[others], _CLINICAL * reports.together.data[row])
        return alike

    return _by_findings(reports, query, _JIMENEZ, likeness)


def spanier(reports: Reports, query: Ints) -> Floats:
    """The mean best match, as in `choi-terms`, but over single terms. The similarity of two terms halves with each link
    between them, up to 6 links. Two terms that share at least an eighth of their reports are also linked, with the
    length `1 - log2(share)`. The team also used the image to choose among a topic's terms, which this method does not
    do.
    """
    terms, among = np.setdiff1d(query, [NO_TERM]), reports.nodes.searchsorted(reports.terms)

    def likeness(term: int) -> Floats:
        """One that no case has enters the graph through its ancestors."""
        entries, links = np.transpose(list(reports.ontology.above(term).items()))
        places = places_in(reports.nodes, entries)
        used = np.flatnonzero(places >= 0)[: 1 if places[0] >= 0 else None]
        lengths = dijkstra(reports.graph, indices=places[used], limit=_FARTHEST)[:, among] + links[used, None]
        nearest = lengths.min(axis=0, initial=np.inf)
        return np.where(nearest <= _FARTHEST, 0.5**nearest, 0)

    return _overlap(reports.has_term, map(likeness, terms.tolist()))


def _by_findings(reports: Reports, query: Ints, weights: tuple[float, float, float], likeness: Any) -> Floats:
    """Where neither of two findings has a term on one side, the other side decides."""
    sides = [
        {term: np.append(likeness(term, bool(side)), 0) for term in set(query[:, side].tolist()) - {NO_TERM}}
        | {NO_TERM: np.zeros(len(reports.terms) + 1)}
        for side in (0, 1)
    ]
    lacks = reports.pairs == NO_TERM

    def row(pair: list[int]) -> Floats:
        anatomy, pathology = (sides[side][term][reports.sides[:, side]] for side, term in enumerate(pair))
        alike = weights[0] * anatomy + weights[1] * pathology + weights[2] * anatomy * pathology
        return np.where(lacks[:, pair.index(NO_TERM)], anatomy + pathology, alike) if NO_TERM in pair else alike

    return _overlap(reports.has_pair, map(row, query.tolist()))


def _overlap(has: Any, likenesses: Iterable[Floats]) -> Floats:
    """Dice's coefficient, where each item on either side counts as far as the other side has one like it."""
    sizes, asked = np.diff(has.indptr), 0
    starts, indices = has.indptr[:-1][sizes > 0], has.indices.astype(np.intp)
    met, best = np.zeros(len(sizes)), np.zeros(has.shape[1])
    for likeness in likenesses:
        met[sizes > 0] += np.maximum.reduceat(likeness[indices], starts)
        best, asked = np.maximum(best, likeness), asked + 1
    return (met + has @ best) / (asked + sizes)


class Aspects(NamedTuple):
    """Probabilistic latent semantic analysis (Hofmann, 1999) describes each case's words as a mixture of 32 aspects,
    which it learns from at most 2,000 cases. The score is the Bhattacharyya coefficient of the topic's mixture and the
    case's.
    """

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
