"""A DICOM SEG can be the truth or a submission, and can be compared with another SEG or any other format.

It can be the case's file (`case_07.dcm`), or be at any depth in the case's folder, which may hold several. Binary,
fractional and label-map SEGs are read with highdicom. Only `score segmentation`, `check segmentation` and segmentation
challenges accept them. A fractional SEG with values between 0 and 1 needs `--threshold`.

Tiled slides, time series and masks with lossy compression are refused. DICOM images next to a label map are ignored. If
a case has nothing but DICOM images, the error names them.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Indices
from fairmark.core.errors import InputError, Message, some
from fairmark.core.extras import need
from fairmark.core.limits import MAX_DICOM_BYTES, MAX_DICOM_FRAMES, MAX_LABELS, MAX_PIXELS
from fairmark.io.sources import File
from fairmark.io.volumes.dicom_parsing import RESAVE, is_larger, parsing
from fairmark.io.volumes.runs import Runs, encode
from fairmark.io.volumes.stacking import Frames, stack
from fairmark.io.volumes.volume import Grid, Note, Volume, unplaced_grid

_SEGMENT_SEQUENCE = 0x00620002
_BACKGROUND = ("DCM", "125040")
# The compressions that cannot change a value: none, RLE, deflated frames, and the lossless forms of JPEG, JPEG-LS,
# JPEG 2000, JPEG XL and HTJ2K. The others may or may not have, and nothing in the file tells which.
_LOSSLESS = {
    f"1.2.840.10008.1.2.{ending}"
    for ending in ("1.98", "5", "8.1", "4.57", "4.70", "4.80", "4.90", "4.92", "4.110", "4.201", "4.202")
}
_FULL_SCALE = 255


class Segment(NamedTuple):
    label: str
    meaning: str  # of its coded type, such as "Liver"


@dataclass(frozen=True, kw_only=True)
class Seg(Volume):
    """Its segments may overlap, so it has no chunks but layers, whose labels are the segments' numbers."""

    segments: Mapping[int, Segment]
    layers: Callable[[float | None], list[Runs]] = field(repr=False)  # for a threshold
    grid_notes: tuple[Note, ...]  # unlike `notes`, they are shown for a submission too
    space: str  # FrameOfReferenceUID
    name_attribute: str = "SegmentLabel"


def read_segments(file: File) -> dict[int, Segment]:
    """By number, from the start of the header alone."""
    need("dicom", f"{file} is a DICOM SEG, which")
    from pydicom.filereader import read_partial

    _check_size(file)
    with file.open() as stream, parsing(file, "SEG"):
        return _segments(file, read_partial(stream, lambda tag, *_: tag > _SEGMENT_SEQUENCE))  # type: ignore[arg-type]


def open_seg(file: File, other: Grid | None = None) -> Seg:
    """`other` is the grid that it will be compared with, which lends a slice spacing where the file leaves it open."""
    need("dicom", f"{file} is a DICOM SEG, which")
    import highdicom

    _check_size(file)
    with file.open() as stream:
        content = io.BytesIO(stream.read())
    with parsing(file, "SEG"):
        dataset = highdicom.seg.segread(content)
        _check_pixels(file, dataset)
        segments = _segments(file, dataset)
        grid, slices, notes = _place(file, dataset, other)
        numbers = _numbers(file, dataset, slices)
        space = str(dataset.get("FrameOfReferenceUID") or "")
    layers = partial(_layers, file, dataset, segments, numbers, slices)
    return Seg(
        str(file), grid, no_chunks, (file.path,), grid_notes=notes, segments=segments, layers=layers, space=space
    )


def no_chunks() -> Iterator[NDArray[Any]]:
    raise TypeError("A SEG is read by its layers.")


def _check_size(file: File) -> None:
    if is_larger(file, MAX_DICOM_BYTES):
        cause = f"{file} holds more than {MAX_DICOM_BYTES // 2**30} GB, which is the limit for a DICOM SEG."
        raise InputError(cause, "Leave out its empty frames, or save it as a label map.")


def _check_pixels(file: File, dataset: Any) -> None:
    frames, pixels, syntax = dataset.number_of_frames, dataset.Rows * dataset.Columns, dataset.transfer_syntax_uid
    if not 0 < frames <= MAX_DICOM_FRAMES or not 0 < pixels <= MAX_PIXELS or frames * pixels > 8 * MAX_DICOM_BYTES:
        raise InputError(
            f"{file} states {frames:,} frames of {pixels:,} pixels. The limits are {MAX_DICOM_FRAMES:,} frames, "
            f"{MAX_PIXELS:,} pixels in each and {8 * MAX_DICOM_BYTES:,} in all.",
            "If that size is right, leave out its empty frames; if not, save it again.",
        )
    # In a mask of 0 and 255, artefacts show as other values, which are looked for as the frames are read.
    is_full_scale = dataset.SegmentationType == "FRACTIONAL" and dataset.get("MaximumFractionalValue") == _FULL_SCALE
    if _may_be_lossy(dataset) and not is_full_scale:
        raise _lossy_error(file, dataset)
    held = 8 * len(dataset.get("PixelData") or b"") // (pixels * dataset.BitsAllocated)
    if "PixelData" not in dataset or (held < frames and not syntax.is_encapsulated):
        raise InputError(f"{file} is truncated: it holds {held:,} of its {frames:,} frames.", RESAVE)
    if len(dataset.PixelData) * 8 > frames * (pixels * dataset.BitsAllocated) + 15 and not syntax.is_encapsulated:
        cause = f"{file} holds more data than its {frames:,} frames need, as if each were padded."
        raise InputError(cause, "Save it again, with a current release of the program that wrote it.")


def _may_be_lossy(dataset: Any) -> bool:
    """LossyImageCompression does not tell, as a SEG inherits it from its scan."""
    return bool(dataset.transfer_syntax_uid.is_encapsulated) and dataset.transfer_syntax_uid not in _LOSSLESS


def _lossy_error(file: File, dataset: Any) -> InputError:
    return InputError(
        f"{file} has a lossy compression, which changes labels ({dataset.transfer_syntax_uid.name}).",
        "Export the original segmentation uncompressed, or with a lossless transfer syntax such as RLE.",
    )


def _segments(file: File, dataset: Any) -> dict[int, Segment]:
    """Without a label map's background."""
    if len(described := dataset.SegmentSequence) > MAX_LABELS + 1:
        raise InputError(f"{file} has {len(described):,} segments.", f"Keep at most {MAX_LABELS:,}.")
    segments, is_map = {}, dataset.SegmentationType == "LABELMAP"
    for item in described:
        number, kind = int(item.SegmentNumber), item.SegmentedPropertyTypeCodeSequence[0]
        segment = Segment(str(item.get("SegmentLabel") or "").strip(), str(kind.get("CodeMeaning") or ""))
        coded = kind.get("CodingSchemeDesignator"), kind.get("CodeValue")
        if is_map and (coded == _BACKGROUND or number == dataset.get("PixelPaddingValue")):
            continue
        if not segment.label or number in segments:
            fault = "describes segment {} twice" if segment.label else "gives segment {} no SegmentLabel"
            raise InputError(f"{file} {fault.format(number)}.", "Give each segment its own number, and a name.")
        segments[number] = segment
    return segments


def _stated(dataset: Any, group: str, name: str) -> list[Any]:
    """A value for each frame: its own, or else the one that all share, or else None."""

    def among(groups: Any) -> Any:
        return items[0].get(name) if (items := groups.get(group)) else None

    shared = among(dataset.SharedFunctionalGroupsSequence[0])
    per_frame = dataset.get("PerFrameFunctionalGroupsSequence") or [{}] * dataset.number_of_frames
    return [shared if (value := among(groups)) is None else value for groups in per_frame]


def _common(file: File, dataset: Any, group: str, name: str) -> NDArray[np.float64] | None:
    stated = [value for value in _stated(dataset, group, name) if value is not None]
    if not stated:
        return None
    values = np.array(stated, float)
    if not np.allclose(values, values[0], rtol=1e-4, atol=1e-4):
        raise InputError(f"{file} has frames that differ in {name}.", "Save it on one grid, that of the scan.")
    return values[0]


def _place(file: File, dataset: Any, other: Grid | None) -> tuple[Grid, Indices, tuple[Note, ...]]:
    if "TotalPixelMatrixRows" in dataset:
        raise InputError(f"{file} is a SEG of a tiled slide, which is not read.", "Save its regions as PNG or TIFF.")
    size = int(dataset.Columns), int(dataset.Rows)
    measure = partial(_common, file, dataset, "PixelMeasuresSequence")
    spacing = measure("PixelSpacing")  # between rows, and then between columns
    positions = _stated(dataset, "PlanePositionSequence", "ImagePositionPatient")
    if len(positions) != dataset.number_of_frames:
        raise InputError(f"{file} describes {len(positions):,} of its {dataset.number_of_frames:,} frames.", RESAVE)
    if all(position is None for position in positions):  # as for a radiograph
        grid = unplaced_grid(file, (*size, 1), None if spacing is None else spacing[::-1].tolist())
        return grid, np.zeros(len(positions), np.int64), ()
    cosines = _common(file, dataset, "PlaneOrientationSequence", "ImageOrientationPatient")
    if cosines is None or spacing is None or any(position is None for position in positions):
        raise InputError(
            f"{file} lacks a frame's position, orientation or spacing.", "Save it with the scan's geometry."
        )
    directions = cosines.reshape(2, 3).T
    steps = directions / np.linalg.norm(directions, axis=0).clip(1e-300) * spacing[::-1]
    between, thickness = (
        None if (value := measure(name)) is None else abs(float(value))
        for name in ("SpacingBetweenSlices", "SliceThickness")
    )
    return stack(file, Frames(size, steps, np.array(positions, float), between, thickness), other)


def _numbers(file: File, dataset: Any, slices: Indices) -> list[int | None]:
    """Each frame's segment, or None where it holds them all."""
    numbers: list[int | None] = [None] * len(slices)
    if dataset.SegmentationType != "LABELMAP":
        numbers = list(map(int, _stated(dataset, "SegmentIdentificationSequence", "ReferencedSegmentNumber")))
    if len(set(zip(numbers, slices.tolist(), strict=True))) < len(slices):
        raise InputError(
            f"{file} has several frames of one segment in the same place, as for time points or unplaced images.",
            "Save one file for each.",
        )
    return numbers


def _layers(
    file: File,
    dataset: Any,
    segments: Mapping[int, Segment],
    numbers: list[int | None],
    slices: Indices,
    threshold: float | None,
) -> list[Runs]:
    """A frame is decoded and reduced to its runs, one at a time."""
    layers: dict[int | None, list[Runs]] = {}
    with parsing(file, "SEG"):
        for frame in slices.argsort(kind="stable").tolist():
            pixels = dataset.get_stored_frame(frame + 1).reshape(dataset.Rows * dataset.Columns)
            runs = _frame_runs(file, dataset, pixels, numbers[frame], threshold)
            start = int(slices[frame]) * len(pixels)
            layers.setdefault(numbers[frame], []).append(
                replace(runs, starts=runs.starts + start, stops=runs.stops + start)
            )
        accounted = {0, dataset.get("PixelPaddingValue"), *(item.SegmentNumber for item in dataset.SegmentSequence)}
    joined = []
    for frames in layers.values():
        starts, stops, labels = map(np.concatenate, zip(*((r.starts, r.stops, r.labels) for r in frames), strict=True))
        if strays := sorted(set(np.unique(labels).tolist()) - accounted):
            raise InputError(f"{file} holds segment {some(strays)}, which it does not describe.", RESAVE)
        kept = np.isin(labels, list(segments))
        joined.append(Runs(starts[kept], stops[kept], labels[kept], any(runs.cut for runs in frames)))
    return joined


def _frame_runs(file: File, dataset: Any, pixels: NDArray[Any], number: int | None, threshold: float | None) -> Runs:
    if number is None:  # 0 may be a segment's number, so no value is dropped yet
        runs = encode([pixels], lambda values: values.astype(np.int64) + 1)
        return replace(runs, labels=runs.labels - 1)
    is_fractional = dataset.SegmentationType == "FRACTIONAL"
    runs, full = encode([pixels]), int(dataset.MaximumFractionalValue) if is_fractional else 1
    if (highest := int(runs.labels.max(initial=0))) > full or full < 1:
        raise InputError(f"{file} holds the value {highest}, and states that {full} is the highest.", RESAVE)
    partial_values = runs.labels[runs.labels != full]
    if len(partial_values) and _may_be_lossy(dataset):
        raise _lossy_error(file, dataset)
    if is_fractional and threshold is not None:
        runs = encode([(pixels / full if threshold <= 1 else pixels) >= threshold])
        runs = replace(runs, cut=len(partial_values) > 0 or not 0 < threshold <= 1)
    elif len(partial_values):
        raise InputError(
            f"{file} holds values such as {partial_values[0] / full:.3g} in segment {number}: probabilities or "
            "fractions of a voxel, not a mask.",
            Message(
                "Save it as a BINARY SEG, or binarise it with {threshold} 0.5.", for_entrants="Save it as a BINARY SEG."
            ),
        )
    return replace(runs, labels=np.full(len(runs.starts), number))
