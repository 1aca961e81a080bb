"""Someone else's table of scores: long or wide, of cases or of published means."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, some
from fairmark.core.metric_names import MetricNames
from fairmark.core.scores import Scores
from fairmark.core.status import NO_ROW, Status
from fairmark.core.strata import find_stratum
from fairmark.formats.labels import fold
from fairmark.formats.scores.cells import Axis, place_cells, place_strata
from fairmark.formats.scores.headings import is_summary, precisions, stem
from fairmark.formats.scores.layout import Layout, find_layout
from fairmark.formats.scores.part import Part
from fairmark.formats.scores.scales import fit_scale
from fairmark.formats.scores.table import Table, by_collection
from fairmark.formats.sheets import Sheet

_MAY_BE_NAMES = {"sum", "min", "max"}  # unless another summary stands beside them


@dataclass(frozen=True)
class Hints:
    """What is known of a table beside its cells. The last two are shared by all tables, which add to them."""

    names: MetricNames
    algorithm: str = ""  # for a table that has no column of them
    stem: str = ""  # of the file, which may name its metric
    by: Sequence[str] = ()
    group: str | None = None
    spellings: dict[str, str] = field(default_factory=dict)  # of targets: Left Lung and left_lung are one
    keys: list[str] = field(default_factory=list)  # the strata in which case ids start again

    @property
    def strata(self) -> list[str]:
        return [*self.by, *filter(None, [self.group])]


def read_table(sheet: Sheet, hints: Hints) -> list[Part]:
    """A part for each collection in it."""
    if not len(sheet):
        raise InputError(f"{sheet.source} has no row below its header.", "Give one row a score, below a header.")
    spelled = precisions(list(sheet.columns), hints.names)
    sheet = replace(sheet, columns={spelled.get(heading, heading): own for heading, own in sheet.columns.items()})
    layout = find_layout(sheet, hints.names, hints.strata)
    sheet = _only_asked(_without_summaries(sheet.available(layout.strata), layout, hints.names), layout, hints.names)
    scores = {name: _Foreign(rows, layout, hints).scores() for name, rows in by_collection(sheet, layout)}
    return [Part(sheet.source, replace(own, problems=tuple(layout.problems)), name) for name, own in scores.items()]


def _without_summaries(sheet: Sheet, layout: Layout, names: MetricNames) -> Sheet:
    """A row called "mean" is no case or target, wherever it stands."""
    footer = sheet.footer
    told: list[str] = []
    if footer.is_sure and footer.rows:
        cause = f"{sheet.source}: the rows called {some(footer.names, 10)} are not ranked."
        mend = f"From line {footer.rows[0].line} on they look like notes or summaries. Move up any that is neither."
        layout.warn(cause, mend)
    for role in sorted(layout.roles.keys() & {"case", "target"}):
        column = sheet.columns[layout.roles[role]]
        summaries = [
            name
            for name in column.unique(maintain_order=True)
            if is_summary(name, names) or (role, name.casefold()) == ("case", ALL)
        ]
        if summaries and _MAY_BE_NAMES.issuperset(summaries) and not set(summaries) & set(footer.names):
            cause = f"{sheet.source}: the rows called {some(summaries)} are ranked, like any other {role}."
            layout.warn(cause, "If they sum up the others, delete them.")
        elif summaries and not column.is_in(summaries).all():
            cause = f"{sheet.source}: the rows called {some(summaries, 10)} are not ranked."
            layout.warn(cause, f"They look like summaries. Rename any that is a {role}.")
            sheet, told = sheet.filter(~column.is_in(summaries)), told + summaries
    if not footer.is_sure and footer.names[0] not in told:
        layout.warn(f"{footer.doubt.cause} It is ranked.", footer.doubt.mend)
    return sheet


def _only_asked(sheet: Sheet, layout: Layout, names: MetricNames) -> Sheet:
    """Drop the metrics that are not ranked, but for other definitions of those that are: they may clash."""
    rows = Table(sheet, layout).axis("metric").names if "metric" in layout.roles else ()
    given = dict.fromkeys(rows or filter(None, (column.metric for column in layout.values)))
    if not (names.asked and given):
        return sheet
    if given.keys() >= {"tp", "fn", "case_recall"}:
        cause = f"{sheet.source} holds a detection's values by scan, whose means are ranked here, and are not pooled."
        layout.warn(cause, "For the pooled values, score with --out DIR and rank that folder.")
    kept = [name for name in given if names.is_kin(name)]
    if not kept:
        raise InputError(f"{sheet.source} holds no {some(names.asked)}.", f"Choose among {some(given, 20)}.")
    if rows:
        return sheet.filter(sheet.columns[layout.roles["metric"]].is_in(kept))
    layout.values = [column for column in layout.values if column.metric in kept]
    return sheet


@dataclass
class _Foreign(Table):
    hints: Hints

    def scores(self) -> Scores:
        sheet, layout, per_case = self.sheet, self.layout, "case" in self.layout.roles
        values, given = self.numbers(), self.statuses()
        algorithms = self._named("algorithm") or Axis.constant(self.hints.algorithm)
        named = self._named("metric") or Axis.constant(self._only_metric())
        metrics = {name: self.hints.names.read(name, sheet.source) for name in named.names}
        named, distinct = named.renamed(list(map(str, metrics.values()))), {str(m): m for m in metrics.values()}
        for m, metric in enumerate(distinct.values()):
            fit_scale(self, values, np.broadcast_to(named.codes == m, values.shape), metric, algorithms)
        statuses = np.select([np.isnan(values), np.isinf(values)], [NO_ROW, Status.MISSED], Status.OK).astype(np.uint8)
        if given is not None:
            statuses = np.where((given == NO_ROW) | (given == Status.OK), statuses, given)
            values[statuses == Status.SKIPPED] = np.nan
        values[np.isinf(values)] = np.nan

        cases, targets = self._cases(algorithms), self._targets(may_give_all=given is not None or not per_case)
        dense = place_cells(sheet, (algorithms, cases, targets, named), values, statuses, layout.strata)
        strata, _ = place_strata(sheet, algorithms, cases, layout.strata)
        names = algorithms.names, cases.names, targets.names
        return Scores("", *names, tuple(distinct.values()), *dense, strata=strata, per_case=per_case)

    def _named(self, role: str) -> Axis | None:
        """As the headings of the scores name it, or else as a column does."""
        headings = [getattr(column, role) for column in self.layout.values]
        if any(headings):
            return Axis((), np.arange(len(headings))[:, None]).renamed([name or ALL for name in headings])
        return self.axis(role) if role in self.layout.roles else None

    def _cases(self, algorithms: Axis) -> Axis:
        """Where ids start again in each stratum, as case 1 in CT and case 1 in MR, the stratum is part of the id."""
        hints, strata = self.hints, self.layout.strata

        def present(names: Sequence[str]) -> list[str]:
            return list(dict.fromkeys(filter(None, (find_stratum(name, strata) for name in names))))

        if "case" not in self.layout.roles:
            modality = find_stratum("modality", strata)
            if modality and modality not in present(hints.by) and self.sheet.columns[modality].n_unique() > 1:
                cause = f"{self.sheet.source} holds means of several modalities, which are ranked against each other."
                self.layout.warn(cause, f"To rank within each, add --by {modality}.")
            return self.cases(present(hints.by), sort=True)
        _, varying = place_strata(self.sheet, algorithms, self.cases([], sort=True), present(hints.strata))
        hints.keys.extend(name for name in varying if not find_stratum(name, hints.keys))
        return self.cases(present([name for name in hints.strata if find_stratum(name, hints.keys)]), sort=True)

    def _only_metric(self) -> str:
        """The file's name says what it holds, as in dsc.csv; or else -m does."""
        names, name = self.hints.names, self.hints.stem
        if names.is_asked(name) or (names.is_heading(name) and not names.asked):
            return name
        if names.is_heading(name) and not names.is_kin(name) and all(map(names.find, names.asked)):
            raise InputError(
                f"{self.sheet.source} is named for {names.find(name)}, and -m asks for {some(names.asked)}.",
                "Give the files of that metric, or rename this one.",
            )
        if len(names.asked) == 1:
            return names.asked[0]
        raise InputError(
            f"{self.sheet.source} does not say which metric it holds.",
            f"Name the file after one of {some(names.asked)}, or give one -m."
            if names.asked
            else "Name it: -m dice. For one that fairmark does not know, add its direction: -m 'NAME:higher'.",
        )

    def _targets(self, *, may_give_all: bool) -> Axis:
        """Only fairmark's own rows, and published means, may give `all` beside other targets."""
        targets = self._named("target") or Axis.constant(ALL)
        task = next((h for h in self.layout.strata if stem(h) == "task" and not find_stratum(h, self.hints.by)), None)
        if task and "target" in self.layout.roles:
            own = self.sheet.columns[self.layout.roles["target"]]
            joined = Axis.of(pl.select(pl.lit(self.sheet.columns[task]) + "/" + pl.lit(own)).to_series())
            targets = joined if len(joined.names) > len(targets.names) else targets  # label 1 of two tasks
        if ALL in targets.names and len(targets.names) > 1 and not may_give_all:
            raise InputError(
                f"{self.sheet.source} has a target called '{ALL}', which stands for the mean over all targets.",
                "Rename it, or delete it: fairmark computes that mean.",
            )
        return targets.renamed([self.hints.spellings.setdefault(fold(name), name) for name in targets.names])
