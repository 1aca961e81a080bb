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


def race(commands: Mapping[str, Sequence[object]], rounds: int) -> dict[str, Run]:
    """Each command's median time and highest memory. They take turns, so that a busy spell slows them all."""
    turns = [{name: run(command) for name, command in commands.items()} for _ in range(rounds)]
    return {
        name: Run(
            statistics.median(turn[name].seconds for turn in turns),
            max(turn[name].megabytes for turn in turns),
            turns[0][name].output,
        )
        for name in commands
    }
