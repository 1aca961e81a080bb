"""Doing a job whose lease has been taken, and ending it whatever happens."""

from __future__ import annotations

import threading
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DatabaseError

from fairmark.server import store
from fairmark.server.models import Job
from fairmark.server.refusals import as_refusal, tells_of_a_full_disk
from fairmark.server.work import queue, ranking, scoring
from fairmark.server.work.confinement import KilledError, LimitError, run_errand

STOPPING = threading.Event()  # the worker is to end
_WAIT_FOR_ROOM = 10  # seconds


class _StoppingError(Exception):
    pass


class _FaultError(Exception):
    """In the errand. Its text may tell of the truth."""


def run(job: Job) -> None:
    with suppress(queue.LeaseLostError):  # whatever it has found out comes too late
        try:
            with store.scratch() as folder:
                (scoring.score if job.submission else ranking.rank)(job, folder, _Errands(job, folder))
        except queue.LeaseLostError:
            raise
        except _StoppingError:
            queue.hand_back(job, "Its worker was shut down.", counts=False)
        except LimitError as error:
            queue.fail(job, str(error), str(error))
        except KilledError as error:
            queue.hand_back(job, str(error), counts=not STOPPING.is_set())
        except Exception as error:
            if as_refusal(error) or tells_of_a_full_disk(str(error)) or not store.has_room(share=0.1):
                queue.hand_back(job, "The disk is full.", counts=False, wait=_WAIT_FOR_ROOM)
            elif isinstance(error, _FaultError):
                queue.fail(job, str(error))
            else:
                queue.hand_back(job, traceback.format_exc(), counts=True)


class _Errands:
    """Runs the job's errand, and keeps its lease meanwhile."""

    def __init__(self, job: Job, folder: Path) -> None:
        self._job, self._folder, self._renewed = job, folder, time.monotonic()

    def __call__(self, order: Mapping[str, Any]) -> dict[str, Any]:
        phase = self._job.phase
        order = {**order, "scoring": asdict(phase.scoring.under(store.root()))}
        answer = run_errand(order, self._folder, phase.challenge.limits, self._meanwhile)
        if "fault" in answer:
            raise _FaultError(answer["fault"])
        return answer

    def _meanwhile(self) -> None:
        if STOPPING.is_set():
            raise _StoppingError
        if time.monotonic() - self._renewed > min(2, settings.SITE.lease / 4):
            self._renewed = time.monotonic()
            with suppress(DatabaseError):  # the lease may yet outlast the trouble
                if not queue.renew(self._job):
                    raise queue.LeaseLostError
