"""A SEG can cover a different extent from the other side, as long as their voxels line up.

This is because a SEG usually leaves out its empty frames, and does not say where the scan ends. Everything that is
predicted counts, even beyond the truth's last frame or outside a cropped truth. Overlaps, volumes and measured
distances are the same as for the same masks in NIfTI.

A case is `invalid` if the two sides do not overlap, although two SEGs do not need to share a slice. It is also
`invalid` if their slices have the same size but are shifted sideways. A volume that covers only part of a SEG truth
gets a warning. If a volume covers the truth but its origin is wrong by whole slices, the mistake cannot be detected.

If the truth is a SEG, the image is taken to run from its first frame to its last, for all algorithms, and a warning
says so. This affects two things:

- Worst values, such as the diagonal that a missed organ scores. A stray prediction can be further away than that.
- True negatives, and therefore specificity and similar metrics. They are counted only within those frames.

To get the values for the whole scan, save the truth with its empty frames, or as NIfTI.
"""

# Masks keep the truth's coordinates, in which what lies before its first voxel is negative. Keys can be compared and
# merged as they are, but not unpacked: `enclose` gives a grid on which they can.

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from fairmark.core.arrays import Floats, Indices
from fairmark.core.errors import InputError, Message
from fairmark.core.limits import MAX_SIDE
from fairmark.io.volumes.volume import Grid, Note, Shape, SlicerVolume, Volume, checked_shape
from fairmark.tasks.segmentation.alignment import IDENTITY, RESAMPLED, MismatchError, shared_lattice, voxel_map
from fairmark.tasks.segmentation.masks import BITS, STEPS, Mask, bounds, unpack
from fairmark.tasks.segmentation.pair import Pair, Space
from fairmark.tasks.segmentation.regrid import regrid

_FAR = 1 << BITS - 1  # more than any side, so that a move by this along each axis leaves no coordinate negative
_FAR_STEP = _FAR * sum(STEPS)

_PART = Note(
    "it covers only part of the truth's frames, and the rest counts as empty.",
    "Unless it was cropped, its origin is wrong: save it with the input image's header.",
)
# It is the same whether or not a volume reaches past the truth, whose extent may be hidden.
_BEYOND = Note(
    "resampled onto the truth's voxels by nearest neighbour; anything it predicts outside the truth's grid "
    "counts as a false positive.",
    "If the truth is unannotated there, crop the submission, or pad the truth with an ignore label.",
    safe=True,
)


class Placement(NamedTuple):
    """How a volume comes onto the truth's voxels: through a window, a box of them that may reach past the truth."""

    matrix: Floats  # from the window's voxel indices to the volume's
    shape: Shape  # the window's
    corner: Indices  # its first voxel
    note: Note | None

    def moved(self, masks: dict[int, Mask], shape: Shape) -> dict[int, Mask]:
        """The masks of a volume of this shape."""
        if shape != self.shape or not np.array_equal(self.matrix, IDENTITY):
            masks = regrid(masks, self.matrix, self.shape)
        step = int(self.corner @ STEPS)
        return {label: mask.moved(step) for label, mask in masks.items()} if step else masks


def place(volume: Volume, truth: Volume, *, resample: bool = False) -> Placement:
    """Extents may differ only where one of the two is cropped. Elsewhere that is the sign of a wrong file."""
    grid, goal, start = volume.grid, truth.grid, np.zeros(3, np.int64)
    if volume is truth or grid is goal:
        return Placement(IDENTITY, goal.shape, start, None)
    cause = f"{volume.name} does not lie on the truth's grid"
    if window := _slicer_window(volume, truth):
        return window
    if (grid.cropped or goal.cropped) and grid.known == goal.known:
        try:
            matrix, shape, corner = shared_lattice(grid, goal)
            window = Placement(matrix, shape, corner, None)
            _check_window(volume, goal, window)
            covers = (corner <= 0).all() and (corner + shape >= goal.shape).all()
            return window if grid.cropped or covers else window._replace(note=_PART)
        except MismatchError as mismatch:
            if not resample:
                mend = Message(
                    "Save it on the input image's grid, or pass {resample}.",
                    for_entrants="Save it on the input image's grid.",
                )
                raise InputError(f"{cause}: {mismatch}.", mend) from None
        if goal.cropped:  # the slices that the truth leaves out are empty, and what is submitted there counts
            depths = _corners(grid, goal)[2].clip(-MAX_SIDE, MAX_SIDE)
            start[2], stop = min(np.floor(depths.min()), 0), max(np.ceil(depths.max()), goal.shape[2] - 1)
            goal = _part(volume.name, goal, start, np.array([goal.shape[0] - 1, goal.shape[1] - 1, stop]))
    elif (grid.cropped or goal.cropped) and max(grid.shape[2], goal.shape[2]) > 1:
        cause += ": one of them states no position, and a DICOM SEG's slices can only be ordered by position."
        raise InputError(cause, "Save it with the input image's header.")
    matrix, note = voxel_map(volume, replace(truth, grid=goal), resample=resample)
    return Placement(matrix, goal.shape, start, note)


def with_overhang(window: Placement, volume: Volume, truth: Grid) -> Placement:
    """Widen a resampled volume's window to hold all of it, so that voxels outside a cropped truth count as false.

    A volume's outermost voxels do not widen it, as another resolution of the same scan seldom ends exactly with it.
    """
    if window.note != RESAMPLED:
        return window

    def in_window(first: Floats, last: Floats) -> Floats:
        corners = np.array(list(product(*zip(first, last, strict=True)))).T
        return np.linalg.solve(window.matrix[:, :3], corners - window.matrix[:, 3:]).clip(-MAX_SIDE, MAX_SIDE)

    far_corner, last = np.subtract(volume.grid.shape, 1), np.subtract(window.shape, 1)
    inset = np.minimum(1, far_corner / 2)
    inner, outer = in_window(inset, far_corner - inset), in_window(np.full(3, -0.5), far_corner + 0.5)
    may_grow = np.isin(range(3), truth.extended)
    low = np.where(may_grow & (inner.min(axis=1) < -0.5), np.floor(outer.min(axis=1)), 0).astype(np.int64)
    high = np.where(may_grow & (inner.max(axis=1) > last + 0.5), np.ceil(outer.max(axis=1)), last).astype(np.int64)
    shape = _part(f"{volume.name} on the truth's voxels", truth, low, high).shape
    matrix = np.column_stack([window.matrix[:, :3], window.matrix @ [*low, 1]])
    return Placement(matrix, shape, window.corner + low, _BEYOND)


def _slicer_window(volume: Volume, truth: Volume) -> Placement | None:
    """Slicer may crop a segmentation along every axis. A side that it did not write must hold the whole scan."""
    grid, goal = volume.grid, truth.grid
    ours, theirs = (isinstance(side, SlicerVolume) for side in (volume, truth))
    if not (ours or theirs) or "position" not in {grid.known} & {goal.known}:
        return None
    try:
        matrix, shape, corner = shared_lattice(replace(grid, cropped=True), replace(goal, cropped=True))
        _part(volume.name, goal, corner.clip(None, 0), np.maximum(corner + shape, goal.shape) - 1)
    except (MismatchError, InputError):
        return None
    if ours and theirs:
        fits = True
    elif ours:  # it may reach past the scan, but one of the scan's size that is shifted has a wrong origin
        overlaps = (corner < goal.shape).all() and (corner + shape > 0).all()
        fits = goal.cropped or bool(overlaps and (shape != goal.shape or not corner.any()))
    else:
        fits = grid.cropped or bool((corner <= 0).all() and (corner + shape >= goal.shape).all())
    return Placement(matrix, shape, corner, None) if fits else None


def may_be_cropped(volume: Volume) -> bool:
    return volume.grid.cropped or isinstance(volume, SlicerVolume)


def spanning(volumes: Sequence[Volume]) -> Volume:
    """A case's reference: the truth's first volume, widened to hold the others and the scan that Slicer names."""
    first = volumes[0]
    if not any(map(may_be_cropped, volumes)):
        return first
    ends = [np.zeros(3, np.int64), np.subtract(first.grid.shape, 1)]
    scans = [
        replace(volume, grid=volume.scan) for volume in volumes if isinstance(volume, SlicerVolume) and volume.scan
    ]
    for volume in (*volumes[1:], *scans):
        try:
            _, shape, corner, _ = place(volume, first)
        except InputError:
            continue  # it is reported when its voxels are read
        ends += [corner, corner + shape - 1]
    grid = _part(first.name, first.grid, np.min(ends, axis=0), np.max(ends, axis=0))
    if grid.shape == first.grid.shape:
        return first
    return replace(first, grid=replace(grid, cropped=any(volume.grid.cropped for volume in volumes)))


def overhanging_pair(truth: Mask, submission: Mask, space: Space, tolerance: float | None) -> Pair:
    """For a submission that may reach past the truth's grid. Its own empty slices change no score."""
    if not (further := _outside(submission, space.shape)):
        return Pair(truth, submission, space, tolerance)
    grid, step = enclose(space.grid, submission)
    return Pair(truth.moved(step), submission.moved(step), space.widened(grid.shape, further, step), tolerance)


def _outside(mask: Mask, shape: Shape) -> int:
    """How many of a mask's voxels lie beyond a grid."""
    x, y, z = (axis - _FAR for axis in unpack(mask.starts + _FAR_STEP))
    within = (x + (mask.stops - mask.starts)).clip(0, shape[0]) - x.clip(0, shape[0])
    return mask.size() - int(within[(y >= 0) & (y < shape[1]) & (z >= 0) & (z < shape[2])].sum())


def enclose(grid: Grid, mask: Mask) -> tuple[Grid, int]:
    """The grid, widened to hold the mask; and the step by which masks move onto it."""
    if not mask:
        return grid, 0
    low, high = bounds([mask.moved(_FAR_STEP)]) - _FAR
    low, high = low.clip(None, 0), np.maximum(high, np.subtract(grid.shape, 1))
    return _part("The truth with the submission", grid, low, high), -int(low @ STEPS)


def _part(name: str, grid: Grid, first: Indices, last: Indices) -> Grid:
    shape = checked_shape(name, [int(size) for size in last - first + 1])
    return replace(grid, shape=shape, origin=grid.origin + grid.axes @ first)


def _corners(grid: Grid, goal: Grid) -> Floats:
    """[axis, corner]: where one grid's outer corners lie among another's voxels."""
    corners = np.array(list(product(*((-0.5, size - 0.5) for size in grid.shape)))).T
    return np.linalg.solve(goal.axes, grid.axes @ corners + (grid.origin - goal.origin)[:, None])


def _check_window(volume: Volume, goal: Grid, window: Placement) -> None:
    """Two cropped stacks need not share a slice. Any other volume without overlap belongs to another scan."""
    corner, shape = window.corner, window.shape
    last, goal_last = corner + shape - 1, np.subtract(goal.shape, 1)
    apart = (corner > goal_last) | (last < 0)
    if apart[: 2 if goal.cropped and volume.grid.cropped else 3].any():
        raise MismatchError("the two do not overlap")
    plane = [0, 1] if goal.cropped else np.abs(window.matrix[:2, :3]).argmax(axis=1).tolist()
    if corner[plane].any() and all(shape[axis] == goal.shape[axis] for axis in plane):
        shift = np.linalg.norm(goal.axes[:, plane] @ corner[plane])
        raise MismatchError(f"its slices have the truth's size, but lie {shift:.3g} mm to the side")
    if any(corner[axis] or last[axis] for axis in range(3) if axis not in goal.extended):
        raise MismatchError("it has several slices, and the truth is a 2D image")
    _part(f"{volume.name} with the truth", goal, corner.clip(None, 0), np.maximum(last, goal_last))
