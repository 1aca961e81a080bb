"""The status table: what is scored where a structure or a case is not there."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats
from fairmark.core.status import Status


@dataclass(frozen=True)
class Scope:
    """The groups of cases that a partial entry may leave out, each as a value a case."""

    modality: Sequence[object]  # a structure may be left out within one of these
    others: Sequence[Sequence[object]]  # these may only be left out whole
    failed: Flags  # [case]: attempted, though there is no file


def _groups(values: Sequence[object]) -> Iterable[list[int]]:
    members: dict[object, list[int]] = {}
    for case, value in enumerate(values):
        members.setdefault(value, []).append(case)
    return members.values()


@dataclass(frozen=True)
class Presence:
    """What is there, for one algorithm."""

    in_truth: Flags  # [case, target]
    shown: Flags  # [case, target]
    filed: Flags  # [case, target]: it has a file of its own, empty or not
    submitted: Flags  # [case]
    invalid: Flags  # [case]

    def _skipped(self, scope: Scope) -> Flags:
        """Anatomy3's rule: an algorithm attempts a target in a modality if it gives it in any case of that modality."""
        gives = self.shown | self.filed
        attempted = gives.any(axis=0) if gives.any() else np.ones(gives.shape[1], bool)
        skipped = np.zeros_like(gives)
        for cases in _groups(scope.modality):
            # A modality of unreadable label maps or failed runs alone was attempted, though they cannot say with what.
            unknown = (self.invalid | scope.failed)[cases].any() and not gives[cases].any()
            skipped[cases] = ~(attempted if unknown else gives[cases].any(axis=0))
        for stratum in scope.others:
            for cases in _groups(stratum):
                skipped[cases] |= stratum[cases[0]] != "" and not (self.submitted | scope.failed)[cases].any()
        return skipped

    def statuses(self, scope: Scope | None) -> NDArray[np.uint8]:
        """[case, target]"""
        rules = {
            Status.SKIPPED: self._skipped(scope) if scope else np.zeros_like(self.shown),
            Status.ABSENT: ~self.in_truth & ~self.shown,
            Status.SPURIOUS: ~self.in_truth,
            Status.INVALID: self.invalid[:, None],
            Status.MISSING: ~self.submitted[:, None],
            Status.MISSED: ~self.shown,
        }
        return np.select(list(rules.values()), list(rules), Status.OK).astype(np.uint8)

    def values(self, statuses: NDArray[np.uint8], computed: Floats, best: Floats, worst: Floats, absent: str) -> Floats:
        """[case, target, metric], from the best by metric and the worst by case and metric."""
        status, worst = statuses[..., None], worst[:, None]
        answered = (self.submitted & ~self.invalid)[:, None, None]
        by_status = {
            Status.SKIPPED: np.nan,
            Status.ABSENT: np.where(answered, best, worst) if absent == "score" else np.nan,
            Status.SPURIOUS: np.nan if absent == "skip" else worst,
            Status.INVALID: worst,
            Status.MISSING: worst,
        }
        return np.select([status == key for key in by_status], list(by_status.values()), computed)
