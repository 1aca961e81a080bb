"""A DICOM RTSTRUCT can be the truth or a submission, and can be compared with any format that has a position in space.

Each ROI is the structure named in its `ROIName`, and is matched in the same way as the segments of a SEG. Structures
can overlap. Points and open contours are left out, and an ROI that has nothing else is not scored.

Clinics outline only what a treatment plan needs, so a missing name does not mean that the organ is absent:

- If the truth has no ROI with that name, the structure is unannotated and is left out for that case. To count it as
  absent, pass `--absent penalise`.
- If the truth has an ROI without contours, the structure is absent, so predicting it is penalised. There is a warning.
  To leave it out, pass `--absent skip`.
- If a submission lacks a structure, or leaves it without contours, the structure is missed.
"""

# pydicom parses the file, and `contours.py` puts it on a grid.

from __future__ import annotations

import io
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError
from fairmark.core.extras import need
from fairmark.core.limits import MAX_CONTOURS, MAX_COORDINATE, MAX_LABELS, MAX_RTSTRUCT_BYTES
from fairmark.io.sources import File
from fairmark.io.volumes.dicom_parsing import RESAVE, is_larger, parsing

_XOR = "CLOSEDPLANAR_XOR"
_CLOSED = ("CLOSED_PLANAR", _XOR)
_MARKERS = ("POINT", "OPEN_PLANAR", "OPEN_NONPLANAR")
_UNDEFINED_LENGTH = 0xFFFFFFFF


@dataclass(frozen=True)
class Summary:
    """What an RTSTRUCT holds, and the UIDs of what it was drawn on."""

    names: tuple[str, ...] = ()  # of its structures; markers are left out
    patient: str = ""
    series: frozenset[str] = frozenset()
    images: frozenset[str] = frozenset()
    spaces: frozenset[str] = frozenset()  # frames of reference
    fault: tuple[str, str] | None = None  # why the file cannot be read, and what to do


class Roi(NamedTuple):
    name: str
    space: str  # its frame of reference
    contours: list[Floats]  # the closed ones, each [point, xyz] in LPS millimetres
    is_xor: bool  # the file states that overlaps of its contours cancel
    has_lines: bool  # it has open contours as well


def read_summary(file: File) -> Summary:
    with parsing(file, "RTSTRUCT"):
        dataset = _read(file)
        structures = list(_structures(file, dataset))
        frames = dataset.get("ReferencedFrameOfReferenceSequence") or []
        studies = [study for frame in frames for study in frame.get("RTReferencedStudySequence") or []]
        series = [one for study in studies for one in study.get("RTReferencedSeriesSequence") or []]
        # Of several series, the contours tell which they were drawn on.
        drawn_on = _images([contours[0] for _, _, contours in structures if contours])
        series = [one for one in series if drawn_on & _images([one])] or series
        spaces = {space for _, space, _ in structures if space}
        return Summary(
            tuple(name for name, _, _ in structures),
            str(dataset.get("PatientID") or "").strip(),
            _uids(series, "SeriesInstanceUID"),
            _images(series) | drawn_on,
            frozenset(spaces) or _uids(frames, "FrameOfReferenceUID"),
        )


def read_rois(file: File, wanted: Callable[[str], bool]) -> list[Roi]:
    """The structures whose names are wanted. The others' points are not looked at."""
    with parsing(file, "RTSTRUCT"):
        rois = []
        for name, space, contours in _structures(file, _read(file)):
            if not wanted(name):
                continue
            kinds = [_kind(file, name, contour) for contour in contours]
            closed = [_points(file, name, one) for one, kind in zip(contours, kinds, strict=True) if kind in _CLOSED]
            rois.append(Roi(name, space, closed, _XOR in kinds, any(kind.startswith("OPEN") for kind in kinds)))
        return rois


def _read(file: File) -> Any:
    need("dicom", f"{file} is a DICOM RTSTRUCT, which")
    from pydicom import dcmread
    from pydicom.dataelem import RawDataElement

    if is_larger(file, MAX_RTSTRUCT_BYTES):
        cause = f"{file} holds more than {MAX_RTSTRUCT_BYTES // 2**20} MiB, which is the limit for an RTSTRUCT."
        raise InputError(cause, "Export only the structures that are scored.")
    with file.open() as stream:
        dataset = dcmread(io.BytesIO(stream.read()), force=True)  # older planning systems write no preamble
    # pydicom takes a sequence that ends early for a shorter one.
    raw = [element for element in dataset.values() if isinstance(element, RawDataElement)]
    is_cut = any(element.length not in (len(element.value or b""), _UNDEFINED_LENGTH) for element in raw)
    if is_cut or "StructureSetROISequence" not in dataset or "ROIContourSequence" not in dataset:
        raise InputError(f"{file} is a DICOM RTSTRUCT that is truncated, or lacks its ROIs or their contours.", RESAVE)
    return dataset


def _structures(file: File, dataset: Any) -> Iterator[tuple[str, str, list[Any]]]:
    """Each ROI's name, frame of reference and contours. One that holds only points and lines is a marker."""
    if len(described := dataset.StructureSetROISequence) > MAX_LABELS:
        raise InputError(f"{file} has {len(described):,} ROIs.", f"Keep at most {MAX_LABELS:,}.")
    by_number: dict[int, list[Any]] = {int(roi.ROINumber): [] for roi in described}
    if len(by_number) < len(described):
        raise InputError(f"{file} gives two ROIs the same ROINumber.", "Give each its own number.")
    total = 0
    for drawn in dataset.ROIContourSequence:
        number, contours = int(drawn.ReferencedROINumber), drawn.get("ContourSequence") or []
        if contours and number not in by_number:
            raise InputError(f"{file} has contours of ROI {number}, which it does not describe.", RESAVE)
        if (total := total + len(contours)) > MAX_CONTOURS:
            cause = f"{file} has more than {MAX_CONTOURS:,} contours, which is the limit."
            raise InputError(cause, "Export only the structures that are scored.")
        by_number.get(number, []).extend(contours)
    for roi in described:
        name, contours = _name(dataset, roi), by_number[int(roi.ROINumber)]
        is_drawn = any(_kind(file, name, contour) in _CLOSED for contour in contours)
        if is_drawn and not name:
            raise InputError(
                f"{file} gives ROI {roi.ROINumber} no ROIName.",
                "Give it a name, because structures are matched by name.",
            )
        if is_drawn or (name and not contours):
            yield name, str(roi.get("ReferencedFrameOfReferenceUID") or ""), contours


def _name(dataset: Any, roi: Any) -> str:
    name = str(roi.get("ROIName") or "").strip()
    if not dataset.get("SpecificCharacterSet"):  # pydicom then reads Latin-1, and scripts often write UTF-8
        with suppress(UnicodeError):
            name = name.encode("latin-1").decode()
    return unicodedata.normalize("NFC", name)


def _kind(file: File, name: str, contour: Any) -> str:
    kind = str(contour.get("ContourGeometricType") or "").strip().upper()
    if kind not in (*_CLOSED, *_MARKERS):
        cause = f"{file}: a contour of {name} has the unknown ContourGeometricType '{kind[:40]}'."
        raise InputError(cause, "Export it with CLOSED_PLANAR contours.")
    return kind


def _points(file: File, name: str, contour: Any) -> Floats:
    """From the stored text, since pydicom would make an object of each number."""
    element = contour.get_item("ContourData")
    text = (element.value or b"").strip(b" \0") if element is not None else b""
    numbers = np.array(text.split(b"\\") if text else [], float)
    stated = contour.get("NumberOfContourPoints")
    if not len(numbers) or len(numbers) % 3 or (stated is not None and 3 * int(stated) > len(numbers)):
        raise InputError(f"{file}: a contour of {name} has {len(numbers):,} coordinates for {stated} points.", RESAVE)
    if not (np.abs(numbers) <= MAX_COORDINATE).all():
        raise InputError(f"{file}: a contour of {name} has a coordinate that is huge or not a number.", RESAVE)
    return numbers.reshape(-1, 3)


def _images(items: list[Any]) -> frozenset[str]:
    listed = [image for item in items for image in item.get("ContourImageSequence") or []]
    return _uids(listed, "ReferencedSOPInstanceUID")


def _uids(items: list[Any], keyword: str) -> frozenset[str]:
    return frozenset(str(uid) for item in items if (uid := item.get(keyword)))
