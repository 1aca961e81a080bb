"""Running an errand in a process of its own, under limits of time and memory."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from fairmark.challenge.spec import Limits
from fairmark.formats.amounts import spell_duration, spell_size
from fairmark.server.storage import without_secrets

_GLANCE = 0.05  # seconds between two looks at the process
_LOG_BYTES = 10_000
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class LimitError(Exception):
    pass


class KilledError(Exception):
    """By someone else, or in a crash."""


def run_errand(order: Mapping[str, Any], folder: Path, limits: Limits, meanwhile: Callable[[], None]) -> dict[str, Any]:
    """Its answer, which holds `fault` if it failed. `meanwhile` is called all along, and stops it by raising."""
    answer, log = folder / "answer.json", folder / "log"
    answer.unlink(missing_ok=True)
    with log.open("wb") as stream:
        process = psutil.Popen(
            [sys.executable, "-P", "-m", "fairmark.challenge.errand"],
            stdin=subprocess.PIPE,
            stdout=stream,
            stderr=stream,
            env=_ONE_THREAD | without_secrets(os.environ) | {"TMPDIR": str(folder)},
            start_new_session=True,  # Ctrl-C is the worker's to answer
        )
    try:
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps({**order, "answer": str(answer)}).encode() + b"\n")
            process.stdin.flush()
        _watch(process, limits, meanwhile)
    finally:
        for own in _family(process):
            with suppress(psutil.Error):
                own.kill()
        with suppress(OSError):
            process.stdin.close()
        status = process.wait() or 0
    if status == 0 and answer.exists():
        return json.loads(answer.read_bytes())
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - _LOG_BYTES))
        said = stream.read().decode(errors="replace").replace("\0", "")
    if status < 0:
        raise KilledError(f"Its process was ended by signal {-status}. {said}".strip())
    return {"fault": said or f"Its process ended with status {status}."}


def _watch(process: psutil.Popen, limits: Limits, meanwhile: Callable[[], None]) -> None:
    """Memory is what is resident. A limit on address space would count what Polars only reserves."""
    deadline, family, looks = time.monotonic() + limits.time, _family(process), 0
    while process.poll() is None:
        if time.monotonic() > deadline:
            raise LimitError(f"It was stopped at the time limit of {spell_duration(limits.time)}.")
        if (looks := looks + 1) % 10 == 0:  # finding children reads every process of the machine
            family = _family(process)
        if sum(map(_resident, family)) > limits.memory:
            raise LimitError(f"It was stopped at the memory limit of {spell_size(limits.memory)}.")
        meanwhile()
        time.sleep(_GLANCE)


def _family(process: psutil.Popen) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0
