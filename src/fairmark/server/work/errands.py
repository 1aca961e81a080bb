"""What a job calls on: a process for its errands."""

from __future__ import annotations

import logging
import shutil
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.conf import settings

from fairmark.challenge.spec import Scoring
from fairmark.server import store
from fairmark.server.models import Job, Phase
from fairmark.server.refusals import OutageError
from fairmark.server.work.confinement import LimitError, run_errand
from fairmark.server.work.lease import Lease

STOPPING = threading.Event()  # the worker is to end

_log = logging.getLogger(__name__)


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
    def __init__(self, job: Job, folder: Path, lease: Lease) -> None:
        self._job, self._folder, self._lease = job, folder, lease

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

    def on_any_cluster(self, errand: str, **order: Any) -> dict[str, Any]:
        """Only a failure here counts: a cluster that is slow, or loses a worker, says nothing of the submission."""
        if scheduler := settings.SITE.scheduler:
            try:
                return self(errand, **order, scheduler=scheduler)
            except (LimitError, FaultError) as error:
                _log.warning("Will try to %s without the cluster. %s", self._job.aim, error)
                shutil.rmtree(order["out"], ignore_errors=True)
        return self(errand, **order, scheduler=None)

    def meanwhile(self) -> None:
        """It must never wait: a program's clock runs, and its limits go unwatched, until it returns."""
        if STOPPING.is_set():
            raise StoppingError
        self._lease.check()
