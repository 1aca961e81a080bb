"""The job that runs a submission's program: first on the training case, and then on the hidden ones."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.conf import settings

from fairmark.challenge.code.running import run_all
from fairmark.challenge.spec import Code
from fairmark.core.errors import some
from fairmark.sandbox.base import Program, Runner, RunOutcome
from fairmark.sandbox.programs import BASES, check_hidden
from fairmark.server import disk, queue, sandboxes, store
from fairmark.server.models import Event, Job, Run, Submission
from fairmark.server.models.people import SITE
from fairmark.server.work.scoring import reject
from fairmark.server.work.steps import Steps, check_unchanged


def run(job: Job, folder: Path, steps: Steps) -> None:
    submission, code = job.submission, job.phase.code
    assert submission
    assert code
    if not (upload := store.fetched(submission.upload, folder)).is_file():
        return queue.fail(job, f"{submission.upload} is gone.")
    backend = sandboxes.backend(gpus=code.gpus)
    check_hidden(code.base, [settings.SITE.folder])
    base = code.base if code.base in BASES else str(store.path(code.base))
    # An entry that cannot fit on the disk would otherwise wait for room for ever.
    room = min(job.phase.challenge.limits.unpacked, disk.room())
    (home := folder / "program").mkdir()
    answer = steps.run("unpack", upload=str(upload), base=base, out=str(home), room=room)
    if not answer["accepted"]:
        return _reject_or_fail(job, submission, answer["feedback"])
    with backend.prepared(Program(**answer["program"]), steps.heartbeat) as start:
        if not submission.is_exposed and (feedback := _try(job, code, start, folder, steps)):
            return _reject_or_fail(job, submission, feedback)
        with queue.holding(job):
            Submission.objects.filter(pk=submission.pk).update(is_exposed=True)
            queue.move_submission(job, state=Submission.State.RUNNING)
        cases = store.read_json(job.phase.case_list) if code.per_case else None
        runs = run_all(start, store.path(job.phase.inputs), cases, folder / "output", code.limits, steps.heartbeat)
        share = code.limits.log // len(cases or [""])  # the log's end says most
        endings = {case: replace(ending, log=ending.log[max(0, len(ending.log) - share) :]) for case, ending in runs}
    if lost := _lost_cases(submission, endings):
        return queue.fail(job, f"The earlier run is kept, as this one did worse on {some(lost)}.")
    return _keep(job, submission, code, backend.name, endings, folder)


def _lost_cases(submission: Submission, endings: Mapping[str, RunOutcome]) -> list[str]:
    """The cases that succeeded in the same run before, and failed now. The fault may well be the machine's."""
    earlier = store.read_json(current.record)["runs"] if (current := submission.current_run) else []
    well = {run["case"] for run in earlier if run["status"] == "ok"}
    return [case or "the cases" for case, ending in endings.items() if case in well and ending.status != "ok"]


def _try(job: Job, code: Code, start: Runner, folder: Path, steps: Steps) -> list[Mapping[str, Any]]:
    """Run on the training case, and return any problems. That case is public, so the team sees them all."""
    out = folder / "example"
    runs = run_all(start, store.path(code.example), code.example_cases, out, code.limits, steps.heartbeat)
    endings = [ending for _, ending in runs]
    (log := folder / "trial.log").write_bytes("\n".join(ending.log for ending in endings if ending.log).encode())
    with store.kept(log, "logs", "trial.log") as key, queue.holding(job):
        Submission.objects.filter(pk=job.submission_id or 0).update(trial_log=key)
    may_skip = job.phase.scoring.partial and any(ending.status == "ok" for ending in endings)
    harmless = ("ok", "empty") if may_skip else ("ok",)
    if faults := [ending.status for ending in endings if ending.status not in harmless]:
        cause = f"On the training case, the program {code.limits.describe(faults[0])}."
        return [{"level": "error", "cause": cause, "mend": "Read its log. `fairmark challenge try` runs it locally."}]
    if not code.example_truth:
        return []
    scoring, room = job.phase.scoring.of_example(code.example_truth), code.limits.output
    answer = steps.run("grade", scoring, name="example", upload=str(out), out=str(folder / "result"), unpacked=room)
    return [] if answer["accepted"] else answer["feedback"]


def _reject_or_fail(job: Job, submission: Submission, feedback: list[Mapping[str, Any]]) -> None:
    """A program that has seen the hidden cases fails instead, as rejecting would delete it and refund its quota."""
    if submission.is_exposed:
        return queue.fail(job, " ".join(problem["cause"] for problem in feedback))
    with queue.ending(job):
        return reject(job, submission, feedback)


def _keep(
    job: Job, submission: Submission, code: Code, sandbox: str, endings: Mapping[str, RunOutcome], folder: Path
) -> None:
    """Time and memory are rounded: further digits are noise, or a way for a program to leak the hidden cases."""
    runs = [{"case": case, **ending.to_json()} for case, ending in endings.items()]
    (record := folder / "runs.json").write_text(json.dumps({"limits": code.limits.to_json(), "runs": runs}))
    with (
        store.kept(folder / "output", "outputs", "output") as output_key,
        store.kept(record, "logs", "runs.json") as record_key,
        queue.ending(job),
    ):
        check_unchanged(job, "run_hash")
        Run.objects.create(
            submission=submission,
            run_hash=job.phase.run_hash,
            output=output_key,
            record=record_key,
            sandbox=sandbox,
            seconds=float(f"{sum(ending.seconds for ending in endings.values()):.3g}"),
            memory=round(float(f"{math.ceil(max(ending.memory for ending in endings.values()) / 1e6):.3g}") * 1e6),
        )
        Submission.objects.filter(pk=submission.pk).update(is_in_pool=False, is_pooled=False)
        Event.record(SITE, f"ran {submission} in {sandbox}", job.phase.challenge)
        queue.move_submission(job, state=Submission.State.SCORING)
        queue.add(job.phase, submission, is_rescore=job.is_rescore)
