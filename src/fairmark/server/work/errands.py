"""What a job calls on: a process for its errands, and the keeping of its lease."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import Error

from fairmark.challenge.spec import Scoring
from fairmark.server import store
from fairmark.server.models import Job, Phase
from fairmark.server.refusals import OutageError
from fairmark.server.work import queue
from fairmark.server.work.confinement import run_errand

STOPPING = threading.Event()  # the worker is to end


class StoppingError(Exception):
    pass


class FaultError(Exception):
    """In the errand. Its text may tell of the truth."""


class OutdatedError(Exception):
    """The phase has changed since the job began."""


def check_unchanged(job: Job, field: str = "edition") -> None:
    """In the transaction that stores the job's result."""
    if getattr(Phase.objects.get(pk=job.phase.pk), field) != getattr(job.phase, field):
        raise OutdatedError


class Errands:
    def __init__(self, job: Job, folder: Path) -> None:
        self._job, self._folder, self._renewed = job, folder, time.monotonic()

    def __call__(self, errand: str, scoring: Scoring | None = None, **order: Any) -> dict[str, Any]:
        """`errand` names one in `challenge/errand.py`. The scoring is by default the phase's."""
        phase = self._job.phase
        order |= {"errand": errand, "scoring": asdict((scoring or phase.scoring).located(store.path))}
        answer = run_errand(order, self._folder, phase.challenge.limits, self.meanwhile)
        if "outage" in answer:
            raise OutageError(answer["outage"], "The job waits for it.")
        if "fault" in answer:
            raise FaultError(answer["fault"])
        return answer

    def meanwhile(self) -> None:
        if STOPPING.is_set():
            raise StoppingError
        if time.monotonic() - self._renewed > min(2, settings.SITE.lease / 4):
            self._renewed = time.monotonic()
            os.utime(self._folder)  # or a run of days would be tidied away as abandoned
            with suppress(Error):  # the lease may yet outlast the trouble
                if not queue.renew(self._job):
                    raise queue.LeaseLostError
