"""A judging pool, with what each run and team gave to it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TextIO

import numpy as np
import polars as pl

from fairmark.core.columns import frame
from fairmark.core.errors import InputError, Problem
from fairmark.core.strata import near_duplicates
from fairmark.core.task import Job
from fairmark.formats.records import write_csv
from fairmark.formats.retrieval.judgements import read_judgements
from fairmark.formats.retrieval.writing import by_topic, write_fields
from fairmark.pooling import reuse
from fairmark.pooling.finds import gather, shuffled, with_judgements
from fairmark.tasks.retrieval.metrics import CATALOGUE, check_grades
from fairmark.tasks.retrieval.teams import teams_of

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Pool:
    """What `pool` gives. The first three are Polars data frames.

    Attributes:
        documents: What to judge: `topic` and `document`, in the order in which to show them.
        runs: For each `run`: its `team`, how many documents it `pooled`, and how many of those are `unique` to it;
            with qrels, also `unique_unjudged` and `unique_relevant`.
        reuse: With qrels, each run's value and rank when the judgements that only its team led to are left out.
        already_judged: How many of the runs' top documents the qrels hold, and so are not in the pool.
        problems: What was met on the way.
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


def make_pool(job: Job, depth: int, seed: int, version: int) -> Pool:
    """The job's truth is the qrels, or None."""
    for option, value, least in (("--depth", depth, 1), ("--seed", seed, 0)):
        if value < least:
            raise InputError(f"{option} cannot be {value}.", f"Give {least} or more.")
    if job.metrics and job.truth is None:
        raise InputError("-m is for the test of the ranking, which needs judgements.", "Add --qrels FILE.")
    metrics, names = CATALOGUE.read_all(job.metrics or ["map"]), [run.name for run in job.submissions]
    judgements = None if job.truth is None else read_judgements(job.truth, job.workers)
    if judgements:
        check_grades(metrics, judgements.values.max(), judgements.name)
    teams = teams_of(job) or names
    numbers = list(map(list(dict.fromkeys(teams)).index, teams))
    finds = gather(job.submissions, numbers, judgements, depth=depth, version=version, workers=job.workers)
    table = with_judgements(finds.table, judgements)
    open_ = table.filter(pl.col("grade") < 0)
    runs = {"run": names, "team": teams, "pooled": finds.sizes, "unique": _by_run(table, names)}
    rows = []
    if judgements:
        runs |= {"unique_unjudged": _by_run(open_, names)}
        runs |= {"unique_relevant": _by_run(table.filter(pl.col("grade") >= 1), names)}
        rows = [row for m in metrics for row in reuse.left_out(table, finds.rankings, names, teams, m)]
    # A run may well bring only topics that nobody has judged yet.
    problems = [
        Problem("warning", p.cause, p.mend) for p in (*(judgements.problems if judgements else ()), *finds.problems)
    ]
    problems += _of_teams(job)
    documents = by_topic(shuffled(open_, seed))
    return Pool(documents, pl.DataFrame(runs), frame(reuse.COLUMNS, rows), len(table) - len(open_), tuple(problems))


def _of_teams(job: Job) -> Iterator[Problem]:
    if teams := teams_of(job):
        yield from near_duplicates({"team": np.array(teams, object)})
    elif job.algorithms:
        yield Problem("warning", f"{job.algorithms.source} has no column called team.", "So each run is a team.")


def _by_run(finds: pl.DataFrame, runs: Sequence[str]) -> list[int]:
    return np.bincount(finds["run"].to_numpy() + 1, minlength=len(runs) + 1)[1:].tolist()
