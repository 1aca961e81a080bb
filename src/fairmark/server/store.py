"""The site's files, in its folder or in an S3 store.

Each lies under a key of its own and never changes, so a backup needs no lock, and a copy is never out of date.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from django.conf import settings

from fairmark.server import disk
from fairmark.server.models import new_code
from fairmark.server.refusals import OutageError, is_outage
from fairmark.server.site import COPIES, FILES

if TYPE_CHECKING:
    from fairmark.server.bucket import Bucket

_meanwhile = ContextVar[Callable[[], None]]("meanwhile", default=lambda: None)


def bucket() -> Bucket | None:
    if not (place := settings.SITE.storage.s3):
        return None
    from fairmark.server.bucket import bucket_at

    return bucket_at(place)


def root() -> Path:
    return settings.SITE.folder / (COPIES if settings.SITE.storage.s3 else FILES)


def path(key: str) -> Path:
    """On this machine, which keeps its copy for the next time. If the site has lost the file, nothing is there."""
    goal = fetched(key, root())
    if bucket():
        with suppress(OSError):
            os.utime(goal.parent)
    return goal


def fetched(key: str, folder: Path) -> Path:
    """The same for a file that is needed once: if it has to be copied, then into that folder."""
    if not (remote := bucket()):
        return root() / key
    if not (folder / key).exists():
        with disk.scratch() as scratch:
            if remote.get(key, scratch / "copy", _meanwhile.get()):
                _move_in(scratch / "copy", folder, key)
    return folder / key


def read_json(key: str) -> Any:
    return json.loads(path(key).read_bytes())


def has(key: str) -> bool:
    return remote.has(key) if (remote := bucket()) else (root() / key).exists()


def is_empty() -> bool:
    return remote.is_empty() if (remote := bucket()) else not any(root().iterdir())


def keys(kind: str) -> list[str]:
    if remote := bucket():
        return remote.keys(kind)
    return [own.relative_to(root()).as_posix() for own in root().glob(f"{kind}/*/*")]


def size(key: str) -> int | None:
    """Of a file, if there is one."""
    if key and (remote := bucket()):
        return remote.size(key)
    return (root() / key).stat().st_size if (root() / key).is_file() else None


def chunks(key: str, start: int, stop: int) -> Iterator[bytes]:
    if remote := bucket():
        yield from remote.chunks(key, start, stop)
        return
    with (root() / key).open("rb") as stream:
        stream.seek(start)
        while chunk := stream.read(min(2**18, stop - stream.tell())):
            yield chunk


def keep(source: Path, key: str) -> None:
    """Take in an unfinished file or folder, which may be moved. It is safe before the database can tell of it."""
    if remote := bucket():
        with disk.scratch() as scratch:
            remote.put(source, key, scratch, _meanwhile.get())
    else:
        _move_in(source, root(), key)


def _move_in(source: Path, folder: Path, key: str) -> None:
    for own in (*(source.rglob("*") if source.is_dir() else ()), source):
        disk.flush(own)
    (goal := folder / key).parent.mkdir(parents=True, exist_ok=True)
    try:
        source.replace(goal)
    except OSError:
        if not goal.is_dir():  # or another process has just put the same there
            raise
    for parent in PurePosixPath(key).parents:
        disk.flush(folder / parent)


def discard(key: str) -> None:
    if key:
        with suppress(OutageError):
            remove(key)


def remove(key: str) -> None:
    shutil.rmtree((root() / key).parent, ignore_errors=True)
    if remote := bucket():
        remote.delete(key)


@contextmanager
def kept(source: Path, kind: str, name: str) -> Iterator[str]:
    """Its key, which is a folder to itself, so that a header in the file can name no neighbour.

    If the block fails, nothing stays; unless the database was lost, which may have committed all the same.
    """
    key = f"{kind}/{new_code()}/{name}"
    try:
        keep(source, key)
        yield key
    except Exception as error:
        if not is_outage(error):
            discard(key)
        raise


@contextmanager
def calling(meanwhile: Callable[[], None]) -> Iterator[None]:
    """All through this thread's transfers, which may outlast a lease."""
    token = _meanwhile.set(meanwhile)
    try:
        yield
    finally:
        _meanwhile.reset(token)
