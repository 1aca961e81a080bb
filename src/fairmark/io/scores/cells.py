"""How the cells of a table become scores, in fairmark's own `scores.csv` and in other tools' tables.

- An empty cell, `NA`, `NaN`, `null`, `None`, `#N/A` and `-` mean that there is no value.
- `0,91` and `91%` are both 0.91. `2,424` is refused where it could be either of two numbers.
- Dice or another fraction that is given in per cent is converted, with a warning. A mix of fractions and percentages is
  refused.
- An infinite distance has the status `missed`, and counts as the value of `--worst`.
- A duplicate row, text among numbers, or a value that its metric cannot take is an error that names the line.
- A column `status` is used if it holds nothing but fairmark's statuses.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats
from fairmark.core.columns import COLLECTION
from fairmark.core.errors import InputError, count, some
from fairmark.core.limits import MAX_SCORES
from fairmark.core.metric import Metric
from fairmark.core.metric_names import is_distance, shows_overlap
from fairmark.core.patient_column import is_patient_heading
from fairmark.core.repeats import repeat_name
from fairmark.core.status import NO_ROW, Status
from fairmark.core.strata import Strata
from fairmark.io.numbers import is_empty, read_numbers
from fairmark.io.scores.layout import ScoreLayout
from fairmark.io.sheets import Sheet

AXES = ("algorithm", "case", "target", "metric")
_STATUSES = {"": NO_ROW, **{str(status): int(status) for status in Status}}
AS_FRACTIONS = "It is converted to a fraction. Give --tie, --cutoff and --margin as fractions too."
_TOLERANCE = 1e-4  # a smoothed or float32 Dice can pass 1
_LARGEST = 1e100  # whose square is still a number


@dataclass(frozen=True, eq=False)
class Axis:
    """Distinct names, and which of them each row or cell has."""

    names: tuple[str, ...]
    codes: NDArray[np.intp]

    @classmethod
    def of(cls, column: pl.Series, *, sort: bool = False) -> Axis:
        names = column.unique(maintain_order=True)
        names = names.sort() if sort else names
        return cls(tuple(names), column.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.intp))

    @classmethod
    def constant(cls, name: str) -> Axis:
        return cls((name,), np.zeros(1, np.intp))

    def renamed(self, names: Sequence[str]) -> Axis:
        """Names that become the same are joined."""
        places = {name: place for place, name in enumerate(dict.fromkeys(names))}
        return Axis(tuple(places), np.array([places[name] for name in names])[self.codes])


def check_size(source: str, shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_SCORES:
        sizes = some(count(size, axis) for size, axis in zip(shape, AXES, strict=True))
        raise InputError(
            f"{source}: {sizes} make {math.prod(shape):,} scores, past the limit of {MAX_SCORES:,}.",
            "Check that the algorithms name their cases alike, or rank fewer metrics at a time.",
        )


def place_cells(
    sheet: Sheet, axes: Sequence[Axis], values: Floats, statuses: NDArray[np.uint8], layout: ScoreLayout
) -> tuple[Floats, NDArray[np.uint8]]:
    """Values and statuses by algorithm, case, target and metric, from those by column and row."""
    shape = tuple(len(axis.names) for axis in axes)
    check_size(sheet.source, shape)
    places = np.ravel_multi_index([np.broadcast_to(axis.codes, values.shape).ravel() for axis in axes], shape)
    taken = np.zeros(math.prod(shape), bool)
    taken[places] = True
    if np.count_nonzero(taken) < len(places):
        raise _duplicate(sheet, axes, places, layout)
    dense = np.full(len(taken), np.nan), np.full(len(taken), NO_ROW, np.uint8)
    dense[0][places], dense[1][places] = values.ravel(), statuses.ravel()
    return dense[0].reshape(shape), dense[1].reshape(shape)


def _duplicate(sheet: Sheet, axes: Sequence[Axis], places: NDArray[np.intp], layout: ScoreLayout) -> InputError:
    second = pl.Series(places).is_first_distinct().not_().arg_true()[0]
    first = int(np.argmax(places == places[second]))
    position = np.unravel_index(places[first], [len(axis.names) for axis in axes])
    names = zip(AXES, axes, position, strict=True)
    what = ", ".join(f"{kind} {axis.names[at]}" for kind, axis, at in names if axis.names[at] not in ("", "all"))
    rows = first % len(sheet), second % len(sheet)
    if rows[0] == rows[1]:
        return InputError(f"{sheet.source} has two columns for {what}.", "Keep one.")
    cause = f"{sheet.place(rows[1])}: {what} is already on {sheet.unit} {sheet.lines[rows[0]]}."
    differing = [name for name in layout.strata if sheet.columns[name][rows[0]] != sheet.columns[name][rows[1]]]
    if not differing:
        several = " If a patient has several cases, add a column called case that tells them apart."
        return InputError(cause, "Keep one row." + several * is_patient_heading(layout.roles.get("case", "")))
    runs = f" If it tells training runs apart, add --repeats '{differing[0]}'."
    return InputError(
        f"{cause} They differ in {some(differing)}.",
        f"If that column names the cases or the targets, call it case or target. To rank within each {differing[0]}, "
        f"add --by '{differing[0]}'." + runs * ("repeat" not in layout.roles),
    )


def place_strata(sheet: Sheet, algorithms: Axis, cases: Axis, names: Sequence[str]) -> tuple[Strata, list[str]]:
    """The columns that have one value for each algorithm and case, and the names of those that have several."""
    check_size(sheet.source, (len(algorithms.names), len(cases.names), 1, 1))
    strata, varying = {}, []
    for name in names:
        levels = Axis.of(sheet.columns[name])
        a, c, level_codes = (axis.ravel() for axis in np.broadcast_arrays(algorithms.codes, cases.codes, levels.codes))
        given = np.array([level != "" for level in levels.names])[level_codes]
        codes = np.full((len(algorithms.names), len(cases.names)), len(levels.names))
        codes[a[given], c[given]] = level_codes[given]
        if (given & (codes[a, c] != level_codes)).any():
            varying.append(name)
        elif given.any():
            strata[name] = np.array([*levels.names, ""], object)[codes]
    return strata, varying


def by_collection(sheet: Sheet, layout: ScoreLayout) -> Iterator[tuple[str | None, Sheet]]:
    if COLLECTION not in layout.roles:
        yield None, sheet
        return
    column = sheet.columns[layout.roles[COLLECTION]]
    for name in column.unique(maintain_order=True):
        yield name, sheet.filter(column == name)


@dataclass
class ScoreTable:
    sheet: Sheet
    layout: ScoreLayout

    def axis(self, role: str, *, sort: bool = False) -> Axis:
        heading = self.layout.roles[role]
        axis = Axis.of(self.sheet.columns[heading], sort=sort)
        if "" in axis.names:
            row = int(np.argmax(axis.codes == axis.names.index("")))
            raise InputError(f"{self.sheet.place(row)}: the {role} has no name.", "Fill it in, or delete the row.")
        return axis

    def repeats(self, algorithms: Axis, labels: Axis) -> tuple[Axis, list[tuple[str, str]]]:
        """An axis with one entry for each repeat, and each repeat's algorithm and label."""
        pairs = algorithms.codes * len(labels.names) + labels.codes
        distinct, firsts = np.unique(pairs, return_index=True)
        order = np.lexsort((firsts, distinct // len(labels.names)))
        owners = [
            (algorithms.names[a], labels.names[r])
            for a, r in zip(*divmod(distinct[order], len(labels.names)), strict=True)
        ]
        names = tuple(repeat_name(*owner) for owner in owners)
        if len(set(names)) < len(names):
            twice = max(names, key=names.count)
            raise InputError(
                f"{self.sheet.source}: {twice} names both an algorithm and a run.", "Rename the algorithm."
            )
        return Axis(names, order.argsort()[distinct.searchsorted(pairs)]), owners

    def labels(self) -> Axis | None:
        """Each row's repeat, if a column gives it. It is empty for an algorithm that has none."""
        if "repeat" not in self.layout.roles:
            return None
        cells = self.sheet.columns[self.layout.roles["repeat"]]
        return Axis.of(cells.zip_with(~is_empty(cells), pl.Series([""])))

    def place(self, cell: int) -> str:
        return self._cells()[1](cell)

    def numbers(self) -> Floats:
        """[column, row]"""
        cells, place = self._cells()
        return read_numbers(cells, self.sheet.delimiter, place).reshape(len(self.layout.values), -1)

    def spelled_nan(self, chosen: Flags) -> Flags:
        """For each of the cells that are `chosen` by column and row, whether it says NaN."""
        return (self._cells()[0].filter(chosen.ravel()).str.to_lowercase() == "nan").to_numpy()

    def _cells(self) -> tuple[pl.Series, Callable[[int], str]]:
        return self.sheet.cells([column.heading for column in self.layout.values])

    def statuses(self) -> NDArray[np.uint8] | None:
        """[row], if the table has a column of fairmark's own statuses."""
        if "status" not in self.layout.roles:
            return None
        words = Axis.of(self.sheet.columns[self.layout.roles["status"]].str.to_lowercase())
        known = all(word in _STATUSES for word in words.names)
        return np.array([_STATUSES[word] for word in words.names], np.uint8)[words.codes] if known else None

    def cases(self, keys: Sequence[str], *, sort: bool) -> Axis:
        """Each row's case, with the values of these strata in front. Published means have only the strata."""
        ids = self.axis("case", sort=sort) if "case" in self.layout.roles else Axis.constant("")
        if not keys:
            return ids
        headings = [*keys, *([self.layout.roles["case"]] if "case" in self.layout.roles else [])]
        columns = [self.sheet.columns[heading] for heading in headings]
        return Axis.of(pl.select(pl.concat_str(map(pl.lit, columns), separator="/")).to_series(), sort=True)


def fit_scale(
    table: ScoreTable, values: Floats, of_metric: Flags, metric: Metric, algorithms: Axis, *, has_worst: bool
) -> None:
    """Turn shares in per cent into fractions, and refuse what is out of range. `of_metric` marks the metric's cells.

    An infinite distance passes: it is what some tools give for a missed target. Others give -1, which becomes an
    infinite distance, or an overlap of 0.
    """
    codes = of_metric & np.isfinite(values) & (values < 0) & (values == np.floor(values))
    if (is_distance(metric) or shows_overlap(metric)) and codes.any():
        if not has_worst:
            first = int(codes.argmax())
            raise InputError(
                f"{table.place(first)}: {values.flat[first]:g} cannot be a value of {metric}, and may mark a failure.",
                "To count it as one, give the worst value with --worst X, such as the image's diagonal.",
            )
        values[codes] = np.inf if is_distance(metric) else 0
    low, high = metric.bounds
    positive = of_metric & (values > 0)
    if (
        (low, high) == (0, 1)
        and not metric.unit
        and 2 * (positive & (values > 1.5)).sum() > positive.sum()
        and values[positive].max() <= 100
    ):
        for groups in (algorithms.codes, np.arange(len(values))[:, None]):
            _refuse_fractions(table, values, positive, np.broadcast_to(groups, values.shape))
        values[of_metric] = np.round(values[of_metric] / 100, 15)
        cause = f"{table.sheet.source} gives {metric} in per cent."
        table.layout.warn(cause, AS_FRACTIONS)
    outside = (values < low - _TOLERANCE) | (values > high + _TOLERANCE) | (metric.sign * values == np.inf)
    wrong = np.flatnonzero(of_metric & (outside | (np.isfinite(values) & (np.abs(values) > _LARGEST))))
    if len(wrong):
        scale = f", which runs from {low:g} to {high:g}" if np.isfinite(low) else ""
        raise InputError(
            f"{table.place(int(wrong[0]))}: {values.flat[wrong[0]]:g} cannot be a value of {metric}{scale}.",
            "Correct it, or leave the cell empty where there is no score. Delete a column that holds no scores.",
        )


def _refuse_fractions(table: ScoreTable, values: Floats, positive: Flags, groups: np.typing.NDArray[np.intp]) -> None:
    """A whole algorithm or column that stays below 1 was not given in per cent."""
    fractions = np.flatnonzero(positive & ~np.isin(groups, np.unique(groups[positive & (values > 1)])))
    if len(fractions):
        raise InputError(
            f"{table.place(int(fractions[0]))}: {values.flat[fractions[0]]:g} and the values that go with it look "
            "like fractions, and the rest of the table like per cent.",
            "Give them all from 0 to 1.",
        )
