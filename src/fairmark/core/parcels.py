"""Work as it travels to a cluster's worker, and what that worker does with it.

A worker that saw other files, or ran other code, would give other scores in silence. So a parcel lists the paths that
it holds, and the worker looks at them first.
"""

from __future__ import annotations

import io
import os
import pickle
import platform
import stat
import threading
import time
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from fairmark.core.errors import ClusterError, InputError
from fairmark.core.release import install
from fairmark.core.task import Submission
from fairmark.core.travel import FORGETTERS, LOADERS, WATCHERS

SAME_INSTALL = "Start every worker anew, from the same environment as this command."
_LAG = 10.0  # seconds that a network's file system may take to show what another machine has written

Look = tuple[int, int] | str | None  # a file's size and time; "folder" or "pipe"; or nothing there
_INSTALL = install()  # as it was imported: a worker may outlive an upgrade


@dataclass(frozen=True)
class Parcel:
    content: bytes
    paths: Mapping[str, Look]

    @classmethod
    def of(cls, thing: object) -> Parcel:
        packer = _Packer(stream := io.BytesIO())
        try:
            packer.dump(thing)
        except (TypeError, pickle.PicklingError) as error:
            cause = f"The input cannot be sent to a cluster ({error})."
            raise ClusterError(cause, "Give it as a list, a dict, an array or a file.") from None
        paths = {path: look for path in packer.paths if (look := _look(path))}
        if pipes := [path for path, look in paths.items() if look == "pipe"]:
            raise ClusterError(f"{pipes[0]} is a pipe, which no worker can read.", "Save it as a file.")
        return cls(stream.getvalue(), paths)

    def open(self, worker: str | None = None) -> Any:
        """If this machine sees the paths as the sender did. That is the `worker`, for a result."""
        end = time.monotonic() + _LAG
        for path, theirs in self.paths.items():
            while (own := _look(path)) != theirs and time.monotonic() < end:
                time.sleep(0.2)
            if own != theirs:
                fault = "does not see" if (theirs if worker else own) is None else "sees another size or time for"
                raise ClusterError(
                    f"The worker on {worker or platform.node()} {fault} {path}.",
                    "Keep the files, unchanged, on a disk that all workers see under the same path, and run there.",
                )
        return pickle.loads(self.content)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.paths: list[str] = []

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, Path):
            self.paths.append(str(thing))
        elif isinstance(thing, Submission):  # its folders are listed only when it is read
            folders = [part for part in thing.parts.values() if isinstance(part, Path) and part.is_dir()]
            self.paths += [str(path) for folder in folders for path in folder.rglob("[!.]*")]
        elif isinstance(thing, zipfile.ZipFile):
            return _archive, (thing.filename,)
        elif id(thing) in LOADERS:
            return LOADERS[id(thing)][1], ()
        return super().reducer_override(thing)


def _look(path: str) -> Look:
    """Whole seconds, as some file systems keep no more."""
    with suppress(OSError, ValueError):
        state = Path(path).stat()
        if stat.S_ISFIFO(state.st_mode):
            return "pipe"
        return "folder" if stat.S_ISDIR(state.st_mode) else (state.st_size, int(state.st_mtime))
    return None


def _archive(name: str) -> zipfile.ZipFile:
    state = Path(name).stat()
    return _opened(name, state.st_ino, state.st_size, state.st_ctime_ns, state.st_mtime_ns)


@cache
def _opened(name: str, *_: int) -> zipfile.ZipFile:
    """Once for all of its members, as reading its list takes as long as they are many."""
    return zipfile.ZipFile(name)


def close_archives() -> None:
    _opened.cache_clear()


@dataclass(frozen=True)
class Terms:
    """Those under which all items of one map are done."""

    name: str
    folder: str  # where relative paths start
    alone: bool  # no two items may share a process
    install: tuple[str, ...] = _INSTALL


@dataclass(frozen=True)
class _Raised:
    error: InputError


class _Bench:
    """A worker's threads share a working folder and every global setting, so different maps take turns."""

    def __init__(self) -> None:
        self._turn, self._changed = threading.Lock(), threading.Condition()
        self._users, self._stack = 0, ExitStack()
        self._name, self._work = "", (None, None)
        self.sought: list[tuple[str, Look]] = []

    @contextmanager
    def taken(self, terms: Terms, work: bytes) -> Iterator[Any]:
        with self._turn, self._changed:
            self._changed.wait_for(lambda: not self._users or (self._name == terms.name and not terms.alone))
            if not self._users:
                self._set_up(terms, work)
            self._users += 1
        try:
            yield self._work[0]
        finally:
            with self._changed:
                self._users -= 1
                if not self._users:
                    self._stack.close()
                    self._changed.notify_all()

    def _set_up(self, terms: Terms, work: bytes) -> None:
        with ExitStack() as stack:
            if os.path.isdir(terms.folder):  # noqa: PTH112 (Path raises where a parent may not be read)
                stack.enter_context(chdir(terms.folder))
            WATCHERS.append(self._watch)
            stack.callback(WATCHERS.remove, self._watch)
            stack.callback(self.sought.clear)
            if self._name != terms.name:
                self._name = ""
                for forget in (*FORGETTERS, close_archives):
                    forget()
                self._work, self._name = pickle.loads(work).open(), terms.name
            stack.enter_context(self._work[1]())  # type: ignore[misc]
            self._stack = stack.pop_all()

    def _watch(self, path: Path) -> None:
        self.sought.append((str(path), _look(str(path))))


_BENCH = _Bench()


def do(terms: Terms, work: bytes, item: Parcel) -> bytes:
    """On a worker. `work` is a pickled parcel of the function, and the context in which to call it."""
    for own, theirs in zip(_INSTALL, terms.install, strict=False):
        if own != theirs:
            raise ClusterError(f"The worker on {platform.node()} has {own}, and this machine {theirs}.", SAME_INSTALL)
    with _BENCH.taken(terms, work) as function:
        before = len(_BENCH.sought)
        try:
            outcome = function(item.open())
        except InputError as error:  # it may rest on a file that was sought, as a result may
            outcome = _Raised(error)
        _Packer(stream := io.BytesIO()).dump(outcome)
        return pickle.dumps((Parcel(stream.getvalue(), dict(_BENCH.sought[before:])), platform.node()))


def result_of(done: bytes) -> Any:
    """Of what `do` gave."""
    parcel, worker = pickle.loads(done)
    if isinstance(outcome := parcel.open(worker), _Raised):
        raise outcome.error
    return outcome
