"""Which points lie in a mask."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from zlib_ng import zlib_ng

from fairmark.core.arrays import Flags, Floats
from fairmark.core.errors import InputError
from fairmark.formats.volumes.volume import Volume

_INSIDE = 0.999  # 1, as a scaled or resampled mask stores it


class Lookup(NamedTuple):
    inside: Flags
    is_empty: bool
    checksum: int  # of the region, whatever the file's format and type


def within(mask: Volume, points: Floats) -> Lookup:
    """A RAS point is inside if the voxel nearest to it is 1 or more."""
    grid = mask.grid
    if grid.known != "position":
        raise InputError(
            f"{mask.name} states no position, so no point can be placed in it.", "Save it with the scan's header."
        )
    # Halfway between two voxels goes to the later, as in ITK.
    voxels = np.floor(np.linalg.solve(grid.axes, (points - grid.origin).T) + 0.5 + 1e-9)
    on_grid = np.flatnonzero(((voxels >= 0) & (voxels < np.array(grid.shape)[:, None])).all(axis=0))
    places = np.ravel_multi_index(tuple(voxels[:, on_grid].astype(np.int64)), grid.shape, order="F")
    order = places.argsort()
    on_grid, places = on_grid[order], places[order]
    inside, done, is_empty = np.zeros(len(points), bool), 0, True
    checksum = zlib_ng.crc32(" ".join(f"{n:z.2f}" for n in (*grid.shape, *grid.origin, *grid.axes.flat)).encode())
    for chunk in mask.chunks():  # to the end, where a damaged file shows
        if mask.scale != (1, 0):
            chunk = chunk * mask.scale[0] + mask.scale[1]
        flags = chunk >= (_INSIDE if chunk.dtype.kind == "f" else 1)
        first, last = places.searchsorted([done, done + len(chunk)])
        inside[on_grid[first:last]] = flags[places[first:last] - done]
        done, is_empty, checksum = done + len(chunk), is_empty and not flags.any(), zlib_ng.crc32(flags.data, checksum)
    return Lookup(inside, is_empty, checksum)
