"""What a topic shows: the cells in its box, and the organ around them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.baselines.retrieval.cells import Cells
from fairmark.baselines.retrieval.gallery import Gallery, placed, unplaced
from fairmark.baselines.scans import around, corners, covered, extent, part_under, resampled, upright
from fairmark.baselines.segmentation.outlines import Pieces
from fairmark.core.combine import Flags, Floats
from fairmark.core.errors import InputError, Problem
from fairmark.formats.cases.boxes import Box
from fairmark.formats.cases.layout import Case
from fairmark.formats.sources import File
from fairmark.formats.volumes import open_volume
from fairmark.formats.volumes.runs import read_runs
from fairmark.formats.volumes.scans import open_scan
from fairmark.formats.volumes.volume import Grid, Volume
from fairmark.tasks.segmentation.masks import bounds, split_labels

_CORE = 0.7  # of a box's sides. A lesion is roundish, so the rest is mostly what lies around it.


@dataclass(frozen=True, eq=False)
class Region:
    size: tuple[int, ...]  # of the box's core, in cells
    local: NDArray[Any]  # [cell in the core, value]
    texture: NDArray[Any]
    organ: NDArray[Any]  # as `local`, of the organ's cells that lie away from the box
    reach: NDArray[Any]  # [corner, axis] in the common space: the organ, and the box with its own size to spare

    @classmethod
    def of(cls, name: str, topic: Case, gallery: Gallery) -> tuple[Region, list[Problem]]:
        assert topic.scan and topic.box
        volume = open_scan(topic.scan)
        box, problems = _box(topic.box, volume)
        cells = Cells.read(volume, gallery.record["spacing"])
        if (longest := np.ptp(box, axis=0).max()) < cells.grid.spacing[0] * 1.5:
            cause = f"The box of {name} is {longest:.3g} mm long, and the index's cells {cells.grid.spacing[0]:.3g}."
            mend = f"So it is searched mostly by its surroundings. Index with --spacing {longest / 8:.2g} or less."
            problems.append(Problem("warning", cause, mend, case=name))
        inside, local = _under(cells.grid, box), cells.local()
        reach, organ = box + np.outer([-1, 1], np.ptp(box, axis=0)), np.zeros(cells.grid.shape, bool)
        if topic.mask:
            try:
                organ, own = _organ(open_volume(topic.mask), volume, cells.grid)
                reach = around(np.vstack([reach, own]))
            except InputError as error:
                problems.append(Problem("warning", error.cause, f"The box is used without it. {error.mend}", case=name))
        organ[part_under(cells.grid, upright(name, box, cells.grid.spacing), 1)[1]] = False
        matrix, why = placed(gallery.reference, cells.scan)
        common = np.linalg.solve(matrix[:, :3], (corners(reach) - matrix[:, 3]).T).T
        rows = [own[inside].reshape(-1, own.shape[-1]) for own in (local, cells.texture())]
        region = cls(local[inside].shape[:3], rows[0], rows[1], local[organ], common)
        return region, problems + unplaced({name: why} if why else {})


def _box(given: Box | File | InputError, volume: Volume) -> tuple[Floats, list[Problem]]:
    """Upright, in mm, and cut to the scan."""
    if isinstance(given, InputError):
        raise given
    whole, grid = extent(volume.grid), volume.grid
    if isinstance(given, File):
        box, place = _drawn(open_volume(given), volume)[0], str(given)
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
    mend = "Check its axes: i, j and k count voxels from 0; r, a and s, or l, p and s, are mm."
    if np.max([box[0] - whole[1], whole[0] - box[1], voxels[0] - last - 0.5, -0.5 - voxels[1]]) > -1e-6:
        raise InputError(f"{place}: the box lies outside {where}.", mend)
    doubt = Problem("warning", f"{place}: the box is cut, as it reaches past {where}.", mend)
    return cut, [doubt] * bool(np.abs(cut - box).max() > grid.spacing.max())


def _drawn(mask: Volume, volume: Volume) -> tuple[Floats, NDArray[Any], Grid]:
    """The box around a mask, its voxels, and their grid."""
    grid = mask.grid
    if grid.known != "position" or volume.grid.known != "position":
        if grid.shape != volume.grid.shape:
            raise InputError(f"{mask.name} cannot be placed in {volume.name}.", "Save it with the scan's header.")
        grid = volume.grid
    if not (masks := list(split_labels(read_runs(mask), grid.shape).values())):
        raise InputError(f"{mask.name} is empty.", "Check that it is the right file.")
    pieces = Pieces(masks, grid.shape)
    return extent(grid, bounds(masks)), pieces.painted(pieces.numbered(masks)), grid


def _organ(mask: Volume, volume: Volume, cells: Grid) -> tuple[Flags, Floats]:
    box, voxels, grid = _drawn(mask, volume)
    whole = extent(volume.grid)
    if (box[0] >= whole[1]).any() or (box[1] <= whole[0]).any():
        raise InputError(f"{mask.name} lies outside {volume.name}.", "Save it with the scan's header.")
    return (resampled(voxels, grid, cells, 0) > 0) & covered(grid, cells), box


def _under(cells: Grid, box: Floats) -> tuple[slice, ...]:
    """Those of the box's core, and two a side at least: all scans have some cell like any one."""
    sizes = np.clip(np.rint(_CORE * np.ptp(box, axis=0) / cells.spacing), 2, cells.shape)
    first = np.clip(
        np.rint((box.mean(axis=0) - cells.origin) / cells.spacing - (sizes - 1) / 2), 0, cells.shape - sizes
    )
    return tuple(slice(int(start), int(start + size)) for start, size in zip(first, sizes, strict=True))
