"""The table of per-case scores that every task produces."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats
from fairmark.core.catalogue import Catalogue
from fairmark.core.columns import SCORE_COLUMNS, SUMMARY_COLUMNS, Cell, frame
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.metric import Metric
from fairmark.core.status import NO_ROW, Status
from fairmark.core.summary import summarise
from fairmark.core.tallies import without_rows

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Picture:
    """One case, as a report shows it."""

    algorithm: str
    case: str
    target: str
    caption: str
    png: bytes
    place: Mapping[str, Any] = field(default_factory=dict)  # where it lies in the case, in the task's own terms


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """A value and a status for each algorithm, case, target and metric.

    Attributes:
        algorithms, cases, targets: The names of each, as text.
        evidence: The tables that pooled metrics are computed from, as Polars data frames by name.
        problems: What was met on the way.
    """

    # `values` has the axes in that order, and NaN for an empty value. So a command that only prints need not import
    # Polars, and weighting the cases is one matrix product.
    task: str  # "" where another tool gave the scores
    algorithms: tuple[str, ...]
    cases: tuple[str, ...]
    targets: tuple[str, ...]
    metrics: tuple[Metric, ...]
    values: Floats
    statuses: NDArray[np.uint8]
    strata: Mapping[str, NDArray[np.object_]] = field(default_factory=dict)  # text by algorithm and case
    by: tuple[str, ...] = ()  # the strata that get summary rows of their own
    evidence: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    inputs: tuple[Path, ...] = ()  # the files that were read
    options: Mapping[str, Any] = field(default_factory=dict)  # the task's settings
    fingerprints: Mapping[str, str] = field(default_factory=dict)  # of the truth, by case
    pictures: tuple[Picture, ...] = ()
    per_case: bool = True  # False for published means, where a "case" is all the cases of one stratum

    def table(self) -> pl.DataFrame:
        """The rows of `scores.csv`."""
        return frame(self.columns(), list(self.rows()))

    def summary(self) -> pl.DataFrame:
        """The rows of `summary.csv`, but for the intervals, which a ranking adds."""
        columns = self.summary_columns()
        return frame(columns, [[row[name] for name in columns] for row in summarise(self)])

    def value(self, metric: str, target: str | int = ALL, algorithm: str | None = None) -> float:
        """One metric over all cases, NaN where no case has a value. A lone algorithm needs no naming."""
        if algorithm is None and len(self.algorithms) == 1:
            algorithm = self.algorithms[0]
        metrics = {str(scored): scored for scored in self.metrics}
        with suppress(InputError):
            metric = str(Catalogue(self.task, [scored.definition for scored in self.metrics]).read(metric))
        chosen = metrics[_among("metric", metric, list(metrics))]
        name = _among("algorithm", algorithm, self.algorithms)
        combined = chosen.over(self, name)
        return combined[_among("target", str(target), list(combined))]

    def columns(self) -> dict[str, type]:
        return SCORE_COLUMNS | dict.fromkeys(self.strata, str)

    def summary_columns(self) -> dict[str, type]:
        return SUMMARY_COLUMNS | dict.fromkeys(self.by, str)

    def rows(self) -> Iterator[tuple[Cell, ...]]:
        labels = list(product(self.targets, map(str, self.metrics)))
        words = {int(status): str(status) for status in Status}
        statuses = np.where(without_rows(self.metrics), NO_ROW, self.statuses)
        for (a, algorithm), (c, case) in product(enumerate(self.algorithms), enumerate(self.cases)):
            name = case if self.per_case else None
            strata = [column[a, c] or None for column in self.strata.values()]
            cells = zip(labels, self.values[a, c].ravel().tolist(), statuses[a, c].ravel().tolist(), strict=True)
            for label, value, status in cells:
                if status != NO_ROW:
                    yield algorithm, name, *label, None if math.isnan(value) else value, words[status], *strata

    def __repr__(self) -> str:
        summary = self.summary().select("algorithm", "target", "metric", "value", "n")
        return f"{self.task or 'imported'} scores; summary():\n{summary}"


def _among(kind: str, name: str | None, names: Sequence[str]) -> str:
    if name is None or name not in names:
        cause = f"These scores hold no {kind} '{name}'." if name else f"These scores hold more than one {kind}."
        raise InputError(cause, f"Name one of {some(names, 20)}.")
    return name
