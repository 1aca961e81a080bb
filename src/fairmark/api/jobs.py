"""From the arguments that all tasks share to a job, and from the job to scores."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairmark.api.arguments import PathLike, listing, make_workers, texts, warn
from fairmark.core.errors import InputError, Problem, some, with_nearest
from fairmark.core.parallel import Progress
from fairmark.core.scores import Scores
from fairmark.core.task import Job, Submission, Task


def make_job(
    truth: Any,
    submissions: list[Submission],
    metrics: str | Iterable[str] | None,
    cases: PathLike | None,
    algorithms: PathLike | None,
    by: str | Iterable[str] | None,
    partial: bool,
    jobs: int | None,
    progress: Progress | None,
    scheduler: PathLike | None = None,
) -> Job:
    return Job(
        truth,
        submissions,
        metrics=texts(metrics),
        cases=listing(cases, "case"),
        algorithms=listing(algorithms, "algorithm"),
        by=texts(by),
        partial=partial,
        workers=make_workers(jobs, progress, scheduler),
    )


def score_job(task: Task, job: Job, out: PathLike | None, images: PathLike | None, *, fresh: bool = False) -> Scores:
    job, problems = listed_algorithms(job)
    if out is not None:
        from fairmark.api import saving  # a run that only prints loads nothing that ranks or draws
        from fairmark.formats.journal import forget

        saving.check(job, Path(out), images)
        job = replace(job, out=Path(out))
        if fresh:
            forget(Path(out))
    elif images is not None:
        raise InputError("--images is for the report, which only --out writes.", "Add --out DIR.")
    scores = task.score(job)
    lists = {"cases": job.cases and job.cases.source, "algorithms": job.algorithms and job.algorithms.source}
    options = {**scores.options, **lists, "partial": job.partial}
    scores = replace(scores, problems=(*problems, *scores.problems), options=options)
    if out is not None:
        scores = saving.save(task, job, scores, Path(out), images)
    warn(scores.problems, depth=2)
    return scores


def check_job(task: Task, job: Job) -> list[Problem]:
    job, problems = listed_algorithms(job)
    return problems + task.check(job)


def listed_algorithms(job: Job) -> tuple[Job, list[Problem]]:
    """The job with the submissions that `--algorithms` lists, and warnings where the two differ."""
    if job.algorithms is None:
        return job, []
    source, listed = job.algorithms.source, job.algorithms.rows
    given = {submission.name: submission for submission in job.submissions}
    job.algorithms.check_header(given.__contains__)
    unlisted = f"{source} does not list {with_nearest([name for name in given if name not in listed], listed)}."
    kept = [given[name] for name in listed if name in given]
    if not kept:
        raise InputError(unlisted, "Add a row, or name the submission: NAME=PATH.")
    problems = []
    if len(kept) < len(given):
        problems.append(Problem("warning", unlisted, "Only listed algorithms are scored."))
    if lacking := [name for name in listed if name not in given]:
        problems.append(Problem("warning", f"{source} lists {some(lacking)}, with no submission.", "They get no rows."))
    return replace(job, submissions=kept), problems
