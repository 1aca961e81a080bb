"""Randomisation tests of means for thousands of pairs, with one matrix product for each algorithm.

A pair's sum under some signs is the first algorithm's less the second's. Those are rounded to 16 bits, in which they
are quick to subtract. The few draws that come close to a test's bar are summed again exactly, so no count changes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairmark.core.arrays import Floats, Ints

_LARGEST = 16_000  # two such sums differ by less than 2**15
_SUMS_AT_ONCE, _GAPS_AT_ONCE = 2**21, 2**17


class SharedTerms(NamedTuple):
    """Rows of terms, and for each test the two whose difference its own terms may be."""

    rows: Floats  # [row, unit]
    first: Ints  # [test]
    second: Ints

    def pays_for(self, tests: int) -> bool:
        return tests > len(self.rows)


class Screen:
    def __init__(self, shared: SharedTerms, terms: Floats, reach: Floats) -> None:
        """A draw is a hit if the size of its sum of terms[test] is at least reach[test]."""
        self._shared, self._terms, self._reach = shared, terms, reach
        scale = _LARGEST / (np.abs(shared.rows).sum(axis=1).max() or 1)
        self._rows = (shared.rows * scale).astype(np.float32)
        gaps = shared.rows[shared.first] - shared.rows[shared.second] - terms
        # A count for these gaps, two for the cuts to whole numbers, and the most that single precision can add.
        self._error = 4 + int(2 * _LARGEST * (terms.shape[1] + 1) * 2.0**-24)
        bars = reach * scale
        self.fits = (np.abs(gaps, out=gaps).sum(axis=1) * scale < 1) & (bars > 2 * self._error)
        self._low = np.floor(bars - self._error).clip(0, 2 * _LARGEST).astype(np.int16)

    def hits(self, signs: Floats, tests: Ints) -> Ints:
        """For tests that fit, from signs[draw, unit]."""
        hits, step = np.zeros(len(tests), int), max(1, _SUMS_AT_ONCE // len(self._rows))
        first, second, low = self._shared.first[tests], self._shared.second[tests], self._low[tests, None]
        for start in range(0, len(signs), step):
            drawn = signs[start : start + step]
            sums, close = (self._rows @ drawn.T.astype(np.float32)).astype(np.int16), []
            for at in range(0, len(tests), size := max(1, _GAPS_AT_ONCE // len(drawn))):
                gaps = sums.take(first[part := slice(at, at + size)], axis=0)
                gaps -= sums.take(second[part], axis=0)
                np.abs(gaps, out=gaps)
                gaps -= low[part]
                hits[part] += np.bitwise_count(np.packbits(gaps > 2 * self._error, axis=1)).sum(axis=1, dtype=int)
                close.append(np.flatnonzero(gaps.view(np.uint16) <= 2 * self._error) + at * len(drawn))
            hits += self._exact_hits(drawn, tests, np.concatenate(close))
        return hits

    def _exact_hits(self, signs: Floats, tests: Ints, cells: Ints) -> Ints:
        """Among some cells of [test, draw]."""
        hits, step = np.zeros(len(tests), int), max(1, _GAPS_AT_ONCE // signs.shape[1])
        for start in range(0, len(cells), step):
            places, draws = np.divmod(cells[start : start + step], len(signs))
            sums = np.einsum("ij,ij->i", self._terms[tests[places]], signs[draws])
            np.add.at(hits, places, np.abs(sums) >= self._reach[tests[places]])
        return hits
