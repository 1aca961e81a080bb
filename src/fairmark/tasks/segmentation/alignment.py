"""A prediction must be on the same grid in space as the truth, and the spacing is taken from the truth.

The prediction can be stored flipped or with its axes in any order, if its header says so. Rounding in the header is
accepted if the spacing is within 0.1%, the position is within 0.05 voxel, and no voxel is off by half a voxel.

- **The size, spacing, direction or origin differs.** The case is `invalid`, and the message says what differs. With
  `--resample`, each voxel of the truth takes the nearest predicted label, as in ITK. Anything predicted outside the
  truth's grid then counts as a false positive.
- **The header was lost.** The file has the truth's size, an origin of 0, and a spacing of 1 mm or that of the truth.
  The case is `invalid`, even with `--resample`.
- **The grids match only if a header is read as another library would read it:** by the qform, by `pixdim` or without
  its unit. This is accepted with a warning, and distances use the truth's spacing.
- **A header has no orientation.** The size and spacing must match, and voxels are compared as they are stored.
- **The truth's `pixdim` and sform give different spacings.** `pixdim` is used, unless it is unset (all 1, or 0). There
  is a warning.
- **The grid is sheared**, for example by a tilted gantry. Distances are in true millimetres. There is a warning,
  because other tools ignore the shear.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations, product

import numpy as np

from fairmark.core.arrays import Floats, Indices
from fairmark.core.errors import InputError, Message
from fairmark.core.limits import MAX_SIDE
from fairmark.io.volumes.volume import Grid, Note, Shape, Volume

IDENTITY = np.eye(3, 4)

# Rounding in a header passes: each step may be off by this share, and the grid by this share of a voxel,
# as long as no voxel drifts into its neighbour.
_STEP_SLACK = 1e-3
_ORIGIN_SLACK = 0.05

_AS_STORED = Note(
    "the header, or the truth's, states no orientation, so the voxels are compared as they are stored.",
    "Save both with the input image's header to have it checked.",
    safe=True,
)
RESAMPLED = Note(
    "resampled onto the truth's grid by nearest neighbour; whatever lies outside that grid is not scored.",
    "Say so where you report the scores.",
    safe=True,
)
_OTHER_LIBRARY = Note(
    "its header matches the truth's only if one of them is read as another library would: by the qform, "
    "by pixdim or without "
    "the unit of length. The voxels are compared that way.",
    "Distances use the truth's spacing. Correct the truth's header if that is the wrong one.",
    safe=True,
)
_LOST = Message(
    "Its header looks lost (it has a default origin and orientation), so {resample} cannot place it. Save it "
    "with the input image's header.",
    for_entrants="Save it with the input image's header.",
)


class MismatchError(Exception):
    """How two grids differ, in words."""


def voxel_map(volume: Volume, truth: Volume, *, resample: bool = False) -> tuple[Floats, Note | None]:
    """The 3 x 4 matrix from the truth's voxel indices to this volume's, and anything to tell the user about it."""
    readings = _readings(volume, truth)
    try:
        return _same_voxels(readings)
    except MismatchError as mismatch:
        cause = f"{volume.name} does not lie on the truth's grid: {mismatch}."
    # Voxels that differ a hundredfold in size are the sign of a dropped unit, not of another resolution.
    grid, goal = min(readings, key=lambda pair: not 0.01 < pair[0].spacing.min() / pair[1].spacing.min() < 100)
    placed = grid.known == goal.known == "position"
    if placed and _is_lost(grid, goal):
        raise InputError(cause, _LOST)
    if not resample:
        raise InputError(
            cause,
            Message(
                "Save it with the input image's header, or pass {resample}.",
                for_entrants="Save it with the input image's header.",
            ),
        )
    matrix = _through_space(grid, goal) if placed else _stretched(grid, goal)
    if matrix is None:
        reason = "The two do not overlap" if placed else "A header states no position"
        raise InputError(cause, f"{reason}, so it cannot be resampled. Save it with the input image's header.")
    return matrix, RESAMPLED


def _readings(volume: Volume, truth: Volume) -> list[tuple[Grid, Grid]]:
    """The two grids as fairmark reads them, and then with one of them as another library does."""
    return [
        (volume.grid, truth.grid),
        *((volume.grid, goal) for goal in truth.other_grids),
        *((grid, truth.grid) for grid in volume.other_grids),
    ]


def _same_voxels(readings: Sequence[tuple[Grid, Grid]]) -> tuple[Floats, Note | None]:
    """A library writes back the grid that it read, and leaves the voxels in their order.

    So where one reading matches as stored and another only flipped, the first is the one that was followed.
    """
    flipped, mismatches = [], []
    for number, (grid, goal) in enumerate(readings):
        note = _OTHER_LIBRARY if number else None
        try:
            if not grid.known == goal.known == "position":
                _check_as_stored(grid, goal)
                return IDENTITY, note or (_AS_STORED if "position" in (grid.known, goal.known) else None)
            if np.array_equal(matrix := _reorientation(grid, goal), IDENTITY):
                return matrix, note
            flipped.append((matrix, note))
        except MismatchError as mismatch:
            mismatches.append(mismatch)
    if not flipped:
        raise mismatches[0]
    return flipped[0]


def _is_lost(grid: Grid, goal: Grid) -> bool:
    """Whether the truth's array was saved under a library's default header, perhaps with the spacing put back."""
    steps = np.abs(grid.axes.diagonal())
    is_default = not grid.origin.any() and np.count_nonzero(grid.axes) == np.count_nonzero(steps)
    keeps_spacing = np.allclose(np.sort(steps), np.sort(goal.spacing), rtol=_STEP_SLACK, atol=0)
    return is_default and sorted(grid.shape) == sorted(goal.shape) and bool((steps == 1).all() or keeps_spacing)


def _reorientation(grid: Grid, goal: Grid) -> Floats:
    """The flips and change of axis order under which two grids are one."""
    if grid.shape == goal.shape and (grid.axes == goal.axes).all() and (grid.origin == goal.origin).all():
        return IDENTITY
    turned, matrix = _turned(grid, goal)
    if turned.shape != goal.shape:
        raise _size_mismatch(grid, goal)
    distance = f"its origin is {_rounded(np.linalg.norm(turned.origin - goal.origin))} mm away"
    _check_voxels(turned, goal, goal.extended, _drift(turned, goal, np.zeros(3), np.subtract(goal.shape, 1)), distance)
    return matrix


def shared_lattice(grid: Grid, goal: Grid) -> tuple[Floats, Shape, Indices]:
    """For a grid whose voxels are the goal's, but for their order and extent.

    The matrix from the box that it fills to its own indices; that box's shape; and its first voxel, as the goal counts.
    """
    turned, matrix = _turned(grid, goal)
    # A 2D image has a place in depth, but its step in depth says nothing.
    flat = [a for a in range(3) if a not in goal.extended or a not in turned.extended]
    turned = replace(turned, axes=np.where(np.isin(range(3), flat), goal.axes, turned.axes))
    # Rounded steps add up along a whole scan, so the two are compared where they meet.
    start = np.linalg.solve(turned.axes, goal.origin - turned.origin)
    first, last = (end.clip(0, np.subtract(turned.shape, 1)) for end in (start, start + goal.shape - 1))
    drift = _drift(turned, goal, first, last)
    corner = np.rint(drift.mean(axis=1))
    drift -= corner[:, None]
    gap = np.linalg.norm(goal.axes @ drift, axis=0).min()
    _check_voxels(turned, goal, [0, 1, 2], drift, f"its voxels lie {_rounded(gap)} mm off the truth's")
    if np.abs(corner).max() > MAX_SIDE:
        raise MismatchError("the two do not overlap")
    return matrix, turned.shape, corner.astype(np.int64)


def _turned(grid: Grid, goal: Grid) -> tuple[Grid, Floats]:
    """The grid with its axes in the goal's order and sense, and the matrix from its new indices to its old."""
    cosines = _directions(goal).T @ _directions(grid)
    order = list(max(permutations(range(3)), key=lambda order: np.abs(cosines[range(3), order])[goal.extended].sum()))
    signs = np.where(cosines[range(3), order] < 0, -1, 1)
    x, y, z = (grid.shape[axis] for axis in order)
    matrix = np.zeros((3, 4))
    matrix[order, range(3)], matrix[order, 3] = signs, np.where(signs < 0, np.array([x, y, z]) - 1, 0)
    axes, origin = grid.axes[:, order] * signs, grid.origin + grid.axes @ matrix[:, 3]
    return replace(grid, shape=(x, y, z), axes=axes, origin=origin, spacing=grid.spacing[order]), matrix


def _directions(grid: Grid) -> Floats:
    return grid.axes / np.linalg.norm(grid.axes, axis=0)


def _drift(grid: Grid, goal: Grid, first: Floats, last: Floats) -> Floats:
    """[axis, corner of a box]: how many of the goal's voxels lie between the two grids' voxels of one index."""
    corners = np.array(list(product(*zip(first, last, strict=True)))).T
    return np.linalg.solve(goal.axes, (grid.origin - goal.origin)[:, None] + (grid.axes - goal.axes) @ corners)


def _check_voxels(grid: Grid, goal: Grid, axes: list[int], drift: Floats, if_shifted: str) -> None:
    lengths, goal_lengths = (np.linalg.norm(side.axes, axis=0)[axes] for side in (grid, goal))
    turn = np.linalg.norm(_directions(grid) - _directions(goal), axis=0)[axes].max()
    stretch = np.abs(lengths / goal_lengths - 1).max()
    by_corner = np.abs(drift[axes]).max(axis=0)
    if max(stretch, turn) <= _STEP_SLACK:
        if by_corner.min() > _ORIGIN_SLACK:
            raise MismatchError(if_shifted)
        if by_corner.max() < 0.5:
            return
    if stretch > min(turn, _STEP_SLACK):
        raise _spacing_mismatch(lengths, goal_lengths)
    raise MismatchError(f"its axes are rotated by {_rounded(math.degrees(2 * math.asin(min(turn / 2, 1))))} degrees")


def _check_as_stored(grid: Grid, goal: Grid) -> None:
    if grid.shape != goal.shape:
        raise _size_mismatch(grid, goal)
    ours, theirs = grid.spacing[goal.extended], goal.spacing[goal.extended]
    if "shape" not in (grid.known, goal.known) and np.abs(ours / theirs - 1).max() > _STEP_SLACK:
        raise _spacing_mismatch(ours, theirs)


def _through_space(grid: Grid, goal: Grid) -> Floats | None:
    matrix: Floats = np.linalg.solve(grid.axes, np.column_stack([goal.axes, goal.origin - grid.origin]))
    if grid.shape[2] == goal.shape[2] == 1:  # two 2D images lie in one plane, whatever their headers say of depth
        matrix[2] = IDENTITY[2]
    corners = matrix @ np.array(list(product(*((-0.5, size - 0.5) for size in goal.shape), [1]))).T
    overlap = (corners.max(axis=1) > -0.5) & (corners.min(axis=1) < np.array(grid.shape) - 0.5)
    return matrix if overlap.all() else None


def _stretched(grid: Grid, goal: Grid) -> Floats | None:
    """Without positions, two grids can only be taken to cover the same field of view."""
    gap = np.abs(grid.spacing * grid.shape - goal.spacing * goal.shape)
    stated = "shape" not in (grid.known, goal.known)
    if grid.extended != goal.extended or (stated and (gap > np.maximum(grid.spacing, goal.spacing)).any()):
        return None
    scale = np.divide(grid.shape, goal.shape)
    return np.column_stack([np.diag(scale), (scale - 1) / 2])


def _size_mismatch(grid: Grid, goal: Grid) -> MismatchError:
    ours, theirs = (" x ".join(map(str, shape[: 2 if shape[2] == 1 else 3])) for shape in (grid.shape, goal.shape))
    hint = ", as if the axes of the array or of the header alone had been swapped"
    swapped = sorted(grid.shape) == sorted(goal.shape)
    return MismatchError(f"its size is {ours} and the truth's {theirs}{hint if swapped else ''}")


def _spacing_mismatch(ours: Floats, theirs: Floats) -> MismatchError:
    found, expected = (" x ".join(f"{step:.5g}" for step in spacing) for spacing in (ours, theirs))
    return MismatchError(f"its spacing is {found} mm and the truth's {expected} mm")


def _rounded(value: float | np.floating) -> str:
    return f"{value:.1f}" if value >= 1 else f"{value:.2g}"
