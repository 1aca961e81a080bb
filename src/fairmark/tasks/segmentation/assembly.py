"""Joining the cases' outcomes. Only once all are in is it known which targets there are."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats
from fairmark.core.errors import Problem
from fairmark.core.metric import Metric
from fairmark.core.status import Status
from fairmark.tasks.segmentation import findings
from fairmark.tasks.segmentation.case import Outcome
from fairmark.tasks.segmentation.layout import Cases
from fairmark.tasks.segmentation.plan import Plan
from fairmark.tasks.segmentation.statuses import Presence
from fairmark.tasks.segmentation.structures import Key


class Assembly:
    def __init__(self, plan: Plan, outcomes: Sequence[Outcome], targets: Sequence[str]) -> None:
        self._plan, self._outcomes, self._targets = plan, outcomes, targets
        in_truth = self._flags(outcome.truth.shown for outcome in outcomes)
        self._presences = [self._presence(a, entry, in_truth) for a, entry in enumerate(plan.entries.values())]
        self._statuses = [presence.statuses(plan.scope) for presence in self._presences]

    def tables(self, metrics: Sequence[Metric], absent: str) -> tuple[Floats, NDArray[np.uint8]]:
        """The values and the statuses, by algorithm, case, target and metric."""
        statuses = np.array(self._statuses)[..., None].repeat(len(metrics), axis=-1)
        values = np.full(statuses.shape, np.nan)
        columns = {target: column for column, target in enumerate(self._targets)}
        for c, outcome in enumerate(self._outcomes):
            for a, computed in outcome.values.items():
                values[a, c, [columns[target] for target in outcome.truth.shown]] = computed
        best = np.array([metric.vacuous for metric in metrics])
        worst = np.array([outcome.worst for outcome in self._outcomes])
        for a, presence in enumerate(self._presences):
            values[a] = presence.values(self._statuses[a], values[a], best, worst, absent)
        return values, statuses

    def problems(self) -> list[Problem]:
        plan = self._plan
        by_case = dict(zip(plan.truth, self._outcomes, strict=True))
        problems = [*plan.problems, *findings.reading_problems({case: o.truth for case, o in by_case.items()})]
        all_binary = all(outcome.truth.is_binary for outcome in self._outcomes)
        for a, (name, entry) in enumerate(plan.entries.items()):
            readings = {case: reading for case, outcome in by_case.items() if (reading := outcome.answers[a])}
            problems += findings.reading_problems(readings, name, all_binary=all_binary)
            expected = (self._statuses[a] != Status.SKIPPED).any(axis=1)
            missing = [case for case, due in zip(plan.truth, expected, strict=True) if due and case not in entry]
            problems += findings.missing_cases(name, missing)
            given = {key for reading in readings.values() for key in reading.held}
            unread = {key for case in entry.values() for key in case.spellings if not plan.structures.may_score(key)}
            problems += findings.unknown_structures(name, self._names(given | unread), self._targets)
        return list(dict.fromkeys(problems))

    def _presence(self, algorithm: int, entry: Cases, in_truth: Flags) -> Presence:
        readings = [outcome.answers[algorithm] for outcome in self._outcomes]
        return Presence(
            in_truth,
            shown=self._flags(reading.shown if reading else () for reading in readings),
            filed=self._flags(self._names(entry[case].spellings) if case in entry else () for case in self._plan.truth),
            submitted=np.array([reading is not None for reading in readings]),
            invalid=np.array([bool(reading and reading.errors) for reading in readings]),
        )

    def _flags(self, by_case: Iterable[Iterable[str]]) -> Flags:
        return np.array([[target in there for target in self._targets] for there in map(set, by_case)], bool)

    def _names(self, keys: Iterable[Key]) -> list[str]:
        return [name for key in keys for name in self._plan.structures.names(key)]
