"""Voxels from a file, inflated a chunk at a time so that the whole volume is never in memory."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any, Literal, cast

import numpy as np
from numpy.typing import NDArray
from zlib_ng import gzip_ng, zlib_ng

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_HEADER_BYTES
from fairmark.io.sources import File
from fairmark.io.volumes.volume import CHUNK_BYTES

Codec = Literal["raw", "gzip", "bzip2", "zlib", "hex"]  # "zlib" also reads gzip, and ignores what follows it
Chunks = Iterator[NDArray[Any]]

AT_END = -1  # as a number of bytes to skip: the voxels are the last bytes of the data

_PADDING = 512  # bytes that may follow the voxels; more means that the header misstates their size or type
_RESAVE = "Save or copy it again."
_GZIP_MARK = b"\x1f\x8b"
_NUMBERED = re.compile(r"([^%]*%\d{0,2}(?:\.\d)?[di][^%]*?)\s+(-?\d+)\s+(-?\d+)\s+(-?\d+)(?:\s+\d+)?")


def sniff_codec(start: bytes, otherwise: Codec = "raw") -> Codec:
    return "gzip" if start.startswith(_GZIP_MARK) else "bzip2" if start.startswith(b"BZh") else otherwise


def unpack(stream: IO[bytes], codec: Codec) -> io.BufferedIOBase:
    if codec == "gzip":
        return cast("io.BufferedIOBase", gzip_ng.GzipNGFile(fileobj=stream, mode="rb"))  # type: ignore[no-untyped-call]
    if codec == "bzip2":
        import bz2

        return bz2.BZ2File(stream)
    if codec == "hex":
        return io.BufferedReader(_HexDigits(stream))
    return io.BufferedReader(Inflater(stream)) if codec == "zlib" else cast("io.BufferedIOBase", stream)


def binary_chunks(
    file: File, dtype: np.dtype[Any], voxels: int, codec: Codec, *, start: int = 0, skip: int = 0
) -> Chunks:
    """The packed stream begins `start` bytes into the file, and the voxels `skip` bytes into what it unpacks to."""
    size = voxels * dtype.itemsize
    if skip == AT_END and codec == "raw":
        start, skip = max(start, file.size - size), 0
    elif skip == AT_END:
        skip = max(0, _unpacked_size(file, codec, start, limit=size + MAX_HEADER_BYTES) - size)
    if start < 0 or not 0 <= skip <= MAX_HEADER_BYTES:
        raise InputError(f"{file} is truncated, or its header gives the wrong offset for the voxels.", _RESAVE)
    length = CHUNK_BYTES // dtype.itemsize
    with file.open() as packed:
        packed.seek(min(start, file.size))
        stream = unpack(packed, codec)
        stream.read(skip)
        for done in range(0, voxels, length):
            wanted = min(length, voxels - done) * dtype.itemsize
            data = stream.read(wanted)
            if len(data) < wanted:
                raise _wrong_length(file, done + len(data) // dtype.itemsize, voxels)
            yield np.frombuffer(data, dtype)
        # Reading to the end is also what verifies the checksum.
        rest = stream.read(_PADDING + 1)
        if len(rest) > min(_PADDING, size - 1) and rest not in (b"\n", b"\r\n"):
            raise _wrong_length(file, voxels + 1, voxels)


def gzip_codec(file: File, size: int) -> Codec:
    """The gzip reader is twice as fast as `Inflater`, but allows nothing after the stream, which ends in its size."""
    with file.open() as stream:
        stream.seek(max(file.size - 4, 0))
        return "gzip" if int.from_bytes(stream.read(4), "little") == size % 2**32 else "zlib"


def _unpacked_size(file: File, codec: Codec, start: int, limit: int) -> int:
    """Counted only until it is past the limit."""
    size = 0
    with file.open() as packed:
        packed.seek(min(start, file.size))
        stream = unpack(packed, codec)
        while size <= limit and (data := stream.read(CHUNK_BYTES)):
            size += len(data)
    return size


def text_chunks(file: File, voxels: int, *, start: int) -> Chunks:
    """Voxels written out as numbers."""
    done, rest = 0, b""
    with file.open() as stream:
        stream.seek(min(max(start, 0), file.size))
        while (block := stream.read(CHUNK_BYTES)) or rest:
            text = (rest + block).replace(b",", b" ")
            words = text.split()
            rest = words.pop() if block and not text[-1:].isspace() and len(words[-1]) < 100 else b""
            done += len(words)
            if done > voxels:
                break
            try:
                yield np.fromiter(map(float, words), float)
            except ValueError:
                raise InputError(f"{file} holds text that is not a number in its voxel data.", _RESAVE) from None
    if done != voxels:
        raise _wrong_length(file, done, voxels)


def header_lines(file: File) -> Iterator[tuple[str, int]]:
    """The lines of a text header, each with the offset at which it ends."""
    offset = 0
    with file.open() as stream:
        while line := stream.readline(MAX_HEADER_BYTES // 64):
            if not offset and line[:200].count(b"\r") > 2 and line[:200].isascii():
                raise InputError(f"{file} ends its lines with a carriage return alone.", "Save it with LF or CRLF.")
            offset += len(line)
            if offset > MAX_HEADER_BYTES // 64:
                raise InputError(f"{file} has a header that does not end.", _RESAVE)
            yield line.decode("utf-8-sig", errors="replace").strip(), offset


def is_list(name: str) -> bool:
    """Whether a header's data file is `LIST`, which says that the rest of the header names one file a line."""
    return bool(re.fullmatch(r"LIST(\s+\d+D?)?", name))


def data_files(header: File, name: str, listed: Iterable[str], voxels: int, *, or_ending: str = "") -> list[File]:
    """The files that hold a text header's voxels: one, those `listed`, or a series such as `slice%03d.raw 1 90 1`.

    A file that is not there is also looked for with `or_ending` after its name.
    """
    names: Iterable[str] = [name]
    if is_list(name):
        names = filter(None, listed)
    elif len(name) < 1000 and (series := _NUMBERED.fullmatch(name)):
        first, last, step = map(int, series.groups()[1:])
        names = (series[1] % number for number in range(first, last + (1 if step > 0 else -1), step))
    files = [first_beside(header, one, one + or_ending) for one in names]
    if not files or voxels % len(files):
        raise InputError(f"{header} names {len(files):,} data files, which do not fit its size.", _RESAVE)
    return files


def first_beside(header: File, *names: str) -> File:
    """The first of several names that a data file may have. If there is none, the error gives the first name."""
    for name in names:
        with suppress(InputError):
            return header.beside(name)
    return header.beside(names[0])


def joined_chunks(files: Sequence[File], voxels: int, read: Callable[[File, int], Chunks]) -> Chunks:
    """The voxels of files that each hold an equal share."""
    for file in files:
        yield from read(file, voxels // len(files))


def _wrong_length(file: File, found: int, voxels: int) -> InputError:
    if found > voxels:
        return InputError(f"{file} holds more data than the {voxels:,} voxels that its header states.", _RESAVE)
    return InputError(f"{file} is truncated: it holds {found:,} of its {voxels:,} voxels.", _RESAVE)


class Inflater(io.RawIOBase):
    """A zlib or gzip stream as a file. A `bare` one has no header.

    Unlike the standard library's gzip, this ignores bytes after the stream's end, such as a newline.
    """

    def __init__(self, stream: IO[bytes], *, bare: bool = False) -> None:
        self._stream = stream
        self._window = -15 if bare else 32 + 15  # 32 asks zlib to recognise either header
        self._state = zlib_ng.decompressobj(self._window)
        self._packed = b""
        self._ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ended:
            packed = self._packed or self._stream.read(2**16)
            data = self._state.decompress(packed, len(buffer))
            self._packed = self._state.unconsumed_tail
            if self._state.eof:  # gzip files may be joined end to end
                self._packed = self._state.unused_data + self._stream.read(len(_GZIP_MARK))
                self._ended = self._window < 0 or not self._packed.startswith(_GZIP_MARK)
                self._state = zlib_ng.decompressobj(self._window)
            elif not packed and not data:
                raise EOFError
            if data:
                buffer[: len(data)] = data
                return len(data)
        return 0


class _HexDigits(io.RawIOBase):
    """Bytes that are written as two hexadecimal digits each, with white space anywhere."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._digits = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while len(self._digits) < 2 * len(buffer) and (text := self._stream.read(CHUNK_BYTES)):
            self._digits += text.translate(None, b" \t\n\r\v\f")
        digits, self._digits = self._digits[: 2 * len(buffer)], self._digits[2 * len(buffer) :]
        try:
            data = bytes.fromhex(digits.decode())
        except ValueError:
            raise OSError("its voxels are not pairs of hexadecimal digits") from None
        buffer[: len(data)] = data
        return len(data)
