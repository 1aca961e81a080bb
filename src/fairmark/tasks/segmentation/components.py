"""Connected components and other objects, held as a mask's runs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fairmark.core.arrays import Floats, Indices, Ints, ranges, starts_of
from fairmark.core.assignment import linked
from fairmark.core.cache import cached_property
from fairmark.tasks.segmentation.masks import STEPS, Mask, union, unpack

_, _Y, _Z = STEPS
# The later rows that a run can touch, each with how far past its own ends it reaches there.
_NEIGHBOURS = {
    "6": {_Y: 0, _Z: 0},
    "18": {_Y: 1, _Z: 1, _Z - _Y: 0, _Z + _Y: 0},
    "26": {_Y: 1, _Z: 1, _Z - _Y: 1, _Z + _Y: 1},
}


def component_numbers(mask: Mask, connectivity: str) -> Ints:
    """[run]: the number of its component."""
    if not mask:
        return np.zeros(0, int)
    runs, neighbours = [], []
    for step, reach in _NEIGHBOURS[connectivity].items():
        firsts = mask.stops.searchsorted(mask.starts + step - reach, "right")
        counts = mask.starts.searchsorted(mask.stops + step + reach) - firsts
        runs.append(np.arange(len(firsts)).repeat(counts))
        neighbours.append(ranges(firsts, counts))
    return linked(np.concatenate(runs), np.concatenate(neighbours), len(mask.starts))


@dataclass(frozen=True, eq=False)
class Objects:
    """A mask's runs, each with the number of the object that it belongs to. The runs are in order of their starts."""

    starts: Indices
    stops: Indices
    numbers: Ints

    @classmethod
    def components_of(cls, mask: Mask, connectivity: str) -> Objects:
        """They are numbered in the order of their first voxels."""
        return cls(mask.starts, mask.stops, component_numbers(mask, connectivity))

    @classmethod
    def of(cls, masks: Sequence[Mask]) -> Objects:
        starts, stops = (
            np.concatenate([getattr(mask, end) for mask in (Mask(), *masks)]) for end in ("starts", "stops")
        )
        numbers = np.arange(len(masks)).repeat([len(mask.starts) for mask in masks])
        order = starts.argsort(kind="stable")
        return cls(starts[order], stops[order], numbers[order])

    @cached_property
    def sizes(self) -> Indices:
        """[object], in voxels."""
        return np.bincount(self.numbers, self.stops - self.starts).astype(np.int64)

    def __len__(self) -> int:
        return len(self.sizes)

    def centres(self) -> Floats:
        """[axis, object], in voxel indices."""
        lengths, middles = self.stops - self.starts, np.array(unpack(self.starts), float)
        middles[0] += (lengths - 1) / 2
        return np.array([np.bincount(self.numbers, axis * lengths) for axis in middles]) / self.sizes

    def mask(self, numbers: Iterable[int]) -> Mask:
        """Those objects together."""
        order, edges = self._by_number
        chosen = (order[edges[number] : edges[number + 1]] for number in numbers)
        return union([Mask(self.starts[runs], self.stops[runs]) for runs in chosen])

    @cached_property
    def _by_number(self) -> tuple[Indices, Indices]:
        order = self.numbers.argsort(kind="stable")
        return order, np.append(starts_of(self.numbers[order]), len(order))

    def overlaps(self, other: Objects) -> tuple[Indices, Indices, Indices]:
        """Each pair that shares a voxel, in order: this side's object, the other's, and how many they share."""
        firsts = np.maximum.accumulate(other.stops).searchsorted(self.starts, "right")
        counts = other.starts.searchsorted(self.stops) - firsts
        ours, theirs = np.arange(len(firsts)).repeat(counts), ranges(firsts, counts)
        shared = np.minimum(self.stops[ours], other.stops[theirs]) - np.maximum(self.starts[ours], other.starts[theirs])
        ours, theirs, width = ours[shared > 0], theirs[shared > 0], len(other) or 1
        pairs, places = np.unique(
            self.numbers[ours].astype(np.int64) * width + other.numbers[theirs], return_inverse=True
        )
        return pairs // width, pairs % width, np.bincount(places, shared[shared > 0]).astype(np.int64)


def dilated(mask: Mask, steps: int) -> Mask:
    """Each step adds the 18 neighbours that share a face or an edge. The result may reach past the image."""
    for _ in range(steps):
        wide = union([mask, mask.moved(-1), mask.moved(1)])
        by_face = [wide.moved(step) for step in (0, _Y, -_Y, _Z, -_Z)]
        mask = union([*by_face, *(mask.moved(y + z) for y in (_Y, -_Y) for z in (_Z, -_Z))])
    return mask
