"""Which files of a folder hold points, and of which scan."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from fairmark.core.errors import InputError, Problem, some
from fairmark.core.names import VISCERAL_VOLUME
from fairmark.formats.points import FORMATS, points_stem, read_points
from fairmark.formats.points.rows import NotPointsError, Points
from fairmark.formats.sources import File, is_single, list_files
from fairmark.formats.volumes import volume_stem

_VISCERAL = re.compile(rf"{VISCERAL_VOLUME}(_.*)?", re.IGNORECASE)
_ENDING = re.compile(r"[_.-](lesions|marks|mask|roi)(_\d+)?$", re.IGNORECASE)
_SLICERS = re.compile(r"\.(fcsv|mrk\.json)(\.\w+)?$", re.IGNORECASE)
_TABLE = re.compile(r"\.([ct]sv(\.\w+)?|xlsx)$", re.IGNORECASE)
_PARQUET = re.compile(r"\.parquet$", re.IGNORECASE)  # not read, but not to be passed over in silence
_PROSE = re.compile(r"readme|licen[sc]e|notes?\b|log\b|err|stdout|stderr", re.IGNORECASE)

Found = tuple[File, Points, str]  # with the scan, for points that name none


def scan_of(file: File, stem: str, known: Collection[str]) -> str:
    """By the file's name, with or without what VISCERAL and others add to it; or else by its folder's."""
    stem = volume_stem(stem) or stem
    visceral = _VISCERAL.fullmatch(stem)
    names = [stem, _ENDING.sub("", stem), *([visceral["case"]] if visceral else []), *file.parts[-2::-1]]
    return next((name for name in names if name in known), visceral["case"] if visceral else stem)


def find_points(path: Path, known: Collection[str], number: str, *, lone: bool) -> tuple[list[Found], list[Problem]]:
    """A file that cannot be read costs its scan, if it has one and no better file. Otherwise it is a side file."""
    everything = list_files(path)
    stems = {
        file: points_stem(file.name) or _PARQUET.sub("", file.name)
        for file in everything
        if is_single(path) or points_stem(file.name) or _PARQUET.search(file.name)
    }
    uses, found, doubtful = Counter(stems.values()), list[Found](), list[Found]()
    for file, stem in stems.items():
        scan = scan_of(file, stem, known)
        if scan not in known and uses[stem] > 1 and file.parts[1:]:  # a folder for each scan
            scan = file.parts[-2]
        try:
            points = read_points(file, number)
        except InputError as error:
            # A damaged table may hold any scan.
            if lone or (scan not in known and _TABLE.search(file.name) and not isinstance(error, NotPointsError)):
                raise
            points = Points(str(file), faults=[("", error)], is_blank=True)
        is_sure = is_single(path) or not points.is_blank or _SLICERS.search(file.name)
        (found if is_sure else doubtful).append((file, points, scan))
    if any(points.scans is not None for _, points, _ in found):
        beside = [one for one in found if one[1].is_table and one[1].scans is None and one[2] not in known]
        found, doubtful = [one for one in found if not any(one is other for other in beside)], doubtful + beside
    return _with_the_doubtful(path, found, doubtful, known)


def _with_the_doubtful(
    path: Path, found: list[Found], doubtful: list[Found], known: Collection[str]
) -> tuple[list[Found], list[Problem]]:
    given = {name for _, points, scan in found for name in ([scan] if points.scans is None else points.scans)}
    by_file, passed_over = not any(points.scans is not None for _, points, _ in found), []
    for file, points, scan in doubtful:
        is_table = bool(_TABLE.search(file.name))
        is_empty_table = is_table and points.is_blank and not points.faults and by_file
        if scan not in given and (is_empty_table or (scan in known and (is_table or scan in file.name))):
            found.append((file, points, scan))
            given.add(scan)
        elif is_table or not (scan in given or _PROSE.match(file.name) or ".json" in file.name.casefold()):
            passed_over.append(file)
    if not found:
        reason = next((f" {fault.cause}" for _, points, _ in doubtful for _, fault in points.faults), "")
        raise InputError(
            f"{path} holds no list of points.{reason}", f"Give {FORMATS} files; a table needs a header: case,x,y,z."
        )
    cause = f"{some(passed_over, 3)}: passed over, as no scan's points."
    mend = "If that is wrong, save it as CSV with the columns case, x, y and z."
    return found, [Problem("warning", cause, mend)] if passed_over else []
