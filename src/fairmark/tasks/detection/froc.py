"""The FROC curve under weights of the scans, for thousands of weightings at once."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.combine import divide

CPM_RATES = (0.125, 0.25, 0.5, 1, 2, 4, 8)  # false positives a scan
_CELLS = 2**22


class Froc:
    def __init__(self, found: tuple[Ints, Floats], false: tuple[Ints, Floats], lesions: Floats, scans: Flags) -> None:
        """The scan and score of each detection and false positive; then by scan, its lesions and if it counts."""
        self.found, self.false = _from_the_top(*found, scans), _from_the_top(*false, scans)
        self._found = _Events(*self.found, len(scans))
        self._false_scans, self._false_levels = self.false
        self._false = _Events(self._false_scans[:0], self._false_levels[:0], len(scans))  # as many as were needed
        self.totals = np.column_stack([scans, lesions * scans])
        self._last: tuple[weakref.ref[Floats], Floats] | None = None

    def at(self, weights: Floats, rates: Sequence[float]) -> Floats:
        """As `sensitivities`. The CPM and its seven points meet the same resamples in turn, and share the work."""
        if weights.flags.writeable or not set(rates) <= set(CPM_RATES):
            return self.sensitivities(weights, rates)
        if self._last is None or self._last[0]() is not weights:
            self._last = weakref.ref(weights), self.sensitivities(weights, CPM_RATES)
        return self._last[1][[CPM_RATES.index(rate) for rate in rates]]

    def sensitivities(self, weights: Floats, rates: Sequence[float]) -> Floats:
        """[rate, weighting], for weights that are whole numbers.

        Marks of equal score enter together, so the curve runs straight across them. Where it rises at exactly the
        rate asked for, its top counts, and past its last mark it is level.
        """
        (scans, lesions), copies = (weights @ self.totals).T, np.ascontiguousarray(weights, np.float32)
        found, false = _Running(self._found, copies), self._false_up_to(max(rates), scans, copies)
        detected, rows = [], np.arange(len(weights))
        for rate in rates:
            allowed = np.round(rate * scans, 9)
            level = false.first_past(allowed)
            tp = found.above(level, rows)
            tied = np.flatnonzero(self._found.levels[self._found.levels.searchsorted(level)] == level)
            level, fp = level[tied], false.above(level[tied], tied)
            share = divide(allowed[tied] - fp, false.above(level, tied, "right") - fp)
            tp[tied] += (found.above(level, tied, "right") - tp[tied]) * np.nan_to_num(share)
            detected.append(tp)
        return divide(np.array(detected), np.broadcast_to(lesions, (len(rates), len(weights))))

    def _false_up_to(self, rate: float, scans: Floats, copies: NDArray[np.float32]) -> _Running:
        """Most false positives lie past the highest rate in every weighting, and are left out."""
        levels, wanted = self._false_levels, int(1.25 * rate * copies.shape[1]) + 100
        while True:
            if self._false.size < min(wanted, len(levels)):
                stop = levels.searchsorted(levels[min(wanted, len(levels)) - 1], "right")  # no tie is cut
                self._false = _Events(self._false_scans[:stop], levels[:stop], copies.shape[1])
            running = _Running(self._false, copies)
            if self._false.size == len(levels) or (running.totals > rate * scans + 1e-6).all():
                return running
            wanted = 2 * self._false.size


def _from_the_top(scans: Ints, scores: Floats, counted: Flags) -> tuple[Ints, Floats]:
    """The scans, and the levels: negated scores, which rise and so can be searched."""
    scans, levels = scans[counted[scans]], -scores[counted[scans]]
    order = levels.argsort()
    return scans[order], levels[order]


class _Events:
    """Marks from the highest score down, in blocks."""

    def __init__(self, scans: Ints, levels: Floats, width: int) -> None:
        self.size, self.levels = len(scans), np.append(levels, np.inf)
        # A step within a block costs thousands of times as much as one in the matrix product over the blocks.
        self.block = max(8, math.isqrt(self.size * width // 2000), self.size * width // _CELLS)
        blocks = self.size // self.block + 1
        self.scans = np.pad(scans, (0, blocks * self.block - self.size)).reshape(blocks, -1)
        places = np.arange(self.size) // self.block * width + scans
        self.counts = np.bincount(places, minlength=blocks * width).reshape(blocks, -1).astype(np.float32)


class _Running:
    """Running sums of the events' weights. Whole blocks come from one matrix product, and only the last is walked.

    Within a block the sums are small whole numbers, which float32 holds exactly.
    """

    def __init__(self, events: _Events, copies: NDArray[np.float32]) -> None:
        self._events, self._copies = events, copies
        self._before = np.pad((copies @ events.counts.T).cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))
        self.totals = self._before[:, -1]

    def first_past(self, allowed: Floats) -> Floats:
        """The level at which each weighting's sum passes what is allowed; infinite if it never does."""
        rows, blocks = np.arange(len(allowed)), (self._before[:, 1:-1] <= allowed[:, None]).sum(axis=1)
        left = np.floor(allowed - self._before[rows, blocks]).astype(np.float32)
        steps = (self._within(rows, blocks).cumsum(axis=1) <= left[:, None]).sum(axis=1)
        return self._events.levels[np.minimum(blocks * self._events.block + steps, self._events.size)]

    def above(self, levels: Floats, rows: Ints, side: Literal["left", "right"] = "left") -> Floats:
        """In these weightings: the weight of the events that score higher, or with `right` at least as high."""
        blocks, steps = np.divmod(self._events.levels[:-1].searchsorted(levels, side), self._events.block)
        taken = np.arange(self._events.block) < steps[:, None]
        return self._before[rows, blocks] + (self._within(rows, blocks) * taken).sum(axis=1)

    def _within(self, rows: Ints, blocks: Ints) -> NDArray[np.float32]:
        places = self._events.scans[blocks]
        places += (rows * self._copies.shape[1])[:, None]
        return self._copies.take(places)
