"""The FROC curve of all classes together: the share of objects found, against false predictions an image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.combine import ALL, divide
from fairmark.core.metric import Metric
from fairmark.tasks.boxes.evidence import Evidence, evidence_of
from fairmark.tasks.boxes.outcomes import PREDICTIONS, thresholds_of

if TYPE_CHECKING:
    from fairmark.core.scores import Scores

RATES = (0.125, 0.25, 0.5, 1, 2, 4, 8)
_CELLS = 2**22  # points times weightings at a time


@dataclass(frozen=True)
class OnTheCurve:
    def __call__(self, scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
        rates = [float(metric.settings["fp"] or 0)] if "fp" in metric.settings else RATES
        found = sensitivities(evidence_of(scores, algorithm), thresholds_of(metric)[0], rates, weights)
        return {ALL: found.mean(axis=1)}

    def on_one_scale(self, scores: Scores) -> Scores:
        import polars as pl

        threshold = thresholds_of(scores.metrics[0])[0]
        ranked = [evidence_of(scores, algorithm).with_ranks(threshold) for algorithm in scores.algorithms]
        return replace(scores, evidence={**scores.evidence, PREDICTIONS: pl.concat(ranked)})


def sensitivities(evidence: Evidence, threshold: float, rates: Sequence[float], weights: Floats) -> Floats:
    """[weighting, rate]. Equal scores are one point, and straight lines join the points, as in LUNA16."""
    from scipy import sparse

    if (key := ("froc", threshold)) not in evidence.kept:
        hits, falses = evidence.hits_and_falses(threshold)
        falling = -np.nan_to_num(evidence.score)
        levels = np.unique(falling[hits])
        # The curve bends only just before and after the score of a hit. Its first point is the origin.
        point = 1 + levels.searchsorted(falling) + levels.searchsorted(falling, side="right")
        shape = 2 * len(levels) + 2, len(evidence.attempted)
        evidence.kept[key] = [
            sparse.csr_array((np.ones(kind.sum()), (point[kind], evidence.case[kind])), shape)
            for kind in (hits, falses)
        ]
    weights, found = weights * evidence.attempted, []
    step = max(1, _CELLS // evidence.kept[key][0].shape[0])
    for part in (weights[first : first + step] for first in range(0, len(weights), step)):
        true, false = (np.cumsum((additions @ part.T).T, axis=1) for additions in evidence.kept[key])
        found += [np.interp(np.multiply(rates, n), *curve) for n, *curve in zip(part.sum(1), false, true, strict=True)]
    objects = weights @ np.bincount(evidence.object_case, minlength=weights.shape[1])
    return divide(np.array(found), objects[:, None])
