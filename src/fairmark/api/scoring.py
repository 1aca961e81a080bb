"""Scoring and checking, for any task."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairmark.core.errors import InputError, Problem, some, with_nearest
from fairmark.core.ranking_rules import check_algorithm_count
from fairmark.core.scores import Scores
from fairmark.io.arguments import PathLike, as_path, warn
from fairmark.io.locking import locked
from fairmark.parallel.executor import Progress, make_executor
from fairmark.tasks import driver, task_class
from fairmark.tasks.base import AnyTask, Job
from fairmark.tasks.custom_metrics import MetricsArgument, read_metrics
from fairmark.tasks.options import Command, options_of

_FOR_A_VERDICT = ("fairmark.api.verdicts",)
_FOR_SAVING = ("fairmark.api.outcome", "fairmark.report.page")


def score(
    task: str | type[AnyTask],
    truth: Any,
    submissions: Any,
    *,
    metrics: MetricsArgument | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    group: str | None = None,
    partial: bool = False,
    out: PathLike | None = None,
    images: PathLike | None = None,
    fresh: bool = False,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Scores:
    """Score predictions against the ground truth, in any task that is installed.

    >>> score("segmentation", [[0, 1, 1, 1]], [[0, 0, 0, 1]], metrics="dice").value("dice")
    0.5

    Args:
        task: The task's name, as `fairmark score --help` lists it, or its class.
        truth: The ground truth: a file, a folder, a zip, or data in memory of a kind that the task accepts.
        submissions: The predictions: a path or a pattern, a list of them, or a dict by the algorithm's name.
        metrics: Names such as "hd95" or "P@10", or metrics from `custom_metric`. The first decides the ranking. Each
            task has its own defaults.
        cases: A table of the cases to score, with metadata (strata) in other columns.
        algorithms: A table of the algorithms to score, with metadata in other columns.
        by: Metadata columns. Each of their values gets its own rows in the summary.
        group: Treat cases with the same value in this column as one unit in the ranking. The default is a column that
            names the patient or subject. With "case", each case is its own unit.
        partial: Allow an algorithm to leave out whole targets and strata.
        out: A folder to write the result to, with a ranking and a report.
        images: The scans or pictures. The report draws the worst cases over them.
        fresh: Score every case again. Without this, a long run reuses the cases that an earlier run into `out`
            finished.
        jobs: How many cases or files to work on at once.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: A function that is called with the number of cases or files done, and their total.
        options: The task's options. They are the flags of its command, with `_` instead of `-`.

    Raises:
        InputError: The input cannot be used. A less serious problem, such as an invalid file, issues an `InputWarning`
            and is kept in the result's `problems`.
    """
    chosen = make_task(task, "score", options)
    job = driver.make_job(
        *chosen.name_inputs(truth, submissions),
        metrics=read_metrics(metrics, chosen),
        cases=cases,
        algorithms=algorithms,
        by=by,
        group=group,
        partial=partial,
        executor=make_executor(jobs, progress, scheduler),
    )
    if images is not None and (out is None or not chosen.takes_images):
        raise InputError("--images is for the report's pictures of cases, which only --out writes.", "Add --out DIR.")
    needed_next = _FOR_SAVING if out is not None else _FOR_A_VERDICT if job.submissions[1:] else ()
    job = replace(job, executor=replace(job.executor, needed_next=needed_next))
    with locked(out):
        scores = driver.score(chosen, job) if out is None else _score_and_save(chosen, job, Path(out), images, fresh)
    warn(scores.problems)
    return scores


def check(
    task: str | type[AnyTask],
    truth: Any,
    submissions: Any,
    *,
    metrics: MetricsArgument | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Problem]:
    """List every problem that `score` would find in the ground truth and the predictions, without scoring them."""
    chosen, executor = make_task(task, "check", options), make_executor(jobs, progress)
    sides = chosen.name_inputs(truth, submissions)
    listed = read_metrics(metrics, chosen)
    job = driver.make_job(
        *sides, metrics=listed, cases=cases, algorithms=algorithms, by=by, partial=partial, executor=executor
    )
    return driver.check(chosen, job)


def make_task(task: str | type[AnyTask], command: Command, options: Mapping[str, Any]) -> AnyTask:
    kind = task_class(task) if isinstance(task, str) else task
    known = options_of(kind, command)
    if unknown := [name for name in options if name not in known]:
        cause = f"{kind.catalogue.task} has no option {with_nearest(unknown, known)}."
        raise InputError(cause, f"It takes {some(known, 20) or 'none of its own'}.")
    return kind(**options)


def _score_and_save(task: AnyTask, job: Job, out: Path, images: PathLike | None, fresh: bool) -> Scores:
    """With pictures of the worst cases, and a ranking by the default rules."""
    from fairmark.io.journal import forget  # a run that only prints loads nothing that saves, ranks or draws
    from fairmark.io.results import check_destination

    check_destination(out)  # refuse now what would otherwise fail once every case is scored
    check_algorithm_count(len(driver.listed_algorithms(job)[0].submissions))
    if images is not None and not Path(images).exists():
        raise InputError(f"--images {images} does not exist.", "Check the path.")
    if fresh:
        forget(out)
    scores = driver.score(task, replace(job, out=out, images=as_path(images)))
    from fairmark.api.outcome import Ranking
    from fairmark.api.verdicts import default_standings, keep_verdict

    standings = default_standings(scores)
    Ranking(standings, (), lambda: _origin(job, scores)).save(out)
    keep_verdict(scores, standings)
    return scores


def _origin(job: Job, scores: Scores) -> dict[str, object]:
    from fairmark.io.results import hashes

    def name(given: object) -> str | None:
        return given.as_posix() if isinstance(given, Path) else None  # data in memory has none

    lists = [Path(found.source) for found in (job.cases, job.algorithms) if found]
    submissions = driver.listed_algorithms(job)[0].submissions
    return {
        "truth": name(job.truth),
        "submissions": {entry.name: [name(part) for part in entry.parts.values()] for entry in submissions},
        "inputs": hashes([*lists, *scores.inputs]),
    }
