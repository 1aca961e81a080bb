"""What every measure is computed from: where a run ranks the judged documents, for all topics at once."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.cache import cached_property


@dataclass(frozen=True, eq=False)
class Ranked:
    """Some documents of every topic, by topic and then by rank."""

    topics: int
    topic: Ints
    rank: Ints
    grade: Floats

    def where(self, kept: Flags) -> Self:
        return replace(self, topic=self.topic[kept], rank=self.rank[kept], grade=self.grade[kept])

    def top(self, cutoff: float | Ints | None) -> Self:
        """Those down to a rank, which may be one for each topic."""
        if cutoff is None:
            return self
        return self.where(self.rank <= (cutoff[self.topic] if isinstance(cutoff, np.ndarray) else cutoff))

    @cached_property
    def count(self) -> Ints:
        """[topic]"""
        return np.bincount(self.topic, minlength=self.topics)

    @cached_property
    def first(self) -> Ints:
        """[topic]: where its documents start."""
        return self.count.cumsum() - self.count

    @cached_property
    def ordinal(self) -> Ints:
        """[document]: 1 for a topic's first, 2 for its second."""
        return np.arange(1, len(self.topic) + 1) - self.first[self.topic]

    def sum(self, terms: NDArray[Any]) -> Floats:
        """[topic]. Added from the first rank down, which gives trec_eval's last digit."""
        return np.bincount(self.topic, terms, self.topics).astype(float)

    def above(self, flags: Flags) -> Ints:
        """[document]: how many of its topic's earlier ones are flagged."""
        before = flags.cumsum() - flags
        return before - before[self.first[self.topic]]

    def running(self, terms: Floats) -> Floats:
        """[document]: the sum down to it. Each topic is summed separately, to avoid rounding errors."""
        sums = np.empty(len(terms))
        for size in set(self.count.tolist()):
            places = self.first[self.count == size, None] + np.arange(size)
            sums[places] = terms[places].cumsum(axis=1)
        return sums

    def down_to(self, topic: Ints, rank: Ints, sums: Floats) -> Floats:
        """The last of the running `sums` at or above each of these places; 0 where there is none."""
        span = max(int(self.rank.max(initial=0)), int(rank.max(initial=0))) + 1
        after = (self.topic * span + self.rank).searchsorted(topic * span + rank, "right")
        return np.where(after > self.first[topic], np.append(0, sums)[after], 0)


@dataclass(frozen=True, eq=False)
class JudgedRanking:
    """The first three have an entry for each judgement. A negative grade is in the pool, and not judged."""

    topic: Ints
    grade: Floats
    rank: Ints  # 0 where the run does not have the document
    retrieved: Ints  # [topic]: how many documents the run has, judged or not
    level: float = 1  # the lowest grade that is relevant
    version: int = 9  # of trec_eval, whose rounding of recall to follow

    @property
    def topics(self) -> int:
        return len(self.retrieved)

    @cached_property
    def pooled(self) -> Ranked:
        """The retrieved documents that have a grade."""
        found = np.flatnonzero(self.rank)
        found = found[(self.topic[found] * (self.rank.max(initial=0) + 1) + self.rank[found]).argsort()]
        return Ranked(self.topics, self.topic[found], self.rank[found], self.grade[found])

    @cached_property
    def judged(self) -> Ranked:
        return self.pooled.where(self.pooled.grade >= 0)

    @cached_property
    def hits(self) -> Ranked:
        """The retrieved documents that are relevant."""
        return self.judged.where(self.judged.grade >= self.level)

    @cached_property
    def relevant(self) -> Ints:
        """[topic]: R, retrieved or not."""
        return self._count(self.grade >= self.level)

    @cached_property
    def nonrelevant(self) -> Ints:
        """[topic]: those that are judged so."""
        return self._count((self.grade >= 0) & (self.grade < self.level))

    def _count(self, flags: Flags) -> Ints:
        return np.bincount(self.topic[flags], minlength=self.topics)

    def at_level(self, level: float) -> Self:
        return self if level == self.level else replace(self, level=level)

    def cut(self, depth: int | None) -> Self:
        if depth is None:
            return self
        return replace(self, rank=self.rank * (self.rank <= depth), retrieved=np.minimum(self.retrieved, depth))

    def condensed(self) -> Self:
        """With the unjudged documents taken out, and the others moved up (Sakai, 2007)."""
        judged, span = self.judged, self.rank.max(initial=0) + 1
        kept = (self.rank > 0) & (self.grade >= 0)
        rank = np.zeros_like(self.rank)
        rank[kept] = judged.ordinal[
            (judged.topic * span + judged.rank).searchsorted((self.topic * span + self.rank)[kept])
        ]
        return replace(self, rank=rank, retrieved=judged.count)
