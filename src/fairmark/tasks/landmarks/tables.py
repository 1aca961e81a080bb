"""In a table, `col` is x and `row` is y. An extension such as `.png` is removed from the name of a case.

A column of the truth that has one value for each case, such as `patient`, is a stratum. These faults are refused:

- A landmark that appears twice in a case, a coordinate that is not a number, or 2D points against 3D points.
- A true point with 0 in a column such as `visible`. Delete the row, or delete the column.
- `x,y` next to columns such as `pred_x` or `gt_x`, because it is unclear which position is meant.
- A first row `0,1`, which could be a point or the header that pandas writes.
- Cases numbered from 1, if the truth numbers them from 0.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError, some
from fairmark.core.limits import MAX_COORDINATE
from fairmark.core.names import bare
from fairmark.io.numbers import is_empty, parse_numbers
from fairmark.io.sheets import Sheet, parse_sheet
from fairmark.io.tables import COMMENT, find_header, without_markup
from fairmark.io.volumes import volume_stem
from fairmark.tasks.detection.points.rows import NotPointsError, stated_system, translated
from fairmark.tasks.detection.points.slicer import header_of
from fairmark.tasks.detection.points.table import HEADINGS
from fairmark.tasks.landmarks.columns import Axes, find_axes, is_header, unit_named
from fairmark.tasks.landmarks.limits import check_size
from fairmark.tasks.landmarks.points import PointList

# What each column may be called, best first.
_PEOPLE = tuple(name for name in HEADINGS["case"] if name.startswith(("patient", "subject")))
CASE_HEADINGS = (
    *(name for name in HEADINGS["case"] if name not in _PEOPLE),
    *("casename", "imagename", "imagefile", "imagepath", "img", "imgname", "path", "pair", *_PEOPLE),
)
LANDMARK_HEADINGS = (
    *("landmark", "landmarkname", "landmarkid", "keypoint", "keypointname", "keypointid"),
    *("fiducial", "afid", "point", "pointname", "pointid"),
)
EITHER_HEADINGS = ("label", "name", "id", "")  # a landmark or a case, by what else the table has
_NUMBER = re.compile(r"[+\u2212-]?(\d+([.,]\d*)?|\.\d+)(e[+-]?\d+)?|nan", re.IGNORECASE)
_START = 2**16  # characters in which a header is sought
_NO = ["0", "0.0", "false", "no"]


def read_table(source: str, text: str) -> PointList:
    start = text[:_START].lstrip()
    if start.startswith("#") and is_header(re.split(r"[,;\t|]", start.partition("\n")[0])):  # as NumPy writes a header
        text = text.replace("#", " ", 1)
    points = _bare_rows(source, without_markup(text)) or read_sheet(parse_sheet(source, text, is_header))
    return _with_stated_system(points, start)


def _with_stated_system(points: PointList, start: str) -> PointList:
    if stated := header_of(start).get("coordinatesystem"):
        points.system = stated_system(points.source, stated)
    return points


def _is_bare_row(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return len(filled) in (2, 3) and all(map(_NUMBER.fullmatch, filled))


def _bare_rows(source: str, text: str) -> PointList | None:
    """None unless the first row is two or three numbers."""
    lines = enumerate(text[:_START].split("\n"), 1)
    number, first = next(
        ((n, line) for n, line in lines if line.strip(' ,;\t"')[:2] not in ("", "#", COMMENT)), (0, "")
    )
    if "," not in first and _is_bare_row(first.split()):
        text = re.sub(r"(?m)^[ \t]+", "", re.sub(r"(?<=[^\s#])[ \t]+(?=\S)", "\t", text))
    rows = find_header(source, text[:_START].rpartition("\n")[0] or text, _is_bare_row)[1]
    if not (rows and rows[0].line == number and _is_bare_row(rows[0].cells)):
        return None
    if list(filter(None, rows[0].cells)) in (["0", "1"], ["0", "1", "2"]):
        cause = f"{source}, line {number} may be a point, or the numbers that pandas gives to columns without names."
        raise InputError(cause, "Name the columns in the first row, such as x,y.")
    points = read_sheet(parse_sheet(source, text, _is_bare_row, headings="xyz"[: sum(map(bool, rows[0].cells))]))
    if len(numbers := points.positions[:, 0]) > 2 and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all():
        cause = f"{source} has no header, and its first column may be x or the landmarks' numbers."
        raise InputError(cause, "Name the columns in the first row, such as landmark,x,y.")
    return points


def read_sheet(sheet: Sheet) -> PointList:
    if not (found := find_axes(sheet.source, list(sheet.columns))):
        raise NotPointsError(
            f"{sheet.source} has no columns of coordinates: it starts with {some(h[:30] for h in sheet.columns)}.",
            "Name the columns in the first row, such as case,landmark,x,y, or case,sella_x,sella_y.",
        )
    used = {heading for axes in found for heading in axes.headings}
    spelled = {bare(heading): heading for heading in reversed(sheet.columns) if heading not in used}
    case, landmark = (
        next((spelled[n] for n in names if n in spelled), None) for names in (CASE_HEADINGS, LANDMARK_HEADINGS)
    )
    either = [spelled[name] for name in EITHER_HEADINGS if name in spelled and not _is_row_index(sheet, spelled[name])]
    is_wide = bool(found[0].landmark) and landmark is None
    if len(found) > 1 and not is_wide:
        cause = f"{sheet.source} has several positions in a row: {some(axes.headings[0] for axes in found)}."
        raise InputError(cause, "Keep one, and call its columns x and y.")
    if len({(len(axes.headings), axes.unit) for axes in found}) > 1:
        odd = next(axes for axes in found if (len(axes.headings), axes.unit) != (len(found[0].headings), found[0].unit))
        cause = f"{sheet.source} has {some(found[0].headings)}, but {some(odd.headings)}."
        raise InputError(cause, "Give every landmark the same coordinates, in one unit.")
    if not is_wide and landmark is None and either:
        landmark = either.pop(0)
    # A further id names the cases only where there must be several.
    if (
        case is None
        and either
        and (is_wide or (landmark is not None and sheet.columns[landmark].is_duplicated().any()))
    ):
        case = either[-1] if is_wide and either[0] == spelled.get("label") else either[0]
    points = _points(sheet, found, case, landmark, is_wide=is_wide)
    if points.names is None:
        _refuse_unread_names(points)
    return _with_further_columns(points)


def _refuse_unread_names(points: PointList) -> None:
    """Points must not be matched in order where some column tells them apart."""
    cases = points.case_column
    for heading, cells in points.others.items() if cases.is_duplicated().any() else ():
        is_distinct = pl.DataFrame({"case": cases, "value": cells}).is_unique().all()
        if is_distinct and not cells.str.contains(r"^-?\d*[.,]\d").any():
            raise InputError(
                f"{points.source} has no column called landmark, and {heading} may name the landmarks or the cases.",
                "Call it landmark or case. To match the points by their order, delete it.",
            )


def _is_row_index(sheet: Sheet, heading: str) -> bool:
    """An unnamed column that counts up. With gaps or in another order, its numbers tell which point a row is."""
    cells = sheet.columns[heading]
    numbers = cells.cast(pl.Int64, strict=False)
    is_padded = cells.str.contains(r"^0\d").any()  # 001 is a name
    return not (heading or is_padded or numbers.has_nulls()) and bool((numbers.diff() == 1).all())


def _points(sheet: Sheet, found: Sequence[Axes], case: str | None, landmark: str | None, *, is_wide: bool) -> PointList:
    cases = None if case is None else translated(sheet.columns[case], lambda name: volume_stem(name) or name)
    if cases is not None and (cases == "").any():
        raise InputError(f"{sheet.place((cases == '').arg_true()[0])}: the case has no name.", "Fill it in.")
    if is_wide:
        check_size(sheet.source, len(sheet), len(found))
    rows = np.repeat(np.arange(len(sheet)), len(found))
    names = None if landmark is None else sheet.columns[landmark]
    if is_wide:
        names = pl.Series([axes.landmark for axes in found]).gather(np.tile(np.arange(len(found)), len(sheet)))
    used = {case, landmark, *(heading for axes in found for heading in axes.headings)}
    others = {
        heading: cells.gather(rows) for heading, cells in sheet.columns.items() if heading and heading not in used
    }
    return PointList(
        sheet.source,
        _positions(sheet, found),
        sheet.lines.gather(rows),
        names,
        cases=None if cases is None else cases.gather(rows),
        descriptions=None
        if is_wide
        else next((c for h, c in others.items() if bare(h) in ("description", "desc")), None),
        unit=found[0].unit,
        system=found[0].system,
        row_noun=sheet.unit,
        others=others,
        delimiter=sheet.delimiter,
        warnings=list(sheet.footer.problems()),
    )


def _positions(sheet: Sheet, found: Sequence[Axes]) -> Floats:
    """[point, axis]. A point that is not placed has no coordinate at all."""
    shape = len(found), len(found[0].headings), len(sheet)
    cells, place = sheet.cells([heading for axes in found for heading in axes.headings])
    parsed, wrong = parse_numbers(cells, sheet.delimiter, place)
    numbers = parsed.to_numpy()
    for cell in [*wrong, *np.flatnonzero(np.abs(numbers) > MAX_COORDINATE)[:1].tolist()][:1]:
        fault = "is not a number" if wrong else f"is past the limit of {MAX_COORDINATE:,}"
        mend = "Give a coordinate, or leave the landmark's cells empty."
        raise InputError(f"{place(cell)}: '{cells[cell][:40]}' {fault}.", mend)
    unknown = np.isnan(numbers).reshape(shape)
    for cell in np.flatnonzero(unknown & ~unknown.all(axis=1, keepdims=True))[:1].tolist():
        mend = "Give all of them, or none. For points in a plane, delete the column z."
        raise InputError(f"{place(cell)} has no number, though the point has other coordinates.", mend)
    return numbers.reshape(shape).transpose(2, 0, 1).reshape(-1, shape[1]).copy()


def _with_further_columns(points: PointList) -> PointList:
    """Those that say what the coordinates mean."""
    for heading, cells in points.others.items():
        name = bare(heading)
        if name == "defined":  # of Slicer's export
            points.positions[cells.str.to_lowercase().is_in(_NO).to_numpy()] = np.nan
        elif re.fullmatch(r"(coord(inate)?s?)?(units?|system)", name):
            values = cells.filter(~is_empty(cells)).str.to_uppercase().unique(maintain_order=True).to_list()
            place = f"{points.source}, column {heading}"
            if values[1:]:
                raise InputError(f"{place} holds {some(values)}.", "Use one unit and one coordinate system in a file.")
            if values and values[0] in ("RAS", "LPS"):
                points = replace(points, system=values[0])
            elif values and name != "system":
                points = replace(points, unit=unit_named(values[0].lower(), place))
    return points


def refuse_hidden_points(points: PointList) -> None:
    """For the truth. In Slicer's export, `visible` says only whether a point was displayed."""
    for heading, cells in points.others.items() if points.system is None else ():
        if re.fullmatch(r"(is)?(visible|visibility|vis|v|present|exists|annotated|valid)", bare(heading)):
            hidden = cells.str.to_lowercase().is_in(_NO).to_numpy() & ~np.isnan(points.positions[:, 0])
            for point in np.flatnonzero(hidden)[:1].tolist():
                raise InputError(
                    f"{points.place(point)}: {heading} is {cells[point]}, so the landmark may not be meant to count.",
                    f"Delete such rows. If they count, delete the column {heading}.",
                )
