"""A gap must pass two tests at 5%, each corrected for all algorithms, columns and subgroups.

1. The subgroups are shuffled among the units, and the most extreme gap of each shuffle is kept (Westfall and Young,
   1993). This is exact if the subgroups do not matter, however skewed the scores are. Pooled metrics are computed again
   in each subgroup, for 999 shuffles, or 199 for boxes and annotation.
2. Welch's t test uses the bootstrap's standard error, with Bonferroni's correction. It guards against a subgroup whose
   scores only vary more than the others.

The gap's confidence interval is the wider of the two.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.combine import ALL, divide, mean_of_known
from fairmark.core.jackknife import by_jackknife
from fairmark.core.ranking_rules import ALPHA, RankingRules
from fairmark.core.tallies import tallied
from fairmark.ranking.bootstrap import BATCH, case_weights, random_stream
from fairmark.ranking.repeats import mean_over_repeats, repeat_places, single_runs, variance_of
from fairmark.ranking.sample import MetricSample, less

Look = tuple[Ints, int]  # each case's subgroup in one column, -1 where it is unknown; and the one that is looked at
_RESAMPLES = 200  # for a standard error


@dataclass(frozen=True, eq=False)
class Gaps:
    """By look and algorithm. Where there is no gap, all are NaN."""

    value: Floats
    half_width: Floats  # of intervals that hold together 95% of the time
    p: Floats


def shuffles_for(sample: MetricSample, rules: RankingRules) -> int:
    """With the real assignment, a multiple of 20. A pooled metric is costly to compute again."""
    if by_jackknife(sample.metric) or tallied(sample.metric):
        return 199
    return 999 if sample.metric.pooled else max(rules.resamples, 1000) // 20 * 20 - 1


def find_gaps(sample: MetricSample, looks: Sequence[Look], rules: RankingRules) -> Gaps:
    each, places = single_runs(sample), repeat_places(sample)
    batches = [
        np.array([_gaps(each, codes[donors], level, 1.0) for codes, level in looks])
        for donors in _shuffles(sample.units, shuffles_for(sample, rules), rules.seed)
    ]
    by_run = np.concatenate(batches, axis=2)  # [look, run, shuffle], of which the first is the real assignment
    gaps = mean_over_repeats(by_run, places, axis=1)
    value, widening = gaps[..., 0], np.stack([_for_runs(by_run[:, runs]) for runs in places], axis=1)

    # Each look is scaled by its own tail, or the failures in small subgroups would set the bar for all.
    sizes = np.nan_to_num(np.abs(gaps)) / widening
    scale = np.sort(sizes, axis=2)[..., -max(10, sizes.shape[2] // 100) :].mean(axis=2)
    scaled = np.nan_to_num(divide(sizes, np.broadcast_to(scale[..., None], sizes.shape)))
    largest = np.sort(scaled.max(axis=(0, 1)))
    p = 1 - largest.searchsorted(scaled[..., 0] * (1 - 1e-9)) / len(largest)
    half_width = largest[-1 - round(ALPHA * len(largest))] * scale * widening[..., 0]

    tests = max(1, int((~np.isnan(value)).sum()))
    error, freedom = _standard_errors(sample, looks, rules)
    t = np.abs(value) / np.maximum(error, 1e-300)
    p = np.maximum(p, 2 * stdtr(freedom, -t) * tests).clip(max=1)
    half_width = np.maximum(half_width, error * stdtrit(freedom, 1 - ALPHA / 2 / tests))
    return Gaps(value, half_width, np.round(p, 12))


def _sides(codes: Ints, level: int) -> tuple[Flags, Flags]:
    """The cases inside the subgroup, and those known to be outside."""
    return codes == level, (codes != level) & (codes >= 0)


def _gaps(each: MetricSample, codes: Ints, level: int, weights: Floats | float) -> Floats:
    """[run, weighting]. A mean over targets is taken over those that both sides have."""
    inside, outside = (each.evaluate(np.asarray(side * weights, float)) for side in _sides(codes, level))
    gaps = less(inside, outside)
    return mean_of_known(gaps[:-1], axis=0) if each.averages_targets else gaps[each.targets.index(ALL)]


def _shuffles(units: Ints, shuffles: int, seed: int) -> Iterator[Ints]:
    """[shuffle, case]: the case whose subgroups each takes. A unit's cases take those of one other unit's."""
    yield np.arange(len(units))[None]
    random, sizes, step = random_stream(seed, "subgroups"), np.bincount(units), max(2, BATCH // len(units))
    order, starts = units.argsort(kind="stable"), sizes.cumsum() - sizes
    within = order.argsort() - starts[units]
    for first in range(0, shuffles, step):
        rows = min(step, shuffles - first)
        donors = random.permuted(np.tile(np.arange(len(sizes)), (rows, 1)), axis=1)[:, units]
        if len(sizes) == len(units):
            yield order[donors]
        else:
            mixed = (units + random.random(donors.shape)).argsort(axis=1)
            yield np.take_along_axis(mixed, starts[donors] + within % sizes[donors], axis=1)


def _for_runs(gaps: Floats) -> Floats:
    """[look, shuffle], from one algorithm's gaps[look, run, shuffle]: how much more uncertain the runs make a gap."""
    if (runs := gaps.shape[1]) < 2:
        return np.ones(gaps[:, 0].shape)
    means = mean_of_known(gaps, axis=1)
    of_runs = mean_of_known(np.square(gaps - means[:, None]), axis=1) / (runs - 1)
    of_cases, noise = (mean_of_known(variance, axis=1)[:, None] for variance in (np.square(means), of_runs))
    added = (of_runs * (stdtrit(runs - 1, ALPHA / 2) / ndtri(ALPHA / 2)) ** 2 - noise).clip(min=0)
    return np.sqrt(1 + np.nan_to_num(divide(added, np.broadcast_to(of_cases, added.shape))))


def _standard_errors(sample: MetricSample, looks: Sequence[Look], rules: RankingRules) -> tuple[Floats, Floats]:
    """[look, algorithm], with the degrees of freedom of the smaller side."""
    each, places = single_runs(sample), repeat_places(sample)
    batches = [
        np.array([_gaps(each, codes[None], level, weights) for codes, level in looks])
        for weights in case_weights(sample, replace(rules, resamples=_RESAMPLES))
    ]
    by_run, counted = np.concatenate(batches, axis=2), sample.counted[sample.targets.index(ALL)]
    draws = mean_over_repeats(by_run, places, axis=1)
    sides = np.array([_sides(codes, level) for codes, level in looks])
    units = sample.count_units(sides[:, :, None] & counted).min(axis=1).astype(float)
    return np.sqrt(variance_of(draws, units)), np.maximum(units - 1, 1)
