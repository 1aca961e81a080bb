"""A table has a row for each point.

- **Scan.** Names are text. An extension such as `.mhd` is removed.
- **Coordinates.** The heading may end in `mm`. If a table has both `x` and `x_mm`, the second is read.
- **Size.** The heading may also be `diam`, and may start with `lesion`, `nodule` or `tumor`. Sizes are in mm, or in cm
  if the heading ends in `cm`. An empty cell, 0 or a negative number means that the size is not stated.
- **Score.** Higher means more certain. If the table has none of the usual headings, a single heading such as
  `likelihood`, `logit`, `objectness`, `y_score`, `pred_prob` or `nodule_probability` is used.
- **Site.** Any name is allowed. Letter case, full-width letters and a final full stop are ignored.
- **Name or label.** A `label` or `name` that repeats is taken to be a class, and is only read as a site.

A row with a scan and nothing else, or only `NA`, says that the scan has no points. In the truth, so does a row whose
coordinates and size are all 0, or all -1.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError, some
from fairmark.core.limits import MAX_COORDINATE
from fairmark.core.names import bare
from fairmark.io.arguments import is_frame
from fairmark.io.numbers import is_empty, parse_numbers
from fairmark.io.sheets import Sheet, sheet_of
from fairmark.io.typos import tidy
from fairmark.io.volumes import volume_stem
from fairmark.tasks.detection.points.headings import box_columns, boxes_error, names_a_score, other_units_error
from fairmark.tasks.detection.points.labels import site_in
from fairmark.tasks.detection.points.rows import AXES, LPS, MOST_FAULTS, RAS, Points, bad_number, translated

# What each column may be called, best first. A size or a coordinate may end in mm.
HEADINGS = {
    "case": (
        *("case", "caseid", "seriesuid", "seriesinstanceuid", "seriesid", "scan", "scanid", "volumeid"),
        *("image", "imageid", "filename", "file", "patient", "patientid", "subject", "subjectid"),
    ),
    "diameter": ("diameter",),
    "radius": ("radius",),
    "score": ("score", "probability", "confidence", "prob", "conf"),
    "site": ("site", "organ"),
    "name": ("lesion", "lesionid", "mark", "markid"),
    "label": ("label", "name"),
}
# The names of the three coordinates, with the system that they state and the one that they usually mean.
_COORDINATES = {
    ("coordx", "coordy", "coordz"): (None, LPS),
    AXES: (None, RAS),
    ("r", "a", "s"): (RAS, RAS),
    ("l", "p", "s"): (LPS, LPS),
}
_NOT_GIVEN = ["", "NA"]  # NaN is not among them: a model that fails writes that


def _plain(heading: str) -> str:
    return bare(tidy(heading)).removesuffix("mm")


def is_header(cells: Iterable[str]) -> bool:
    headings = set(map(_plain, cells))
    return any(headings.issuperset(names) for names in _COORDINATES)


def no_header(source: str, headings: Iterable[str], kind: type[InputError] = InputError) -> InputError:
    headings = list(headings)
    if boxes := box_columns(heading.strip(' "')[:30] for heading in headings):
        return boxes_error(source, boxes)
    return other_units_error(source, headings, kind) or kind(
        f"{source} has no columns called x, y and z, or coordX, coordY and coordZ: it starts with "
        f"{some(heading[:30] for heading in headings) or 'nothing'}.",
        "Name the columns in the first row, such as case,x,y,z. For points in a plane, add a column z of zeros.",
    )


def read_table(sheet: Sheet, number: str, *, prefers_mm: bool = True) -> Points:
    # Of x and x_mm, the second is the one that is known to be in millimetres.
    by_preference = sorted(sheet.columns, key=lambda heading: prefers_mm and not bare(heading).endswith("mm"))
    spelled = {_plain(heading): heading for heading in reversed(by_preference)}
    axes = next((names for names in _COORDINATES if spelled.keys() >= set(names)), None)
    if axes is None:
        raise no_header(sheet.source, sheet.columns)
    roles = {role: spelled[name] for role, name in zip(AXES, axes, strict=True)}
    roles |= {role: spelled[name] for role, names in HEADINGS.items() for name in reversed(names) if name in spelled}
    if "score" not in roles and len(scores := list(filter(names_a_score, sheet.columns))) == 1:
        roles["score"] = scores[0]
    stated, usual = _COORDINATES[axes]
    points = Points(sheet.source, stated=stated, usual=usual, is_table=True, unit=sheet.unit, delimiter=sheet.delimiter)
    points.warnings += sheet.footer.problems()
    if "case" in roles:
        sheet = _without_subtotals(sheet, roles["case"], points)
    blank = pl.repeat("", len(sheet), eager=True)
    cells = {role: sheet.columns[roles[role]] if role in roles else blank for role in (*AXES, *HEADINGS)}
    cases = blank
    if "case" in roles:
        cases = _cases(sheet, cells["case"])
        points.scans = cases.unique(maintain_order=True).to_list()

    size = "radius" if "radius" in roles and "diameter" not in roles else "diameter"
    # A row that gives nothing but its scan says that the scan has no point.
    usable = np.any([(~cells[role].is_in(_NOT_GIVEN)).to_numpy() for role in (*AXES, size)], axis=0)
    numbers = _numbers(sheet, {r: roles[r] for r in (*AXES, size if number == "diameter" else number) if r in roles})
    for role, values in numbers.items():
        wrong = ~np.isfinite(values) | ((np.abs(values) > MAX_COORDINATE) & (role != "score"))
        if role not in AXES and wrong.any():
            wrong &= ~is_empty(cells[role]).to_numpy() if role == size else not cells[role].is_in(_NOT_GIVEN).all()
        rows = np.flatnonzero(wrong & usable)
        firsts = rows[cases.gather(rows).arg_unique().to_numpy()]  # every scan with a fault must be known
        for row in np.union1d(rows[:MOST_FAULTS], firsts).tolist():
            fault = bad_number(sheet.place(row), roles[role], cells[role][row], too_far=bool(np.isfinite(values[row])))
            points.faults.append((cases[row], fault))
        usable = usable & ~wrong
    if "radius" in numbers:
        numbers["diameter"] = 2 * numbers.pop("radius")
    sites = cells["site"] if "site" in roles else translated(cells["label"], site_in)
    columns = {"case": cases, "line": sheet.lines, "label": _labels(cells, stated), "site": sites}
    columns |= {name: pl.Series(values, nan_to_null=True) for name, values in numbers.items()}
    points.rows = pl.concat([points.rows, pl.DataFrame(columns).filter(pl.Series(usable))], how="diagonal")
    names = [roles[role] for role in ("name", "label") if role in roles]
    used = {heading for role, heading in roles.items() if role != "score" or number == "score"}
    others = [heading for heading in sheet.columns if heading and heading not in used]
    points.names, points.others = (
        {heading: sheet.columns[heading].filter(pl.Series(usable)) for heading in group} for group in (names, others)
    )
    return points


def _without_subtotals(sheet: Sheet, heading: str, points: Points) -> Sheet:
    """Drop totals and ruled lines among the rows. A lower-case `sum` stays, as it may be a scan's name."""
    pattern = r"^((?i:(grand |sub)?totals?)|Sum|Mean|Median|Average|SUM|MEAN|[`~=-]{3,})$"
    footers = sheet.columns[heading].str.contains(pattern)
    if not footers.any():
        return sheet
    row = footers.arg_true()[0]
    points.warn(f"{sheet.place(row)}: '{sheet.columns[heading][row]}' is ignored.", "If it is a scan, rename it.")
    return sheet.filter(~footers)


def _cases(sheet: Sheet, cells: pl.Series) -> pl.Series:
    if (cells == "").any():
        raise InputError(f"{sheet.place((cells == '').arg_true()[0])}: the scan has no name.", "Fill it in.")
    return translated(cells, lambda name: volume_stem(name) or name)


def _numbers(sheet: Sheet, roles: Mapping[str, str]) -> dict[str, Floats]:
    """NaN for whatever is not one. A decimal comma in one column shows what a comma means in the others."""
    cells, place = sheet.cells(list(roles.values()))
    numbers = parse_numbers(cells, sheet.delimiter, place)[0].to_numpy()
    return dict(zip(roles, numbers.reshape(len(roles), -1), strict=True))


def _labels(cells: Mapping[str, pl.Series], stated: str | None) -> pl.Series:
    """Outside Slicer's export, a column called label may as well hold a class, and then names no point."""
    labels = cells["label"]
    if labels.str.contains(r"(?i)_\d+_(C|D\d)$").any():
        return labels
    return labels if (stated or labels.is_unique().all()) and (cells["name"] == "").all() else cells["name"]


def read_memory(name: str, data: Any, fourth: str) -> Points:
    """A data frame, or rows of x, y, z by case. `fourth` is the further number: a diameter or a score."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):  # a sheet leaves out the columns that hold lists
        nested = [heading for heading, kind in data.collect_schema().items() if kind.is_nested()]
        if boxes := box_columns(nested):
            raise boxes_error(name, boxes)
    if is_frame(data):
        return read_table(sheet_of(name, data), fourth)
    mend = f"Give a path, a data frame, or a dict by case of rows of x, y, z and perhaps the {fourth}."
    if not isinstance(data, Mapping):
        raise InputError(f"{name} is a {type(data).__name__}.", mend)
    cases, blocks = [], [np.zeros((0, 4), object)]
    for case, given in data.items():
        try:
            rows = np.asarray(given, float)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{name}[{case!r}] is not rows of numbers ({error}).", mend) from None
        if rows.size and (rows.ndim != 2 or rows.shape[1] not in (3, 4)):
            hint = " Boxes are not scored: give their centres, or use score_boxes." * (rows.shape[-1:] in ((6,), (7,)))
            raise InputError(f"{name}[{case!r}] has the shape {rows.shape}.", mend + hint)
        blocks.append(np.full((len(rows) or 1, 4), "", object))
        if rows.size:
            blocks[-1][:, : rows.shape[1]] = rows.astype(str)
        cases += [str(case)] * len(blocks[-1])
    columns = [cases, *np.concatenate(blocks).T.tolist()]
    table = pl.DataFrame(columns, dict.fromkeys(["case", *AXES, fourth], pl.String), orient="col")
    return read_table(sheet_of(name, table), fourth)
