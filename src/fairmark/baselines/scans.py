"""A scan is a NIfTI, NRRD or MetaImage file. Give one file, a folder or a zip. A scan is named after its case, with or
without nnU-Net's suffix `_0000`. It can also have a name such as `ct`, `mri` or `imaging`, inside a folder that is
named after its case. Of nnU-Net's channels only the first is used, and a 4D file is refused.

Every method works on a copy whose axes point right, to the front and to the head. The order and direction of a file's
axes therefore do not matter.

In a CT, padding below -1,024 counts as air. Blank slices around the image are ignored in registration. NaN counts as
the lowest value, and in detection it counts as outside the organ.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from fairmark.core.arrays import Flags, Floats, Indices, Ints, ranges
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_WORKING_VOXELS
from fairmark.io.volumes.scans import stored_values
from fairmark.io.volumes.volume import Grid, Shape, Volume
from fairmark.tasks.segmentation.masks import Mask, unpack

Values = NDArray[np.float32]
_THINNEST = 4  # voxels; ITK smooths no fewer
_AIR = -1_024  # in a CT
_SLACK = 1e-4  # of a voxel: what a header's rounding leaves


def corners(box: ArrayLike) -> Floats:
    """[corner, axis] of a box that is given by two opposite ones."""
    return np.array(list(product(*np.transpose(box))), float)


def around(points: NDArray[Any]) -> Floats:
    """[low and high, axis]."""
    return np.array([points.min(axis=0), points.max(axis=0)])


def extent(grid: Grid, voxels: ArrayLike | None = None) -> Floats:
    """The upright box in mm around the grid, or around its voxels from a first to a last."""
    first, last = ([0, 0, 0], np.subtract(grid.shape, 1)) if voxels is None else np.asarray(voxels)
    return around(corners([np.subtract(first, 0.5), np.add(last, 0.5)]) @ grid.axes.T + grid.origin)


def finest(grid: Grid) -> Floats:
    """The grid's own spacing along right, front and head."""
    return 1 / np.linalg.norm(np.linalg.inv(grid.axes), axis=0)


def spacing_for(grid: Grid, voxels: int) -> Floats:
    """The finest that needs no more than about so many voxels. The finest axes are coarsened first."""
    native, size = finest(grid), np.ptp(extent(grid), axis=0).prod()
    ordered = np.sort(native)
    least = min((size / voxels / ordered[free:].prod()) ** (1 / free) for free in (1, 2, 3))
    return np.maximum(native, least)


def upright(name: str, box: Floats, spacing: ArrayLike) -> Grid:
    """Centred in the box, so that a scan's own box and spacing give its own voxels."""
    steps = np.broadcast_to(np.asarray(spacing, float), 3)
    counts = np.maximum(1, np.rint(np.ptp(box, axis=0) / steps))
    if counts.prod() > MAX_WORKING_VOXELS:
        raise InputError(
            f"{name} would take {counts.prod():,.0f} voxels of {steps.min():.3g} mm; the limit is "
            f"{MAX_WORKING_VOXELS:,}.",
            "Check its header's spacing, crop it, or use a coarser resolution.",
        )
    x, y, z = map(int, counts)
    return Grid((x, y, z), np.diag(steps), box.mean(axis=0) - (counts - 1) / 2 * steps, steps, "position")


def resampled(values: NDArray[Any], source: Grid, goal: Grid, order: int, output: Any = None) -> NDArray[Any]:
    """Past its border, the source goes on as it ends."""
    matrix, offset = _voxel_map(source, goal)
    return ndimage.affine_transform(values, matrix, offset, goal.shape, output, order, mode="nearest")


def covered(source: Grid, goal: Grid) -> Flags:
    """The goal's voxels that lie in the source."""
    inside, indices = np.ones(goal.shape, bool), np.ix_(*map(np.arange, goal.shape))
    for row, start, size in zip(*_voxel_map(source, goal), source.shape, strict=True):
        place = sum((step * index for step, index in zip(row, indices, strict=True) if step), start)
        inside &= np.abs(place - (size - 1) / 2) <= size / 2 + _SLACK
    return inside


def part(grid: Grid, low: Ints, high: Ints) -> tuple[Grid, tuple[slice, ...]]:
    """The voxels from `low` to before `high`, as far as there are any."""
    low = np.clip(low, 0, grid.shape)
    high = np.clip(high, low, grid.shape)
    shape: Shape = tuple((high - low).tolist())
    return replace(grid, shape=shape, origin=grid.origin + grid.axes @ low), tuple(map(slice, low, high))


def part_under(grid: Grid, other: Grid, margin: int) -> tuple[Grid, tuple[slice, ...]]:
    """The voxels under another grid, and so many around them."""
    low, high = around(np.linalg.solve(grid.axes, (corners(extent(other)) - grid.origin).T).T)
    return part(grid, np.ceil(low).astype(int) - margin, np.floor(high).astype(int) + 1 + margin)


def _voxel_map(source: Grid, goal: Grid) -> tuple[Floats, Floats]:
    both = np.linalg.solve(source.axes, np.column_stack([goal.axes, goal.origin - source.origin]))
    both = np.where(np.abs(both - both.round()) < [1e-7, 1e-7, 1e-7, _SLACK], both.round(), both)
    return both[:, :3], both[:, 3]


@dataclass(frozen=True, eq=False)
class Scan:
    name: str
    grid: Grid  # upright
    values: Values
    seen: Flags  # false in padding, and in the corners that an oblique scan leaves empty

    @classmethod
    def read(cls, volume: Volume, grid: Grid, *, skip_nan: bool = False) -> Scan:
        """NaN and infinity count as the lowest value, and with `skip_nan` as not seen."""
        if min(volume.grid.shape) < _THINNEST:
            cause = f"{volume.name} has the size {' x '.join(map(str, volume.grid.shape))}, so it is not a 3D scan."
            raise InputError(cause, f"Give a scan with {_THINNEST} slices or more.")
        source, window = part_under(volume.grid, grid, 1)
        stored, seen = stored_values(volume)[window], covered(volume.grid, grid)
        if stored.dtype.kind == "f" and not (finite := np.isfinite(stored)).all():
            extreme = np.min if volume.scale[0] > 0 else np.max
            stored[~finite] = extreme(stored[finite]) if finite.any() else 0
            if skip_nan:
                seen &= _shrunk(~finite, source, grid) == 0
        _raise_padding_to_air(stored, *volume.scale)
        values = _shrunk(stored, source, grid) * np.float32(volume.scale[0]) + np.float32(volume.scale[1])
        return cls(volume.name, grid, values, seen)

    @classmethod
    def whole(cls, volume: Volume, voxels: int) -> Scan:
        return cls.read(volume, upright(volume.name, extent(volume.grid), spacing_for(volume.grid, voxels))).levelled()

    @cached_property
    def diagonal(self) -> float:
        return float(np.linalg.norm(np.ptp(extent(self.grid), axis=0)))

    def coarser(self, spacing: ArrayLike) -> Scan:
        grid = upright(self.name, extent(self.grid), spacing)
        seen = resampled(self.seen, self.grid, grid, 0)
        return replace(self, grid=grid, values=_shrunk(self.values, self.grid, grid), seen=seen)

    def levelled(self) -> Scan:
        """From 0 to 1 between the extreme percentiles, since an MR's numbers mean nothing."""
        seen = self.seen & _within_padding(self.values)
        if not len(known := self.values[seen]):
            cause = f"{self.name} is thinner than the {self.grid.spacing.max():.3g} mm voxels to which it is resampled."
            raise InputError(cause, "Check its header's spacing, or use a finer resolution.")
        low, high = np.quantile(known[:: 1 + len(known) // 1_000_000], [0.005, 0.995])
        low, high = (low, high) if high > low else (known.min(), known.max())
        if not high > low:
            raise InputError(f"{self.name} holds only the value {low:g}.", "Check that it is the scan.")
        return replace(self, seen=seen, values=((self.values - low) / (high - low)).clip(0, 1).astype(np.float32))


def _raise_padding_to_air(stored: NDArray[Any], slope: float, intercept: float) -> None:
    """A CT has a value such as -3024 outside its circle, whose edge would outweigh the patient."""
    if slope > 0 and (lowest := float(stored.min())) * slope + intercept < _AIR:
        sample, air = stored[::2, ::2, ::2], (_AIR - intercept) / slope
        rest = sample[sample > lowest]
        if len(rest) and np.count_nonzero(rest < air - 100 / slope) < 0.02 * len(rest):
            np.maximum(stored, np.array(air).astype(stored.dtype), out=stored)


def _within_padding(values: Values) -> Flags:
    """Without the slices of the lowest value at its ends, where the picture starts at once and on a whole face.

    Around a stripped brain or a drawn phantom, the edge is the object's own, and stays.
    """
    filled = values > values.min() + 1e-6 * np.ptp(values)
    inside, boxes = np.ones(values.shape, bool), ndimage.find_objects(filled.view(np.uint8))
    for axis, span in enumerate(boxes[0] if boxes else ()):
        for end, padding in ((0, slice(span.start)), (-1, slice(span.stop, None))):
            face = np.moveaxis(values[boxes[0]], axis, 0)[end]
            if np.moveaxis(filled[boxes[0]], axis, 0)[end].mean() > 0.5 and len(np.unique(face)) > 16:
                np.moveaxis(inside, axis, 0)[padding] = False
    return inside


def _shrunk(values: NDArray[Any], source: Grid, goal: Grid) -> Values:
    """Whole blocks of voxels are averaged first, so that no detail turns into noise. What is left over is shared
    between both ends, which keeps the result the same for a flipped file, but for half a voxel."""
    factors = np.clip(np.linalg.norm(np.linalg.solve(source.axes, goal.axes), axis=1) + _SLACK, 1, source.shape)
    factors = factors.astype(int)
    counts, left = np.divmod(source.shape, factors)
    if math.prod(factors) > 1:
        source, window = part(source, left // 2, left // 2 + counts * factors)
        blocks = values[window].reshape(np.column_stack([counts, factors]).ravel())
        values = blocks.mean(axis=(1, 3, 5), dtype=np.float32)
        origin = source.origin + source.axes @ (factors - 1) / 2
        source = replace(source, shape=values.shape, axes=source.axes * factors, origin=origin)
    return resampled(values.astype(np.float32, copy=False), source, goal, 1)


class Pieces:
    """A grid's voxels in stored order, cut wherever one of the masks starts or stops. So the pieces are few."""

    def __init__(self, masks: Iterable[Mask], shape: Shape) -> None:
        self._shape = shape
        ends = [end for mask in masks for end in self._ends(mask)]
        self._edges = np.unique(np.concatenate([[0, math.prod(shape)], *ends]))
        self.sizes = np.diff(self._edges)

    def inside(self, mask: Mask) -> Indices:
        first, last = map(self._edges.searchsorted, self._ends(mask))
        return ranges(first, last - first)

    def numbered(self, masks: Iterable[Mask | None]) -> Indices:
        """For each piece, which of these masks holds it, from 1; or 0."""
        numbers = np.zeros(len(self.sizes), np.int64)
        for number, mask in enumerate(masks, 1):
            numbers[self.inside(mask or Mask())] = number
        return numbers

    def painted(self, values: NDArray[Any]) -> NDArray[Any]:
        """[i, j, k], from a whole number for each piece."""
        return values.astype(np.min_scalar_type(values.max())).repeat(self.sizes).reshape(self._shape, order="F")

    def _ends(self, mask: Mask) -> tuple[Indices, Indices]:
        starts = np.ravel_multi_index(unpack(mask.starts), self._shape, order="F")
        return starts, starts + (mask.stops - mask.starts)


def label_map(masks: Sequence[Mask], shape: Shape) -> NDArray[Any]:
    """[i, j, k]: the number of the mask that holds each voxel, from 1; or 0."""
    pieces = Pieces(masks, shape)
    return pieces.painted(pieces.numbered(masks))
