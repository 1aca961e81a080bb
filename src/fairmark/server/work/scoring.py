"""The job that checks and scores a submission."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from django.db import transaction

from fairmark.core.combine import ALL
from fairmark.server import store
from fairmark.server.models import Event, Job, Phase, Result, Submission, Summary
from fairmark.server.work import queue

Errand: TypeAlias = Callable[[Mapping[str, Any]], dict[str, Any]]

_log = logging.getLogger(__name__)


def score(job: Job, folder: Path, errand: Errand) -> None:
    submission, out = job.submission, folder / "result"
    assert submission
    if not (upload := store.path(submission.upload)).is_file():
        return queue.fail(job, f"{upload} is gone.")
    unpacked = None if job.is_rescore else job.phase.challenge.limits.unpacked
    answer = errand({"name": str(submission), "upload": str(upload), "out": str(out), "unpacked": unpacked})
    try:
        if answer["accepted"]:
            with store.kept(out, "results", "result") as key, queue.ending(job):
                _accept(job, submission, answer, key)
        else:
            with queue.ending(job):
                _reject(job, submission, answer)
    except _OutdatedError:
        return queue.hand_back(job, "The truth or the scoring changed meanwhile.", counts=False)
    _log.info("Submission %d is %s.", submission.pk, "scored" if answer["accepted"] else "rejected")
    return None


class _OutdatedError(Exception):
    pass


def _check_edition(job: Job) -> None:
    if Phase.objects.select_for_update().get(pk=job.phase.pk).edition != job.phase.edition:
        raise _OutdatedError


def _reject(job: Job, submission: Submission, answer: Mapping[str, Any]) -> None:
    _check_edition(job)
    _update(submission, state=Submission.State.REJECTED, feedback=answer["feedback"], upload="")
    Event.record(queue.SITE, f"rejected {submission}")
    transaction.on_commit(lambda: store.discard(submission.upload))
    if job.phase.is_final:
        queue.note_change(job.phase)


def _accept(job: Job, submission: Submission, answer: Mapping[str, Any], key: str) -> None:
    _check_edition(job)
    deciding = job.phase.facts["metrics"][0]["name"]
    overall = {(own["stratum"], own["target"]): own["values"] for own in answer["figures"]}.get(("", ALL), {})
    result = Result.objects.create(
        submission=submission,
        job=job,
        edition=job.phase.edition,
        folder=key,
        metric=deciding,
        value=overall.get(deciding, {}).get("value"),
        attempted=answer["attempted"],
        is_partial=answer["partial"],
        has_values=bool(answer["figures"]),
        withheld=answer["withheld"],
    )
    Summary.objects.bulk_create(Summary(result=result, **own) for own in answer["figures"])
    _update(submission, state=Submission.State.SCORED, feedback=answer["feedback"], result=result)
    Event.record(queue.SITE, f"scored {submission}" + " again" * job.is_rescore)
    if submission.published or job.is_rescore or job.phase.is_final:
        queue.note_change(job.phase)


def _update(submission: Submission, **fields: object) -> None:
    """Only these fields, as its team may have changed others meanwhile."""
    Submission.objects.filter(pk=submission.pk).update(**fields)
