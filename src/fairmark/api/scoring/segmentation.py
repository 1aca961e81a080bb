"""Scoring and checking segmentations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fairmark.api.arguments import PathLike, is_path
from fairmark.api.jobs import check_job, make_job, score_job
from fairmark.core.errors import InputError, Problem
from fairmark.core.parallel import Progress
from fairmark.core.scores import Scores
from fairmark.core.task import Submission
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
    fresh: bool = False,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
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
        fresh: Score every case. By default a long run into `out` passes over those that an earlier one has finished.
        jobs: How many cases to score at once.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: Called with the number of cases done, and of all.

    Raises:
        InputError: The input cannot be used. Lesser problems, such as an invalid file, are issued as
            InputWarning and kept in the result's `problems`.
    """
    task = Segmentation.from_options(labels, like, absent, resample, threshold, spacing)
    job = make_job(*_volumes(truth, submissions), metrics, cases, algorithms, by, partial, jobs, progress, scheduler)
    return score_job(task, job, out, images, fresh=fresh)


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
    job = make_job(*_volumes(truth, submissions), metrics, cases, algorithms, by, partial, jobs, progress)
    return check_job(task, job)


def _volumes(truth: Any, submissions: Any) -> tuple[Any, list[Submission]]:
    return (Path(truth), _named_paths(submissions)) if is_path(truth) else name_arrays(truth, submissions)


def _named_paths(submissions: Any) -> list[Submission]:
    def paths(given: Any) -> list[PathLike]:
        listed = list(given) if isinstance(given, Iterable) and not is_path(given) else [given]
        if not listed or not all(map(is_path, listed)):
            raise InputError(
                "The truth is a path, and the submissions are not.",
                "Give paths on both sides or arrays on both, so that no axis order has to be guessed.",
            )
        return listed

    if isinstance(submissions, Mapping) and submissions:
        return [find_parts(str(name), paths(given)) for name, given in submissions.items()]
    return name_submissions(paths(submissions))
