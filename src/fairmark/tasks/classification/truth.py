"""The truth gives the class of each case, in one of these forms.

- **A table such as `case,class`.** Any further columns are strata. If several columns could hold the class, name one
  with `--column`.
- **One-hot columns.** The column `case`, and a column of 0 and 1 for each class. Each row must mark exactly one class.
- **A folder for each class, or a zip of them.** `cat/1.jpg`, or `test/cat/1.jpg`, where `test` is the split. A case is
  named after its file. If file names repeat, the folders are part of the name.
- **In Python.** A data frame, a dict by case, or an array of classes or of one-hot rows.

If a column names the patient, confidence intervals and tests treat each patient's cases as one unit.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.arrays import Ints
from fairmark.core.case_ids import has_extension, without_extension
from fairmark.core.columns import FIXED_COLUMNS
from fairmark.core.errors import InputError, Message, count, some, with_nearest
from fairmark.core.names import bare
from fairmark.io.arguments import is_frame
from fairmark.io.numbers import is_empty
from fairmark.io.sheets import Sheet
from fairmark.io.sources import File, is_single, list_files
from fairmark.io.tables import table_stem
from fairmark.tasks.classification.classes import Classes, class_name
from fairmark.tasks.classification.tables import (
    counts_rows,
    describes_cases,
    id_column,
    is_id_heading,
    joined,
    pandas_index,
    sheets_of,
)

TRUE_HEADINGS = (
    *("truth", "true", "ytrue", "groundtruth", "gt", "actual", "reference"),
    *("trueclass", "truelabel", "truegrade", "classtrue", "labeltrue", "gradetrue"),
)
CLASS_HEADINGS = ("class", "label", "classname", "labelname", "classid", "labelid")
OTHER_HEADINGS = ("target", "y", "diagnosis", "dx", "grade", "level", "category", "outcome")
_FLAGS = {"0": False, "1": True, "false": False, "true": True}


@dataclass(frozen=True, eq=False)
class Labelled:
    """A truth as it was given."""

    source: str
    cases: list[str]
    names: list[str]  # of each case's class
    place: Callable[[int], str]
    declared: Sequence[str] = ()  # the headings of one-hot columns, of which some may have no case
    strata: Mapping[str, Sequence[str]] = field(default_factory=dict)
    headings: tuple[str, str] = ("", "")  # of the cases and of the classes
    paths: Sequence[str] = ()  # of files in class folders, by case

    def numbers(self, classes: Classes) -> Ints:
        places = {name: classes.find(name) for name in dict.fromkeys(self.names)}
        if unknown := [name for name, place in places.items() if place is None]:
            cause = (
                f"{self.place(self.names.index(unknown[0]))}: {with_nearest(unknown, classes.names, 3)} is not a class"
            )
            raise InputError(f"{cause} among {some(classes.names)}.", Message("Correct it, or add it to {classes}."))
        return np.array([places[name] for name in self.names], np.int64)


class CaseIndex:
    """Finds a case by its id. An id may gain or lose an image's extension and leading folders, if it stays unique."""

    def __init__(self, cases: Sequence[str], paths: Sequence[str] = ()) -> None:
        self._exact = {case: row for row, case in enumerate(cases)}
        self.cases, self._paths = cases, paths or cases

    @cached_property
    def is_positional(self) -> bool:
        """Whether the ids only count the rows, as those of an array do."""
        return counts_rows(self.cases)

    def find(self, name: str) -> int:
        """-1 if there is none."""
        if (row := self._exact.get(name)) is not None:
            return row
        parts = _parts(name)
        for start in range(len(parts)):
            row = self._endings.get(parts[start:], -1)
            # Other folders name another image: site_b/1 is not site_a/1.
            if row >= 0 and (not start or _parts(self._paths[row]) == parts[start:]):
                return row
        return -1

    @cached_property
    def _endings(self) -> dict[tuple[str, ...], int]:
        endings: dict[tuple[str, ...], int] = {}
        for row, parts in enumerate(map(_parts, self._paths)):
            for start in range(len(parts)):
                endings[parts[start:]] = -1 if parts[start:] in endings else row
        return endings


def _parts(name: str) -> tuple[str, ...]:
    return tuple(without_extension(name).replace("\\", "/").split("/"))


def read_labelled(given: Any, column: str | None) -> Labelled:
    if isinstance(given, Path) and not is_single(given):
        files = [file for file in list_files(given) if file.parts[1:] and table_stem(file.name) is None]
        if len({file.parts[-2] for file in files}) > 1:
            return _of_folders(given, files)
        if files and not any(table_stem(file.name) for file in list_files(given)):
            raise InputError(f"{given} has only the class {files[0].parts[-2]}.", "Give a folder for each class.")
    if isinstance(given, Path) or is_frame(given):
        name = str(given) if isinstance(given, Path) else "the truth"
        return _of_table(joined(list(sheets_of(name, given, _is_header))), column)
    return _of_memory(given)


def _is_header(cells: list[str]) -> bool:
    known = {*TRUE_HEADINGS, *CLASS_HEADINGS, *OTHER_HEADINGS} - {"true"}  # which is more often a case's class
    return sum(map(bool, cells)) > 1 and any(is_id_heading(cell) or bare(cell) in known for cell in cells)


def _of_folders(path: Path, files: Sequence[File]) -> Labelled:
    """A file's class is the folder that holds it, and the folders above that are its split."""
    files = [file for file in files if has_extension(file.name)] or files
    while all(file.parts[2:] for file in files) and len({file.parts[0] for file in files}) == 1:
        files = [File(file.path, file.parts[1:]) for file in files]
    if len({len(file.parts) for file in files}) > 1 or len(files[0].parts) > 3:
        deepest = max(files, key=lambda file: len(file.parts))
        raise InputError(
            f"{path}: it is not clear which folder is the class of {'/'.join(deepest.parts)}.",
            "Put every file directly in its class's folder, or give a table with the columns case and class.",
        )
    splits = [file.parts[0] if file.parts[2:] else "" for file in files]
    if any(splits) and not _are_splits(files):
        raise InputError(
            f"{path}: the class of {'/'.join(files[0].parts)} may be {files[0].parts[0]} or {files[0].parts[1]}.",
            "Put every file directly in its class's folder, or give a table with the columns case and class.",
        )
    paths = ["/".join(file.parts) for file in files]
    spellings = [without_extension(file.name) for file in files], list(map(without_extension, paths)), paths
    cases = next(names for names in spellings if len(set(names)) == len(names))
    names = [class_name(file.parts[-2]) for file in files]
    return Labelled(str(path), cases, names, lambda row: f"{path}/{paths[row]}", (), {"split": splits}, paths=paths)


def _are_splits(files: Sequence[File]) -> bool:
    """As train/cat and test/cat do. In cat/patient_1 and dog/patient_2, the class is rather the upper folder."""
    uppers = {bare(file.parts[0]) for file in files}
    return all(name.startswith(("train", "test", "val", "dev", "fold", "holdout")) for name in uppers)


def _of_table(sheet: Sheet, column: str | None) -> Labelled:
    known = (*TRUE_HEADINGS, *CLASS_HEADINGS, *OTHER_HEADINGS, *[bare(column or "")] * bool(column))
    key = id_column(sheet, lambda heading: bare(heading) in known)
    others = [heading for heading in sheet.columns if heading and heading != key]
    if not others or (key is None and sheet.unit == "line"):
        raise InputError(f"{sheet.source} does not name both cases and classes.", "Give the columns case and class.")
    cases = list(map(str, range(len(sheet)))) if key is None else sheet.columns[key].to_list()
    check_ids(cases, sheet.place)
    if heading := _class_column(sheet, others, column):
        cells, used = sheet.columns[heading], [heading]
        if len(blank := (is_empty(cells) & (cells.str.to_lowercase() != "none")).arg_true()):
            cause = f"{sheet.place(blank[0])}: {cases[blank[0]]} has no class ('{cells[blank[0]]}')."
            raise InputError(cause, "Give it one, or delete the row.")
        if heading in cells.unique() or (key and not _is_header([key, heading]) and _is_data(key, cases)):
            raise InputError(f"{sheet.source} starts with a case, and has no header.", "Add a first row: case,class.")
        spelled = {cell: class_name(cell) for cell in cells.unique()}
        names = list(map(spelled.__getitem__, cells))
    else:
        used, names = _one_hot(sheet, others)
    rest = (name for name in others if name not in used and name.casefold() not in FIXED_COLUMNS)
    strata = {name: sheet.available([name]).columns[name].to_list() for name in rest}
    declared = [] if heading else list(map(class_name, used))
    return Labelled(sheet.source, cases, names, sheet.place, declared, strata, (key or "", heading or ""))


def _is_data(heading: str, cases: Sequence[str]) -> bool:
    return any(map(str.isdigit, heading)) and any(map(str.isdigit, cases[0]))


def check_ids(cases: Sequence[str], place: Callable[[int], str]) -> None:
    if "" in cases:
        raise InputError(f"{place(cases.index(''))}: the row names no case.", "Name it, or delete the row.")
    if len(set(cases)) < len(cases):
        twice = next(case for case, times in Counter(cases).items() if times > 1)
        raise InputError(
            f"{place(cases.index(twice, cases.index(twice) + 1))}: {twice} has a second row.",
            "Give each case one row. If a case can have several labels, use `fairmark score annotation`.",
        )


def _class_column(sheet: Sheet, headings: Sequence[str], asked: str | None) -> str | None:
    """None for one-hot columns."""
    if asked:
        if not (found := [heading for heading in headings if bare(heading) == bare(asked)]):
            cause = Message("{column} {}: {} has no such column.", asked, sheet.source)
            raise InputError(cause, f"Choose among {some(headings, 20)}.")
        return found[0]
    rest = [heading for heading in headings if not describes_cases(heading)] or headings
    for usual in ((*TRUE_HEADINGS, *CLASS_HEADINGS), OTHER_HEADINGS):
        found = [heading for heading in headings if bare(heading) in usual]
        if len(found) == 1 and (usual is not OTHER_HEADINGS or not _is_one_hot(sheet, rest)):
            return found[0]
        if found[1:]:
            raise _which_column(sheet, found)
    return rest[0] if len(rest) == 1 else None


def _which_column(sheet: Sheet, headings: Sequence[str]) -> InputError:
    cause = f"{sheet.source}: any of the columns {some(headings)} may hold the class."
    return InputError(cause, Message("Name it, as in {column} {}.", headings[0]))


def _flags(cells: pl.Series) -> pl.Series | None:
    meanings = {cell: _FLAGS.get(class_name(cell).casefold()) for cell in cells.unique().head(9)}
    return None if None in meanings.values() else cells.replace_strict(meanings, default=False)


def _is_one_hot(sheet: Sheet, headings: Sequence[str]) -> bool:
    columns = [_flags(sheet.columns[heading]) for heading in headings]
    return len(columns) > 2 and all(c is not None for c in columns) and (np.sum(columns, axis=0) == 1).all()  # type: ignore[arg-type]


def _one_hot(sheet: Sheet, headings: Sequence[str]) -> tuple[list[str], list[str]]:
    found = {heading: _flags(sheet.columns[heading]) for heading in headings if not describes_cases(heading)}
    columns = {heading: flags.to_numpy() for heading, flags in found.items() if flags is not None}
    if len(columns) < 2:
        raise _which_column(sheet, list(found) or headings)
    used, marks = list(columns), np.array(list(columns.values()))
    if len(wrong := np.flatnonzero(marks.sum(axis=0) != 1)):
        marked = count(int(marks[:, wrong[0]].sum()), "class")
        raise InputError(
            f"{sheet.place(int(wrong[0]))}: {marked} are marked among {some(used)}, but a case must have exactly one.",
            Message(
                "Correct the row, or score one column with {column}. If a case can have several labels, use annotation."
            ),
        )
    names = list(map(class_name, used))
    return used, [names[place] for place in marks.argmax(axis=0).tolist()]


def _of_memory(given: Any) -> Labelled:
    def place(row: int) -> str:
        return f"the truth, row {row}"

    array = as_array("the truth", list(given.values()) if isinstance(given, Mapping) else given)
    cases = pandas_index(given) or list(map(str, given if isinstance(given, Mapping) else range(len(array))))
    if array.ndim == 2:
        if len(wrong := np.flatnonzero(((array == 1).sum(axis=1) != 1) | ((array != 0).sum(axis=1) != 1))):
            raise InputError(f"{place(wrong[0])} is not one-hot.", "Give each case one class. The truth comes first.")
        declared = list(map(str, range(array.shape[1])))
        return Labelled("the truth", cases, list(map(str, array.argmax(axis=1).tolist())), place, declared)
    names = list(map(class_name, array.tolist()))
    for blank in {"", "nan", "<NA>"}.intersection(names) | ({"None"} if None in array.tolist() else set()):
        raise InputError(f"{place(names.index(blank))}: the case has no class.", "Give it one, or leave it out.")
    if array.dtype.kind == "f" and len(set(names)) > max(20, len(names) / 2) and (array % 1).any():
        raise InputError("The truth holds scores, not classes.", "Give the truth first, and then the submission.")
    is_text = isinstance(array[0], str)  # scikit-learn then puts "10" before "2"
    return Labelled("the truth", cases, names, place, sorted(set(names)) if is_text else ())


def as_array(name: str, given: Any) -> Any:
    """Of one or two dimensions. A single column counts as one."""
    try:
        array = np.asarray(given)
        if array.dtype == object and array.size and all(isinstance(c, float | list | np.ndarray) for c in array.flat):
            array = np.asarray(array.tolist())
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as an array ({error}).", "Give rows of equal length.") from None
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{name} has the shape {array.shape}.", "Give a value for each case, or a row of them.")
    return array[:, 0] if array.shape[1:] == (1,) else array
