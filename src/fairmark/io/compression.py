"""A file's bytes in chunks. Its first bytes show whether to decompress it, or to read it as a workbook."""

from __future__ import annotations

import bz2
import io
import lzma
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from zlib_ng import gzip_ng

from fairmark.core.errors import InputError
from fairmark.io.sources import damage_as_input_error

_AS_TEXT = "Give a plain text file, or one that is gzipped once."
_AS_XLSX = "Save it as .xlsx without a password, or as CSV."
_NOT_TEXT = {
    rb"(?s)PK\x03\x04.{26}mimetypeapplication/vnd\.oasis": ("an OpenDocument file", _AS_XLSX),
    rb"PK\x03\x04": ("a workbook or an archive that cannot be read here", _AS_XLSX),
    rb"\xd0\xcf\x11\xe0": ("a workbook in Excel's old format, or one with a password", _AS_XLSX),
    rb"\{\\rtf1": ("rich text", "Save it as plain text."),
    rb"PAR1\x15": ("a Parquet file, not text", _AS_TEXT),
    rb"\x28\xb5\x2f\xfd": ("packed with zstd", _AS_TEXT),
    rb"\x1f\x8b": ("packed twice", _AS_TEXT),
    rb"(?s).{257}ustar *\0": ("a tar archive, not text", _AS_TEXT),
}
_UNPACKERS: dict[bytes, Callable[[], Any]] = {
    rb"BZh\d1AY&SY": bz2.BZ2Decompressor,
    rb"\xfd7zXZ\0": lzma.LZMADecompressor,
}


def chunks_of(stream: IO[bytes], size: int, name: str) -> Iterator[bytes]:
    start = stream.read(10)
    stream.seek(0)
    if start.startswith(b"PK\3\4"):
        from fairmark.io.workbooks import workbook_text

        if (text := workbook_text(stream, name)) is not None:
            yield text.encode()
            return
        stream.seek(0)
    make = next((make for magic, make in _UNPACKERS.items() if re.match(magic, start)), None)
    if start.startswith(b"\x1f\x8b"):
        chunks = _with_input_errors(_plain(gzip_ng.open(stream), size), name)  # type: ignore[no-untyped-call]
    else:
        chunks = _with_input_errors(_joined(_streams(stream, make, size), size), name) if make else _plain(stream, size)
    first = next(chunks, b"")
    for magic, (kind, mend) in _NOT_TEXT.items():
        if re.match(magic, first):
            raise InputError(f"{name} is {kind}.", mend)
    yield first
    del first
    yield from chunks


def _plain(stream: IO[bytes], size: int) -> Iterator[bytes]:
    """Each chunk of a file on disk ends at the end of a line, so a reader need not copy it to cut it there."""
    while True:
        more = 0
        if isinstance(stream, io.BufferedReader):
            start = stream.tell()
            stream.seek(start + size)
            more = len(stream.readline(1000))
            stream.seek(start)
        if not (chunk := stream.read(size + more)):
            return
        yield chunk


def _with_input_errors(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    with damage_as_input_error(name):
        yield from chunks


def _streams(stream: IO[bytes], make: Callable[[], Any], size: int) -> Iterator[bytes]:
    """Every stream of a bzip2 or xz file. Python's own readers silently drop a damaged second one."""
    unpacker = make()
    while True:
        data = b""
        if unpacker.eof:
            data = unpacker.unused_data.lstrip(b"\0")  # padding
            while not data and (more := stream.read(size)):
                data = more.lstrip(b"\0")
            if not data:
                return
            unpacker = make()
        elif unpacker.needs_input and not (data := stream.read(size)):
            raise EOFError
        yield unpacker.decompress(data, size)


def _joined(pieces: Iterator[bytes], size: int) -> Iterator[bytes]:
    held, length = [], 0
    for piece in pieces:
        held.append(piece)
        if (length := length + len(piece)) >= size:
            yield b"".join(held)
            held, length = [], 0
    yield b"".join(held)
