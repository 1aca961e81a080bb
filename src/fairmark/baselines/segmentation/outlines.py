"""One case's labels, from a label map or from a file for each structure."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.errors import InputError, some
from fairmark.core.indices import Indices, ranges
from fairmark.formats.sources import File
from fairmark.formats.volumes import open_volume
from fairmark.formats.volumes.runs import read_runs
from fairmark.formats.volumes.volume import Grid, Shape, Volume
from fairmark.tasks.segmentation.alignment import IDENTITY, voxel_map
from fairmark.tasks.segmentation.layout import CaseFiles
from fairmark.tasks.segmentation.masks import Mask, split_labels, unpack
from fairmark.tasks.segmentation.regrid import regrid
from fairmark.tasks.segmentation.structures import Key


@dataclass(frozen=True, eq=False)
class Outlines:
    masks: Mapping[Key, Mask]
    spellings: Mapping[Key, str]
    is_map: bool
    on: Volume  # whose grid the masks lie on

    @classmethod
    def read(cls, files: CaseFiles, on: Volume | None = None) -> Outlines:
        masks: dict[Key, Mask] = {}
        for key, file in files.one_each().items():
            assert isinstance(file, File)
            volume = open_volume(file)
            found = masks_on(volume, on := on or volume)
            if key is None:
                masks.update(found.items())
            elif len(found) > 1:
                cause = f"{file} is named as one structure, but holds the values {some(found)}."
                raise InputError(cause, "Save it as 0 and 1, or name a label map after its case.")
            else:
                masks[key] = next(iter(found.values()), Mask())
        assert on
        return cls(masks, files.spellings, None in files.files, on)

    def judges(self, key: Key) -> bool:
        """A structure without a file was not outlined, which says nothing of where it is. A label map says all."""
        return key in self.masks or (self.is_map and isinstance(key, int))


def masks_on(volume: Volume, on: Volume) -> dict[int, Mask]:
    """A label map on another volume's grid, from which its own may differ in the order and direction of its axes."""
    try:
        matrix = IDENTITY if volume is on else voxel_map(volume, on)[0]
    except InputError:
        cause = f"{volume.name} ({_described(volume.grid)}) is not on the grid of {on.name} ({_described(on.grid)})."
        raise InputError(cause, "Save it with that file's header.") from None
    masks = split_labels(read_runs(volume), volume.grid.shape)
    is_same = volume.grid.shape == on.grid.shape and np.array_equal(matrix, IDENTITY)
    return masks if is_same else regrid(masks, matrix, on.grid.shape)


def _described(grid: Grid) -> str:
    shape, steps = (" x ".join(f"{number:.4g}" for number in own) for own in (grid.shape, grid.spacing))
    return f"{shape} voxels of {steps} mm, from {', '.join(f'{number:z.4g}' for number in grid.origin)}"


def in_key_order(keys: Iterable[Key]) -> list[Key]:
    return sorted(set(keys), key=lambda key: (isinstance(key, str), key))


class Pieces:
    """A grid's voxels in stored order, cut wherever one of the masks starts or stops. So the pieces are few."""

    def __init__(self, masks: Iterable[Mask], shape: Shape) -> None:
        self._shape = shape
        ends = [end for mask in masks for end in self._ends(mask)]
        self._edges = np.unique(np.concatenate([[0, math.prod(shape)], *ends]))
        self.sizes = np.diff(self._edges)

    def inside(self, mask: Mask) -> Indices:
        first, last = map(self._edges.searchsorted, self._ends(mask))
        return ranges(first, last - first)

    def numbered(self, masks: Iterable[Mask | None]) -> Indices:
        """For each piece, which of these masks holds it, from 1; or 0."""
        numbers = np.zeros(len(self.sizes), np.int64)
        for number, mask in enumerate(masks, 1):
            numbers[self.inside(mask or Mask())] = number
        return numbers

    def painted(self, values: NDArray[Any]) -> NDArray[Any]:
        """[i, j, k], from a whole number for each piece."""
        return values.astype(np.min_scalar_type(values.max())).repeat(self.sizes).reshape(self._shape, order="F")

    def _ends(self, mask: Mask) -> tuple[Indices, Indices]:
        starts = np.ravel_multi_index(unpack(mask.starts), self._shape, order="F")
        return starts, starts + (mask.stops - mask.starts)
