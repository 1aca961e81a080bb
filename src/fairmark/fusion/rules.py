"""The options of a fusion."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from fairmark.core.errors import InputError, some
from fairmark.core.names import bare

BY_RANK, BY_SCORE = ("rrf", "borda"), ("combsum", "combmnz")
NORMS = ("min-max", "max", "sum", "zscore", "rank", "none")
_SYNONYMS = {"reciprocalrank": "rrf", "bordafuse": "borda", "sum": "combsum", "mnz": "combmnz"}


@dataclass(frozen=True)
class Rules:
    method: str
    norm: str
    k: float  # of reciprocal rank fusion
    weights: tuple[float, ...]  # by run
    depth: int | None
    single: bool  # scores are compared in single precision

    @classmethod
    def of(
        cls,
        method: str,
        norm: str | None,
        k: float | None,
        weights: Mapping[str, float],
        depth: int | None,
        version: int,
    ) -> Self:
        """From options as a user gives them."""
        method = _choice("--method", method, (*BY_RANK, *BY_SCORE), _SYNONYMS)
        if norm is not None and method in BY_RANK:
            raise InputError(
                f"--norm is for scores, and {method} uses ranks.", "Add --method combsum, or leave it out."
            )
        if k is not None and method != "rrf":
            raise InputError(f"--k is for rrf, not {method}.", "Leave it out.")
        if k is not None and not 0 <= k < math.inf:
            raise InputError(f"--k cannot be {k:g}.", "Give 0 or more; 60 is usual.")
        for name, weight in weights.items():
            if not 0 <= weight < 1e100 or not any(weights.values()):
                raise InputError(f"The weight of {name} cannot be {weight:g}.", "Give 0 or more, and one above 0.")
        if depth is not None and depth < 1:
            raise InputError(f"--depth cannot be {depth}.", "Give 1 or more.")
        norm = _choice("--norm", norm or NORMS[0], NORMS, {"zmuv": "zscore", "z": "zscore"})
        return cls(method, norm, 60 if k is None else k, tuple(weights.values()), depth, version == 9)


def _choice(option: str, given: str, known: tuple[str, ...], synonyms: Mapping[str, str]) -> str:
    names = {name.replace("-", ""): name for name in known} | dict(synonyms)
    if (plain := bare(given)) not in names:
        raise InputError(f"{option} cannot be '{given}'.", f"Choose among {some(known)}.")
    return names[plain]
