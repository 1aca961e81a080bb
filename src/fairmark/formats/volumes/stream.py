"""Voxels from a file, inflated a chunk at a time so that the whole volume is never in memory."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import IO, Any, Literal, cast

import numpy as np
from numpy.typing import NDArray
from zlib_ng import gzip_ng, zlib_ng

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_HEADER_BYTES
from fairmark.formats.sources import File
from fairmark.formats.volumes.volume import CHUNK_BYTES

Codec = Literal["raw", "gzip", "bzip2", "zlib"]

_PADDING = 512  # bytes that may follow the voxels; more means that the header misstates their size or type
_RESAVE = "Save or copy it again."


def sniff_codec(start: bytes, otherwise: Codec = "raw") -> Codec:
    return "gzip" if start.startswith(b"\x1f\x8b") else "bzip2" if start.startswith(b"BZh") else otherwise


def unpack(stream: IO[bytes], codec: Codec) -> io.BufferedIOBase:
    if codec == "gzip":
        return cast("io.BufferedIOBase", gzip_ng.GzipNGFile(fileobj=stream, mode="rb"))  # type: ignore[no-untyped-call]
    if codec == "bzip2":
        import bz2

        return bz2.BZ2File(stream)
    return io.BufferedReader(Inflater(stream)) if codec == "zlib" else cast("io.BufferedIOBase", stream)


def binary_chunks(
    file: File, dtype: np.dtype[Any], voxels: int, codec: Codec, *, start: int = 0, skip: int = 0
) -> Iterator[NDArray[Any]]:
    """The packed stream begins `start` bytes into the file, and the voxels `skip` bytes into what it unpacks to."""
    if start < 0 or not 0 <= skip <= MAX_HEADER_BYTES:
        raise InputError(f"{file} is truncated, or its header misstates where the voxels start.", _RESAVE)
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
        if len(stream.read(_PADDING + 1)) > min(_PADDING, voxels * dtype.itemsize - 1):
            raise _wrong_length(file, voxels + 1, voxels)


def text_chunks(file: File, voxels: int, *, start: int) -> Iterator[NDArray[Any]]:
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
                raise InputError(f"{file} holds text that is no number among its voxels.", _RESAVE) from None
    if done != voxels:
        raise _wrong_length(file, done, voxels)


def header_lines(file: File) -> Iterator[tuple[str, int]]:
    """The lines of a text header, each with the offset at which it ends."""
    offset = 0
    with file.open() as stream:
        while line := stream.readline(MAX_HEADER_BYTES // 64):
            offset += len(line)
            if offset > MAX_HEADER_BYTES // 64:
                raise InputError(f"{file} has a header that does not end.", _RESAVE)
            yield line.decode(errors="replace").strip(), offset


def detached_data(header: File, name: str, whole: str) -> File:
    """The one data file that a text header names. `whole` is the extension of that format as a single file."""
    if name.startswith("LIST") or re.search(r"%\d*d", name):
        raise InputError(f"{header} spreads its voxels over several files.", f"Save it as one {whole} file.")
    return header.beside(name)


def _wrong_length(file: File, found: int, voxels: int) -> InputError:
    if found > voxels:
        return InputError(f"{file} holds more data than the {voxels:,} voxels that its header states.", _RESAVE)
    return InputError(f"{file} is truncated: it holds {found:,} of its {voxels:,} voxels.", _RESAVE)


class Inflater(io.RawIOBase):
    """A zlib stream as a file, which the standard library offers only for gzip. A `bare` one has no header."""

    def __init__(self, stream: IO[bytes], *, bare: bool = False) -> None:
        self._stream = stream
        self._state = zlib_ng.decompressobj(-15 if bare else 15)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._state.eof:
            packed = self._state.unconsumed_tail or self._stream.read(2**16)
            data = self._state.decompress(packed, len(buffer))
            if data:
                buffer[: len(data)] = data
                return len(data)
            if not packed and not self._state.eof:
                raise EOFError
        return 0
