"""The t test and Wilcoxon's signed-rank test of the units' differences, each with its estimate and interval.

`outcome` is the signed-rank test as test-then-rank uses it: by the normal approximation, with corrections for ties and
continuity, and without the cases that show no difference.
"""

from __future__ import annotations

import math
import warnings
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from fairmark.core.arrays import Floats, Ints, accumulate_rows
from fairmark.core.ranking_rules import ALPHA, RankingRules
from fairmark.ranking import randomisation
from fairmark.ranking.sample import ROUNDING

Estimate = tuple[float, float, float]  # with the low and the high end of its interval

_EXACT_UNITS = 13  # up to here SciPy too tries every exchange, which takes it a second where there are ties
_HALVINGS = 44  # of the differences' range, which then leaves less than `ROUNDING` of it
_CRITICAL = NormalDist().inv_cdf(1 - ALPHA)


def p_value(test: str, differences: Floats) -> float:
    from scipy import stats

    differences = differences[~np.isnan(differences)]
    if len(differences) < 2 or not differences.any():
        return 1.0
    if test == "wilcoxon" and len(differences) <= _EXACT_UNITS:
        return float(randomisation.of_sums(signed_ranks(differences)[None], 1, RankingRules())[0])
    with warnings.catch_warnings(action="ignore"):  # of few cases or equal differences, which the result shows
        if test == "t" and np.ptp(differences) <= 1e3 * ROUNDING * np.abs(differences).max():
            return 2.0 ** max(1 - len(differences), -1000)  # no spread, so the signs alone
        return float((stats.ttest_1samp(differences, 0) if test == "t" else stats.wilcoxon(differences)).pvalue)


def mean(differences: Floats) -> Estimate:
    """With Student's interval."""
    differences = differences[~np.isnan(differences)]
    if (n := len(differences)) < 2:
        return (float(differences[0]) if n else math.nan), math.nan, math.nan
    centre, half = math.fsum(differences) / n, stdtrit(n - 1, 1 - ALPHA / 2) * differences.std(ddof=1) / math.sqrt(n)
    centre = centre if abs(centre) > ROUNDING * np.abs(differences).max() else 0.0
    return centre, centre - float(half), centre + float(half)


def shift(differences: Floats) -> Estimate:
    """The Hodges-Lehmann estimate: the median of the means of all pairs of differences, each with itself too.

    The signed-rank test asks whether that is 0. Like the test, it leaves out the units that show no difference.
    """
    known = differences[~np.isnan(differences)]
    ordered = np.sort(known[known != 0])
    if len(known) < 2 or not (n := len(ordered)):
        centre = float(known[0]) if len(known) else math.nan
        return (centre, math.nan, math.nan) if len(known) < 2 else (0.0, 0.0, 0.0)
    pairs, deviation = n * (n + 1) // 2, math.sqrt(n * (n + 1) * (2 * n + 1) / 24)
    beyond = max(0, math.floor(pairs / 2 - ndtri(1 - ALPHA / 2) * deviation - 0.5))
    low, *middle, high = _pair_means(ordered, np.array([beyond, (pairs - 1) // 2, pairs // 2, pairs - 1 - beyond]))
    # Ties can put the median at 0 though most differences lie on one side. Their size then counts by that excess.
    centre = sum(middle) / 2 or float(np.median(np.abs(ordered)) * signed_ranks(ordered).sum() / pairs)
    return centre, min(low, centre), max(high, centre)


def _pair_means(ordered: Floats, places: Ints) -> list[float]:
    """Those at these places in their order, found by bisection, as there are too many to list."""
    below, above = np.full(len(places), ordered[0]), np.full(len(places), ordered[-1])
    falling, tolerance = ordered[::-1], ROUNDING * np.abs(ordered).max()
    for _ in range(_HALVINGS):
        middle = (below + above) / 2
        twice = ordered.searchsorted(2 * middle[:, None] - falling, "right").sum(axis=1)
        is_past = twice + ordered.searchsorted(middle, "right") > 2 * places
        below, above = np.where(is_past, below, middle), np.where(is_past, middle, above)
    partners = ordered.searchsorted(2 * (above[:, None] + tolerance) - ordered, "right") - 1
    means = np.where(partners >= 0, (ordered + ordered[partners]) / 2, -np.inf).max(axis=1)
    return [float(mean) if abs(mean) > tolerance else 0.0 for mean in means]


def signed_ranks(differences: Floats) -> Floats:
    """Along the last axis: the rank of each difference's size, with its sign; 0 for 0 and for NaN."""
    differences = np.nan_to_num(differences)
    sizes = np.abs(differences)
    order = sizes.argsort(axis=-1)
    ordered = np.take_along_axis(sizes, order, axis=-1)
    places = np.arange(sizes.shape[-1])
    first = np.maximum.accumulate(np.where(np.diff(ordered, prepend=-1) > 0, places, 0), axis=-1)
    last = np.minimum.accumulate(np.where(np.diff(ordered, append=np.inf) > 0, places, len(places))[..., ::-1], axis=-1)
    ranks = np.empty_like(sizes)
    np.put_along_axis(ranks, order, (first + last[..., ::-1]) / 2 + 1, axis=-1)
    return np.sign(differences) * (ranks - (sizes == 0).sum(axis=-1, keepdims=True))


def outcome(differences: Floats) -> Floats:
    """1 where the differences are significantly above 0, one-sided; -1 where they are below; else 0."""
    ranks = signed_ranks(differences)
    return _decide(ranks.sum(axis=-1), np.square(ranks).sum(axis=-1))


class Weightings:
    """`outcome` for differences that are each repeated as often as a column of counts[unit, weighting] says."""

    def __init__(self, counts: Ints) -> None:
        self._totals, most = counts.sum(axis=0), int(counts.max(initial=0))
        kind = np.int16 if 2 * (most + 1) * int(self._totals.max(initial=0)) < 2**15 else np.int64
        self._counts: Ints = np.vstack([counts, np.zeros(counts.shape[1])]).astype(
            kind
        )  # a last row of 0 starts the sums
        self._ties = _tie_terms(self._counts).sum(axis=0)

    def outcome(self, differences: Floats) -> Floats:
        """The ranks of one sign add up to those that it would have alone, and 1 for each smaller one of the other."""
        sign = -1 if np.count_nonzero(differences < 0) > np.count_nonzero(differences > 0) else 1
        sizes, counts = np.abs(differences), self._counts
        more, fewer = (np.flatnonzero(side * differences > 0) for side in (sign, -sign))
        fewer, neither = fewer[sizes[fewer].argsort()], counts[np.flatnonzero(~(sizes > 0))]
        smaller = accumulate_rows(counts.take(np.append(-1, fewer), axis=0))
        below, up_to = (sizes[fewer].searchsorted(sizes[more], side) for side in ("left", "right"))
        halves = smaller.take(below, axis=0)
        halves += halves if np.array_equal(below, up_to) else smaller.take(up_to, axis=0)
        halves *= counts.take(more, axis=0)
        n = (self._totals - neither.sum(axis=0)).astype(float)
        own = n - smaller[len(fewer)]
        total = own * (own + 1) + halves.sum(axis=0, dtype=np.int32 if halves.itemsize == 2 else None) - n * (n + 1) / 2
        ties = self._ties - _tie_terms(neither).sum(axis=0) + self._ties_between_units(sizes)
        return sign * _decide(total, n * (n + 1) * (2 * n + 1) / 6 - ties)

    def _ties_between_units(self, sizes: Floats) -> Floats | float:
        order = (kept := np.flatnonzero(sizes > 0))[sizes[kept].argsort()]
        is_repeat = np.diff(sizes[order], prepend=-1) == 0
        if not is_repeat.any():
            return 0.0
        is_tied = is_repeat | np.append(is_repeat[1:], False)
        tied = self._counts[order[is_tied]]
        groups = np.add.reduceat(tied, np.flatnonzero(~is_repeat[is_tied]), dtype=tied.dtype)
        return np.asarray(_tie_terms(groups).sum(axis=0) - _tie_terms(tied).sum(axis=0))


def _tie_terms(counts: Ints) -> Floats:
    """What so many equal ranks take from the sum of the squares."""
    sizes = counts.astype(float)
    return (sizes * sizes - 1) * sizes / 12


def _decide(total: NDArray[Any], squares: NDArray[Any]) -> Floats:
    """Were the signs random, the sum of the signed ranks would have the sum of their squares as its variance."""
    return np.sign(total) * (np.abs(total) - 1 > _CRITICAL * np.sqrt(squares))
