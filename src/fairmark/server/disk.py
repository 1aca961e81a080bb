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
    """Uploads are refused if less than 200 MB would stay free, or less than a tenth of a disk that is under 2 GB.

    Workers wait while the disk is full, and continue when there is room again.
    """
    return _beside_reserve(share) >= size  # `share` is the part of the reserve that must stay free


def room() -> int:
    """The bytes that can be used while half of the reserve stays free."""
    return max(0, int(_beside_reserve(0.5)))


def _beside_reserve(share: float) -> float:
    usage = shutil.disk_usage(settings.SITE.folder / UNFINISHED)
    return usage.free - share * min(_RESERVE, usage.total / 10)


def tidy() -> None:
    """Remove what a killed process left unfinished, and the copies of an S3 store's files that are long unused."""
    for path in _older_than(_DAY, (settings.SITE.folder / UNFINISHED).iterdir()):
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for path in _older_than(30 * _DAY, (settings.SITE.folder / COPIES).glob("*/*")):
        with suppress(OSError), scratch() as folder:
            path.rename(folder / "old")  # at once, as half a folder would pass for a whole one


def _older_than(seconds: float, paths: Iterable[Path]) -> Iterator[Path]:
    for path in list(paths):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > seconds:
                yield path


def flush(path: Path) -> None:
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
