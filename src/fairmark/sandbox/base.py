"""What is run, under which limits, and how a run can end."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias

from fairmark.core.stored import Stored
from fairmark.io.amounts import spell_duration, spell_size

INPUT, OUTPUT, ENTRY = "/input", "/output", "/entry"
NOBODY = 65534
OPEN_FILES = 4096
SLACK = 2**16  # bytes by which a folder is larger than its limit, so that passing the limit shows

Heartbeat: TypeAlias = Callable[[], None]  # called all along a run, which it stops by raising


class SandboxError(Exception):
    """The fault is the machine's, and not the program's."""


@dataclass(frozen=True)
class RunLimits(Stored):
    """Each holds for all of a run's processes together."""

    stored_keys = ("time", "total_time", "memory", "processes", "output", "log")

    time: float = 3600  # seconds of one run
    total_time: float = 86400  # of all runs
    memory: int = 8 * 10**9
    processes: int = 1024  # with their threads
    output: int = 2 * 10**9  # of all runs
    log: int = 10**6

    @property
    def most_tasks(self) -> int:
        """The kernel's hard limit. It is above `processes`, so that `Watch` can see why a run failed."""
        return 2 * self.processes + 16

    def describe(self, status: str, *, several: bool = False) -> str:
        """The end of a sentence that says how a run ended."""
        stopped = "were stopped" if several else "was stopped"
        return {
            "ok": "finished successfully",
            "failed": "ended with an error",
            "time": f"{stopped} at the time limit of {spell_duration(self.time)}",
            "total_time": f"{stopped} or skipped at the limit of {spell_duration(self.total_time)} for all runs",
            "memory": f"{stopped} at the memory limit of {spell_size(self.memory)}",
            "processes": f"{stopped} at the limit of {self.processes:,} processes and threads",
            "output": f"{stopped} at the output limit of {spell_size(self.output)}",
            "log": f"{stopped} at the log limit of {spell_size(self.log)}",
            "empty": f"wrote no file to {OUTPUT}",
            "link": f"left only links or special files in {OUTPUT}, and those are not collected",
            "unusable": "wrote output that cannot be scored",
        }[status]


@dataclass(frozen=True)
class Program:
    root: str  # a folder that has every mount point
    mounts: Mapping[str, str]  # by their place inside: folders and files of this machine, read-only
    command: Sequence[str]
    variables: Mapping[str, str]
    folder: str


@dataclass(frozen=True)
class RunOutcome(Stored):
    stored_keys = ("status", "seconds", "memory", "log")

    status: str
    seconds: float = 0
    memory: int = 0  # the peak, in bytes
    log: str = ""


class Runner(Protocol):
    def __call__(self, inputs: Path, out: Path, limits: RunLimits, heartbeat: Heartbeat) -> RunOutcome:
        """Run once. No process is left, and `out` is made if there are files to put in it."""


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    def prepared(self, program: Program, heartbeat: Heartbeat) -> AbstractContextManager[Runner]: ...
