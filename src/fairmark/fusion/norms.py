"""Bringing the scores of each topic onto a common scale (Montague and Aslam, 2001)."""

from __future__ import annotations

import numpy as np

from fairmark.core.arrays import Floats, Ints
from fairmark.core.errors import InputError
from fairmark.formats.retrieval.batch import Batch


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
        refuse(np.flatnonzero(highest[topic] <= 0), "no score is above 0, to divide by", "Use --norm min-max.")
        return scores / highest[topic]
    span = (highest - lowest)[topic]
    shares = np.divide(scores - lowest[topic], span, out=np.ones(len(scores)), where=span > 0)  # equals are all best
    if norm == "min-max":
        return shares
    if norm == "sum":
        return shares / total(shares)
    offsets = shares - total(shares) / size
    return np.divide(offsets, np.sqrt(total(offsets**2) / size), out=np.zeros(len(scores)), where=span > 0)
