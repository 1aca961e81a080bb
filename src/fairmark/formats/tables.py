"""Small tables as people save them, and CSV that a spreadsheet can open safely."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from fairmark.core.errors import InputError
from fairmark.formats.text import read_text

_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_DELIMITERS = (",", ";", "\t", "|")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]


def read_rows(path: Path, is_header: Callable[[list[str]], bool]) -> tuple[Row | None, list[Row]]:
    """A table's header, if it has one, and its rows, each as wide as the header.

    The header is the first row that `is_header` accepts, and what stands above it is a title. Where none is
    accepted, the first row of a table with several columns is the header, and a single column has none.
    Cells are stripped, and empty rows, empty columns and comments are dropped.
    """
    text = re.sub(r'\A"?sep=."?(?=\n)', "", read_text(path))  # Excel's hint
    tables, fault = [], None
    for delimiter in _DELIMITERS:
        try:
            tables.append(_parse(path, text, delimiter, is_header))
        except InputError as error:
            fault = fault or error
    # The right delimiter is the one that finds a header, or else splits the first row into the most cells.
    tables.sort(key=lambda rows: (is_header(rows[0].cells), len(rows[0].cells)) if rows else (False, 0), reverse=True)
    if fault and (not tables or not tables[0] or len(tables[0][0].cells) == 1):
        raise fault
    rows = tables[0]
    if not rows:
        raise InputError(f"{path} is empty.", "Fill it in, or leave the option out.")
    rows = _drop_empty_columns(path, rows)
    if len(rows[0].cells) == 1 and not is_header(rows[0].cells):
        return None, rows
    header, *body = rows
    # Rows appended from a second file bring its header along.
    return header, [row for row in body if row.cells != header.cells]


def _parse(path: Path, text: str, delimiter: str, is_header: Callable[[list[str]], bool]) -> list[Row]:
    reader = csv.reader(
        io.StringIO(re.sub(r'" +(?=[,;\t|\n]|\Z)', '"', text)), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows: list[Row] = []
    line = 1
    try:
        for record in reader:
            cells = [_unescape(cell.strip()) for cell in record]
            if any(cells) and not cells[0].startswith("# "):
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}.", "Check the quotation marks there.") from None
    return rows[next((index for index, row in enumerate(rows[:20]) if is_header(row.cells)), 0) :]


def _drop_empty_columns(path: Path, rows: list[Row]) -> list[Row]:
    head = rows[0].cells
    kept = [column for column, cell in enumerate(head) if cell]
    for row in rows:
        for column, cell in enumerate(row.cells):
            # An unnamed first column is the row index that pandas and R write.
            if cell and column not in kept and column > 0:
                raise InputError(
                    f"{path}, line {row.line}: '{cell}' stands in a column that has no name.",
                    "Name the column in the first row, or put quotation marks around a cell that holds a separator.",
                )
    return [Row(row.line, [row.cells[c] if c < len(row.cells) else "" for c in kept]) for row in rows]


def write_csv(stream: TextIO, columns: Iterable[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers in full precision, None as an empty cell, and no text that a spreadsheet would run."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_escape, columns))
    writer.writerows(map(_escape, row) for row in rows)


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell
