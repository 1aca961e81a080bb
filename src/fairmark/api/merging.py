"""What is made of several runs: a judging pool, and a fused run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from fairmark.core.errors import InputError, Problem, count, raise_first_error, some
from fairmark.io.arguments import PathLike, as_path, warn
from fairmark.io.locking import locked
from fairmark.io.single_file import check_file, write_file
from fairmark.parallel.executor import Progress, make_executor
from fairmark.pooling.fusion import FusionRules, fused, topic_groups, votes
from fairmark.pooling.pool import Pool, make_pool
from fairmark.tasks.base import Job
from fairmark.tasks.driver import listed_algorithms, make_job
from fairmark.tasks.retrieval.naming import named_runs
from fairmark.tasks.retrieval.reading.faults import escalated
from fairmark.tasks.retrieval.reading.runs import read_run
from fairmark.tasks.retrieval.reading.writing import write_run
from fairmark.tasks.retrieval.spelling import uneven_topics
from fairmark.tasks.retrieval.versions import version_like


def pool(
    runs: Any,
    *,
    depth: int = 300,
    qrels: Any = None,
    metrics: str | Iterable[str] | None = None,
    algorithms: PathLike | None = None,
    seed: int = 0,
    like: str | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Pool:
    """Collect the top documents of every run into a pool for judging, shuffled within each topic.

    >>> sorted(pool([{"q1": ["a", "b", "c"]}, {"q1": ["d", "a", "e"]}], depth=2).documents["document"])
    ['a', 'b', 'd']

    Args:
        runs: As for `score_retrieval`.
        depth: How many of each run's top documents to take for each topic.
        qrels: Existing relevance judgements. Judged documents are left out of the pool, and the judgements are used to
            test the ranking.
        metrics: The metric to rank by in that test. The default is map.
        algorithms: A table of the runs, with a column for the team. Without it, each run is its own team.
        seed: The random seed for the order of the documents.
        like: Break ties as "trec_eval-9" (the default) or "trec_eval-10" does.
        out: A file to write the pool to. A name that ends in .csv or .json sets the format. Otherwise each line holds a
            topic and a document.
    """
    truth = as_path(qrels)
    job = make_job(
        truth, named_runs(runs, truth), metrics=metrics, algorithms=algorithms, executor=make_executor(jobs, progress)
    )
    _check_out(out, job)
    job, problems = listed_algorithms(job)
    with locked(out):
        made = make_pool(job, depth, seed, version_like(like), strict=like is None)
        made = replace(made, problems=(*problems, *made.problems))
        if out is not None:
            suffixes = {suffix.casefold().lstrip(".") for suffix in Path(out).suffixes[-2:]}
            write_file(Path(out), lambda stream: made.write(stream, min(suffixes & {"csv", "json"} or {"text"})))
    warn(made.problems)
    return made


def fuse(
    runs: Any,
    *,
    method: str = "rrf",
    weights: Sequence[float] | Mapping[str, float] | None = None,
    norm: str | None = None,
    k: float | None = None,
    depth: int | None = None,
    like: str | None = None,
    out: PathLike | None = None,
    name: str = "fused",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """Merge several runs into one, with the columns topic, document, rank and score.

    You can pass the result directly to `score_retrieval`.

    >>> fuse([{"q1": ["a", "b"]}, {"q1": ["b", "c"]}], method="borda")["document", "score"].rows()
    [('b', 5.0), ('a', 4.0), ('c', 3.0)]

    Args:
        runs: As for `score_retrieval`.
        method: "rrf" or "borda", which use ranks; "combsum" or "combmnz", which use scores.
        weights: One weight for each run, as a list in order or a dict by name.
        norm: How scores are normalised within a topic: min-max (the default), max, sum, zscore, rank or none.
        k: The constant of rrf, which scores a document as 1 / (k + rank). The default is 60.
        depth: How many documents to keep for each topic. The default is all.
        like: Break ties as "trec_eval-9" (the default) or "trec_eval-10" does.
        out: A file to write the run to, with `name` as its tag.
    """
    parts: list[pl.DataFrame] = []
    fuse_in_parts(
        runs,
        parts.append,
        method=method,
        weights=weights,
        norm=norm,
        k=k,
        depth=depth,
        like=like,
        out=out,
        name=name,
        jobs=jobs,
        progress=progress,
    )
    return pl.concat(parts)


def fuse_in_parts(
    runs: Any,
    take: Callable[[pl.DataFrame], object],
    *,
    method: str,
    weights: Sequence[float] | Mapping[str, float] | None,
    norm: str | None,
    k: float | None,
    depth: int | None,
    like: str | None,
    out: PathLike | None,
    name: str,
    jobs: int | None,
    progress: Progress | None,
) -> None:
    """As `fuse`, but the run is never held whole: `take` is given a few topics at a time, in order."""
    job = make_job(None, named_runs(runs), executor=make_executor(jobs, progress))
    _check_out(out, job)
    rules = FusionRules.of(
        method, norm, k, _weights(weights, [run.name for run in job.submissions]), depth, version_like(like)
    )
    with locked(out):
        readings = []
        for done, run in enumerate(job.submissions):
            job.executor.report(done, len(job.submissions))
            readings.append(read_run(run, partial(votes, rules, run.name), job.executor))
        problems = [*(problem for reading in readings for problem in reading.problems), *uneven_topics(readings)]
        raise_first_error(escalated(problems, strict=like is None))
        job.executor.report(len(readings), len(readings))
        by_run = [{topic: cast for part in reading.results for topic, cast in part.items()} for reading in readings]

        def fuse_into(stream: TextIO | None) -> None:
            def pass_on(part: pl.DataFrame) -> None:
                if stream:
                    write_run(stream, part, name)
                take(part)

            job.executor.stream(partial(fused, by_run, rules), topic_groups(by_run), pass_on)

        if out is None:
            fuse_into(None)
        else:
            write_file(Path(out), fuse_into)
    every = (cast.scores for run in by_run for cast in run.values())
    if rules.norm == "none" and any(scores is not None and (scores < 0).any() for scores in every):
        cause = "With --norm none, a negative score counts for less than not being retrieved, which is 0."
        problems.append(Problem("warning", cause, "Use --norm min-max, or a method that uses ranks."))
    warn(problems)


def _check_out(out: PathLike | None, job: Job) -> None:
    if out is not None:
        lists = [Path(job.algorithms.source)] if job.algorithms else []
        check_file(
            Path(out), (), [job.truth, *lists, *(part for run in job.submissions for part in run.parts.values())]
        )


def _weights(given: Sequence[float] | Mapping[str, float] | None, runs: Sequence[str]) -> dict[str, float]:
    if isinstance(given, Mapping):
        if set(given) != set(runs):
            raise InputError(f"The weights are for {some(given)}.", f"Give one for each of {some(runs, 20)}.")
        return {name: float(given[name]) for name in runs}
    if given is not None and len(given) != len(runs):
        raise InputError(
            f"--weights gives {count(len(given), 'weight')} for {count(len(runs), 'run')}.",
            f"Give one each, in the order {some(runs, 20)}.",
        )
    return dict(zip(runs, map(float, [1] * len(runs) if given is None else given), strict=True))
