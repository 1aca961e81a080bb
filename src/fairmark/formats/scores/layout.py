"""What the columns of a table of scores stand for. No column of numbers is passed over without a word."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from fairmark.core.columns import COLLECTION, FIXED_COLUMNS
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.metric_names import MetricNames
from fairmark.formats.numbers import FRACTION, holds_numbers
from fairmark.formats.scores.headings import ROLES, Column, is_bookkeeping, is_id, is_index, names_for, stem
from fairmark.formats.sheets import Sheet


@dataclass
class Layout:
    roles: dict[str, str]  # headings by role
    values: list[Column] = field(default_factory=list)
    strata: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def warn(self, cause: str, mend: str) -> None:
        self.problems.append(Problem("warning", cause, mend))


def find_layout(sheet: Sheet, names: MetricNames, wanted: Sequence[str]) -> Layout:
    """`wanted` holds the strata that options name."""
    if numbers := [heading for heading in sheet.columns if re.fullmatch(FRACTION, heading)]:
        raise InputError(
            f"{sheet.source} starts with the number {numbers[0]}, where the names of its columns should stand.",
            "Add a first row, such as case,liver,spleen, with no # before it.",
        )
    names, strata = names_for(list(sheet.columns), names), {name.casefold() for name in wanted}
    layout = Layout(_roles(sheet, names))
    free = [heading for heading in sheet.columns if heading not in layout.roles.values()]
    if "case" not in layout.roles:
        _find_cases(sheet, layout, names, [heading for heading in free if heading.casefold() not in strata])
    others = [heading for heading in sheet.columns if heading and heading not in layout.roles.values()]
    if "value" in layout.roles:
        layout.values = [Column(layout.roles["value"])]
    else:
        _find_values(sheet, layout, names, [heading for heading in others if heading.casefold() not in strata])
    # A column that names the cases or algorithms can serve as a stratum too: --group patient.
    doubling = [heading for role, heading in layout.roles.items() if role != "value" and heading.casefold() in strata]
    for heading in [*others, *doubling]:
        if heading.casefold() in FIXED_COLUMNS:
            if heading.casefold() in strata - {"case"}:
                raise InputError(
                    f"{sheet.source}: '{heading}' cannot be a stratum, as the results have a column of that name.",
                    "Rename the column. Each target and metric is ranked on its own in any case.",
                )
        elif heading.casefold() != COLLECTION and all(heading != column.heading for column in layout.values):
            layout.strata.append(heading)
    return layout


def _roles(sheet: Sheet, names: MetricNames) -> dict[str, str]:
    stems = {stem(heading): heading for heading in reversed(sheet.columns)}
    roles = {}
    for role, spellings in ROLES.items():
        if heading := next((stems[spelling] for spelling in spellings if spelling in stems), None):
            roles[role] = heading
    if roles.keys() >= {"case", "metric"} and "name" in stems:  # as PyTerrier calls a run
        roles.setdefault("algorithm", stems["name"])
    # Beside a column that is named for a metric, "score" is but another metric.
    is_metric = names.is_asked if names.asked else names.is_heading
    if "value" in roles and "metric" not in roles and any(is_metric(h) for h in sheet.columns if h != roles["value"]):
        del roles["value"]
    if "case" in roles and "status" in roles and (sheet.columns[roles["case"]] == "").all():
        del roles["case"]  # the scores.csv of published means
    return roles


def _find_cases(sheet: Sheet, layout: Layout, names: MetricNames, free: Sequence[str]) -> None:
    """Where no column is called case. Row numbers serve last, as they pair the wrong cases if the orders differ."""
    roles = layout.roles
    free = [heading for heading in free if not names.names_a_metric(heading)]
    candidates = [heading for heading in free if is_id(heading)]
    if not roles.keys() & {"algorithm", "target", "metric"}:  # one algorithm's table, with a row for each case
        texts = [h for h in free if not holds_numbers(sheet.columns[h]) and sheet.columns[h].is_unique().all()]
        first = next(iter(sheet.columns))
        if _numbers_rows(sheet, first) or (is_id(first) and _counts_rows(sheet.columns[first])):
            candidates += texts[:1]
        candidates += [first] if first in free else []
        if not candidates or sheet.columns[candidates[0]].str.contains(f"^{FRACTION}$").any():
            raise InputError(
                f"{sheet.source} has no column that names the cases.",
                "Add one called case, so that they can be paired.",
            )
    elif "algorithm" not in roles and "target" in roles and not candidates:
        columns = [Column.named(heading, names) for heading in free]
        if any(column.metric and column.target for column in columns):  # as BraTS has Label, Dice_ET, Dice_WT
            roles["case"] = roles.pop("target")
    if candidates:
        roles["case"] = min(candidates, key=lambda heading: _counts_rows(sheet.columns[heading]))


def _numbers_rows(sheet: Sheet, heading: str) -> bool:
    """Whether a column is an index, which may have gaps."""
    return is_index(heading) and not sheet.columns[heading].cast(pl.Int64, strict=False).has_nulls()


def _counts_rows(cells: pl.Series) -> bool:
    numbers = cells.cast(pl.Int64, strict=False)
    return not numbers.has_nulls() and bool((numbers.diff().drop_nulls() == 1).all()) and numbers[0] in (0, 1)


def _find_values(sheet: Sheet, layout: Layout, names: MetricNames, free: Sequence[str]) -> None:
    roles = layout.roles
    named = [Column.named(heading, names) for heading in free if not _numbers_rows(sheet, heading)]
    numeric = [c for c in named if (c.metric and not c.target) or holds_numbers(sheet.columns[c.heading])]
    kept = [c for c in numeric if c.metric or not is_bookkeeping(c.heading)]
    kept = [c for c in kept if c.statistic != "spread"] or kept[:1]
    if "metric" in roles:
        kept = [replace(c, metric=None, target=c.heading) if c.metric else c for c in kept]
    kept = [c for c in kept if not _averages_targets(sheet, c, kept)]
    kept = [c for c in kept if c.metric] or kept
    # Beside a metric's targets, a column without one is their summary; so is a mean beside the values themselves.
    in_parts, raw = ({names.key(c.metric or "") for c in kept if test(c)} for test in (_has_target, _is_raw))
    kept = [c for c in kept if c.target or names.key(c.metric or "") not in (raw if c.statistic else set()) | in_parts]
    if "target" in roles and any(c.target for c in kept):
        kept = _beside_targets(sheet, layout, kept, names)
    if not kept:
        raise InputError(
            f"{sheet.source} has no column that holds the scores; it has {some(filter(None, sheet.columns), 12)}.",
            "Give a first row such as algorithm,case,value, with numbers under value.",
        )
    layout.values = kept
    used = {column.heading for column in kept}
    if passed_over := [c.heading for c in numeric if c.heading not in used]:
        layout.warn(
            f"{sheet.source}: {some(passed_over)} not ranked.",
            "Rename any that is a target. To rank by one, give its direction: -m 'NAME:higher' or -m 'NAME:lower'.",
        )


def _averages_targets(sheet: Sheet, column: Column, columns: Sequence[Column]) -> bool:
    """`Mean Dice` beside liver and spleen. Only its numbers show that those hold Dice as well."""
    targets = [c.heading for c in columns if c.target and not c.metric and _is_raw(c)]
    if column.statistic != "centre" or column.target or not column.metric or len(targets) < 2:
        return False
    texts = pl.DataFrame({heading: sheet.columns[heading] for heading in (column.heading, *targets)})
    mean, *parts = texts.select(pl.all().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))
    gaps = ((mean - pl.DataFrame(parts).mean_horizontal()).abs() - 0.01 * mean.abs()).drop_nulls()  # for rounding
    return len(gaps) > 0 and bool((gaps <= 0.005).all())


def _has_target(column: Column) -> bool:
    return column.target is not None


def _is_raw(column: Column) -> bool:
    return column.statistic is None


def _beside_targets(sheet: Sheet, layout: Layout, columns: list[Column], names: MetricNames) -> list[Column]:
    """Where the rows name the targets, what is left of a heading must be something else."""
    if len(columns) == 1 and (names.asked or "metric" in layout.roles or columns[0].metric):
        return [replace(columns[0], target=None)]
    if not layout.roles.keys() & {"algorithm", "case"}:  # a paper's table, with a column for each algorithm
        return [replace(column, target=None, algorithm=column.target) for column in columns]
    raise InputError(
        f"{sheet.source} names its targets in the column {layout.roles['target']}, so it is not clear what "
        f"{some(column.heading for column in columns)} would be.",
        f"If they are targets, rename {layout.roles['target']}. If one is a metric, name it: -m 'NAME:higher'.",
    )
