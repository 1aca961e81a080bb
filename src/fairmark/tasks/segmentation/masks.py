"""A set of voxels, held as sorted runs along the first axis.

A voxel's key packs its coordinates into one integer, z above y above x. The fields are wider than any image,
so moving a mask is one addition and never wraps around an edge. Every operation costs in proportion to the
runs, however large the image and however scattered the mask.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats, Indices, ranges
from fairmark.core.cache import cached_property
from fairmark.io.volumes.runs import Runs
from fairmark.io.volumes.volume import Shape

BITS = 21
FIELD = (1 << BITS) - 1
STEPS = (1, 1 << BITS, 1 << 2 * BITS)  # from a key to its neighbour's, along each axis
_PIECE = 2**18  # runs split at a time, which keeps the working arrays small


def pack(x: Indices, y: Indices, z: Indices) -> Indices:
    return (z << 2 * BITS) + (y << BITS) + x


def unpack(keys: Indices) -> tuple[Indices, Indices, Indices]:
    return keys & FIELD, (keys >> BITS) & FIELD, keys >> 2 * BITS


def coordinates(keys: Indices) -> Floats:
    """[axis, key]"""
    found = np.empty((3, len(keys)))
    found[0], found[1], found[2] = unpack(keys)
    return found


@dataclass(frozen=True, eq=False)
class Mask:
    """Runs are in order and neither overlap nor touch. A stop is one past the last voxel."""

    starts: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    stops: Indices = field(default_factory=lambda: np.zeros(0, np.int64))

    def __bool__(self) -> bool:
        return len(self.starts) > 0

    def size(self) -> int:
        return int((self.stops - self.starts).sum())

    def keys(self) -> Indices:
        return ranges(self.starts, self.stops - self.starts)

    def contains(self, keys: Indices) -> NDArray[np.bool_]:
        if not self:
            return np.zeros(keys.shape, bool)
        run = self.starts.searchsorted(keys, "right") - 1
        return (run >= 0) & (keys < self.stops[run])

    def places_of(self, part: Mask) -> Indices:
        """Where the keys of a mask that lies wholly inside this one stand among its own."""
        run = self.starts.searchsorted(part.starts, "right") - 1
        ends = (self.stops - self.starts).cumsum()
        return ranges(ends[run] - (self.stops[run] - part.starts), part.stops - part.starts)

    def moved(self, step: int) -> Mask:
        return Mask(self.starts + step, self.stops + step)

    def __and__(self, other: Mask) -> Mask:
        # Two runs are open wherever the next start comes before the earliest stop.
        return _nonempty(_merge(self.starts, other.starts)[1:], _merge(self.stops, other.stops)[:-1])

    def __sub__(self, other: Mask) -> Mask:
        return self.less_part(self & other)

    def less_part(self, part: Mask) -> Mask:
        """This mask without another that lies wholly inside it."""
        return _nonempty(_merge(self.starts, part.stops), _merge(self.stops, part.starts))

    def surface(self, axes: Sequence[int]) -> Mask:
        """The voxels with a face neighbour outside the mask. Beyond the image is outside."""
        if (key := tuple(axes)) not in self._surfaces:  # a truth's serves every algorithm
            inner = _nonempty(self.starts + 1, self.stops - 1) if 0 in axes else self
            for step in (STEPS[axis] for axis in axes if axis):
                inner = inner & self.moved(step) & self.moved(-step)
            self._surfaces[key] = self.less_part(inner)
        return self._surfaces[key]

    @cached_property
    def _surfaces(self) -> dict[tuple[int, ...], Mask]:
        return {}

    def full_surface(self, axes: Sequence[int]) -> Mask:
        """The voxels with any neighbour outside the mask, by a face, an edge or a corner."""
        inner = self
        for axis in axes:
            inner = inner & inner.moved(STEPS[axis]) & inner.moved(-STEPS[axis])
        return self.less_part(inner)

    def in_slices(self, axis: int, first: int, stop: int) -> Mask:
        """The part from one slice across an axis up to another."""
        places = unpack(self.starts)[axis]
        if axis == 0:  # the runs cross the slices
            rows = self.starts - places
            return _nonempty(np.maximum(self.starts, rows + first), np.minimum(self.stops, rows + stop))
        chosen = (first <= places) & (places < stop)
        return Mask(self.starts[chosen], self.stops[chosen])


def union(masks: Sequence[Mask]) -> Mask:
    masks = [mask for mask in masks if mask]
    if len(masks) < 2:
        return masks[0] if masks else Mask()
    starts, stops = _merge(*(mask.starts for mask in masks)), _merge(*(mask.stops for mask in masks))
    gap = starts[1:] > stops[:-1]
    return Mask(starts[np.append(True, gap)], stops[np.append(gap, True)])


def split_labels(runs: Runs, shape: Shape) -> dict[int, Mask]:
    """A mask for each label."""
    pieces: dict[int, list[Mask]] = {}
    for first in range(0, len(runs.starts), _PIECE):
        piece = slice(first, first + _PIECE)
        for label, mask in _split(runs.starts[piece], runs.stops[piece], runs.labels[piece], shape).items():
            pieces.setdefault(label, []).append(mask)
    return {
        label: Mask(np.concatenate([mask.starts for mask in masks]), np.concatenate([mask.stops for mask in masks]))
        for label, masks in sorted(pieces.items())
    }


def _split(starts: Indices, stops: Indices, labels: NDArray[Any], shape: Shape) -> dict[int, Mask]:
    width, height, _ = shape
    rows = starts // width
    spans = (stops - 1) // width - rows + 1
    if spans.max() > 1:  # cut the runs that go on into the next row
        rows, labels = ranges(rows, spans), labels.repeat(spans)
        starts = np.maximum(starts.repeat(spans), rows * width)
        stops = np.minimum(stops.repeat(spans), (rows + 1) * width)
    shift = rows * (STEPS[1] - width) + rows // height * (STEPS[2] - height * STEPS[1])
    order = labels.argsort(kind="stable")
    starts, stops, labels = (starts + shift)[order], (stops + shift)[order], labels[order]
    edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
    return {int(labels[a]): Mask(starts[a:b], stops[a:b]) for a, b in pairwise(edges)}


def _merge(*arrays: Indices) -> Indices:
    merged = np.concatenate(arrays)
    merged.sort(kind="stable")  # finds the sorted parts, and merges them in linear time
    return merged


def _nonempty(starts: Indices, stops: Indices) -> Mask:
    kept = (starts < stops).nonzero()[0]
    return Mask(starts[kept], stops[kept])


def bounds(masks: Sequence[Mask]) -> Indices:
    """[first and last voxel, axis] of the box around masks that are not empty."""
    ends = np.hstack([unpack(keys) for mask in masks for keys in (mask.starts, mask.stops - 1)])
    return np.array([ends.min(axis=1), ends.max(axis=1)])
