"""**Pascal VOC** has an XML file for each image. The name of that file is the name of the image.

An object may have `difficult`, and a `score` or `confidence`.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl

from fairmark.core.errors import InputError
from fairmark.io.numbers import read_numbers
from fairmark.io.sources import File
from fairmark.io.text import read_text
from fairmark.tasks.boxes.side import Side, are_numbers, coded

_ROOT = "annotation"
_CORNERS = ("bndbox/xmin", "bndbox/ymin", "bndbox/xmax", "bndbox/ymax")


def read_voc(path: Path, files: Sequence[File]) -> Side:
    """An image goes by its XML file's name, as the one that the file states is often stale."""
    places, names, difficult, corners, scores, sizes = [], [], [], [], [], []
    for image, file in enumerate(files):
        root = _parsed(file)
        sizes += [_text(root, "size/width"), _text(root, "size/height")]
        for number, thing in enumerate(root.findall("object"), 1):
            if not (name := _text(thing, "name")):
                raise InputError(f"{file}: object {number} has no name.", "Give it one, or delete it.")
            places.append((image, number))
            names.append(name)
            difficult.append(_text(thing, "difficult").casefold() in ("1", "true"))
            corners += [_text(thing, corner) for corner in _CORNERS]
            scores.append(_text(thing, "score") or _text(thing, "confidence"))

    def place(row: int) -> str:
        return f"{files[places[row][0]]}, object {places[row][1]}"

    classes, label = coded(names)
    return Side(
        str(path),
        "voc",
        ["/".join(file.parts) for file in files],
        classes,
        not are_numbers(classes),
        np.array([image for image, _ in places], int),
        label,
        read_numbers(pl.Series(corners, dtype=pl.String), " ", lambda cell: place(cell // 4)).reshape(-1, 4).T.copy(),
        "xyxy",
        place,
        scores=read_numbers(pl.Series(scores), " ", place) if any(scores) else None,
        difficult=np.array(difficult, bool),
        sizes=pl.Series(sizes).cast(pl.Float64, strict=False).to_numpy().reshape(-1, 2),
        paths=[file.path for file in files],
    )


def _parsed(file: File) -> ElementTree.Element:
    text = read_text(file)
    if "<!ENTITY" in text:
        raise InputError(f"{file} defines entities, which VOC's files do not.", "Write the names out.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{file} is not well-formed XML ({error}).", "Correct it there.") from None
    if root.tag != _ROOT:
        raise InputError(f"{file} is not a VOC annotation: it starts with <{root.tag}>.", "Export it as Pascal VOC.")
    return root


def _text(element: ElementTree.Element, path: str) -> str:
    return (element.findtext(path) or "").strip()
