"""The measures for which a document is relevant or is not. Each gives a value for every topic."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats, Ints
from fairmark.core.combine import share
from fairmark.tasks.retrieval.ranking import JudgedRanking

_SMOOTHING = 0.00001  # infAP's


def precision(ranking: JudgedRanking, cutoff: int) -> Floats:
    return ranking.hits.top(cutoff).count / cutoff


def recall(ranking: JudgedRanking, cutoff: int | None = None) -> Floats:
    return share(ranking.hits.top(cutoff).count, ranking.relevant)


def relative_precision(ranking: JudgedRanking, cutoff: int) -> Floats:
    return share(ranking.hits.top(cutoff).count, np.minimum(cutoff, ranking.relevant))


def success(ranking: JudgedRanking, cutoff: int) -> Floats:
    return (ranking.hits.top(cutoff).count > 0).astype(float)


def r_precision(ranking: JudgedRanking, multiple: float = 1) -> Floats:
    cutoff = _nearly_ceiling(multiple * ranking.relevant)
    return share(ranking.hits.top(cutoff).count, cutoff)


def reciprocal_rank(ranking: JudgedRanking, cutoff: int | None = None) -> Floats:
    hits = ranking.hits.top(cutoff)
    return hits.sum((hits.ordinal == 1) / hits.rank)


def average_precision(ranking: JudgedRanking, cutoff: int | None = None) -> Floats:
    return share(_summed_precisions(ranking, cutoff), ranking.relevant)


def yaap(ranking: JudgedRanking) -> Floats:
    """The log odds of a smoothed average precision (Robertson, 2012)."""
    total = _summed_precisions(ranking, None)
    return np.log((1 + total) / (1 + ranking.relevant - total))


def _summed_precisions(ranking: JudgedRanking, cutoff: int | None) -> Floats:
    hits = ranking.hits.top(cutoff)
    return hits.sum(hits.ordinal / hits.rank)


def bpref(ranking: JudgedRanking) -> Floats:
    # Unjudged documents play no part, which is what makes bpref fit for shallow pools.
    hits, judged = ranking.hits, ranking.judged
    above = judged.above(judged.grade < ranking.level)[judged.grade >= ranking.level]
    relevant, nonrelevant = ranking.relevant[hits.topic], ranking.nonrelevant[hits.topic]
    return share(hits.sum(1 - share(np.minimum(above, relevant), np.minimum(nonrelevant, relevant))), ranking.relevant)


def inferred_average_precision(ranking: JudgedRanking) -> Floats:
    """The pool's documents above a hit are taken to be relevant as often as the judged ones among them."""
    hits, pooled = ranking.hits, ranking.pooled
    is_hit = pooled.grade >= ranking.level
    judged, relevant = pooled.above(pooled.grade >= 0)[is_hit], hits.ordinal - 1
    in_pool = share(pooled.ordinal[is_hit] - 1, hits.rank - 1)
    above = (hits.rank - 1) / hits.rank * in_pool * ((relevant + _SMOOTHING) / (judged + 2 * _SMOOTHING))
    return share(hits.sum(1 / hits.rank + above), ranking.relevant)


def interpolated_precision(ranking: JudgedRanking, recall: float) -> Floats:
    """The best precision from the hit that reaches this recall on."""
    exact = recall * ranking.relevant
    needed = _nearly_ceiling(exact) if ranking.version == 9 else np.floor(exact) + (exact % 1 >= 0.5)
    hits, best = ranking.hits, np.zeros(ranking.topics)
    np.maximum.at(best, hits.topic, (hits.ordinal >= needed[hits.topic]) * (hits.ordinal / hits.rank))
    return best


def _nearly_ceiling(exact: NDArray[Any]) -> Ints:
    """trec_eval's way from a share of R to a count. 0.7 x 3 is a hair under 2.1, and so gives 2."""
    return (exact + 0.9).clip(0, 2**62).astype(np.int64)


def binary_gain(ranking: JudgedRanking) -> Floats:
    """trec_eval's binG: a hit is discounted by the misses above it, and not by its rank."""
    hits = ranking.hits
    return share(hits.sum(1 / np.log2(2 + hits.rank - hits.ordinal)), ranking.relevant)


def judged_share(ranking: JudgedRanking, cutoff: int | None = None) -> Floats:
    return share(ranking.judged.top(cutoff).count, ranking.retrieved.clip(0, cutoff))


def unjudged(ranking: JudgedRanking, cutoff: int) -> Floats:
    return (np.minimum(cutoff, ranking.retrieved) - ranking.judged.top(cutoff).count) / cutoff


def set_precision(ranking: JudgedRanking) -> Floats:
    return share(ranking.hits.count, ranking.retrieved)


def set_relative_precision(ranking: JudgedRanking) -> Floats:
    return share(ranking.hits.count, np.minimum(ranking.retrieved, ranking.relevant))


def set_average_precision(ranking: JudgedRanking) -> Floats:
    return share(ranking.hits.count**2, ranking.retrieved * ranking.relevant)


def set_f(ranking: JudgedRanking, beta: float = 1) -> Floats:
    p, r = set_precision(ranking), recall(ranking)
    return share((beta + 1) * p * r, beta * p + r)


def utility(ranking: JudgedRanking, worths: tuple[float, ...], collection: int) -> Floats:
    """`worths` are those of a relevant and another document that is retrieved, then of those that are not."""
    hits, retrieved, relevant = ranking.hits.count, ranking.retrieved, ranking.relevant
    cells = hits, retrieved - hits, relevant - hits, collection + hits - retrieved - relevant
    a, b, c, d = (worth * cell for worth, cell in zip(worths, cells, strict=True))
    return a + b + c + d
