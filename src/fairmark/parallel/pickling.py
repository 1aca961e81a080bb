"""Pickling work for another process, with the lambdas, open zips and users' code in it."""

from __future__ import annotations

import io
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from fairmark.parallel.serialization import LOADERS


def pickled(value: object) -> bytes:
    WorkPickler(stream := io.BytesIO()).dump(value)
    return stream.getvalue()


class WorkPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, zipfile.ZipFile):
            return _archive, (value.filename,)
        if id(value) in LOADERS:
            return LOADERS[id(value)][1], ()
        return super().reducer_override(value)


def _archive(name: str) -> zipfile.ZipFile:
    state = Path(name).stat()
    return _opened(name, state.st_ino, state.st_size, state.st_ctime_ns, state.st_mtime_ns)


@cache
def _opened(name: str, *_: int) -> zipfile.ZipFile:
    """Opened once for all members, since reading a large zip's directory is slow."""
    return zipfile.ZipFile(name)


def close_archives() -> None:
    _opened.cache_clear()
