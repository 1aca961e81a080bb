"""**YOLO** has a text file for each image. Each line is `class cx cy w h`, followed by an optional score.

The coordinates are fractions of the image's size. `classes.txt` or `data.yaml` names the classes. A truth in
`labels/val` or `val/labels` also uses the `images` folder and the `data.yaml` of its data set. Polygons are not read.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_TOML_BYTES
from fairmark.io.numbers import read_numbers
from fairmark.io.sources import File
from fairmark.io.text import read_text
from fairmark.tasks.boxes.limits import MAX_BOX_BYTES
from fairmark.tasks.boxes.side import Side

_NAMES = re.compile(r"classes\.txt|.*\.names|_darknet\.labels|data(set)?\.ya?ml", re.IGNORECASE)
_NOTES = re.compile(r"(readme|licen[cs]e).*", re.IGNORECASE)
_LISTS = re.compile(r"(train|val|valid|test|trainval|labelmap)\.txt", re.IGNORECASE)
_LINE = "Write the class, the centre's x and y, the width, the height and then any score, as fractions of the image."


def is_companion(file: File) -> bool:
    """The content decides where the name could also be an image's, such as license_plate_1 or test."""
    if _NAMES.fullmatch(file.name) or "ImageSets" in file.parts:
        return True
    if not (_NOTES.fullmatch(file.name) or _LISTS.fullmatch(file.name)):
        return False
    with file.open() as stream:
        start = stream.read(1000).decode("ascii", "ignore").replace("\0", "")  # whatever the encoding
    return not is_yolo(start) if start.strip() else bool(_LISTS.fullmatch(file.name))


def is_yolo(text: str) -> bool:
    return bool(re.match(r"\s*(\d+(\.0*)?([ \t]+[-+\d.,eE]+){4}|$)", text))


def read_yolo(path: Path, labels: Sequence[File], files: Sequence[File]) -> Side:
    texts = pl.Series("text", [read_text(file, MAX_BOX_BYTES) for file in labels])
    rows = (
        pl.DataFrame(texts.str.split("\n"))
        .with_row_index("image")
        .explode("text")
        .with_columns(cells=pl.col("text").str.extract_all(r"\S+"), line=pl.int_range(1, pl.len() + 1).over("image"))
        .filter(pl.col("cells").list.len() > 0, ~pl.col("text").str.starts_with("#"))
    )
    image, lines, widths = rows["image"].to_numpy().astype(int), rows["line"], rows["cells"].list.len().to_numpy()

    def place(row: int) -> str:
        return f"{labels[image[row]]}, line {lines[row]}"

    width = int(widths[0]) if len(widths) else 5
    if (odd := (widths != width) | (width not in (5, 6))).any():
        row = int(odd.argmax())
        rule = f"{place(0)} has {width}" if row else "a box has 5, or 6 with a score"
        raise InputError(f"{place(row)} has {widths[row]} fields, but {rule}.", f"{_LINE} Polygons are not read.")
    cells = rows["cells"].explode().drop_nulls()
    values = read_numbers(cells, " ", lambda cell: place(cell // width)).reshape(-1, width).T.copy()
    if (odd := ~((values[0] >= 0) & (values[0] < 1e9) & (values[0] == np.floor(values[0])))).any():
        raise InputError(f"{place(int(odd.argmax()))}: the class is not a whole number from 0.", _LINE)
    numbers, label = np.unique(values[0].astype(int), return_inverse=True)
    classes = list(map(str, numbers.tolist()))
    lists = [file for file in files if _NAMES.fullmatch(file.name)]
    names = [read_class_names(file) for file in lists]
    if any(other != names[0] for other in names):
        raise InputError(f"{path} has lists of classes that differ, such as {lists[0]}.", "Keep one.")
    if names:
        label, classes = numbers[label], names[0]
    side = Side(
        str(path),
        "yolo",
        ["/".join(file.parts) for file in labels],
        classes,
        bool(names),
        image,
        label,
        values[1:5],
        "cxcywh",
        place,
        scores=values[5] if width == 6 else None,
        class_ids=list(map(str, range(len(classes)))) if names else None,
        paths=[file.path for file in (*labels, *lists)],
    )
    if names:
        side.refuse(
            label >= len(classes),
            f"the class is not among the {len(classes)} in {lists[0]}",
            "Number the classes from 0.",
        )
    return side


def read_class_names(source: Path | File) -> list[str]:
    """A name on each line, or the `names` of a YAML file. The first is class 0."""
    text = read_text(source, MAX_TOML_BYTES)
    if re.search(r"(?m)^names\s*:", text):
        names = _names_in_yaml(source, text)
    else:
        names = [line.strip() for line in text.strip().split("\n")]
    if "" in names or len(set(names)) < len(names):
        line = next(place for place, name in enumerate(names) if not name or names.index(name) < place)
        raise InputError(f"{source}: name {line + 1} is empty or repeated.", "Give each class one name, on one line.")
    return names


def _names_in_yaml(source: object, text: str) -> list[str]:
    import yaml

    try:
        names = yaml.load(text, yaml.BaseLoader)["names"]  # this loader makes only text, so a class may be called no
        names = [names[str(number)] for number in range(len(names))] if isinstance(names, dict) else names
    except (yaml.YAMLError, KeyError, TypeError, RecursionError):
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{source}: its names cannot be read.", "List them, or number them from 0 without gaps.")
    return names
