"""From a block of lines to columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags, Ints
from fairmark.core.errors import count
from fairmark.tasks.retrieval.reading.blocks import NEWLINE, SPACE, Block
from fairmark.tasks.retrieval.reading.checks import SAMPLE, is_number
from fairmark.tasks.retrieval.reading.faults import SHOWN, CheckedRows, LineFault, checked, quoted
from fairmark.tasks.retrieval.reading.layouts import VALUES, LineLayout

_KEPT = ("topic", "group", "subgroup", "document", "tag", *VALUES)


def split(block: Block, layout: LineLayout, faults: Sequence[LineFault] = ()) -> CheckedRows:
    """Any white space separates fields. Polars knows one separator, so all but the plainest blocks are rewritten."""
    # If lines have the right number of fields on average, and none lacks its last, then each has that number.
    if block.first > layout.skipped and block.fields == block.lines * len(layout.columns):
        with suppress(pl.exceptions.PolarsError, OSError):
            frame = _parse(block.data, layout, " " if b" " in block.data else "\t", plain=True)
            commented = b"#" in block.data and frame["topic"].str.starts_with("#").any()
            if len(frame) == block.lines and not commented and not any(column.null_count() for column in frame):
                lines = np.arange(block.first, block.first + block.lines, dtype=np.uint32)
                return _rows(frame.with_columns(line=lines), layout, faults)
    words = _Words(block, layout)
    frame = _parse(words.rewritten(), layout, " ", plain=False).with_columns(line=words.line_numbers())
    if layout.header:  # files that were joined repeat it
        value = layout.value
        frame = frame.filter(pl.col(value) != layout.header[layout.columns.index(value)])
    if layout.decimal_commas:
        frame = frame.with_columns(pl.col(layout.value).str.replace(",", ".", literal=True))
    return _rows(frame, layout, [*faults, *words.faults()])


def _parse(data: bytes, layout: LineLayout, separator: str, *, plain: bool) -> pl.DataFrame:
    schema = {name: pl.Float64 if plain and name in VALUES else pl.String for name in layout.columns}
    if not plain:
        data = b" ".join([b"_"] * len(schema)) + b"\n" + data  # or Polars might take the first bytes for zlib's
    table = pl.scan_csv(data, has_header=False, separator=separator, quote_char=None, schema=schema)
    frame = table.select(name for name in schema if name in _KEPT or name == layout.columns[-1]).collect()
    return frame.rechunk() if plain else frame[1:]


def _rows(frame: pl.DataFrame, layout: LineLayout, faults: Sequence[LineFault]) -> CheckedRows:
    return checked(frame.select(name for name in frame.columns if name in (*_KEPT, "line")), layout.value, faults)


class _Words:
    """Where each field of a block lies, and which lines are records."""

    def __init__(self, block: Block, layout: LineLayout) -> None:
        self._block, self._layout, self._width = block, layout, len(layout.columns)
        self._codes = codes = np.frombuffer(block.data, np.uint8)
        self._filled = codes > SPACE
        self._starts = np.flatnonzero(self._filled & ~_shifted(self._filled))
        self._ends = np.flatnonzero(codes == NEWLINE)
        after = self._starts.searchsorted(self._ends)
        self._counts = np.diff(after, prepend=0)
        self._firsts = after - self._counts
        self._comments = self._counts > 0
        self._comments[self._comments] = codes[self._starts[self._firsts[self._comments]]] == ord("#")
        self._meant = (self._counts > 0) & ~self._comments & (block.first + np.arange(block.lines) > layout.skipped)
        # trec_eval lets a run's lines go on past the tag.
        fits = self._counts >= self._width if layout.columns[-1] == "tag" else self._counts == self._width
        self._records = self._meant & fits

    def line_numbers(self) -> Ints:
        return (self._block.first + np.flatnonzero(self._records)).astype(np.uint32)

    def rewritten(self) -> bytes:
        """The records alone, with one space between fields."""
        kept = self._filled | _shifted(self._filled)
        if np.count_nonzero(self._records) * self._width < len(self._starts):
            wanted = np.repeat(self._firsts + self._width * self._records, self._counts) > np.arange(len(self._starts))
            kept &= np.repeat(np.append(False, wanted), np.diff(self._starts, prepend=0, append=len(kept)))
        codes = np.maximum(self._codes[kept], SPACE)
        codes[np.flatnonzero(codes == SPACE)[self._width - 1 :: self._width]] = NEWLINE
        return codes.tobytes()

    def faults(self) -> Iterator[LineFault]:
        """Blank lines and lines that start with `#` are skipped. If such a comment looks like data, as `#1 Q0 ...`
        does, you get a warning.

        A line with too few fields is refused, and so is a line of qrels with too many. In a run, any fields after the
        tag are ignored with a warning.
        """
        form = self._layout.form
        for flags, mend in (
            (self._meant & (self._counts < self._width), f"Write each line as: {form}."),
            (self._meant & ~self._records & (self._counts > self._width), f"Write {form}, with no space in an id."),
        ):
            if (lines := np.flatnonzero(flags)).size:
                yield LineFault("error", mend, [self._miscount(line) for line in lines[:SHOWN].tolist()], len(lines))
        if (lines := np.flatnonzero(self._records & (self._counts > self._width))).size:
            if shifted := [line for line in lines[:SAMPLE].tolist() if self._is_shifted(line)]:
                mend = "An id seems to hold a space, which moves the score. Take the space out."
                yield LineFault("ambiguous", mend, [self._miscount(shifted[0])], len(shifted))
            else:
                yield LineFault("warning", "The extra fields are ignored.", [self._miscount(lines[0])], len(lines))
        lines = np.flatnonzero(self._comments & (self._counts == self._width))
        if (lines := lines[self._filled[self._starts[self._firsts[lines]] + 1]]).size:
            example = self._block.first + int(lines[0]), f"{quoted(self._text(lines[0]))} is skipped as a comment"
            yield LineFault("warning", "If it is not a comment, give the topic an id without #.", [example], len(lines))

    def _is_shifted(self, line: int) -> bool:
        """A line has too many fields and a number where the tag should be, as when an id contains a space. Remove the
        space.
        """
        return any(map(is_number, self._text(line).split()[self._width - 1 : -1][:1]))

    def _text(self, line: int) -> str:
        text = self._block.data[self._starts[self._firsts[line]] : self._ends[line]][:400]
        return " ".join(text.decode(errors="ignore").split())

    def _miscount(self, line: int) -> tuple[int, str]:
        cause = f"{quoted(self._text(line))} has {count(int(self._counts[line]), 'field')} in place of {self._width}"
        return self._block.first + int(line), cause


def _shifted(flags: Flags) -> Flags:
    return np.append(False, flags[:-1])
