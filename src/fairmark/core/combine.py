"""How cases combine into one value.

Every rule takes case weights, a row a weighting. Ones give the overall value, zeros and ones a stratum, and the
counts of a resample a bootstrap; so whatever summarises or ranks needs to know no task.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from fairmark.core.metric import Metric
    from fairmark.core.scores import Scores

ALL = "all"
GEOMETRIC_FLOOR = 0.00001  # trec_eval's, which keeps one 0 from making a geometric mean 0

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
# (scores, algorithm, metric, weights[weighting, case]) -> for each target and `all`, a value a weighting.
Combine: TypeAlias = Callable[["Scores", str, "Metric", Floats], dict[str, Floats]]


def mean_over_cases(scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
    """Each target's mean over the cases that have a value. Unless it is a target, `all` is the mean of those means."""
    return with_overall(scores.targets, _means(case_values(scores, algorithm, metric), weights))


def geometric_mean_over_cases(scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
    return with_overall(scores.targets, np.exp(_means(floored_logs(case_values(scores, algorithm, metric)), weights)))


def floored_logs(values: Floats) -> Floats:
    return np.log(np.maximum(values, GEOMETRIC_FLOOR))


def case_values(scores: Scores, algorithm: str, metric: Metric) -> Floats:
    """[case, target]"""
    return scores.values[scores.algorithms.index(algorithm), :, :, scores.metrics.index(metric)]


def _means(values: Floats, weights: Floats) -> Floats:
    """[target, weighting], from values[case, target]"""
    known = ~np.isnan(values)
    terms = np.where(known, values, 0)
    if len(weights) == 1:  # a value that is reported: summed exactly, so that no digit depends on the cases' order
        sums = np.array([[math.fsum(column)] for column in (terms.T * weights).tolist()])
    else:
        sums = terms.T @ weights.T
    counts = weights.sum(axis=1) if known.all() else known.T.astype(float) @ weights.T
    return divide(sums, counts)


def with_overall(targets: Sequence[str], values: Floats) -> dict[str, Floats]:
    """The rows of values[target, weighting] by name. Unless it is a target, `all` is the mean of those given."""
    combined = dict(zip(targets, values, strict=True))
    if ALL not in combined:
        combined[ALL] = divide(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0))
    return combined


def divide(sums: NDArray[Any], counts: NDArray[Any]) -> Floats:
    """NaN where there is nothing to divide by."""
    quotient: Floats = np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)
    return quotient
