"""The text of a file, however it was packed and encoded. Every reader of a hand-made file starts here."""

from __future__ import annotations

import codecs
import io
import math
import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_TEXT_BYTES
from fairmark.io.compression import chunks_of
from fairmark.io.sources import File, single_file

_NARROW = ("utf_8", "cp1252")  # in these an ASCII character is one byte, so lines can be cut before they are decoded
_WIDE = ("utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be")
_START_BYTES = 2**20


def read_text(source: Path | File, limit: int = MAX_TEXT_BYTES) -> str:
    """A text file may be encoded as UTF-8, UTF-16, UTF-32 or Windows-1252, with or without a byte-order mark. The
    whole file must have one encoding. Any other encoding is refused, or misread as Windows-1252.

    Line endings may be those of Unix, Windows or old Macs. Accents in ids and file names may be composed with their
    letters, or stored separately as on macOS.

    The file may be compressed with gzip, bzip2 or xz, whatever its name. It may also be the only file in a zip.
    """
    # Lines end in \n. A path may be a pipe.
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
    return decoded(data, str(file))


def read_chunks(stream: IO[bytes], size: int, name: str) -> Iterator[bytes]:
    """Unpacked, and with UTF-16 and UTF-32 turned into UTF-8. Whole lines of it go to `decoded`."""
    chunks = chunks_of(stream, size, name)
    first = next(chunks)
    # Almost any bytes pass for UTF-16, so it is offered only where there is a zero byte, as each of its lines has.
    start = first[: min(len(first) // 2 * 2, _START_BYTES)]
    encoding = encoding_of(start, _NARROW + _WIDE) if b"\0" in start else None
    chunks = chain([first], chunks)
    del first, start
    if encoding not in _WIDE:
        yield from chunks
        return
    try:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except UnicodeError:
        raise _not_text(name) from None


def decoded(lines: bytes | bytearray, name: str) -> str:
    """With accents joined to their letters, and without byte-order marks, of which joined files have several."""
    if lines.isascii():
        return lines.decode()
    if (encoding := encoding_of(lines)) is None:
        raise _not_text(name)
    return unicodedata.normalize("NFC", lines.decode(encoding).replace("\ufeff", ""))


def encoding_of(data: bytes | bytearray, candidates: Sequence[str] = _NARROW) -> str | None:
    from charset_normalizer import from_bytes  # which a command on ASCII files need not load

    # The default threshold rejects tables that are full of punctuation, and `best()` can prefer Windows-1252 to valid
    # UTF-8, as in the heading "Dice ↑".
    matches = from_bytes(data, cp_isolation=list(candidates), threshold=math.inf, preemptive_behaviour=False)
    if candidates == _NARROW and any("utf_8" in match.could_be_from_charset for match in matches):
        return "utf_8"
    return best.encoding if (best := matches.best()) else None


def refuse_zero_bytes(data: bytes | bytearray, name: str, first_line: int = 1) -> None:
    if b"\0" in data:
        line = first_line + data.count(b"\n", 0, data.index(b"\0"))
        raise InputError(
            f"{name}, line {line}: there is a zero byte, so it is not text.",
            "Check that it is the right file, and that it was written completely.",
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


def _not_text(name: str) -> InputError:
    return InputError(f"{name} is not text in UTF-8, UTF-16, UTF-32 or Windows-1252.", "Save it as UTF-8.")
