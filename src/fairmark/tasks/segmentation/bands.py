"""`boundary_iou` compares the bands along the edges of the two masks.

A band is a mask's surface voxels, plus its voxels that are less than the width away from one. The width is in mm, and
is 1 by default. MetricsReloaded measures it in voxels whatever the spacing, as `boundary_iou(width_unit=voxel)@2` does.
A hollow mask can have the same band as a solid one, so report Dice too.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fairmark.core.arrays import Floats, Indices
from fairmark.tasks.segmentation.masks import Mask, bounds, pack, union
from fairmark.tasks.segmentation.nearest import distances_to

_BATCH = 2**20  # voxels measured at a time
_RUNS_PER_VOXEL = 10  # that erosion gets through in the time of one voxel's distance


def band(mask: Mask, width: float, axes: Sequence[int], steps: Floats) -> Mask:
    """`axes` are those that are not flat, and the columns of `steps` lead from a voxel to its neighbours."""
    surface = mask.surface(axes)
    inner = mask.less_part(surface)
    width *= 1 - 1e-6  # headers hold spacing as float32, in which three steps of 0.7 mm come to 2.09999996 mm
    if not (inner and width):
        return surface
    spacing = np.diag(steps)
    if (steps == np.diag(spacing)).all():  # erosion needs right angles
        reach = np.array([np.ceil(width / spacing[axis]) - 1 if axis in axes else 0 for axis in range(3)])
        low, high = bounds([inner])
        if (2 * reach > high - low).any():  # no ball of that radius fits inside
            return mask
        if np.prod(2 * reach[1:] + 1) * len(inner.starts) < _RUNS_PER_VOXEL * inner.size():
            return mask.less_part(_eroded(inner, width, reach.astype(np.int64), spacing))
    return union([surface, *_near(inner, surface.keys(), width, steps)])


def _eroded(inner: Mask, radius: float, reach: Indices, spacing: Floats) -> Mask:
    """The voxels around which an open ball lies wholly in the mask, tried one row of the ball at a time."""
    y, z = np.mgrid[-reach[1] : reach[1] + 1, -reach[2] : reach[2] + 1]
    left = radius**2 - (y * spacing[1]) ** 2 - (z * spacing[2]) ** 2
    halves = (np.ceil(np.sqrt(left[left > 0]) / spacing[0]) - 1).clip(0, reach[0]).astype(np.int64)
    rows, core = pack(0 * y, y, z)[left > 0], inner
    for half in np.unique(halves):
        fits = inner.stops - inner.starts > 2 * half
        shrunk = Mask(inner.starts[fits] + half, inner.stops[fits] - half)
        for row in rows[halves == half]:
            core &= shrunk.moved(row)
    return core


def _near(inner: Mask, sites: Indices, width: float, steps: Floats) -> list[Mask]:
    batches = (inner.stops - inner.starts).cumsum() // max(_BATCH, len(sites))
    found = []
    for runs in np.split(np.arange(len(batches)), np.flatnonzero(np.diff(batches)) + 1):
        keys = Mask(inner.starts[runs], inner.stops[runs]).keys()
        keys = keys[distances_to(keys, sites, steps) < width]
        if len(keys):
            gap = np.diff(keys) > 1
            found.append(Mask(keys[np.append(True, gap)], keys[np.append(gap, True)] + 1))
    return found
