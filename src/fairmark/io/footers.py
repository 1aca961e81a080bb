"""The notes and totals that people put under a table. A row's name alone never makes it one."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise, zip_longest

from fairmark.core.errors import InputError, Problem, some
from fairmark.io.summary_names import is_rounded_from, leading_statistic, statistic_of

MOST_ROWS = 40  # of a footer
_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}
_NOTE = re.compile(r"(?i)[*†‡]+\s*\w+ |(notes?|n\.?b\.?|sources?|legend|comments?|remarks?|abbreviations)\s*:")
_SENTENCE = re.compile(r"(?i)\b(by|in|of|on|for|from|with|the|all|is|are|was|were|not|see) |[:=] |\w[.:]$")
_PROSE = re.compile(r"[^\W\d]{2}.*\s|\s.*[^\W\d]{2}|:$")
_MERGED_LABELS = re.compile(r"(\d+|[^\W\d]\w*)( *\+ *\w+)+")  # Total, 1 + 2
_FILE = re.compile(r"\.[A-Za-z]\w{1,4}$")
_FORMULAS: dict[str, list[Callable[[list[float]], float]]] = {
    "total": [math.fsum, len],
    "count": [len],
    "mean": [statistics.fmean],
    "median": [statistics.median],
    "spread": [statistics.stdev, statistics.pstdev],
}


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    @property
    def first(self) -> tuple[int, str]:
        """The column and the text of the first cell that is filled."""
        return next(((column, cell) for column, cell in enumerate(self.cells) if cell), (0, ""))

    @property
    def is_lone(self) -> bool:
        return sum(map(bool, self.cells)) == 1

    def is_apart_from(self, above: Row) -> bool:
        return self.line > above.line + 1 + sum(cell.count("\n") for cell in above.cells)


@dataclass(frozen=True)
class Footer:
    source: str = ""
    rows: Sequence[Row] = ()
    is_sure: bool = True  # if not, the rows could also be data

    @property
    def names(self) -> list[str]:
        return [row.first[1] for row in self.rows]

    @property
    def ambiguity(self) -> InputError:
        """A last row with only some signs of a note or summary is refused, such as `Mean` directly under `run1` and
        `run2`. Start a note with `#` and a space, or move a data row up among the others. `fairmark rank` gives a
        warning instead, which says whether the row was ranked.
        """
        return InputError(
            f"{self.source}, line {self.rows[0].line}: '{self.names[0]}' may be a row of the table, "
            "or a note or summary under it.",
            "Start a note or summary with '# ', or delete it. If it is data, move it up among the other rows.",
        )

    def problems(self) -> list[Problem]:
        if not self.rows:
            return []
        names = some((f"'{name[:40]}'" for name in self.names), 3)
        cause = f"{self.source}, line {self.rows[0].line}: {names} {'are' if self.rows[1:] else 'is'} ignored."
        return [
            Problem("warning", cause, "If that is data and not a note or summary, move it up among the table's rows.")
        ]


class _RowKind(Enum):
    DATA = auto()
    AMBIGUOUS = auto()
    FOOTER = auto()


def find_footer(source: object, last: Callable[[int | None], Sequence[Row]]) -> Footer:
    """The last rows of a table are ignored if they are notes or summaries. For scores, lesions, marks and words, a
    warning names those rows.

    This does not apply to a plain list of words or documents, or to a run or qrels with fields separated by white
    space.
    """
    # `last(n)` gives the last n rows. `last(None)` gives all that fit in memory, and is rarely needed.
    if not any(map(_may_be_in_a_footer, last(1))):
        return Footer()
    tail, sizes = last(MOST_ROWS + 1), []
    for size, (row, above) in enumerate(pairwise(reversed(tail)), 1):
        if not _may_be_in_a_footer(row):
            break
        name = row.first[1]
        if row.is_apart_from(above) or _statistic(name) or _NOTE.match(name) or _SENTENCE.search(name):
            sizes.append(size)
    rows = last(None) if sizes else []
    for size in reversed(sizes):
        if size >= len(rows):
            continue
        body, (first, *others) = _Body(rows[:-size]), rows[-size:]
        is_apart = first.is_apart_from(rows[-size - 1]) and not body.is_spaced
        if (kind := body.classify(first, is_apart=is_apart)) is _RowKind.DATA:
            continue
        if all(body.classify(row, is_apart=True) is not _RowKind.DATA for row in others):
            names = [row.first[1] for row in (first, *others)]
            if not (_statistic(names[0]) and names[0] in names[1:]):  # the rows of an algorithm called Mean
                return Footer(str(source), [first, *others], kind is _RowKind.FOOTER)
    return Footer()


def _statistic(name: str) -> str | None:
    return statistic_of(name) or leading_statistic(name)


def _may_be_in_a_footer(row: Row) -> bool:
    name = row.first[1]
    return bool(row.is_lone or _PROSE.search(name) or statistic_of(name))


class _Body:
    """The rows above a possible footer."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows

    @cached_property
    def is_spaced(self) -> bool:
        """Whether most of its rows are separated by empty ones."""
        sample = self._rows[-MOST_ROWS:]
        return 2 * sum(row.is_apart_from(above) for above, row in pairwise(sample)) >= len(sample)

    @cached_property
    def _columns(self) -> list[tuple[str, ...]]:
        return list(zip_longest(*(row.cells for row in self._rows), fillvalue=""))

    def _values(self, column: int) -> list[str]:
        cells = self._columns[column] if column < len(self._columns) else ()
        return [cell for cell in cells if cell.casefold() not in _NO_VALUE]

    def classify(self, row: Row, *, is_apart: bool) -> _RowKind:
        """A row is a note if it starts like one, as `Note: all in mm` and `* rescanned` do. Text after an empty row,
        such as `Checked in March`, is also a note if it has more words than any name above it and does not fill the
        columns.

        A row whose name is like those above it is data even without numbers, such as a scan without lesions. Names
        that merely contain a statistic, such as `mean_shift` or `Total Hip`, are data too.
        """
        column, name = row.first
        names = set(self._values(column))
        if name in names or _FILE.search(name):
            return _RowKind.DATA
        are_ids = all(re.search(r"\d", other) for other in names)
        if kind := statistic_of(name):
            stands_out = are_ids or all(other.islower() for other in names)
            return self._of_summary(row, kind, is_apart=is_apart, are_ids=are_ids, stands_out=stands_out)
        if (kind := leading_statistic(name)) and self._sums_up(row, kind):
            return _RowKind.FOOTER
        if _NOTE.match(name) and not any(map(_NOTE.match, names)):
            return _RowKind.FOOTER
        is_id = bool(re.search(r"\d", name)) and len(name.split()) < 3
        is_prose = _PROSE.search(name) and all(len(other.split()) < len(name.split()) for other in names) and not is_id
        is_sentence = is_prose and _SENTENCE.search(name)
        is_short = row.is_lone and len(self._columns) > 1
        if not is_apart:
            return _RowKind.AMBIGUOUS if is_sentence and row.is_lone and (are_ids or is_short) else _RowKind.DATA
        if is_prose and (row.is_lone or self._clashes(row) or self._lacks(row)):
            return _RowKind.FOOTER if are_ids or is_sentence else _RowKind.AMBIGUOUS
        if are_ids and row.is_lone and not re.search(r"\d", name):
            return _RowKind.FOOTER if _NOTE.match(f"{name}:") else _RowKind.AMBIGUOUS
        return _RowKind.AMBIGUOUS if (are_ids and is_sentence) or kind else _RowKind.DATA

    def _of_summary(self, row: Row, kind: str, *, is_apart: bool, are_ids: bool, stands_out: bool) -> _RowKind:
        """A summary has a name such as `Total`, `Median`, `25quantile`, `95% CI`, `Mean ± SD`, `Mean (n=5)` or
        `SD Dice`. It also needs one of three signs: it follows an empty row, its cells summarise their columns, or its
        cells do not fit their columns. `Total` needs no sign if every name above it contains a digit.

        A name in lower case, such as `sum` or `max`, could also be an id. It is a summary with two of the three signs,
        ambiguous with one, and data with none.
        """
        name = row.first[1]
        if any(map(_MERGED_LABELS.fullmatch, row.cells)):
            return _RowKind.DATA
        if re.fullmatch(r"[a-z_]+", name):  # lower case suits both an id and a program's summary
            signs = (is_apart and not row.is_lone) + self._clashes(row) + self._sums_up(row, kind)
            return (_RowKind.DATA, _RowKind.AMBIGUOUS, _RowKind.FOOTER)[min(signs, 2)]
        if kind == "extreme" and is_apart and (row.is_lone or not stands_out):
            return _RowKind.AMBIGUOUS
        if is_apart or self._clashes(row) or self._sums_up(row, kind) or (self._lacks(row) and not row.is_lone):
            return _RowKind.FOOTER
        if kind == "extreme" or not (stands_out or kind == "total"):
            return _RowKind.DATA
        return _RowKind.FOOTER if kind == "total" and are_ids else _RowKind.AMBIGUOUS

    def _beside(self, row: Row) -> list[tuple[str, list[str]]]:
        """The values beside the row's name, each with those above it."""
        cells = list(enumerate(row.cells))[row.first[0] + 1 :]
        return [(cell, self._values(column)) for column, cell in cells if cell.casefold() not in _NO_VALUE]

    def _clashes(self, row: Row) -> bool:
        """Whether it has a number under text, or text under numbers."""
        return any(
            above and all((_number(text) is None) != (_number(cell) is None) for text in above)
            for cell, above in self._beside(row)
        )

    def _lacks(self, row: Row) -> bool:
        """Whether it leaves a cell empty that every other row fills."""
        return any(not cell and above and all(above) for cell, above in zip_longest(row.cells, self._columns))

    def _sums_up(self, row: Row, kind: str) -> bool:
        """Whether its numbers are that statistic of their columns, to the digits that it shows."""
        is_conclusive = False
        for cell, above in self._beside(row):
            numbers = [number for text in above if (number := _number(text)) is not None and abs(number) < 1e100]
            if (value := _number(cell)) is None or len(numbers) < 2:
                return False
            if not is_rounded_from((formula(numbers) for formula in _FORMULAS.get(kind, ())), value, cell):
                return False
            is_conclusive = is_conclusive or any(number != value for number in numbers)
        return is_conclusive


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").removesuffix("%"))
    except ValueError:
        return None
