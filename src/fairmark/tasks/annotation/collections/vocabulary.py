"""The file of --vocabulary has one word on each line, or is a table with a column called `word`. A title or a heading
above the list is ignored.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fairmark.core.errors import InputError
from fairmark.core.names import bare
from fairmark.io.arguments import as_path, is_path
from fairmark.io.sources import normal
from fairmark.io.tables import COMMENT, columns_of, table_in, without_markup
from fairmark.io.text import read_text
from fairmark.tasks.annotation.collections.collection import check_size
from fairmark.tasks.annotation.collections.headings import HEADINGS, Known
from fairmark.tasks.annotation.collections.spelling import spelling

_NAMES = [f"{name}{s}" for name in (*HEADINGS["word"], *HEADINGS["class"], "name", "vocabulary") for s in ("", "s")]
_PLURALS = ("words", "tags", "keywords", "labels", "concepts", "classes", "categories", "terms", "vocabulary", "list")


def read_vocabulary(path: Path, below_title: Callable[[str], str] | None = None) -> list[str]:
    """A list, or a table with a column called word. A list may start with a heading: see `without_heading`."""
    text = without_markup(read_text(path))
    rest = (below_title or _below_title)(text)
    lines = [line.strip() for line in rest.split("\n") if line.strip() and not line.startswith(COMMENT)]
    if any(mark in line and is_header(line.split(mark)) for line in lines[:20] for mark in ",;\t"):
        header, rows = table_in(path, text, is_header)
        column = columns_of(header.cells, {"word": _NAMES}).get("word", 0) if header else 0
        lines = [row.cells[column] for row in rows]
    words = [line.strip(",;\t ") for line in lines]
    words = [word[1:-1].replace('""', '"').strip() if word[:1] == '"' == word[1:][-1:] else word for word in words]
    if not any(words):
        raise InputError(f"{path} lists no word.", "Add one a line, or leave the option out.")
    check_size(path, len(words), 0)
    return list(filter(None, words))


def without_heading(words: list[str], known: Known) -> list[str]:
    """Without the first lines that are a title or a heading, and no known word."""
    start = 0
    while words[start + 1 :] and spelling(words[start]) not in known and _is_a_title(words[start]):
        start += 1
    return words[start:]


def _is_a_title(line: str) -> bool:
    parts = line.split()
    return line.endswith(":") or len(parts) > 4 or is_header([line]) or any(bare(part) in _PLURALS for part in parts)


def _below_title(text: str) -> str:
    """A title is a first line of several words with a gap below it, where the rest has no gaps or has a heading."""
    titled = re.match(r"\s*[^\s#]\S* .*\n(.+\n)?[\s,;]*\n(.+)", text[:1000])
    if not titled:
        return text
    rest = text[titled.start(2) :]
    is_a_list = "\n" in rest.strip() and not re.search(r"\n[\s,;]*\n", rest.strip())
    return rest if is_header([titled[2]]) or (is_a_list and not titled[1]) else text


def is_header(cells: list[str]) -> bool:
    return any(bare(cell) in _NAMES for cell in cells)


def vocabulary_argument(given: Any) -> Path | list[str] | None:
    if given is None or is_path(given):
        return as_path(given)
    if not (words := [normal(str(word).strip()) for word in given]):
        raise InputError("The vocabulary is empty.", "Give some words, or leave it out.")
    return words
