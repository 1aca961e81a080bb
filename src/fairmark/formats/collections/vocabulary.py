"""The file of `--vocabulary`: a word on each line."""

from __future__ import annotations

from pathlib import Path

from fairmark.core.errors import InputError
from fairmark.core.names import bare
from fairmark.formats.collections.collection import check_size
from fairmark.formats.collections.headings import HEADINGS, Known, spelling
from fairmark.formats.tables import COMMENT, read_rows
from fairmark.formats.text import read_text

_NAMES = [f"{name}{s}" for name in (*HEADINGS["word"], *HEADINGS["class"], "name", "vocabulary") for s in ("", "s")]


def read_vocabulary(path: Path) -> list[str]:
    """Or a table with a column called word. The first line of a list may be its heading: see `without_heading`."""
    lines = [line.strip() for line in read_text(path).split("\n") if line.strip() and not line.startswith(COMMENT)]
    if any(mark in line and _is_header(line.split(mark)) for line in lines[:20] for mark in ",;\t"):
        header, rows = read_rows(path, _is_header)
        assert header
        column = min(
            range(len(header.cells)), key=lambda c: [*_NAMES, bare(header.cells[c])].index(bare(header.cells[c]))
        )
        lines = [row.cells[column] for row in rows]
    words = [line.rstrip(",;\t ") for line in lines]
    words = [word[1:-1].replace('""', '"').strip() if word[:1] == '"' == word[1:][-1:] else word for word in words]
    if not any(words):
        raise InputError(f"{path} lists no word.", "Add one a line, or leave the option out.")
    check_size(path, len(words), 0)
    return list(filter(None, words))


def without_heading(words: list[str], known: Known) -> list[str]:
    return words[1:] if words[1:] and _is_header(words[:1]) and spelling(words[0]) not in known else words


def _is_header(cells: list[str]) -> bool:
    return any(bare(cell) in _NAMES for cell in cells)
