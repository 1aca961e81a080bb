"""3D Slicer's point lists: .fcsv, in the old layout that VISCERAL uses and in the new one, and .mrk.json."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from fairmark.core.errors import InputError, count, some
from fairmark.core.limits import MAX_COORDINATE
from fairmark.core.names import bare
from fairmark.io.tables import records
from fairmark.tasks.detection.points.rows import (
    AXES,
    LPS,
    RAS,
    SCHEMA,
    BoxesError,
    NotPointsError,
    Points,
    bad_number,
    stated_system,
)

_COMMENT = re.compile(r'^[ \t"]*#(.*)', re.MULTILINE)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_WHOLE = re.compile(r"-?\d+")
_OLD = ("label", *AXES)
_NEW = ("id", *AXES, "ow", "ox", "oy", "oz", "vis", "sel", "lock", "label")
_MILLIMETRES = {"mm": 1.0, "um": 0.001, "\u00b5m": 0.001}

_Row = tuple[int, str, str, float, float, float, float | None, float | None]


def header_of(text: str) -> dict[str, str]:
    """The settings in a file's comments, such as `# CoordinateSystem = LPS`. A spreadsheet may have padded them."""
    settings = (comment.partition("=") for comment in _COMMENT.findall(text))
    return {bare(name): value.strip(' ",;\t') for name, _, value in reversed(list(settings))}


def read_fcsv(source: str, text: str, number: str) -> Points:
    header, points = header_of(text), Points(source)
    if "coordinatesystem" in header:
        points.stated = stated_system(source, header["coordinatesystem"])
    version = [int(part) for part in re.findall(r"\d{1,9}", header.get("markupsfiducialfileversion", ""))]
    points.usual = LPS if version >= [4, 11] else RAS
    text = _COMMENT.sub("", text)
    first = text.lstrip().partition("\n")[0]
    delimiter = next((mark for mark in ";\t" if first.count(mark) >= 3), ",")
    columns = [bare(name) for name in re.split(r"[,;\t]", header["columns"])] if "columns" in header else []
    rows, unplaced, split_up = [], [], []
    others = {name: list[str]() for name in columns if name and name not in (*_NEW, "site", number)}
    for line, record in records(source, text, delimiter):
        cells = [cell.strip() for cell in record]
        if not any(cells) or cells[:4] == columns[:4]:
            continue
        named = dict(zip(columns or (_NEW if len(cells) >= len(_NEW) else _OLD), cells, strict=False))
        if all(named.get(axis) == "" for axis in AXES):
            unplaced.append(line)
            continue
        try:
            if columns and len(cells) > len(columns) + 2 and not any("." in cell for cell in cells[1:4]):
                raise InputError(
                    f"{points.place(line)} has {len(cells)} cells for {len(columns)} columns.",
                    "Write numbers with a decimal point, and put quotation marks around text that holds a comma.",
                )
            rows.append(_fcsv_row(points.place(line), line, named, number))
            for name, column in others.items():
                column.append(named.get(name, ""))
        except InputError as error:
            points.faults.append(("", error))
        if not columns and 7 <= len(cells) < len(_NEW) and all(_WHOLE.fullmatch(cell) for cell in cells[1:7]):
            split_up.append(line)
    if split_up and len(split_up) == len(rows):
        cause = f"{points.place(split_up[0])} has six whole numbers, as if its coordinates had decimal commas."
        points.warn(cause, "The first three are read as x, y and z. Write numbers with a decimal point.")
    points.others = {name: pl.Series(column, dtype=pl.String) for name, column in others.items()}
    points.delimiter = delimiter
    labels = [row[1] for row in rows]
    numbered = any(labels == list(map(str, range(first, first + len(labels)))) for first in (0, 1))
    if not (columns or version or numbered) and all(map(_NUMBER.fullmatch, labels)):
        cause = f"{points.place(rows[0][0])} starts with {labels[0]}, which is read as a label and not as x."
        points.warn(cause, "Write each row as label,x,y,z.")
    return _filled(points, rows, unplaced)


def _fcsv_row(place: str, line: int, cells: dict[str, str], wanted: str) -> _Row:
    if not cells.keys() >= set(AXES):
        raise InputError(f"{place} does not have three coordinates.", "Write each row as label,x,y,z.")

    def number(name: str) -> float:
        cell = cells[name].replace(",", ".").replace("\u2212", "-")
        return _checked(place, name, cells[name], float(cell) if _NUMBER.fullmatch(cell) else math.nan)

    diameter, score = (number(name) if name == wanted and cells.get(name) else None for name in ("diameter", "score"))
    x, y, z = map(number, AXES)
    return line, cells.get("label", ""), cells.get("site", ""), x, y, z, diameter, score


def _checked(place: str, name: str, given: object, value: float) -> float:
    if not math.isfinite(value) or (name != "score" and abs(value) > MAX_COORDINATE):
        raise bad_number(place, name, given, too_far=math.isfinite(value))
    return value


def read_markups(source: str, text: str) -> Points:
    try:
        document = json.loads(text, parse_int=float)
    except (ValueError, RecursionError) as error:
        kind = InputError if '"markups"' in text else NotPointsError
        raise kind(f"{source} is not valid JSON ({error}).", "Save it again from Slicer.") from None
    if not isinstance(document, dict) or "markups" not in document:
        raise NotPointsError(f"{source} is JSON without markups.", "Give a .mrk.json from Slicer, or a table.")
    points, number = Points(source, usual=LPS, unit="point"), 0
    rows, unplaced, descriptions, systems = [], [], [], set()
    for markup in _objects(source, document, "markups"):
        if markup.get("type") == "ROI":
            raise BoxesError(
                f"{source} holds a box (a markup of the type ROI), but only points are scored.",
                "Save a point list with the centre of each box, or a table of corners for `fairmark score boxes`.",
            )
        if markup.get("type", "Fiducial") != "Fiducial":
            raise InputError(
                f"{source} holds a markup of the type {markup['type']}, whose points are not lesions or marks.",
                "Save a point list. A lesion's diameter is given by points labelled as LI_1_C, LI_1_D1 and LI_1_D2.",
            )
        systems.add(stated_system(source, markup["coordinateSystem"]) if "coordinateSystem" in markup else None)
        scale = _scale(source, markup.get("coordinateUnits", "mm"))
        for point in _objects(source, markup, "controlPoints"):
            number += 1
            if point.get("positionStatus", "defined") != "defined":
                unplaced.append(number)
                continue
            try:
                x, y, z = (scale * value for value in _position(points.place(number), point.get("position")))
                label = point.get("label") or ""
                label = f"{label:g}" if isinstance(label, float) else str(label).strip()
                rows.append((number, label.encode(errors="replace").decode(), "", x, y, z, None, None))
                descriptions.append(str(point.get("description") or "").strip().encode(errors="replace").decode())
            except InputError as error:
                points.faults.append(("", error))
    if len({system or LPS for system in systems}) > 1:
        raise InputError(f"{source} holds lists in RAS and in LPS.", "Save them in one coordinate system.")
    points.stated = next(filter(None, systems), None)
    points.others = {"desc": pl.Series(descriptions, dtype=pl.String)}  # under the heading that a .fcsv has
    return _filled(points, rows, unplaced)


def _objects(source: str, parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    members = parent.get(key, [])
    if not isinstance(members, list) or not all(isinstance(member, dict) for member in members):
        raise InputError(f"{source}: {key} is not a list of objects.", "Save it again from Slicer.")
    return members


def _scale(source: str, units: object) -> float:
    code = str(units[0] if isinstance(units, list) and units else units)  # or a coded term: its code comes first
    if code not in _MILLIMETRES:
        raise InputError(f"{source} gives its coordinates in '{code}'.", "Save them in mm.")
    return _MILLIMETRES[code]


def _position(place: str, position: object) -> list[float]:
    if not isinstance(position, list) or len(position) != 3:
        raise InputError(f"{place} has no position of three numbers.", "Place the point, or delete it.")
    return [
        _checked(place, axis, value, float(value) if _NUMBER.fullmatch(str(value)) else math.nan)
        for axis, value in zip(AXES, position, strict=True)
    ]


def _filled(points: Points, rows: Sequence[_Row], unplaced: Sequence[int]) -> Points:
    if unplaced:
        cause = (
            f"{points.source} has {count(len(unplaced), 'point')} without a position: {points.unit} {some(unplaced)}."
        )
        points.warn(cause, "Such points are ignored.")
    points.rows = pl.DataFrame([("", *row) for row in rows], SCHEMA, orient="row")
    return points
