"""One metric's scores within one group: what is resampled, and what is ranked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, some
from fairmark.core.groups import Group
from fairmark.core.limits import MAX_SCORES
from fairmark.core.metric import Metric
from fairmark.core.scores import Scores
from fairmark.core.selection import select
from fairmark.core.status import Status, skipped_targets

ROUNDING = 1e-12  # of the values' size: two sums of the same numbers differ by less


@dataclass(frozen=True, eq=False)
class Sample:
    """A unit is what is drawn or exchanged as one: a case, or the cases of one patient under `--group`."""

    scores: Scores  # of one metric
    skipped: Flags  # [algorithm, case, target]
    units: Ints  # [case], numbered in order of name, so that the order of rows changes nothing
    targets: tuple[str, ...]  # those that get a value: `all` among them, and whatever a pooled metric's evidence names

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
        combined, nothing = self._combine(a, weights), np.full(len(weights), np.nan)
        return np.array([combined.get(target, nothing) for target in self.targets])

    def _combine(self, a: int, weights: Floats) -> dict[str, Floats]:
        if self.metric.pooled and not self.attempted[a].all():  # its evidence knows nothing of what is left out here
            weights = weights * self.attempted[a]
        return self.metric.definition.combine(self.scores, self.scores.algorithms[a], self.metric, weights)

    @cached_property
    def counted(self) -> Flags:
        """[target, algorithm, case]: the cases that each value rests on."""
        if self.metric.pooled:
            return np.broadcast_to(self.attempted, (len(self.targets), *self.attempted.shape))
        known = ~np.isnan(self.values).transpose(2, 0, 1)
        return np.concatenate([known, known.max(axis=0, keepdims=True)]) if self.averages_targets else known

    @cached_property
    def units_counted(self) -> Ints:
        """[target, algorithm]"""
        return self.count_units(self.counted)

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

    def pair(self, first: int, second: int) -> Self:
        """Two algorithms, on what neither skipped."""
        skipped = self.skipped[[first, second]] | self.skipped[[second, first]]
        pair = replace(self, scores=select(self.scores, algorithms=[first, second]), skipped=skipped)
        return pair.with_values(np.where(skipped, np.nan, pair.values))

    def with_values(self, values: Floats, **definition: Any) -> Self:
        """The same sample with other values, and with these fields of the metric's definition changed."""
        metric = replace(self.metric, definition=replace(self.metric.definition, **definition))
        return replace(self, scores=replace(self.scores, values=values[..., None], metrics=(metric,)))


def less(first: Floats, second: Floats) -> Floats:
    """The difference, and 0 where it is mere rounding: a test would find even that, were it there in every case."""
    difference = first - second
    return np.where(np.abs(difference) <= ROUNDING * np.abs(first), 0, difference)


def samples_of(scores: Scores, group: Group, metrics: Sequence[int], unit: str | None) -> Iterator[Sample]:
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
    units = np.unique(np.array(_unit_names(scores, unit), object), return_inverse=True)[1]
    for m, metric in enumerate(scores.metrics):
        own, left_out = select(scores, metrics=[m]), skipped[..., m]
        if metric.pooled and ALL in scores.targets:  # as where one of several results was not scored by it
            left_out = left_out | left_out[..., scores.targets.index(ALL), None]
        sample = Sample(own, left_out, units, _targets(own))
        yield sample.with_values(np.where(left_out, np.nan, sample.values))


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


def _unit_names(scores: Scores, unit: str | None) -> Sequence[str]:
    if unit is None:
        return scores.cases
    names = []
    for case, given in zip(scores.cases, scores.strata[unit].T.tolist(), strict=True):
        distinct = sorted(set(given) - {""})
        if len(distinct) != 1:
            fault = f"is {some(distinct)} for different algorithms" if distinct else "is blank"
            raise InputError(f"--group {unit}: for case {case} it {fault}.", f"Give each case one {unit}.")
        names.append(distinct[0])
    return names
