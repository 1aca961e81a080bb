"""Where a topic's box or mask lies in its scan."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.baselines.retrieval.reading.boxes import Box
from fairmark.baselines.scans import around, corners, extent, label_map
from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError, Problem
from fairmark.io.sources import File
from fairmark.io.volumes import open_volume
from fairmark.io.volumes.runs import read_runs
from fairmark.io.volumes.volume import Grid, Volume
from fairmark.tasks.segmentation.masks import bounds, split_labels


def box_in(given: Box | File | InputError, volume: Volume) -> tuple[Floats, list[Problem]]:
    """Upright, in mm, and cut to the scan."""
    if isinstance(given, InputError):
        raise given
    whole, grid = extent(volume.grid), volume.grid
    if isinstance(given, File):
        box, place = drawn(open_volume(given), volume)[0], str(given)
    else:
        box, place = extent(grid, given.corners) if given.in_voxels else given.corners, given.place
        if not given.in_voxels and grid.known != "position":
            cause = f"{place}: the box is in mm, and {volume.name} states no position."
            raise InputError(cause, "Give it in voxels, under i0, j0, k0, i1, j1 and k1.")
    cut, last = np.clip(box, *whole), np.subtract(grid.shape, 1)
    voxels = around(np.linalg.solve(grid.axes, (corners(box) - grid.origin).T).T)
    if isinstance(given, Box) and given.in_voxels:  # the upright box around an oblique one is larger
        voxels, cut = np.add(given.corners, [[-0.5], [0.5]]), extent(grid, np.clip(given.corners, 0, last))
    spans = ", ".join(f"{axis} {low:z.0f} to {high:z.0f}" for axis, low, high in zip("RAS", *whole, strict=True))
    where = f"{volume.name}, which has {' x '.join(map(str, grid.shape))} voxels and spans {spans} mm"
    mend = "Check its columns. i, j and k count voxels from 0. r, a and s, or l, p and s, are in mm."
    if np.max([box[0] - whole[1], whole[0] - box[1], voxels[0] - last - 0.5, -0.5 - voxels[1]]) > -1e-6:
        raise InputError(f"{place}: the box lies outside {where}.", mend)
    warning = Problem("warning", f"{place}: the box is cropped, because it reaches outside {where}.", mend)
    return cut, [warning] * bool(np.abs(cut - box).max() > grid.spacing.max())


def drawn(mask: Volume, volume: Volume) -> tuple[Floats, NDArray[Any], Grid]:
    """The box around a mask, its voxels, and their grid."""
    grid = mask.grid
    if grid.known != "position" or volume.grid.known != "position":
        if grid.shape != volume.grid.shape:
            raise InputError(f"{mask.name} cannot be placed in {volume.name}.", "Save it with the scan's header.")
        grid = volume.grid
    if not (masks := list(split_labels(read_runs(mask), grid.shape).values())):
        raise InputError(f"{mask.name} is empty.", "Check that it is the right file.")
    return extent(grid, bounds(masks)), label_map(masks, grid.shape), grid
