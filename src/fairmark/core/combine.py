"""How cases combine into one value.

Every rule takes case weights, a row a weighting. Ones give the overall value, zeros and ones a stratum, and the
counts of a resample a bootstrap; so whatever summarises or ranks needs to know no task.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from fairmark.core.metric import Metric
    from fairmark.core.scores import Scores

ALL = "all"

Floats: TypeAlias = NDArray[np.float64]
# (scores, algorithm, metric, weights[weighting, case]) -> for each target and `all`, a value a weighting.
Combine: TypeAlias = Callable[["Scores", str, "Metric", Floats], dict[str, Floats]]


def mean_over_cases(scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
    """Each target's mean over the cases that have a value. Unless it is a target, `all` is the mean of those means."""
    values = scores.values[scores.algorithms.index(algorithm), :, :, scores.metrics.index(metric)]
    known = ~np.isnan(values)
    means = _divide(weights @ np.where(known, values, 0), weights @ known)
    overall = _divide(np.nansum(means, axis=1), np.sum(~np.isnan(means), axis=1))
    combined = dict(zip(scores.targets, means.T, strict=True))
    return combined | {ALL: combined.get(ALL, overall)}


def _divide(sums: Floats, counts: Floats) -> Floats:
    quotient: Floats = np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)
    return quotient
