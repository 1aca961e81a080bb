"""A table of scores, long or wide, of cases or of published means."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairmark.core.columns import COLLECTION
from fairmark.core.combine import ALL, Floats
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.metric import Metric
from fairmark.core.metric_names import MetricNames
from fairmark.core.scores import Scores
from fairmark.core.status import NO_ROW, Status
from fairmark.core.strata import find_stratum
from fairmark.formats.numbers import read_numbers
from fairmark.formats.scores.cells import Axis, place_cells, place_strata
from fairmark.formats.scores.layout import Layout, find_layout, is_summary
from fairmark.formats.scores.part import Part
from fairmark.formats.sheets import Sheet

_STATUSES = {"": NO_ROW, **{str(status): int(status) for status in Status}}
_RANGE_SLACK = 1e-4  # a smoothed or float32 Dice can pass 1


@dataclass(frozen=True)
class Hints:
    """What is known of a table beside its cells."""

    names: MetricNames
    algorithm: str = ""  # for a table that has no column of them
    stem: str = ""  # of the file, which may name its metric
    by: Sequence[str] = ()
    group: str | None = None

    @property
    def strata(self) -> list[str]:
        return [*self.by, *filter(None, [self.group])]


def read_table(sheet: Sheet, hints: Hints) -> list[Part]:
    """Someone else's table: a part for each collection in it."""
    if not len(sheet):
        raise InputError(f"{sheet.source} has no row below its header.", "Give one row a score, below a header.")
    layout = find_layout(sheet, hints.names, hints.strata)
    sheet = _without_summaries(sheet, layout)
    parts = []
    for collection, rows in by_collection(sheet, layout):
        scores = _ForeignTable(rows, layout, hints).scores()
        parts.append(Part(sheet.source, replace(scores, problems=tuple(layout.problems)), collection))
    return parts


def by_collection(sheet: Sheet, layout: Layout) -> Iterator[tuple[str | None, Sheet]]:
    if COLLECTION not in layout.roles:
        yield None, sheet
        return
    column = sheet.columns[layout.roles[COLLECTION]]
    for name in column.unique(maintain_order=True):
        yield name, sheet.filter(column == name)


def _without_summaries(sheet: Sheet, layout: Layout) -> Sheet:
    """A last row called "mean" is no case."""
    if "case" in layout.roles:
        column = sheet.columns[layout.roles["case"]]
        summaries = [name for name in column.unique(maintain_order=True) if is_summary(name)]
        if summaries and not column.is_in(summaries).all():
            cause = f"{sheet.source}: the rows called {some(summaries)} are not ranked."
            layout.problems.append(Problem("warning", cause, "They look like summaries. Rename any that is a case."))
            return sheet.filter(~column.is_in(summaries))
    return sheet


@dataclass
class Table:
    """The steps that a result's `scores.csv` shares with other tables."""

    sheet: Sheet
    layout: Layout

    def axis(self, role: str, *, sort: bool = False) -> Axis:
        heading = self.layout.roles[role]
        axis = Axis.of(self.sheet.columns[heading], sort=sort)
        if "" in axis.names:
            row = int(np.argmax(axis.codes == axis.names.index("")))
            raise InputError(f"{self.sheet.place(row)}: the {role} has no name.", "Fill it in, or delete the row.")
        return axis

    def place(self, cell: int) -> str:
        column, row = divmod(cell, len(self.sheet))
        return f"{self.sheet.place(row)}, column {self.layout.values[column]}"

    def numbers(self) -> Floats:
        """[column, row]"""
        cells = pl.concat([self.sheet.columns[heading].alias("") for heading in self.layout.values])
        return read_numbers(cells, self.sheet.delimiter, self.place).reshape(len(self.layout.values), -1)

    def statuses(self) -> NDArray[np.uint8] | None:
        """[row], if the table has a column of fairmark's own statuses."""
        if "status" not in self.layout.roles:
            return None
        words = Axis.of(self.sheet.columns[self.layout.roles["status"]].str.to_lowercase())
        known = all(word in _STATUSES for word in words.names)
        return np.array([_STATUSES[word] for word in words.names], np.uint8)[words.codes] if known else None

    def cases(self, keys: Sequence[str], *, sort: bool) -> Axis:
        """Each row's case, with the values of these strata in front. Published means have those alone."""
        own = self.axis("case", sort=sort) if "case" in self.layout.roles else Axis.constant("")
        if not keys:
            return own
        headings = [*keys, *([self.layout.roles["case"]] if "case" in self.layout.roles else [])]
        columns = [self.sheet.columns[heading] for heading in headings]
        return Axis.of(pl.select(pl.concat_str(map(pl.lit, columns), separator="/")).to_series(), sort=True)


@dataclass
class _ForeignTable(Table):
    hints: Hints

    def scores(self) -> Scores:
        self._keep_asked()
        sheet, layout, roles = self.sheet, self.layout, self.layout.roles
        algorithms = self.axis("algorithm") if "algorithm" in roles else Axis.constant(self.hints.algorithm)
        values, given = self.numbers(), self.statuses()
        metric_axis = self._metrics()
        metrics = tuple(self.hints.names.read(name, sheet.source) for name in metric_axis.names)
        targets = self._targets(own=given is not None or "case" not in roles)
        for m, metric in enumerate(metrics):
            self._check_range(values, np.broadcast_to(metric_axis.codes == m, values.shape), metric)
        statuses = np.select([np.isnan(values), np.isinf(values)], [NO_ROW, Status.MISSED], Status.OK).astype(np.uint8)
        if given is not None:
            statuses = np.where((given == NO_ROW) | (given == Status.OK), statuses, given)
            values[statuses == Status.SKIPPED] = np.nan
        values[np.isinf(values)] = np.nan

        # Where ids start again in each stratum, as case 1 in CT and case 1 in MR, the stratum is part of the id.
        by = list(filter(None, (find_stratum(name, layout.strata) for name in self.hints.by)))
        cases = self.cases([] if "case" in roles else by, sort=True)
        strata, varying = place_strata(sheet, algorithms, cases, layout.strata)
        if keys := [name for name in by if name in varying]:
            cases = self.cases(keys, sort=True)
            strata, varying = place_strata(sheet, algorithms, cases, layout.strata)
        axes = algorithms, cases, targets, metric_axis
        dense = place_cells(sheet, axes, values, statuses, layout.strata)
        if group := find_stratum(self.hints.group or "", varying):
            cause = f"{sheet.place(varying[group])}: this case has another {group} on a later {sheet.unit}."
            raise InputError(cause, f"Give each case one {group}.")
        names = algorithms.names, cases.names, targets.names
        return Scores("", *names, metrics, *dense, strata=strata, per_case="case" in roles)

    def _keep_asked(self) -> None:
        """Drop the metrics that are not ranked, but for other definitions of those that are: they may clash."""
        names, layout = self.hints.names, self.layout
        families = [metric.definition for metric in map(names.find, names.asked) if metric]
        if layout.across == "metric":
            given = layout.values
        elif "metric" in layout.roles:
            given = list(self.axis("metric").names)
        else:
            return
        kept = [n for n in given if names.is_asked(n) or ((m := names.find(n)) and m.definition in families)]
        if names.asked and not kept:
            raise InputError(f"{self.sheet.source} holds no {some(names.asked)}.", f"Choose among {some(given, 20)}.")
        if kept and layout.across == "metric":
            self.layout = replace(layout, values=kept)
        elif kept:
            self.sheet = self.sheet.filter(self.sheet.columns[layout.roles["metric"]].is_in(kept))

    def _across(self) -> Axis:
        return Axis(tuple(self.layout.values), np.arange(len(self.layout.values))[:, None])

    def _metrics(self) -> Axis:
        names, layout = self.hints.names, self.layout
        if layout.across == "metric":
            axis = self._across()
        elif "metric" in layout.roles:
            axis = self.axis("metric")
        else:
            axis = Axis.constant(self._only_metric())
        return axis.renamed([str(names.read(name, self.sheet.source)) for name in axis.names])

    def _only_metric(self) -> str:
        """-m names it; or else the file's name does, as in dsc.csv."""
        names, stem = self.hints.names, self.hints.stem
        if len(names.asked) == 1:
            return names.asked[0]
        for name in (*(self.layout.values if len(self.layout.values) == 1 else ()), stem):
            if names.is_asked(name) if names.asked else names.find(name):
                return name
        raise InputError(
            f"{self.sheet.source} does not say which metric it holds.",
            f"Name the file after one of {some(names.asked)}, or give one -m."
            if names.asked
            else "Name it: -m dice. For one that fairmark does not know, add its direction: -m 'NAME:higher'.",
        )

    def _targets(self, *, own: bool) -> Axis:
        """Only fairmark's own rows, and published means, may give `all` beside other targets."""
        if self.layout.across == "target":
            names = self.layout.values
            is_the_metric = len(names) == 1 and names[0].casefold() in ("mean", "result")
            targets = Axis.constant(ALL) if is_the_metric else self._across()
        else:
            targets = self.axis("target") if "target" in self.layout.roles else Axis.constant(ALL)
        if ALL in targets.names and len(targets.names) > 1 and not own:
            raise InputError(
                f"{self.sheet.source} has a target called '{ALL}', which stands for the mean over all targets.",
                "Rename it, or delete it: fairmark computes that mean.",
            )
        return targets

    def _check_range(self, values: Floats, mine: NDArray[np.bool_], metric: Metric) -> None:
        """Shares in per cent become fractions. An infinite distance is what some tools give for a missed target."""
        low, high = metric.bounds
        positive = values[mine & (values > 0)]
        if (low, high) == (0, 1) and positive.size and np.mean(positive > 1.5) > 0.5 and positive.max() <= 100:
            values[mine] = np.round(values[mine] / 100, 15)
            cause = f"{self.sheet.source} gives {metric} in per cent."
            self.layout.problems.append(
                Problem("warning", cause, "It is ranked from 0 to 1, as are --tie and --cutoff.")
            )
        outside = (values < low - _RANGE_SLACK) | (values > high + _RANGE_SLACK) | (metric.sign * values == np.inf)
        wrong = np.flatnonzero(mine & (outside | (np.isfinite(values) & (np.abs(values) > 1e100))))
        if len(wrong):
            scale = f", which runs from {low:g} to {high:g}" if np.isfinite(low) else ""
            raise InputError(
                f"{self.place(int(wrong[0]))}: {values.flat[wrong[0]]:g} cannot be a value of {metric}{scale}.",
                "Correct it, or leave the cell empty where there is no score. Delete a column that holds no scores.",
            )
