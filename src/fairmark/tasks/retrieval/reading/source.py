"""One file or object that holds a run or judgements, as rows in pieces that can be worked on side by side."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from fairmark.core.errors import InputError
from fairmark.io.numbers import with_points
from fairmark.io.sheets import Sheet, parse_sheet
from fairmark.io.sources import File, is_single, list_files
from fairmark.tasks.retrieval.reading.blocks import STDIN, Block, Text
from fairmark.tasks.retrieval.reading.checks import SAMPLE, is_number, number_faults
from fairmark.tasks.retrieval.reading.faults import CheckedRows, checked
from fairmark.tasks.retrieval.reading.fields import split
from fairmark.tasks.retrieval.reading.layouts import (
    TREC,
    Kind,
    Line,
    first_lines,
    layout_of,
    named_columns,
    value_among,
)
from fairmark.tasks.retrieval.reading.memory import is_json, parse_json, rows_of

Piece = Callable[[], CheckedRows]

_ROWS = 200_000  # in a piece of a table that is held whole
_SIDE_FILE = re.compile(
    r"(readme|licen[cs]e|thumbs\.db|desktop\.ini)(\..*)?|(config|metadata|args|metrics|params)\.json"
    r"|.*\.(md|rst|pdf|docx?|html|png|jpe?g|py|sh|ipynb|log|ya?ml|toml|cfg|ini)",
    re.IGNORECASE,
)


class RowSource:
    """A run or qrels may be a text file, a workbook, or `-` for standard input. Its lines may come in any order.

    Fields are separated by any spaces and tabs. Commas and semicolons work too, but then the file needs a header or
    TREC's layout, because otherwise any column could be the document.

    JSON may be `{topic: {document: value}}`, a list of records, or one record per line.
    """

    def __init__(self, given: Any, kind: Kind, name: str) -> None:
        """`name` is what messages call data in memory."""
        self._kind = kind
        self._text = Text(given) if isinstance(given, File) else None
        self._rows = None if self._text else rows_of(given, kind, name)
        self.name = self._text.name if self._text else name
        self.unit = "line" if self._text else "row"
        self.path = self._text.path if self._text else None

    def close(self) -> None:
        if self._text:
            self._text.close()

    def pieces(self) -> Iterator[Piece]:
        if self._text and not self._rows:
            blocks = self._text.blocks()
            for block in blocks:
                if lines := first_lines(block.data, block.first):
                    yield from self._from_first(lines, block, blocks)
        if rows := self._rows:
            for start in range(0, max(1, len(rows.frame)), _ROWS):
                yield partial(CheckedRows, rows.frame[start : start + _ROWS], () if start else rows.faults, rows.tags)

    def _from_first(self, lines: list[Line], first: Block, others: Iterator[Block]) -> Iterator[Piece]:
        """JSON and CSV are read whole into `_rows`, and yield nothing here."""

        def whole() -> str:
            return "\n" * (first.first - 1) + b"".join(block.data for block in chain([first], others)).decode()

        if is_json(first.data):
            self.unit, self._rows = "record", rows_of(parse_json(whole(), self._kind, self.name), self._kind, self.name)
        elif is_delimited(first.data, self._kind):
            self._rows = parse_delimited(whole(), self._kind, self.name)
        elif is_trec_table(first.data, self._kind):
            self._rows = parse_trec_table(whole(), self._kind, self.name)
        else:
            layout, faults = layout_of(lines, self._kind, self.name)
            yield partial(split, first, layout, faults)
            yield from (partial(split, block, layout) for block in others)


@contextmanager
def sources_of(given: Any, kind: Kind, name: str) -> Iterator[list[RowSource]]:
    """A folder or a zip is read as one run, whose files must have different topics. A README, scripts, logs and
    similar files in it are ignored.
    """
    if not isinstance(given, Path):
        sources = [RowSource(given, kind, name)]
    elif given == STDIN or is_single(given):
        sources = [RowSource(File(given, (given.name,)), kind, name)]
    else:
        sources = [RowSource(file, kind, name) for file in list_files(given) if not _SIDE_FILE.fullmatch(file.name)]
        if not sources:
            raise InputError(f"{given} holds no {'run' if kind == 'run' else 'judgements'}.", "Check the path.")
    try:
        yield sources
    finally:
        for source in sources:
            source.close()


def is_stdin(given: object) -> bool:
    return isinstance(given, Path) and given == STDIN


def check_one_pipe(inputs: Iterable[object]) -> None:
    if sum(map(is_stdin, inputs)) > 1:
        raise InputError("- is given twice, and standard input can be read only once.", "Give the others as files.")


def is_delimited(start: bytes, kind: Kind) -> bool:
    """Whether it has a header, and a delimiter. A run in a usual layout is cut at white space, which is faster."""
    for line in re.findall(r"(?m)^.*\S.*", start[:10_000].decode(errors="ignore"))[:5]:
        cells = re.split(r'[,;|\t]|" "', line)
        if places := named_columns(cells, kind):
            usual = kind == "run" and (len(cells) == 3 or (len(cells) == len(TREC[kind]) and places["document"] == 2))
            return not (usual and cells == line.split() and '"' not in line)
    return False


def is_trec_table(start: bytes, kind: Kind) -> bool:
    """Whether it is TREC's layout as a spreadsheet saves it: without a header, and with commas or semicolons."""
    line = re.search(r"(?m)^(?!\W*sep=).*\w.*", start[:10_000].decode(errors="ignore"))
    return line is not None and any(_is_record(next(csv.reader([line[0]], delimiter=mark)), kind) for mark in ",;")


def _is_record(cells: list[str], kind: Kind) -> bool:
    fields = [field for cell in cells if (field := cell.strip().strip('"'))]
    is_marked = kind in ("run", "qrels") and len(fields) == len(TREC[kind]) and fields[1].upper() in ("0", "Q0")
    return is_marked and len(fields[0].split()) == 1


def parse_trec_table(text: str, kind: Kind, name: str) -> CheckedRows:
    headings = [heading.replace("position", "rank") for heading in TREC[kind]]
    return _rows(parse_sheet(name, text, lambda cells: _is_record(cells, kind), headings=headings), kind)


def parse_delimited(text: str, kind: Kind, name: str) -> CheckedRows:
    sheet = parse_sheet(name, text, lambda cells: bool(named_columns(cells, kind)))
    if not named_columns(sheet.columns, kind):
        raise InputError(f"{name}: its header cannot be split into columns.", "Check its quotation marks.")
    for line, title in enumerate(text[:10_000].split("\n"), 1):
        fields = title.split(sheet.delimiter)
        if named_columns(fields, kind):
            break
        if len(fields) == len(sheet.columns) and sum(map(bool, fields)) > 2 and any(map(is_number, fields)):
            raise InputError(f"{name}, line {line}: a data row is above the header.", "Put the header first.")
    return _rows(sheet, kind)


def _rows(sheet: Sheet, kind: Kind) -> CheckedRows:
    cells = list(sheet.columns.values())
    columns = {role: cells[c] for role, c in named_columns(sheet.columns, kind).items()}
    for role in ("topic", "document"):
        if len(blank := (columns[role] == "").arg_true()):
            raise InputError(f"{sheet.place(blank[0])}: the {role} has no id.", "Fill it in, or delete the row.")
    value = value_among(columns)
    columns[value] = with_points(columns[value], sheet.delimiter, sheet.place)
    faults = list(number_faults({role: column[:SAMPLE].to_list() for role, column in columns.items()}, named=True))
    kept = {role: columns[role] for role in columns if role != "position"}
    return checked(pl.DataFrame({**kept, "line": sheet.lines.cast(pl.UInt32)}), value, faults)
