"""The union of the runs' top ranks, and who found what."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from fairmark.core.errors import Problem
from fairmark.core.parallel import Workers
from fairmark.core.task import Submission
from fairmark.formats.retrieval.batch import Batch
from fairmark.formats.retrieval.judgements import Judgements
from fairmark.formats.retrieval.runs import read_run
from fairmark.tasks.retrieval.matching import Found, finder, match_of
from fairmark.tasks.retrieval.ranking import JudgedRanking
from fairmark.tasks.retrieval.spelling import uneven_topics

SEVERAL = -1  # in place of the one run or team that found a document
_KEY = ("topic", "document")


@dataclass
class Finds:
    table: pl.DataFrame = field(default_factory=pl.DataFrame)  # topic, document, run and team; each document once
    sizes: list[int] = field(default_factory=list)  # by run: how many it gave
    rankings: list[JudgedRanking] = field(default_factory=list)  # by run, where there are judgements
    problems: list[Problem] = field(default_factory=list)


def gather(
    runs: Sequence[Submission],
    teams: Sequence[int],
    judgements: Judgements | None,
    *,
    depth: int,
    version: int,
    workers: Workers,
) -> Finds:
    find = finder(judgements, version) if judgements else None

    def top(batch: Batch) -> tuple[pl.DataFrame, Found | None]:
        kept = batch.ranks(np.arange(len(batch.topic)), single=version == 9) <= depth
        frame = pl.DataFrame({"topic": batch.topic_column(), "document": batch.documents}).filter(kept)
        return frame.with_columns(pl.col("document") + ""), find(batch) if find else None  # a copy frees the block

    finds, tables, readings = Finds(), list[pl.DataFrame](), []
    for number, (run, team) in enumerate(zip(runs, teams, strict=True)):
        workers.report(number, len(runs))
        reading = read_run(run, top, workers)
        tables.append(pl.concat(frame for frame, _ in reading.results).with_columns(run=number, team=team))
        finds.sizes.append(len(tables[-1]))
        if sum(map(len, tables)) > 2 * len(tables[0]):  # so that memory follows the pool, and time the runs
            tables = [_merged(tables)]
        if judgements:
            matched = match_of(reading, [found for _, found in reading.results if found], judgements, version)
            finds.rankings.append(matched.ranking)
        finds.problems += matched.problems if judgements else reading.problems
        readings.append(replace(reading, results=[]))
    finds.table = _merged(tables)
    finds.problems += uneven_topics(readings)
    return finds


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
    """In an order that depends on the seed and the documents alone, and so tells nothing of runs or ranks."""
    return table.select(_KEY).sort(_KEY)[np.random.PCG64(seed).random_raw(len(table)).argsort(kind="stable")]
