"""Writing one file, whole or not at all."""

from __future__ import annotations

import gzip
import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from fairmark.core.errors import InputError
from fairmark.io.sources import unfinished_name


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A temporary file that replaces `path` when it is complete, so that a failure leaves the old one."""
    aside = path.with_name(unfinished_name())
    try:
        with aside.open("wb") as file:
            yield file
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def write_file(path: Path, write: Callable[[TextIO], object]) -> None:
    """Text, in UTF-8. A name in .gz is gzipped."""
    with _writing(path) as file:
        packed = gzip.GzipFile("", "wb", 6, file, mtime=0) if path.suffix == ".gz" else file
        with io.TextIOWrapper(packed, "utf-8", newline="") as stream:
            write(stream)


def write_bytes(path: Path, content: bytes) -> None:
    with _writing(path) as file:
        file.write(content)


@contextmanager
def _writing(path: Path) -> Iterator[BinaryIO]:
    special = path.exists() and not path.is_file()  # such as /dev/stdout
    try:
        with path.open("wb") if special else replacing(path.resolve()) as file:
            yield file
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror}).", "Check its folder and the free disk space."
        ) from None


def check_file(path: Path, endings: tuple[str, ...], inputs: Iterable[object]) -> None:
    """Refuse, before any work is done, an --out that cannot be written or would replace an input.

    Without `endings` to tell it from the inputs, it may replace no file in an input's folder either.
    """
    parent, real = path.absolute().parent, path.resolve()
    is_named_well = not endings or path.name.casefold().endswith(endings) or path.is_char_device() or path.is_fifo()
    if os.path.isdir(path) or not is_named_well:  # noqa: PTH112 (Path raises on a long name)
        mend = f"Give a name that ends in {endings[0]}." if endings else "Name a file, not a folder."
        raise InputError(f"--out {path} is to be one file.", mend)
    if not (path.exists() or (parent.is_dir() and os.access(parent, os.W_OK))):
        raise InputError(f"--out {path}: {parent} is no folder that can be written to.", "Make it, or name another.")
    taken = (real, *real.parents) if path.exists() and not endings else (real,)
    if any(isinstance(given, str | os.PathLike) and Path(given).resolve() in taken for given in inputs):
        raise InputError(f"--out {path} would replace an input.", "Name another file.")
