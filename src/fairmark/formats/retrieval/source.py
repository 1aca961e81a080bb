"""One file or object that holds a run or judgements, as rows in pieces that can be worked on side by side."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from fairmark.core.errors import InputError
from fairmark.formats.retrieval.blocks import STDIN, Block, Text
from fairmark.formats.retrieval.fields import split
from fairmark.formats.retrieval.findings import Findings
from fairmark.formats.retrieval.layouts import Kind, Line, first_lines, layout_of, named_columns
from fairmark.formats.retrieval.memory import rows_of
from fairmark.formats.retrieval.rows import Rows, checked
from fairmark.formats.sources import File, is_single, list_files

Piece = Callable[[], Rows]

_ROWS = 200_000  # in a piece of a table that is held whole
_SIDE_FILE = re.compile(
    r"(readme|licen[cs]e|description|metadata|thumbs\.db|desktop\.ini)(\..*)?|(config|args|metrics|params)\.json"
    r"|.*\.(md|rst|pdf|docx?|html|png|jpe?g|py|sh|ipynb|log|ya?ml|toml|cfg|ini)",
    re.IGNORECASE,
)


class Source:
    def __init__(self, given: Any, kind: Kind, name: str) -> None:
        """`name` is what messages call data in memory."""
        self._kind = kind
        self._text = Text(given) if isinstance(given, File) else None
        self._rows = None if self._text else rows_of(given, kind, name)
        self.name = self._text.name if self._text else name
        self.unit = "line" if self._text else "row"
        self.path = given.path if isinstance(given, File) and given.path.is_file() and given.path != STDIN else None

    def findings(self, *, thorough: bool) -> Findings:
        return Findings(self.name, self.unit, thorough=thorough)

    def close(self) -> None:
        if self._text:
            self._text.close()

    def pieces(self) -> Iterator[Piece]:
        if self._rows or not self._text:
            yield from _slices(self._rows)
            return
        blocks = self._text.blocks()
        for block in blocks:
            if lines := first_lines(block.data, block.first):
                yield from self._from_first(lines, block, blocks)

    def _from_first(self, lines: list[Line], first: Block, others: Iterator[Block]) -> Iterator[Piece]:
        def whole() -> str:
            return "\n" * (first.first - 1) + b"".join(block.data for block in chain([first], others)).decode()

        if re.match(rb'\s*(\{\s*["}]|\[\s*[{\]])', first.data):
            self._rows = rows_of(_json(whole(), self.name), self._kind, self.name)
        elif any(self._is_csv_header(" ".join(fields)) for _, fields in lines[:5]):
            self._rows = self._sheet(whole())
        else:
            layout, faults = layout_of(lines, self._kind, self.name)
            yield lambda: replace(rows := split(first, layout), faults=[*faults, *rows.faults])
            yield from (partial(split, block, layout) for block in others)
        yield from _slices(self._rows)

    def _is_csv_header(self, line: str) -> bool:
        parted = re.search("[,;|]", line) or line.startswith('"')
        return bool(parted and named_columns(re.split('[,;|]|" "', line), self._kind))

    def _sheet(self, text: str) -> Rows:
        from fairmark.formats.numbers import read_numbers
        from fairmark.formats.sheets import parse_sheet

        sheet = parse_sheet(Path(self.name), text, lambda cells: bool(named_columns(cells, self._kind)))
        cells = list(sheet.columns.values())
        columns = {role: cells[c] for role, c in (named_columns(list(sheet.columns), self._kind) or {}).items()}
        if not columns:
            raise InputError(f"{self.name}: its header cannot be split into columns.", "Check its quotation marks.")
        for role in ("topic", "document"):
            if len(blank := (columns[role] == "").arg_true()):
                raise InputError(f"{sheet.place(blank[0])}: the {role} has no id.", "Fill it in, or delete the row.")
        value = list(columns)[-1]
        columns[value] = pl.Series(read_numbers(columns[value], sheet.delimiter, sheet.place), nan_to_null=True)
        return checked(pl.DataFrame({**columns, "line": sheet.lines.cast(pl.UInt32)}), value)


@contextmanager
def sources_of(given: Any, kind: Kind, name: str) -> Iterator[list[Source]]:
    """A file, `-` or data in memory is one source. A folder or a zip has one for each file that is no side file."""
    if not isinstance(given, Path):
        sources = [Source(given, kind, name)]
    elif given == STDIN or is_single(given):
        sources = [Source(File(given, (given.name,)), kind, name)]
    else:
        sources = [Source(file, kind, name) for file in list_files(given) if not _SIDE_FILE.fullmatch(file.name)]
        if not sources:
            raise InputError(f"{given} holds no {'run' if kind == 'run' else 'judgements'}.", "Check the path.")
    try:
        yield sources
    finally:
        for source in sources:
            source.close()


def check_one_pipe(inputs: Iterable[object]) -> None:
    if sum(isinstance(given, Path) and given == STDIN for given in inputs) > 1:
        raise InputError("- is given twice, and standard input can be read only once.", "Give the others as files.")


def _slices(rows: Rows | None) -> Iterator[Piece]:
    for start in range(0, max(1, len(rows.frame)), _ROWS) if rows else ():
        assert rows
        yield partial(Rows, rows.frame[start : start + _ROWS], () if start else rows.faults)


def _json(text: str, name: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            seen: set[str] = set()
            twice = next(key for key, _ in pairs if key in seen or seen.add(key))  # type: ignore[func-returns-value]
            raise InputError(f"{name}: {twice} is a key twice in one object.", "Keep one.")
        return found

    decoder, values, place = json.JSONDecoder(object_pairs_hook=without_repeats), [], 0
    try:
        while start := re.compile(r"\S").search(text, place):  # JSON Lines has one record after another
            value, place = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: it is not JSON ({error.msg}).", "Write it again.") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply.", "Give {topic: {document: value}}.") from None
    return values[0] if len(values) == 1 else values
