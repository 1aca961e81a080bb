"""Merging several runs into one: reciprocal rank fusion, Borda's count, CombSUM and CombMNZ."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats, Ints, ranges
from fairmark.core.errors import InputError, some
from fairmark.core.names import bare, in_order
from fairmark.tasks.retrieval.reading.batch import Batch

# Each method, with the term that one run adds to a document's score.
BY_RANK = {
    "rrf": "1 / (k + rank), where --k is 60 by default. A run that lacks the document adds 0.",
    "borda": "c + 1 - rank, where all runs together have c documents for the topic. "
    "A run with n documents that lacks this one adds (c - n + 1) / 2.",
}
BY_SCORE = {
    "combsum": "The normalised score. A run that lacks the document adds 0.",
    "combmnz": "As for combsum. The sum is then multiplied by the number of runs that have the document "
    "and a weight above 0.",
}
# What a score s becomes, among the n scores of one run and topic.
NORMS = {
    "min-max": "(s - min) / (max - min), or 1 if all scores are equal. This is the default.",
    "max": "s / max. The maximum must be above 0.",
    "sum": "s - min, divided by the sum of those differences, or 1 / n if all scores are equal.",
    "zscore": "(s - mean) / sd, where the variance divides by n, or 0 if all scores are equal.",
    "rank": "1 - (rank - 1) / n.",
    "none": "s, unchanged.",
}
_SYNONYMS = {"reciprocalrank": "rrf", "bordafuse": "borda", "sum": "combsum", "mnz": "combmnz"}
_END = "\0"  # no file can have it in an id
_GROUP_VOTES = 150_000
_DIGITS = 12  # sums that differ only by rounding are then ties


@dataclass(frozen=True)
class FusionRules:
    method: str
    norm: str
    k: float  # of reciprocal rank fusion
    weights: tuple[float, ...]  # by run
    depth: int | None
    single: bool  # scores are compared in single precision

    @classmethod
    def of(
        cls,
        method: str,
        norm: str | None,
        k: float | None,
        weights: Mapping[str, float],
        depth: int | None,
        version: int,
    ) -> Self:
        """From options as a user gives them."""
        method = _choice("--method", method, (*BY_RANK, *BY_SCORE), _SYNONYMS)
        if norm is not None and method in BY_RANK:
            raise InputError(
                f"--norm is for scores, and {method} uses ranks.", "Add --method combsum, or leave it out."
            )
        if k is not None and method != "rrf":
            raise InputError(f"--k is for rrf, not {method}.", "Leave it out.")
        if k is not None and not 0 <= k < math.inf:
            raise InputError(f"--k cannot be {k:g}.", "Give 0 or more; 60 is usual.")
        for name, weight in weights.items():
            if not 0 <= weight < 1e100 or not any(weights.values()):
                raise InputError(
                    f"The weight of {name} cannot be {weight:g}.",
                    "Give weights of 0 or more, with at least one above 0.",
                )
        if depth is not None and depth < 1:
            raise InputError(f"--depth cannot be {depth}.", "Give 1 or more.")
        norm = _choice("--norm", norm or "min-max", tuple(NORMS), {"zmuv": "zscore", "z": "zscore"})
        return cls(method, norm, 60 if k is None else k, tuple(weights.values()), depth, version == 9)


def _choice(option: str, given: str, known: tuple[str, ...], synonyms: Mapping[str, str]) -> str:
    names = {name.replace("-", ""): name for name in known} | dict(synonyms)
    if (plain := bare(given)) not in names:
        raise InputError(f"{option} cannot be '{given}'.", f"Choose among {some(known)}.")
    return names[plain]


class Votes(NamedTuple):
    """What a run says of one topic. Three runs of millions of lines must fit in memory, so it is packed."""

    ids: memoryview  # of the documents in rank order, each followed by `_END`
    size: int
    scores: Floats | None  # normalised, for the methods that add them


def votes(rules: FusionRules, run: str, batch: Batch) -> dict[str, Votes]:
    """By topic."""
    (ranks, order), stops = batch.in_rank_order(single=rules.single), batch.sizes.cumsum()
    scores = normalised(batch, ranks, rules.norm, run)[order] if rules.method in BY_SCORE else None
    ids = memoryview((batch.documents.gather(order).str.join(_END).item() + _END).encode())
    (ends,) = (np.frombuffer(ids, np.uint8) == ord(_END)).nonzero()
    if len(ends) > len(order):
        raise InputError(f"The run {run} has a document whose id holds a zero byte.", "Take it out of the id.")
    rows, places = (pairwise([0, *edges.tolist()]) for edges in (stops, ends[stops - 1] + 1))
    return {
        topic: Votes(ids[slice(*place)], stop - start, None if scores is None else scores[start:stop])
        for topic, (start, stop), place in zip(batch.topics, rows, places, strict=True)
    }


def topic_groups(runs: Sequence[Mapping[str, Votes]]) -> Iterator[list[str]]:
    """All topics in order, a few at a time."""
    group, size = list[str](), 0
    for topic in in_order({topic for run in runs for topic in run}):
        if size >= _GROUP_VOTES:
            yield group
            group, size = [], 0
        group.append(topic)
        size += sum(run[topic].size for run in runs if topic in run)
    yield group


def fused(runs: Sequence[Mapping[str, Votes]], rules: FusionRules, topics: list[str]) -> pl.DataFrame:
    """A document's fused score is a sum with one term for each run, multiplied by that run's weight. The weights are
    not rescaled. In a run that has only ranks, the score is the negated rank.

    Fused scores keep 12 significant digits, so that rounding errors do not break ties. The rank column shows the order
    in which the fused run will be scored. The ids of all runs are held in memory, and the fused run is written a few
    topics at a time.
    """
    # Gives these topics in order, with the columns topic, document, rank and score.
    cast = [run[topic] for topic in topics for run in runs if topic in run]
    sizes = np.array([[run[topic].size if topic in run else 0 for run in runs] for topic in topics])
    topic, run = (axis.ravel().repeat(sizes.ravel()) for axis in np.indices(sizes.shape))
    documents = pl.Series([b"".join(vote.ids for vote in cast).decode()]).str.split(_END)[0][:-1]
    if rules.method in BY_SCORE:
        values = np.concatenate([vote.scores for vote in cast if vote.scores is not None])
    else:
        values = ranges(np.ones(sizes.size, int), sizes.ravel()).astype(float)
    first = Batch(topics, topic, documents.to_frame("document")).first_rows()
    is_first = first == np.arange(len(first))
    candidate, weights = (is_first.cumsum() - 1)[first], np.array(rules.weights)

    def summed(terms: Floats) -> Floats:
        return np.bincount(candidate, weights[run] * terms).astype(float)

    if rules.method == "rrf":
        scores = summed(1 / (rules.k + values))
    elif rules.method == "borda":
        points, left = _points(topic, sizes.T, np.bincount(topic[is_first]), values)
        scores = summed(points - left[run, topic]) + (weights @ left)[topic[is_first]]
    else:
        scores = summed(values)
        scores[np.abs(scores) < 10.0**-_DIGITS * summed(np.abs(values))] = 0  # what is left where terms cancel
        scores *= np.bincount(candidate, weights[run] > 0) if rules.method == "combmnz" else 1
    frame = pl.DataFrame({"document": documents.filter(is_first), "value": scores})
    batch = Batch(topics, topic[is_first], frame.with_columns(pl.col("value").round_sig_figs(_DIGITS)))
    ranks, order = batch.in_rank_order(single=rules.single)
    table = pl.DataFrame(
        {"topic": batch.topic_column(), "document": batch.documents, "rank": ranks, "score": batch.frame["value"]}
    )
    return table[order if rules.depth is None else order[ranks[order] <= rules.depth]]


def _points(topic: Ints, listed: Ints, candidates: Ints, ranks: Floats) -> tuple[Floats, Floats]:
    """Borda's, as Aslam and Montague (2001) count them: by vote; and by run and topic, for a document left out.

    Of c candidates the first gets c points and the next c - 1, and those left out share the remaining points.
    `listed` counts each run's documents by topic.
    """
    return candidates[topic] + 1 - ranks, (candidates - listed + 1) / 2


def normalised(batch: Batch, ranks: Ints, norm: str, run: str) -> Floats:
    scores, topic, size = batch.frame["value"].to_numpy(), batch.topic, batch.sizes[batch.topic]

    def refuse(rows: Ints, cause: str, mend: str) -> None:
        if len(rows):
            raise InputError(f"In topic {batch.topics[topic[rows[0]]]} of the run {run}, {cause}.", mend)

    def total(terms: Floats) -> Floats:
        return np.bincount(topic, terms).astype(float)[topic]

    if norm == "rank":
        return 1 - (ranks - 1) / size
    refuse(np.flatnonzero(np.abs(scores) > 1e100), "a score is too large to add", "Use --norm rank, or --method rrf.")
    if norm == "none":
        return scores
    highest, lowest = np.full(len(batch.topics), -np.inf), np.full(len(batch.topics), np.inf)
    np.maximum.at(highest, topic, scores)
    np.minimum.at(lowest, topic, scores)
    if norm == "max":
        refuse(
            np.flatnonzero(highest[topic] <= 0),
            "no score is above 0, so there is no maximum to divide by",
            "Use --norm min-max.",
        )
        return scores / highest[topic]
    span = (highest - lowest)[topic]
    shares = np.divide(scores - lowest[topic], span, out=np.ones(len(scores)), where=span > 0)  # equals are all best
    if norm == "min-max":
        return shares
    if norm == "sum":
        return shares / total(shares)
    offsets = shares - total(shares) / size
    return np.divide(offsets, np.sqrt(total(offsets**2) / size), out=np.zeros(len(scores)), where=span > 0)
