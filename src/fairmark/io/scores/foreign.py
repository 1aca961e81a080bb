"""Another tool's table of scores may be long or wide, and may hold cases or published means.

Letter case, spaces, `-`, `_` and a final full stop make no difference in the name of a target. Within one table,
`unet`, `UNet` and `unet.` are one algorithm, unless two of them have a score for the same case and target.

Training runs can be marked in these ways:

- By a column called `seed`, `repeat`, `repetition` or `replicate`, also in a longer name such as `random_seed`. It may
  be empty for an algorithm with only one run.
- By a column `run`, if there is also one called `algorithm`, `method` or `model`.
- By any other column that `--repeats` names.
- By the headings of one algorithm's table, as in `case,seed1,seed2` or `case,run1,run2`.

If such a column only says which random seed each fold had, pass `--repeats none`. `--by seed` also ranks within each
seed. Means without cases are averaged over the runs, and are not tested.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from fairmark.core.columns import COLLECTION
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.metric_names import MetricNames
from fairmark.core.names import bare, fold, loose_spelling
from fairmark.core.patient_column import CASE_ID, is_each_case, is_patient_heading
from fairmark.core.repeats import REPEAT, is_repeat_heading
from fairmark.core.scores import Scores
from fairmark.core.selection import as_repeats
from fairmark.core.status import NO_ROW, Status
from fairmark.core.strata import Strata, find_stratum
from fairmark.io.numbers import is_empty, parse_numbers
from fairmark.io.scores.cells import Axis, ScoreTable, by_collection, fit_scale, place_cells, place_strata
from fairmark.io.scores.headings import ScoreColumn, precisions, stem
from fairmark.io.scores.layout import ScoreLayout, find_layout
from fairmark.io.scores.part import Blank, Part
from fairmark.io.scores.summary_rows import without_summary_rows
from fairmark.io.scores.vocabulary import is_usual_target
from fairmark.io.sheets import Sheet


@dataclass(frozen=True)
class Hints:
    """What is known of a table beside its cells. The last two are shared by all tables, which add to them."""

    names: MetricNames
    algorithm: str = ""  # for a table that has no column of them
    stem: str = ""  # of the file, which may name its metric
    has_other_tables: bool = False  # whether there are more for the same algorithm
    is_only_input: bool = False  # and the user gave it no algorithm's name
    has_worst: bool = False  # whether --worst says what a failure counts as
    by: Sequence[str] = ()
    group: str | None = None
    repeats: str | None = None
    spellings: dict[str, str] = field(default_factory=dict)  # of targets: Left Lung and left_lung are one
    keys: list[str] = field(default_factory=list)  # the strata in which case ids start again

    @property
    def strata(self) -> list[str]:
        return [*self.by, *([self.group] if self.group and not is_each_case(self.group) else [])]


def read_table(sheet: Sheet, hints: Hints, warnings: Sequence[Problem] = ()) -> list[Part]:
    """A part for each collection in it. `warnings` are those of the reader that made the sheet."""
    if not len(sheet):
        raise InputError(f"{sheet.source} has no row below its header.", "Add a row for each score below the header.")
    spelled = precisions(list(sheet.columns), hints.names)
    sheet = replace(sheet, columns={spelled.get(heading, heading): cells for heading, cells in sheet.columns.items()})
    layout = find_layout(sheet, hints.names, hints.strata, hints.repeats)
    rows, problems = without_summary_rows(sheet, layout, hints.names)
    if len(rows) < len(sheet):  # their cells may have disguised a column, as "mean" does one of row numbers
        layout = find_layout(rows, hints.names, hints.strata, hints.repeats)
    layout.problems += [*warnings, *problems]
    if hints.repeats is None:
        _repeat_columns(layout, is_only_input=hints.is_only_input)
    if hints.is_only_input:
        _compare_columns(sheet, layout)
    sheet = _only_asked(_with_one_name_an_algorithm(rows, layout).available(layout.strata), layout, hints)
    parts = [_ForeignTable(rows, layout, hints).part(name) for name, rows in by_collection(sheet, layout)]
    return [replace(part, scores=replace(part.scores, problems=tuple(layout.problems))) for part in parts]


def _repeat_columns(layout: ScoreLayout, *, is_only_input: bool) -> None:
    """The columns of `case,seed1,seed2` are training runs. So are `run1,run2`, if there is a rival."""
    words = {bare(re.sub(r"\d+$", "", column.target or "")) for column in layout.values}
    are_runs = words == {"run"} and ("algorithm" in layout.roles or not is_only_input)
    if "repeat" not in layout.roles and (are_runs or all(map(is_repeat_heading, words))):
        layout.values = [replace(column, target=None, repeat=column.target) for column in layout.values]


def _compare_columns(sheet: Sheet, layout: ScoreLayout) -> None:
    """The columns of `case,unet,swin` are algorithms, as there would be nothing to compare if they were targets."""
    names = list(dict.fromkeys(column.target or "" for column in layout.values))
    if "case" not in layout.roles or "algorithm" in layout.roles:
        return
    if len(names) > 1 and all(names) and not any(map(is_usual_target, names)):
        if gaps := [c.heading for c in layout.values if is_empty(sheet.columns[c.heading]).any()]:
            raise InputError(
                f"{sheet.source}: {some(names)} may be algorithms or targets, and {gaps[0]} has an empty cell. That "
                "counts as the worst value for an algorithm, but is left out for a target.",
                f"If they are targets, name their algorithm: NAME={sheet.source}. If they are algorithms, give each "
                "score a row, under algorithm,case,value.",
            )
        layout.values = [replace(column, target=None, algorithm=column.target) for column in layout.values]
        layout.warn(
            f"{sheet.source} has no column called algorithm, so {some(names)} are ranked as algorithms.",
            f"If they are the targets of one algorithm, name it: NAME={sheet.source}.",
        )


def _with_one_name_an_algorithm(sheet: Sheet, layout: ScoreLayout) -> Sheet:
    """`unet`, `UNet` and `unet.` are one algorithm, unless two of them have a score for the same thing."""
    if not (heading := layout.roles.get("algorithm")):
        return sheet
    column = sheet.columns[heading]
    spellings: dict[str, list[str]] = {}
    for name in column.unique(maintain_order=True):
        spellings.setdefault(loose_spelling(name), []).append(name)
    keys = [key for role, key in layout.roles.items() if role in ("case", "target", "metric", "repeat", COLLECTION)]
    for alike in (names for names in spellings.values() if len(names) > 1 and keys):
        rows = pl.DataFrame({key: sheet.columns[key] for key in (heading, *keys)}).filter(column.is_in(alike))
        if rows.n_unique() == rows.n_unique(keys):
            column = column.replace(alike, alike[0])
            layout.warn(
                f"{sheet.source}: {some(alike)} count as one algorithm.",
                "If they are different algorithms, rename them.",
            )
    return replace(sheet, columns=sheet.columns | {heading: column})


def _only_asked(sheet: Sheet, layout: ScoreLayout, hints: Hints) -> Sheet:
    """Drop the metrics that are not ranked, except those that may clash with a ranked one or show its failures."""
    names = hints.names
    rows = ScoreTable(sheet, layout).axis("metric").names if "metric" in layout.roles else ()
    given = dict.fromkeys(rows or filter(None, (column.metric for column in layout.values)))
    if not (names.asked and given):
        return sheet
    if given.keys() >= {"tp", "fn", "case_recall"}:
        cause = f"{sheet.source} holds a detection's values by scan, whose means are ranked here, and are not pooled."
        layout.warn(cause, "For the pooled values, score with --out DIR and rank that folder.")
    kept = [name for name in given if names.is_kin(name)]
    overlaps = [name for name in given if name not in kept and names.reveals_failures(name)]
    if not (kept or (overlaps and hints.has_other_tables)):
        raise InputError(f"{sheet.source} holds no {some(names.asked)}.", f"Choose among {some(given, 20)}.")
    if rows:
        sheet = sheet.filter(sheet.columns[layout.roles["metric"]].is_in(kept + overlaps))
        return _without_text(sheet, layout.values, sheet.columns[layout.roles["metric"]].is_in(overlaps))
    targets = {fold(column.target or "") for column in layout.values if column.metric in (kept or overlaps)}
    layout.values = [c for c in layout.values if c.metric in kept + overlaps and fold(c.target or "") in targets]
    return _without_text(sheet, [c for c in layout.values if c.metric in overlaps], sheet.lines >= 0)


def _without_text(sheet: Sheet, columns: Sequence[ScoreColumn], rows: pl.Series) -> Sheet:
    """These cells are not ranked, so one that holds no number is no error."""
    emptied = {}
    for heading in (column.heading for column in columns if rows.any()):
        cells = sheet.columns[heading]
        _, wrong = parse_numbers(cells, sheet.delimiter, sheet.cells([heading])[1])
        emptied[heading] = cells.clone().scatter(wrong, "").zip_with(rows, cells) if wrong else cells
    return replace(sheet, columns=sheet.columns | emptied)


@dataclass
class _ForeignTable(ScoreTable):
    hints: Hints

    def part(self, collection: str | None) -> Part:
        sheet, layout, per_case = self.sheet, self.layout, "case" in self.layout.roles
        values, given = self.numbers(), self.statuses()
        algorithms = self._named("algorithm") or Axis.constant(self.hints.algorithm)
        labels, owners = self.labels() or self._named("repeat"), None
        if labels:
            algorithms, owners = self.repeats(algorithms, labels)
        named = self._named("metric") or Axis.constant(self._only_metric())
        metrics = {name: self.hints.names.read(name, sheet.source) for name in named.names}
        named, distinct = named.renamed(list(map(str, metrics.values()))), {str(m): m for m in metrics.values()}
        for m, metric in enumerate(distinct.values()):
            if not self.hints.names.reveals_failures(str(metric)) or self.hints.names.is_asked(str(metric)):
                of_metric = np.broadcast_to(named.codes == m, values.shape)
                fit_scale(self, values, of_metric, metric, algorithms, has_worst=self.hints.has_worst)
        statuses = np.select([np.isnan(values), np.isinf(values)], [NO_ROW, Status.MISSED], Status.OK).astype(np.uint8)
        if given is not None:
            statuses = np.where((given == NO_ROW) | (given == Status.OK), statuses, given)
            values[statuses == Status.SKIPPED] = np.nan
        values[np.isinf(values)] = np.nan

        cases, targets = self._cases(algorithms), self._targets(may_give_all=given is not None or not per_case)
        axes = algorithms, cases, targets, named
        dense = place_cells(sheet, axes, values, statuses, layout)
        strata = self._strata(algorithms, cases)
        names = algorithms.names, cases.names, targets.names
        scores = Scores("", *names, tuple(distinct.values()), *dense, strata=strata, per_case=per_case)
        if owners:
            scores = as_repeats(scores, layout.roles.get("repeat", REPEAT), owners)
        blanks = np.zeros(scores.values.shape, np.uint8)
        if (is_blank := statuses == NO_ROW).any():
            places = tuple(np.broadcast_to(axis.codes, values.shape)[is_blank] for axis in axes)
            blanks[places] = np.where(self.spelled_nan(is_blank), Blank.NAN, Blank.EMPTY)
        return Part(sheet.source, scores, collection, blanks=blanks)

    def _named(self, role: str) -> Axis | None:
        """The axis of a role: from the headings of the score columns, or else from the column that has the role."""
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
        wanted = present([*hints.strata, *filter(is_patient_heading, strata)])
        _, varying = place_strata(self.sheet, algorithms, self.cases([], sort=True), wanted)
        hints.keys.extend(name for name in varying if not find_stratum(name, hints.keys))
        return self.cases(self._keys(wanted), sort=True)

    def _keys(self, names: Iterable[str]) -> list[str]:
        """Those of these strata that have become part of the case ids."""
        joined = (find_stratum(name, self.layout.strata) for name in names if find_stratum(name, self.hints.keys))
        return [name for name in joined if name and name != self.layout.roles.get("case")]

    def _strata(self, algorithms: Axis, cases: Axis) -> Strata:
        """Where a stratum has become part of the ids, the original ids are kept too, as the unit of resampling."""
        sheet, names, hints, id_column = self.sheet, self.layout.strata, self.hints, self.layout.roles.get("case")
        if not self._keys(hints.by):
            names = [name for name in names if name != id_column or find_stratum(name, hints.strata)]
        elif id_column and CASE_ID not in sheet.columns:
            ids = self.cases(self._keys(filter(is_patient_heading, names)), sort=False)
            sheet = replace(sheet, columns=sheet.columns | {CASE_ID: pl.Series(ids.names).gather(ids.codes)})
            names = [*names, CASE_ID]
        return place_strata(sheet, algorithms, cases, names)[0]

    def _only_metric(self) -> str:
        """The file's name says what it holds, as in dsc.csv; or else -m does."""
        names, name = self.hints.names, self.hints.stem
        if names.is_asked(name) or (names.is_heading(name) and not names.asked):
            return name
        if self.hints.has_other_tables and names.reveals_failures(name):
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
            else "Name it: -m dice. For one that fairmark does not know, add its direction: "
            "-m 'NAME:higher' or -m 'NAME:lower'.",
        )

    def _targets(self, *, may_give_all: bool) -> Axis:
        """Only fairmark's own rows, and published means, may give `all` beside other targets."""
        targets = self._named("target") or Axis.constant(ALL)
        task = next((h for h in self.layout.strata if stem(h) == "task" and not find_stratum(h, self.hints.by)), None)
        if task and "target" in self.layout.roles:
            labels = self.sheet.columns[self.layout.roles["target"]]
            joined = Axis.of(pl.select(pl.lit(self.sheet.columns[task]) + "/" + pl.lit(labels)).to_series())
            targets = joined if len(joined.names) > len(targets.names) else targets  # label 1 of two tasks
        if ALL in targets.names and len(targets.names) > 1 and not may_give_all:
            raise InputError(
                f"{self.sheet.source} has a target called '{ALL}', which stands for the mean over all targets.",
                "Rename it, or delete it, since fairmark computes that mean itself.",
            )
        return targets.renamed([self.hints.spellings.setdefault(fold(loose_spelling(n)), n) for n in targets.names])
