"""The jobs that score a submission, and that rank a phase. Boards are made here for each filter, not in a request."""

from __future__ import annotations

import json
import logging
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.db import transaction

from fairmark.challenge.code.running import tally
from fairmark.challenge.judging.qrels import NOT_JUDGED
from fairmark.core.combine import ALL
from fairmark.sandbox.base import RunLimits
from fairmark.server import mail, queue, store
from fairmark.server.boards.public import boards_to_make
from fairmark.server.models import Board, Event, Job, Phase, Result, Run, Submission, Summary, new_code
from fairmark.server.models.people import SITE
from fairmark.server.work.comparing import queue_tests
from fairmark.server.work.steps import LimitError, Steps, check_unchanged

_log = logging.getLogger(__name__)


def score(job: Job, folder: Path, steps: Steps) -> None:
    submission, out = job.submission, folder / "result"
    assert submission
    if not store.has(submission.upload):
        return queue.fail(job, f"{submission.upload} is gone.")
    if run := submission.current_run:
        answer = _grade_output(job, run, out, steps)
    elif job.phase.code:  # its inputs have changed since it ran
        with queue.ending(job):
            return queue.add(job.phase, submission, is_rescore=job.is_rescore)
    else:
        upload = store.fetched(submission.upload, folder)
        unpacked = None if job.is_rescore else job.phase.challenge.limits.unpacked
        order: dict[str, Any] = {"name": str(submission), "upload": str(upload), "out": str(out), "unpacked": unpacked}
        answer = steps.on_any_cluster("grade", **order)
    if answer["accepted"] and job.phase.has_truth:
        with store.kept(out, "results", "result") as key, queue.ending(job):
            _accept(job, submission, answer, key, run)
    elif submission.result and submission.result.run == run:
        return queue.fail(job, " ".join(["Nothing could be scored.", *answer.get("withheld", ())]))
    elif answer["accepted"] or run:
        with queue.ending(job, log="\n".join(text for text in answer["withheld"] if NOT_JUDGED not in text)):
            _keep_unscored(job, submission, answer)
    else:
        with queue.ending(job):
            reject(job, submission, answer["feedback"])
    submission.refresh_from_db(fields=["state"])
    return _log.info("Submission %d is %s.", submission.pk, submission.state)


def _grade_output(job: Job, run: Run, out: Path, steps: Steps) -> dict[str, Any]:
    """The team learns only how many runs ended in each way. Passing a limit costs quota, or it would leak for free."""
    cases, record = store.read_json(job.phase.case_list), store.read_json(run.record)
    failed = [one["case"] for one in record["runs"] if one["status"] not in ("ok", "empty")]
    order: dict[str, Any] = {"name": str(job.submission), "output": str(store.fetched(run.output, out.parent))}
    order |= {"out": str(out), "cases": cases, "failed": cases if failed == [""] else failed}
    try:
        answer = steps.on_any_cluster("grade_output", **order)
    except LimitError as error:
        answer = {"accepted": False, "withheld": [str(error)], "unusable": cases}
    unusable = {*answer["unusable"], *[""] * (not answer["accepted"])}
    statuses = [
        "unusable" if one["status"] == "ok" and one["case"] in unusable else one["status"] for one in record["runs"]
    ]
    causes = tally(statuses, RunLimits.from_json(record["limits"])) if set(statuses) != {"ok"} else []
    causes += ["Some of its output cannot be scored."] * bool(unusable and not causes)
    return answer | {"feedback": [{"level": "warning", "cause": cause, "mend": ""} for cause in causes]}


def reject(job: Job, submission: Submission, feedback: object) -> None:
    check_unchanged(job)
    _update(submission, state=Submission.State.REJECTED, feedback=feedback, upload="")
    Event.record(SITE, f"rejected {submission}", job.phase.challenge)
    mail.tell_of(submission, "was rejected")
    transaction.on_commit(lambda: store.discard(submission.upload))
    if job.phase.is_final:
        queue.note_change(job.phase)


def _keep_unscored(job: Job, submission: Submission, answer: Mapping[str, Any]) -> None:
    check_unchanged(job)
    state = Submission.State.ACCEPTED if answer["accepted"] else Submission.State.EMPTY
    _update(submission, state=state, feedback=answer["feedback"], result=None)
    Event.record(
        SITE,
        f"accepted {submission} for judging" if answer["accepted"] else f"found {submission} empty",
        job.phase.challenge,
    )
    if not job.is_rescore:
        mail.tell_of(submission, "is waiting for the judges" if answer["accepted"] else "left nothing to score")
    if job.is_rescore or job.phase.is_final:
        queue.note_change(job.phase)


def _accept(job: Job, submission: Submission, answer: Mapping[str, Any], key: str, run: Run | None) -> None:
    check_unchanged(job)
    deciding = job.phase.metadata["metrics"][0]["name"]
    overall = {(cell["stratum"], cell["target"]): cell["values"] for cell in answer["figures"]}.get(("", ALL), {})
    result = Result.objects.create(
        submission=submission,
        job=job,
        run=run,
        scoring_hash=job.phase.scoring_hash,
        folder=key,
        metric=deciding,
        value=overall.get(deciding, {}).get("value"),
        attempted=answer["attempted"],
        is_partial=answer["partial"],
        has_values=bool(answer["figures"]),
        withheld=answer["withheld"],
    )
    Summary.objects.bulk_create(Summary(result=result, **cell) for cell in answer["figures"])
    _update(submission, state=Submission.State.SCORED, feedback=answer["feedback"], result=result)
    Event.record(SITE, f"scored {submission}" + " again" * bool(submission.result), job.phase.challenge)
    if not submission.result:
        mail.tell_of(submission, "is scored")
    if submission.published or job.is_rescore or job.phase.is_final:
        queue.note_change(job.phase)


def _update(submission: Submission, **fields: object) -> None:
    """Update only these fields, as the team may have changed others meanwhile."""
    Submission.objects.filter(pk=submission.pk).update(**fields)


def rank(job: Job, folder: Path, steps: Steps) -> None:
    with transaction.atomic():  # the count of changes and the entries, as of one moment
        job.phase = phase = Phase.objects.get(pk=job.phase.pk)
        # Scores against two truths must not meet on a board, so the old one stays until the last is done.
        chosen = None if phase.is_being_rescored else boards_to_make(phase)
    if chosen is None:
        with queue.ending(job):
            return
    keys, by_key = chosen
    known = dict(phase.stored_boards.values_list("key", "content"))
    wanted = {key: results for key, results in by_key.items() if key not in known}
    folders = {key: [str(store.path(result.folder)) for result in results] for key, results in wanted.items()}
    for key, table in (steps.run("rank", boards=folders)["boards"] if wanted else {}).items():
        content = {**table, "facts": phase.metadata, "rules": phase.scoring.ranking}
        known[key] = zlib.compress(json.dumps(content).encode())
    with queue.ending(job):
        fields = {"ranked_changes": phase.changes, "boards": keys, "cache_version": new_code()}
        if Phase.objects.filter(pk=phase.pk, ranked_changes__lte=phase.changes).update(**fields):
            phase.stored_boards.exclude(key__in=keys.values()).delete()
            boards = (Board(phase=phase, key=key, content=known[key], is_tested=not by_key[key][1:]) for key in by_key)
            Board.objects.bulk_create(boards, ignore_conflicts=True)
            queue_tests(phase)
