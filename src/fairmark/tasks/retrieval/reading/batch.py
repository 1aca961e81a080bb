"""Whole topics of one file: finding their documents, and ranking them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairmark.core.arrays import Floats, Ints, ranges
from fairmark.core.cache import cached_property
from fairmark.tasks.retrieval.reading.faults import SHOWN, LineFault

Hashes = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class Batch:
    topics: list[str]
    topic: Ints  # [row]: its place in `topics`
    frame: pl.DataFrame  # document, value and line

    @classmethod
    def of(cls, frame: pl.DataFrame, starts: Ints | None = None) -> Self:
        topics, codes = coded(frame["topic"], starts)
        return cls(topics, codes, frame.drop("topic").rechunk())

    @property
    def documents(self) -> pl.Series:
        return self.frame["document"]

    def topic_column(self) -> pl.Series:
        return pl.Series("topic", self.topics).gather(self.topic)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.topic, minlength=len(self.topics))

    @cached_property
    def hashes(self) -> Hashes:
        return self.documents.hash().to_numpy()

    @property
    def _row_bits(self) -> int:
        return len(self.topic).bit_length()

    def _key(self, topic: Ints, hashes: Hashes) -> Hashes:
        """The topic in the highest bits, then as much of the document's hash as leaves the lowest free for a row."""
        topic_bits = len(self.topics).bit_length()
        keys: Hashes = hashes >> np.uint64(topic_bits + self._row_bits)
        keys <<= self._row_bits
        keys |= topic.astype(np.uint64) << (64 - topic_bits)
        return keys

    @cached_property
    def _index(self) -> Hashes:
        """Sorting plain numbers is several times faster than a join. What it finds is confirmed on the ids."""
        keys = self._key(self.topic, self.hashes)
        keys |= np.arange(len(keys), dtype=np.uint64)
        keys.sort()
        return keys

    def _rows_at(self, places: Ints) -> Ints:
        return (self._index[places] & (2**self._row_bits - 1)).astype(np.int64)

    def find(self, topic: Ints, documents: pl.Series, hashes: Hashes) -> Ints:
        """The row of each of these documents in its topic, or -1."""
        keys, found = self._key(topic, hashes), np.full(len(topic), -1)
        sought = keys.argsort()  # searching in order is faster
        places = self._index.searchsorted(keys[sought])
        while True:
            alike = (places < len(self._index)) & (
                (self._index.take(places, mode="clip") ^ keys[sought]) < 2**self._row_bits
            )
            if not alike.any():
                return found
            sought, places = sought[alike], places[alike]
            rows = self._rows_at(places)
            same = (self.documents.gather(rows) == documents.gather(sought)).to_numpy()
            found[sought[same]] = rows[same]
            sought, places = sought[~same], places[~same] + 1

    def first_rows(self) -> Ints:
        """[row]: the first with the same topic and document."""
        is_new = np.append(True, (self._index[1:] ^ self._index[:-1]) >= 2**self._row_bits)
        (again,), firsts = (~is_new).nonzero(), np.arange(len(self.topic))
        rows, earlier = self._rows_at(again), self._rows_at(np.flatnonzero(is_new)[is_new.cumsum()[again] - 1])
        firsts[rows] = earlier
        others = rows[(self.documents.gather(rows) != self.documents.gather(earlier)).to_numpy()]  # of an equal hash
        firsts[others] = self.find(self.topic[others], self.documents.gather(others), self.hashes[others])
        return firsts

    def repeats(self, unit: str, *within: str) -> list[LineFault]:
        """A document that appears twice in one topic is refused, in a run or in qrels. The message names both lines."""
        # Rows that differ in one of the columns `within` are not repeats.
        alike = np.flatnonzero((self._index[1:] ^ self._index[:-1]) < 2**self._row_bits)
        if not len(alike):
            return []
        rows = np.unique(self._rows_at(np.concatenate([alike, alike + 1])))
        key = ["topic", "document", *within]
        suspects = self.frame[rows].with_columns(topic=self.topic[rows]).sort("line", maintain_order=True)
        later = suspects.with_columns(first=pl.col("line").first().over(key)).filter(
            ~pl.struct(key).is_first_distinct()
        )
        examples = [
            (line, f"topic {self.topics[topic]} has {document} " + (f"already, on {unit} {first}" if line else "twice"))
            for line, topic, document, first in later["line", "topic", "document", "first"].head(SHOWN).rows()
        ]
        return [LineFault("error", "Keep each document once in a topic.", examples, len(later))] if examples else []

    def ranks(self, rows: Ints, *, single: bool, last_first: bool = True) -> Ints:
        """A run is ordered by score, with the highest first, and its rank column is ignored. Documents with equal
        scores are ordered by the bytes of their ids, in descending order. This is trec_eval's order.

        trec_eval 9 compares scores in single precision, so 1.00000002 and 1.00000001 are a tie. trec_eval 10 uses
        double precision.
        """
        # Ranks start at 1. Ids are compared only in the ties that hold one of `rows`.
        scores = self.frame["value"].to_numpy()
        if single:
            with np.errstate(over="ignore"):
                scores = scores.astype(np.float32)
        order = _order(self.topic, scores)
        topic, places = self.topic, rows
        if order is not None:
            topic, scores, places = topic[order], scores[order], _inverse(order)[rows]
        tied = np.zeros(len(topic) + 1, bool)  # with the row above
        tied[1:-1] = (scores[1:] == scores[:-1]) & (topic[1:] == topic[:-1])
        in_tie = tied[places] | tied[places + 1]
        if in_tie.any():
            places = places.copy()
            places[in_tie] = self._untied(places[in_tie], np.flatnonzero(~tied), order, last_first)
        return places + 1 - (self.sizes.cumsum() - self.sizes)[self.topic[rows]]

    def in_rank_order(self, *, single: bool) -> tuple[Ints, Ints]:
        """Each row's rank; and the rows by topic and then by rank."""
        ranks = self.ranks(np.arange(len(self.topic)), single=single)
        return ranks, _inverse((self.sizes.cumsum() - self.sizes)[self.topic] + ranks - 1)

    def _untied(self, places: Ints, edges: Ints, order: Ints | None, last_first: bool) -> Ints:
        """Where the rows at these places belong. A tie runs from one of the `edges` to the next."""

        def ids(at: Ints) -> pl.Series:
            return self.documents.gather(at if order is None else order[at])

        sizes = np.diff(edges)
        are_many = len(places) > len(sizes) // 16
        tie = np.arange(len(sizes)).repeat(sizes)[places] if are_many else edges.searchsorted(places, "right") - 1
        ties = np.flatnonzero(np.bincount(tie))
        if sizes[tie].sum() <= 3 * sizes[ties].sum():  # few are sought in a tie, so counting beats sorting
            rivals, mine = ids(ranges(edges[tie], sizes[tie])), ids(places.repeat(sizes[tie]))
            ahead = (rivals > mine if last_first else rivals < mine).to_numpy()
            return edges[tie] + np.add.reduceat(ahead, sizes[tie].cumsum() - sizes[tie], dtype=np.int64)
        members = ranges(edges[ties], sizes[ties])
        table = pl.DataFrame({"tie": ties.repeat(sizes[ties]), "id": ids(members)})
        by_id = table.select(pl.arg_sort_by("tie", "id", descending=[False, last_first])).to_series().to_numpy()
        return members[_inverse(by_id)[members.searchsorted(places)]]


def coded(names: pl.Series, starts: Ints | None = None) -> tuple[list[str], Ints]:
    """The distinct names in their first order, and each row's place among them. `starts` saves finding those."""
    starts = run_starts(names) if starts is None else starts
    if len(starts) > len(names) // 4:
        distinct = names.unique(maintain_order=True)
        return distinct.to_list(), names.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)
    places: dict[str, int] = {}
    codes = [places.setdefault(name, len(places)) for name in names.gather(starts).to_list()]
    return list(places), np.repeat(np.array(codes, np.int64), np.diff(starts, append=len(names)))


def run_starts(names: pl.Series) -> Ints:
    """The rows whose name is not that of the row above."""
    return np.append(0, (names[1:] != names[:-1]).arg_true().to_numpy().astype(np.int64) + 1)[: len(names)]


def _order(topic: Ints, scores: Floats | NDArray[np.float32]) -> Ints | None:
    """The rows by topic and then by falling score; None where they already are."""
    steps = topic[1:] - topic[:-1]
    if ((steps > 0) | ((steps == 0) & (scores[1:] <= scores[:-1]))).all():
        return None
    by_score = scores.argsort()[::-1]
    return by_score[topic.astype(np.min_scalar_type(topic.max()))[by_score].argsort(kind="stable")]


def _inverse(order: Ints) -> Ints:
    inverse = np.empty(len(order), np.int64)
    inverse[order] = np.arange(len(order))
    return inverse
