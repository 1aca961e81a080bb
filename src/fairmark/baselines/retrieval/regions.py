"""What a topic shows: the cells in its box, and the organ around them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.baselines.boxes import box_in, drawn
from fairmark.baselines.retrieval.cells import Cells
from fairmark.baselines.retrieval.gallery import Gallery, placed, unplaced
from fairmark.baselines.scans import around, corners, covered, extent, part_under, resampled, upright
from fairmark.core.arrays import Flags, Floats
from fairmark.core.errors import InputError, Problem
from fairmark.formats.cases.layout import Case
from fairmark.formats.volumes import open_volume
from fairmark.formats.volumes.scans import open_scan
from fairmark.formats.volumes.volume import Grid, Volume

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
        box, problems = box_in(topic.box, volume)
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


def _organ(mask: Volume, volume: Volume, cells: Grid) -> tuple[Flags, Floats]:
    box, voxels, grid = drawn(mask, volume)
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
