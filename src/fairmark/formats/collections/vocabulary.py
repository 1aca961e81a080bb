"""The file of `--vocabulary`: a word on each line."""

from __future__ import annotations

import re
from pathlib import Path

from fairmark.core.errors import InputError
from fairmark.core.names import bare
from fairmark.formats.collections.collection import check_size
from fairmark.formats.collections.headings import HEADINGS, Known, spelling
from fairmark.formats.tables import COMMENT, columns_of, table_in, without_markup
from fairmark.formats.text import read_text

_NAMES = [f"{name}{s}" for name in (*HEADINGS["word"], *HEADINGS["class"], "name", "vocabulary") for s in ("", "s")]


def read_vocabulary(path: Path) -> list[str]:
    """Or a table with a column called word. The first line of a list may be its heading: see `without_heading`."""
    text = without_markup(read_text(path))
    lines = [line.strip() for line in _below_title(text).split("\n") if line.strip() and not line.startswith(COMMENT)]
    if any(mark in line and _is_header(line.split(mark)) for line in lines[:20] for mark in ",;\t"):
        header, rows = table_in(path, text, _is_header)
        column = columns_of(header.cells, {"word": _NAMES}).get("word", 0) if header else 0
        lines = [row.cells[column] for row in rows]
    words = [line.strip(",;\t ") for line in lines]
    words = [word[1:-1].replace('""', '"').strip() if word[:1] == '"' == word[1:][-1:] else word for word in words]
    if not any(words):
        raise InputError(f"{path} lists no word.", "Add one a line, or leave the option out.")
    check_size(path, len(words), 0)
    return list(filter(None, words))


def without_heading(words: list[str], known: Known) -> list[str]:
    return words[1:] if words[1:] and _is_header(words[:1]) and spelling(words[0]) not in known else words


def _below_title(text: str) -> str:
    """A title is a line of several words, with a gap and a heading below it."""
    titled = re.match(r"\s*\S+ .*\n\s*\n(.+)", text[:1000])
    return text[titled.start(1) :] if titled and _is_header([titled[1]]) else text


def _is_header(cells: list[str]) -> bool:
    return any(bare(cell) in _NAMES for cell in cells)
