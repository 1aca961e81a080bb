"""Keeping what has been worked out: by an object, or from one algorithm's evidence."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

from fairmark.core.errors import InputError
from fairmark.core.packed_evidence import PackedEvidence
from fairmark.core.status import skipped_targets

if TYPE_CHECKING:
    from fairmark.core.scores import Scores

Kept = TypeVar("Kept")


class cached_property(functools.cached_property[Kept]):  # noqa: N801
    """For work on threads. Python 3.11's has one lock for all instances of a class, so they would take turns."""

    def __init__(self, func: Callable[[Any], Kept]) -> None:
        super().__init__(func)
        self.lock = nullcontext()


class EvidenceCache(Generic[Kept]):
    """Each metric is resampled on a selection of its own. Those share what is made for as long as any of them lives.

    What is made must hold on to the evidence, by whose identity it is found, and not to the scores.
    """

    def __init__(self, make: Callable[[Scores, str], Kept], *tables: str) -> None:
        self._make, self._tables = make, set(tables)
        self._shared: WeakValueDictionary[object, Kept] = WeakValueDictionary()
        self._held: WeakKeyDictionary[Scores, dict[str, Kept]] = WeakKeyDictionary()

    def __call__(self, scores: Scores, algorithm: str) -> Kept:
        held = self._held.setdefault(scores, {})
        if algorithm not in held:
            if lacking := self._tables - scores.evidence.keys():
                raise InputError(f"The result lacks evidence/{min(lacking)}.csv.", "Restore it, or score again.")
            skipped = skipped_targets(scores.statuses[scores.algorithms.index(algorithm)]).tobytes()
            held_as = [scores.evidence] if isinstance(scores.evidence, PackedEvidence) else scores.evidence.values()
            key = (*map(id, held_as), algorithm, scores.cases, scores.targets, skipped)
            held[algorithm] = self._shared.get(key) or self._shared.setdefault(key, self._make(scores, algorithm))
        return held[algorithm]
