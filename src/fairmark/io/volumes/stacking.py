"""The frames of a SEG are placed by their positions, in whatever order they are stored.

- If `SpacingBetweenSlices` fits the positions, it is the slice spacing, and slices without a frame are empty. There is
  a warning if the file has three or more frames and no two of them are neighbours.
- If it is not stated, `SliceThickness` is used, provided that it equals the smallest gap between frames. Otherwise a
  submission takes the truth's spacing, if its frames fit that.
- If neither fits, the smallest gap is the spacing, with a warning. If that gap occurs only once and is a multiple of
  `SliceThickness`, the file is refused.
- If the gaps are not multiples of one spacing, or the frames differ in orientation, the file is refused.
- A truth with one frame is treated as a slice of a volume and scored in 3D, with a warning. It must state
  `SpacingBetweenSlices`.
- A SEG without positions, such as that of a radiograph, is a 2D picture.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fairmark.core.arrays import Floats, Indices
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_SIDE
from fairmark.io.volumes.volume import LPS, Grid, Note, checked_shape, placed_grid

_SLACK = 0.05  # of a voxel: how far from its place a frame may lie
_ROUNDING = 0.011  # mm: positions are often written with two decimals

_GUESSED = Note(
    "its SpacingBetweenSlices is missing or does not fit its frames, so the smallest gap between frames is used.",
    "If empty frames were left out everywhere, that gap is too large: save it with the scan's spacing.",
    safe=True,
)
_STRIPED = Note(
    "no two of its frames are neighbours, and the slices between them count as empty.",
    "Check its SpacingBetweenSlices, and that every slice was outlined.",
    safe=True,
)


@dataclass(frozen=True)
class Frames:
    """As the file states them, in LPS millimetres."""

    size: tuple[int, int]  # columns and rows
    steps: Floats  # [xyz, axis]: from one column to the next, and from one row to the next
    positions: Floats  # [frame, xyz]
    between: float | None  # SpacingBetweenSlices
    thickness: float | None


def stack(name: object, frames: Frames, other: Grid | None) -> tuple[Grid, Indices, tuple[Note, ...]]:
    """The grid from the first slice to the last, and each frame's slice. If no spacing is stated, `other` gives it."""
    plane = placed_grid(name, (*frames.size, 1), np.column_stack([frames.steps, np.zeros(3)]), frames.positions.sum(0))
    normal = plane.axes[:, 2]
    heights = frames.positions @ normal
    first, last = frames.positions[[heights.argmin(), heights.argmax()]]
    heights -= heights.min()
    lent = None
    if other:  # against a picture, any step will do
        lent = np.abs((normal * LPS) @ other.axes).max() if other.known == "position" else 1.0
    step, notes = _step(name, heights, frames, lent)
    slices = np.rint(heights / step).astype(np.int64)
    axes = np.column_stack([frames.steps, normal * step])
    if not _on_grid(frames.positions - first, axes, slices) and slices.any():
        axes[:, 2] = (last - first) / slices.max()  # a tilted gantry shifts each slice within its plane
    if not _on_grid(frames.positions - first, axes, slices):
        raise InputError(f"{name} has frames that are shifted against each other.", "Save it on the scan's grid.")
    taken = np.unique(slices)
    if len(taken) > 2 and np.diff(taken).min() > 1:
        notes += (_STRIPED,)
    shape = checked_shape(name, [*frames.size, int(taken[-1]) + 1])
    grid = replace(placed_grid(name, shape, axes * LPS[:, None], first * LPS), cropped=True)
    return tilted_like(grid, other) if other else grid, slices, notes


def tilted_like(grid: Grid, other: Grid) -> Grid:
    """One slice cannot show a tilted gantry, so it takes the tilt of a grid whose slices lie as far apart."""
    if not (grid.cropped and grid.shape[2] == 1 and other.sheared) or grid.sheared:
        return grid
    rises = grid.axes[:, 2] @ other.axes / grid.spacing[2] ** 2  # in slices
    across = int(np.abs(rises).argmax())
    if abs(abs(rises[across]) - 1) > 1e-3:
        return grid
    axes = np.column_stack([grid.axes[:, :2], other.axes[:, across] * np.sign(rises[across])])
    return replace(grid, axes=axes, spacing=np.linalg.norm(axes, axis=0))


def _step(name: object, heights: Floats, frames: Frames, lent: float | None) -> tuple[float, tuple[Note, ...]]:
    """A slice's thickness is not the spacing, as slices may overlap or have gaps. It counts where the frames agree."""
    gaps = np.diff(np.sort(heights))
    gaps = gaps[gaps > min(_ROUNDING, _SLACK * (frames.between or frames.thickness or 1))]
    if not len(gaps):
        if step := frames.between or lent:
            return step, ()
        raise InputError(
            f"{name} has one slice and no SpacingBetweenSlices, so the scan's spacing is unknown.",
            "State the scan's spacing in it, or save it with its empty frames.",
        )
    least = float(gaps.min())
    confirmed = frames.thickness if frames.thickness and abs(frames.thickness / least - 1) <= _SLACK else None
    for guess in (frames.between, confirmed, None if frames.between else lent):
        if guess and (step := _fitted(heights, gaps, guess)):
            return step, ()
    # A gap that occurs once, and is a multiple of the thickness, may as well span empty slices.
    is_lone = np.count_nonzero(gaps <= least * (1 + _SLACK)) == 1
    if is_lone and not frames.between and frames.thickness and _fitted(heights, gaps, frames.thickness):
        raise InputError(
            f"{name} states no SpacingBetweenSlices, and its frames fit both {frames.thickness:.4g} mm, their "
            f"thickness, and {least:.4g} mm, the smallest gap between them.",
            "State the scan's spacing in it, or save it with its empty frames.",
        )
    if step := _fitted(heights, gaps, least):
        return step, (_GUESSED,)
    raise InputError(
        f"{name} has no even spacing: its slices lie from {least:.4g} to {gaps.max():.4g} mm apart.",
        "Resample it onto an even grid, or state the scan's SpacingBetweenSlices in it.",
    )


def _fitted(heights: Floats, gaps: Floats, guess: float) -> float | None:
    """The step near this one of which all heights are multiples, if there is one."""
    span = float(heights.max())
    if not span / guess < MAX_SIDE or gaps.min() < 0.75 * guess:
        return None
    # Gap by gap, so that a rounded guess does not add up to a whole slice.
    count = float(np.rint(gaps / guess).sum())
    step = guess if abs(guess * count - span) <= min(_ROUNDING, _SLACK * guess) else span / count
    places = heights / step
    fits = abs(step - guess) <= max(_ROUNDING, 1e-3 * guess) and np.abs(places - np.rint(places)).max() <= _SLACK
    return step if fits else None


def _on_grid(offsets: Floats, axes: Floats, slices: Indices) -> bool:
    return bool(np.abs(np.linalg.solve(axes, offsets.T) - np.outer([0, 0, 1], slices)).max() <= _SLACK)
