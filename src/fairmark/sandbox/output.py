"""What a program has written. Only regular files are taken, and no link is followed, whatever it names."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from fairmark.core.errors import plain
from fairmark.formats.amounts import spell_size

MOST_FILES, DEEPEST = 100_000, 8


class TooMuchError(Exception):
    pass


def collect(folder: int, out: Path, room: int) -> tuple[int, list[str]]:
    """Copy from the open folder. Returns the number of files, and the names of all else."""
    files, others = 0, []
    size_of(folder, room)
    for home, parts, about in _entries(folder, (), count()):
        if stat.S_ISREG(about.st_mode) and about.st_mode & stat.S_IRUSR:
            (goal := out.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
            source = os.open(parts[-1], os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=home)
            with os.fdopen(source, "rb") as stream, goal.open("xb") as copy:
                shutil.copyfileobj(stream, copy, 2**20)
            files += 1
        else:
            others.append(plain("/".join(parts)))
    return files, others


def size_of(folder: int, room: int) -> int:
    """A file with holes counts in full, and one with two names twice, as their copies would."""
    size = sum(about.st_size for _, _, about in _entries(folder, (), count()) if stat.S_ISREG(about.st_mode))
    if size > room:
        raise TooMuchError(f"The output has {spell_size(size)}, and there was room for {spell_size(room)}.")
    return size


def _entries(
    folder: int, parts: tuple[str, ...], numbers: Iterator[int]
) -> Iterator[tuple[int, tuple[str, ...], os.stat_result]]:
    """All but folders, each with its open folder. The program may still be running, and moving things about."""
    try:
        with os.scandir(folder) as entries:
            for name in (entry.name for entry in entries):
                if next(numbers) >= MOST_FILES or len(parts) > DEEPEST:
                    raise TooMuchError(f"The output has over {MOST_FILES:,} files, or folders over {DEEPEST} deep.")
                with suppress(FileNotFoundError, NotADirectoryError):
                    if not stat.S_ISDIR((about := os.lstat(name, dir_fd=folder)).st_mode):
                        yield folder, (*parts, name), about
                        continue
                    inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                    try:
                        yield from _entries(inner, (*parts, name), numbers)
                    finally:
                        os.close(inner)
    except PermissionError:
        raise TooMuchError("The output has a folder that may not be read, so its size is not known.") from None
