"""A large text file as blocks of whole lines, whatever its compression, encoding and line endings."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_LINE_BYTES, MAX_RUN_BYTES
from fairmark.io.sources import File
from fairmark.io.text import decoded, encoding_of, read_chunks, refuse_zero_bytes

STDIN = Path("-")
BLOCK = 8 * 2**20
SPACE, NEWLINE = b" \n"  # every byte up to the space is a blank
_COMBINING = 0xCC  # in UTF-8, no accent that stands apart, and no byte-order mark, starts with a lower byte
_CACHED = 2**18  # bytes looked at together, which stay in the processor's cache


@dataclass(frozen=True)
class Block:
    data: bytes  # UTF-8, each line ending in \n
    first: int  # the number of its first line
    lines: int
    fields: int | None  # their number, if exactly one blank or line end follows each; otherwise None


class Text:
    """A file that can be read more than once, even where it is a pipe."""

    def __init__(self, file: File) -> None:
        self.name = "standard input" if file.path == STDIN else str(file)
        on_disk = file.path != STDIN and os.path.isfile(file.path)  # noqa: PTH113 (Path raises on too long a name)
        self.path = file.path if on_disk else None
        self._file = file
        self._copy: IO[bytes] | None = None

    def close(self) -> None:
        if self._copy:
            self._copy.close()

    def blocks(self) -> Iterator[Block]:
        first, size = 1, 0
        with self._open() as stream:
            for data in _whole_lines(read_chunks(stream, BLOCK, self.name), self.name):
                self._check_size(size := size + len(data))
                refuse_zero_bytes(data, self.name, first)
                block = _surveyed(data if data.isascii() else _as_utf8(data, self.name), first)
                first += block.lines
                yield block

    def _check_size(self, size: int) -> None:
        if size > MAX_RUN_BYTES:
            raise InputError(
                f"{self.name} is past the limit of {MAX_RUN_BYTES >> 30} GB of text.",
                "Keep fewer documents per topic, or split it by topic into several files in one folder.",
            )

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        if self.path:
            self._check_size(self._file.size)
            with self._file.open() as stream:
                yield stream
        else:
            self._copy = self._copy or self._spool(self._file.path)
            self._copy.seek(0)
            yield self._copy

    def _spool(self, path: Path) -> IO[bytes]:
        copy = tempfile.SpooledTemporaryFile(2 * BLOCK)  # noqa: SIM115 (`close` ends it)
        try:
            with ExitStack() as stack:
                if path == STDIN and (sys.stdin is None or sys.stdin.isatty()):
                    raise InputError("- stands for standard input, and nothing is piped in.", "Give a file, or a pipe.")
                pipe = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
                while data := pipe.read(BLOCK):
                    self._check_size(copy.tell() + len(data))
                    copy.write(data)
        except FileNotFoundError:
            raise InputError(f"{path} does not exist.", "Check the path.") from None
        except OSError as error:
            raise InputError(f"{self.name} cannot be read ({error.strerror}).", "Give a text file.") from None
        return copy


def _surveyed(data: bytes, first: int) -> Block:
    codes = np.frombuffer(data, np.uint8)
    lines, blanks, single = 0, 0, codes[0] > SPACE
    for start in range(0, len(codes), _CACHED):
        part = codes[start : start + _CACHED + 1]
        lines += int(np.count_nonzero(part[:_CACHED] == NEWLINE))
        if single:
            blank = part <= SPACE
            blanks += int(np.count_nonzero(blank[:_CACHED]))
            single = not (blank[1:] & blank[:-1]).any()
    return Block(data, first, lines, blanks if single else None)


def _whole_lines(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    rest, after_return = bytearray(), False
    for chunk in chunks:
        chunk, after_return = chunk.removeprefix(b"\n") if after_return else chunk, chunk.endswith(b"\r")
        if b"\r" in chunk:
            chunk = _with_line_feeds(chunk)
        if end := chunk.rfind(b"\n") + 1:
            yield b"".join([rest, memoryview(chunk)[:end]]) if rest else chunk[:end]
            rest.clear()
        rest += chunk[end:]
        if len(rest) > MAX_LINE_BYTES:
            raise InputError(
                f"{name} has a line of more than {MAX_LINE_BYTES >> 20} MB.", "Check that it is the right file."
            )
    if rest:
        yield bytes(rest) + b"\n"


def _with_line_feeds(data: bytes) -> bytes:
    codes = np.frombuffer(data, np.uint8)
    returns = codes == ord("\r")
    if np.count_nonzero(returns[:-1] & (codes[1:] == ord("\n"))) == np.count_nonzero(returns):
        return codes[~returns].tobytes()  # as the line below would, without holding the interpreter
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _as_utf8(data: bytes, name: str) -> bytes:
    """A no-break space is a blank beside an id, and a letter inside one."""
    # Most text has nothing to change. C2 starts a no-break space.
    if np.frombuffer(data, np.uint8).max() < _COMBINING and b"\xc2" not in data and encoding_of(data) == "utf_8":
        return data
    text = decoded(data, name)
    if "\xa0" in text:
        text = re.sub(r"[^\0- ]+", lambda field: field[0].strip("\xa0"), text)
    return text.encode()
