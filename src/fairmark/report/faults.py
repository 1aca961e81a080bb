"""Every missed, missing and invalid case, by algorithm."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fairmark.core.scores import Scores
from fairmark.core.status import Status


@dataclass(frozen=True)
class Fault:
    case: str
    detail: str  # the targets, unless it is all of them; or why the case is invalid


def faults_of(scores: Scores) -> dict[str, dict[str, list[Fault]]]:
    """By algorithm and status."""
    causes: dict[tuple[str | None, str | None], list[str]] = {}
    for problem in scores.problems:
        if problem.level == "invalid":
            causes.setdefault((problem.algorithm, problem.case), []).append(problem.cause)
    found: dict[str, dict[str, list[Fault]]] = {}
    for algorithm, statuses in zip(scores.algorithms, scores.statuses, strict=True):
        due = (statuses >= Status.INVALID).any(axis=2)
        for status in (Status.INVALID, Status.MISSING, Status.MISSED):
            cells = (statuses == status).any(axis=2)
            for c in np.flatnonzero(cells.any(axis=1)):
                whole = status != Status.MISSED and np.array_equal(cells[c], due[c])
                details = [] if whole else [", ".join(scores.targets[t] for t in np.flatnonzero(cells[c]))]
                details += causes.get((algorithm, scores.cases[c]), []) if status == Status.INVALID else []
                fault = Fault(scores.cases[c], " ".join(details))
                found.setdefault(algorithm, {}).setdefault(str(status), []).append(fault)
    return found
