"""Workers take jobs from a queue in the database. A worker holds a lease on its job, and renews it while it works.

Only the holder of the lease can store a result. If a worker dies, its job goes back into the queue. That happens at
once if another worker on the same machine notices, and otherwise when the lease ends. Stopping a worker with Ctrl-C
also puts its jobs back.

After the number of `attempts` in `site.toml`, the submission fails, at no cost in quota. Each submission is scored in a
separate process, so the same happens to one that exceeds the challenge's limit on time or memory.
"""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from fairmark.server import mail
from fairmark.server.models import Event, Job, Phase, Submission, Worker, new_code
from fairmark.server.models.people import SITE

QUEUES = ("run", "gpu", "score", "rank", "report")
_SERVERS_FAULT = "The server could not score it. The organisers can see why, and can score it again."

_log = logging.getLogger(__name__)


class LeaseLostError(Exception):
    """The job was cancelled, or given to another worker."""


def add(phase: Phase, submission: Submission, *, is_rescore: bool = False, run_again: bool = False) -> None:
    """Queue a submission, in the transaction that makes the job necessary. A program's stored output is used again."""
    kind = Job.Kind.RUN if phase.code and (run_again or not submission.current_run) else Job.Kind.SCORE
    Job.objects.create(kind=kind, phase=phase, submission=submission, is_rescore=is_rescore, queued=database_time())


def add_once(phase: Phase, kind: Job.Kind) -> None:
    """Queue work on a whole phase, unless the same work is queued already."""
    if not phase.jobs.filter(kind=kind, state=Job.State.QUEUED).exists():
        add_job(phase, kind)


def add_job(phase: Phase, kind: Job.Kind) -> Job:
    return Job.objects.create(kind=kind, phase=phase, queued=database_time())


def note_change(phase: Phase) -> None:
    """What is public may have changed. Pages follow at once, and the ranks when a worker has made them."""
    Phase.objects.filter(pk=phase.pk).update(changes=F("changes") + 1, cache_version=new_code())
    add_once(phase, Job.Kind.RANK)


def note_tests(phase: Phase) -> None:
    """A board's verdict has changed, and its ranks have not."""
    Phase.objects.filter(pk=phase.pk).update(cache_version=new_code())


def cancel(submission: Submission) -> None:
    submission.jobs.filter(state__in=Job.OPEN).update(state=Job.State.CANCELLED)


def place_of(submission: Submission) -> int | None:
    """1 for the next that a worker takes."""
    waiting = Job.objects.filter(state=Job.State.QUEUED, submission__isnull=False)
    if not (job := waiting.filter(submission=submission).first()):
        return None
    earlier = Q(is_rescore=job.is_rescore) & (Q(queued__lt=job.queued) | Q(queued=job.queued, pk__lt=job.pk))
    return waiting.filter(earlier | Q(is_rescore__lt=job.is_rescore), kind=job.kind).count() + 1


def living_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen__gt=database_time() - timedelta(seconds=settings.SITE.lease))


def next_in(queue: str) -> int | None:
    """The number of the job whose turn it is. New submissions go before those that are scored again."""
    ready = Job.objects.filter(state=Job.State.QUEUED).exclude(not_before__gt=database_time())
    if queue in ("run", "gpu"):
        ready = ready.filter(kind=Job.Kind.RUN)
        phases = Phase.objects.filter(pk__in=ready.values("phase"))
        with_gpus = [phase for phase in phases if phase.code and phase.code.gpus]
        ready = ready.filter(phase__in=with_gpus) if queue == "gpu" else ready.exclude(phase__in=with_gpus)
    elif queue == "report":
        ready = ready.filter(kind__in=Job.ON_RESULTS)
    else:
        ready = ready.exclude(kind__in=(Job.Kind.RUN, *Job.ON_RESULTS)).filter(submission__isnull=queue == "rank")
    return ready.values_list("pk", flat=True).first()


@transaction.atomic
def take(number: int, worker: str) -> Job | None:
    lease = {"lease": new_code(), "lease_ends": lease_end(), "worker": worker, "attempts": F("attempts") + 1}
    if not Job.objects.filter(pk=number, state=Job.State.QUEUED).update(state=Job.State.RUNNING, **lease):
        return None
    job = Job.objects.select_related("phase__challenge", "submission").get(pk=number)
    move_submission(job, state=Submission.State.TRYING if job.kind == Job.Kind.RUN else Submission.State.SCORING)
    return job


def renew(job: Job) -> bool:
    return bool(_held(job).update(lease_ends=lease_end()))


@contextmanager
def holding(job: Job) -> Iterator[None]:
    """A transaction that only the holder of the job's lease can enter."""
    with transaction.atomic():
        if not renew(job):
            raise LeaseLostError
        yield


@contextmanager
def ending(job: Job, state: str = Job.State.DONE, log: str = "") -> Iterator[None]:
    """Like `holding`, but the transaction also ends the job."""
    with transaction.atomic():
        if not _held(job).update(state=state, log=log):
            raise LeaseLostError
        yield


def fail(job: Job, log: str, reason: str = _SERVERS_FAULT) -> None:
    """`reason` is for the team. A failed re-scoring leaves the submission as it was."""
    with ending(job, Job.State.FAILED, log):
        move_submission(job, state=Submission.State.FAILED, reason=reason)
        Event.record(SITE, f"failed to {job.aim}: {log.strip().rpartition(chr(10))[2][:300]}", job.phase.challenge)
        if job.submission and not job.is_rescore:
            mail.tell_of(job.submission, "could not be scored")
        if job.is_rescore or (job.submission_id and job.phase.is_final):
            note_change(job.phase)
        elif job.kind == Job.Kind.TEST:
            note_tests(job.phase)
    _log.error("Failed to %s. %s", job.aim, log)


def hand_back(job: Job, why: str, *, counts: bool, wait: float = 0) -> None:
    """Put a job back at the end of the queue. Attempts that count are limited, as this job may be killing workers."""
    if counts and job.attempts >= settings.SITE.attempts:
        return fail(job, f"{why} That was attempt {job.attempts}, the last.")
    with ending(job, Job.State.QUEUED, why):
        now, attempts = database_time(), job.attempts - (not counts)
        not_before = now + timedelta(seconds=wait) if wait else None
        Job.objects.filter(pk=job.pk).update(attempts=attempts, queued=now, not_before=not_before)
        move_submission(job, state=Submission.State.QUEUED)
    _log.info("Will try again to %s. %s", job.aim, why)
    return None


def sweep(dead_workers: list[str]) -> None:
    lapsed = Job.objects.filter(Q(lease_ends__lt=database_time()) | Q(worker__in=dead_workers), state=Job.State.RUNNING)
    for number in list(lapsed.values_list("pk", flat=True)):
        with transaction.atomic():
            if job := lapsed.filter(pk=number).first():
                hand_back(job, "Its worker stopped.", counts=True)


def _held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, lease=job.lease, state=Job.State.RUNNING)


def lease_end() -> datetime:
    return database_time() + timedelta(seconds=settings.SITE.lease)


def move_submission(job: Job, **fields: str) -> None:
    if job.submission_id:
        Submission.objects.filter(pk=job.submission_id, state__in=Submission.PENDING).update(**fields)


def database_time() -> datetime:
    """The one clock by which all of a site's machines judge leases."""
    if connection.vendor == "sqlite":
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        return cursor.fetchone()[0]


class Lease:
    """Renews a lease from a thread, so the job never waits for that. A job that stops calling `check` loses it."""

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
            raise LeaseLostError
        self._is_alive = True

    def _keep(self) -> None:
        with closing(connection):
            while not self._is_lost and not self._over.wait(min(2, settings.SITE.lease / 4)):
                if self._is_alive:
                    self._is_alive = False
                    with suppress(OSError):
                        os.utime(self._folder)  # or a run of days would be tidied away as abandoned
                    with suppress(Error):  # the lease may yet outlast the trouble
                        self._is_lost = not renew(self._job)
