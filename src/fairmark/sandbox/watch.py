"""Following one run: its log, its use of the machine, and what comes of it."""

from __future__ import annotations

import os
import select
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from fairmark.sandbox.output import TooMuchError, collect
from fairmark.sandbox.terms import OUTPUT, Ending, Limits, Meanwhile
from fairmark.sandbox.usage import usage_of

_SOONEST, _LATEST = 0.002, 0.02  # seconds between two looks: more often while the run is young


class Watch:
    def __init__(self, process: subprocess.Popen[bytes], limits: Limits) -> None:
        assert process.stdout
        self._process, self._limits, self._pipe = process, limits, process.stdout.fileno()
        self._log, self._peak, self._seconds, self.passed = bytearray(), 0, 0.0, ""  # the limit, once one is
        os.set_blocking(self._pipe, False)

    def follow(self, look: Callable[[], None], meanwhile: Meanwhile) -> None:
        """Until the process ends or a limit is passed. `look` is to call `measure`."""
        started = due = time.monotonic()
        ended, events = os.pidfd_open(self._process.pid), select.poll()
        for own in (ended, self._pipe):
            events.register(own, select.POLLIN)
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
                    meanwhile()
                    # Looking takes a fifth of a core at most, lest it slow down what it times.
                    due = now + max(min(_LATEST, _SOONEST + self._seconds / 5), min(0.5, 5 * (time.monotonic() - now)))
        finally:
            os.close(ended)

    def measure(self, first: int, folders: Iterable[int], *, own_tasks: int = 0) -> None:
        """`own_tasks` are the sandbox's, and not the program's."""
        usage = usage_of(first, folders, known_peak=self._peak)
        self._peak = max(self._peak, usage.memory)
        self.check("processes", usage.tasks - own_tasks)
        self.check("memory", usage.memory)

    def check(self, limit: str, amount: float) -> None:
        if not self.passed and amount > getattr(self._limits, limit):
            self.passed = limit

    @property
    def log(self) -> str:
        while self._read():
            continue
        return self._log[: self._limits.log].decode(errors="replace").replace("\0", "\ufffd")

    def ending(self, code: int, output: int, out: Path) -> Ending:
        """Once every process is gone. `output` is the open folder that they wrote to."""
        notes, status = [self.log.rstrip("\n")], self.passed or ("failed" if code else "ok")
        if status == "failed":
            notes.append(f"[The program ended with status {code}.]")
        try:
            files, others = collect(output, out, self._limits.output) if status != "output" else (0, [])
        except TooMuchError as error:
            return Ending("output", self._seconds, self._peak, "\n".join([*notes, f"[{error}]"]).lstrip("\n"))
        notes += [
            f"[{OUTPUT}/{name} is no regular file that can be read, and is not collected.]" for name in others[:20]
        ]
        if status == "ok" and not files:
            status = "link" if others else "empty"
        return Ending(status, self._seconds, self._peak, "\n".join(filter(None, notes)))

    def _read(self) -> bool:
        try:
            self._log += (chunk := os.read(self._pipe, 2**16))
        except BlockingIOError:
            return False
        self.check("log", len(self._log))
        return bool(chunk)
