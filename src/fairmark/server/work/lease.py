"""Keeping a job's lease from a thread of its own, so that the job never waits for the database to renew it."""

from __future__ import annotations

import os
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Self

from django.conf import settings
from django.db import Error, connection

from fairmark.server.models import Job
from fairmark.server.work import queue


class Lease:
    """It is renewed only while `check` is called, so a job that hangs still loses it."""

    def __init__(self, job: Job, folder: Path) -> None:
        self._job, self._folder, self._is_alive, self._is_lost = job, folder, False, False
        self._over, self._thread = threading.Event(), threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    def check(self) -> None:
        if self._is_lost:
            raise queue.LeaseLostError
        self._is_alive = True

    def _keep(self) -> None:
        with closing(connection):
            while not self._is_lost and not self._over.wait(min(2, settings.SITE.lease / 4)):
                if self._is_alive:
                    self._is_alive = False
                    with suppress(OSError):
                        os.utime(self._folder)  # or a run of days would be tidied away as abandoned
                    with suppress(Error):  # the lease may yet outlast the trouble
                        self._is_lost = not queue.renew(self._job)
