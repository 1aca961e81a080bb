"""A judging pool: the union of the runs' top ranks, with what each run and team contributed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TextIO

import numpy as np
import polars as pl

from fairmark.core.columns import frame
from fairmark.core.errors import InputError, Problem, count, raise_first_error
from fairmark.core.scores import Figure
from fairmark.core.strata import near_duplicates
from fairmark.io.records import write_csv
from fairmark.pooling import reuse
from fairmark.tasks.base import Job
from fairmark.tasks.retrieval.matching import Found, finder, match_of
from fairmark.tasks.retrieval.metrics import CATALOGUE, check_grades
from fairmark.tasks.retrieval.ranking import JudgedRanking
from fairmark.tasks.retrieval.reading.batch import Batch
from fairmark.tasks.retrieval.reading.faults import Ambiguity, escalated
from fairmark.tasks.retrieval.reading.judgements import Judgements, read_judgements
from fairmark.tasks.retrieval.reading.runs import read_run
from fairmark.tasks.retrieval.reading.writing import by_topic, write_fields
from fairmark.tasks.retrieval.spelling import uneven_topics
from fairmark.tasks.retrieval.teams import teams_of

FORMAT_VERSION = 1
SEVERAL = -1  # in place of the one run or team that found a document
_KEY = ("topic", "document")


@dataclass(frozen=True, eq=False)
class Pool:
    """The result of `pool`. The first three attributes are Polars data frames.

    Attributes:
        documents: What to judge: `topic` and `document`, in the order in which to show them.
        runs: For each `run`: its `team`, how many documents it `pooled`, and how many of those are `unique` to it;
            with qrels, also `unique_unjudged` and `unique_relevant`.
        reuse: With qrels, each run's value and rank without the judgements of documents that only its team found.
        already_judged: How many of the runs' top documents were left out because the qrels already judge them.
        problems: Warnings raised while reading the runs.
    """

    documents: pl.DataFrame
    runs: pl.DataFrame
    reuse: pl.DataFrame
    already_judged: int
    problems: tuple[Problem, ...]

    def write(self, stream: TextIO, format: str = "text") -> None:
        # The documents as text or csv; or as json, with the other two tables.
        if format == "text":
            write_fields(stream, self.documents)
        elif format == "csv":
            write_csv(stream, self.documents.columns, self.documents.iter_rows())
        elif format == "json":
            tables = (f'"{name}": {getattr(self, name).write_json()}' for name in ("documents", "runs", "reuse"))
            stream.write("{" + ",\n".join([f'"format_version": {FORMAT_VERSION}', *tables]) + "}\n")
        else:
            raise InputError(f"--format cannot be '{format}'.", "Choose text, csv or json.")


def make_pool(job: Job, depth: int, seed: int, version: int, *, strict: bool = False) -> Pool:
    """The pool has one line, `topic document`, for each document in the top ranks of any run. With `--qrels`,
    documents that are already judged are left out. A document with a negative grade is not judged, so it stays in.

    `--out` writes CSV or JSON if the file name ends that way, and gzips the file if it ends in `.gz`. JSON also holds
    the two tables of the report. The report goes to standard error, or with `--out` to standard output.
    """
    # The job's truth is the qrels, or None.
    for option, value, least in (("--depth", depth, 1), ("--seed", seed, 0)):
        if value < least:
            raise InputError(f"{option} cannot be {value}.", f"Give {least} or more.")
    if job.metrics and job.truth is None:
        raise InputError("-m is for the test of the ranking, which needs judgements.", "Add --qrels FILE.")
    metrics, names = CATALOGUE.read_all(job.metrics or ["map"]), [run.name for run in job.submissions]
    judgements = None if job.truth is None else read_judgements(job.truth, job.executor)
    if judgements:
        check_grades(metrics, judgements.values.max(), judgements.name)
    teams = teams_of(job) or names
    numbers = list(map(list(dict.fromkeys(teams)).index, teams))
    pooled = gather(job, numbers, judgements, depth=depth, version=version)
    table = with_judgements(pooled.table, judgements)
    unjudged = table.filter(pl.col("grade") < 0)
    runs = {"run": names, "team": teams, "pooled": pooled.sizes, "unique": _by_run(table, names)}
    rows = []
    if judgements:
        runs |= {"unique_unjudged": _by_run(unjudged, names)}
        runs |= {"unique_relevant": _by_run(table.filter(pl.col("grade") >= 1), names)}
        rows = [row for m in metrics for row in reuse.left_out(table, pooled.rankings, names, teams, m)]
    found = [*(judgements.problems if judgements else ()), *pooled.problems]
    raise_first_error(escalated((problem for problem in found if isinstance(problem, Ambiguity)), strict=strict))
    # Even errors become warnings: a run may have only topics that nobody has judged yet.
    problems = [Problem("warning", problem.cause, problem.mend) for problem in found]
    problems += _of_teams(job)
    documents = by_topic(shuffled(unjudged, seed))
    return Pool(documents, pl.DataFrame(runs), frame(reuse.COLUMNS, rows), len(table) - len(unjudged), tuple(problems))


def _of_teams(job: Job) -> Iterator[Problem]:
    if teams := teams_of(job):
        yield from near_duplicates({"team": np.array(teams, object)})
    elif job.algorithms:
        yield Problem("warning", f"{job.algorithms.source} has no column called team.", "So each run is a team.")


def _by_run(pooled: pl.DataFrame, runs: Sequence[str]) -> list[int]:
    return np.bincount(pooled["run"].to_numpy() + 1, minlength=len(runs) + 1)[1:].tolist()


@dataclass
class TopRanks:
    table: pl.DataFrame = field(default_factory=pl.DataFrame)  # topic, document, run and team; each document once
    sizes: list[int] = field(default_factory=list)  # by run: how many it gave
    rankings: list[JudgedRanking] = field(default_factory=list)  # by run, where there are judgements
    problems: list[Problem] = field(default_factory=list)


def gather(job: Job, teams: Sequence[int], judgements: Judgements | None, *, depth: int, version: int) -> TopRanks:
    """The top ranks of all runs. `teams` has the number of each run's team."""
    find = finder(judgements, version) if judgements else None

    def top(batch: Batch) -> tuple[pl.DataFrame, Found | None]:
        kept = batch.ranks(np.arange(len(batch.topic)), single=version == 9) <= depth
        frame = pl.DataFrame({"topic": batch.topic_column(), "document": batch.documents}).filter(kept)
        return frame.with_columns(pl.col("document") + ""), find(batch) if find else None  # a copy frees the block

    pooled, tables, readings = TopRanks(), list[pl.DataFrame](), []
    for number, (run, team) in enumerate(zip(job.submissions, teams, strict=True)):
        job.executor.report(number, len(teams))
        reading = read_run(run, top, job.executor)
        tables.append(pl.concat(frame for frame, _ in reading.results).with_columns(run=number, team=team))
        pooled.sizes.append(len(tables[-1]))
        if sum(map(len, tables)) > 2 * len(tables[0]):  # memory then grows only with the pool's size
            tables = [_merged(tables)]
        if judgements:
            matched = match_of(reading, [found for _, found in reading.results if found], judgements, version)
            pooled.rankings.append(matched.ranking)
        pooled.problems += matched.problems if judgements else reading.problems
        readings.append(replace(reading, results=[]))
    pooled.table = _merged(tables)
    pooled.problems += uneven_topics(readings)
    return pooled


def _merged(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    alone = (
        pl.when(pl.col(name).min() == pl.col(name).max()).then(pl.col(name).min()).otherwise(SEVERAL).alias(name)
        for name in ("run", "team")
    )
    return pl.concat(tables).group_by(_KEY).agg(alone)


def with_judgements(table: pl.DataFrame, judgements: Judgements | None) -> pl.DataFrame:
    """With the columns `grade`, which is -1 where there is none, and `judgement`, its row."""
    if judgements is None:
        return table.with_columns(grade=-1.0)
    topic = pl.Series(judgements.topics).gather(judgements.topic)
    graded = judgements.frame.select("document", grade="value", topic=topic).with_row_index("judgement")
    return table.join(graded, on=_KEY, how="left").with_columns(pl.col("grade").fill_null(-1.0))


def shuffled(table: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Within a topic, the order depends only on the random seed and the documents. It tells an assessor nothing about
    runs or ranks.
    """
    return table.select(_KEY).sort(_KEY)[np.random.PCG64(seed).random_raw(len(table)).argsort(kind="stable")]


def report_tables(pool: Pool) -> Iterator[Figure]:
    """The report's first table counts each run's `unique` documents, which no other run has in its top ranks. With
    qrels, it also shows how many of them are unjudged and how many are relevant.
    """
    title = f"{count(len(pool.documents), 'document')} to judge in {count(pool.documents['topic'].n_unique(), 'topic')}"
    yield _table(title + (f"; {pool.already_judged:,} more are judged already" if len(pool.reuse) else ""), pool.runs)
    for (metric,), rows in pool.reuse.group_by("metric", maintain_order=True):
        named = rows.drop("metric").rename({"value": str(metric), "value_without": "without"})
        yield _table("Without the judgements of documents that only one team found", named)


def _table(title: str, rows: pl.DataFrame) -> Figure:
    rows = rows.drop("team") if rows["team"].equals(rows["run"]) else rows
    columns = {
        column.name.replace("unique_", "unique, ")
        .replace("rank_", "rank ")
        .replace("relevant_", "relevant "): column.to_list()
        for column in rows
    }
    return Figure(title, "table", columns, decimals=4)


def report_notes(pool: Pool) -> Iterator[str]:
    yield "unique: documents that no other run has in its top ranks."
    if len(pool.reuse):
        yield "If a run drops a lot without its team's documents, these qrels would be unfair to a new run like it."
        yield "tau: Kendall's tau-b between the rankings of all runs, with and without those documents."
