"""The difference that is reported for a pair is always the quantity that was tested.

| Options | Test | `difference`, `low` and `high` |
|---|---|---|
| Default, `--scheme median` or `rank-then-mean` | Randomisation | The difference in the ranked value |
| `--scheme test-then-rank` | Randomisation of the signed ranks | The Hodges-Lehmann estimate, with its usual interval |
| `--test wilcoxon` | SciPy's signed-rank test | The Hodges-Lehmann estimate, with its usual interval |
| `--test t` | SciPy's paired t test | The mean of the units' differences, with Student's interval |

The last three treat each unit's mean difference as one observation, and do not allow for unseen cases.

The Hodges-Lehmann estimate is the difference "in a typical case". It is the median of the means of all pairs of
non-zero differences. It can favour the algorithm with the worse mean, and the verdict then says so. If ties would make
it 0, it is the median size of the differences times their rank-biserial correlation.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.combine import OfOrder, divide, floored_logs, geometric_mean_over_cases, mean_over_cases
from fairmark.core.ranking_rules import RankingRules
from fairmark.ranking import classical, randomisation, slopes
from fairmark.ranking.bootstrap import Resamples, resample
from fairmark.ranking.classical import signed_ranks
from fairmark.ranking.intervals import DifferenceIntervals, around
from fairmark.ranking.repeats import has_repeats, repeat_places, single_runs, variance_of
from fairmark.ranking.sample import MetricSample, less
from fairmark.ranking.schemes import RELATIVE, unit_means
from fairmark.ranking.shared_terms import SharedTerms

Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class PairMethod:
    """How a contest's pairs are compared."""

    sample: MetricSample  # whose values are compared
    scheme: str  # that made those values
    test: str  # of the pairs in which neither has repeats
    # The difference of the sample's values; the mean of the units' differences; or their Hodges-Lehmann estimate.
    estimate: Literal["value", "mean", "shift"]

    @classmethod
    def of(cls, scored: MetricSample, ranked: MetricSample, scheme: str, rules: RankingRules) -> PairMethod:
        if has_repeats(scored) and scheme in RELATIVE:
            return cls(scored, "mean", "randomisation", "value")
        if rules.test == "delong" and slopes.takes_delong(scored.metric) and not has_repeats(scored):
            return cls(ranked, scheme, "delong", "value")
        is_classical = rules.test in ("wilcoxon", "t") and not (scored.metric.pooled or has_repeats(scored))
        test = rules.test if is_classical else "randomisation"
        if scheme == "test-then-rank":  # a difference of counts of wins is too coarse for an interval
            return cls(scored, "mean", test, "mean" if test == "t" else "shift")
        if test == "randomisation":
            return cls(ranked, scheme, test, "value")
        sample, scheme = (scored, "mean") if scheme == "median" else (ranked, scheme)
        return cls(sample, scheme, test, "mean" if test == "t" else "shift")

    @property
    def on_logs(self) -> bool:
        """Two geometric means differ as the means of the logarithms do, so those are what a test compares."""
        return self.sample.metric.definition.combine is geometric_mean_over_cases and not self.sample.averages_targets


@dataclass(frozen=True, eq=False)
class Outcome:
    """Of one pair's test, by target."""

    cases: Ints
    units: Ints
    value: Floats  # the difference; for a shift, which is costly and waits, the sum of the signed ranks
    p: Floats | None = None
    mostly_repeats: Flags | None = None  # whether they bring more uncertainty than the cases; None without any


class Differences:
    """Holm's correction needs the test of every pair. An interval is worked out only if it is asked for."""

    def __init__(self, method: PairMethod, resamples: Resamples | None, wanted: Flags, rules: RankingRules) -> None:
        """Only the `wanted` targets are sure to get their p."""
        self._wanted = wanted
        self._method, self._sample, self._resamples, self._rules = method, method.sample, resamples, rules
        self._ends: dict[Pair, Floats] = {}

    def tested(self, pairs: Sequence[Pair], family: int) -> list[Outcome]:
        """`family` counts all the pairs that are tested. Pairs whose statistic is a sum are randomised together."""
        found, terms, others = list(map(self._observed, pairs)), {}, []
        for row, pair in enumerate(pairs):
            if found[row].p is not None:
                continue
            if self._method.estimate == "shift":
                terms[row] = signed_ranks(self._by_unit(pair))
            elif self._is_a_sum(pair):
                terms[row] = self._sample.by_unit(_known(self._by_case(pair)))
            elif slopes.is_tested_by_slopes(self._sample):
                terms[row] = slopes.unit_terms(single_runs(self._sample.pair(*pair)), found[row].value)
            else:
                others.append(row)
        for row in others:
            p = randomisation.of_statistic(self._exchangeable(pairs[row]), self._wanted, family, self._rules)
            found[row] = replace(found[row], p=p)
        if terms:
            is_plain = self._method.estimate != "shift" and not (self._sample.metric.pooled or self._method.on_logs)
            shared = self._shared_terms([pairs[row] for row in terms]) if is_plain else None
            tested = randomisation.of_sums(np.concatenate(list(terms.values())), family, self._rules, shared)
            for row, p in zip(terms, tested.reshape(len(terms), -1), strict=True):
                found[row] = replace(found[row], p=p)
        return found

    def estimate(self, pair: Pair, outcome: Outcome, t: int) -> classical.Estimate:
        """On one target."""
        if self._method.estimate != "value":
            row = unit_means(self._sample, self._by_case(pair)[t])
            return classical.mean(row) if self._method.estimate == "mean" else classical.shift(row)
        if pair not in self._ends:
            sample, places = self._on_common_ground(pair)
            intervals = self._intervals if sample is self._sample else self._intervals_of(sample)
            ends = intervals.of(*places) if intervals else np.full((2, len(outcome.value)), np.nan)
            self._ends[pair] = around(outcome.value, ends)
        low, high = self._ends[pair][:, t].tolist()
        return float(outcome.value[t]), low, high

    def complete(self, pairs: Sequence[Pair], outcomes: Sequence[Outcome]) -> None:
        """Work out every interval, and free the resamples, which a ranking of many metrics could not hold for all."""
        if self._resamples:
            for pair, outcome in zip(pairs, outcomes, strict=True):
                self.estimate(pair, outcome, 0)
            self._resamples = self._intervals = None

    @cached_property
    def _intervals(self) -> DifferenceIntervals | None:
        return DifferenceIntervals(self._sample, self._resamples, self._rules) if self._resamples else None

    def _intervals_of(self, sample: MetricSample) -> DifferenceIntervals | None:
        resamples = resample(sample, self._rules)
        return DifferenceIntervals(sample, resamples, self._rules) if resamples else None

    def _on_common_ground(self, pair: Pair) -> tuple[MetricSample, Pair]:
        """A sample in which the two have skipped the same, and their places in it."""
        sample, (a, b) = self._sample, pair
        is_alike = self._method.scheme in RELATIVE or np.array_equal(sample.skipped[a], sample.skipped[b])
        return (sample, pair) if is_alike else (sample.pair(a, b), (0, 1))

    def _exchangeable(self, pair: Pair) -> MetricSample:
        both, rule = single_runs(self._sample.pair(*pair)), self._sample.metric.definition.combine
        return replace(both, scores=rule.on_one_scale(both.scores)) if isinstance(rule, OfOrder) else both

    def _observed(self, pair: Pair) -> Outcome:
        """With p, unless that takes a randomisation."""
        method = self._method
        if method.estimate != "value":
            by_case = self._by_case(pair)
            rows, counted = unit_means(self._sample, by_case), ~np.isnan(by_case)
            value = np.array([classical.mean(row)[0] for row in rows]) if method.estimate == "mean" else None
            p = None if method.test == "randomisation" else np.array([classical.p_value(method.test, r) for r in rows])
            value = signed_ranks(rows).sum(axis=1) if value is None else value
            return Outcome(counted.sum(axis=1), self._sample.count_units(counted), value, p)
        sample, (a, b) = self._on_common_ground(pair)
        value = less(sample.observed[:, a], sample.observed[:, b])
        # A case on which one side rightly has no value still tells the two apart.
        join = np.logical_and if method.scheme in RELATIVE or sample.metric.pooled else np.logical_or
        counted = join(sample.counted[:, a], sample.counted[:, b])
        found = Outcome(counted.sum(axis=1), sample.count_units(counted), value)
        if method.test == "delong":
            p, self._ends[pair] = slopes.delong(single_runs(sample.pair(a, b)), value)
            return replace(found, p=p)
        if not has_repeats(sample) or len((places := repeat_places(sample))[a]) + len(places[b]) == 2:
            return found
        differing = found.units if sample.metric.pooled else self._sample.count_units(_known(self._by_case(pair)) != 0)
        resamples = self._resamples if sample is self._sample else resample(sample, self._rules)
        return _with_repeats(found, resamples, [a, b], differing)

    def _shared_terms(self, pairs: Sequence[Pair]) -> SharedTerms:
        """Each algorithm's own terms. Where two have values for the same cases, a pair's are their difference."""
        targets = np.arange(len(self._sample.targets))
        own = np.array([self._sample.by_unit(_known(self._with_overall(values.T))) for values in self._sample.values])
        first, second = ((side[:, None] * len(targets) + targets).ravel() for side in np.transpose(pairs))
        return SharedTerms((own - own.mean(axis=0)).reshape(-1, own.shape[2]), first, second)

    def _is_a_sum(self, pair: Pair) -> bool:
        """Two means differ by a sum over the cases only if they rest on the same ones."""
        sample, (a, b) = self._sample, pair
        lopsided = (np.isnan(sample.values[a]) != np.isnan(sample.values[b])) & ~sample.skipped[a] & ~sample.skipped[b]
        is_mean = sample.metric.definition.combine is mean_over_cases or self._method.on_logs
        return is_mean and (self._method.scheme in RELATIVE or not lopsided.any())

    def _by_unit(self, pair: Pair) -> Floats:
        return unit_means(self._sample, self._by_case(pair))

    def _by_case(self, pair: Pair) -> Floats:
        """[target, case]. A case's difference at `all` is weighted so that their mean is the difference at `all`."""
        sample, rows = self._sample, list(pair)
        values = sample.values[rows]
        if self._method.scheme not in RELATIVE:  # those schemes have filled in such values already
            values = np.where(np.isnan(values).all(axis=0), np.nan, sample.comparable_values[rows])
        return self._with_overall(less(*(floored_logs(values) if self._method.on_logs else values)).T)

    def _with_overall(self, differences: Floats) -> Floats:
        if not self._sample.averages_targets:
            return differences
        known = ~np.isnan(differences)
        if known.all():
            return np.vstack([differences, differences.sum(axis=0) / len(differences)])
        counts, counted = known.sum(axis=1, keepdims=True), known.any(axis=0)
        shares = np.nansum(differences * divide(np.full(counts.shape, counted.sum()), counts), axis=0)
        return np.vstack([differences, np.where(counted, shares / max(1, np.count_nonzero(counts)), np.nan)])


def _known(values: Floats) -> Floats:
    """With 0 for NaN, in a fraction of the time of np.nan_to_num."""
    return np.where(np.isnan(values), 0, values)


def _with_repeats(found: Outcome, resamples: Resamples | None, pair: list[int], differing: Ints) -> Outcome:
    """Exchanging answers case by case would compare the trained models at hand, and not the algorithms."""
    if resamples is None or resamples.repeats is None:
        return replace(found, p=np.ones(len(found.value)), mostly_repeats=np.zeros(len(found.value), bool))
    spread, units = resamples.repeats, resamples.units[:, pair].min(axis=1)
    of_cases = variance_of(resamples.of_cases[:, pair[0]] - resamples.of_cases[:, pair[1]], units)
    # However well the repeats agree, the few units that may differ can tell no more than their signs.
    p = np.maximum(spread.test(pair, found.value, of_cases, units), 2.0 ** np.clip(1 - differing, -1000, 0))
    return replace(found, p=p, mostly_repeats=(spread.variance - spread.noise)[:, pair].sum(axis=1) > of_cases)
