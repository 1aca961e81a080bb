"""The files of `--cases` and `--algorithms`: one name a row, and strata in further columns."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from fairmark.core.case_ids import has_extension, shape, without_extension
from fairmark.core.errors import InputError
from fairmark.core.inputs import Listing
from fairmark.core.limits import MAX_TABLE_BYTES
from fairmark.core.names import bare
from fairmark.io.tables import NOT_AVAILABLE, Row, columns_of, refuse_repeated_headings, table_in
from fairmark.io.text import read_text

# What the column of names may be called, best first.
_KEYS = {
    "case": (
        "case",
        "cases",
        "caseid",
        "casename",
        "topic",
        "topicid",
        "qid",
        "queryid",
        "id",
        "name",
        "filename",
        "file",
    ),
    "algorithm": ("algorithm", "algorithms", "submission", "run", "runid", "name", "id"),
}
# These count only in the first column, since a further one may well be a stratum.
_FIRST = re.compile(r"(image|volume|scan|subject|patient|series(instance)?|topic|query|method|model)(s|u?id|name)?")


_TITLE_WORD = re.compile(
    r"(test|validation|val|train(ing)?|eval(uation)?|hold-?out)(set|cases|split)?|list|set|subset|split|cohort|of|for|the"
    r"|(case|scan|image|volume|patient|subject|topic|algorithm|method|model|submission|run|team|id|name|baseline)s"
    r"|queries|entries",
    re.IGNORECASE,
)
_MOST_TITLES = 5  # lines


@dataclass(frozen=True)
class _ListingWithoutHeader(Listing):
    """Rows that look like a title are checked later, once the real names are known."""

    titles: Sequence[Row] = ()
    odd_first: Row | None = None  # a first row that looks unlike the ids below it

    def check_header(self, is_known: Callable[[str], bool]) -> None:
        """If the first line merely looks unlike the numbered ids below it, it must be a known case, or the list is
        refused. To remove any doubt, start the title with `#` and a space, or add the header `name`.
        """
        ambiguous = [row for row in self.titles if is_known(row.cells[0])]
        first = self.odd_first
        if first and not (is_known(first.cells[0]) or is_known(without_extension(first.cells[0]))):
            ambiguous.append(first)
        if ambiguous:
            raise InputError(
                f"{self.source}, line {ambiguous[0].line}: '{ambiguous[0].cells[0]}' may be a title or a name.",
                "Start a title with '# '. If it is a name, add a first line that says: name",
            )


def _stands_out(name: str, others: Sequence[str]) -> bool:
    """Whether the others are numbered ids, and it is not of their kind."""
    are_ids = len(others) > 1 and all(re.search(r"\d", other) for other in others)
    return (
        are_ids
        and not has_extension(name)
        and len(shapes := set(map(shape, others[:1000]))) == 1
        and shape(name) not in shapes
    )


def _titles(rows: Sequence[Row]) -> Sequence[Row]:
    """A list of cases or algorithms with a single column needs no header, even if it has a title. Its first lines are
    a title if they end in a colon. They are also a title if they look unlike the names below, and either describe a
    list (`Test cases`) or are followed by an empty line.
    """
    for size in range(min(_MOST_TITLES, len(rows) - 1), 0, -1):
        names = [row.cells[0] for row in rows[size : size + 1000]]
        gaps = [row.is_apart_from(above) for above, row in pairwise(rows[size - 1 : size + 1000])]
        is_apart = gaps[0] and not any(gaps[1:3])
        is_series = len({shape(row.cells[0]) for row in rows[:size]}) < size
        if not is_series and all(_is_title(row.cells[0], names, is_apart=is_apart) for row in rows[:size]):
            return rows[:size]
    return ()


def _is_title(text: str, names: Sequence[str], *, is_apart: bool) -> bool:
    if text.endswith(":") or text.startswith(("#", "//", "===", "---")):
        return not any(name.endswith(":") or name[0] == text[0] == "#" for name in names)
    words = re.findall(r"[^\s_,()]+", text)
    if has_extension(text) or shape(text) in map(shape, names):
        return False
    are_ids = all(re.search(r"\d", name) for name in names)
    if len(text.split()) > max(len(name.split()) for name in names):
        return any(map(_TITLE_WORD.fullmatch, words)) or (is_apart and (are_ids or len(words) > 2))
    is_plain = all(map(_TITLE_WORD.fullmatch, words))
    return (is_plain and (is_apart or are_ids or len(words) > 1)) or (
        is_apart and are_ids and not re.search(r"\d", text)
    )


def read_listing(path: Path, kind: str) -> Listing:
    """The names stand in the column called `kind` or the like, or else in the first."""

    def key_column(cells: list[str]) -> int | None:
        plain = [bare(cell) for cell in cells]
        first = 0 if _FIRST.fullmatch(plain[0]) else None
        return next((plain.index(key) for key in _KEYS[kind] if key in plain), first)

    header, rows = table_in(path, read_text(path), lambda cells: key_column(cells) is not None)
    titles = () if header else _titles(rows)
    rows = rows[len(titles) :]
    columns = header.cells if header else [kind]
    key = key_column(columns) or 0
    refuse_repeated_headings(path, columns)
    strata: dict[str, tuple[str, ...]] = {}
    lines: dict[str, int] = {}
    for row in rows:
        cells = ["" if cell == NOT_AVAILABLE else cell for cell in row.cells]
        name, others = cells[key], (*cells[:key], *cells[key + 1 :])
        if not name:
            raise InputError(f"{path}, line {row.line}: the {kind} has no name.", "Fill it in, or delete the row.")
        if name in lines:
            raise InputError(f"{path}, line {row.line}: {name} is already on line {lines[name]}.", "Keep one row.")
        strata[name], lines[name] = others, row.line
    if not strata:
        raise InputError(f"{path} lists no {kind}.", "Add one per row, or leave the option out.")
    if header:
        unknown_heading = header.cells[key] if key_column(columns) is None else ""
        return Listing(str(path), (*columns[:key], *columns[key + 1 :]), strata, lines, unknown_heading)
    first, *rest = (row.cells[0] for row in rows)
    odd_first = rows[0] if kind == "case" and _stands_out(first, rest) else None
    return _ListingWithoutHeader(str(path), (), strata, lines, "", titles=titles, odd_first=odd_first)


def read_column(path: Path, heading: str) -> dict[str, float]:
    """The numbers under a heading, by case, from a table however it was saved. Raises InputError on a bad cell."""
    from fairmark.io.numbers import read_numbers  # these load Polars, which a list does not need
    from fairmark.io.sheets import parse_sheet

    roles = {"case": _KEYS["case"], "value": (bare(heading),)}
    sheet = parse_sheet(path, read_text(path, MAX_TABLE_BYTES), lambda cells: len(columns_of(cells, roles)) == 2)
    if len(found := columns_of(headings := list(sheet.columns), roles)) < 2:
        raise InputError(f"{path} does not have the columns case and {heading}.", "Add a first row that names them.")
    cells, place = sheet.cells([headings[found["value"]]])
    numbers: dict[str, float] = {}
    for row, (case, number) in enumerate(
        zip(sheet.columns[headings[found["case"]]], read_numbers(cells, sheet.delimiter, place).tolist(), strict=True)
    ):
        if not case or not math.isfinite(number):
            raise InputError(f"{sheet.place(row)} lacks its case or its {heading}.", "Fill it in, or delete the row.")
        if case in numbers:
            raise InputError(f"{sheet.place(row)}: {case} has a row already.", "Keep one.")
        numbers[case] = number
    return numbers
