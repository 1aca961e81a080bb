"""`fairmark.score` and `fairmark.check` for this task, with typed arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import fairmark
from fairmark.core.errors import Problem
from fairmark.core.scores import Scores
from fairmark.io.arguments import PathLike
from fairmark.parallel.executor import Progress
from fairmark.tasks.custom_metrics import MetricsArgument
from fairmark.tasks.options import forward, with_option_docs
from fairmark.tasks.retrieval.task import Retrieval


@with_option_docs(Retrieval)
def score_retrieval(
    qrels: Any,
    runs: Any,
    *,
    metrics: MetricsArgument | None = None,
    like: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    group: str | None = None,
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
        runs: One run in any of those forms, with scores instead of grades; a list of runs; or a dict of runs by name.
        metrics: Metric names, such as "nDCG@10" or "map(rel=2)". By default map, gm_map, bpref, Rprec, P@10 and P@30.
        {options}
        partial: Average each run over only the topics that it answers. By default, a missing topic scores 0.

    The other arguments, and the errors, are those of `score`.
    """
    return forward(fairmark.score, Retrieval, locals())


@with_option_docs(Retrieval)
def check_retrieval(
    qrels: Any,
    runs: Any,
    *,
    metrics: MetricsArgument | None = None,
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
    """List every problem that `score_retrieval` would find, and every challenge limit that a run exceeds.

    Args:
        {options}
    """
    return forward(fairmark.check, Retrieval, locals())
