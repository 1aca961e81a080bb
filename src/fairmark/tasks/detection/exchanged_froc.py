"""Two detectors' FROC curves after their answers to some scans are exchanged, for the randomisation test.

Sensitivity changes only at the scores of detections, so the counts at those levels say all. One side's are the first
detector's, and what each exchange moves across; the other side has the rest.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from fairmark.core.arrays import Flags, Floats, Ints, accumulate_rows
from fairmark.core.combine import divide, share
from fairmark.tasks.detection.froc import Froc


class ExchangedFrocs:
    def __init__(self, first: Froc, second: Froc, units: Ints, rates: Sequence[float]) -> None:
        """Both count the same scans. `units` numbers each scan's, whose answers are exchanged together."""
        levels = np.union1d(first.found[1], second.found[1])
        self._levels, (scans, self._lesions) = len(levels), first.totals.sum(axis=0)
        self._allowed = np.round(np.array(rates, float) * scans, 9)[:, None]
        # One running sum serves three counts: of detections; of false positives above each level; and of those at it.
        self._has_ties = any(np.isin(froc.false[1], levels).any() for froc in (first, second))
        self._stride = 2 if self._has_ties else 1
        self.rows = (1 + self._stride) * (len(levels) + 1)
        ours, theirs = (self._events(froc, levels, units) for froc in (first, second))
        kind = np.int16 if ours.sum() + theirs.sum() < 2**15 else np.int32
        self._moves = (theirs - ours).astype(kind)
        self._first, self._both = ours.sum(axis=1).cumsum(), (ours + theirs).sum(axis=1).cumsum()

    def _events(self, froc: Froc, levels: Floats, units: Ints) -> sparse.csr_array:
        """[row, unit]. A last level, below all, is never reached."""
        (found, found_levels), (false, false_levels) = froc.found, froc.false
        above, reached = (levels.searchsorted(false_levels, side) for side in ("right", "left"))
        is_kept = reached < len(levels)
        false_rows = len(levels) + 1 + (above + reached if self._has_ties else above)
        rows = np.concatenate([levels.searchsorted(found_levels) + 1, false_rows[is_kept]])
        columns = units[np.concatenate([found, false[is_kept]])]
        return sparse.csr_array((np.ones(len(rows), int), (rows, columns)), (self.rows, units.max() + 1))

    def sensitivities(self, exchanges: Flags) -> Floats:
        """[side, rate, draw], from exchanges[draw, unit]. They are those of `Froc.sensitivities`."""
        moved = accumulate_rows(self._moves @ exchanges.T.astype(self._moves.dtype, order="C")).ravel()
        draws, signs = np.arange(len(exchanges)), np.array([1, -1])[:, None, None]
        unmoved, sides = np.concatenate([self._first, self._both - self._first]), (1 - signs) // 2 * self.rows

        def count(rows: Ints) -> Ints:
            return np.asarray(unmoved.take(rows + sides) + signs * moved.take(rows * len(draws) + draws))

        start = self._levels + 1
        detections = count(np.array(self._levels))
        most = detections + np.floor(self._allowed).astype(int)
        passed = np.zeros(most.shape, int)  # the levels whose false positives are all allowed, by bisection
        for power in reversed(range(self._levels.bit_length())):
            tried = np.minimum(passed + 2**power, self._levels)
            passed = np.where(count(start - 1 + self._stride * tried) <= most, tried, passed)
        found = count(passed).astype(float)
        if self._has_ties:
            above, through = count(start + 2 * passed), count(start + 2 * passed + 1)
            tied = count(np.minimum(passed + 1, self._levels)) - found
            found += tied * share(np.maximum(self._allowed - (above - detections), 0), through - above)
        return divide(found, np.broadcast_to(self._lesions, found.shape))
