"""The topics that are scored, with their warnings and checksums."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from fairmark.core.arrays import Ints
from fairmark.core.errors import InputError, Message, MissingCases, Problem, as_safe, count, some, with_nearest
from fairmark.core.inputs import Listing
from fairmark.core.metric import Metric
from fairmark.core.names import in_order, look_alikes
from fairmark.tasks.retrieval.matching import Match
from fairmark.tasks.retrieval.metrics import check_grades, level_of
from fairmark.tasks.retrieval.reading.judgements import Judgements


@dataclass(frozen=True, eq=False)
class Topics:
    judgements: Judgements
    names: list[str]
    places: Ints  # among the judgements' topics

    @classmethod
    def of(cls, judgements: Judgements, listed: Listing | None, metrics: Sequence[Metric]) -> Self:
        check_grades(metrics, judgements.values.max(), judgements.name)
        names = list(listed.rows) if listed else in_order(judgements.topics)
        if listed:
            listed.check_header(judgements.places.__contains__)
            if strays := [name for name in names if name not in judgements.places]:
                twin = look_alikes(strays[:1], judgements.topics).get(strays[0])
                raise InputError(
                    f"{listed.source}, line {listed.lines.get(strays[0])}: {judgements.name} has no topic "
                    + (f"{some(strays)}; it has {twin}." if twin else f"{with_nearest(strays, judgements.topics, 3)}."),
                    "Ids are text, so spell them as the qrels do, or delete the row.",
                )
        return cls(judgements, names, judgements.places_of(names))

    def problems(self, metrics: Sequence[Metric]) -> Iterator[Problem]:
        judgements = self.judgements
        yield from judgements.problems
        highest = np.maximum.reduceat(judgements.values, judgements.edges[:-1])[self.places]
        for level in sorted(set(map(level_of, metrics))):
            if without_relevant := [self.names[t] for t in np.flatnonzero(highest < level)]:
                yield Problem(
                    "warning",
                    f"{judgements.name} has no relevant document (grade {level} or more) in "
                    f"{count(len(without_relevant), 'topic')}: {some(without_relevant)}.",
                    Message(
                        "As in trec_eval, every run scores 0 there. To leave them out, list the others in {cases}."
                    ),
                )

    def problems_of(self, run: Match, *, partial: bool) -> list[Problem]:
        problems = list(run.problems)
        if not any(problem.level == "error" for problem in problems):
            problems += as_safe(self._unmatched(run, partial))
        return problems

    def _unmatched(self, run: Match, partial: bool) -> Iterator[Problem]:
        if lacking := [topic for topic in self.names if topic not in run.folds]:
            mend = Message(
                "They are missing, and score 0. {partial} would average over the others.",
                for_entrants="They are missing, and score 0.",
            )
            if partial:
                mend = Message(
                    "With {partial} its means leave them out, so they are not comparable with a complete run's."
                )
            cause = f"{run.name} lacks {len(lacking):,} of the {count(len(self.names), 'topic')}: {some(lacking)}."
            yield MissingCases("warning", cause, mend)
        if strays := in_order([topic for topic in run.folds if topic not in self.judgements.places]):
            cause = f"{run.name} has {count(len(strays), 'topic')} without judgements: {some(strays)}."
            yield Problem("warning", cause, "They are not scored.")


@dataclass(frozen=True, eq=False)
class Fingerprints(Mapping[str, str]):
    """A checksum of each topic's judgements. Made when first asked for, which a command that only prints never does."""

    topics: Topics

    @cached_property
    def _sums(self) -> dict[str, str]:
        judgements = self.topics.judgements
        line = pl.format("{} {}", "document", pl.col("value").cast(pl.Int64))
        lines = judgements.frame.select(line.alias("line"), topic=judgements.topic).group_by("topic")
        texts = dict(lines.agg(pl.col("line").sort().str.join("\n")).rows())
        return {
            name: hashlib.sha256(texts[place].encode()).hexdigest()[:16]
            for name, place in zip(self.topics.names, self.topics.places.tolist(), strict=True)
        }

    def __getitem__(self, topic: str) -> str:
        return self._sums[topic]

    def __iter__(self) -> Iterator[str]:
        return iter(self.topics.names)

    def __len__(self) -> int:
        return len(self.topics.names)
