"""A column may say which rows of the truth are lesions, as `class` does in LUNA16's `candidates.csv`.

The other rows are left out, but their scans are still scored.

- **`is_lesion`, `is_nodule`, `truth`, `y_true` or similar:** 1, `true` or `yes` is a lesion. 0, `false` or `no` is not.
- **`class`, `label`, `target` or similar, with only those two values:** the same, if the rows with 0 have no size.
- **One of those, `type`, `category` or `class_id`, with words such as `non-nodule`, `FP` or `background`:** a row with
  such a word is not a lesion.
- **Any of these, with 0 in no row, or in every row of a table of several scans:** the kind of lesion. Every row counts.
- **`type`, `category` or `class_id`, if every row with 0 has a size:** the kind of lesion. Every row counts.
- **Any of these with 0 in other situations, such as with sizes or with the value 2:** refused, because 0 could be a
  kind of lesion. Rename the column to `is_lesion` or `kind`.

In a submission with scores, such a column is ignored and every row is a mark, because the column may have been copied
from the truth together with the candidates. In a submission without scores, a row with 0 is refused, unless 0 is the
only class.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from fairmark.core.errors import InputError, Message, some
from fairmark.core.names import bare
from fairmark.tasks.detection.points.rows import Points, translated

_LESION = r"(lesion|nodule|tumou?r|finding)"
# Under these headings 0 can only mean no.
_YES_OR_NO = re.compile(
    rf"(is|has)a?((true|real)?{_LESION}|true|real|tp|hit|pos|(true)?positive)(bool|flag)?|(true)?positive"
    rf"|true{_LESION}|{_LESION}(present|flag|bool)|truth|groundtruth|gt|ytrue|present"
)
# Under these it may also be the first of several kinds of lesion.
_CLASS = re.compile(
    rf"({_LESION}|true|truth|groundtruth|gt|reference|candidate|class|binary|target|y)?(class|cls|label|category|type)(id|name|idx|index)?|labels|(is)?target|status|tp|hit|real|annotation|outcome"
    rf"|{_LESION}|(is)?(valid|confirmed|accepted|included?|keep)"
)
_KIND = re.compile(r".*(type|category|id|idx|index)")  # of those, the ones in which it usually is
_SCORE = re.compile(r"score|prob(ability)?|conf(idence)?")  # in the truth, a class if it is only ever 0 or 1
_DECISION = re.compile(r"y?pred(icted|iction)?(class|label)?|decision|(is)?detected")
_EXCLUDED = re.compile(r"(is)?(ignored?|excluded?|rejected|deleted|irrelevant|crowd|fp|falsepositive|negative)")
_YES = re.compile(r"1|true|t|yes|y|pos|positive|tp|truepositive")
_NO = re.compile(r"0|-1|false|f|no|n|neg|negative")
_NO_LESION = re.compile(rf"fp|falsepositive|background|bg|normal|healthy|rejected|(no|non|not|nota){_LESION}s?")


@dataclass(frozen=True, eq=False)
class ClassColumn:
    """A column that seems to say of some row that it is not a lesion."""

    heading: str
    cells: pl.Series
    answers: pl.Series  # by row: yes, no, "no lesion" where the cell says so in words, "" if it is empty, or other

    @property
    def negative(self) -> pl.Series:
        blank_is_no = _YES_OR_NO.fullmatch(bare(self.heading)) and (self.answers == "yes").any()
        return self.answers.is_in(["no", "no lesion", *([""] if blank_is_no else [])])

    @property
    def is_binary(self) -> bool:
        negatives = self.cells.filter(self.negative).unique()
        is_uncertain = len(negatives) > 1 and negatives.str.contains("1").any()  # -1 beside 0
        return set(self.answers.unique()) <= {"yes", "no", "no lesion"} and not is_uncertain

    @property
    def is_explicit(self) -> bool:
        """Whether its heading or cells rule out that 0 or `negative` names a kind of lesion."""
        return bool(_YES_OR_NO.fullmatch(bare(self.heading))) or not (self.answers == "no").any()

    def first(self, points: Points) -> str:
        row = self.negative.arg_true()[0]
        return f"{points.place(points.rows['line'][row])}: {self.heading} is {self.cells[row] or 'empty'}"


def true_lesions(points: Points) -> pl.DataFrame:
    """The truth's rows, without those that it says are no lesion."""
    rows, kept = points.rows, pl.repeat(True, len(points.rows), eager=True)
    _refuse_excluded(points)
    for column in _class_columns(points, _YES_OR_NO, _CLASS, _SCORE):
        if _SCORE.fullmatch(bare(column.heading)) and (column.negative.all() or not column.is_binary):
            continue
        sized, is_kind = (
            rows["diameter"].filter(column.negative).fill_null(0) > 0,
            _KIND.fullmatch(bare(column.heading)),
        )
        if is_kind and sized.all() and column.cells.filter(column.negative).str.starts_with("0").all():
            continue  # lesions of the kind 0, each with its size
        if column.negative.all() and not column.is_explicit and points.scans is not None:
            continue  # the only class has the number 0
        if column.is_explicit:
            is_clear = column.is_binary or not column.answers.is_in(["no", ""]).any()
        else:
            may_be_a_kind = sized.any() or column.negative.all() or is_kind or bare(column.heading) == "status"
            is_clear = column.is_binary and not (may_be_a_kind or _counts_up(points, column.cells))
        if not is_clear:
            raise InputError(
                f"{column.first(points)}, which may mean that the row is not a lesion, or may name a kind of lesion. "
                f"The column holds {some(repr(cell) for cell in column.cells.unique().sort())}.",
                "If it says which rows are lesions, call it is_lesion and give every row 1 or 0. "
                "If every row is a lesion, call it kind.",
            )
        kept &= ~column.negative
        if (rows["label"] == column.cells).all():
            rows = rows.with_columns(label=pl.lit(""))
    return rows.filter(kept)


def check_decisions(points: Points) -> None:
    """In a submission, a class may be the algorithm's decision, or the truth's own column copied with the candidates.

    Dropping rows by the second would score the truth against itself. Scores settle it: they rank every row.
    """
    if not points.rows["score"].has_nulls():
        return
    for column in _class_columns(points, _YES_OR_NO, _CLASS, _DECISION):
        if column.is_explicit or not column.negative.all() or _DECISION.fullmatch(bare(column.heading)):
            raise InputError(
                f"{column.first(points)}, so the row may be a candidate that the algorithm rejected, or a mark.",
                "If it was rejected, delete such rows, or call the column score. If every row is a mark, delete the "
                "column.",
            )


def _refuse_excluded(points: Points) -> None:
    for heading, cells in points.others.items():
        if _EXCLUDED.fullmatch(bare(heading)) and len(rows := (translated(cells, _answer) == "yes").arg_true()):
            raise InputError(
                f"{points.place(points.rows['line'][rows[0]])}: {heading} is {cells[rows[0]]}, so the row does not "
                "seem to be a lesion that has to be found.",
                Message(
                    "Delete such rows, and give them to {ignore} if a mark on one should cost nothing. If every "
                    "row is a lesion, delete the column.",
                    for_entrants="If every row is a lesion, delete the column.",
                ),
            )


def _class_columns(points: Points, *headings: re.Pattern[str]) -> Iterator[ClassColumn]:
    for heading, cells in (points.others | points.names).items():
        if any(pattern.fullmatch(bare(heading)) for pattern in headings):
            column = ClassColumn(heading, cells, translated(cells, _answer))
            if column.negative.any() and not (_holds_initials(column) or _names_the_points(points, column)):
                yield column


def _answer(cell: str) -> str:
    text = re.sub(r"[.,]0+$", "", cell.replace("\u2212", "-"))
    text = text if re.search(r"\d", text) else bare(text)
    kinds = {"yes": _YES, "no": _NO, "no lesion": _NO_LESION}
    return next((kind for kind, pattern in kinds.items() if pattern.fullmatch(text)), text and "other")


def _holds_initials(column: ClassColumn) -> bool:
    """N may be a node and F a fiducial, unless the column holds just Y and N, or T and F."""
    letters = column.cells.filter(column.negative).str.contains(r"^[fFnN]$").all()
    is_pair = set(column.cells.str.to_lowercase().unique()) in ({"y", "n"}, {"t", "f"})
    return letters and not (is_pair or column.is_explicit)


def _names_the_points(points: Points, column: ClassColumn) -> bool:
    """Points may be numbered from 0."""
    heading = bare(column.heading)
    if not (heading == "label" or re.fullmatch(_LESION, heading)) or (column.answers == "no lesion").any():
        return False
    if pl.DataFrame([points.rows["case"], column.cells]).is_duplicated().any():
        return False
    return (column.answers == "other").any() or (
        (heading != "label" or points.stated is not None) and _counts_up(points, column.cells)
    )


def _counts_up(points: Points, cells: pl.Series) -> bool:
    """0, 1, 2 and so on, in each scan or through the file."""
    counts = points.rows.select(in_scan=pl.int_range(pl.len()).over("case"), in_file=pl.int_range(pl.len()))
    return any((count.cast(pl.String) == cells).all() for count in counts)
