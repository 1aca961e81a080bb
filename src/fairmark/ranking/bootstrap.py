"""The paired bootstrap over cases.

Each resample draws as many units as there are, with replacement. The same resample is used for every algorithm, target
and metric, and the whole ranking is computed again from it. That gives these columns:

| Column | Meaning |
|---|---|
| `low`, `high` | The 95% confidence interval of the value. |
| `rank_low`, `rank_high` | The range of ranks that holds the middle 95% of the resamples. |
| `win_share` | The share of resamples that the algorithm wins, within `--tie`. A shared win counts for each winner. |
| `tau` | The mean of Kendall's tau-b between each resample's ranking and the real one. |

The last four describe how stable the ranking is. They are not tests, and they are not corrected for a small number of
units or a large number of pairs.

A resample that has no case of a rare target is left out of that target's figures, and `all` uses the target's real
value in that resample. A target with only one unit shows no variation of its own, so it drops out of `all` instead,
which widens that interval. A warning names the targets that have fewer than 5 units. Published means have no interval.

**Means over words.** A resample of the images loses many rare words and repeats the others. That would bias a mean over
words, and hide how little is known about a word with one image. So annotation's pooled metrics are not computed again.
Instead, each unit has an *influence*: how much the value falls without that unit, as in the jackknife. A unit that is
drawn k times moves the value by k - 1 times its influence.

- The interval is for the average score of test sets of this size, since precision, `map` and `n_plus` depend on that
  size.
- A single word has no interval if fewer than 10 images carry it. Its precision has none if it is never predicted.
- With more than 2,000 groups, a group's influence is the sum of the influences of its images.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fairmark.core.arrays import Floats, Ints
from fairmark.core.combine import divide
from fairmark.core.jackknife import by_jackknife
from fairmark.core.ranking_rules import RankingRules
from fairmark.core.tallies import FEWEST_CARRIERS, OfTallies, tallied
from fairmark.ranking.jackknife import JackknifeResamples
from fairmark.ranking.repeats import OverRepeats, RepeatSpread, has_repeats, single_runs
from fairmark.ranking.sample import MetricSample

BATCH = 2**21  # weights held at a time
_CACHED = 2**15  # weights drawn at a time, which stay in the processor's cache
_MOST_GROUPS = 2_000  # that are left out one by one; more are small, and a group's influence is that of its cases


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """A new stream for each use, so that a table's numbers do not depend on which other tables were asked for."""
    return np.random.default_rng([seed, *purpose.encode(errors="replace")])


def case_weights(sample: MetricSample, rules: RankingRules) -> Iterable[Floats]:
    """[resample, case], a batch at a time: how often each case is drawn."""
    if rules.resamples * len(sample.units) <= BATCH:
        return _kept_weights(tuple(sample.units.tolist()), rules.resamples, rules.seed)
    return _weights(sample.units, rules.resamples, rules.seed)


@lru_cache(maxsize=1)
def _kept_weights(units: tuple[int, ...], resamples: int, seed: int) -> list[Floats]:
    """Cached, since each metric in turn needs the same weights."""
    return list(_weights(np.array(units), resamples, seed))


def _weights(units: Ints, resamples: int, seed: int) -> Iterator[Floats]:
    random, count = random_stream(seed, "bootstrap"), int(units.max()) + 1
    step = max(2, BATCH // len(units))
    for first in range(0, resamples, step):
        rows = min(step, resamples - first)
        weights = np.empty((rows, len(units)))
        for part in np.array_split(weights, min(rows, -(-weights.size // _CACHED))):
            drawn = random.integers(count, size=(len(part), count))
            if len(part) > 1:
                drawn += count * np.arange(len(part))[:, None]
            part[:] = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).take(units, 1)
        weights.flags.writeable = False
        yield weights


@dataclass(frozen=True, eq=False)
class Resamples:
    """The bootstrap's values. Every algorithm and target is resampled with the same weights."""

    of_cases: Floats  # [target, algorithm, resample]
    units: Floats  # [target, algorithm]: the effective number that each value rests on
    repeats: RepeatSpread | None = None

    @cached_property
    def whole(self) -> Floats:
        """The resamples with the variation between repeats added."""
        return self.of_cases if self.repeats is None else self.of_cases + self.repeats.added(self.repeats.t_factors)


def resample(sample: MetricSample, rules: RankingRules) -> Resamples | None:
    return resample_together([sample], rules)[0]


def resample_together(samples: Sequence[MetricSample], rules: RankingRules) -> list[Resamples | None]:
    """Resample one group's samples. The weights are drawn once for all, and all the draws are held at once."""
    evaluators: dict[MetricSample, MetricSample | Linearised | JackknifeResamples] = {}
    for sample in samples:
        if sample.scores.per_case and sample.metric.definition.resamples and sample.unit_count > 1:
            runs, rule = single_runs(sample), tallied(sample.metric)
            if by_jackknife(sample.metric):
                evaluators[sample] = JackknifeResamples(runs)
            else:
                evaluators[sample] = Linearised(runs, rule) if rule else runs
    batches: dict[MetricSample, list[Floats]] = {sample: [] for sample in evaluators}
    for weights in case_weights(samples[0], rules) if batches else ():
        for sample, evaluator in evaluators.items():
            batches[sample].append(evaluator.evaluate(weights))
    return [_joined(s, batches[s], evaluators[s].effective_units, rules) if s in batches else None for s in samples]


def _joined(sample: MetricSample, batches: list[Floats], units: Floats, rules: RankingRules) -> Resamples:
    draws = over_the_same_targets(single_runs(sample), np.concatenate(batches, axis=2) if batches[1:] else batches[0])
    if not isinstance(sample, OverRepeats):
        return Resamples(draws, units)
    units = sample.mean(units, axis=1)
    streams = [random_stream(rules.seed, f"repeats of {name}") for name in sample.scores.algorithms]
    spread = RepeatSpread.of(sample, draws, units, streams) if has_repeats(sample) else None
    return Resamples(sample.mean(draws, axis=1), units, spread)


def over_the_same_targets(sample: MetricSample, draws: Floats) -> Floats:
    """Where a resample holds no case of a rare target, `all` keeps that target's value, and stays the same quantity.

    A target with one unit does drop out. Its variation is unknown, and keeping it would treat it as certain.
    """
    if sample.averages_targets:
        sums, counts = np.zeros((2, *draws.shape[1:]))
        for drawn, value, units in zip(draws[:-1], sample.observed, sample.units_counted, strict=False):
            kept = np.where(np.isnan(drawn) & (units > 1)[:, None], value[:, None], drawn)
            sums += np.nan_to_num(kept)
            counts += ~np.isnan(kept)
        draws[-1] = divide(sums, counts)
    return draws


class Linearised:
    """Resamples of a value over many small targets (`core.tallies.OfTallies`), from the jackknife.

    A unit that is drawn k times moves the value by k - 1 times its influence.
    """

    def __init__(self, sample: MetricSample, rule: OfTallies) -> None:
        self._sample = sample
        self._changes, self._centres = [], sample.observed.copy()
        self.effective_units = np.empty(sample.observed.shape)
        for a, algorithm in enumerate(sample.scores.algorithms):
            influence = rule.influence(sample.scores, algorithm, sample.metric, sample.attempted[a])
            is_grouped = sample.unit_count < len(sample.units) and sample.unit_count <= _MOST_GROUPS
            self._changes.append(self._of_groups(a) if is_grouped else influence.changes)
            self._centres[:-1, a][influence.carriers[:-1] < FEWEST_CARRIERS] = np.nan
            self.effective_units[:, a] = self._units(a, influence.sizes[:-1])

    def evaluate(self, weights: Floats) -> Floats:
        """[target, algorithm, resample]"""
        surplus = np.ascontiguousarray(weights.T - 1)
        return self._centres[..., None] + np.stack([changes @ surplus for changes in self._changes], axis=1)

    def _units(self, a: int, sizes: Ints) -> Floats:
        """[target]. A word rests on the images of which it is a share, and `all` gives each word the same weight."""
        sample = self._sample
        units = sample.count_units(sample.attempted[a])
        words = np.minimum(sizes, np.maximum(sizes * units / max(1, sample.attempted[a].sum()), np.minimum(units, 2)))
        known = words[words > 0]
        return np.append(words, min(units, len(known) ** 2 / (1 / known).sum()) if len(known) else units)

    def _of_groups(self, a: int) -> Any:
        """A group's cases are drawn together, so its first can stand for it."""
        from scipy import sparse

        sample = self._sample
        without = np.hstack(
            [sample.evaluate_one(a, (sample.units != unit)[None] * 1.0) for unit in range(sample.unit_count)]
        )
        changes = np.nan_to_num(sample.observed[:, a, None] - without)
        firsts = np.unique(sample.units, return_index=True)[1]
        places = sparse.csr_array(
            (np.ones(len(firsts)), (range(len(firsts)), firsts)), (len(firsts), len(sample.units))
        )
        return sparse.csr_array(changes) @ places
