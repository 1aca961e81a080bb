"""Scoring and checking retrieval runs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from fairmark.api.arguments import PathLike, as_path
from fairmark.api.jobs import listed_algorithms, make_job, score_job
from fairmark.api.runs import named_runs
from fairmark.core.errors import Problem, some
from fairmark.core.parallel import Progress
from fairmark.core.scores import Scores
from fairmark.formats.retrieval.collection import read_documents
from fairmark.tasks.retrieval.limits import Limits
from fairmark.tasks.retrieval.task import Retrieval
from fairmark.tasks.retrieval.versions import version_like


def score_retrieval(
    qrels: Any,
    runs: Any,
    *,
    metrics: str | Iterable[str] | None = None,
    like: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Score ranked lists against relevance judgements, from files or from memory.

    >>> scores = score_retrieval({"q1": {"a": 1, "b": 0}}, {"q1": {"a": 0.2, "b": 0.9}}, metrics=["map", "P@10"])
    >>> scores.value("map"), scores.value("P@10")
    (0.5, 0.1)

    Args:
        qrels: A file, {topic: {document: grade}}, a Polars or pandas data frame, or named tuples.
        runs: One run in any of those forms, with scores for grades; or a list of runs, or a dict of them by name.
        metrics: Text forms, such as "nDCG@10" or "map(rel=2)". By default map, gm_map, bpref, Rprec, P@10 and P@30.
        like: Whose ties and rounding to follow: trec_eval-9, the default, or trec_eval-10.
        cases: A table of the topics to score, with strata in further columns.
        algorithms: The same for runs.
        by: Strata that get summary rows of their own.
        partial: Average a run over the topics that it answers. Otherwise the others score 0.
        out: A folder to write the result to, with a ranking and a report.
        jobs: How many parts of a run to work on at once.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: Called with the number of runs done, and of all.

    Raises:
        InputError: The input cannot be used. Lesser problems, such as a missing topic, are issued as InputWarning
            and kept in the result's `problems`.
    """
    task, truth = Retrieval(version_like(like)), as_path(qrels)
    job = make_job(truth, named_runs(runs, truth), metrics, cases, algorithms, by, partial, jobs, progress, scheduler)
    return score_job(task, job, out, None)


def check_retrieval(
    qrels: Any,
    runs: Any,
    *,
    metrics: str | Iterable[str] | None = None,
    like: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    max_depth: int | None = None,
    max_runs: int | None = None,
    documents: PathLike | Iterable[str] | None = None,
    all_topics: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Problem]:
    """Every problem that `score_retrieval` would meet, and every breach of a challenge's limits.

    Args:
        max_depth: The most documents that a topic may have.
        max_runs: The most runs that a team may have.
        documents: The ids that a run may use, or a file with one a line.
        all_topics: A run must answer every topic.
    """
    limits = Limits(max_depth, max_runs, None if documents is None else read_documents(as_path(documents)), all_topics)
    task, truth = Retrieval(version_like(like), limits), as_path(qrels)
    job = make_job(truth, named_runs(runs, truth), metrics, cases, algorithms, by, partial, jobs, progress)
    listed, problems = listed_algorithms(job)
    unlisted = [run.name for run in job.submissions if job.algorithms and run.name not in job.algorithms.rows]
    if unlisted and (max_depth or max_runs or documents is not None or all_topics):
        problems.append(
            Problem("error", f"The limits were not checked for {some(unlisted)}.", "List every run in --algorithms.")
        )
    return problems + task.check(listed)
