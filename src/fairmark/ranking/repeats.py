"""An algorithm that was trained several times is ranked by the mean of its runs' values.

Pairs are compared by a t test in which training runs and cases are crossed random effects. The variance of the
difference has two parts:

1. **Cases:** the variance of the difference over the bootstrap's resamples, times n / (n - 1).
2. **Runs:** for each algorithm, the variance of its runs' values, divided by their number.

Each part has its own Student's quantile. The first has n - 1 degrees of freedom, and the second has the
Welch-Satterthwaite degrees of freedom of the two algorithms. The noise in single cases belongs to both parts, and is
counted once. `p` is the level at which the difference just equals the margin of error that the two parts give together.
This is a little stricter than using one number of degrees of freedom for both parts, which gives too many false alarms
with two or three runs. The second part is also added to each resample, for the intervals and the shares of wins.

- Runs of different algorithms are assumed to be independent, even if they have the same random seed.
- An algorithm with one run adds nothing to the second part. That is right for a method that involves no training.
- `--test` has no effect.
- Under `rank-then-mean` and `test-then-rank`, each case's mean over the runs is ranked. The values then have no
  intervals, and pairs are compared by their means.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from fairmark.core.arrays import Floats
from fairmark.core.combine import divide, mean_of_known
from fairmark.core.repeats import repeats_by_algorithm
from fairmark.core.selection import select
from fairmark.ranking.sample import MetricSample

_LEAST_LOG_P, _HALVINGS = -40.0, 30  # of the search for p


@dataclass(frozen=True, eq=False)
class OverRepeats(MetricSample):
    """An algorithm's value is the mean of its repeats' values, and its score on a case the mean of their scores."""

    each: MetricSample  # with a repeat in place of each algorithm
    places: tuple[list[int], ...]  # by algorithm: those of its repeats in `each`

    def mean(self, values: Floats, axis: int) -> Floats:
        return mean_over_repeats(values, self.places, axis)

    def evaluate(self, weights: Floats) -> Floats:
        return self.mean(self.each.evaluate(weights), axis=1)

    @cached_property
    def comparable_values(self) -> Floats:
        return self.mean(self.each.comparable_values, axis=0)

    def pair(self, first: int, second: int) -> MetricSample:
        places = [*self.places[first], *self.places[second]]
        scores = select(self.each.scores, algorithms=places)
        skipped = np.broadcast_to(self.skipped[first] | self.skipped[second], scores.values.shape[:3])
        each = replace(self.each, scores=scores, skipped=skipped)
        return over_repeats(each.with_values(np.where(skipped, np.nan, each.values)))


def over_repeats(each: MetricSample) -> MetricSample:
    """With one row for each algorithm. Whatever one repeat has skipped counts as skipped for all of them."""
    if not each.scores.repeats:
        return each
    by_name = repeats_by_algorithm(each.scores)
    places = tuple(by_name.values())
    skipped = np.array([each.skipped[runs].any(axis=0) for runs in places])
    owners = {place: a for a, runs in enumerate(places) for place in runs}
    each = replace(each, skipped=skipped[[owners[place] for place in sorted(owners)]])
    each = each.with_values(np.where(each.skipped, np.nan, each.values))
    scores = replace(
        each.scores,
        algorithms=tuple(by_name),
        values=mean_over_repeats(each.scores.values, places, axis=0),
        statuses=np.array([each.scores.statuses[runs].max(axis=0) for runs in places]),
        strata={},
        evidence={},
        repeats={},
    )
    return OverRepeats(scores, skipped, each.units, each.targets, each.unit_column, each, places)


def single_runs(sample: MetricSample) -> MetricSample:
    """The same with each repeat by itself."""
    return sample.each if isinstance(sample, OverRepeats) else sample


def repeat_places(sample: MetricSample) -> Sequence[list[int]]:
    """By algorithm: the places of its repeats among the `single_runs`."""
    return sample.places if isinstance(sample, OverRepeats) else [[a] for a in range(len(sample.skipped))]


def has_repeats(sample: MetricSample) -> bool:
    return len(single_runs(sample).skipped) > len(sample.skipped)


def mean_over_repeats(values: Floats, places: Sequence[list[int]], axis: int) -> Floats:
    return np.stack([mean_of_known(values.take(runs, axis), axis) for runs in places], axis)


@dataclass(frozen=True, eq=False)
class RepeatSpread:
    """What the choice of repeats adds to the uncertainty of a value, by target and algorithm.

    Repeats and cases are crossed random effects. Two repeats' values differ partly because one model is better, and
    partly by noise in single cases. The resamples of the cases hold that noise already, so it is not added again.
    """

    variance: Floats  # of the mean over the repeats
    noise: Floats  # the part of that which is to be expected from single cases
    freedom: Floats
    draws: Floats  # [target, algorithm, resample]: normal, with that variance
    t_factors: Floats  # [algorithm, resample]: turn the draws into Student's t, since the variance is estimated

    @classmethod
    def of(
        cls, sample: OverRepeats, resampled: Floats, units: Floats, streams: Sequence[np.random.Generator]
    ) -> RepeatSpread:
        """From each repeat's resampled[target, repeat, resample], with random numbers for each algorithm."""
        size = resampled.shape[2]
        variance, noise, freedom = np.zeros((3, *units.shape))
        draws, t_factors = np.zeros((*units.shape, size)), np.zeros((units.shape[1], size))
        for a, (places, random) in enumerate(zip(sample.places, streams, strict=True)):
            runs = np.take(places, sample.each.observed[-1, places].argsort())  # so that their labels change nothing
            values, drawn = sample.each.observed[:, runs], resampled[:, runs]
            repeats = np.count_nonzero(~np.isnan(values), axis=1)
            divisor = np.maximum(repeats * (repeats - 1), 1)
            effects = np.nan_to_num(values - mean_of_known(values, axis=1)[:, None]) / np.sqrt(divisor)[:, None]
            by_repeat = variance_of(drawn - mean_of_known(drawn, axis=1)[:, None], units[:, a, None])
            variance[:, a], noise[:, a] = np.square(effects).sum(axis=1), np.nansum(by_repeat, axis=1) / divisor
            freedom[:, a], most = np.maximum(repeats - 1, 1), max(len(runs) - 1, 1)
            draws[:, a] = effects @ random.normal(size=(len(runs), size))
            t_factors[a] = np.sqrt(most / random.chisquare(most, size))
        return cls(variance, noise, freedom, draws, t_factors)

    def added(self, widening: Floats) -> Floats:
        """[target, algorithm, resample]: what to add to the resamples of the cases."""
        return self.draws * _without_noise(widening, self.variance[..., None], self.noise[..., None])

    def added_to_pair(self, pair: list[int], widening: Floats) -> Floats:
        """[target, resample]: the same for a difference."""
        scale = _without_noise(widening, self.variance[:, pair].sum(axis=1), self.noise[:, pair].sum(axis=1))
        return (self.draws[:, pair[0]] - self.draws[:, pair[1]]) * scale[:, None]

    def freedom_of(self, pair: list[int]) -> Floats:
        """[target]: Welch and Satterthwaite's degrees of freedom for the difference of two algorithms."""
        variance, freedom = self.variance[:, pair], self.freedom[:, pair]
        pooled = divide(variance.sum(axis=1) ** 2, (variance**2 / freedom).sum(axis=1))
        return np.where(np.isnan(pooled), freedom.max(axis=1), pooled)

    def test(self, pair: list[int], difference: Floats, of_cases: Floats, units: Floats) -> Floats:
        """[target]: the two-sided p, given the variance that the choice of cases gives the difference.

        Each variance is multiplied by the square of its own Student's quantile, and p is the level at which their sum
        is the difference squared. Satterthwaite's one number of degrees of freedom for both is simpler, but finds 8% of
        equal pairs different where three repeats stand against an algorithm that has none.
        """
        variance, noise = self.variance[:, pair].sum(axis=1), self.noise[:, pair].sum(axis=1)
        freedom = np.array([np.maximum(units - 1, 1), self.freedom_of(pair)])
        below, above = np.full(len(difference), _LEAST_LOG_P), np.zeros(len(difference))
        for _ in range(_HALVINGS):
            middle = (below + above) / 2
            cases, repeats = np.square(stdtrit(freedom, np.exp(middle) / 2))
            passes = difference**2 > cases * of_cases + np.maximum(repeats * variance - cases * noise, 0)
            below, above = np.where(passes, below, middle), np.where(passes, middle, above)
        return np.exp(above)


def _without_noise(widening: Floats, variance: Floats, noise: Floats) -> Floats:
    return np.sqrt(np.maximum(widening**2 - np.nan_to_num(divide(noise, variance)), 0))


def variance_of(draws: Floats, units: Floats) -> Floats:
    """Along the last axis of resamples, which scatter too little by the factor (n - 1) / n."""
    n = np.maximum(units, 2)
    return mean_of_known(np.square(draws - mean_of_known(draws, axis=-1)[..., None]), axis=-1) * n / (n - 1)
