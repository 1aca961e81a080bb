"""Reciprocal rank fusion, Borda's count, CombSUM and CombMNZ."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats, Ints
from fairmark.formats.retrieval.batch import Batch, coded
from fairmark.fusion.norms import normalised
from fairmark.fusion.rules import BY_SCORE, Rules

_DIGITS = 12  # sums that differ only by rounding are then ties


def votes(rules: Rules, run: str, batch: Batch) -> pl.DataFrame:
    """What to keep of each batch of a run: a document's rank, or its normalised score."""
    ranks = batch.ranks(np.arange(len(batch.topic)), single=rules.single)
    value = normalised(batch, ranks, rules.norm, run) if rules.method in BY_SCORE else ranks.astype(float)
    return pl.DataFrame({"topic": batch.topic_column(), "document": batch.documents, "value": value})


def fused(runs: Sequence[pl.DataFrame], rules: Rules) -> pl.DataFrame:
    """From each run's votes to the columns topic, document, rank and score, in no order."""
    every = pl.concat(runs)
    topics, topic = coded(every["topic"])
    run, values = np.repeat(np.arange(len(runs)), list(map(len, runs))), every["value"].to_numpy()
    keys = pl.DataFrame({"topic": topic, "document": every["document"]}).with_row_index("row")
    first = keys.select(pl.col("row").first().over("topic", "document")).to_series().to_numpy()
    is_first = first == np.arange(len(first))
    candidate, weights = (is_first.cumsum() - 1)[first], np.array(rules.weights)

    def summed(terms: Floats) -> Floats:
        return np.bincount(candidate, weights[run] * terms).astype(float)

    if rules.method == "rrf":
        scores = summed(1 / (rules.k + values))
    elif rules.method == "borda":
        own, left = _points(topic, run, np.bincount(topic[is_first]), values)
        scores = summed(own - left[run, topic]) + (weights @ left)[topic[is_first]]
    else:
        scores = summed(values)
        scores[np.abs(scores) < 10.0**-_DIGITS * summed(np.abs(values))] = 0  # what is left where terms cancel
        scores *= np.bincount(candidate, weights[run] > 0) if rules.method == "combmnz" else 1
    frame = pl.DataFrame({"document": every["document"].filter(is_first), "value": scores})
    batch = Batch(topics, topic[is_first], frame.with_columns(pl.col("value").round_sig_figs(_DIGITS)))
    ranks = batch.ranks(np.arange(len(frame)), single=rules.single)
    table = pl.DataFrame(
        {"topic": batch.topic_column(), "document": batch.documents, "rank": ranks, "score": batch.frame["value"]}
    )
    return table if rules.depth is None else table.filter(ranks <= rules.depth)


def _points(topic: Ints, run: Ints, candidates: Ints, ranks: Floats) -> tuple[Floats, Floats]:
    """Borda's, as Aslam and Montague (2001) count them: by vote; and by run and topic, for a document left out.

    Of c candidates the first gets c points and the next c - 1, and those left out share the remaining points.
    """
    listed = np.zeros((run.max() + 1, len(candidates)))
    np.add.at(listed, (run, topic), 1)
    return candidates[topic] + 1 - ranks, (candidates - listed + 1) / 2
