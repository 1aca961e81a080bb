"""The distance from each voxel to a site a few steps away, by looking at its neighbours in order of distance.

That settles most of the surface of a fair prediction, in a fraction of the time that a full search takes.
"""

from __future__ import annotations

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np

from fairmark.core.arrays import Floats, Indices
from fairmark.tasks.segmentation.masks import Mask, coordinates, pack

_ROUNDS = (0, 7, 27, 80, 200)  # the neighbours looked at by the end of each; past these, a full search is quicker
_MOST_STEPS = 10  # along one axis
_MOST_POINTS, _MOST_CELLS = 2, 400  # for each site; beyond either, few points are near
_FEWEST_SITES = 500  # fewer are all tried at once
_MOST_ROWS = 64  # in a quarter of a ball; past that, a full search is quicker
_LARGEST_BOX = 2**24
_CELLS = 2**16  # looked at in one go


def near_squares(points: Indices, sites: Indices, spacing: Floats) -> tuple[Floats, float]:
    """The squared distances, and a reach. Those that are not settled are infinite here, and at least that far."""
    squares = np.full(len(points), np.inf)
    if len(sites) < _FEWEST_SITES or not 0 < len(points) <= _MOST_POINTS * len(sites):
        return squares, 0
    here, there = coordinates(points), coordinates(sites)
    is_flat = here[2].min() == here[2].max() == there[2, 0] == there[2, -1]
    offsets, by_offset, margins = _neighbours(*spacing.tolist(), is_flat=bool(is_flat))
    low, high = here.min(axis=1) - margins, here.max(axis=1) + margins
    width, height, depth = map(int, high - low + 1)
    if width * height * depth > min(_LARGEST_BOX, _MOST_CELLS * len(sites)):
        return squares, 0
    strides = np.array([1.0, width, width * height])
    cells = (strides @ there - strides @ low).astype(np.int64)
    box = np.zeros(width * height * depth, np.uint8)
    box[cells[((there >= low[:, None]) & (there <= high[:, None])).all(axis=0)]] = 1
    left, places = np.arange(len(points)), (strides @ here - strides @ low).astype(np.int64)
    steps = offsets @ (1, width, width * height)
    for first, stop in pairwise(_ROUNDS):
        if not len(left) or not len(block := steps[first:stop, None]):
            break
        ranks, size = np.arange(len(block), 0, -1, dtype=np.uint8)[:, None], _CELLS // len(block)
        parts = (box.take(block + places[start : start + size]) for start in range(0, len(left), size))
        best = np.concatenate([(part * ranks).max(axis=0) for part in parts])
        squares[left] = np.append(np.inf, by_offset[first:stop][::-1])[best]
        (unsettled,) = (best == 0).nonzero()
        left, places = left[unsettled], places[unsettled]
    return squares, math.sqrt(by_offset[-1])


@lru_cache(64)
def _neighbours(*spacing: float, is_flat: bool) -> tuple[Indices, Floats, list[int]]:
    """The nearest offsets in order, their squared lengths, and the most steps that they take along each axis."""
    steps = spacing[: 2 if is_flat else 3]
    radius = min(_MOST_STEPS * min(steps), (_ROUNDS[-1] * math.prod(steps) / 3) ** (1 / len(steps)))
    ends = np.array([*(int(radius / step) + 1 for step in steps), 0][:3])
    offsets = np.indices(2 * ends + 1).reshape(3, -1).T - ends
    x, y, z = (offsets * spacing).T
    squares = x * x + y * y + z * z
    (within,) = (squares <= radius**2).nonzero()
    chosen = within[squares[within].argsort(kind="stable")][: _ROUNDS[-1]]
    return offsets[chosen], squares[chosen], np.abs(offsets[chosen]).max(axis=0).tolist()


def rows_of_ball(radius: float, steps: Floats) -> list[tuple[int, int]] | None:
    """The offsets within the radius, as each row's step and half-width, the nearest first. None if there are many."""
    spacing = np.diag(steps)
    reach = radius / spacing + 1
    if (steps != np.diag(spacing)).any() or reach[1] * reach[2] > _MOST_ROWS or reach[0] > _MOST_ROWS:
        return None
    x, y, z = np.ogrid[: int(reach[0]) + 1, -int(reach[1]) : int(reach[1]) + 1, -int(reach[2]) : int(reach[2]) + 1]
    distances = np.sqrt((x * spacing[0]) ** 2 + (y * spacing[1]) ** 2 + (z * spacing[2]) ** 2)
    halves, rows = (distances <= radius).sum(axis=0).ravel() - 1, pack(0 * y, y, z).ravel()
    return [(int(rows[row]), int(halves[row])) for row in distances[0].ravel().argsort() if halves[row] >= 0]


def zero_if_within(ball: list[tuple[int, int]], points: Indices, goal: Mask) -> Floats:
    """In place of the distances: 0 where the ball around a point holds a voxel of the goal, and else infinity."""
    left, starts = np.arange(len(points)), np.append(goal.starts, np.iinfo(np.int64).max)
    for step, half in ball:
        middles = points[left] + step
        left = left[starts[goal.stops.searchsorted(middles - half, "right")] > middles + half]
    distances = np.zeros(len(points))
    distances[left] = np.inf
    return distances
