"""A lesion or *blob* is a group of non-zero voxels that touch at a face, an edge or a corner.

- In the truth, every label counts as lesion, so ISUP grades do not need to be converted.
- Confidences are rounded to float32. A confidence above 1 is scored as it is, with a warning.
- A map with more distinct values than blobs is taken to be a probability volume, and is invalid. Otherwise, a blob with
  several values gets the highest of them, with a warning.
- A map with a negative value or NaN is invalid. Scoring stops if no map can be used, or if half of them are probability
  volumes.
- A volume may hold up to 5,000 blobs. Its value may change up to 1,000,000 times from one stored voxel to the next.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats, Indices, Ints
from fairmark.core.cache import cached_property
from fairmark.core.errors import InputError, Message, count
from fairmark.core.limits import MAX_BLOBS, MAX_MAP_RUNS
from fairmark.io.sources import File
from fairmark.io.volumes import open_volume
from fairmark.io.volumes.runs import Runs, read_runs, scaled
from fairmark.io.volumes.sparse import read_shortened
from fairmark.io.volumes.volume import (
    ChannelsError,
    Grid,
    SlicerVolume,
    Volume,
    array_chunks,
    checked_shape,
    unplaced_grid,
)
from fairmark.tasks.detection.maps.files import Source, is_numpy, numpy_refusal
from fairmark.tasks.segmentation.components import component_numbers
from fairmark.tasks.segmentation.masks import BITS, STEPS, Mask, split_labels, union, unpack

_FAR = 1 << BITS - 1  # a cropped map may begin before the truth's first voxel, where coordinates are negative
_START = np.zeros(1, np.int64)
_EXTRACT = (
    "Extract the lesion candidates first, as extract_lesion_candidates of report_guided_annotation does: "
    "give each blob one confidence, and set the rest to 0."
)


class ProbabilitiesError(InputError):
    """The volume holds a probability for each voxel, and no detection map."""


@dataclass(frozen=True, eq=False)
class Blobs:
    """Numbered in the order of their first voxels."""

    mask: Mask
    numbers: Ints  # [run]: its blob
    values: Floats  # [blob]: the highest in it, which is a map's confidence or a lesion's grade

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def sizes(self) -> Indices:
        """[blob]: its voxels."""
        return np.bincount(self.numbers, self.mask.stops - self.mask.starts, len(self)).astype(np.int64)

    def at(self, keys: Indices) -> Ints:
        """The blobs that hold these voxels."""
        return self.numbers[self.mask.starts.searchsorted(keys, "right") - 1]

    def centres(self, grid: Grid) -> Floats:
        """[blob, axis]: the centres of mass, in the grid's space."""
        if not len(self):
            return np.zeros((0, 3))
        lengths = self.mask.stops - self.mask.starts
        x, y, z = (axis - _FAR for axis in unpack(self.mask.starts + _FAR * sum(STEPS)))
        sums = np.array([np.bincount(self.numbers, axis * lengths) for axis in (x + (lengths - 1) / 2, y, z)])
        return (grid.axes @ (sums / self.sizes)).T + grid.origin


NO_BLOBS = Blobs(Mask(), np.zeros(0, int), np.zeros(0))


def opened(source: Source) -> Volume:
    """An array's last axis is the fastest, as in SimpleITK."""
    if is_numpy(source):
        raise numpy_refusal(source)
    try:
        if isinstance(source, File):
            return open_volume(source)
        if source.values.ndim != 3:
            raise InputError(f"{source} has the shape {source.values.shape}.", "Give one volume, with three axes.")
        grid = unplaced_grid(source, checked_shape(source, source.values.shape[::-1]), None)
        return Volume(source.name, grid, partial(array_chunks, source.values))
    except ChannelsError as error:
        raise InputError(error.cause, "Save one value per voxel, for the lesions only.") from None


def read_lesions(source: Source, volume: Volume) -> Blobs:
    """Every label but 0 is lesion, and lesions of different grades that touch are one."""
    layers = volume.layers if isinstance(volume, SlicerVolume) else None
    try:
        runs = layers() if layers else [_labels(source, volume)]
    except InputError as error:
        if not isinstance(error.mend, Message):  # which names options of segmentation
            raise
        mend = "Give the lesion masks first, with 0 for background and whole numbers above 0 for lesions."
        raise InputError(error.cause, mend) from None
    masks = [(float(label), mask) for one in runs for label, mask in split_labels(one, volume.grid.shape).items()]
    return _joined(volume, masks)


def read_confidences(source: Source, volume: Volume) -> dict[int, Mask]:
    """A mask for each confidence, under its bits as a float32. picai_eval rounds confidences to that type too."""
    if isinstance(volume, SlicerVolume) and volume.layers:
        raise InputError(f"{volume.name} has overlapping segments.", "Save one confidence per voxel.")
    if (stretches := _stretches(source, volume)) is None:
        cause = (
            f"{volume.name} changes its value over {MAX_MAP_RUNS:,} times, so it is a probability volume, not a "
            "detection map."
        )
        raise ProbabilitiesError(cause, _EXTRACT)
    edges, stored = stretches
    exact = scaled(volume, stored)
    if exact.min() < 0 or float(exact.max()) > float(np.finfo(np.float32).max):
        odd = exact.min() if exact.min() < 0 else exact.max()
        cause = f"{volume.name} holds the value {odd:.4g}, which is not a valid confidence."
        raise InputError(cause, "Give each blob a likelihood between 0 and 1, not a logit, and set the rest to 0.")
    bits = (exact.astype(np.float32) + np.float32(0)).view(np.uint32)  # the sum makes -0 into 0
    if len(bits) > MAX_BLOBS and len(np.unique(bits)) > MAX_BLOBS + 1:
        cause = (
            f"{volume.name} holds over {MAX_BLOBS:,} different values, so it is a probability volume, not a detection "
            "map."
        )
        raise ProbabilitiesError(cause, _EXTRACT)
    return split_labels(_as_runs(edges, bits), volume.grid.shape)


def _stretches(source: Source, volume: Volume) -> tuple[Indices, NDArray[Any]] | None:
    """The edges of the stretches of one stored value, and those values. None if they are past the limit."""
    if not (short := isinstance(source, File) and read_shortened(source, volume)):
        return _stretches_in(volume.chunks(), volume)
    found = _stretches_in(array_chunks(short.values), volume)
    return found and (short.in_the_volume(found[0]), found[1])


def _stretches_in(chunks: Iterable[NDArray[Any]], volume: Volume) -> tuple[Indices, NDArray[Any]] | None:
    starts, values, done, found, was_blank = [], [], 0, 0, False
    for chunk in chunks:
        is_blank = not chunk.view(np.uint8).max()
        if not (is_blank and was_blank):
            firsts = _START if is_blank else np.concatenate([_START, (chunk[1:] != chunk[:-1]).nonzero()[0] + 1])
            starts.append(firsts + done)
            values.append(chunk[firsts])
            if (found := found + len(firsts)) > MAX_MAP_RUNS:
                scaled(volume, chunk)  # NaN differs from itself, and is refused as what it is
                return None
        done, was_blank = done + len(chunk), is_blank
    return np.concatenate([*starts, [done]]), np.concatenate(values)


def _as_runs(edges: Indices, labels: Ints) -> Runs:
    kept = labels.nonzero()[0]
    return Runs(edges[kept], edges[kept + 1], labels[kept]).joined()


def _labels(source: Source, volume: Volume) -> Runs:
    """`read_runs` checks the values, of which it need see only one a stretch."""
    if (stretches := _stretches(source, volume)) is None:
        cause = f"{volume.name} changes its value over {MAX_MAP_RUNS:,} times, which is the limit for a lesion mask."
        raise InputError(cause, "Check that it is the mask and not the scan.")
    edges, stored = stretches
    if stored.dtype == np.uint8 and volume.scale == (1, 0):
        return _as_runs(edges, stored)
    runs = read_runs(replace(volume, chunks=lambda: iter([stored])))
    return Runs(edges[runs.starts], edges[runs.stops], runs.labels)


def map_blobs(volume: Volume, masks: dict[int, Mask]) -> tuple[Blobs, bool]:
    """The blobs, and whether any holds several values. As in picai_eval, there may be no more values than blobs."""
    values = np.array(list(masks), np.uint32).view(np.float32).tolist()
    parts = list(zip(values, masks.values(), strict=True))
    blobs = _joined(volume, parts)
    if len(values) > len(blobs):
        raise ProbabilitiesError(
            f"{volume.name} holds {len(values):,} different values in {count(len(blobs), 'blob')}, "
            "so it is a probability volume, not a detection map.",
            _EXTRACT,
        )
    return blobs, any((blobs.values[blobs.at(mask.starts)] != value).any() for value, mask in parts)


def _joined(volume: Volume, parts: list[tuple[float, Mask]]) -> Blobs:
    if not (whole := union([mask for _, mask in parts])):
        return NO_BLOBS
    numbers = component_numbers(whole, "26")
    if (found := int(numbers.max()) + 1) > MAX_BLOBS:
        cause = f"{volume.name} holds {found:,} separate blobs, past the limit of {MAX_BLOBS:,}."
        raise InputError(cause, "Remove the specks, and check that it is the right file.")
    blobs = Blobs(whole, numbers, np.zeros(found))
    for value, mask in sorted(parts, key=lambda part: part[0]):
        blobs.values[blobs.at(mask.starts)] = value
    return blobs
