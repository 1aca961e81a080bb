"""The table of per-case scores that every task produces, and the pictures and figures that go with it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats
from fairmark.core.catalogue import spelled_among
from fairmark.core.columns import SCORE_COLUMNS, SUMMARY_COLUMNS, Cell, frame
from fairmark.core.combine import ALL, mean_of_known
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.metric import Metric
from fairmark.core.repeats import repeats_by_algorithm
from fairmark.core.status import NO_ROW, Status
from fairmark.core.summary import summarise
from fairmark.core.tallies import without_rows

if TYPE_CHECKING:
    import polars as pl

RANKED = "ranked"  # the option in which a task names the metrics that rank unless others are asked for
PROTOCOL = "protocol"  # the option that describes the protocol of a scoring: its name, version and ranking
GROUP = "group"  # the option that keeps the --group of a scoring for its ranking
TARGET_CONVENTION = "target "  # starts the subject of a convention that says what one target is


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
    """A value and a status for each algorithm, case, target and metric. In a notebook, it is displayed as a table of
    means and a figure. `a + b` joins two of them, as `join` does.

    Attributes:
        algorithms, cases, targets: The names of each, as text. An algorithm with several training runs has a name
            for each, such as "unet (seed1)".
        repeats: Maps the name of each training run to its algorithm.
        evidence: The tables that pooled metrics are computed from, as Polars data frames by name.
        problems: Warnings raised during scoring.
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
    repeats: Mapping[str, str] = field(default_factory=dict)
    repeat_column: str = ""  # the stratum that tells the repeats of an algorithm apart

    def table(self) -> pl.DataFrame:
        """The rows of `scores.csv`."""
        return frame(self.columns(), list(self.rows()))

    def summary(self) -> pl.DataFrame:
        """The rows of `summary.csv`, without the confidence intervals, which a ranking adds."""
        columns = self.summary_columns()
        return frame(columns, [[row[name] for name in columns] for row in summarise(self)])

    def value(self, metric: str, target: str | int = ALL, algorithm: str | None = None) -> float:
        """The value of one metric over all cases, or NaN if no case has a value.

        You can leave out `algorithm` if there is only one, and the metric's parameters in brackets if it was scored
        in only one way. For an algorithm with several training runs, this is the mean over those runs.
        """
        places = repeats_by_algorithm(self)
        if algorithm is None and len(places) == 1:
            (algorithm,) = places
        places |= {name: [place] for place, name in enumerate(self.algorithms) if name not in places}
        metrics = {str(scored): scored for scored in self.metrics}
        chosen = metrics[_among("metric", spelled_among(metric, self.metrics), list(metrics))]
        repeats = [chosen.over(self, self.algorithms[a]) for a in places[_among("algorithm", algorithm, list(places))]]
        name = _among("target", str(target), list(repeats[0]))
        return float(mean_of_known(np.array([combined.get(name, np.nan) for combined in repeats]), axis=0))

    def columns(self) -> dict[str, type]:
        return SCORE_COLUMNS | dict.fromkeys(self.strata, str)

    def summary_columns(self) -> dict[str, type]:
        return SUMMARY_COLUMNS | dict.fromkeys(self.by, str)

    def rows(self) -> Iterator[tuple[Cell, ...]]:
        labels = list(product(self.targets, map(str, self.metrics)))
        words = {int(status): str(status) for status in Status}
        statuses = np.where(without_rows(self.metrics), NO_ROW, self.statuses)
        for (a, algorithm), (c, case) in product(enumerate(self.algorithms), enumerate(self.cases)):
            names = self.repeats.get(algorithm, algorithm), case if self.per_case else None
            strata = [column[a, c] or None for column in self.strata.values()]
            cells = zip(labels, self.values[a, c].ravel().tolist(), statuses[a, c].ravel().tolist(), strict=True)
            for label, value, status in cells:
                if status != NO_ROW:
                    yield *names, *label, None if math.isnan(value) else value, words[status], *strata

    def __add__(self, other: Scores) -> Scores:
        from fairmark.api.joining import join

        return join([self, other]) if isinstance(other, Scores) else NotImplemented

    def _repr_html_(self) -> str:
        from fairmark.report.scores_output import scores_output

        return scores_output(self).html()

    def __repr__(self) -> str:
        summary = self.summary().select("algorithm", "target", "metric", "value", "n")
        return f"{self.task or 'imported'} scores; summary():\n{summary}"


def shown_name(metric: object, scores: Scores) -> str:
    """For people. A protocol's own metrics are written as in its file, without the parameters that it fills in."""
    return scores.options.get(PROTOCOL, {}).get("short_names", {}).get(str(metric), str(metric))


def protocol_ranking(collections: Sequence[Scores]) -> Mapping[str, Any]:
    """The ranking of the protocol that all of them followed, as keywords of `fairmark.rank`."""
    first, *others = (scores.options.get(PROTOCOL, {}).get("ranking", {}) for scores in collections)
    return first if all(other == first for other in others) else {}


def protocol_sentence(scores: Scores) -> str:
    if not (protocol := scores.options.get(PROTOCOL)):
        return ""
    changed = f", except for {some(protocol['changed'])}" if protocol["changed"] else ""
    return f"The scores follow the protocol {protocol['name']} ({protocol['version']}){changed}."


def _among(kind: str, name: str | None, names: Sequence[str]) -> str:
    if name is None or name not in names:
        cause = f"These scores hold no {kind} '{name}'." if name else f"These scores hold more than one {kind}."
        raise InputError(cause, f"Name one of {some(names, 20)}.")
    return name


@dataclass(frozen=True)
class Figure:
    """The data of a figure: columns `x` and `y`, and a line or colour for each value of the column `series`.

    `steps` are upright bars side by side, one for each of perhaps thousands of cases. A `table` shows every column.
    A `matrix` has a cell for each `x` and `y`, which holds the count in the column `series`.
    """

    title: str
    kind: Literal["bars", "lines", "matrix", "points", "steps", "table"]
    columns: Mapping[str, Sequence[Cell]]
    x: str = ""
    y: str = ""
    series: str | None = None
    log_x: bool = False
    y_range: tuple[float, float] | None = None
    caption: str = ""
    decimals: int | None = None  # of the numbers; by default four figures
    column_decimals: Mapping[str, int] = field(default_factory=dict)  # of a table's columns that differ
    diagonal: bool = False  # a dashed line from (0, 0) to (1, 1)
