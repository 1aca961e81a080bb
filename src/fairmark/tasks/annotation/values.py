"""From the evidence to each image's own values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairmark.core.metric import Metric
from fairmark.core.scores import Scores
from fairmark.tasks.annotation.ledger import ledger_of


def scored_by(scores: Scores, metrics: Sequence[Metric]) -> Scores:
    """The same images by these metrics."""
    statuses = scores.statuses.max(axis=3, keepdims=True).repeat(len(metrics), axis=3)
    scores = replace(scores, metrics=tuple(metrics), values=np.full(statuses.shape, np.nan), statuses=statuses)
    for a, algorithm in enumerate(scores.algorithms):
        counts = ledger_of(scores, algorithm).by_image
        for m, metric in enumerate(metrics):
            if metric.definition.formula:
                scores.values[a, :, 0, m] = np.where(counts[2] > 0, metric.definition.formula(counts), np.nan)
    return scores
