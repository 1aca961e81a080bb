"""All the points of the truth or of one submission, each with its scan and its coordinate system."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from fairmark.core.errors import InputError, Problem, some
from fairmark.core.names import modality_of
from fairmark.formats.points.rows import Points
from fairmark.formats.points.table import read_memory
from fairmark.formats.sources import is_single
from fairmark.tasks.detection.files import find_points

_HARMLESS = re.compile(r"defined|selected|visible|locked|description|index|unnamed.*", re.IGNORECASE)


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
    table_frame: str | None = None  # what its tables were taken to be in, for want of a statement


@dataclass(frozen=True)
class SideReader:
    known: Collection[str]  # scans
    shape: Callable[[Points], pl.DataFrame]  # makes lesions or marks of a file's points
    number: str  # what a point has beside its place: a diameter or a score
    flag: str | None = None  # the system of files that state none
    table_frame: str | None = None  # that of the truth's tables
    only_scan: str | None = None  # of a truth that is one scan

    def read(self, name: str, parts: Mapping[str, Any]) -> Side:
        side = Side(name)
        for fold, part in parts.items():
            lone = len(parts) == 1 and (not isinstance(part, Path) or is_single(part))
            if isinstance(part, Path):
                found, warnings = find_points(part, self.known, self.number, lone=lone)
                side.paths += [file.path for file, _, _ in found]
                side.warnings += warnings
                lists = [(points, scan) for _, points, scan in found]
            else:
                lists = [(read_memory(name, part, self.number), "scan")]
            for points, scan in lists:
                if lone and points.scans is None:
                    side.is_one_scan, scan = True, self._lone_scan(points, scan)
                self._add(side, points, scan, fold)
        return side

    def _lone_scan(self, points: Points, named: str) -> str:
        if self.only_scan is None or named in self.known:
            return named
        if modality_of(named) and modality_of(self.only_scan):
            cause = f"{points.source} is named for {named}, and is taken for {self.only_scan}."
            points.warn(cause, "Check that it is the right file.")
        return self.only_scan

    def _add(self, side: Side, points: Points, scan: str, fold: str) -> None:
        frame, rows = self._frame(side, points), self.shape(points)
        columns = {"file": pl.lit(points.source), "frame": pl.lit(frame)}
        if points.scans is None:
            columns["case"] = pl.lit(scan)
            unused = [name for name in points.unused if not _HARMLESS.fullmatch(name)]
            if unused and side.is_one_scan:
                cause = f"{points.source} has no column called case, so all its rows are of one scan."
                points.warn(cause, f"If {some(unused, 3)} names the scans, rename it.")
        side.rows.append(rows.with_columns(**columns))
        side.lists_scans |= points.scans is not None
        side.warnings += points.warnings
        for case, fault in points.faults:
            side.faults.setdefault(case or scan, []).append(fault)
        for case in [scan] if points.scans is None else points.scans:
            if case in side.scans:
                cause = f"{side.scans[case]} and {points.source} both give the scan {case}."
                fault = InputError(cause, "Keep one. If they are different algorithms or annotators, give each alone.")
                if points.scans is not None:
                    raise fault
                side.faults.setdefault(case, []).append(fault)
            side.scans[case], side.folds[case] = points.source, fold

    def _frame(self, side: Side, points: Points) -> str:
        if points.stated:
            if self.flag not in (None, points.stated):
                cause = f"{side.name} has files that state {points.stated}, so {self.flag} is not applied to those."
                side.warnings.append(Problem("warning", cause, "If they state it wrongly, correct their headers."))
            return points.stated
        frame = self.flag or (self.table_frame if points.is_table else None) or points.usual
        if points.is_table:
            side.table_frame = frame
        return frame
