"""The job that checks and scores a submission."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.db import transaction

from fairmark.challenge.code.running import tally
from fairmark.challenge.judging.qrels import NOT_JUDGED
from fairmark.core.combine import ALL
from fairmark.sandbox.terms import Limits
from fairmark.server import store
from fairmark.server.models import Event, Job, Result, Run, Submission, Summary
from fairmark.server.work import queue
from fairmark.server.work.confinement import LimitError
from fairmark.server.work.errands import Errands, check_unchanged

_log = logging.getLogger(__name__)


def score(job: Job, folder: Path, errand: Errands) -> None:
    submission, out = job.submission, folder / "result"
    assert submission
    if not store.has(submission.upload):
        return queue.fail(job, f"{submission.upload} is gone.")
    if run := submission.current_run:
        answer = _grade_output(job, run, out, errand)
    elif job.phase.code:  # its inputs have changed since it ran
        with queue.ending(job):
            return queue.add(job.phase, submission, is_rescore=job.is_rescore)
    else:
        upload = store.fetched(submission.upload, folder)
        unpacked = None if job.is_rescore else job.phase.challenge.limits.unpacked
        order: dict[str, Any] = {"name": str(submission), "upload": str(upload), "out": str(out), "unpacked": unpacked}
        answer = errand.on_any_cluster("grade", **order)
    if answer["accepted"] and job.phase.has_truth:
        with store.kept(out, "results", "result") as key, queue.ending(job):
            _accept(job, submission, answer, key, run)
    elif submission.result and submission.result.run == run:
        return queue.fail(job, " ".join(["Nothing could be scored.", *answer.get("withheld", ())]))
    elif answer["accepted"] or run:
        with queue.ending(job, log="\n".join(own for own in answer["withheld"] if NOT_JUDGED not in own)):
            _keep_unscored(job, submission, answer)
    else:
        with queue.ending(job):
            reject(job, submission, answer["feedback"])
    submission.refresh_from_db(fields=["state"])
    return _log.info("Submission %d is %s.", submission.pk, submission.state)


def _grade_output(job: Job, run: Run, out: Path, errand: Errands) -> dict[str, Any]:
    """All that its team is told is how many runs ended in which way. A limit costs quota, or it would be a free bit."""
    cases, record = store.read_json(job.phase.case_list), store.read_json(run.record)
    failed = [own["case"] for own in record["runs"] if own["status"] not in ("ok", "empty")]
    order: dict[str, Any] = {"name": str(job.submission), "output": str(store.fetched(run.output, out.parent))}
    order |= {"out": str(out), "cases": cases, "failed": cases if failed == [""] else failed}
    try:
        answer = errand.on_any_cluster("grade_output", **order)
    except LimitError as error:
        answer = {"accepted": False, "withheld": [str(error)], "unusable": cases}
    unusable = {*answer["unusable"], *[""] * (not answer["accepted"])}
    statuses = [
        "unusable" if own["status"] == "ok" and own["case"] in unusable else own["status"] for own in record["runs"]
    ]
    causes = tally(statuses, Limits(**record["limits"])) if set(statuses) != {"ok"} else []
    causes += ["Some of its output cannot be scored."] * bool(unusable and not causes)
    return answer | {"feedback": [{"level": "warning", "cause": cause, "mend": ""} for cause in causes]}


def reject(job: Job, submission: Submission, feedback: object) -> None:
    check_unchanged(job)
    _update(submission, state=Submission.State.REJECTED, feedback=feedback, upload="")
    Event.record(queue.SITE, f"rejected {submission}")
    transaction.on_commit(lambda: store.discard(submission.upload))
    if job.phase.is_final:
        queue.note_change(job.phase)


def _keep_unscored(job: Job, submission: Submission, answer: Mapping[str, Any]) -> None:
    check_unchanged(job)
    state = Submission.State.ACCEPTED if answer["accepted"] else Submission.State.EMPTY
    _update(submission, state=state, feedback=answer["feedback"], result=None)
    Event.record(
        queue.SITE, f"accepted {submission} for judging" if answer["accepted"] else f"found {submission} empty"
    )
    if job.is_rescore or job.phase.is_final:
        queue.note_change(job.phase)


def _accept(job: Job, submission: Submission, answer: Mapping[str, Any], key: str, run: Run | None) -> None:
    check_unchanged(job)
    deciding = job.phase.facts["metrics"][0]["name"]
    overall = {(own["stratum"], own["target"]): own["values"] for own in answer["figures"]}.get(("", ALL), {})
    result = Result.objects.create(
        submission=submission,
        job=job,
        run=run,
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
    Event.record(queue.SITE, f"scored {submission}" + " again" * bool(submission.result))
    if submission.published or job.is_rescore or job.phase.is_final:
        queue.note_change(job.phase)


def _update(submission: Submission, **fields: object) -> None:
    """Only these fields, as its team may have changed others meanwhile."""
    Submission.objects.filter(pk=submission.pk).update(**fields)
