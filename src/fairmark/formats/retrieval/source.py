"""One file or object that holds a run or judgements, as rows in pieces that can be worked on side by side."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from fairmark.core.errors import InputError
from fairmark.formats.retrieval.blocks import STDIN, Block, Text
from fairmark.formats.retrieval.delimited import is_delimited, is_trec_table, parse_delimited, parse_trec_table
from fairmark.formats.retrieval.fields import split
from fairmark.formats.retrieval.layouts import Kind, Line, first_lines, layout_of
from fairmark.formats.retrieval.memory import rows_of
from fairmark.formats.retrieval.objects import is_json, parse_json
from fairmark.formats.retrieval.rows import Rows
from fairmark.formats.sources import File, is_single, list_files

Piece = Callable[[], Rows]

_ROWS = 200_000  # in a piece of a table that is held whole
_SIDE_FILE = re.compile(
    r"(readme|licen[cs]e|thumbs\.db|desktop\.ini)(\..*)?|(config|metadata|args|metrics|params)\.json"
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
                yield partial(Rows, rows.frame[start : start + _ROWS], () if start else rows.faults, rows.tags)

    def _from_first(self, lines: list[Line], first: Block, others: Iterator[Block]) -> Iterator[Piece]:
        """JSON and CSV are read whole, and leave their rows behind."""

        def whole() -> str:
            return "\n" * (first.first - 1) + b"".join(block.data for block in chain([first], others)).decode()

        if is_json(first.data):
            self.unit, self._rows = "record", rows_of(parse_json(whole(), self._kind, self.name), self._kind, self.name)
        elif is_delimited(first.data, self._kind):
            self._rows = parse_delimited(whole(), self._kind, self.name)
        elif is_trec_table(first.data, self._kind):
            self._rows = parse_trec_table(whole(), self._kind, self.name)
        else:
            layout, doubts = layout_of(lines, self._kind, self.name)
            yield partial(split, first, layout, doubts)
            yield from (partial(split, block, layout) for block in others)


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
