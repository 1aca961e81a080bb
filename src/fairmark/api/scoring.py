"""Scoring and checking submissions."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairmark.api.arguments import PathLike, listing, texts, warn
from fairmark.core.errors import InputError, Problem, some, with_nearest
from fairmark.core.parallel import Progress, Workers, default_jobs
from fairmark.core.scores import Scores
from fairmark.core.task import Job, Submission, Task
from fairmark.formats.submissions import find_parts, name_submissions
from fairmark.formats.volumes.arrays import name_arrays
from fairmark.tasks.segmentation.structures import LabelsArgument
from fairmark.tasks.segmentation.task import Segmentation


def score_segmentation(
    truth: Any,
    submissions: Any,
    *,
    metrics: str | Iterable[str] | None = None,
    labels: LabelsArgument | None = None,
    spacing: Sequence[float] | Mapping[str, Sequence[float]] | None = None,
    like: str | None = None,
    absent: str | None = None,
    resample: bool = False,
    threshold: float | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    out: PathLike | None = None,
    images: PathLike | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Score segmentations against the truth, from paths or from arrays.

    >>> scores = score_segmentation([[0, 1, 1, 1]], [[0, 0, 0, 1]], spacing=(1.0, 2.5), metrics=["dice", "hd"])
    >>> scores.value("dice"), scores.value("hd")
    (0.5, 5.0)

    Args:
        truth: A file, folder or zip; or an array of labels, or a dict of such arrays by case.
        submissions: A path or pattern, a list of them, or a dict of them by algorithm. With arrays: the same
            form as the truth, or a dict of those by algorithm.
        metrics: Text forms, such as "hd95" or "nsd@2". By default dice, hd95, assd and nsd@2.
        labels: A labels file, "visceral", a dict such as {"kidney": [1, 2], "tumour": 2}, or a list of the only
            labels to score.
        spacing: Millimetres along each axis of an array or picture, in its own order; or a dict of those by case.
        like: The tool whose conventions to use: nnunet, medpy, monai, surface-distance or visceral.
        absent: What to do where the truth lacks a structure: skip, penalise or score.
        resample: Bring a submission on another grid onto the truth's, by nearest neighbour.
        threshold: Where to cut a probability map.
        cases: A table of the cases to score, with strata in further columns.
        algorithms: The same for algorithms.
        by: Strata that get summary rows of their own.
        partial: Let an algorithm leave out whole structures and modalities.
        out: A folder to write the result to, with a ranking and a report.
        images: The scans, for the report to show the worst cases over.
        jobs: How many cases to score at once.
        progress: Called with the number of cases done, and of all.

    Raises:
        InputError: The input cannot be used. Lesser problems, such as an invalid file, are issued as
            InputWarning and kept in the result's `problems`.
    """
    task = Segmentation.from_options(labels, like, absent, resample, threshold, spacing)
    job = _job(*_volumes(truth, submissions), metrics, cases, algorithms, by, partial, jobs, progress)
    return _score(task, job, out, images)


def check_segmentation(
    truth: Any,
    submissions: Any,
    *,
    metrics: str | Iterable[str] | None = None,
    labels: LabelsArgument | None = None,
    spacing: Sequence[float] | Mapping[str, Sequence[float]] | None = None,
    like: str | None = None,
    absent: str | None = None,
    resample: bool = False,
    threshold: float | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Problem]:
    """Every problem that `score_segmentation` would meet in the truth and the submissions, without scoring them."""
    task = Segmentation.from_options(labels, like, absent, resample, threshold, spacing)
    job = _job(*_volumes(truth, submissions), metrics, cases, algorithms, by, partial, jobs, progress)
    job, problems = _listed_algorithms(job)
    return problems + task.check(job)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _volumes(truth: Any, submissions: Any) -> tuple[Any, list[Submission]]:
    return (Path(truth), _named_paths(submissions)) if _is_path(truth) else name_arrays(truth, submissions)


def _named_paths(submissions: Any) -> list[Submission]:
    def paths(given: Any) -> list[PathLike]:
        listed = list(given) if isinstance(given, Iterable) and not _is_path(given) else [given]
        if not listed or not all(map(_is_path, listed)):
            raise InputError(
                "The truth is a path, and the submissions are not.",
                "Give paths on both sides or arrays on both, so that no axis order has to be guessed.",
            )
        return listed

    if isinstance(submissions, Mapping) and submissions:
        return [find_parts(str(name), paths(given)) for name, given in submissions.items()]
    return name_submissions(paths(submissions))


def _job(
    truth: Any,
    submissions: list[Submission],
    metrics: str | Iterable[str] | None,
    cases: PathLike | None,
    algorithms: PathLike | None,
    by: str | Iterable[str] | None,
    partial: bool,
    jobs: int | None,
    progress: Progress | None,
) -> Job:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs cannot be {jobs}.", "Give 1 or more, or leave it out to use the cores there are.")
    return Job(
        truth,
        submissions,
        metrics=texts(metrics),
        cases=listing(cases, "case"),
        algorithms=listing(algorithms, "algorithm"),
        by=texts(by),
        partial=partial,
        workers=Workers(jobs or default_jobs(), progress),
    )


def _score(task: Task, job: Job, out: PathLike | None, images: PathLike | None) -> Scores:
    job, problems = _listed_algorithms(job)
    if out is not None:
        from fairmark.api import saving  # a run that only prints loads nothing that ranks or draws

        saving.check(job, Path(out), images)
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


def _listed_algorithms(job: Job) -> tuple[Job, list[Problem]]:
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
