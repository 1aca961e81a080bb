"""A large text file as blocks of whole lines, however it was packed, encoded and ended."""

from __future__ import annotations

import codecs
import io
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_LINE_BYTES, MAX_RUN_BYTES
from fairmark.formats.sources import File
from fairmark.formats.text import encodings_of

STDIN = Path("-")
BLOCK = 8 * 2**20

_OTHER_KINDS = {
    b"PK\3\4": "a workbook or an archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"PAR1": "a Parquet file",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
}


@dataclass(frozen=True)
class Block:
    data: bytes  # UTF-8, each line ending in \n
    first: int  # the number of its first line
    lines: int


class Text:
    """A file that can be read more than once, even where it is a pipe."""

    def __init__(self, file: File) -> None:
        self.name = "standard input" if file.path == STDIN else str(file)
        self._file = file
        self._copy: IO[bytes] | None = None

    def close(self) -> None:
        if self._copy:
            self._copy.close()

    def blocks(self) -> Iterator[Block]:
        first, size = 1, 0
        with self._open() as stream:
            for data in _whole_lines(self._decoder(stream), self.name):
                self._check_size(size := size + len(data))
                if b"\0" in data:
                    line = first + data.count(b"\n", 0, data.index(b"\0"))
                    raise InputError(
                        f"{self.name}, line {line}: there is a zero byte, which no text holds.",
                        "Check that it is the right file, and that it was written to its end.",
                    )
                lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
                yield Block(data if data.isascii() else _as_utf8(data), first, lines)
                first += lines

    def _check_size(self, size: int) -> None:
        if size > MAX_RUN_BYTES:
            raise InputError(
                f"{self.name} is past the limit of {MAX_RUN_BYTES >> 30} GB of text.",
                "Keep fewer documents a topic, or split it by topic into the files of one folder.",
            )

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        path = self._file.path
        if path != STDIN and (self._file.archive or path.is_file()):
            self._check_size(self._file.size)
            with self._file.open() as stream, self._unpacked(stream) as text:
                yield text
            return
        if self._copy is None:
            self._copy = self._spool(path)
        self._copy.seek(0)
        with self._unpacked(self._copy) as text:
            yield text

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

    @contextmanager
    def _unpacked(self, stream: IO[bytes]) -> Iterator[Any]:
        magic = stream.read(10)
        stream.seek(0)
        for start, kind in _OTHER_KINDS.items():
            if magic.startswith(start) and not (start == b"PAR1" and magic[4:5] != b"\x15"):
                raise InputError(f"{self.name} is {kind}, not text.", "Save it as text; it may be gzipped.")
        unpack = _unpacker(magic)
        if unpack is None:
            yield stream
            return
        import lzma

        from zlib_ng import zlib_ng

        damage: tuple[Any, ...] = (OSError, lzma.LZMAError, zlib.error, zlib_ng.error)
        try:
            with unpack(stream) as unpacked:
                yield unpacked
        except EOFError:
            raise InputError(f"{self.name} is truncated: it ends too early.", "Save or copy it again.") from None
        except damage as error:
            raise InputError(f"{self.name} is corrupt ({error}).", "Save or copy it again.") from None

    def _decoder(self, stream: IO[bytes]) -> Iterator[bytes]:
        """The bytes, with UTF-16 and UTF-32 turned into UTF-8."""
        data = _next_chunk(stream)
        encoding = encodings_of(data)[0]
        decoder = None if encoding == "utf-8" else codecs.getincrementaldecoder(encoding)()
        try:
            while data:
                yield decoder.decode(data).encode() if decoder else data
                data = _next_chunk(stream)
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError:
            raise InputError(f"{self.name} is not text in any common encoding.", "Save it as UTF-8.") from None


def _unpacker(magic: bytes) -> Callable[[IO[bytes]], io.BufferedIOBase] | None:
    if magic.startswith(b"\x1f\x8b"):
        from zlib_ng import gzip_ng

        return lambda stream: gzip_ng.open(stream)  # type: ignore[no-untyped-call]
    if re.match(rb"BZh\d1AY&SY", magic):
        import bz2

        return bz2.BZ2File
    if magic.startswith(b"\xfd7zXZ\0"):
        import lzma

        return lzma.LZMAFile
    return None


def _next_chunk(stream: IO[bytes]) -> bytes:
    """From a plain file, up to the end of a line, which saves copying the block to cut it there."""
    if not isinstance(stream, io.BufferedReader):
        return stream.read(BLOCK)
    start = stream.tell()
    stream.seek(start + BLOCK)
    size = BLOCK + len(stream.readline(1000))
    stream.seek(start)
    return stream.read(size)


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
        return codes[~returns].tobytes()  # as the line below would, in a third of the time
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _as_utf8(data: bytes) -> bytes:
    """Files that were joined have a byte-order mark at the start of each."""
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    try:
        data.decode()
    except UnicodeError:
        return b"\n".join(map(_line_as_utf8, data.split(b"\n")))
    return data


def _line_as_utf8(line: bytes) -> bytes:
    for encoding in ("utf-8", "cp1252"):
        try:
            return line.decode(encoding).encode()
        except UnicodeError:
            continue
    return line.decode("latin-1").encode()
