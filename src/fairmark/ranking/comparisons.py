"""Pairs of algorithms: the difference, its interval, and whether it is more than chance."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from fairmark.core.arrays import Floats, Ints
from fairmark.core.combine import ALL, divide, floored_logs, geometric_mean_over_cases, mean_over_cases
from fairmark.ranking import randomisation
from fairmark.ranking.bootstrap import BATCH, resample
from fairmark.ranking.intervals import around, interval_draws, quantiles
from fairmark.ranking.rules import ALPHA, Rules
from fairmark.ranking.sample import ROUNDING, Sample, less
from fairmark.ranking.schemes import RELATIVE, unit_means
from fairmark.ranking.signed_ranks import signed_ranks

POWER = 0.8  # of the study that `n_needed` describes

Pair = tuple[int, int]


@dataclass(frozen=True)
class Comparison:
    """But for the last, the fields are the columns of `comparisons.csv`."""

    algorithm: str
    rival: str
    difference: float  # the algorithm's value less the rival's, on the cases that both have
    low: float | None
    high: float | None
    n: int
    p: float
    p_holm: float
    better: str | None  # the one that the test finds better
    n_needed: int | None  # roughly how many units would tell them apart, were the difference to stay
    unresolved: bool  # no exchange that was drawn came near, so the real p is smaller still


@dataclass(frozen=True, eq=False)
class _Difference:
    """Of one pair, by target."""

    value: Floats
    ends: Floats  # [low or high, target]
    cases: Ints
    units: Ints


def holm(p: Floats) -> Floats:
    order = p.argsort(kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def test_for(sample: Sample, rules: Rules) -> str:
    return "randomisation" if sample.metric.pooled else rules.test


class Comparer:
    """Compares pairs on every target of a sample. Holm's correction runs over the pairs of one target."""

    def __init__(self, sample: Sample, draws: Floats | None, scheme: str, rules: Rules) -> None:
        self._sample, self._scheme, self._rules = sample, scheme, rules
        self._draws = None if draws is None else interval_draws(sample, draws, rules)

    def compare(self, pairs: Sequence[Pair]) -> dict[str, list[Comparison]]:
        differences = [self._difference(pair) for pair in pairs]
        p, leanings = np.empty((2, len(pairs), len(self._sample.targets)))
        step = max(1, 2 * BATCH // self._sample.counted[:, 0].size)
        for first in range(0, len(pairs), step):
            part = slice(first, first + step)
            p[part], leanings[part] = self._test(pairs[part], differences[part], len(pairs))
        return {
            target: list(self._family(t, pairs, differences, p[:, t], leanings[:, t]))
            for t, target in enumerate(self._sample.targets)
        }

    def _difference(self, pair: Pair) -> _Difference:
        sample, draws, (a, b) = self._sample, self._draws, pair
        if self._scheme not in RELATIVE and not np.array_equal(sample.skipped[a], sample.skipped[b]):
            sample, (a, b) = sample.pair(a, b), (0, 1)
            draws = resample(sample, self._rules)
            draws = None if draws is None else interval_draws(sample, draws, self._rules)
        value = less(sample.observed[:, a], sample.observed[:, b])
        counted, ends = sample.counted[:, a] & sample.counted[:, b], np.full((2, len(value)), np.nan)
        if draws is not None:
            low, high = sample.metric.bounds
            ends = quantiles(draws[:, a] - draws[:, b], ALPHA / 2, 1 - ALPHA / 2)
            ends = around(value, ends.clip(low - high, high - low))
        return _Difference(value, ends, counted.sum(axis=1), sample.count_units(counted))

    def _test(self, pairs: Sequence[Pair], differences: Sequence[_Difference], family: int) -> tuple[Floats, Floats]:
        """[pair, target]: p, and a number whose sign says which way the test leans."""
        sample, rules = self._sample, self._rules
        leanings = np.array([difference.value for difference in differences])
        if test_for(sample, rules) != "randomisation":
            results = [[_classical(rules.test, row) for row in unit_means(sample, self._by_case(x))] for x in pairs]
            p, leanings = np.moveaxis(np.array(results), 2, 0)
            return p, leanings
        p, terms = np.empty_like(leanings), {}
        for row, pair in enumerate(pairs):
            if self._scheme == "test-then-rank":
                terms[row] = self._with_overall(signed_ranks(unit_means(sample, self._by_target(pair))))
                leanings[row] = terms[row].sum(axis=1)
            elif self._is_a_sum(pair):
                terms[row] = sample.by_unit(np.nan_to_num(self._by_case(pair)))
            else:
                p[row] = randomisation.of_statistic(sample.pair(*pair), family, rules)
        if terms:
            found = randomisation.of_sums(np.concatenate(list(terms.values())), family, rules)
            p[list(terms)] = found.reshape(len(terms), -1)
        return p, leanings

    def _is_a_sum(self, pair: Pair) -> bool:
        """Two means differ by a sum over the cases only if they rest on the same ones."""
        sample, (a, b) = self._sample, pair
        lopsided = (np.isnan(sample.values[a]) != np.isnan(sample.values[b])) & ~sample.skipped[a] & ~sample.skipped[b]
        is_mean = sample.metric.definition.combine is mean_over_cases or self._on_logs
        return is_mean and (self._scheme in RELATIVE or not lopsided.any())

    @property
    def _on_logs(self) -> bool:
        """Two geometric means differ as the means of the logarithms do, so those are what a test compares."""
        sample = self._sample
        geometric = sample.metric.definition.combine is geometric_mean_over_cases
        return geometric and self._scheme == "mean" and not sample.averages_targets

    def _by_target(self, pair: Pair) -> Floats:
        values = self._sample.values[list(pair)]
        return less(*(floored_logs(values) if self._on_logs else values)).T

    def _by_case(self, pair: Pair) -> Floats:
        """[target, case]. A case's difference at `all` is weighted so that their mean is the difference at `all`."""
        differences = self._by_target(pair)
        if not self._sample.averages_targets:
            return differences
        known = ~np.isnan(differences)
        counts, counted = known.sum(axis=1, keepdims=True), known.any(axis=0)
        shares = np.nansum(differences * divide(np.full(counts.shape, counted.sum()), counts), axis=0)
        return np.vstack([differences, np.where(counted, shares / max(1, np.count_nonzero(counts)), np.nan)])

    def _with_overall(self, ranks: Floats) -> Floats:
        """Signed ranks at `all`: their sum over the targets, each scaled to weigh the same."""
        if not self._sample.averages_targets:
            return ranks
        return np.vstack([ranks, np.nansum(divide(ranks, np.linalg.norm(ranks, axis=1, keepdims=True)), axis=0)])

    def _family(
        self, t: int, pairs: Sequence[Pair], differences: Sequence[_Difference], p: Floats, leanings: Floats
    ) -> Iterator[Comparison]:
        kept = [row for row, found in enumerate(differences) if found.cases[t] and not math.isnan(found.value[t])]
        if self._scheme in RELATIVE and self._sample.targets[t] == ALL and self._sample.averages_targets:
            # Ranks and wins cannot be taken again on the targets that two entries share.
            kept = [row for row in kept if self._sample.complete[list(pairs[row])].all()]
        names, sign, ordered = self._sample.scores.algorithms, self._sample.metric.sign, np.sort(p[kept])
        floor = 1 / (randomisation.permutations(self._sample.unit_count, len(pairs)) + 1)
        for row, adjusted in zip(kept, holm(p[kept]).tolist(), strict=True):
            found, (a, b) = differences[row], pairs[row]
            value, (low, high) = float(found.value[t]), found.ends[:, t].tolist()
            better = names[a if sign * leanings[row] > 0 else b] if adjusted <= ALPHA else None
            # With more cases the clearer pairs would be settled, and Holm's threshold for this one eased accordingly.
            level = ALPHA / (len(kept) - int(ordered.searchsorted(p[row])))
            # Medians of tied scores can differ in every resample and still never pass, however many cases there are.
            hopeless = not value or found.units[t] < 2 or (self._scheme == "median" and low == high)
            needed = None if better or hopeless else _needed(float(p[row]), int(found.units[t]), level)
            if self._rules.against is None and sign * (value or leanings[row]) < 0:
                a, b, value, low, high = b, a, 0 - value, 0 - high, 0 - low
            ends: tuple[float | None, float | None] = (None, None) if math.isnan(low) else (low, high)
            cases, own = int(found.cases[t]), float(p[row])
            yield Comparison(names[a], names[b], value, *ends, cases, own, adjusted, better, needed, own == floor)


def _classical(test: str, differences: Floats) -> tuple[float, float]:
    from scipy import stats

    differences = differences[~np.isnan(differences)]
    if len(differences) < 2 or not differences.any():
        return 1.0, 0.0
    with warnings.catch_warnings(action="ignore"):  # of few cases or equal differences, which the result shows
        if test == "t" and np.ptp(differences) <= 1e3 * ROUNDING * np.abs(differences).max():
            return 2.0 ** max(1 - len(differences), -1000), float(differences[0])  # no spread, so the signs alone
        if test == "t":
            return float(stats.ttest_1samp(differences, 0).pvalue), float(differences.mean())
        return float(stats.wilcoxon(differences).pvalue), float(signed_ranks(differences).sum())


def _needed(p: float, units: int, level: float) -> int | None:
    """The units at which the test would pass this level four times in five, to two digits.

    Whatever the test, the normal deviate of its p grows as the root of the units.
    """
    if p > 0.999:
        return None
    z = ndtri(1 - level / 2)
    needed = math.ceil(max(units * ((z + ndtri(POWER)) / ndtri(1 - p / 2)) ** 2, math.log2(2 / level), units + 1))
    step = 10 ** max(0, len(str(needed)) - 2)
    return -(-needed // step) * step
