"""The status table: what is scored where a structure or a case is not there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairmark.core.combine import Floats
from fairmark.core.status import Status

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Presence:
    """What is there, for one algorithm."""

    in_truth: Flags  # [case, target]
    shown: Flags  # [case, target]
    filed: Flags  # [case, target]: it has a file of its own, empty or not
    submitted: Flags  # [case]
    invalid: Flags  # [case]

    def _skipped(self, categories: Sequence[tuple[str, ...]]) -> Flags:
        """Anatomy3's rule: an algorithm attempts a target in a category of cases if it gives it in any of them."""
        gives = self.shown | self.filed
        attempted = gives.any(axis=0) if gives.any() else np.ones(gives.shape[1], bool)
        members: dict[tuple[str, ...], list[int]] = {}
        for case, category in enumerate(categories):
            members.setdefault(category, []).append(case)
        skipped = np.zeros_like(gives)
        for cases in members.values():
            # A category of unreadable label maps alone was attempted, though they cannot say with what.
            unknown = self.invalid[cases].any() and not gives[cases].any()
            skipped[cases] = ~(attempted if unknown else gives[cases].any(axis=0))
        return skipped

    def statuses(self, categories: Sequence[tuple[str, ...]] | None) -> NDArray[np.uint8]:
        """[case, target]. The cases' categories are given where entries may be partial."""
        rules = {
            Status.SKIPPED: self._skipped(categories) if categories else np.zeros_like(self.shown),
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
