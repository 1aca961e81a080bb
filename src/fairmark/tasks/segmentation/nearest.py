"""The exact distance from each of some voxels to the nearest of others.

The points are halved again and again, and each half keeps only the sites that can be nearest to one of its points
(the filtering of Kanungo and others, 2002). Few sites survive, however far away they are, and one matrix product then
tries them all. Nothing is built for the sites, so a few points cost little. A k-d tree is slow far from a surface,
and a distance transform has to fill the whole box around both sets.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairmark.core.arrays import Floats, Indices
from fairmark.tasks.segmentation.masks import STEPS, coordinates

_PAIRS = 250_000  # of a point and a site: so many are quicker tried than halved
_PAIRS_AT_ONCE = 2**16  # their products stay in the processor's cache, and BLAS starts no threads for them
_FEWEST_POINTS = 16
_SLACK = 1 + 1e-9  # so that rounding drops no site
_NEIGHBOUR_BITS = 6  # of a site's tag: for each axis, whether the next voxel is a site, and whether the previous is


class _Voxels(NamedTuple):
    positions: Floats  # [axis, voxel]
    tags: Indices

    def only(self, chosen: Indices) -> _Voxels:
        return _Voxels(self.positions.take(chosen, axis=1), self.tags.take(chosen))


def distances_to(points: Indices, sites: Indices, steps: Floats) -> Floats:
    """`points` and `sites` are keys, the sites sorted. The columns of `steps` lead from a voxel to its neighbours."""
    if not len(points):
        return np.zeros(0)
    here, there = coordinates(points), coordinates(sites)
    if len(points) * len(sites) <= _PAIRS:
        nearest = _try_all(steps @ (here - here[:, :1]), steps @ (there - here[:, :1]))
    else:
        nearest = np.empty(len(points), np.int64)
        are_many = 4 * len(points) > len(sites)
        uses_neighbours = are_many and np.array_equal(steps, np.diag(np.abs(steps.diagonal())))
        tags = np.arange(len(sites)) << _NEIGHBOUR_BITS | (_neighbour_flags(sites) if uses_neighbours else 0)
        everything = _Voxels(steps @ here, np.arange(len(points))), _Voxels(steps @ there, tags)
        for some, candidates in _small_parts(*everything, uses_neighbours=uses_neighbours):
            nearest[some.tags] = candidates.tags[_try_all(some.positions, candidates.positions)] >> _NEIGHBOUR_BITS
    # The products carry the rounding of large coordinates; whole-voxel offsets do not.
    x, y, z = steps @ (here - there.take(nearest, axis=1))
    return np.sqrt(x * x + y * y + z * z)


def _small_parts(points: _Voxels, sites: _Voxels, *, uses_neighbours: bool) -> Iterator[tuple[_Voxels, _Voxels]]:
    """Groups of points, each with the sites that hold all their nearest. Both are measured from the group's centre."""
    waiting = [(points, sites)]
    while waiting:
        points, sites = waiting.pop()
        low, high = points.positions.min(axis=1), points.positions.max(axis=1)
        centre, half = (high + low) / 2, (high - low) / 2
        offsets = sites.positions - centre[:, None]
        kept = _may_be_nearest(offsets, half) if len(points.tags) * len(sites.tags) > _PAIRS else None
        pairs = len(points.tags) * len(sites.tags if kept is None else kept)
        axis = int(half.argmax())
        if kept is None or pairs <= _PAIRS or len(points.tags) <= _FEWEST_POINTS or not half[axis]:
            sites = _Voxels(offsets, sites.tags)
            yield _Voxels(points.positions - centre[:, None], points.tags), sites if kept is None else sites.only(kept)
            continue
        sites = sites.only(kept)
        is_low = points.positions[axis] <= centre[axis]
        for side, chosen in enumerate((~is_low, is_low)):
            near = sites
            if uses_neighbours:  # a site in the other half is no match for its neighbour towards this one
                is_across = (sites.positions[axis] <= centre[axis]) != side
                near = sites.only((sites.tags >> 2 * axis + side & is_across == 0).nonzero()[0])
            waiting.append((points.only(chosen.nonzero()[0]), near))


def _may_be_nearest(offsets: Floats, half: Floats) -> Indices:
    """The sites that somewhere in a box are as near as the one that is nearest to its centre.

    The difference of two squared distances is linear in the point, so it is least in a corner of the box.
    """
    squares = np.einsum("ij,ij->j", offsets, offsets)
    best = squares.argmin()
    gaps = offsets - offsets[:, best, None]
    squares -= (2 * _SLACK * half) @ np.abs(gaps, out=gaps)
    return (squares <= _SLACK * squares[best]).nonzero()[0]


def _try_all(points: Floats, sites: Floats) -> Indices:
    """The nearest site has the greatest point . site - site . site / 2."""
    rows, columns = np.ones((4, points.shape[1])), np.empty((4, sites.shape[1]))
    rows[:3], columns[:3], columns[3] = points, sites, -0.5 * np.einsum("ij,ij->j", sites, sites)
    step = max(1, _PAIRS_AT_ONCE // sites.shape[1])
    parts = [(rows.T[first : first + step] @ columns).argmax(axis=1) for first in range(0, points.shape[1], step)]
    return np.concatenate(parts)


def _neighbour_flags(sites: Indices) -> Indices:
    flags = np.zeros(len(sites), np.int64)
    for axis, step in enumerate(STEPS):
        following = sites.searchsorted(sites + step)
        (found,) = (sites.take(following, mode="clip") == sites + step).nonzero()
        flags[found] |= 1 << 2 * axis
        flags[following[found]] |= 2 << 2 * axis
    return flags
