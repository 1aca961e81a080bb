"""Medians under whole case weights, for thousands of weightings at once."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats, Ints, accumulate_rows
from fairmark.core.combine import case_values, with_overall
from fairmark.core.metric import Metric
from fairmark.core.scores import Scores

Bytes = NDArray[np.uint8]

_BLOCK = 16
_BYTE = 255  # so many flags are summed at a time


def median_over_cases(scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
    """Each target's median. Unless it is a target, `all` is the mean of those medians."""
    values = case_values(scores, algorithm, metric)
    counts = as_counts(weights, weights.sum(axis=1).max())
    return with_overall(scores.targets, np.array([weighted_median(column, counts) for column in values.T]))


def weighted_median(values: Floats, counts: Ints) -> Floats:
    """The median of `values`, each repeated as often as a column of counts[case, weighting] says."""
    order = values.argsort()[: np.count_nonzero(~np.isnan(values))]
    if not len(order):
        return np.full(counts.shape[1], np.nan)
    # All the medians lie near the middle, so the values are passed a block at a time, and singly only there.
    blocks = [order[first : first + _BLOCK] for first in range(0, len(order), _BLOCK)]
    sums = [counts[block].sum(axis=0, dtype=counts.dtype) for block in blocks]
    total = np.sum(sums, axis=0, dtype=counts.dtype)
    middle = np.array([(total - 1) // 2, total // 2])  # the places of the two middle values, from 0
    passed, places = np.zeros_like(total), np.zeros_like(middle, np.int32)
    for block, weight in zip(blocks, sums, strict=True):
        if (passed + weight <= middle[0]).all():
            passed += weight
            places += len(block)
        elif (passed <= middle[1]).any():
            for case in block:
                passed += counts[case]
                places += passed <= middle
    return np.where(total > 0, values[order].take(places, mode="clip").mean(axis=0), np.nan)


class PairedMedians:
    """The two medians once the values are swapped at random: `weighted_median` over both sides' values, but faster.

    Each case gives one value to each side, so both medians lie near the middle of the pooled values. Only the cases
    that straddle the middle need counting, and only the values near it need walking through.
    """

    def __init__(self, first: Floats, second: Floats, units: Ints) -> None:
        cases = np.flatnonzero(~np.isnan(first) & ~np.isnan(second))
        self._n, pooled = len(cases), np.concatenate([first[cases], second[cases]])
        order = pooled.argsort(kind="stable")
        self._values, self._units = pooled[order], np.tile(units[cases], 2)[order]
        self._is_first = (order < self._n).view(np.uint8)[:, None]
        (straddling,) = np.not_equal(*(order.argsort().reshape(2, -1) < self._n)).nonzero()
        self._straddling = units[cases[straddling]], (order.argsort()[straddling] < self._n).view(np.uint8)[:, None]

    def exchanged(self, exchanges: Bytes) -> Floats:
        """[side, draw], where the values are swapped wherever exchanges[unit, draw] is 1."""
        n, (units, is_first) = self._n, self._straddling
        if not n:
            return np.full((2, exchanges.shape[1]), np.nan)
        lower = np.zeros(exchanges.shape[1], np.int32)  # how many of the lower half of the values the first side has
        for part in (slice(at, at + _BYTE) for at in range(0, len(units), _BYTE)):
            lower += (exchanges.take(units[part], axis=0) ^ is_first[part]).sum(axis=0, dtype=np.uint8)
        lower += (n - len(units)) // 2
        ranks = np.array(sorted({(n + 1) // 2, n // 2 + 1}), np.int32)[:, None]  # of the middle values, from 1
        # The side with fewer of them finds its middle values going up, and the other going down.
        is_short = (2 * lower <= n).view(np.uint8)
        fewer = np.where(is_short, lower, n - lower)
        upwards, downwards = np.arange(n, 2 * n), np.arange(n)[::-1]
        up = self._walk(exchanges, None, 1 - is_short, ranks - fewer, upwards)
        down = self._walk(exchanges, None, is_short, ranks - fewer, downwards)
        if len(level := np.flatnonzero(2 * fewer == n)):  # then each side has one middle value in either half
            wanted = np.ones((1, len(level)), np.int32)
            up[0, level] = self._walk(exchanges, level, 1 - is_short[level], wanted, downwards, _BLOCK)[0]
            down[0, level] = self._walk(exchanges, level, is_short[level], wanted, upwards, _BLOCK)[0]
        high, low = ((values[0] + values[-1]) / 2 for values in (up, down))
        return np.where(is_short.view(bool), [high, low], [low, high])

    def _walk(
        self, exchanges: Bytes, draws: Ints | None, side: Bytes, wanted: Ints, path: Ints, length: int = 0
    ) -> Floats:
        """[rank, draw]: the last of so many values of a side along a path. Most draws end in its first stretch."""
        stretch = path[: length or min(_BYTE - 1, int(2.3 * np.sqrt(len(self._straddling[0]))) + 6)]
        met = exchanges.take(self._units[stretch], axis=0)
        met = met if draws is None else met.take(draws, axis=1)
        met ^= self._is_first[stretch]
        met ^= side
        accumulate_rows(met)
        limits = wanted.clip(0, _BYTE).astype(np.uint8)
        steps = np.array([(met < most).view(np.uint8).sum(axis=0, dtype=np.uint8) for most in limits])
        values = self._values[stretch].take(steps, mode="clip")
        if len(further := np.flatnonzero(steps[-1] == len(stretch))):
            rest, draws = wanted[:, further] - met[-1, further], further if draws is None else draws[further]
            later = self._walk(exchanges, draws, side[further], rest, path[len(stretch) :])
            values[:, further] = np.where(rest > 0, later, values[:, further])
        return values


def as_counts(weights: NDArray[Any], most: float) -> Ints:
    """[case, weighting], in the narrowest type that holds twice the largest sum."""
    counts: Any = weights.T.astype(np.int16 if most < 2**14 else np.int32, order="C")
    return counts
