"""A submission is a table with a row for each case. Its headings say what it holds, so the truth is never used to
guess.

- **`prediction`, `label` or `class`:** predicted labels. A label that is not one of the classes is refused.
- **One for each class, in any order: `cat`, `p_cat` or `logit_cat`:** scores. The class with the highest score is
  predicted. In a tie, the first class wins.
- **With two classes, one column named after a class:** the score of that class.
- **With two classes, `score`, `probability` or `logit`, or fractions under `prediction`:** the score of the positive
  class.
- **`prediction` together with scores:** the labels come from `prediction`, and the curves from the scores. With two
  classes, a `confidence` that is always 0.5 or more belongs to the predicted class.
- **`index` and `prob`, as timm writes them:** the predicted class and its confidence.
- **`truth` or `y_true`:** ignored.

These tables are ambiguous, and are refused:

- A column `label` next to scores, unless it agrees with those scores. It could be a copy of the truth.
- A column `label` next to an unknown column of numbers or classes, for the same reason.
- A single column called `0`, when the classes are 0 and 1. pandas gives that heading to a column without a name.
- Numbers such as `0` or `p0` for named classes such as `cat`, unless `--classes` gives their order. Programs number
  classes in different orders.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats, Ints
from fairmark.core.errors import InputError, Message, count, some, with_nearest
from fairmark.core.names import bare
from fairmark.io.arguments import is_frame
from fairmark.io.numbers import holds_numbers, is_empty, parse_numbers
from fairmark.io.sheets import Sheet
from fairmark.tasks.classification.classes import Classes, hints_at_negative, needs_positive
from fairmark.tasks.classification.limits import MAX_CLASS_SCORES
from fairmark.tasks.classification.tables import (
    LONG_FRACTION,
    describes_cases,
    id_column,
    is_id_heading,
    pandas_index,
    sheets_of,
)
from fairmark.tasks.classification.truth import CLASS_HEADINGS, OTHER_HEADINGS, TRUE_HEADINGS, as_array

PROBABILITIES, LOGITS, RAW, LABELS = "probabilities", "logits", "raw", "labels"
_PREDICTED = re.compile(
    r"y?(pred(ict|icted|iction)?s?|hat)(class|label|grade|idx|index)?|(class|label)pred(icted)?|output|answer|index"
)
_SCORE = re.compile(
    r"(y|pred|predicted|prediction)?(p|prob|probs|proba|probability|logits?|scores?|conf|confidence|risk)"
)
_WORD = r"(?:prob(?:a|s|ability)?|logits?|scores?|pred(?:icted|iction)?|conf(?:idence)?|class|grade|label|p|y)"
_AFFIXES = re.compile(rf"^\.?(?:{_WORD}(?:[\s_.:(\[]+|-(?!\d)|(?=\d)))+|[)\]]$|[\s_.-]+{_WORD}$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Rows:
    """One part of a submission, in the order of its rows."""

    source: str
    ids: list[str] | None  # None for an array, whose rows are in the truth's order
    labels: Ints | None = None  # -1 where the cell is empty
    scores: Floats | None = None  # [row, class], or [row, 1]; NaN where a cell holds no number
    scored_class: int | None = None  # that a single column is named for
    form: str | None = None  # of the scores, where their headings say
    label_heading: str = ""
    may_be_truth: bool = False  # the labels' heading does not say that they are predictions
    score_heading: str = ""
    lines: Ints | None = None
    unit: str = "row"
    unused: Sequence[str] = ()  # headings
    id_heading: str = ""
    is_index: bool = False  # the ids are a pandas index without a name, which may only count rows

    def __len__(self) -> int:
        return len(self.labels if self.labels is not None else self.scores)  # type: ignore[arg-type]

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {row if self.lines is None else self.lines[row]}"


@dataclass(frozen=True)
class _Layout:
    key: str | None
    label: str | None
    scores: Sequence[str]  # in the order of the classes
    scored_class: int | None
    unused: Sequence[str]


def read_rows(name: str, given: Any, classes: Classes, headings: tuple[str, str]) -> Rows:
    """`headings` are the truth's, of its cases and its classes."""
    if isinstance(given, Rows):
        return given
    if isinstance(given, Mapping) and all(isinstance(row, Mapping) for row in given.values()) and given:
        table = [{"case": str(case), **{str(k): float(v) for k, v in row.items()}} for case, row in given.items()]
        given = pl.DataFrame(table, infer_schema_length=None)
    if isinstance(given, Path) or is_frame(given):
        rows = _of_table(str(given) if isinstance(given, Path) else name, given, classes, headings)
        return replace(rows, is_index=hasattr(given, "iloc") and not rows.id_heading)
    if isinstance(given, Mapping):
        return replace(_of_array(name, list(given.values()), classes), ids=list(map(str, given)))
    ids = pandas_index(given)
    return replace(_of_array(name, given, classes), ids=ids, is_index=ids is not None and given.index.name is None)


def _of_array(name: str, given: Any, classes: Classes) -> Rows:
    array = as_array(name, given)
    if array.ndim == 1 and array.dtype.kind in "fiu" and len(classes) == 2:
        known = array[np.isfinite(array)]
        if (known != known.round()).any() or len(np.unique(known)) > 3:
            return Rows(name, None, scores=array.astype(float)[:, None])
    if array.ndim == 1:
        cells = pl.Series(["" if cell is None else str(cell) for cell in array.tolist()])
        sheet = Sheet(name, {"": cells}, pl.int_range(len(cells), eager=True), unit="row")
        return Rows(name, None, _labels(sheet, "", classes))
    if array.shape[1] != len(classes) or array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} has {count(array.shape[1], 'column')} of {array.dtype.name}, for {count(len(classes), 'class')}.",
            Message("Give a column of numbers for each class. If the truth lacks some, list them all in {classes}."),
        )
    _check_size(name, array.size)
    return Rows(name, None, scores=np.asarray(array, float))


def _check_size(name: str, scores: int) -> None:
    if scores > MAX_CLASS_SCORES:
        raise InputError(f"{name} is past the limit of {MAX_CLASS_SCORES:,} scores.", "Give labels, or fewer cases.")


def _of_table(name: str, given: Any, classes: Classes, headings: tuple[str, str]) -> Rows:
    def is_header(cells: list[str]) -> bool:
        own = set(map(bare, filter(None, headings)))
        named = (is_id_heading(c) or bare(c) in own or _is_label(c) or _SCORE.fullmatch(bare(c)) for c in cells)
        return sum(map(bool, cells)) > 1 and any(named)

    sheets = sheets_of(name, given, is_header)
    first = next(sheets)
    layout = _layout(first if len(first) else next(sheets), classes, headings)
    ids, lines, labels, scores = list[str](), [], [], []
    for sheet in chain([first], sheets):
        ids += [] if layout.key is None else sheet.columns[layout.key].to_list()
        lines.append(sheet.lines.to_numpy())
        labels += [_labels(sheet, layout.label, classes)] if layout.label else []
        if layout.scores:
            _check_size(name, sum(map(len, lines)) * len(layout.scores))
            numbers = parse_numbers((found := sheet.cells(layout.scores))[0], sheet.delimiter, found[1])[0]
            scores.append(numbers.to_numpy().reshape(len(layout.scores), -1).T)
    said = " ".join(layout.scores).casefold()
    is_said = {LOGITS: "logit" in said, PROBABILITIES: bool(re.search("prob(a|s|ability)?(?![a-z])", said))}
    return Rows(
        first.source,
        None if layout.key is None else ids,
        np.concatenate(labels) if labels else None,
        np.concatenate(scores) if scores else None,
        layout.scored_class,
        next((form for form, says in is_said.items() if says), None),
        layout.label or "",
        not _PREDICTED.fullmatch(bare(layout.label or "")),
        layout.scores[0] if layout.scores else "",
        np.concatenate(lines),
        first.unit,
        layout.unused,
        layout.key or "",
    )


def _is_label(heading: str) -> bool:
    return bool(_PREDICTED.fullmatch(bare(heading))) or bare(heading) in (*CLASS_HEADINGS, *OTHER_HEADINGS)


def _holds_classes(cells: pl.Series, classes: Classes) -> bool:
    distinct = cells.filter(~is_empty(cells)).unique()
    return 0 < len(distinct) < len(cells) and all(classes.find(cell) is not None for cell in distinct)


def _check_header(sheet: Sheet, classes: Classes) -> None:
    if any(re.fullmatch(LONG_FRACTION, heading) and classes.find(heading) is None for heading in sheet.columns):
        fix = f"Add a first row, with case and the classes of the columns: {some(classes.names)}."
        raise InputError(f"{sheet.source} starts with scores, and has no header.", fix)


def _answer_columns(sheet: Sheet, headings: list[str], classes: Classes) -> list[str]:
    """timm calls its prediction index. In most files, that column only counts the rows."""
    others = [heading for heading in headings if bare(heading) != "index"]
    if any(_is_label(heading) or _class_of(heading, classes) is not None for heading in others):
        return others
    numbered = Classes(tuple(map(str, range(len(classes)))))
    return [heading for heading in headings if heading in others or _holds_classes(sheet.columns[heading], numbered)]


def _class_of(heading: str, classes: Classes) -> int | None:
    """`cat`, `p_cat`, `cat_logit`, `P(cat)` or `class_3`."""
    found = classes.find(heading)
    return classes.find(_AFFIXES.sub("", heading)) if found is None and heading else found


def _layout(sheet: Sheet, classes: Classes, headings: tuple[str, str]) -> _Layout:
    _check_header(sheet, classes)
    # y_true is a copy of the truth, and not the score of the class true, unless it has its twin.
    copies = TRUE_HEADINGS if "false" not in map(bare, sheet.columns) else ()
    of_class = {heading: None if bare(heading) in copies else _class_of(heading, classes) for heading in sheet.columns}

    def is_answer(heading: str) -> bool:
        is_named = _is_label(heading) or _SCORE.fullmatch(bare(heading)) or bare(heading) in TRUE_HEADINGS
        return bool(is_named) or of_class[heading] is not None or bare(heading) == bare(headings[1]) != ""

    key = id_column(sheet, is_answer, headings[0])
    if key is None and sheet.unit == "line":
        raise InputError(f"{sheet.source} has no column that names the cases.", "Add one, and call it case.")
    rest = [h for h in sheet.columns if h != key and (is_answer(h) or not describes_cases(h))]
    rest = _answer_columns(sheet, rest, classes)
    if [heading for heading in rest if bare(heading) not in TRUE_HEADINGS] == ["0"]:
        if len(classes) == 2 and of_class["0"] is not None:
            raise InputError(
                f"{sheet.source}: the column 0 may be the score of the class 0, or a column that pandas saved without "
                "a name.",
                "Call it prediction, score_1 or score_0.",
            )
        of_class["0"] = None
    by_class: dict[int, str] = {}
    for heading in rest:
        if (place := of_class[heading]) is not None and by_class.setdefault(place, heading) != heading:
            cause = f"{sheet.source}: the columns {by_class[place]} and {heading} are both for {classes.names[place]}."
            raise InputError(cause, "Keep one.")
    rest = [heading for heading in rest if of_class[heading] is None and bare(heading) not in TRUE_HEADINGS]
    labels = [heading for heading in rest if _PREDICTED.fullmatch(bare(heading))]
    neutral = [h for h in rest if h not in labels and (_is_label(h) or bare(h) == bare(headings[1]))]
    singles = [heading for heading in rest if _SCORE.fullmatch(bare(heading))]
    unknown = [heading for heading in rest if heading not in (*labels, *neutral, *singles)]
    if len(rest) == len(unknown) == 1 and not by_class:
        neutral, unknown = unknown, []
        if len(classes) == 2 and _holds_scores(sheet, neutral[0], classes):
            _check_lone_heading(sheet.source, neutral[0], classes)
    if len(classes) == 2 and not by_class:  # a column called prediction often holds a probability
        singles += [h for h in labels or neutral if _holds_scores(sheet, h, classes)]
    labels = [heading for heading in labels or neutral if heading not in singles]
    strays = [heading for heading in unknown if holds_numbers(sheet.columns[heading])]
    rivals = [heading for heading in unknown if heading in strays or _holds_classes(sheet.columns[heading], classes)]
    if rivals and labels and labels[0] in neutral and not by_class:
        raise InputError(
            f"{sheet.source}: {labels[0]} may hold the predictions, or be a copy of the truth next to {some(rivals)}.",
            "Give the predictions the heading prediction, and delete any copy of the truth.",
        )
    if by_class or (len(strays) > 1 and not (labels or singles)):
        _check_class_columns(sheet, by_class, strays, classes)
    is_single = len(classes) == 2 and len(by_class) < 2
    singles = [*by_class.values(), *singles] if is_single else singles
    for kind, found in (("labels", labels), ("scores", singles if is_single else [])):
        if found[1:]:
            raise InputError(f"{sheet.source}: any of {some(found)} may hold the {kind}.", "Keep one of these columns.")
    scores = [by_class[place] for place in sorted(by_class)] or (singles if is_single else [])
    if not (labels or scores):
        raise InputError(
            f"{sheet.source} has the columns {some(filter(None, sheet.columns))}, and no prediction among them.",
            f"Give a column called prediction, or a column of scores for each class: {some(classes.names)}.",
        )
    unused = [] if scores and not rivals else [heading for heading in (*singles, *rivals) if heading not in scores]
    return _Layout(key, next(iter(labels), None), scores, min(by_class) if len(by_class) == 1 else None, unused)


def _check_lone_heading(source: str, heading: str, classes: Classes) -> None:
    """One that names no class is taken for the positive class's score, unless it suggests something else."""
    if (number := _AFFIXES.sub("", heading)) != heading and number.isdigit() and not classes.are_numbers:
        raise _numbers_for_names(f"{source} numbers its column ({heading})", classes)
    if classes.positive is not None and hints_at_negative(heading, classes):
        cause = f"{source}: it is not clear which class the column {heading} scores."
        raise InputError(cause, "Call it score_{} or score_{}.".format(*classes.names))


def _holds_scores(sheet: Sheet, heading: str, classes: Classes) -> bool:
    cells = sheet.columns[heading]
    cells = cells.filter(~cells.is_in([cell for cell in cells.unique().head(50) if classes.find(cell) is not None]))
    numbers = parse_numbers(cells, sheet.delimiter, lambda _: f"{sheet.source}, column {heading}")[0].drop_nulls()
    numbers = numbers.filter(numbers.is_finite())
    return bool((numbers != numbers.round()).any())


def _check_class_columns(sheet: Sheet, by_class: Mapping[int, str], strays: Sequence[str], classes: Classes) -> None:
    lacking = [name for place, name in enumerate(classes.names) if place not in by_class]
    if strays and not by_class and not classes.are_numbers and all(re.search(r"\d$", heading) for heading in strays):
        raise _numbers_for_names(f"{sheet.source} numbers its columns ({some(strays, 3)})", classes)
    if lacking and (strays or len(classes) > 2):
        beside = f", and has {with_nearest(list(strays), lacking, 3)}" if strays else ""
        cause = f"{sheet.source} has no column for the class {some(lacking)}{beside}."
        raise InputError(cause, "Name each column of scores as the truth names its class.")
    if strays and not _sum_to_one(sheet, list(by_class.values())):
        fix = "Delete the columns that are not scores of a class."
        raise InputError(
            f"{sheet.source} has numbers under {some(strays)}, which the truth does not have as a class.",
            Message(
                "{} If it is a real class that the truth has no case of, list every class in {classes}.",
                fix,
                for_entrants=fix,
            ),
        )


def _sum_to_one(sheet: Sheet, headings: Sequence[str]) -> bool:
    cells, place = sheet.cells(headings)
    sums = parse_numbers(cells, sheet.delimiter, place)[0].to_numpy().reshape(len(headings), -1).sum(axis=0)
    return bool((np.abs(sums[np.isfinite(sums)] - 1) < 1e-3).all())


def _numbers_for_names(what: str, classes: Classes) -> InputError:
    fix = "Use the classes' names."
    return InputError(
        f"{what}, but the truth names its classes: {some(classes.names)}.",
        Message("{} Or list them in the order of their numbers, from 0, in {classes}.", fix, for_entrants=fix),
    )


def _labels(sheet: Sheet, heading: str, classes: Classes) -> Ints:
    cells = sheet.columns[heading]
    distinct = cells.unique(maintain_order=True)
    places = {}
    for cell, is_blank in zip(distinct, is_empty(distinct), strict=True):
        if (place := classes.find(cell)) is None and not is_blank:
            raise _unknown_class(f"{sheet.place((cells == cell).arg_true()[0])}: '{cell}'", cell, classes)
        places[cell] = -1 if place is None else place
    return cells.replace_strict(places, return_dtype=pl.Int64).to_numpy()


def _unknown_class(what: str, cell: str, classes: Classes) -> InputError:
    if cell.isdigit() and not (classes.are_numbers or classes.is_stated):
        return _numbers_for_names(f"{what} is a number", classes)
    if re.fullmatch(r"[+-]?\d*[.,]\d*[1-9]\d*(e[+-]?\d+)?", cell) and len(classes) > 2:
        cause = f"{what} is not a class, and one column of scores is not enough for {len(classes):,} classes."
        return InputError(cause, "Give a column for each class, or round each score to its grade.")
    fix = f"The classes are {some(classes.names, 10)}."
    if len(classes) == 2 and re.fullmatch(r"-?\d+(\.0)?", cell):
        fix += " If the column holds scores, call it score."
    return InputError(
        f"{what} is not a class of the truth.",
        Message(
            "{} If it is a real class that the truth has no case of, list them all in {classes}.", fix, for_entrants=fix
        ),
    )


def scored_class(rows: Rows, classes: Classes) -> int:
    """A single column is for the class that it is named for, or else for the positive one."""
    if rows.scored_class is None and classes.positive is None:
        raise needs_positive(f"{rows.source} has one column of scores", classes)
    if not rows.score_heading and classes.positive == 0 and not classes.is_positive_stated:
        first, second = classes.names
        raise InputError(
            f"{rows.source} may score {first}, which is the positive class, or {second}, as in scikit-learn.",
            Message("Give a column for each class, or name the class that it scores with {positive}."),
        )
    return classes.upper if rows.scored_class is None else rows.scored_class
