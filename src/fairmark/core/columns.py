"""The columns of the result's tables. Strata follow them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from fairmark.core.status import Status

if TYPE_CHECKING:
    import polars as pl

    from fairmark.core.arrays import Floats

Cell = str | bool | int | float | None
Columns = dict[str, type]

COLLECTION = "collection"  # the stratum across which nothing is ranked
COUNTED = sorted(Status, reverse=True)


class Column(NamedTuple):
    """One column, or several that have the same type and description. Their names are separated by spaces."""

    names: str
    kind: type
    description: str


def _typed(columns: Iterable[Column]) -> Columns:
    return {name: column.kind for column in columns for name in column.names.split()}


_INTERVAL = Column("low high", float, "The 95% confidence interval of the value.")

SCORES = (
    Column("algorithm case target", str, "Always text, so `007` stays `007`. Published means have no `case`."),
    Column("metric", str, "The metric's name, with every parameter that differs from its default."),
    Column(
        "value",
        float,
        "The score in full precision, or empty. For `gm_map` it is the topic's average precision. `cpm` and "
        "detection's `sensitivity` have no value for a single scan.",
    ),
    Column("status", str, "Why the score has this value. The statuses are listed below."),
)
SUMMARY = (
    Column(
        "algorithm target metric",
        str,
        "What the row is about. In segmentation, the target `all` is by default the mean of the structures' means. In "
        "annotation, each true word of the scored images is a target.",
    ),
    Column(
        "value",
        float,
        "The mean over the cases, or the geometric mean for `gm_map`. A pooled metric is computed from all cases "
        "together.",
    ),
    Column("n", int, "The number of cases that have a value, or that were pooled."),
    Column(
        "sd min q1 median q3 max",
        float,
        "The spread over those cases. `sd` divides by n - 1. They are empty for segmentation's `all` and for a pooled "
        "metric, except that a mean over words has the spread over the words.",
    ),
    _INTERVAL,
    Column(" ".join(map(str, COUNTED)), int, "How many scores have each status. `all` sums them over the targets."),
)
RANKING = (
    Column(
        "target metric algorithm",
        str,
        "What the row is about. The consensus ranking has the target `all` and the metric `consensus`.",
    ),
    Column("value", float, "The value that the ranking scheme compares."),
    Column("rank", int, "The rank. It is empty at `all` for a partial entry."),
    Column("winner", bool, "Whether the algorithm is the best, or within `--tie` of the best."),
    Column("successful", bool, "Whether the value reaches `--cutoff`. It is empty without that option."),
    _INTERVAL,
    Column("rank_low rank_high", int, "The range of ranks that covers the middle 95% of the bootstrap's resamples."),
    Column("win_share", float, "The share of the resamples in which the algorithm is a winner."),
    Column("tau", float, "The mean of Kendall's tau-b between the resamples' rankings and the real ranking."),
    Column("n", int, "The number of cases."),
)
COMPARISONS = (
    Column("target metric", str, "What is compared."),
    Column("algorithm rival", str, "The one that is ahead comes first. With `--against`, the rival is the baseline."),
    Column(
        "difference",
        float,
        "The algorithm's value minus the rival's. With a test other than the default, it is the difference that this "
        "test is about.",
    ),
    Column("low high", float, "The 95% confidence interval of the difference."),
    Column("n", int, "The number of cases that both algorithms have."),
    Column("p p_holm", float, "The p-value, before and after Holm's correction."),
    Column(
        "better",
        str,
        "The one that is significantly better at 5% after the correction, or empty. It is filled exactly when the "
        "confidence interval excludes 0.",
    ),
    Column("n_needed", int, "If neither is better: roughly how many cases would be needed to show this difference."),
)
MARGINS = (
    Column(
        "non_inferior",
        bool,
        "Only with `--margin`, and filled for the first metric: whether the confidence interval rules out a loss as "
        "large as the margin.",
    ),
    Column("equivalent", bool, "Whether it also rules out a gain as large as the margin."),
)
SUBGROUPS = (
    Column("metric column subgroup algorithm", str, "What the row is about."),
    Column("value low high", float, "The value in the subgroup, and its uncorrected 95% confidence interval."),
    Column("n units", int, "The number of cases in the subgroup, and of independent units such as patients."),
    Column(
        "gap gap_low gap_high p_corrected",
        float,
        "The value in the subgroup minus the value in the other cases, with its corrected interval and p-value.",
    ),
    Column("finding", str, "`worse`, `better`, `too small to tell`, or empty."),
    Column("worst", bool, "Whether this is the algorithm's worst subgroup in the column, of those large enough."),
    Column("winner", bool, "Whether the algorithm is first in the subgroup."),
)

SCORE_COLUMNS = _typed(SCORES)
SUMMARY_COLUMNS = _typed(column for column in SUMMARY if column is not _INTERVAL)
SUMMARY_WITH_INTERVALS = _typed(SUMMARY)
RANKING_COLUMNS = _typed(RANKING)
COMPARISON_COLUMNS = _typed(COMPARISONS)
MARGIN_COLUMNS = _typed(MARGINS)
SUBGROUP_COLUMNS = _typed(SUBGROUPS)
# No stratum may take these names.
FIXED_COLUMNS = frozenset({*SCORE_COLUMNS, *SUMMARY_WITH_INTERVALS, *RANKING_COLUMNS, *COMPARISON_COLUMNS})


@dataclass(frozen=True)
class Records:
    """A table that can be read once. A row is a tuple, or a dict in which a column that it lacks is empty."""

    columns: Columns
    records: Iterable[tuple[Cell, ...] | dict[str, Any]]

    def rows(self) -> Iterator[tuple[Cell, ...]]:
        return (row if isinstance(row, tuple) else tuple(map(row.get, self.columns)) for row in self.records)

    def frame(self) -> pl.DataFrame:
        return frame(self.columns, list(self.rows()))


def frame(columns: Columns, rows: Sequence[Sequence[Cell]]) -> pl.DataFrame:
    import polars as pl

    return pl.DataFrame(rows, schema=columns, orient="row")


def cells(values: Floats) -> list[Cell]:
    return [None if math.isnan(value) else value for value in values.tolist()]


def as_columns(names: Sequence[str], rows: Iterable[Sequence[Cell]]) -> dict[str, Sequence[Cell]]:
    return dict(zip(names, zip(*rows, strict=True), strict=True))
