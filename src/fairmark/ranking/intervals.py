"""The 95% intervals that come from the bootstrap's resamples."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri, stdtrit

from fairmark.core.arrays import Floats, Ints
from fairmark.core.combine import divide, mean_over_cases
from fairmark.core.tallies import tallied
from fairmark.ranking.bootstrap import over_the_same_targets, random_stream
from fairmark.ranking.rules import ALPHA, Rules
from fairmark.ranking.sample import Sample

# The guard adds this much of a failed case, on average, to a sample taken to hold at least so many cases.
UNSEEN_FAILURES = 0.4
FEWEST_CASES = 100


def interval_draws(sample: Sample, draws: Floats, rules: Rules) -> Floats:
    """The resamples for intervals. Each target is spread by its own number of units, and `all` follows them."""
    wide = over_the_same_targets(sample, widen(sample.observed, draws, sample.units_counted, rules))
    wide[sample.units_counted < 2] = np.nan
    return wide


def can_guard(sample: Sample, rules: Rules) -> bool:
    metric = sample.metric
    return rules.interval == "guarded" and metric.definition.combine is mean_over_cases and metric.floor is not None


def value_intervals(sample: Sample, draws: Floats, rules: Rules, *, guard: bool) -> Floats:
    """[low or high, target, algorithm]

    A bootstrap knows only the cases that it has. If 1 case in 50 fails outright, 13% of samples of 100 hold no
    failure, and no resampling of theirs reaches down to the true mean. So for the mean of a metric with a worst
    value, the bad end of the interval comes from resamples that also hold a random fraction of a failed case.
    The good end then takes whatever is left of the 5%.
    """
    metric, cases = sample.metric, sample.counted.sum(axis=2)
    failures = random_stream(rules.seed, "guard").gamma(UNSEEN_FAILURES, size=draws.shape[2])
    ends = np.empty((2, *sample.observed.shape))
    for t, drawn in enumerate(interval_draws(sample, draws, rules)):
        if guard and metric.floor is not None:
            merits = metric.sign * (drawn - metric.floor)
            counted = np.maximum(cases[t], FEWEST_CASES)[:, None]
            bad = quantiles(merits * (counted / (counted + failures)), ALPHA / 2)[0]
            spent = divide((merits < bad[:, None]).sum(axis=1), (~np.isnan(merits)).sum(axis=1))
            good = quantiles(merits, 1 - ALPHA + np.fmin(spent, ALPHA / 2))[0]
            ends[:, t] = metric.floor + metric.sign * np.array([bad, good][:: metric.sign])
        else:
            ends[:, t] = quantiles(drawn, ALPHA / 2, 1 - ALPHA / 2)
    if tallied(metric):  # a word that is never found is not thereby known never to be
        ends[:, :-1][:, ends[0, :-1] == ends[1, :-1]] = np.nan
    return around(sample.observed, ends.clip(*metric.bounds))


def widen(observed: Floats, draws: Floats, units: Ints, rules: Rules) -> Floats:
    """Resamples of few units scatter too little. Spread them as Student's t would."""
    n = np.maximum(units, 2)
    factor = np.sqrt(n / (n - 1)) * stdtrit(n - 1, 1 - ALPHA / 2) / ndtri(1 - ALPHA / 2)
    if rules.interval == "percentile":
        factor = np.ones(n.shape)
    wide = draws - observed[..., None]
    wide *= factor[..., None]
    wide += observed[..., None]
    return wide


def around(observed: Floats, ends: Floats) -> Floats:
    """An interval holds its own value, whatever the rounding."""
    return np.array([np.minimum(ends[0], observed), np.maximum(ends[1], observed)])


def quantiles(draws: Floats, *shares: float | Floats) -> Floats:
    """[share, row], as np.nanquantile along each row, but with a share for each row and many times faster."""
    ordered = np.sort(draws, axis=1)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    places, rows = np.array([share * last for share in shares]), np.arange(len(draws))
    below = places.astype(int)
    lower, upper = ordered[rows, below], ordered[rows, np.minimum(below + 1, last)]
    return lower + (places - below) * (upper - lower)
