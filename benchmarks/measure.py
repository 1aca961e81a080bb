"""Whole-process time and memory. This process stays small, as a child's peak memory starts from its parent's."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # the peak of the largest process
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:,.0f} MB"


def use_two_cores() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def run(command: Sequence[object]) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Run(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, output.read())


def race(commands: Mapping[str, Sequence[object]], rounds: int, once: Sequence[str] = ()) -> dict[str, Run]:
    """Each command's median time and highest memory. They take turns, so that a busy spell slows them all.

    Those named in `once` run in the middle round alone.
    """
    runs = {name: list[Run]() for name in commands}
    for number in range(rounds):
        for name, command in commands.items():
            runs[name] += [run(command)] if name not in once or number == rounds // 2 else []
    return {
        name: Run(statistics.median(one.seconds for one in own), max(one.megabytes for one in own), own[0].output)
        for name, own in runs.items()
    }
