"""Each image goes into one fold, so that every word, and the sample as a whole, is spread as evenly as possible. Each
fold should get at least --min-images divided by --folds images of each word, rounded down. Anything less is reported as
a shortfall.

With --group, all images with the same value in that column go into the same fold, whatever the letter case of the
value. The images are the same as without --group, so the two samples can be compared. The folds are less even, and a
word that lies in only one fold cannot be both trained and tested. A warning and `words.csv` name such words.
"""

# A unit is an image, or a group that must stay together. Each goes where it raises a cost least, and then units move or
# change places while that lowers it. The cost is a whole number, so that no rounding can differ between machines.

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.study.sampling.settings import SampleSettings
from fairmark.tasks.annotation.collections.collection import Collection

_ROUNDS = 20
_MOST_SWAPPED = 150  # units; more are small enough for moves alone
_SHORT = 4  # how much more an image below the quota weighs than one off the mean
_CONFINED = 2**40  # a word that lies in one fold cannot be both trained and tested


def assign_folds(sample: Collection, groups: Sequence[str], settings: SampleSettings) -> Ints:
    """[image], from 0."""
    names, unit_of = np.unique(np.array(groups, object), return_inverse=True)
    folds = _Folds(sample, unit_of, settings)
    order = shuffled(names.tolist(), settings.seed, "fold")
    order.sort(key=lambda unit: -folds.amounts[unit][:-1].sum())  # the small ones can then fill the gaps
    for unit in order:
        folds.put(unit, folds.best(unit))
    if len(order) > _MOST_SWAPPED:
        # A last shortfall may need a chain of moves, of which the first gains nothing.
        for _ in range(_ROUNDS):
            if (folds.counts >= settings.quota).all():
                break
            for unit in order:
                folds.wander(unit)
    for _ in range(_ROUNDS):
        moved = sum(map(folds.move, order))
        if len(order) <= _MOST_SWAPPED:
            moved += sum(folds.swap(*pair) for pair in combinations(order, 2))
        if not moved:
            break
    return folds.fold_of[unit_of]


class _Folds:
    """The last row of the counts is that of all images, as if each carried one more word."""

    def __init__(self, sample: Collection, unit_of: Ints, settings: SampleSettings) -> None:
        rows, units = len(sample.words) + 1, int(unit_of.max()) + 1
        carried = unit_of[sample.image_of[sample.carried]] * rows + sample.word_of[sample.carried]
        cells, amounts = np.unique(np.concatenate([carried, unit_of * rows + rows - 1]), return_counts=True)
        spans = list(pairwise(cells.searchsorted(np.arange(units + 1) * rows)))
        self.rows = [cells[start:stop] % rows for start, stop in spans]
        self.amounts = [amounts[start:stop, None] for start, stop in spans]
        self.counts = np.zeros((rows, settings.folds), np.int64)
        self.fold_of = np.zeros(units, int)
        # A fold has about as many times a word's images as there are words, so this weighs the two alike.
        self._weights = np.append(np.full(rows - 1, rows), 1)[:, None]
        self._quotas = np.append(np.full(rows - 1, settings.quota), 1)[:, None]
        self._totals = np.append(sample.counts(), len(unit_of))[:, None]

    def best(self, unit: int, rather: int = 0) -> int:
        rises = self._rises(unit)
        return rather if rises[rather] == rises.min() else int(rises.argmin())

    def put(self, unit: int, fold: int) -> None:
        self.counts[self.rows[unit], fold] += self.amounts[unit][:, 0]
        self.fold_of[unit] = fold

    def move(self, unit: int) -> bool:
        old = self._take(unit)
        self.put(unit, self.best(unit, rather=old))
        return bool(self.fold_of[unit] != old)

    def wander(self, unit: int) -> None:
        """To the next fold that is as good for its words as any, whatever the folds' sizes."""
        start = self._take(unit) + 1
        rises = self._rises(unit, slice(-1))
        self.put(unit, (start + int(np.concatenate([rises[start:], rises[:start]]).argmin())) % len(rises))

    def swap(self, one: int, other: int) -> bool:
        if self.fold_of[one] == self.fold_of[other]:
            return False
        here, there = self._take(one), self._take(other)
        first, second = self._rises(one), self._rises(other)
        is_better = bool(first[there] + second[here] < first[here] + second[there])
        self.put(one, there if is_better else here)
        self.put(other, here if is_better else there)
        return is_better

    def _take(self, unit: int) -> int:
        self.counts[self.rows[unit], self.fold_of[unit]] -= self.amounts[unit][:, 0]
        return int(self.fold_of[unit])

    def _rises(self, unit: int, part: slice = slice(None)) -> Ints:
        """[fold]: what it costs to put the unit there."""
        rows = self.rows[unit][part]
        before = self.counts[rows]
        after = before + self.amounts[unit][part]
        lacked, lacks = (np.maximum(self._quotas[rows] - counts, 0) for counts in (before, after))
        uneven = after**2 - before**2 + _SHORT * (lacks**2 - lacked**2)
        return (self._weights[rows] * uneven + _CONFINED * (after == self._totals[rows])).sum(axis=0)


def shuffled(names: Sequence[str], *purpose: object) -> list[int]:
    """An order that follows from the names alone: no machine, row order or library's release can change it."""
    keys = [hashlib.sha256(_spelled([*purpose, name])).digest() for name in names]
    return sorted(range(len(names)), key=keys.__getitem__)


def _spelled(parts: Iterable[object]) -> bytes:
    return "\0".join(map(str, parts)).encode(errors="backslashreplace")
