"""The text of a file, however it was packed and encoded. Every reader of a hand-made file starts here."""

from __future__ import annotations

import codecs
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_TEXT_BYTES
from fairmark.formats.packing import chunks_of
from fairmark.formats.sources import File, single_file


def read_text(source: Path | File, limit: int = MAX_TEXT_BYTES) -> str:
    """With \\n at the ends of lines. A path may be a pipe, or a zip of one file."""
    file = source if isinstance(source, File) else single_file(source)
    if file.size > limit:
        raise _too_large(file, limit)
    data = bytearray()
    with _opened(file, limit) as stream:
        for chunk in read_chunks(stream, 2**20, str(file)):
            data += chunk
            if len(data) > limit:
                raise _too_large(file, limit)
    refuse_zero_bytes(data, str(file))
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return decoded(data)


def read_chunks(stream: IO[bytes], size: int, name: str) -> Iterator[bytes]:
    """Unpacked, and with UTF-16 and UTF-32 turned into UTF-8. Whole lines of it go to `decoded`."""
    chunks = chunks_of(stream, size, name)
    first = next(chunks, b"")
    encoding, chunks = _wide_encoding(first), chain([first], chunks)
    del first
    try:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding)) if encoding else chunks
    except UnicodeError:
        raise InputError(f"{name} is not text in any common encoding.", "Save it as UTF-8.") from None


def decoded(lines: bytes | bytearray) -> str:
    """UTF-8, or else Windows-1252. Files that were joined may differ in that, and each bring a byte-order mark."""
    if lines.isascii():
        return lines.decode()
    lines = lines.replace(codecs.BOM_UTF8, b"")
    try:
        text = lines.decode()
    except UnicodeError:
        text = "\n".join(line.decode() if line.isascii() else _by_word(line) for line in lines.split(b"\n"))
    return unicodedata.normalize("NFC", text)


def refuse_zero_bytes(data: bytes | bytearray, name: str, first_line: int = 1) -> None:
    if b"\0" in data:
        line = first_line + data.count(b"\n", 0, data.index(b"\0"))
        raise InputError(
            f"{name}, line {line}: there is a zero byte, so it is not text.",
            "Check that it is the right file, and that it was written to its end.",
        )


@contextmanager
def _opened(file: File, limit: int) -> Iterator[IO[bytes]]:
    if file.archive or os.path.isfile(file.path) or not os.path.exists(file.path):  # noqa: PTH110, PTH113 (never raise)
        with file.open() as stream:
            yield stream
        return
    piped = io.BytesIO()  # which, unlike the pipe, can be read again from its start
    try:
        with file.path.open("rb") as pipe:
            while piped.tell() <= limit and piped.write(pipe.read(2**20)):
                pass
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror}).", "Give a text file.") from None
    piped.seek(0)
    yield piped


def _too_large(file: File, limit: int) -> InputError:
    return InputError(f"{file} is past the limit of {limit >> 20:,} MB.", "Check that it is the right file.")


def _wide_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in start[:2]:
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    return None


def _by_word(line: bytes | bytearray) -> str:
    def word(data: bytes) -> str:
        for encoding in ("utf-8", "cp1252"):
            with suppress(UnicodeError):
                return data.decode(encoding)
        return data.decode("latin-1")

    return "".join(map(word, re.split(rb"([\0- ,;]+)", line)))
