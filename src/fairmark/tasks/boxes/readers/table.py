"""**A table** has a row for each box, such as `image,class,xmin,ymin,xmax,ymax,score`. For 3D, add `zmin` and `zmax`.

With only one class, the column `class` can be left out. A row that gives only the image says that it has no boxes.
If a table has both `w` and `width`, the smaller one belongs to the box and the larger one to the image.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.errors import InputError, some
from fairmark.core.names import bare
from fairmark.io.numbers import is_empty, read_numbers
from fairmark.io.sheets import Sheet, parse_sheet, sheet_of
from fairmark.io.sources import File
from fairmark.io.tables import columns_of
from fairmark.tasks.boxes.side import ONLY_CLASS, Side, are_numbers

HEADINGS = {
    "image": "filename imagename image imagepath file path img imageid imgid case caseid scan seriesuid patientid",
    "class": "classname categoryname labelname class category label labels classes name classid categoryid labelid cls",
    "score": "score confidence conf probability prob scores confidencescore",
    "crowd": "iscrowd crowd isgroupof",
    "difficult": "difficult ignore",
    "area": "area",
    "width": "imagewidth imgwidth imgw",
    "height": "imageheight imgheight imgh",
}
_LOW = ("{}min min{}", ("left", "top", ""))
_HIGH = ("{}max max{}", ("right", "bottom", ""))
_SIZE = ("size{} {}size", ("bboxwidth boxwidth bboxw w width", "bboxheight boxheight bboxh h height", "d depth"))
_CENTRE = ("c{} {}c {}center center{} {}centre centre{}", ("", "", ""))
_PLAIN = ("{} bbox{} box{}", ("", "", ""))
_NUMBERED = [("{}" + digit, ("", "", "")) for digit in "012"]
# The layout, and the headings of the first and the second half of a box.
_LAYOUTS = [
    ("xyxy", _LOW, _HIGH),
    ("xyxy", _NUMBERED[0], _NUMBERED[1]),
    ("xyxy", _NUMBERED[1], _NUMBERED[2]),
    ("xywh", _LOW, _SIZE),
    ("xywh", _NUMBERED[0], _SIZE),
    ("xywh", _NUMBERED[1], _SIZE),
    ("cxcywh", _CENTRE, _SIZE),
    (None, _PLAIN, _SIZE),
]
_HEADER = "Name the columns, as in image,class,xmin,ymin,xmax,ymax,score. In 3D, add zmin and zmax."
_FLAGS = {"": False, "0": False, "0.0": False, "false": False, "no": False}
_FLAGS |= {"1": True, "1.0": True, "true": True, "yes": True}


def read_table(file: File, text: str) -> Side:
    sheet = parse_sheet(file, text, lambda cells: _geometry(cells) is not None)
    return replace(_from_sheet(sheet), paths=[file.path])


def from_frame(name: str, frame: Any) -> Side:
    return _from_sheet(sheet_of(name, frame))


def layouts() -> Iterator[tuple[str | None, dict[str, list[str]]]]:
    """Each layout, with the possible headings of x, y and z in its halves: `0x` to `1z`."""
    for layout, *halves in _LAYOUTS:
        wanted = {
            f"{half}{axis}": f"{pattern.replace('{}', axis)} {words}".split()
            for half, (pattern, by_axis) in enumerate(halves)
            for axis, words in zip("xyz", by_axis, strict=True)
        }
        yield layout, wanted


def _geometry(headings: Sequence[str]) -> tuple[str | None, list[str | None]] | None:
    """The layout, and the headings of x, y and z in each half."""
    for layout, wanted in layouts():
        found = columns_of(headings, wanted)
        if {"0x", "0y", "1x", "1y"} <= found.keys():
            return layout, [headings[found[role]] if role in found else None for role in wanted]
    return None


def _from_sheet(sheet: Sheet) -> Side:
    headings = list(sheet.columns)
    roles = columns_of(headings, {role: names.split() for role, names in HEADINGS.items()})
    named = {role: headings[column] for role, column in roles.items()}
    if not (geometry := _geometry(headings)) or "image" not in named:
        lacking = "the image" if geometry else "a box's corners"
        raise InputError(f"{sheet.source} has no column for {lacking}: it has {some(headings, 9)}.", _HEADER)
    layout, columns = geometry[0], list(filter(None, geometry[1]))
    if layout != "xyxy":
        columns = _with_the_boxes_sizes(sheet, columns)
    further = [name for name in headings if bare(name) in ("z", "zmin", "zmax", "z1", "slice", "angle", "x3")]
    if len(columns) == 5 or (further := [name for name in further if name not in columns]):
        cause = (
            f"{sheet.source} has the columns {some([*columns, *further], 9)}, which are not an axis-aligned box in 2D "
            "or 3D."
        )
        raise InputError(cause, f"{_HEADER} To score slices, make each an image.")
    if (blank := sheet.columns[named["image"]] == "").any():
        raise InputError(f"{sheet.place(blank.arg_true()[0])} names no image.", "Fill it in.")
    images, image = _coded(sheet.columns[named["image"]])
    sizes = np.full((len(images), 2), np.nan)
    if "width" in named and "height" in named:
        sizes[image] = _numbers(sheet, [named["width"], named["height"]]).T
    is_box = (
        ~pl.DataFrame([is_empty(sheet.columns[name]).alias(name) for name in columns])
        .select(pl.all_horizontal(pl.all()))
        .to_series()
    )
    if "score" in named:  # a box of NaN with a score is a fault, and not an image without boxes
        is_box |= ~is_empty(sheet.columns[named["score"]])
    sheet = sheet.filter(is_box)
    classes, ids, label = _classes(sheet, named["class"]) if "class" in named else ([], None, np.zeros(len(sheet), int))
    if "" in classes:
        raise InputError(f"{sheet.place(int((label == classes.index('')).argmax()))} names no class.", "Fill it in.")
    scores = _numbers(sheet, [named["score"]])[0] if "score" in named else None
    known = {name for role in HEADINGS.values() for name in role.split()} | {
        "",
        "id",
        "index",
        "width",
        "height",
        "w",
        "h",
    }
    others = [name for name in headings if name not in columns and bare(name) not in known]
    return Side(
        sheet.source,
        "table",
        images,
        classes if "class" in named else [ONLY_CLASS],
        not are_numbers(classes),
        image[is_box.to_numpy()],
        label,
        _numbers(sheet, columns),
        layout,
        sheet.place,
        scores=scores,
        crowd=_flags(sheet, named.get("crowd")),
        difficult=_flags(sheet, named.get("difficult")),
        areas=_numbers(sheet, [named["area"]])[0] if "area" in named else None,
        sizes=sizes,
        class_ids=ids,
        unread=[name for name in others if len(sheet) < 2 or sheet.columns[name].n_unique() > 1],
    )


def _with_the_boxes_sizes(sheet: Sheet, columns: list[str]) -> list[str]:
    """Of w, h and width, height, one pair is the image's size. It is the larger."""
    found = columns_of(list(sheet.columns), {name: [name] for name in ("w", "h", "width", "height")})
    if len(found) < 4:
        return columns
    pairs = [list(sheet.columns)[column] for column in found.values()]
    short, long = np.split(_numbers(sheet, pairs), 2)
    is_larger = np.nansum(np.sign(short - long)) > 0
    return [dict(zip(pairs[:2], pairs[2:], strict=True)).get(name, name) for name in columns] if is_larger else columns


def _classes(sheet: Sheet, heading: str) -> tuple[list[str], list[str] | None, Ints]:
    """The names, any numbers that another column has for them, and each box's place. Names go before numbers."""
    classes, label = _coded(sheet.columns[heading])
    for other in (name for name in sheet.columns if bare(name) in HEADINGS["class"].split()):
        words, own = _coded(sheet.columns[other])
        if are_numbers(words) != are_numbers(classes) and "" not in words and np.array_equal(own, label):
            return (classes, words, label) if are_numbers(words) else (words, classes, label)
    return classes, None, label


def _coded(cells: pl.Series) -> tuple[list[str], Ints]:
    cells = cells.str.replace(r"^(\d+)\.0+$", "$1")  # pandas writes 1.0 in a column that has a gap
    names = cells.unique(maintain_order=True)
    return names.to_list(), cells.cast(pl.Enum(names)).to_physical().to_numpy().astype(int)


def _numbers(sheet: Sheet, headings: Sequence[str]) -> Floats:
    cells, place = sheet.cells(headings)
    return read_numbers(cells, sheet.delimiter, place).reshape(len(headings), -1)


def _flags(sheet: Sheet, heading: str | None) -> Flags | None:
    if heading is None:
        return None
    flags = sheet.columns[heading].str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
    if flags.has_nulls():
        raise InputError(f"{sheet.place(flags.is_null().arg_true()[0])}: {heading} is not 0 or 1.", "Correct it.")
    return flags.to_numpy()
