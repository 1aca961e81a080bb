"""Finished work of a long run, kept in its result folder so that the next run can pass over it.

A line holds a checksum and some JSON. One that a kill has torn, or that anything else has damaged, is done again.
"""

from __future__ import annotations

import hashlib
import json
import time
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairmark.core.errors import InputError
from fairmark.core.release import install
from fairmark.formats.writing import write_file

FORMAT = "fairmark-journal"
FORMAT_VERSION = 1
NAME = ".fairmark-journal"
PATIENCE = 2.0  # seconds; a shorter run writes no journal


class Journal:
    """Work is known by `settings`, by its own `name`, and by the content of the files that it read."""

    def __init__(self, folder: Path, settings: object) -> None:
        self._path, self._settings = folder / NAME, settings
        self._started, self._due = time.time_ns(), time.monotonic() + PATIENCE
        self._digests: dict[str, str | None] = {}
        self._states: dict[Path, object] = {}  # before any was read, so that a link that is moved shows
        self._waiting: list[tuple[object, Sequence[Path], object]] = []
        self._is_open, self._entries = False, self._read()

    def recall(self, name: object, paths: Iterable[Path]) -> Any:
        """None unless it was finished, and on files that have not changed. `paths` are those known beforehand."""
        self._states |= {path: _state(path) for path in paths if path not in self._states}
        entry = self._entries.get(_fingerprint(name)) if self._entries else None
        is_current = entry and all(self._digest(path) == digest for path, digest in entry["files"].items())
        return entry["value"] if entry and is_current else None

    def add(self, name: object, paths: Sequence[Path], value: object) -> None:
        """A journal that cannot be written stops nothing: the result's own error will tell."""
        self._waiting.append((name, paths, value))
        if time.monotonic() < self._due:
            return
        entries, self._waiting = [entry for own in self._waiting if (entry := self._entry(*own))], []
        with suppress(OSError, InputError):
            if not self._is_open:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                text = _lines([self._header(), *self._entries.values()])
                write_file(self._path, lambda stream: stream.write(text))
                self._is_open = True
            with self._path.open("a", encoding="ascii", newline="") as stream:
                stream.write(_lines(entries))

    def _header(self) -> dict[str, object]:
        return {"format": FORMAT, "format_version": FORMAT_VERSION, "run": _fingerprint([install(), self._settings])}

    def _read(self) -> dict[str, Any]:
        records = []
        with suppress(OSError), self._path.open("rb") as stream:
            for line in stream:
                checksum, _, text = line.rstrip().partition(b" ")
                if checksum == b"%08x" % zlib.crc32(text) and text:
                    records.append(json.loads(text))
        return {entry["name"]: entry for entry in records[1:]} if records and records[0] == self._header() else {}

    def _entry(self, name: object, paths: Sequence[Path], value: object) -> dict[str, object] | None:
        files = {str(path): self._digest(str(path)) for path in paths}
        if None in files.values() or any(map(self._has_changed, paths)):
            return None
        return {"name": _fingerprint(name), "files": files, "value": value}

    def _has_changed(self, path: Path) -> bool:
        """Since the run began, so that what was scored may not be what is there now."""
        if path in self._states:
            return self._states[path] != _state(path)
        try:
            moments = [moment for own in (path.stat(), path.lstat()) for moment in (own.st_mtime_ns, own.st_ctime_ns)]
        except OSError:
            return True
        return any(self._started <= moment <= time.time_ns() for moment in moments)

    def _digest(self, path: str) -> str | None:
        if path not in self._digests:
            self._digests[path] = None
            with suppress(OSError), Path(path).open("rb") as stream:
                self._digests[path] = hashlib.file_digest(stream, "sha256").hexdigest()
        return self._digests[path]


def forget(folder: Path) -> None:
    try:
        (folder / NAME).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{folder / NAME} cannot be removed ({error.strerror}).", "Name another --out.") from None


def _state(path: Path) -> object:
    with suppress(OSError):
        own = path.stat()
        return own.st_dev, own.st_ino, own.st_size, own.st_mtime_ns, own.st_ctime_ns
    return None


def _lines(records: Iterable[object]) -> str:
    return "".join(f"{zlib.crc32(text.encode()):08x} {text}\n" for text in map(json.dumps, records))


def _fingerprint(thing: object) -> str:
    return hashlib.sha256(ascii(_spelled(thing)).encode()).hexdigest()[:32]


def _spelled(thing: object) -> object:
    """The same in every process, which the order of a set is not."""
    if isinstance(thing, Mapping):
        return sorted(ascii(_spelled(pair)) for pair in thing.items())
    if isinstance(thing, set | frozenset):
        return sorted(ascii(_spelled(member)) for member in thing)
    if isinstance(thing, list | tuple):
        return list(map(_spelled, thing))
    return _spelled(vars(thing)) if hasattr(thing, "__dict__") and not isinstance(thing, Path) else thing
