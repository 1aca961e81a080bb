"""Relevance judgements (qrels), read once for all runs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats, Ints, ranges
from fairmark.core.errors import InputError, Problem, raise_first_error, some
from fairmark.parallel.executor import Executor
from fairmark.tasks.retrieval.reading.batch import Batch, Hashes
from fairmark.tasks.retrieval.reading.faults import CheckedRows, FaultLog
from fairmark.tasks.retrieval.reading.layouts import TREC, Kind
from fairmark.tasks.retrieval.reading.source import RowSource, sources_of


@dataclass(frozen=True, eq=False)
class Judgements:
    """A row for each judgement, those of one topic together."""

    name: str
    kind: Kind
    topics: list[str]
    topic: Ints  # [row]: its place in `topics`
    frame: pl.DataFrame  # document, value and line; for groups' judgements also group, and subgroup
    hashes: Hashes  # of the documents
    problems: list[Problem]
    path: Path | None

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.topics)}

    @cached_property
    def values(self) -> Floats:
        return self.frame["value"].to_numpy()

    @cached_property
    def edges(self) -> Ints:
        """A topic's rows run from one of these to the next."""
        return self.topic.searchsorted(np.arange(len(self.topics) + 1))

    def places_of(self, topics: Iterable[str]) -> Ints:
        """-1 for a topic without judgements."""
        return np.array([self.places.get(name, -1) for name in topics], np.int64)

    def rows_in(self, batch: Batch) -> tuple[Ints, Ints]:
        """The judgements whose documents a batch holds, and their rows in it."""
        places = self.places_of(batch.topics)
        shared = np.flatnonzero(places >= 0)
        starts = self.edges[places[shared]]
        sizes = self.edges[places[shared] + 1] - starts
        judged = ranges(starts, sizes)
        rows = batch.find(np.repeat(shared, sizes), self.frame["document"].gather(judged), self.hashes[judged])
        return judged[rows >= 0], rows[rows >= 0]


def read_judgements(given: Any, executor: Executor, kind: Kind = "qrels", *, thorough: bool = False) -> Judgements:
    """Qrels and a run that are given in the wrong order are refused if they are in TREC's layout. In the other
    layouts, they are refused if the grades count from 1 to 5 or more in each topic, as ranks do.
    """
    with sources_of(given, kind, "The qrels") as sources:
        if len(sources) > 1:
            raise InputError(
                f"{given} holds several files: {some(source.name for source in sources)}.",
                "Give the one with the judgements.",
            )
        return _read(sources[0], kind, executor, thorough)


def _read(source: RowSource, kind: Kind, executor: Executor, thorough: bool) -> Judgements:
    log, frames = FaultLog(source, thorough=thorough), list[pl.DataFrame]()

    def take(rows: CheckedRows) -> None:
        log.add(rows.faults)
        frames.append(rows.frame)

    executor.stream(lambda piece: piece(), source.pieces(), take)
    if not sum(map(len, frames)):
        raise_first_error(log.problems())
        raise InputError(f"{source.name} is empty.", f"Give a row for each judgement: {' '.join(TREC[kind])}.")
    batch = Batch.of(pl.concat(frames))
    log.add(batch.repeats(source.unit, *(name for name in ("group", "subgroup") if name in TREC[kind])))
    topic, frame, hashes = batch.topic, batch.frame, batch.hashes
    if (topic[1:] < topic[:-1]).any():
        order = topic.argsort(kind="stable")
        topic, frame, hashes = topic[order], frame[order], hashes[order]
    return Judgements(source.name, kind, batch.topics, topic, frame, hashes, log.problems(), source.path)
