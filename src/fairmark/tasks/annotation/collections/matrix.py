"""A large, clean table with a score for every image and word, read a piece at a time straight into numbers."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats, keep_freed_memory
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_LABEL_BYTES
from fairmark.io.sheets import Sheet, parse_sheet
from fairmark.io.sources import File
from fairmark.io.tables import COMMENT
from fairmark.io.text import decoded, encoding_of, read_chunks
from fairmark.tasks.annotation.collections.collection import Collection, check_size, image_name
from fairmark.tasks.annotation.collections.headings import Known, is_header
from fairmark.tasks.annotation.collections.layout import WordLayout, layout_of
from fairmark.tasks.annotation.collections.pairs import are_flags
from fairmark.tasks.annotation.collections.spelling import spelling

LARGE = 2**18  # bytes
_PIECE_BYTES = 2**23 + 2**22


class _NotPlainError(Exception):
    """`table.py` would find something to fix or to report."""


def read_matrix(file: File, known: Known) -> Collection | None:
    """None for any other file."""
    if not LARGE <= file.size <= MAX_LABEL_BYTES:
        return None
    keep_freed_memory()
    images, blocks = list[str](), list[Floats]()
    try:
        pieces = _whole_lines(file)
        header, _, first = next(pieces).partition(b"\n")
        head, layout = _head(str(file), (header + b"\n" + first[: first.find(b"\n")]).decode(), known)
        for piece in chain([first], pieces):
            names, scores = _parsed(header + b"\n" + piece, head, layout)
            images += names
            blocks.append(scores)
            check_size(file, len(layout.others), len(layout.others) * len(images))
    except _NotPlainError:
        return None
    is_plain = all(name and not name.startswith(("'", '"', COMMENT)) for name in images)
    if not is_plain or len(set(images)) < len(images) or all(map(are_flags, blocks)):
        return None
    none = np.zeros(0, int)
    return Collection(
        str(file), images, layout.others, none, none, np.zeros(0), scored=True, is_wide=True, table=np.hstack(blocks)
    )


def _whole_lines(file: File) -> Iterator[bytes]:
    """In UTF-8, and otherwise as `read_text` would give them."""
    rest, size = b"", 0
    with file.open() as stream:
        for chunk in chain(read_chunks(stream, _PIECE_BYTES, str(file)), [b""]):
            end = chunk.rfind(b"\n") + 1
            lines, rest, size = rest + memoryview(chunk)[:end], chunk[end:], size + len(chunk)
            if size > MAX_LABEL_BYTES or (chunk and not end) or b"\0" in lines:
                raise _NotPlainError
            if not lines.isascii():
                if encoding_of(lines) != "utf_8":
                    raise _NotPlainError
                lines = decoded(lines, str(file)).encode()
            yield lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in lines else lines


def _head(source: str, text: str, known: Known) -> tuple[Sheet, WordLayout]:
    try:
        head = parse_sheet(source, text, is_header)
        layout = layout_of(head, known, is_truth=False)
    except InputError:
        raise _NotPlainError from None
    if layout.words or len(layout.others) < 2 or not all(spelling(word) in known for word in layout.others):
        raise _NotPlainError
    return head, layout


def _parsed(lines: bytes, head: Sheet, layout: WordLayout) -> tuple[list[str], Floats]:
    """The images, and scores[word, image]."""
    types = dict.fromkeys(layout.others, pl.Float64)
    try:
        table = pl.read_csv(lines, separator=head.delimiter, infer_schema=False, schema_overrides=types)
    except (pl.exceptions.PolarsError, ValueError):
        raise _NotPlainError from None
    if table.columns != list(head.columns):
        raise _NotPlainError
    scores = np.empty((len(layout.others), len(table)))
    for row, word in zip(scores, layout.others, strict=True):
        row[:] = table[word].to_numpy()
    if np.isnan(scores).any():
        raise _NotPlainError
    return [image_name(name.strip()) for name in table[layout.image].fill_null("")], scores
