"""Whether a volume lies on the truth's grid, and how its voxels correspond to the truth's."""

from __future__ import annotations

import math
from itertools import permutations, product

import numpy as np

from fairmark.core.combine import Floats
from fairmark.core.errors import InputError
from fairmark.formats.volumes.volume import Grid, Note, Volume

IDENTITY = np.eye(3, 4)

# Rounding in a header passes: each step may be off by this share, and the grid by this share of a voxel,
# as long as no voxel drifts into its neighbour.
_STEP_SLACK = 1e-3
_ORIGIN_SLACK = 0.05

_AS_STORED = Note(
    "the header, or the truth's, states no orientation, so the voxels are compared as they are stored.",
    "Save both with the input image's header to have it checked.",
)
_RESAMPLED = Note(
    "resampled onto the truth's grid by nearest neighbour; whatever lies outside that grid is not scored.",
    "Say so where you report the scores.",
)
_LOST = Note(
    "resampled onto the truth's grid as asked, but these scores are probably wrong.",
    "Its header looks lost (1 mm steps from 0), so --resample would misplace it. Save it with the image's header.",
)
_BY_QFORM = Note(
    "it follows the truth's qform, which differs from the truth's sform, so the voxels are compared by the qform.",
    "Correct the truth's header if its sform is the right one.",
)


class _MismatchError(Exception):
    """How two grids differ, in words."""


def voxel_map(volume: Volume, truth: Volume, *, resample: bool = False) -> tuple[Floats, Note | None]:
    """The 3 x 4 matrix from the truth's voxel indices to this volume's, and anything to tell the user about it."""
    grid, goal = volume.grid, truth.grid
    placed = grid.known == goal.known == "position"
    try:
        if placed:
            return _same_place(grid, truth)
        _check_as_stored(grid, goal)
        return IDENTITY, _AS_STORED if "position" in (grid.known, goal.known) else None
    except _MismatchError as mismatch:
        cause = f"{volume.name} does not lie on the truth's grid: {mismatch}."
    lost = placed and grid.shape == goal.shape and (np.abs(grid.axes) == np.eye(3)).all() and not grid.origin.any()
    if not resample:
        raise InputError(cause, _LOST.mend if lost else "Save it with the input image's header, or pass --resample.")
    matrix = _through_space(grid, goal) if placed else _stretched(grid, goal)
    if matrix is None:
        reason = "The two do not overlap" if placed else "A header states no position"
        raise InputError(cause, f"{reason}, so it cannot be resampled. Save it with the input image's header.")
    return matrix, _LOST if lost else _RESAMPLED


def _same_place(grid: Grid, truth: Volume) -> tuple[Floats, Note | None]:
    """ITK may follow a header's qform where nibabel follows its sform, and writes back what it followed."""
    matches, mismatches = [], []
    for goal, note in ((truth.grid, None), (truth.other_grid, _BY_QFORM)):
        try:
            matches += [(_reorientation(grid, goal), note)] if goal else []
        except _MismatchError as mismatch:
            mismatches.append(mismatch)
    if not matches:
        raise mismatches[0]
    # Where the two forms differ by a flip both match, and the one that needs no flip is the one that was followed.
    return min(matches, key=lambda match: not np.array_equal(match[0], IDENTITY))


def _reorientation(grid: Grid, goal: Grid) -> Floats:
    """The flips and change of axis order under which two grids are one."""
    if grid.shape == goal.shape and (grid.axes == goal.axes).all() and (grid.origin == goal.origin).all():
        return IDENTITY
    lengths, goal_lengths = np.linalg.norm(grid.axes, axis=0), np.linalg.norm(goal.axes, axis=0)
    cosines = (goal.axes / goal_lengths).T @ (grid.axes / lengths)
    axes = goal.extended
    order = list(max(permutations(range(3)), key=lambda order: np.abs(cosines[range(3), order])[axes].sum()))
    if tuple(grid.shape[axis] for axis in order) != goal.shape:
        raise _size_mismatch(grid, goal)
    signs = np.where(cosines[range(3), order] < 0, -1, 1)
    steps, last = grid.axes[:, order] * signs, np.array(goal.shape) - 1
    turn = np.linalg.norm(steps / lengths[order] - goal.axes / goal_lengths, axis=0)[axes].max()
    origin = grid.origin - steps @ np.where(signs < 0, last, 0)
    corners = np.array(list(product(*((0, end) for end in last)))).T
    drift = np.linalg.solve(goal.axes, (origin - goal.origin)[:, None] + (steps - goal.axes) @ corners)
    drift = np.abs(drift[axes]).max(axis=0)  # of each corner, in voxels
    stretch = np.abs(lengths[order] / goal_lengths - 1)[axes].max()
    if max(stretch, turn) <= _STEP_SLACK:
        if drift.min() > _ORIGIN_SLACK:
            raise _MismatchError(f"its origin is {_rounded(np.linalg.norm(origin - goal.origin))} mm away")
        if drift.max() < 0.5:
            matrix = np.zeros((3, 4))
            matrix[order, range(3)], matrix[order, 3] = signs, np.where(signs < 0, last, 0)
            return matrix
    if stretch > min(turn, _STEP_SLACK):
        raise _spacing_mismatch(lengths[order][axes], goal_lengths[axes])
    raise _MismatchError(f"its axes are turned by {_rounded(math.degrees(2 * math.asin(min(turn / 2, 1))))} degrees")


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


def _size_mismatch(grid: Grid, goal: Grid) -> _MismatchError:
    ours, theirs = (" x ".join(map(str, shape[: 2 if shape[2] == 1 else 3])) for shape in (grid.shape, goal.shape))
    hint = ", as if the axes of the array or of the header alone had been swapped"
    swapped = sorted(grid.shape) == sorted(goal.shape)
    return _MismatchError(f"its size is {ours} and the truth's {theirs}{hint if swapped else ''}")


def _spacing_mismatch(ours: Floats, theirs: Floats) -> _MismatchError:
    own, other = (" x ".join(f"{step:.5g}" for step in spacing) for spacing in (ours, theirs))
    return _MismatchError(f"its spacing is {own} mm and the truth's {other} mm")


def _rounded(value: float | np.floating) -> str:
    return f"{value:.1f}" if value >= 1 else f"{value:.2g}"
