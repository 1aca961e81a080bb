"""Scoring and checking lesion detections."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fairmark.api.arguments import PathLike, as_path, is_path
from fairmark.api.jobs import check_job, make_job, score_job
from fairmark.core.errors import InputError, Problem
from fairmark.core.parallel import Progress
from fairmark.core.scores import Scores
from fairmark.core.task import Submission
from fairmark.formats.sheets import is_frame
from fairmark.formats.submissions import find_parts, name_submissions
from fairmark.tasks.detection.task import Detection


def score_detection(
    truth: Any,
    submissions: Any,
    *,
    metrics: str | Iterable[str] | None = None,
    rules: str | None = None,
    masks: PathLike | None = None,
    ignore: Any = None,
    radius: float | None = None,
    truth_coordinates: str | None = None,
    mark_coordinates: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Score marks against lesions, from files or from memory.

    >>> scores = score_detection({"a": [(0, 0, 0, 8)], "b": []}, {"a": [(3, 0, 0)], "b": [(9, 9, 9)]})
    >>> scores.value("recall"), scores.value("precision"), scores.value("distance")
    (1.0, 0.5, 3.0)

    Args:
        truth: A file, folder or zip; a Polars or pandas data frame; or by scan, rows of x, y, z and the diameter.
        submissions: One algorithm's marks in any of those forms, with the score for the diameter; or a list of
            paths, or a dict of submissions by name.
        metrics: Text forms, such as "f1" or "sensitivity@0.5". By default all that the files allow.
        rules: visceral, the default; visceral-tool; or luna16.
        masks: A folder or zip with the annotated region of each scan. Marks outside it are left out of the counts.
        ignore: Findings, in the truth's form, on which a mark is neither right nor wrong.
        radius: That of a lesion with only a centre, in millimetres. By default 5.
        truth_coordinates: ras or lps, for the files of the truth and of `ignore` that do not say.
        mark_coordinates: The same for the submissions.
        cases: A table of the scans to score, also those without lesions, with strata in further columns.
        algorithms: The same for algorithms.
        by: Strata that get summary rows of their own.
        partial: Let an algorithm leave out whole modalities and sites.
        out: A folder to write the result to, with a ranking and a report.
        jobs: How many submissions or masks to work on at once.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: Called with the number of submissions or masks done, and of all.

    Returns:
        The scores. Their `evidence["lesions"]` and `evidence["marks"]` hold the fate of each.

    Raises:
        InputError: The input cannot be used. Lesser problems, such as an invalid scan, are issued as InputWarning
            and kept in the result's `problems`.
    """
    task = Detection.from_options(rules, _masks(masks), as_path(ignore), radius, truth_coordinates, mark_coordinates)
    job = make_job(
        as_path(truth), _named(submissions), metrics, cases, algorithms, by, partial, jobs, progress, scheduler
    )
    return score_job(task, job, out, None)


def check_detection(
    truth: Any,
    submissions: Any,
    *,
    metrics: str | Iterable[str] | None = None,
    rules: str | None = None,
    masks: PathLike | None = None,
    ignore: Any = None,
    radius: float | None = None,
    truth_coordinates: str | None = None,
    mark_coordinates: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Problem]:
    """Every problem that `score_detection` would meet in the truth, the masks and the submissions."""
    task = Detection.from_options(rules, _masks(masks), as_path(ignore), radius, truth_coordinates, mark_coordinates)
    job = make_job(as_path(truth), _named(submissions), metrics, cases, algorithms, by, partial, jobs, progress)
    return check_job(task, job)


def _masks(given: PathLike | None) -> Path | None:
    if given is not None and not is_path(given):
        raise InputError(f"masks is a {type(given).__name__}, and not a path.", "Give a folder with a mask a scan.")
    return None if given is None else Path(given)


def _named(given: Any) -> list[Submission]:
    if paths := _paths(given):
        return name_submissions(paths)
    if isinstance(given, Mapping) and any(_paths(v) or is_frame(v) or isinstance(v, Mapping) for v in given.values()):
        return [
            find_parts(str(name), paths) if (paths := _paths(one)) else Submission(str(name), {"": one})
            for name, one in given.items()
        ]
    return [Submission("submission", {"": given})]


def _paths(given: Any) -> list[PathLike]:
    listed = list(given) if isinstance(given, list | tuple) else [given]
    return listed if all(map(is_path, listed)) else []
