"""How cases combine into one value.

Every rule takes case weights, a row a weighting. Ones give the overall value, zeros and ones a stratum, and the
counts of a resample a bootstrap; so whatever summarises or ranks needs to know no task.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats, Ints

if TYPE_CHECKING:
    from fairmark.core.metric import Metric
    from fairmark.core.scores import Scores

ALL = "all"
GEOMETRIC_FLOOR = 0.00001  # trec_eval's, which keeps one 0 from making a geometric mean 0

# (scores, algorithm, metric, weights[weighting, case]) -> for each target and `all`, a value a weighting.
Combine: TypeAlias = Callable[["Scores", str, "Metric", Floats], dict[str, Floats]]


def mean_over_cases(scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
    """Each target's mean over the cases that have a value. Unless it is a target, `all` is the mean of those means."""
    return with_overall(scores.targets, _means(case_values(scores, algorithm, metric), weights))


def geometric_mean_over_cases(scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
    return with_overall(scores.targets, np.exp(_means(floored_logs(case_values(scores, algorithm, metric)), weights)))


@runtime_checkable
class Weighted(Protocol):
    """A rule in which cases weigh unequally. A recall over 1,000 scans is no surer than their few lesions make it."""

    def sizes(self, scores: Scores, algorithm: str, metric: Metric) -> dict[str, Floats]:
        """For each target: what each case adds to the denominator."""


@runtime_checkable
class OfOrder(Protocol):
    """A rule that reads only the order of each algorithm's scores. Two algorithms need not share a scale."""

    def on_one_scale(self, scores: Scores) -> Scores:
        """With evidence that gives the same values, and in which the algorithms' answers can be exchanged."""


@runtime_checkable
class Exchanging(Protocol):
    """A pooled rule with a quick way to its value at `all` after two algorithms' answers are exchanged."""

    def exchanged(self, pair: Scores, metric: Metric, units: Ints) -> tuple[Callable[[Flags], Floats], int] | None:
        """From exchanges[draw, unit] to values[side, draw], and the numbers that this holds for each draw."""


@runtime_checkable
class HasSlopes(Protocol):
    """A pooled rule that knows how far its value moves with each case's weight."""

    def case_slopes(self, scores: Scores, algorithm: str, chosen: Flags) -> dict[str, Floats]:
        """For each target that has a value within the chosen cases: slopes[part, case], whose parts add up."""

    def is_too_large(self, scores: Scores) -> bool:
        """Whether a test must use the slopes, as the value is too costly to compute again for each exchange."""


@runtime_checkable
class HasPlacements(Protocol):
    """A share of rightly ordered pairs of a positive and a negative case, which DeLong's test can take."""

    def placements(self, scores: Scores, algorithm: str, chosen: Flags) -> dict[str, tuple[Floats, Flags]]:
        """For each target, two arrays [positive or negative side, case]: each case's share of rightly ordered pairs,
        less the value, over the size of its side; and whether the case is on that side."""


@dataclass(frozen=True)
class OfSums:
    """A pooled value that follows from two sums over the cases, such as recall from the found and all lesions."""

    # (scores, algorithm, metric) -> the targets, and terms[first or second, target, case]
    terms: Callable[[Scores, str, Metric], tuple[Sequence[str], Floats]]
    finish: Callable[[Floats, Floats], Floats]

    def __call__(self, scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
        targets, terms = self.terms(scores, algorithm, metric)
        sums = _sums(terms.reshape(-1, terms.shape[2]), weights).reshape(2, len(targets), -1)
        return dict(zip(targets, self.finish(*sums), strict=True))

    def sizes(self, scores: Scores, algorithm: str, metric: Metric) -> dict[str, Floats]:
        targets, terms = self.terms(scores, algorithm, metric)
        return dict(zip(targets, terms[1], strict=True))


def floored_logs(values: Floats) -> Floats:
    return np.log(np.maximum(values, GEOMETRIC_FLOOR))


def case_values(scores: Scores, algorithm: str, metric: Metric) -> Floats:
    """[case, target]"""
    return scores.values[scores.algorithms.index(algorithm), :, :, scores.metrics.index(metric)]


def _means(values: Floats, weights: Floats) -> Floats:
    """[target, weighting], from values[case, target]"""
    known = ~np.isnan(values)
    counts = weights.sum(axis=1) if known.all() else known.T.astype(float) @ weights.T
    return divide(_sums(np.where(known, values, 0).T, weights), counts)


def _sums(terms: Floats, weights: Floats) -> Floats:
    """[row, weighting], from terms[row, case]"""
    if len(weights) == 1:  # a value that is reported: summed exactly, so that no digit depends on the cases' order
        return np.array([[math.fsum(row)] for row in (terms * weights).tolist()])
    return terms @ weights.T


def with_overall(targets: Sequence[str], values: Floats) -> dict[str, Floats]:
    """The rows of values[target, weighting] by name. Unless it is a target, `all` is the mean of those given."""
    combined = dict(zip(targets, values, strict=True))
    if ALL not in combined:
        combined[ALL] = mean_of_known(values, axis=0)
    return combined


def divide(sums: NDArray[Any], counts: NDArray[Any]) -> Floats:
    """NaN where there is nothing to divide by."""
    quotient: Floats = np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)
    return quotient


def share(part: NDArray[Any], whole: NDArray[Any] | float) -> Floats:
    """0 where there is nothing to divide by, as for a topic without relevant documents."""
    return np.divide(part, whole, out=np.zeros(part.shape), where=np.asarray(whole) != 0)


def total(sums: Floats, counts: Floats) -> Floats:
    """NaN where nothing was summed."""
    return np.where(counts > 0, sums, np.nan)


def mean_of_known(values: Floats, axis: int) -> Floats:
    """As np.nanmean, without its warning where all are NaN."""
    return divide(np.nansum(values, axis=axis), np.sum(~np.isnan(values), axis=axis))
