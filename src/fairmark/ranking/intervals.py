"""The 95% confidence intervals come from the bootstrap's resamples, with a guard against rare failures.

A bootstrap knows only the cases that it has. If 1 case in 20 fails outright, 60% of samples of 10 cases contain no
failure, and no resample of such a sample reaches down to the true mean. So fairmark adds about half an *unseen case*.
The lower end of the interval is the 2.5th percentile of resamples that also contain a case with the lowest possible
score. The upper end is the 97.5th percentile of resamples that contain a case with the highest. The real units have a
total weight of n, and the unseen case has a random weight from Gamma(0.5). For answers that are right or wrong, the
result is close to Jeffreys' interval.

- For a mean or a pooled value with bounds, such as Dice or `cpm`, the unseen case has the score at the bound.
- For a distance, it has 0, or 3 times the largest distance in the sample.
- For a metric that fairmark does not know, it extends the range of the sample threefold, but not below 0 if no score is
  negative. If higher is better and all scores lie between 0 and 1, those are taken to be the bounds.
- For a difference, it is the best case for one algorithm and the worst for the other. That is rarer, so its weight is
  Gamma(0.07), or more when a margin is tested. Where there are no bounds, it extends the range twofold.
- For `all`, its weight is the mean of one weight for each target, up to five, because a case seldom fails on every
  target at once.
- A median, a count of wins, the consensus, and a pooled count or distance get no unseen case.

Resamples of a few units also vary too little. So for differences, and wherever there is no unseen case, their spread is
multiplied by `sqrt(n / (n - 1)) t(n - 1) / z`. That is the factor by which Student's interval is wider than the normal
one.

Distances that are all 0 get no interval. `--interval percentile` gives the plain percentile interval in place of this
`guarded` one.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import gammaincinv, ndtri, stdtrit

from fairmark.core.arrays import Floats
from fairmark.core.combine import floored_logs, geometric_mean_over_cases, mean_over_cases, with_overall
from fairmark.core.ranking_rules import ALPHA, RankingRules
from fairmark.ranking.bootstrap import Resamples, over_the_same_targets, random_stream
from fairmark.ranking.repeats import repeat_places, single_runs
from fairmark.ranking.sample import MetricSample
from fairmark.ranking.schemes import WinCounts


@dataclass(frozen=True)
class Unseen:
    weight: float  # in units, on average; it is Gamma-distributed, as every unit's is in the Bayesian bootstrap
    reach: float  # where a metric has no bound: how many times the range of the scores it lies from their other end


IN_A_VALUE = Unseen(0.5, 3)  # as in Jeffreys' interval for a proportion
IN_A_DIFFERENCE = Unseen(0.07, 2)  # one side must be at its best while the other is at its worst, which is rarer
# To show that a loss is small, a study must also rule out the rare failures that it has not met.
AT_A_MARGIN = Unseen(0.25, 2)
# A case seldom fails on every target at once. So at `all` the weight is the mean of up to so many independent ones.
INDEPENDENT_TARGETS = 5


def allows_for_unseen(sample: MetricSample, rules: RankingRules) -> bool:
    """One more case hardly moves a median or a count of wins, and a pooled count has no bound to put it at."""
    metric = sample.metric
    if rules.interval == "percentile" or isinstance(sample, WinCounts):
        return False
    if metric.pooled:
        return bool(np.isfinite(metric.bounds).all())
    return metric.definition.combine in (mean_over_cases, geometric_mean_over_cases)


def unseen_in_difference(margin: float | None) -> Unseen:
    return IN_A_DIFFERENCE if margin is None else AT_A_MARGIN


def value_intervals(sample: MetricSample, resamples: Resamples, rules: RankingRules) -> Floats:
    """[low or high, target, algorithm]"""
    if allows_for_unseen(sample, rules):
        lower, upper = _with_unseen(sample, resamples.of_cases, resamples.units, IN_A_VALUE, rules)
    else:
        lower = upper = _widened(sample, resamples, rules)
    if spread := resamples.repeats:
        of_repeats = spread.added(_student_over_normal(spread.freedom)[..., None])
        lower, upper = lower + of_repeats, upper + of_repeats
    ends = np.array(
        [
            [quantiles(low, ALPHA / 2)[0], quantiles(high, 1 - ALPHA / 2)[0]]
            for low, high in zip(lower, upper, strict=True)
        ]
    )
    ends = np.where((sample.units_counted > 1) & (resamples.units > 0), ends.transpose(1, 0, 2), np.nan)
    if allows_for_unseen(sample, rules):  # distances that are all 0 give no scale for an unseen one
        ends[:, ends[0] == ends[1]] = np.nan
    return around(sample.observed, ends.clip(*sample.metric.bounds))


class DifferenceIntervals:
    """The confidence interval of the difference of any pair in a sample."""

    def __init__(self, sample: MetricSample, resamples: Resamples, rules: RankingRules) -> None:
        self._bounds, self._repeats = sample.metric.bounds, resamples.repeats
        self._lower = self._upper = _widened(sample, resamples, rules)
        if allows_for_unseen(sample, rules):
            unseen = unseen_in_difference(rules.margin)
            self._lower, self._upper = _with_unseen(sample, self._lower, resamples.units, unseen, rules)

    def of(self, a: int, b: int) -> Floats:
        """[low or high, target]"""
        lower, upper = self._lower[:, a] - self._upper[:, b], self._upper[:, a] - self._lower[:, b]
        if spread := self._repeats:
            of_repeats = spread.added_to_pair([a, b], _student_over_normal(spread.freedom_of([a, b])))
            lower, upper = lower + of_repeats, upper + of_repeats
        widest = self._bounds[1] - self._bounds[0]
        return np.concatenate([quantiles(lower, ALPHA / 2), quantiles(upper, 1 - ALPHA / 2)]).clip(-widest, widest)


def _with_unseen(
    sample: MetricSample, draws: Floats, units: Floats, unseen: Unseen, rules: RankingRules
) -> tuple[Floats, Floats]:
    """The draws with an unseen case of the lowest score, and with one of the highest."""
    weights = np.tile(_gamma(unseen.weight, rules.resamples, rules.seed), (len(draws), 1, 1))
    if sample.averages_targets:
        parts = min(len(draws) - 1, INDEPENDENT_TARGETS)
        weights[-1] = _gamma(unseen.weight * parts, rules.resamples, rules.seed) / parts
    shares, extremes = (
        weights / (np.maximum(units, 1)[..., None] + weights),
        extremes_of(sample, unseen.reach)[..., None],
    )
    if sample.metric.definition.combine is geometric_mean_over_cases:
        logs = floored_logs(draws)
        lower, upper = (np.exp(logs + shares * (floored_logs(extreme) - logs)) for extreme in extremes)
    else:
        lower, upper = (draws + shares * (extreme - draws) for extreme in extremes)
    return lower, upper


@lru_cache(maxsize=8)
def _gamma(shape: float, size: int, seed: int) -> Floats:
    """Evenly spaced quantiles in a random order, whose tail varies less with the seed than that of random draws."""
    return np.asarray(gammaincinv(shape, (random_stream(seed, "unseen").permutation(size) + 0.5) / size))


def extremes_of(sample: MetricSample, reach: float) -> Floats:
    """[lowest or highest, target, algorithm]: the metric's bounds, or where it has none, scores beyond those seen."""
    bounds = np.array(sample.metric.bounds)[:, None, None]
    if np.isfinite(bounds).all():
        return np.broadcast_to(bounds, (2, *sample.observed.shape))
    values, places = single_runs(sample).values, repeat_places(sample)
    seen = np.array([[rule.reduce(values[runs], axis=(0, 1)) for runs in places] for rule in (np.fmin, np.fmax)])
    least, most = np.where(np.isfinite(bounds), bounds, seen.transpose(0, 2, 1))
    extremes = np.array([most - reach * (most - least), least + reach * (most - least)])
    extremes[0] = np.where(least >= 0, extremes[0].clip(min=0), extremes[0])
    if sample.metric.sign > 0:  # a score that fairmark does not know, such as an accuracy, is then taken for a share
        extremes = np.where((least >= 0) & (most <= 1), np.array([0, 1])[:, None, None], extremes)
    extremes = np.where(np.isfinite(bounds), bounds, extremes)
    return np.array([list(with_overall(sample.scores.targets, end).values()) for end in extremes])


def _widened(sample: MetricSample, resamples: Resamples, rules: RankingRules) -> Floats:
    """Each target is spread by its own number of units, and `all` follows them."""
    wide = over_the_same_targets(sample, widen(sample.observed, resamples.of_cases, resamples.units, rules))
    wide[sample.units_counted < 2] = np.nan
    return wide


def widen(observed: Floats, draws: Floats, units: Floats, rules: RankingRules) -> Floats:
    """Resamples of few units vary too little, so spread them out as Student's t would."""
    n = np.maximum(units, 2)
    factor = np.ones(n.shape) if rules.interval == "percentile" else np.sqrt(n / (n - 1)) * _student_over_normal(n - 1)
    wide = draws - observed[..., None]
    wide *= factor[..., None]
    wide += observed[..., None]
    return wide


def _student_over_normal(freedom: Floats) -> Floats:
    return np.asarray(stdtrit(freedom, 1 - ALPHA / 2) / ndtri(1 - ALPHA / 2))


def around(observed: Floats, ends: Floats) -> Floats:
    """The ends, widened where rounding would leave the observed value outside them."""
    return np.array([np.minimum(ends[0], observed), np.maximum(ends[1], observed)])


def quantiles(draws: Floats, *shares: float) -> Floats:
    """[share, row], as np.nanquantile along each row, but many times faster."""
    ordered = np.sort(draws, axis=1)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    places, rows = np.array([share * last for share in shares]), np.arange(len(draws))
    below = places.astype(int)
    lower, upper = ordered[rows, below], ordered[rows, np.minimum(below + 1, last)]
    return lower + (places - below) * (upper - lower)
