"""Writing one file, whole or not at all."""

from __future__ import annotations

import gzip
import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TextIO

from fairmark.core.errors import InputError
from fairmark.formats.sources import unfinished_name


def write_file(path: Path, write: Callable[[TextIO], object]) -> None:
    """Written aside and then moved in, so that a failure leaves the old file. A name in .gz is gzipped."""
    special = path.exists() and not path.is_file()  # such as /dev/stdout
    aside = path if special else path.resolve().with_name(unfinished_name())
    try:
        with aside.open("wb") as file:
            packed = gzip.GzipFile("", "wb", 6, file, mtime=0) if path.suffix == ".gz" else file
            with io.TextIOWrapper(packed, "utf-8", newline="") as stream:
                write(stream)
        if not special:
            aside.replace(path.resolve())
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror}).", "Check its folder, and that there is room."
        ) from None
    finally:
        if not special:
            aside.unlink(missing_ok=True)


def check_file(path: Path, endings: tuple[str, ...], inputs: Iterable[object]) -> None:
    """Refuse now an --out that would fail after the work, or replace one of the inputs."""
    home = path.absolute().parent
    if os.path.isdir(path) or not (path.name.casefold().endswith(endings) or path.is_char_device() or path.is_fifo()):  # noqa: PTH112
        raise InputError(f"--out {path} is to be one file.", f"Give a name that ends in {endings[0]}.")
    if not (path.exists() or (home.is_dir() and os.access(home, os.W_OK))):
        raise InputError(f"--out {path}: {home} is no folder that can be written to.", "Make it, or name another.")
    if any(isinstance(own, str | os.PathLike) and Path(own).resolve() == path.resolve() for own in inputs):
        raise InputError(f"--out {path} would replace an input.", "Name another file.")
