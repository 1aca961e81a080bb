"""The paired bootstrap over cases, and the intervals that come from it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from scipy.special import ndtri, stdtrit

from fairmark.core.combine import Floats, Ints, divide, mean_over_cases
from fairmark.core.tallies import tallied
from fairmark.ranking.rules import ALPHA, Rules
from fairmark.ranking.sample import Sample

BATCH = 2**21  # weights held at a time

# The guard adds this much of a failed case, on average, to a sample taken to hold at least so many cases.
UNSEEN_FAILURES = 0.4
FEWEST_CASES = 100


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """Each use starts afresh, so that a table's figures do not depend on which other tables were asked for."""
    return np.random.default_rng([seed, *purpose.encode()])


def case_weights(sample: Sample, rules: Rules) -> Iterable[Floats]:
    """[resample, case], a batch at a time: how often each case is drawn."""
    if rules.resamples * len(sample.units) <= BATCH:
        return _kept_weights(tuple(sample.units.tolist()), rules.resamples, rules.seed)
    return _weights(sample.units, rules.resamples, rules.seed)


@lru_cache(maxsize=1)
def _kept_weights(units: tuple[int, ...], resamples: int, seed: int) -> list[Floats]:
    """One metric after another asks for the same."""
    return list(_weights(np.array(units), resamples, seed))


def _weights(units: Ints, resamples: int, seed: int) -> Iterator[Floats]:
    random, count = random_stream(seed, "bootstrap"), int(units.max()) + 1
    step = max(2, BATCH // len(units))
    for first in range(0, resamples, step):
        rows = min(step, resamples - first)
        drawn = random.integers(count, size=(rows, count)) + count * np.arange(rows)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(rows, count).astype(float).take(units, 1)
        weights.flags.writeable = False
        yield weights


def resample(sample: Sample, rules: Rules) -> Floats | None:
    """[target, algorithm, resample]. Every algorithm and target gets the same resamples."""
    return resample_together([sample], rules)[0]


def resample_together(samples: Sequence[Sample], rules: Rules) -> list[Floats | None]:
    """Of one group's samples. The weights are drawn once for all, and all the draws are held at once."""
    batches: dict[Sample, list[Floats]] = {
        sample: []
        for sample in samples
        if sample.scores.per_case and sample.metric.definition.resamples and sample.unit_count > 1
    }
    evaluators = {sample: _evaluator(sample) for sample in batches}
    for weights in case_weights(samples[0], rules) if batches else ():
        for sample, own in batches.items():
            own.append(evaluators[sample](weights))
    draws = {sample: np.concatenate(own, axis=2) if own[1:] else own[0] for sample, own in batches.items()}
    return [_over_the_same_targets(sample, draws[sample]) if sample in draws else None for sample in samples]


def _evaluator(sample: Sample) -> Callable[[Floats], Floats]:
    if not (rule := tallied(sample.metric)):
        return sample.evaluate
    from fairmark.ranking.influence import Linearised

    return Linearised(sample, rule).evaluate


def _over_the_same_targets(sample: Sample, draws: Floats) -> Floats:
    """Where a resample holds no case of a rare target, `all` keeps that target's value, and stays the same quantity.

    A target with one unit does drop out. It shows no luck of its own, and to keep it would pass it off as certain.
    """
    if sample.averages_targets:
        sums, counts = np.zeros((2, *draws.shape[1:]))
        for drawn, value, units in zip(draws[:-1], sample.observed, sample.units_counted, strict=False):
            kept = np.where(np.isnan(drawn) & (units > 1)[:, None], value[:, None], drawn)
            sums += np.nan_to_num(kept)
            counts += ~np.isnan(kept)
        draws[-1] = divide(sums, counts)
    return draws


def widened(sample: Sample, draws: Floats, rules: Rules) -> Floats:
    """The resamples for intervals. Each target is spread by its own number of units, and `all` follows them."""
    wide = _over_the_same_targets(sample, widen(sample.observed, draws, sample.units_counted, rules))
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
    for t, drawn in enumerate(widened(sample, draws, rules)):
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
