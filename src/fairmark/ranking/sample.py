"""One metric's scores within one group: what is resampled, and what is ranked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.combine import ALL, Exchanging, Weighted, divide
from fairmark.core.errors import InputError
from fairmark.core.groups import Group
from fairmark.core.jackknife import Jackknife, by_jackknife
from fairmark.core.limits import MAX_SCORES
from fairmark.core.metric import Metric
from fairmark.core.scores import Scores
from fairmark.core.selection import select
from fairmark.core.status import Status, skipped_targets
from fairmark.ranking.units import unit_numbers

ROUNDING = 1e-12  # of the values' size: two sums of the same numbers differ by less


@dataclass(frozen=True, eq=False)
class MetricSample:
    """A unit is what is drawn or exchanged as one: a case, or the cases of one patient."""

    scores: Scores  # of one metric
    skipped: Flags  # [algorithm, case, target]
    units: Ints  # [case], numbered in order of name, so that the order of rows changes nothing
    targets: tuple[str, ...]  # those that get a value: `all` among them, and whatever a pooled metric's evidence names
    unit_column: str | None  # the stratum that gives the units, unless they are the cases
    # By algorithm and attempted cases. A pair shares them with the sample that it is taken from.
    jackknives: dict[tuple[str, bytes], Jackknife] = field(default_factory=dict, kw_only=True)

    @property
    def metric(self) -> Metric:
        return self.scores.metrics[0]

    @property
    def values(self) -> Floats:
        """[algorithm, case, target]"""
        return self.scores.values[..., 0]

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def attempted(self) -> Flags:
        """[algorithm, case]"""
        return np.asarray(~self.skipped.all(axis=2))

    @cached_property
    def observed(self) -> Floats:
        """[target, algorithm]"""
        values = self.evaluate(np.ones((1, len(self.units))))[..., 0]
        noise = ROUNDING * np.nanmax(np.abs(self.values), axis=(1, 2), initial=0)
        return np.where((np.abs(values) < noise) & (self.metric.bounds[0] < 0), 0, values)  # 0.1 + 0.2 - 0.3 is 0

    @property
    def averages_targets(self) -> bool:
        """Whether the last of the targets is `all`, the mean of the others' values."""
        return not self.metric.pooled and ALL not in self.scores.targets

    def evaluate(self, weights: Floats) -> Floats:
        """[target, algorithm, weighting], with NaN where there is no value."""
        return np.stack([self.evaluate_one(a, weights) for a in range(len(self.skipped))], axis=1)

    def evaluate_one(self, a: int, weights: Floats) -> Floats:
        if self.metric.pooled and not self.attempted[a].all():  # its evidence does not know which cases are left out
            weights = weights * self.attempted[a]
        combined = self.metric.definition.combine(self.scores, self.scores.algorithms[a], self.metric, weights)
        nothing = np.full(len(weights), np.nan)
        return np.array([combined.get(target, nothing) for target in self.targets])

    def jackknife(self, a: int) -> Jackknife:
        rule, name = by_jackknife(self.metric), self.scores.algorithms[a]
        assert rule
        if (key := (name, self.attempted[a].tobytes())) not in self.jackknives:
            self.jackknives[key] = rule.jackknife(self.scores, name, self.metric, self.attempted[a], self.units)
        return self.jackknives[key]

    @cached_property
    def counted(self) -> Flags:
        """[target, algorithm, case]: the cases that each value rests on."""
        if self.metric.pooled:
            return np.broadcast_to(self.attempted, (len(self.targets), *self.attempted.shape))
        known = ~np.isnan(self.values).transpose(2, 0, 1)
        return np.concatenate([known, known.max(axis=0, keepdims=True)]) if self.averages_targets else known

    @cached_property
    def comparable_values(self) -> Floats:
        """The values, with the best where an algorithm rightly leaves out a target for which a rival is penalised.

        This is for whatever compares algorithms case by case, to which a false finding would otherwise be free.
        """
        values, best = self.values, self.metric.definition.best
        rightly_absent = (self.scores.statuses[..., 0] == Status.ABSENT) & ~self.skipped & np.isnan(values)
        return np.where(rightly_absent & ~np.isnan(values).all(axis=0), best, values) if np.isfinite(best) else values

    @cached_property
    def units_counted(self) -> Ints:
        """[target, algorithm]"""
        return self.count_units(self.counted)

    @cached_property
    def effective_units(self) -> Floats:
        """[target, algorithm]: as many units of equal weight as would tell as much (Kish's effective sample size)."""
        sizes = (self.by_unit(self._case_weights(a)) for a in range(len(self.skipped)))
        return np.nan_to_num([divide(row.sum(axis=1) ** 2, np.square(row).sum(axis=1)) for row in sizes]).T

    def _case_weights(self, a: int) -> Floats:
        """[target, case]"""
        weights, combine = self.counted[:, a].astype(float), self.metric.definition.combine
        if isinstance(combine, Weighted):
            sizes = combine.sizes(self.scores, self.scores.algorithms[a], self.metric)
            weights *= [sizes.get(target, np.zeros(len(self.units))) for target in self.targets]
        elif self.averages_targets:
            weights[-1] = np.nansum(divide(weights[:-1], weights[:-1].sum(axis=1, keepdims=True)), axis=0)
        return weights

    def by_unit(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sums over each unit's cases, along the last axis."""
        order = self.units.argsort(kind="stable")
        if self.unit_count == len(order):
            return values[..., order]
        return np.add.reduceat(values[..., order], self.units[order].searchsorted(range(self.unit_count)), axis=-1)

    def count_units(self, cases: Flags) -> Ints:
        return np.count_nonzero(cases if self.unit_count == len(self.units) else self.by_unit(cases), axis=-1)

    @cached_property
    def complete(self) -> Flags:
        """[algorithm]: whether it skipped nothing that another has, and so can be ranked at `all`."""
        has_value = ~self.skipped if self.metric.pooled else ~np.isnan(self.values)
        return np.asarray(~(self.skipped & has_value.any(axis=0)).any(axis=(1, 2)))

    def pair(self, first: int, second: int) -> MetricSample:
        """Two algorithms, on what neither skipped."""
        skipped = self.skipped[[first, second]] | self.skipped[[second, first]]
        if isinstance(self.metric.definition.combine, Exchanging):  # what was made of the evidence is then found again
            scores = select(replace(self.scores, evidence={}), algorithms=[first, second])
            scores = replace(scores, evidence=self.scores.evidence)
        else:
            scores = select(self.scores, algorithms=[first, second])
        pair = replace(self, scores=scores, skipped=skipped)
        return pair.with_values(np.where(skipped, np.nan, pair.values))

    def with_values(self, values: Floats, **definition: Any) -> Self:
        """The same sample with other values, and with these fields of the metric's definition changed."""
        metric = replace(self.metric, definition=replace(self.metric.definition, **definition))
        return replace(self, scores=replace(self.scores, values=values[..., None], metrics=(metric,)))


def less(first: Floats, second: Floats) -> Floats:
    """The difference, or 0 if it is only rounding error, which would be significant if every case had it."""
    difference = first - second
    return np.where(np.abs(difference) <= ROUNDING * np.abs(first), 0, difference)


def samples_of(scores: Scores, group: Group, metrics: Sequence[int], unit: str | None) -> Iterator[MetricSample]:
    """A sample for each metric. All have the same algorithms and cases, so their resamples go together."""
    algorithms, cases = (np.flatnonzero(group.members.any(axis=axis)) for axis in (1, 0))
    members = group.members[algorithms][:, cases]
    unattempted = skipped_targets(scores.statuses)[algorithms][:, cases] | ~members[..., None]
    scores = select(scores, algorithms=algorithms, cases=cases, metrics=metrics)
    scores = replace(scores, pictures=())
    skipped = (scores.statuses == Status.SKIPPED) | unattempted[..., None]
    present = ~skipped.all(axis=(2, 3))
    if not any(metric.pooled for metric in scores.metrics):
        present &= ~np.isnan(scores.values).all(axis=(2, 3))
    if not present.any():
        return
    algorithms, cases = (np.flatnonzero(present.any(axis=axis)) for axis in (1, 0))
    scores, skipped = select(scores, algorithms=algorithms, cases=cases), skipped[algorithms][:, cases]
    units = unit_numbers(scores, unit)
    for m, metric in enumerate(scores.metrics):
        single, left_out = select(scores, metrics=[m]), skipped[..., m]
        if metric.pooled and ALL in scores.targets:  # as where one of several results was not scored by it
            left_out = left_out | left_out[..., scores.targets.index(ALL), None]
        sample = MetricSample(single, left_out, units, _targets(single), unit)
        yield sample.with_values(np.where(left_out, np.nan, sample.values))


def whole_sample(scores: Scores, units: Ints) -> MetricSample:
    """Of the first metric, with every algorithm and case, even those that have no value."""
    scores = replace(select(scores, metrics=[0]), pictures=())
    return MetricSample(scores, scores.statuses[..., 0] == Status.SKIPPED, units, _targets(scores), None)


def _targets(scores: Scores) -> tuple[str, ...]:
    (metric,) = scores.metrics
    if not metric.pooled:
        return tuple(dict.fromkeys([*scores.targets, ALL]))
    combined = (metric.over(scores, algorithm) for algorithm in scores.algorithms)
    targets = tuple(dict.fromkeys(target for by_target in combined for target in by_target))
    if len(targets) * len(scores.cases) > MAX_SCORES:
        sizes = f"{len(scores.cases):,} cases by {len(targets) - 1:,} targets"
        raise InputError(f"{sizes} are past a ranking's limit of {MAX_SCORES:,}.", "Score fewer, or do not rank them.")
    return targets
