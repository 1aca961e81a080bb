"""What a tree of processes takes just now, from /proc. That needs no cgroup, which a worker is seldom given."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_KILOBYTES = re.compile(rb"^(\w+):\s+(\d+) kB", re.MULTILINE)
_INODE = 1024  # bytes of the kernel's memory for a file


@dataclass(frozen=True)
class Usage:
    tasks: int = 0
    memory: int = 0


def usage_of(first: int, folders: Iterable[int], *, known_peak: int) -> Usage:
    """Of a process with all below it, and of its open folders that lie in memory.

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
        private, shared = (sum(own) for own in zip((0, 0), *sizes, strict=True))
        return private + max(shared, stored)  # a mapped file of /dev/shm is in both

    memory = total(map(_whole, statuses.values()))
    if memory > known_peak and len(statuses) > 1:
        memory = total(_share(thread, status) for thread, status in statuses.items())
    return Usage(tasks, memory)


def stored_bytes(folder: int) -> int:
    """In the file system of that open folder."""
    own = os.fstatvfs(folder)
    return (own.f_blocks - own.f_bfree) * own.f_frsize + (own.f_files - own.f_ffree - 1) * _INODE


def within_ceiling(kind: int, wanted: int) -> int:
    """A resource limit that may be set, as no process can raise its own past the hard one."""
    import resource

    ceiling = resource.getrlimit(kind)[1]
    return wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)


def _whole(status: dict[bytes, int]) -> tuple[int, int]:
    return sum(status.get(name, 0) for name in (b"RssAnon", b"VmSwap", b"VmPTE")), status.get(b"RssShmem", 0)


def _share(thread: str, status: dict[bytes, int]) -> tuple[int, int]:
    if b"Pss_Anon" not in (own := _sizes(f"{thread}/smaps_rollup")):
        return _whole(status if _sizes(f"{thread}/status") else {})  # it has ended, or may not be looked into
    return own[b"Pss_Anon"] + own[b"SwapPss"] + status.get(b"VmPTE", 0), own[b"Pss_Shmem"]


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
