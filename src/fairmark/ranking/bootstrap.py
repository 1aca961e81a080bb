"""The paired bootstrap over cases."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from fairmark.core.arrays import Floats, Ints
from fairmark.core.combine import divide
from fairmark.core.tallies import tallied
from fairmark.ranking.rules import Rules
from fairmark.ranking.sample import Sample

BATCH = 2**21  # weights held at a time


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
    return [over_the_same_targets(sample, draws[sample]) if sample in draws else None for sample in samples]


def _evaluator(sample: Sample) -> Callable[[Floats], Floats]:
    if not (rule := tallied(sample.metric)):
        return sample.evaluate
    from fairmark.ranking.influence import Linearised

    return Linearised(sample, rule).evaluate


def over_the_same_targets(sample: Sample, draws: Floats) -> Floats:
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
