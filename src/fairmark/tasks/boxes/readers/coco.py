"""**COCO JSON** is a whole data set, or a list of results with `image_id`, `category_id`, `bbox` and `score`.

`iscrowd` marks a crowd, and `area` gives the size of a true object. With `--masks`, `segmentation` holds polygons or
run lengths. As in pycocotools, `ignore` and LVIS's lists of checked classes are not used, and a warning says so.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats, Ints
from fairmark.core.case_ids import without_extension
from fairmark.core.errors import InputError, Problem
from fairmark.io.json_text import json_errors, without_repeats
from fairmark.io.sources import File, normal
from fairmark.tasks.boxes.limits import MAX_BOX_BYTES
from fairmark.tasks.boxes.readers.flat_json import read_flat
from fairmark.tasks.boxes.side import Side, are_numbers, coded

_MASK = "segmentation"
_NO_BOX = [np.nan] * 4
Records = Sequence[Mapping[str, Any]]


def read_results_quickly(file: File) -> Side | None:
    """None unless it is a plain file of results that all have the same form."""
    if not 0 < file.size <= MAX_BOX_BYTES:
        return None
    with file.open() as stream:
        start = stream.read(100)
        stream.seek(0)
        table = read_flat(stream.read(file.size)) if start.lstrip().startswith(b"[") else None
    return None if table is None else replace(_from_table(str(file), table), paths=[file.path])


def read_coco(file: File, text: str) -> Side:
    source = str(file)
    with json_errors(source):
        document = json.loads(text, object_pairs_hook=without_repeats(source))
    return replace(from_document(source, document), paths=[file.path])


def from_document(source: str, document: Any) -> Side:
    if isinstance(document, Mapping) and "annotations" not in document:
        raise InputError(f"{source} is not in COCO's form: it has no annotations.", "Give a data set or its results.")
    whole = document if isinstance(document, Mapping) else {"annotations": document}
    rows, images, classes = (_records(source, whole, key) for key in ("annotations", "images", "categories"))
    place = _place(source, "annotation" if whole is document else "result")
    side = Side(
        source,
        "coco" if images else "results",
        *([], [], False, np.zeros(0, int), np.zeros(0, int)),
        _boxes(rows, place),
        "xywh",
        place,
        scores=_numbers(rows, "score", place) if any("score" in row for row in rows) else None,
        crowd=_numbers(rows, "iscrowd", place) > 0,
        areas=_numbers(rows, "area", place),
        outlines=[row.get(_MASK) for row in rows] if any(row.get(_MASK) for row in rows) else None,
    )
    ids, image = _among(rows, "image_id", place, images, _place(source, "image"))
    numbers, label = _among(rows, "category_id", place, classes, _place(source, "category"))
    side = replace(side, images=ids, image=image, classes=numbers, label=label)
    if side.scores is None:
        side = replace(side, caveats=list(_caveats(side, rows, images)))
    elif not (images or classes):
        if files := _names_beside(rows, "file_name", image):
            side = replace(side, images=files, image_ids=ids, format="coco")
        if (words := _names_beside(rows, "category_name", label)) and not are_numbers(words):
            return replace(side, classes=words, class_ids=numbers, names_classes=True)
    if images:
        names = [normal(str(entry.get("file_name") or id_)) for entry, id_ in zip(images, ids, strict=True)]
        sizes = np.transpose([_numbers(images, key, _place(source, "image")) for key in ("width", "height")])
        is_named = any(entry.get("file_name") for entry in images)
        side = replace(side, images=names, image_ids=ids, sizes=sizes, format="coco" if is_named else "results")
    if classes:
        names = [str(entry.get("name") or id_).strip() for entry, id_ in zip(classes, numbers, strict=True)]
        return replace(side, classes=names, class_ids=numbers, names_classes=names != numbers or not are_numbers(names))
    return replace(side, names_classes=not are_numbers(numbers))


def _names_beside(rows: Records, key: str, codes: Ints) -> list[str] | None:
    """The name of each id, where every result has both, as Ultralytics' and SAHI's do."""
    if not all(isinstance(row.get(key), str) for row in rows):
        return None
    names, own = coded([normal(row[key]) for row in rows])
    return names if np.array_equal(own, codes) else None


def _caveats(side: Side, rows: Records, images: Records) -> Iterator[Problem]:
    if images and {"neg_category_ids", "not_exhaustive_category_ids"} & images[0].keys():
        yield Problem(
            "warning",
            f"{side.source} says which classes were checked in each image, as LVIS does, and that is not used.",
            "By COCO's rules, a prediction of an unchecked class is false. Do not report the result as LVIS's AP.",
        )
    for key in ("ignore", "difficult"):
        if rows and key in rows[0]:
            flagged = np.array([row.get(key) in (1, "1") and not row.get("iscrowd") for row in rows])
            if flagged.any():
                cause = side.cause(flagged, f"it is marked {key}, but counts like any other object, as in pycocotools")
                yield Problem("warning", cause, "To ignore it, set iscrowd to 1, or use VOC's XML or a CSV.")


def _from_table(source: str, table: pl.DataFrame) -> Side:
    def distinct(column: pl.Series) -> tuple[list[str], Ints]:
        ids = column.to_numpy()
        if ids.min() < 0 or ids.max() > 2**22:
            values, codes = np.unique(ids, return_inverse=True)
        else:  # ten times faster
            is_used = np.bincount(ids) > 0
            values, codes = np.flatnonzero(is_used), (is_used.cumsum() - 1)[ids]
        return list(map(str, values.tolist())), codes

    (images, image), (classes, label) = distinct(table["image_id"]), distinct(table["category_id"])
    numbers, place = np.array([table[name].to_numpy() for name in "0123"]), _place(source, "result")
    return Side(
        source, "results", images, classes, False, image, label, numbers, "xywh", place, table["score"].to_numpy()
    )


def _place(source: str, noun: str) -> Callable[[int], str]:
    return lambda row: f"{source}, {noun} {row + 1:,}"


def _records(source: str, document: Mapping[str, Any], key: str) -> Records:
    records = document.get(key) or []
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{source}: its {key} are not a list of objects.", "Give a COCO data set or its results.")
    return records


def _ids(rows: Records, key: str, place: Callable[[int], str]) -> list[str]:
    """7, 7.0 and "7" are one id."""
    ids = [row.get(key) for row in rows]
    if set(map(type, ids)) <= {int}:
        return list(map(str, ids))
    for number, value in enumerate(ids):
        if isinstance(value, bool) or not isinstance(value, str | Integral | float) or value in ("", np.inf, -np.inf):
            raise InputError(f"{place(number)}: its {key} is missing, or is not a number or a name.", "Give it one.")
    return [normal(value) if isinstance(value, str) else without_extension(str(value)) for value in ids]


def _among(
    rows: Records, key: str, place: Callable[[int], str], listed: Records, place_in_list: Callable[[int], str]
) -> tuple[list[str], Ints]:
    given = _ids(rows, key, place)
    if not listed:
        return coded(given)
    ids = _ids(listed, "id", place_in_list)
    places = {id_: number for number, id_ in enumerate(ids)}
    if len(places) < len(ids):
        twice = Counter(ids).most_common(1)[0][0]
        raise InputError(f"{place_in_list(places[twice])}: the id {twice} is used twice.", "Give each a unique id.")
    codes = np.array([places.get(id_, -1) for id_ in given], int)
    if (codes < 0).any():
        row = int(codes.argmin())
        raise InputError(f"{place(row)}: its {key}, {given[row]}, is not listed in the file.", "Add it to the list.")
    return ids, codes


def _numbers(rows: Records, key: str, place: Callable[[int], str]) -> Floats:
    """NaN where the key is lacking."""
    values = [row.get(key) for row in rows]
    with suppress(TypeError, ValueError, OverflowError):
        if (numbers := np.array(values, float)).ndim == 1:
            return numbers
    row = next(row for row, value in enumerate(values) if value is not None and not _is_number(value))
    raise InputError(f"{place(row)}: its {key} is not a number.", "Give one number.")


def _boxes(rows: Records, place: Callable[[int], str]) -> Floats:
    boxes = [_NO_BOX if (box := row.get("bbox")) is None or (type(box) is list and not box) else box for row in rows]
    with suppress(TypeError, ValueError, OverflowError):
        if (numbers := np.array(boxes or np.zeros((0, 4)), float)).shape[1:] == (4,):
            return np.ascontiguousarray(numbers.T)
    row = next(
        row
        for row, box in enumerate(boxes)
        if not isinstance(box, list | tuple | np.ndarray) or len(box) != 4 or not all(map(_is_number, box))
    )
    raise InputError(f"{place(row)}: its bbox is not four numbers.", "Give x, y, width and height; or for 3D, a CSV.")


def _is_number(value: object) -> bool:
    with suppress(OverflowError):
        return isinstance(value, Real) and isinstance(float(value), float)
    return False
