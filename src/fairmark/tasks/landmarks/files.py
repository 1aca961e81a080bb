"""The truth and each submission can be a file, a folder or a zip. They do not need to have the same format.

- **A long table** (many cases): `case,landmark,x,y`, and `z` in 3D.
- **A wide table** (many cases): `case,sella_x,sella_y,...`. The headings may also look like `x_sella`, `Sella X` or
  `x1,y1`.
- **A table without `case`** (one case): `landmark,x,y`, or Slicer's exported `label,l,p,s` or `label,r,a,s`.
- **Rows of two or three numbers** (one case): points without names, which are numbered from 1. Both sides must have the
  same number of them.
- **`.fcsv`, `.mrk.json`** (one case): 3D Slicer's point lists, as for detection.
- **In Python** (one case or many): a data frame, an array by case, landmark and axis, or dicts by case and landmark.

A file with one case is named after that case, or lies in a folder that is. Its name may have an ending such as
`_landmarks` or `_pred`. If each side is a single such file, the names do not matter.

An array must have the same cases as the truth, in the same order. It cannot be scored against a truth that names its
cases.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.errors import InputError, Problem, some
from fairmark.io.sources import File, is_single, list_files
from fairmark.io.text import read_text
from fairmark.io.volumes import volume_stem
from fairmark.tasks.detection.points import FORMATS, points_stem, read_points
from fairmark.tasks.detection.points.rows import AXES, NotPointsError
from fairmark.tasks.detection.points.slicer import header_of
from fairmark.tasks.landmarks.limits import MAX_LANDMARK_BYTES
from fairmark.tasks.landmarks.memory import read_memory
from fairmark.tasks.landmarks.points import MM, PointList
from fairmark.tasks.landmarks.tables import read_table

_ENDING = re.compile(
    r"(?<=.)[_.-](landmarks?|keypoints|points|afids|fiducials|gt|truth|pred(ictions?)?)$", re.IGNORECASE
)
_ANSWER = re.compile(r"\.([ct]sv|xlsx|fcsv|mrk\.json)(\.\w+)?$", re.IGNORECASE)  # never a side file
_PROSE = re.compile(r"readme|licen[sc]e|notes?\b|log\b|stdout|stderr", re.IGNORECASE)
_START = 2**16  # characters in which a header is sought


@dataclass
class Side:
    lists: list[PointList] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    is_one_case: bool = False  # a lone list, whose name need not be its case's

    @property
    def folds(self) -> dict[str, str]:
        return {case: points.fold for points in self.lists for case in points.case_names}


def read_side(name: str, parts: Mapping[str, Any], known: Collection[str] = ()) -> Side:
    side = Side()
    for fold, part in parts.items():
        lists = _read_path(part, known, side) if isinstance(part, Path) else [read_memory(name, part)]
        side.lists += [replace(points, fold=fold) for points in lists]
    sources: dict[str, str] = {}
    for points in side.lists:
        side.warnings += points.warnings
        for case in points.case_names:
            if case in sources:
                raise InputError(
                    f"{sources[case]} and {points.source} both give the case {case}.",
                    "Keep one. If they are different algorithms or raters, give each separately.",
                )
            sources[case] = points.source
    is_lone = all(not isinstance(part, Path) or is_single(part) for part in parts.values())
    side.is_one_case = is_lone and len(side.lists) == 1 and side.lists[0].cases is None
    return side


def _read_path(path: Path, known: Collection[str], side: Side) -> list[PointList]:
    stems = {file: points_stem(file.name) for file in list_files(path)}
    uses, lists, faults = Counter(stems.values()), [], dict[File, InputError]()
    for file, stem in stems.items():
        if stem is None and not is_single(path):
            continue
        case = _case_of(file, stem or file.name, known, is_shared=uses[stem] > 1)
        try:
            points = read_file(file)
        except InputError as error:
            is_other = isinstance(error, NotPointsError) or _PROSE.match(file.name)
            if is_single(path) or not is_other or (_ANSWER.search(file.name) and case in known):
                raise
            faults[file] = error
            continue
        if len(points.lines) or case in known or _ANSWER.search(file.name):
            lists.append(replace(points, case=case))
            side.paths.append(file.path)
    if not lists:
        reason = next((f" {fault.cause}" for fault in faults.values()), "")
        raise InputError(f"{path} holds no landmarks.{reason}", f"Give {FORMATS} files.")
    if passed_over := [file for file in faults if not _PROSE.match(file.name)]:
        cause = f"{some(passed_over, 3)}: ignored, because no coordinates were found."
        side.warnings.append(Problem("warning", cause, "If that is wrong, name the columns landmark, x and y."))
    return lists


def _case_of(file: File, stem: str, known: Collection[str], *, is_shared: bool) -> str:
    """By the file's name, with or without an ending such as _landmarks; or else by its folder's."""
    stem = volume_stem(stem) or stem
    short, folders = _ENDING.sub("", stem), file.parts[-2::-1]
    return next(
        (name for name in (stem, short, *folders) if name in known), folders[0] if is_shared and folders else short
    )


def read_file(file: File) -> PointList:
    """The content decides the format."""
    text = read_text(file, MAX_LANDMARK_BYTES)
    start = text[:_START].lstrip()
    if not start:
        return PointList(str(file), np.zeros((0, 2)), pl.Series(dtype=pl.Int64), pl.Series(dtype=pl.String))
    has_slicers_header = header_of(start).keys() & {"columns", "markupsfiducialfileversion"}
    if has_slicers_header or start.startswith(("{", "[")) or ".fcsv" in file.name.casefold():
        return _read_slicers(file)
    return read_table(str(file), text)


def _read_slicers(file: File) -> PointList:
    points = read_points(file, "score", one_scan=True)
    for _, fault in points.faults:
        raise fault
    return PointList(
        points.source,
        points.rows.select(AXES).to_numpy(writable=True),
        points.rows["line"],
        points.rows["label"],
        descriptions=points.others.get("desc"),
        unit=MM,
        system=points.stated or points.usual,
        row_noun=points.unit,
        warnings=points.warnings,
    )
