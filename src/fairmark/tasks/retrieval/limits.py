"""A challenge's limits on runs, and the thorough reading that checks them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.names import in_order
from fairmark.core.task import Job, Submission
from fairmark.formats.retrieval.batch import Batch
from fairmark.formats.retrieval.runs import read_run
from fairmark.tasks.retrieval.matching import Found, finder, match_of
from fairmark.tasks.retrieval.teams import teams_of
from fairmark.tasks.retrieval.topics import Topics


@dataclass(frozen=True)
class _Seen:
    """In one batch."""

    found: Found | None
    too_deep: dict[str, int]
    foreign: pl.DataFrame  # the first few documents that are not in the collection, with their lines
    foreign_count: int


@dataclass(frozen=True, eq=False)
class Limits:
    depth: int | None = None  # documents a topic
    runs: int | None = None  # a team
    documents: pl.Series | None = None  # the collection's ids, sorted
    complete: bool = False  # every topic must be answered

    def __post_init__(self) -> None:
        for option, limit in (("--max-depth", self.depth), ("--max-runs", self.runs)):
            if limit is not None and limit < 1:
                raise InputError(f"{option} cannot be {limit}.", "Give 1 or more.")

    def of_teams(self, job: Job) -> Iterator[Problem]:
        """Without a column of teams, the runs are one team's."""
        teams = Counter(teams_of(job) or [""] * len(job.submissions))
        for team, runs in teams.items():
            if self.runs is not None and runs > self.runs:
                who = f"The team {team} has" if team else "There are"
                yield Problem("error", f"{who} {runs} runs, and the limit is {self.runs}.", "Choose among them.")

    def check(self, run: Submission, topics: Topics | None, version: int, job: Job) -> list[Problem]:
        """Without `topics`, as when the judgements cannot be read, the run is checked by itself."""
        find = finder(topics.judgements, version) if topics else None
        reading = read_run(run, lambda batch: self._see(batch, find and find(batch)), job.workers, thorough=True)
        problems, lacking = reading.problems, list[str]()
        if topics:
            matched = match_of(
                reading, [seen.found for seen in reading.results if seen.found], topics.judgements, version
            )
            problems = topics.problems_of(run.name, matched, partial=job.partial)
            lacking = [topic for topic in topics.names if topic not in reading.folds]
        broken = self._broken(reading.name, reading.results, lacking)
        return [replace(problem, algorithm=run.name) for problem in (*problems, *broken)]

    def _see(self, batch: Batch, found: Found | None) -> _Seen:
        deep = np.flatnonzero(batch.sizes > self.depth).tolist() if self.depth else []
        foreign = batch.frame.clear()
        if self.documents is not None:
            places = self.documents.search_sorted(batch.documents).clip(0, len(self.documents) - 1)
            foreign = batch.frame.filter(self.documents.gather(places) != batch.documents)
        first = foreign.sort("line").head(3).select("line", pl.col("document") + "")
        return _Seen(found, {batch.topics[t]: int(batch.sizes[t]) for t in deep}, first, len(foreign))

    def _broken(self, name: str, batches: list[_Seen], lacking: list[str]) -> Iterator[Problem]:
        if deep := {topic: size for seen in batches for topic, size in seen.too_deep.items()}:
            sizes = some(f"{topic} has {deep[topic]:,}" for topic in in_order(list(deep)))
            cause = f"{name} passes the limit of {self.depth:,} documents in {count(len(deep), 'topic')}: {sizes}."
            yield Problem("error", cause, f"Keep the best {self.depth:,} of each topic.")
        if total := sum(seen.foreign_count for seen in batches):
            first = pl.concat(seen.foreign for seen in batches).sort("line").head(3).rows()
            examples = some(f"{document} (line {line})" if line else document for line, document in first)
            cause = f"{name} has {count(total, 'line')} whose document is not in --documents, such as {examples}."
            yield Problem("error", cause, "Use the collection's own ids.")
        if self.complete and lacking:
            yield Problem("error", f"{name} does not answer every topic.", "The challenge asks for all of them.")
