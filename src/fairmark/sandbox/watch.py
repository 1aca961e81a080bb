"""Following one run: its log, its use of the machine, and the output that it leaves.

Usage is read from /proc. That needs no cgroup, which a worker is seldom given.
Of the output, only regular files are taken, and no link is followed.
"""

from __future__ import annotations

import os
import re
import select
import shutil
import stat
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from fairmark.core.errors import plain
from fairmark.io.amounts import spell_size
from fairmark.sandbox import machine
from fairmark.sandbox.base import OUTPUT, Heartbeat, RunLimits, RunOutcome

_SOONEST, _LATEST = 0.002, 0.02  # seconds between two looks: more often while the run is young
_KILOBYTES = re.compile(rb"^(\w+):\s+(\d+) kB", re.MULTILINE)
_INODE = 1024  # bytes of the kernel's memory for a file
MOST_FILES, DEEPEST = 100_000, 8


class Watch:
    def __init__(self, process: subprocess.Popen[bytes], limits: RunLimits) -> None:
        assert process.stdout
        self._process, self._limits, self._pipe = process, limits, process.stdout.fileno()
        self._log, self._peak, self._seconds, self.passed = bytearray(), 0, 0.0, ""  # the limit, once one is
        os.set_blocking(self._pipe, False)

    def follow(self, look: Callable[[], None], heartbeat: Heartbeat) -> None:
        """Until the process ends or a limit is passed. `look` is to call `measure`."""
        started = due = time.monotonic()
        ended, events = machine.open_process(self._process.pid), select.poll()
        for descriptor in (ended, self._pipe):
            events.register(descriptor, select.POLLIN)
        try:
            while not self.passed:
                ready = dict(events.poll(1000 * max(0, due - time.monotonic())))
                self._seconds = (now := time.monotonic()) - started
                if self._pipe in ready and not self._read():
                    events.unregister(self._pipe)
                if ended in ready:
                    return
                self.check("time", self._seconds)
                if now >= due:
                    look()
                    heartbeat()
                    # Looking takes a fifth of a core at most, lest it slow down what it times.
                    due = now + max(min(_LATEST, _SOONEST + self._seconds / 5), min(0.5, 5 * (time.monotonic() - now)))
        finally:
            os.close(ended)

    def measure(self, first: int, folders: Iterable[int], *, sandbox_tasks: int = 0) -> None:
        """`sandbox_tasks` belong to the sandbox itself, and do not count against the program."""
        tasks, memory = usage_of(first, folders, known_peak=self._peak)
        self._peak = max(self._peak, memory)
        self.check("processes", tasks - sandbox_tasks)
        self.check("memory", memory)

    def check(self, limit: str, amount: float) -> None:
        if not self.passed and amount > getattr(self._limits, limit):
            self.passed = limit

    @property
    def log(self) -> str:
        while self._read():
            continue
        return self._log[: self._limits.log].decode(errors="replace").replace("\0", "\ufffd")

    def ending(self, code: int, output: int, out: Path) -> RunOutcome:
        """Once every process is gone. `output` is the open folder that they wrote to."""
        notes, status = [self.log.rstrip("\n")], self.passed or ("failed" if code else "ok")
        if status == "failed":
            notes.append(f"[The program ended with status {code}.]")
        try:
            files, others = collect(output, out, self._limits.output) if status != "output" else (0, [])
        except TooMuchError as error:
            return RunOutcome("output", self._seconds, self._peak, "\n".join([*notes, f"[{error}]"]).lstrip("\n"))
        notes += [f"[{OUTPUT}/{name} is not a readable regular file, and is not collected.]" for name in others[:20]]
        if status == "ok" and not files:
            status = "link" if others else "empty"
        return RunOutcome(status, self._seconds, self._peak, "\n".join(filter(None, notes)))

    def _read(self) -> bool:
        try:
            self._log += (chunk := os.read(self._pipe, 2**16))
        except BlockingIOError:
            return False
        self.check("log", len(self._log))
        return bool(chunk)


def usage_of(first: int, folders: Iterable[int], *, known_peak: int) -> tuple[int, int]:
    """The threads and the memory of a process with its descendants, counting the open folders that lie in memory.

    Pages of programs and inputs are left out, as the kernel can drop them. Those that forked processes share count
    once, which is slow to find out, and so is asked only where it could make a new peak.
    """
    tasks, statuses, waiting = 0, dict[str, dict[bytes, int]](), [str(first)]
    while waiting:
        threads = _threads(waiting.pop())
        tasks += len(threads)
        waiting += [child for thread in threads for child in _read(f"{thread}/children").decode().split()]
        # A process lives on after its first thread has ended, and then only the others tell of its memory.
        for thread in threads:
            if status := _sizes(f"{thread}/status"):
                statuses[thread] = status
                break
    stored = sum(map(stored_bytes, folders))

    def total(sizes: Iterable[tuple[int, int]]) -> int:
        private, shared = (sum(column) for column in zip((0, 0), *sizes, strict=True))
        return private + max(shared, stored)  # a mapped file of /dev/shm is in both

    memory = total(map(_whole, statuses.values()))
    if memory > known_peak and len(statuses) > 1:
        memory = total(_share(thread, status) for thread, status in statuses.items())
    return tasks, memory


def stored_bytes(folder: int) -> int:
    """The bytes in use on the file system of that open folder."""
    stats = os.fstatvfs(folder)
    return (stats.f_blocks - stats.f_bfree) * stats.f_frsize + (stats.f_files - stats.f_ffree - 1) * _INODE


def within_ceiling(kind: int, wanted: int) -> int:
    """A resource limit that may be set, as no process can raise its own past the hard one."""
    import resource

    ceiling = resource.getrlimit(kind)[1]
    return wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)


def _whole(status: dict[bytes, int]) -> tuple[int, int]:
    return sum(status.get(name, 0) for name in (b"RssAnon", b"VmSwap", b"VmPTE")), status.get(b"RssShmem", 0)


def _share(thread: str, status: dict[bytes, int]) -> tuple[int, int]:
    if b"Pss_Anon" not in (rollup := _sizes(f"{thread}/smaps_rollup")):
        return _whole(status if _sizes(f"{thread}/status") else {})  # it has ended, or may not be looked into
    return rollup[b"Pss_Anon"] + rollup[b"SwapPss"] + status.get(b"VmPTE", 0), rollup[b"Pss_Shmem"]


def _threads(process: str) -> list[str]:
    with suppress(OSError):
        return [entry.path for entry in os.scandir(f"/proc/{process}/task")]
    return []


def _sizes(path: str) -> dict[bytes, int]:
    return {name: 1024 * int(size) for name, size in _KILOBYTES.findall(_read(path))}


def _read(path: str) -> bytes:
    with suppress(OSError):
        return Path(path).read_bytes()
    return b""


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
        raise TooMuchError("The output has a folder that cannot be read, so its size is unknown.") from None
