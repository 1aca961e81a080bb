"""The precision-recall curve of the lesions and the ROC curve of the scans, under many weightings at once."""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.cache import cached_property
from fairmark.core.combine import divide, share

_CELLS = 2**18  # levels times weightings at a time, which stay in the processor's cache


class _Tally:
    """Events at numbered levels, each in one scan."""

    def __init__(self, levels: Ints, scans: Ints, shape: tuple[int, int]) -> None:
        self._levels, self._scans, self._shape = levels, scans, shape

    def __call__(self, weights: Floats) -> Floats:
        """[level, weighting]: the weight of each level's events, from weights[scan, weighting]."""
        if weights.shape[1] == 1:  # a command that only prints need not load SciPy
            return np.bincount(self._levels, weights[self._scans, 0], self._shape[0])[:, None].astype(float)
        return np.asarray(self._matrix @ weights)

    @cached_property
    def _matrix(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((np.ones(len(self._scans)), (self._levels, self._scans)), self._shape)


class _Curve(ABC):
    _levels: int
    _last: tuple[weakref.ref[Floats], Floats] | None = None

    def area(self, weights: Floats) -> Floats:
        """[weighting]. A score and its two parts meet the same resamples in turn, and share the work."""
        if (last := self._last) and last[0]() is weights:
            return last[1].copy()
        step = max(16, _CELLS // max(self._levels, weights.shape[1]))
        parts = (np.ascontiguousarray(weights[first : first + step].T) for first in range(0, len(weights), step))
        areas = np.concatenate([np.zeros(0), *map(self._area, parts)])
        if not weights.flags.writeable:
            self._last = weakref.ref(weights), areas.copy()
        return areas

    @abstractmethod
    def _area(self, weights: Floats) -> Floats:
        """From weights[scan, weighting]."""


class PrecisionRecall(_Curve):
    """Its levels are the scores at which a lesion is detected, from the highest down."""

    def __init__(self, found: tuple[Ints, Floats], false: tuple[Ints, Floats], lesions: Floats, scans: Flags) -> None:
        """The scan and score of each detection and false positive; then by scan, its lesions and if it counts."""
        found, false = ((numbers[scans[numbers]], scores[scans[numbers]]) for numbers, scores in (found, false))
        thresholds, levels = np.unique(-found[1], return_inverse=True)
        self._levels, self._lesions = len(thresholds), lesions * scans
        firsts = thresholds.searchsorted(-false[1])  # a false mark counts from the first level that is no higher
        counts, shape = firsts < self._levels, (self._levels, len(scans))
        self._found, self._false = _Tally(levels, found[0], shape), _Tally(firsts[counts], false[0][counts], shape)

    def points(self) -> tuple[Floats, Floats]:
        """Recall and precision at each level."""
        weights = np.ones((len(self._lesions), 1))
        found, precision = self._steps(weights)
        return share(found.cumsum(), self._lesions.sum()), precision[:, 0]

    def _steps(self, weights: Floats) -> tuple[Floats, Floats]:
        found = self._found(weights)
        tp = found.cumsum(axis=0)
        return found, share(tp, tp + self._false(weights).cumsum(axis=0))

    def _area(self, weights: Floats) -> Floats:
        found, precision = self._steps(weights)
        return divide((found * precision).sum(axis=0), self._lesions @ weights)


class Roc(_Curve):
    """Its levels are the scans' scores, from the highest down."""

    def __init__(self, scores: Floats, diseased: Flags, answered: Flags, scans: Flags) -> None:
        """By scan. One without a mark has the score -inf. One without an answer is put where it is most wrong."""
        thresholds, levels = np.unique(-scores, return_inverse=True)
        self._levels, self._scans = len(thresholds) + 2, len(scans)
        levels = np.where(answered, levels + 1, np.where(diseased, self._levels - 1, 0))
        self._diseased, self._healthy = (
            _Tally(levels[kind & scans], np.flatnonzero(kind & scans), (self._levels, len(scans)))
            for kind in (diseased, ~diseased)
        )

    def points(self) -> tuple[Floats, Floats]:
        """The false and the true positive rate at each corner; NaN unless there are scans of both kinds."""
        weights = np.ones((self._scans, 1))
        fp, tp = (np.append(0, tally(weights).cumsum()) for tally in (self._healthy, self._diseased))
        return divide(fp, fp[-1]), divide(tp, tp[-1])

    def _area(self, weights: Floats) -> Floats:
        diseased, healthy = self._diseased(weights), self._healthy(weights)
        above = diseased.cumsum(axis=0)
        return divide((healthy * (above - diseased / 2)).sum(axis=0), above[-1] * healthy.sum(axis=0))
