"""The key `file` gives features that were computed elsewhere. If all the features of a collection come from files, its
images are not needed. There are three formats.

A CSV file has a column `image`, and a column for each value. If every image has several rows, they are its regions. A
column such as `label` or `fold` is refused, because it would give the model the answer.

An `.npz` file has the array `images`, with the names as text, and the array `features`. The axes of `features` are
image and value, or image, region and value. Alternatively, the file has one array under each image's name.

The output of `fairmark describe` can be used as it is. If a file holds several descriptors or arrays, the key `use`
chooses one.
"""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.errors import InputError, some
from fairmark.core.limits import MAX_FEATURE_BYTES, MAX_TABLE_BYTES
from fairmark.io import features
from fairmark.io.numbers import parse_numbers
from fairmark.io.sheets import parse_sheet
from fairmark.io.sources import normal
from fairmark.io.text import read_text
from fairmark.tasks.annotation.collections.collection import image_name
from fairmark.tasks.annotation.collections.headings import HEADINGS, may_be_a_word, singular

_LAYOUT = "Save two arrays: images with the names, and features with a row for each image."
_LABEL_HEADING = re.compile(
    r"(?i)(?<![a-z])(label|class|category|target|word|tag)s?([\W_]?(id|idx|index|num|no|code|encoded))?$"
    r"|^(y|y[\W_]?true|truth|gt|row|idx)$"
)


@dataclass(frozen=True, eq=False)
class ImportedFeatures:
    images: Sequence[str]
    rows: Sequence[NDArray[Any]]  # by image: [region, value]
    is_local: bool


def read_imported_features(path: Path, wanted: str) -> ImportedFeatures:
    """`wanted` names the array, where there are several."""
    if path.is_dir() or features.holds_features(path):
        imported = _described(path, wanted)
    elif features.is_archive(path):
        imported = _arrays(path, wanted)
    elif path.suffix.casefold() == ".npy":
        raise InputError(f"{path} does not say which image each row belongs to.", f"Use numpy.savez. {_LAYOUT}")
    else:
        imported = _table(path)
    if not imported.images:
        raise InputError(f"{path} holds no image's features.", "Check that it is the right file.")
    names = [image_name(normal(name)) for name in imported.images]
    if len(set(names)) < len(names):
        seen = set[str]()
        twice = next(name for name in names if name in seen or seen.add(name))  # type: ignore[func-returns-value]
        raise InputError(f"{path} gives {twice} twice.", "Keep one.")
    for name, rows in zip(names, imported.rows, strict=True):
        if rows.dtype.kind not in "biuf" or rows.shape[1:] != imported.rows[0].shape[-1:] or not rows.shape[1]:
            cause = f"{path}: {name} has {rows.dtype} of the shape {rows.shape}."
            raise InputError(cause, "Give the same number of numeric values for every image or region.")
        if not np.isfinite(rows).all():
            raise InputError(f"{path}: the features of {name} hold NaN or infinity.", "Give finite numbers.")
    return ImportedFeatures(names, imported.rows, imported.is_local)


def _described(path: Path, wanted: str) -> ImportedFeatures:
    record, arrays = features.read_features(path)
    name = _chosen(path, list(record["descriptors"]), wanted)
    return ImportedFeatures(arrays["images"].tolist(), *features.rows_by_image(arrays, name))


def _chosen(path: Path, names: Sequence[str], wanted: str) -> str:
    if wanted in names or len(names) == 1:
        return wanted if wanted in names else names[0]
    raise InputError(f"{path} holds {some(names, 9)}.", f'Say which are the features: use = "{names[0]}".')


def _arrays(path: Path, wanted: str) -> ImportedFeatures:
    try:
        with zipfile.ZipFile(path) as packed:
            if sum(member.file_size for member in packed.infolist()) > MAX_FEATURE_BYTES:
                raise InputError(f"{path} is past the limit of {MAX_FEATURE_BYTES >> 30} GB.", "Keep fewer regions.")
        with np.load(path) as archive:  # never a pickle, which could run anything
            arrays = {name: np.asarray(archive[name]) for name in archive.files}
    except InputError:
        raise
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        mend = "Save names as text, with numpy.array(names, str)." if "pickle" in str(error) else "Save it again."
        raise InputError(f"{path} cannot be read ({error}).", mend) from None
    texts = [name for name, array in arrays.items() if array.dtype.kind in "US" and array.ndim == 1]
    key = next((name for name in arrays if singular(name) in HEADINGS["image"] and arrays[name].ndim == 1), None)
    if (key := key or (texts[0] if len(texts) == 1 else None)) is None:  # an array for each image
        rows = list(map(np.atleast_2d, arrays.values()))
        return ImportedFeatures(list(arrays), rows, any(len(regions) != 1 for regions in rows))
    images = [name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in arrays[key].tolist()]
    fitting = [name for name, array in arrays.items() if array.ndim in (2, 3) and len(array) == len(images)]
    if not fitting:
        raise InputError(f"{path} names {len(images):,} images, and has no array with as many rows.", _LAYOUT)
    values = arrays[_chosen(path, fitting, wanted if wanted in fitting else "features")]
    return ImportedFeatures(images, list(values if values.ndim == 3 else values[:, np.newaxis]), values.ndim == 3)


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and any(singular(cell) in HEADINGS["image"] for cell in cells)


def _table(path: Path) -> ImportedFeatures:
    """Several rows for an image are its regions."""
    sheet = parse_sheet(path, read_text(path, MAX_TABLE_BYTES), _is_header)
    named = [heading for name in HEADINGS["image"] for heading in sheet.columns if singular(heading) == name]
    key = (named or list(sheet.columns))[0]
    headings = [heading for heading in sheet.columns if heading and heading not in (key, *named)]
    # A model that is given the answer among its features scores well, and nobody notices.
    if label_columns := [name for name in headings if _LABEL_HEADING.search(name) or not may_be_a_word(name)]:
        raise InputError(f"{path} has the column {label_columns[0]}, which would count as a feature.", "Delete it.")
    if not headings:
        raise InputError(f"{path} has no column other than {key}.", "Give a column image, and one for each value.")
    cells, place = sheet.cells(headings)
    numbers = parse_numbers(cells, sheet.delimiter, place)[0].to_numpy()
    for wrong in np.flatnonzero(~np.isfinite(numbers))[:1].tolist():
        cause = f"{sheet.place(wrong % len(sheet))}: {headings[wrong // len(sheet)]} is '{cells[wrong]}'."
        raise InputError(cause, "Give a finite number in every cell.")
    rows: dict[str, list[int]] = {}
    for row, image in enumerate(sheet.columns[key]):
        rows.setdefault(image, []).append(row)
    repeated = [image for image, lines in rows.items() if lines[1:]]
    if repeated and 2 * len(repeated) < len(rows):
        cause = f"{sheet.place(rows[repeated[0]][1])}: {repeated[0]} has a second row, where most images have one."
        raise InputError(cause, "Keep one.")
    values = numbers.reshape(len(headings), -1).T
    return ImportedFeatures(list(rows), [values[lines] for lines in rows.values()], bool(repeated))
