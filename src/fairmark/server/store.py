"""The site's files. Each lies under a key of its own and never changes, so a backup needs no lock."""

from __future__ import annotations

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings

from fairmark.server.models import new_code
from fairmark.server.refusals import NO_ROOM, RefusedError
from fairmark.server.site import FILES, UNFINISHED

_RESERVE = 200 * 10**6  # bytes that no upload may take, so that what has been accepted can still be scored
_ABANDONED = 24 * 3600  # seconds


def root() -> Path:
    return settings.SITE.folder / FILES


def path(key: str) -> Path:
    return root() / key


def read_json(key: str) -> Any:
    return json.loads(path(key).read_bytes())


def new_key(kind: str, name: str) -> str:
    """A folder to itself, so that a header in the file can name no neighbour."""
    return f"{kind}/{new_code()}/{name}"


def keep(source: Path, key: str) -> None:
    """Move an unfinished file or folder in. It is on the disk before the database can tell of it."""
    goal = path(key)
    for own in (*(source.rglob("*") if source.is_dir() else ()), source):
        flush(own)
    goal.parent.mkdir(parents=True, exist_ok=True)
    source.replace(goal)
    for folder in PurePosixPath(key).parents:
        flush(root() / folder)


def discard(key: str) -> None:
    if key:
        shutil.rmtree(path(key).parent, ignore_errors=True)


@contextmanager
def kept(source: Path, kind: str, name: str) -> Iterator[str]:
    """Its key. If the block fails, nothing stays."""
    key = new_key(kind, name)
    try:
        keep(source, key)
        yield key
    except Exception:
        discard(key)
        raise


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(dir=settings.SITE.folder / UNFINISHED, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def free_bytes() -> int:
    return shutil.disk_usage(root()).free


def has_room(size: int = 0, *, share: float = 1) -> bool:
    """For so many bytes, beside that share of the reserve."""
    usage = shutil.disk_usage(root())
    return usage.free >= size + share * min(_RESERVE, usage.total / 10)


def room() -> int:
    """In bytes, beside half of the reserve."""
    usage = shutil.disk_usage(root())
    return max(0, int(usage.free - min(_RESERVE, usage.total / 10) / 2))


def check_room(size: int) -> None:
    if not has_room(size):
        raise RefusedError(507, NO_ROOM)


def tidy() -> None:
    """Remove what a killed process left unfinished."""
    for own in (settings.SITE.folder / UNFINISHED).iterdir():
        with suppress(OSError):
            if time.time() - own.stat().st_mtime > _ABANDONED:
                shutil.rmtree(own) if own.is_dir() else own.unlink()


def flush(own: Path) -> None:
    if os.name == "nt" and own.is_dir():
        return
    descriptor = os.open(own, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
