"""Work as it is sent to a cluster's worker, and how the worker runs it.

A worker that saw other files, or ran other code, would silently give other scores. So a payload lists the paths that
it holds, and the worker checks them first.
"""

from __future__ import annotations

import ctypes
import io
import os
import pickle
import platform
import stat
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from fairmark.core.errors import ClusterError, InputError
from fairmark.core.inputs import Submission
from fairmark.core.release import install
from fairmark.parallel.pickling import WorkPickler, close_archives, pickled
from fairmark.parallel.serialization import PATH_WATCHERS, RESET_HOOKS

SAME_INSTALL = "Restart every worker in the same environment as this command."
_LAG_SECONDS = 10.0  # a network file system may take this long to show what another machine has written
_DASKS_TRIM_THRESHOLD = "65536"  # any other is the user's choice
_MALLOC_SETTINGS = {-1: 2**26, -3: 2**25}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, as high as glibc itself raises them

FileState = tuple[int, int] | str | None  # a file's size and time; "folder" or "pipe"; or nothing there
_INSTALL = install()  # as it was imported: a worker may outlive an upgrade


@dataclass(frozen=True)
class Payload:
    content: bytes
    paths: Mapping[str, FileState]

    @classmethod
    def of(cls, value: object) -> Payload:
        pickler = _PathListingPickler(stream := io.BytesIO())
        try:
            pickler.dump(value)
        except (TypeError, pickle.PicklingError) as error:
            cause = f"The input cannot be sent to a cluster ({error})."
            raise ClusterError(cause, "Give it as a list, a dict, an array or a file.") from None
        paths = {path: state for path in pickler.paths if (state := _state_of(path))}
        if pipes := [path for path, state in paths.items() if state == "pipe"]:
            raise ClusterError(f"{pipes[0]} is a pipe, which no worker can read.", "Save it as a file.")
        return cls(stream.getvalue(), paths)

    def open(self, worker: str | None = None) -> Any:
        """Unpickle it, if this machine sees the files as the sender did. For a result, `worker` names the sender."""
        end = time.monotonic() + _LAG_SECONDS
        for path, theirs in self.paths.items():
            while (ours := _state_of(path)) != theirs and time.monotonic() < end:
                time.sleep(0.2)
            if ours != theirs:
                fault = "does not see" if (theirs if worker else ours) is None else "sees another size or time for"
                raise ClusterError(
                    f"The worker on {worker or platform.node()} {fault} {path}.",
                    "Run this on a disk that all workers see under the same path, and leave the files unchanged.",
                )
        return pickle.loads(self.content)


class _PathListingPickler(WorkPickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.paths: list[str] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Path):
            self.paths.append(str(value))
        elif isinstance(value, Submission):  # its folders are listed only when it is read
            folders = [part for part in value.parts.values() if isinstance(part, Path) and part.is_dir()]
            self.paths += [str(path) for folder in folders for path in folder.rglob("[!.]*")]
        return super().reducer_override(value)


def _state_of(path: str) -> FileState:
    """Times are in whole seconds, as some file systems keep no more."""
    with suppress(OSError, ValueError):
        state = Path(path).stat()
        if stat.S_ISFIFO(state.st_mode):
            return "pipe"
        return "folder" if stat.S_ISDIR(state.st_mode) else (state.st_size, int(state.st_mtime))
    return None


@dataclass(frozen=True)
class MapSettings:
    """What all items of one map share."""

    name: str
    folder: str  # where relative paths start
    exclusive: bool  # no two items may share a process
    install: tuple[str, ...] = _INSTALL


@dataclass(frozen=True)
class _Raised:
    error: InputError


class _WorkerState:
    """A worker's threads share a working folder and every global setting, so different maps take turns."""

    def __init__(self) -> None:
        self._turn, self._changed = threading.Lock(), threading.Condition()
        self._users, self._stack = 0, ExitStack()
        self._name, self._work = "", (None, None)
        self.watched: list[tuple[str, FileState]] = []

    @contextmanager
    def acquired(self, settings: MapSettings, work: bytes) -> Iterator[Any]:
        with self._turn, self._changed:
            self._changed.wait_for(lambda: not self._users or (self._name == settings.name and not settings.exclusive))
            if not self._users:
                self._set_up(settings, work)
            self._users += 1
        try:
            yield self._work[0]
        finally:
            with self._changed:
                self._users -= 1
                if not self._users:
                    self._stack.close()
                    self._changed.notify_all()

    def _set_up(self, settings: MapSettings, work: bytes) -> None:
        with ExitStack() as stack:
            if os.path.isdir(settings.folder):  # noqa: PTH112 (Path raises where a parent may not be read)
                stack.enter_context(chdir(settings.folder))
            PATH_WATCHERS.append(self._watch)
            stack.callback(PATH_WATCHERS.remove, self._watch)
            stack.callback(self.watched.clear)
            if self._name != settings.name:
                self._name = ""
                for reset in (*RESET_HOOKS, close_archives):
                    reset()
                self._work, self._name = pickle.loads(work).open(), settings.name
            stack.enter_context(self._work[1]())  # type: ignore[misc]
            self._stack = stack.pop_all()

    def _watch(self, path: Path) -> None:
        self.watched.append((str(path), _state_of(str(path))))


_WORKER = _WorkerState()


def run_item(settings: MapSettings, work: bytes, item: Payload) -> bytes:
    """Runs on a worker. `work` is a pickled payload: the function, and the context to call it in."""
    for ours, theirs in zip(_INSTALL, settings.install, strict=False):
        if ours != theirs:
            raise ClusterError(f"The worker on {platform.node()} has {ours}, and this machine {theirs}.", SAME_INSTALL)
    _keep_some_freed_memory()
    with _WORKER.acquired(settings, work) as function:
        before = len(_WORKER.watched)
        try:
            outcome = function(item.open())
        except InputError as error:  # like a result, it may depend on a watched file
            outcome = _Raised(error)
        return pickle.dumps((Payload(pickled(outcome), dict(_WORKER.watched[before:])), platform.node()))


@cache
def _keep_some_freed_memory() -> None:
    """Dask has glibc return freed memory at once, and faulting it in again for every array doubles the time."""
    if os.environ.get("MALLOC_TRIM_THRESHOLD_") == _DASKS_TRIM_THRESHOLD and platform.libc_ver()[0] == "glibc":
        for parameter, size in _MALLOC_SETTINGS.items():
            ctypes.CDLL(None).mallopt(parameter, size)


def unpack_result(done: bytes) -> Any:
    """Return the result that `run_item` packed, or raise its error."""
    payload, worker = pickle.loads(done)
    if isinstance(outcome := payload.open(worker), _Raised):
        raise outcome.error
    return outcome
