"""One case's labels, from a label map or from a file for each structure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from fairmark.core.errors import InputError, some
from fairmark.core.names import fold
from fairmark.io.sources import File
from fairmark.io.volumes import open_volume
from fairmark.io.volumes.runs import read_runs
from fairmark.io.volumes.volume import Grid, Volume
from fairmark.tasks.segmentation.alignment import IDENTITY, voxel_map
from fairmark.tasks.segmentation.layout import CaseFiles
from fairmark.tasks.segmentation.masks import Mask, split_labels
from fairmark.tasks.segmentation.regrid import regrid
from fairmark.tasks.segmentation.structures import Key


@dataclass(frozen=True, eq=False)
class Outlines:
    masks: Mapping[Key, Mask]
    spellings: Mapping[Key, str]
    is_map: bool
    on: Volume  # whose grid the masks lie on
    table: tuple[str, Mapping[int, str]]  # its label map's file, and the names that this gives its labels

    @classmethod
    def read(cls, files: CaseFiles, on: Volume | None = None) -> Outlines:
        if files.rtstructs:
            from fairmark.tasks.segmentation.rtstruct_reading import drawn_masks

            drawn, on = drawn_masks(files, on)
            return cls(drawn, files.spellings, False, on, ("", {}))
        masks: dict[Key, Mask] = {}
        table: tuple[str, Mapping[int, str]] = "", {}
        for key, file in files.one_each().items():
            assert isinstance(file, File)
            volume = open_volume(file)
            found = masks_on(volume, on := on or volume)
            if key is None:
                masks.update(found.items())
                table = volume.name, volume.names
            elif len(found) > 1:
                cause = f"{file} is named as one structure, but holds the values {some(found)}."
                raise InputError(cause, "Save it as 0 and 1, or name a label map after its case.")
            else:
                masks[key] = next(iter(found.values()), Mask())
        assert on
        return cls(masks, files.spellings, None in files.files, on, table)

    def judges(self, key: Key) -> bool:
        """A structure without a file was not outlined, which says nothing of where it is. A label map says all."""
        return key in self.masks or (self.is_map and isinstance(key, int))


def check_numbering(tables: Iterable[tuple[str, Mapping[int, str]]]) -> None:
    """Label maps are fused by number, so those that name their labels must number the names alike."""
    first: dict[str, tuple[int, str]] = {}
    for file, names in tables:
        for name, number in {fold(name): number for number, name in names.items()}.items():
            if (earlier := first.setdefault(name, (number, file)))[0] != number:
                raise InputError(
                    f"{name} is label {earlier[0]} in {earlier[1]}, and label {number} in {file}.",
                    "Export the label maps with one numbering, or as one file for each structure.",
                )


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
    shape, steps = (" x ".join(f"{number:.4g}" for number in sizes) for sizes in (grid.shape, grid.spacing))
    return f"{shape} voxels of {steps} mm, from {', '.join(f'{number:z.4g}' for number in grid.origin)}"


def in_key_order(keys: Iterable[Key]) -> list[Key]:
    return sorted(set(keys), key=lambda key: (isinstance(key, str), key))
