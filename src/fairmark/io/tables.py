"""Small tables as people save them."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from fairmark.core.errors import InputError
from fairmark.core.names import bare
from fairmark.io.footers import Row as Row
from fairmark.io.footers import find_footer
from fairmark.io.records import FORMULA_STARTS

COMMENT = "# "
NOT_AVAILABLE = "#N/A"  # what a spreadsheet leaves where a look-up finds nothing
_DELIMITERS = (",", ";", "\t", "|")
# The last two are not read. They count so that a folder's table is refused by name, and not overlooked.
TABLE_EXTENSIONS = "csv|tsv|txt|xlsx|xlsm|xls|ods"
_EXTENSION = re.compile(rf"\.({TABLE_EXTENSIONS})(\.(gz|bz2|xz))?$", re.IGNORECASE)


def table_stem(name: str) -> str | None:
    """In a folder, a file counts as a table if its name ends in `.csv`, `.tsv`, `.txt` or `.xlsx`. So keep only one
    copy of each table there.
    """
    # Gives the name without its extensions, or None for any other file.
    return name[: found.start()] if (found := _EXTENSION.search(name)) else None


def table_in(path: Path, text: str, is_header: Callable[[list[str]], bool]) -> tuple[Row | None, list[Row]]:
    """A table's header, if it has one, and its rows, each as wide as the header.

    The header is the first row that `is_header` accepts, and what stands above it is a title. Where none is
    accepted, the first row of a table with several columns is the header, and a single column has none.
    Cells are stripped, and empty rows, empty columns, comments and a footer are dropped.
    """
    if not (rows := rows_in(path, text, is_header)):
        raise InputError(f"{path} is empty.", "Fill it in, or leave the option out.")
    rows = _drop_empty_columns(path, rows)
    if len(rows[0].cells) == 1 and not is_header(rows[0].cells):
        return None, rows
    header, *body = rows
    return header, [row for row in body if row.cells != header.cells]


def rows_in(source: object, text: str, is_header: Callable[[list[str]], bool]) -> list[Row]:
    """Empty rows and columns, spaces around a cell, a repeated header and rows that start with `#` and a space are
    ignored. So are Excel's first line `sep=;` and the row numbers that pandas and R write.
    """
    # Gives the rows from the header on, if there is one, without padding and without a footer.
    text = without_markup(text)
    delimiter, start = find_header(source, text, is_header)
    repeated = start[0].cells if start and is_header(start[0].cells) else None
    rows = _filled_rows(source, text, delimiter)
    table = start[:1] + [row for row in rows if row.line > start[0].line and row.cells != repeated]
    body = table[1:] if repeated else table
    footer = find_footer(source, lambda size: body[-size:] if size else body)
    if not footer.is_sure:
        raise footer.ambiguity
    return table[: len(table) - len(footer.rows)]


def columns_of(cells: Sequence[str], headings: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """The column of each role, by the first of its possible headings that the table has."""
    plain = list(map(bare, cells))
    return {role: plain.index(name) for role, names in headings.items() for name in reversed(names) if name in plain}


def cell_of(cells: Sequence[str], columns: Mapping[str, int], role: str) -> str:
    return cells[columns[role]] if columns.get(role, len(cells)) < len(cells) else ""


def without_markup(text: str) -> str:
    """Excel's `sep=;` is no row, and nor is Markdown's fence."""
    text = re.sub(r"(?m)^```\w*$", "", text) if "```" in text else text
    return re.sub(r'\A"?sep=."?[,;\t]*(?=\n)', "", text)


def find_header(source: object, text: str, is_header: Callable[[list[str]], bool]) -> tuple[str, list[Row]]:
    """Columns can be separated by commas, semicolons, tabs or `|`. The header may have a title above it. Headings are
    compared without letter case, spaces and punctuation, so `Case ID` is the same as `case_id`.
    """
    # Gives the delimiter, and the first few rows from the header on.
    tables, fault = [], None
    for delimiter in _DELIMITERS:
        try:
            rows = list(islice(_filled_rows(source, text, delimiter), 21))
        except InputError as error:
            fault = fault or error
        else:
            tables.append((delimiter, rows[next((i for i, row in enumerate(rows[:20]) if is_header(row.cells)), 0) :]))
    # The right delimiter is the one that finds a header, or else splits the first row into the most cells.
    tables.sort(key=lambda t: (is_header(t[1][0].cells), len(t[1][0].cells)) if t[1] else (False, 0), reverse=True)
    if fault and (not tables or not tables[0][1] or len(tables[0][1][0].cells) == 1):
        raise fault
    return tables[0]


def records(source: object, text: str, delimiter: str, *, exact: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line and its raw cells. Unless `exact`, spaces may surround a quoted cell."""
    text = text if exact else re.sub(r'" +(?=[,;\t|\n]|\Z)', '"', text)
    lines = (match[0] for match in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=not exact, strict=True)
    line = 1
    try:
        for record in reader:
            yield line, record
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: {error}.", "Check the quotation marks there.") from None


def _filled_rows(source: object, text: str, delimiter: str) -> Iterator[Row]:
    for line, record in records(source, text, delimiter):
        cells = [_unescape(cell.strip()) for cell in record]
        if any(cells) and not cells[0].startswith(COMMENT):
            yield Row(line, cells)


def refuse_repeated_headings(source: object, headings: Iterable[str]) -> None:
    for heading, times in Counter(map(str.casefold, headings)).items():
        if times > 1:
            raise InputError(f"{source} has two columns called '{heading}'.", "Rename one.")


def unnamed_column(source: object, line: int, cell: str) -> InputError:
    """A cell in a column without a heading is refused, because a delimiter may have split another cell in two. Name
    the column, or put quotation marks around the cell.
    """
    return InputError(
        f"{source}, line {line}: '{cell}' stands in a column that has no name.",
        "Name the column in the first row, or put quotation marks around a cell that contains the delimiter.",
    )


def _drop_empty_columns(path: Path, rows: list[Row]) -> list[Row]:
    head = rows[0].cells
    kept = [column for column, cell in enumerate(head) if cell]
    for row in rows:
        for column, cell in enumerate(row.cells):
            # An unnamed first column is the row index that pandas and R write.
            if cell and column not in kept and column > 0:
                raise unnamed_column(path, row.line, cell)
    return [Row(row.line, [row.cells[c] if c < len(row.cells) else "" for c in kept]) for row in rows]


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell
