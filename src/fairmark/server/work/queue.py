"""Jobs and their leases.

django-tasks hands a job's ticket to a worker, but forgets it if that worker is killed. So the job's own row holds a
lease, which is taken and ended by conditional updates, and a sweep gives a new ticket to any job that needs one.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django_tasks import task
from django_tasks_db.models import DBTaskResult

from fairmark.server import clock
from fairmark.server.models import Event, Job, Phase, Submission, Worker, new_code

SITE = "the site"
_SERVERS_FAULT = "The server could not score it. The organisers can see why, and can have it scored again."

_log = logging.getLogger(__name__)


class LeaseLostError(Exception):
    """The job was cancelled, or given to another worker."""


@task(queue_name="score", takes_context=True)
def ticket(context: Any, job: int) -> None:
    from fairmark.server.work.jobs import run

    if taken := take(job, context.task_result.worker_ids[-1]):
        run(taken)


def add(phase: Phase, submission: Submission, *, is_rescore: bool = False, run_again: bool = False) -> None:
    """In the transaction that calls for it, so that there is both or neither. A program's output is used again."""
    kind = Job.Kind.RUN if phase.code and (run_again or not submission.current_run) else Job.Kind.SCORE
    _issue_ticket(Job.objects.create(kind=kind, phase=phase, submission=submission, is_rescore=is_rescore))


def add_once(phase: Phase, kind: Job.Kind) -> None:
    """Work on a whole phase, unless the same waits already."""
    if not phase.jobs.filter(kind=kind, state=Job.State.QUEUED).exists():
        _issue_ticket(Job.objects.create(kind=kind, phase=phase))


def note_change(phase: Phase) -> None:
    """What is public may have changed. Pages follow at once, and the ranks when a worker has made them."""
    Phase.objects.filter(pk=phase.pk).update(changes=F("changes") + 1, stamp=new_code())
    add_once(phase, Job.Kind.RANK)


def change_lanes(phase: Phase) -> None:
    """Its waiting programs may now need GPUs, or no longer."""
    for job in phase.jobs.filter(kind=Job.Kind.RUN, state=Job.State.QUEUED).order_by("queued", "pk"):
        if not DBTaskResult.objects.filter(pk__in=[job.ticket], queue_name=_lane(job)).exists():
            _issue_ticket(job)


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
    return Worker.objects.filter(seen__gt=clock.now() - timedelta(seconds=settings.SITE.lease))


@transaction.atomic
def take(number: int, worker: str) -> Job | None:
    own = {"lease": new_code(), "lease_ends": _lease_end(), "worker": worker, "attempts": F("attempts") + 1}
    if not Job.objects.filter(pk=number, state=Job.State.QUEUED).update(state=Job.State.RUNNING, **own):
        return None
    job = Job.objects.select_related("phase__challenge", "submission").get(pk=number)
    move_submission(job, state=Submission.State.TRYING if job.kind == Job.Kind.RUN else Submission.State.SCORING)
    return job


def renew(job: Job) -> bool:
    return bool(_held(job).update(lease_ends=_lease_end()))


@contextmanager
def holding(job: Job) -> Iterator[None]:
    """A transaction that only the holder of the job's lease can enter."""
    with transaction.atomic():
        if not renew(job):
            raise LeaseLostError
        yield


@contextmanager
def ending(job: Job, state: str = Job.State.DONE, log: str = "") -> Iterator[None]:
    """The same, in which the job ends."""
    with transaction.atomic():
        if not _held(job).update(state=state, log=log):
            raise LeaseLostError
        yield


def fail(job: Job, log: str, reason: str = _SERVERS_FAULT) -> None:
    """`reason` is for the team. A failed re-scoring leaves the submission as it was."""
    with ending(job, Job.State.FAILED, log):
        move_submission(job, state=Submission.State.FAILED, reason=reason)
        Event.record(SITE, f"failed to {job.aim}: {log.strip().rpartition(chr(10))[2][:300]}")
        if job.is_rescore or (job.submission_id and job.phase.is_final):
            note_change(job.phase)
    _log.error("Failed to %s. %s", job.aim, log)


def hand_back(job: Job, why: str, *, counts: bool, wait: float = 0) -> None:
    """Into the queue again. An attempt that `counts` goes to its end, in case it is this job that kills workers."""
    if counts and job.attempts >= settings.SITE.attempts:
        return fail(job, f"{why} That was attempt {job.attempts}, the last.")
    with ending(job, Job.State.QUEUED, why):
        Job.objects.filter(pk=job.pk).update(attempts=job.attempts - (not counts))
        move_submission(job, state=Submission.State.QUEUED)
        _issue_ticket(job, wait)
    _log.info("Will try again to %s. %s", job.aim, why)
    return None


def sweep(dead_workers: list[str]) -> None:
    lapsed = Job.objects.filter(Q(lease_ends__lt=clock.now()) | Q(worker__in=dead_workers), state=Job.State.RUNNING)
    for number in list(lapsed.values_list("pk", flat=True)):
        with transaction.atomic():
            if job := lapsed.filter(pk=number).first():
                hand_back(job, "Its worker stopped.", counts=True)
    ready = DBTaskResult.objects.filter(status="READY").values("pk")
    # A worker may die between drawing a ticket and taking the lease. A second ticket does no harm.
    for job in Job.objects.filter(state=Job.State.QUEUED).exclude(ticket__in=ready):
        with transaction.atomic():
            _issue_ticket(job)


def tidy() -> None:
    DBTaskResult.objects.finished().delete()
    DBTaskResult.objects.running().filter(started_at__lt=clock.now() - timedelta(days=30)).delete()
    Job.objects.filter(submission=None, state=Job.State.DONE).delete()


def _issue_ticket(job: Job, wait: float = 0) -> None:
    """New submissions go before those that are scored again."""
    now = clock.now()
    own = ticket.using(
        queue_name=_lane(job),
        priority=-job.is_rescore,
        run_after=now + timedelta(seconds=wait) if wait else None,
    )
    Job.objects.filter(pk=job.pk).update(ticket=own.enqueue(job.pk).id, queued=now)


def _lane(job: Job) -> str:
    if job.kind == Job.Kind.RUN:
        return "gpu" if (code := job.phase.code) and code.gpus else "run"
    return "score" if job.submission_id else "rank"


def _held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, lease=job.lease, state=Job.State.RUNNING)


def _lease_end() -> datetime:
    return clock.now() + timedelta(seconds=settings.SITE.lease)


def move_submission(job: Job, **fields: str) -> None:
    if job.submission_id:
        Submission.objects.filter(pk=job.submission_id, state__in=Submission.PENDING).update(**fields)
