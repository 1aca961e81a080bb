"""A 3D Slicer segmentation is an NRRD file whose header names the segments.

Overlapping segments are read from their layers. On either side, a file can be cropped to its segments, as long as its
voxels line up with those of the other side. A file with one empty voxel is an empty segmentation.

Worst values and true negatives depend on the size of the scan. This is taken from the reference geometry that Slicer
writes into the truth's header. Without it, the size of the stored truth is used. For an empty truth, the worst values
come from the largest of the other cases.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_LABEL, MAX_LABELS
from fairmark.io.sources import File
from fairmark.io.volumes.nrrd import Nrrd, channels_error, read_nrrd
from fairmark.io.volumes.runs import Runs, read_runs
from fairmark.io.volumes.volume import ChannelsError, Grid, SlicerVolume, Volume, checked_shape, placed_grid

_SEGMENT_FIELD = re.compile(r"Segment(\d{1,9})_(\w+)")
_REFERENCE = re.compile(r"(?:^|&)Reference image geometry\|([^|]*)")


class _SlicerSegment(NamedTuple):
    name: str
    layer: int
    value: int | None  # None before Slicer 4.11, which gave each segment a whole layer


def open_nrrd(file: File) -> Volume:
    nrrd = read_nrrd(file)
    segments = _segments(file, nrrd)
    is_slicers = any(key.startswith("Segmentation_") for key in nrrd.pairs) or file.name.lower().endswith(".seg.nrrd")
    if nrrd.channels > 1 and not segments:
        raise channels_error(file)
    if not (segments or is_slicers):
        return nrrd.volume
    values = [segment.value or 1 for segment in segments]
    keeps_numbers = nrrd.channels == 1 or len(set(values)) == len(values)
    by_label = dict(zip(values if keeps_numbers else range(1, len(values) + 1), segments, strict=True))
    volume = replace(nrrd.volume, names={label: segment.name for label, segment in by_label.items()})
    is_layered = nrrd.channels > 1
    return SlicerVolume(
        **vars(replace(volume, chunks=partial(_refuse_chunks, file)) if is_layered else volume),
        layers=partial(_layers, file, nrrd, by_label) if is_layered else None,
        keeps_numbers=keeps_numbers,
        scan=_scan_grid(file, nrrd.pairs),
        is_blank=volume.grid.shape == (1, 1, 1) and not any(chunk.any() for chunk in volume.chunks()),
    )


def _refuse_chunks(file: File) -> Iterator[NDArray[Any]]:
    raise ChannelsError(
        f"{file} has overlapping segments, in layers.", "Export one label map, or one file per segment."
    )


def _segments(file: File, nrrd: Nrrd) -> list[_SlicerSegment]:
    described: dict[int, dict[str, str]] = {}
    for key, text in nrrd.pairs.items():
        if match := _SEGMENT_FIELD.fullmatch(key):
            described.setdefault(int(match[1]), {})[match[2]] = text.strip()
    if max(len(described), nrrd.channels if described else 0) > MAX_LABELS:
        raise InputError(f"{file} has more than {MAX_LABELS:,} segments or layers.", "Save fewer in one file.")
    segments: dict[tuple[int, int | None], _SlicerSegment] = {}
    for number, fields in sorted(described.items()):
        name = fields.get("Name") or fields.get("ID") or f"Segment_{number + 1}"
        layer, value = fields.get("Layer", "0" if "LabelValue" in fields else str(number)), fields.get("LabelValue")
        if value is None and nrrd.channels == 1:  # one label map, numbered in the order of the segments
            layer, value = "0", str(number + 1)
        if not _is_within(layer, 0, nrrd.channels - 1) or not (value is None or _is_within(value, 1, MAX_LABEL)):
            raise InputError(f"{file} gives the segment {name} an impossible layer or value.", "Save it again.")
        segment = _SlicerSegment(name, int(layer), None if value is None else int(value))
        if (other := segments.setdefault(segment[1:], segment)) is not segment:
            raise InputError(f"{file} gives {other.name} and {name} the same layer and value.", "Save it again.")
    return list(segments.values())


def _is_within(text: str, low: int, high: int) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,10}", text)) and low <= int(text) <= high


def _layers(file: File, nrrd: Nrrd, segments: Mapping[int, _SlicerSegment]) -> list[Runs]:
    """The file is read once, as if it were one label map, and its runs are then dealt to the layers."""
    runs = read_runs(nrrd.volume)
    block = math.prod(nrrd.volume.grid.shape[: nrrd.channel_axis])  # values of one layer that are stored together
    period, layers = block * nrrd.channels, []
    for layer in range(nrrd.channels):
        # How many of this layer's values are stored before each end of a run.
        starts, stops = (
            ends // period * block + (ends % period - layer * block).clip(0, block)
            for ends in (runs.starts, runs.stops)
        )
        kept = starts < stops
        values, places = np.unique(runs.labels[kept], return_inverse=True)
        label_of = {segment.value: label for label, segment in segments.items() if segment.layer == layer}
        if strays := [value for value in values.tolist() if value not in label_of and None not in label_of]:
            raise InputError(f"{file} holds {strays[0]} in layer {layer}, and no segment has it.", "Save it again.")
        labels = np.array([label_of.get(value) or label_of[None] for value in values.tolist()], np.int64)[places]
        layers.append(Runs(starts[kept], stops[kept], labels).joined())
    return layers


def _scan_grid(file: File, pairs: Mapping[str, str]) -> Grid | None:
    """The header has a 4 x 4 matrix from voxels to RAS, and then the first and last voxel along each axis."""
    if match := _REFERENCE.search(pairs.get("Segmentation_ConversionParameters", "")):
        with suppress(ValueError, OverflowError):  # only the worst values rest on it, so a broken one is no error
            numbers = np.array(match[1].strip("; ").split(";"), float)
            matrix, (first, last) = numbers[:16].reshape(4, 4)[:3], numbers[16:].reshape(3, 2).T
            shape = checked_shape(file, [int(size) for size in last - first + 1])
            return placed_grid(file, shape, matrix[:, :3], matrix @ [*first, 1])
    return None
