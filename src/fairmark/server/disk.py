"""This machine's share of a site's folder: room on its disk, and work in progress."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings

from fairmark.server.refusals import NO_ROOM, RefusedError
from fairmark.server.site import COPIES, UNFINISHED

_RESERVE = 200 * 10**6  # bytes that no upload may take, so that what has been accepted can still be scored
_DAY = 24 * 3600  # seconds


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(dir=settings.SITE.folder / UNFINISHED, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def free_bytes() -> int:
    return shutil.disk_usage(settings.SITE.folder / UNFINISHED).free


def has_room(size: int = 0, *, share: float = 1) -> bool:
    """For so many bytes, beside that share of the reserve."""
    return _beside_reserve(share) >= size


def room() -> int:
    """In bytes, beside half of the reserve."""
    return max(0, int(_beside_reserve(0.5)))


def _beside_reserve(share: float) -> float:
    usage = shutil.disk_usage(settings.SITE.folder / UNFINISHED)
    return usage.free - share * min(_RESERVE, usage.total / 10)


def check_room(size: int) -> None:
    if not has_room(size):
        raise RefusedError(507, NO_ROOM)


def tidy() -> None:
    """Remove what a killed process left unfinished, and the copies of an S3 store's files that are long unused."""
    for own in _older_than(_DAY, (settings.SITE.folder / UNFINISHED).iterdir()):
        with suppress(OSError):
            remove(own)
    for own in _older_than(30 * _DAY, (settings.SITE.folder / COPIES).glob("*/*")):
        with suppress(OSError), scratch() as folder:
            own.rename(folder / "old")  # at once, as half a folder would pass for a whole one


def _older_than(seconds: float, paths: Iterable[Path]) -> Iterator[Path]:
    for own in list(paths):
        with suppress(OSError):
            if time.time() - own.stat().st_mtime > seconds:
                yield own


def remove(own: Path) -> None:
    shutil.rmtree(own) if own.is_dir() else own.unlink(missing_ok=True)


def flush(own: Path) -> None:
    if os.name == "nt" and own.is_dir():
        return
    descriptor = os.open(own, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
