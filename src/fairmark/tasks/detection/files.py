"""A file that holds one scan is named after that scan. Extensions are ignored.

The name of a known scan may be followed by `_lesions`, `_marks`, `_mask` or `_roi`, or may be the name of the file's
folder. VISCERAL's `10000104_1_CTce_ThAb_lesions_1.fcsv` is the scan `10000104_1_CTce_ThAb`, and also gives the stratum
`modality`. If only one scan is scored, a single file can have any name.

Two lists for one scan are an error, so score each annotator's truth separately. Other files, such as logs and settings,
are ignored. A warning names any that might have been meant as points, such as a table without coordinates.

RAS and LPS coordinates differ in the signs of x and y. The first of these rules that applies decides a file's system:

1. The file states it, in Slicer's `CoordinateSystem`, in the headings `r,a,s` or `l,p,s`, or in a column such as
   `coordinate_system`.
2. You pass `--mark-coordinates`, or `--truth-coordinates`, which also applies to `--ignore`.
3. The file is a table, and the truth is a table that states no system. Then it uses the truth's system.
4. LUNA16's headings, `.mrk.json` files and `.fcsv` files from Slicer 4.11 or later use LPS. Everything else uses RAS.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from fairmark.core.errors import InputError, Message, Problem, some
from fairmark.core.names import VISCERAL_VOLUME, modality_of
from fairmark.io.sources import File, is_single, list_files
from fairmark.io.volumes import PICTURES, volume_stem
from fairmark.tasks.detection.points import FORMATS, points_stem, read_points
from fairmark.tasks.detection.points.rows import BoxesError, NotPointsError, Points
from fairmark.tasks.detection.points.table import read_memory
from fairmark.tasks.detection.rules import RULES

_HARMLESS = re.compile(r"defined|selected|visible|locked|description|score|index|unnamed.*", re.IGNORECASE)
_VISCERAL = re.compile(rf"{VISCERAL_VOLUME}(_.*)?", re.IGNORECASE)
_ENDING = re.compile(r"[_.-](lesions|marks|mask|roi)(_\d+)?$", re.IGNORECASE)
_SLICERS = re.compile(r"\.(fcsv|mrk\.json)(\.\w+)?$", re.IGNORECASE)
_TABLE = re.compile(r"\.([ct]sv(\.\w+)?|xlsx)$", re.IGNORECASE)
_PARQUET = re.compile(r"\.parquet$", re.IGNORECASE)  # not read, but not to be passed over in silence
_PROSE = re.compile(r"readme|licen[sc]e|notes?\b|log\b|err|stdout|stderr", re.IGNORECASE)

Found = tuple[File, Points, str]  # with the scan, for points that name none


@dataclass
class Side:
    """The truth, the findings to ignore, or one submission."""

    name: str
    rows: list[pl.DataFrame] = field(default_factory=list)  # with `file` and `frame`
    scans: dict[str, str] = field(default_factory=dict)  # those that it names, each with its file
    folds: dict[str, str] = field(default_factory=dict)  # by scan
    faults: dict[str, list[InputError]] = field(default_factory=dict)  # by scan
    warnings: list[Problem] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    lists_scans: bool = False  # it has a table, in which a scan without a row has no point
    is_one_scan: bool = False  # a lone file, whose name need not be its scan's
    empty_files: list[str] = field(default_factory=list)
    table_frame: str | None = None  # the coordinate system assumed for its tables that state none
    states_frame: bool = False  # a file or an option says RAS or LPS


@dataclass(frozen=True)
class SideReader:
    known: Collection[str]  # scans
    shape: Callable[[Points], pl.DataFrame]  # makes lesions or marks of a file's points
    number: str  # what a point has beside its place: a diameter or a score
    flag: str | None = None  # the system of files that state none
    table_frame: str | None = None  # that of the truth's tables
    only_scan: str | None = None  # of a truth that is one scan
    version_1: bool = False  # of the scoring rules; the package's docstring lists the differences

    def read(self, name: str, parts: Mapping[str, Any]) -> Side:
        side = Side(name)
        for fold, part in parts.items():
            lone = len(parts) == 1 and (not isinstance(part, Path) or is_single(part))
            if isinstance(part, Path):
                found, warnings = find_points(part, self.known, self.number, lone=lone, version_1=self.version_1)
                side.paths += [file.path for file, _, _ in found]
                side.warnings += warnings
                lists = [(points, scan) for _, points, scan in found]
            else:
                if any(getattr(one, "ndim", 0) > 2 for one in (part.values() if isinstance(part, Mapping) else [part])):
                    raise _volumes_refusal(name)
                lists = [(read_memory(name, part, self.number), "scan")]
            for points, scan in lists:
                points.is_alone = lone
                if lone and points.scans is None:
                    side.is_one_scan, scan = True, self._lone_scan(points, scan)
                self._add(side, points, scan, fold)
        return side

    def _lone_scan(self, points: Points, named: str) -> str:
        if self.only_scan is None or named in self.known:
            return named
        if modality_of(named) and modality_of(self.only_scan):
            cause = f"{points.source} is named after {named}, but is scored as {self.only_scan}."
            points.warn(cause, "Check that it is the right file.")
        return self.only_scan

    def _add(self, side: Side, points: Points, scan: str, fold: str) -> None:
        rows, frame = self.shape(points), self._frame(side, points)
        columns = {"file": pl.lit(points.source), "frame": pl.lit(frame)}
        if points.scans is None:
            columns["case"] = pl.lit(scan)
            unused = [name for name in points.others if not _HARMLESS.fullmatch(name)]
            if unused and side.is_one_scan and points.is_table:
                cause = f"{points.source} has no column called case, so all its rows are of one scan."
                points.warn(cause, f"If {some(unused, 3)} names the scans, rename it.")
        side.rows.append(rows.with_columns(**columns))
        side.lists_scans |= points.scans is not None
        side.warnings += points.warnings
        side.empty_files += [points.source] * (points.is_blank and not points.faults)
        for case, fault in points.faults:
            side.faults.setdefault(case or scan, []).append(fault)
        for case in [scan] if points.scans is None else points.scans:
            if case in side.scans:
                cause = f"{side.scans[case]} and {points.source} both give the scan {case}."
                fault = InputError(
                    cause, "Keep one. If they are different algorithms or annotators, give each separately."
                )
                if points.scans is not None:
                    raise fault
                side.faults.setdefault(case, []).append(fault)
            side.scans[case], side.folds[case] = points.source, fold

    def _frame(self, side: Side, points: Points) -> str:
        side.states_frame |= bool(points.stated or self.flag)
        if points.stated:
            if self.flag not in (None, points.stated):
                cause = f"{side.name} has files that state {points.stated}, so {self.flag} is not applied to those."
                side.warnings.append(Problem("warning", cause, "If they state it wrongly, correct their headers."))
            return points.stated
        frame = self.flag or (self.table_frame if points.is_table else None) or points.usual
        if points.is_table:
            side.table_frame = frame
        return frame


def scan_of(file: File, stem: str, known: Collection[str]) -> str:
    """By the file's name, with or without what VISCERAL and others add to it; or else by its folder's."""
    stem = volume_stem(stem) or stem
    visceral = _VISCERAL.fullmatch(stem)
    names = [stem, _ENDING.sub("", stem), *([visceral["case"]] if visceral else []), *file.parts[-2::-1]]
    return next((name for name in names if name in known), visceral["case"] if visceral else stem)


def find_points(
    path: Path, known: Collection[str], number: str, *, lone: bool, version_1: bool = False
) -> tuple[list[Found], list[Problem]]:
    """An unreadable file makes its scan invalid, unless that has a better file. One without a scan is ignored."""
    everything = list_files(path)
    if is_single(path) and _is_volume(everything[0]):
        raise _volumes_refusal(path)
    stems = {
        file: points_stem(file.name) or _PARQUET.sub("", file.name)
        for file in everything
        if is_single(path) or points_stem(file.name) or _PARQUET.search(file.name)
    }
    uses, found, uncertain = Counter(stems.values()), list[Found](), list[Found]()
    for file, stem in stems.items():
        scan = scan_of(file, stem, known)
        if scan not in known and uses[stem] > 1 and file.parts[1:]:  # a folder for each scan
            scan = file.parts[-2]
        try:
            points = read_points(file, number, prefers_mm=not version_1)
        except InputError as error:
            may_hold_any_scan = scan not in known and _TABLE.search(file.name) and not isinstance(error, NotPointsError)
            holds_its_boxes = isinstance(error, BoxesError) and _is_a_scans(file, scan, known) and not version_1
            if lone or may_hold_any_scan or holds_its_boxes:
                raise
            points = Points(str(file), faults=[("", error)], is_blank=True)
        is_sure = is_single(path) or not points.is_blank or _SLICERS.search(file.name)
        (found if is_sure else uncertain).append((file, points, scan))
    if any(points.scans is not None for _, points, _ in found):
        beside = [one for one in found if one[1].is_table and one[1].scans is None and one[2] not in known]
        found, uncertain = [one for one in found if not any(one is other for other in beside)], uncertain + beside
    return _with_uncertain_files(path, found, uncertain, known)


def _is_volume(file: File) -> bool:
    return volume_stem(file.name) is not None and not file.name.casefold().endswith(PICTURES)


def _volumes_refusal(name: object) -> InputError:
    readers = " or ".join(rules.name for rules in RULES.values() if rules.reads_maps)
    points = f"Give {FORMATS} files; a table needs a header: case,x,y,z."
    mend = Message("To score detection maps against lesion masks, pass {rules} {}.", readers, for_entrants=points)
    return InputError(f"{name} holds volumes, and no list of points.", mend)


def _is_a_scans(file: File, scan: str, known: Collection[str]) -> bool:
    """A truth without a list of cases knows no scans yet, and any of its files may be one's."""
    return not known or (scan in known and (scan in file.name or bool(_SLICERS.search(file.name))))


def _with_uncertain_files(
    path: Path, found: list[Found], uncertain: list[Found], known: Collection[str]
) -> tuple[list[Found], list[Problem]]:
    given = {name for _, points, scan in found for name in ([scan] if points.scans is None else points.scans)}
    by_file, passed_over = not any(points.scans is not None for _, points, _ in found), []
    for file, points, scan in uncertain:
        is_table = bool(_TABLE.search(file.name))
        is_empty_table = is_table and points.is_blank and not points.faults and by_file
        if scan not in given and (is_empty_table or (scan in known and (is_table or scan in file.name))):
            found.append((file, points, scan))
            given.add(scan)
        elif is_table or not (scan in given or _PROSE.match(file.name) or ".json" in file.name.casefold()):
            passed_over.append(file)
    if not found:
        if any(map(_is_volume, list_files(path))):
            raise _volumes_refusal(path)
        reason = next((f" {fault.cause}" for _, points, _ in uncertain for _, fault in points.faults), "")
        raise InputError(
            f"{path} holds no list of points.{reason}", f"Give {FORMATS} files; a table needs a header: case,x,y,z."
        )
    cause = f"{some(passed_over, 3)}: ignored, because no points of a scan were found."
    mend = "If that is wrong, save it as CSV with the columns case, x, y and z."
    return found, [Problem("warning", cause, mend)] if passed_over else []
