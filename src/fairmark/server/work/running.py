"""The job that runs a submission's program: first on the training case, and then on the hidden ones."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from django.conf import settings

from fairmark.challenge.code.running import run_all
from fairmark.challenge.spec import Code
from fairmark.core.errors import some
from fairmark.sandbox.programs import BASES, check_hidden
from fairmark.sandbox.terms import Ending, Program, Runner
from fairmark.server import disk, store
from fairmark.server.models import Event, Job, Run, Submission
from fairmark.server.work import queue, sandboxes
from fairmark.server.work.errands import Errands, check_unchanged
from fairmark.server.work.scoring import reject


def run(job: Job, folder: Path, errand: Errands) -> None:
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
    answer = errand("unpack", upload=str(upload), base=base, out=str(home), unpacked=room)
    if not answer["accepted"]:
        return _turn_down(job, submission, answer["feedback"])
    with backend.prepared(Program(**answer["program"]), errand.meanwhile) as start:
        if not submission.is_exposed and (feedback := _try(job, code, start, folder, errand)):
            return _turn_down(job, submission, feedback)
        with queue.holding(job):
            Submission.objects.filter(pk=submission.pk).update(is_exposed=True)
            queue.move_submission(job, state=Submission.State.RUNNING)
        cases = store.read_json(job.phase.case_list) if code.per_case else None
        runs = run_all(start, store.path(job.phase.inputs), cases, folder / "output", code.limits, errand.meanwhile)
        share = code.limits.log // len(cases or [""])  # the log's end says most
        endings = {case: replace(own, log=own.log[max(0, len(own.log) - share) :]) for case, own in runs}
    if lost := _lost_cases(submission, endings):
        return queue.fail(job, f"The earlier run stands, as this one did worse on {some(lost)}.")
    return _keep(job, submission, code, backend.name, endings, folder)


def _lost_cases(submission: Submission, endings: Mapping[str, Ending]) -> list[str]:
    """Those that ended well under the same terms before, and now did not. The fault may well be the machine's."""
    earlier = store.read_json(own.record)["runs"] if (own := submission.current_run) else []
    well = {run["case"] for run in earlier if run["status"] == "ok"}
    return [case or "the cases" for case, ending in endings.items() if case in well and ending.status != "ok"]


def _try(job: Job, code: Code, start: Runner, folder: Path, errand: Errands) -> list[Mapping[str, Any]]:
    """What is wrong, if anything. The training case is no secret, so its team sees all."""
    out = folder / "example"
    runs = run_all(start, store.path(code.example), code.example_cases, out, code.limits, errand.meanwhile)
    endings = [ending for _, ending in runs]
    (log := folder / "trial.log").write_bytes("\n".join(own.log for own in endings if own.log).encode())
    with store.kept(log, "logs", "trial.log") as key, queue.holding(job):
        Submission.objects.filter(pk=job.submission_id or 0).update(trial_log=key)
    may_skip = job.phase.scoring.partial and any(own.status == "ok" for own in endings)
    if faults := [own.status for own in endings if own.status != "ok" and not (may_skip and own.status == "empty")]:
        cause = f"On the training case, the program {code.limits.told(faults[0])}."
        return [{"level": "error", "cause": cause, "mend": "Read its log. `fairmark challenge try` runs it at home."}]
    if not code.example_truth:
        return []
    scoring, room = job.phase.scoring.of_example(code.example_truth), code.limits.output
    answer = errand("grade", scoring, name="example", upload=str(out), out=str(folder / "result"), unpacked=room)
    return [] if answer["accepted"] else answer["feedback"]


def _turn_down(job: Job, submission: Submission, feedback: list[Mapping[str, Any]]) -> None:
    """One that has run before is not rejected after all, which would delete it and give its quota back."""
    if submission.is_exposed:
        return queue.fail(job, " ".join(problem["cause"] for problem in feedback))
    with queue.ending(job):
        return reject(job, submission, feedback)


def _keep(
    job: Job, submission: Submission, code: Code, sandbox: str, endings: Mapping[str, Ending], folder: Path
) -> None:
    """Time and memory are rounded: further digits are noise, or a program's way to tell of the cases."""
    runs = [{"case": case, **asdict(ending)} for case, ending in endings.items()]
    (record := folder / "runs.json").write_text(json.dumps({"limits": asdict(code.limits), "runs": runs}))
    with (
        store.kept(folder / "output", "outputs", "output") as output_key,
        store.kept(record, "logs", "runs.json") as record_key,
        queue.ending(job),
    ):
        check_unchanged(job, "setting")
        Run.objects.create(
            submission=submission,
            setting=job.phase.setting,
            output=output_key,
            record=record_key,
            sandbox=sandbox,
            seconds=float(f"{sum(own.seconds for own in endings.values()):.3g}"),
            memory=round(float(f"{math.ceil(max(own.memory for own in endings.values()) / 1e6):.3g}") * 1e6),
        )
        Submission.objects.filter(pk=submission.pk).update(is_pooled=False)
        Event.record(queue.SITE, f"ran {submission} in {sandbox}")
        queue.move_submission(job, state=Submission.State.SCORING)
        queue.add(job.phase, submission, is_rescore=job.is_rescore)
