"""What the columns of a table of scores stand for. No column of numbers is ignored without a warning.

- **Long:** `algorithm,case,target,metric,value`. The columns `target` and `metric` may be left out.
- **A column for each metric:** `algorithm,case,target,dice,hd95`. Other columns of numbers are ranked only if `-m`
  names them.
- **Wide, one table for each algorithm:** `case,liver,spleen` or `case,dice_liver,hd95_liver`. The first column holds
  the cases, whatever it is called. Row numbers are used as case ids only if no column names the cases.
- **A column for each algorithm:** `case,unet,swin`. A table is read in this way if it is the only input, has no
  `NAME=`, and no heading is a usual target such as `liver`, `ET` or `class1`. It is refused if a cell is empty.
- **Published means:** `algorithm,target,dice`, `algorithm,liver,spleen` or `target,unet,swin`. These have no cases, so
  they get no confidence intervals or tests. Means that differ in a stratum need `--by`, and get no overall rows, since
  means cannot be pooled without their cases.

Any further columns are strata. If the case ids start again for each patient, or for each value of `--by` or `--group`,
that value becomes part of the id. If a patient has several rows, a column such as `slice` or `visit` names the cases.
Columns such as `rank`, `fold`, `time` or `n_slices` are not targets, and are left out with a warning.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace

import polars as pl

from fairmark.core.columns import COLLECTION, FIXED_COLUMNS
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.metric_names import MetricNames, unknown_direction
from fairmark.core.names import fold
from fairmark.core.patient_column import is_patient_heading
from fairmark.core.repeats import is_none, is_repeat_heading
from fairmark.core.strata import find_stratum
from fairmark.io.numbers import FRACTION, holds_numbers, is_empty
from fairmark.io.scores.headings import (
    ROLES,
    ScoreColumn,
    is_bookkeeping,
    is_id,
    is_index,
    names_for,
    read_headings,
    stem,
)
from fairmark.io.scores.vocabulary import is_circumstance, is_usual_target, measure_words
from fairmark.io.sheets import Sheet

_PART_OF_A_PATIENT = re.compile(
    r"(slice|frame|patch|tile|view|visit|lesion|study|serie|exam|session|timepoint|eye|side|image|img|scan|slide|phase)"
    r"(no|nr|num|number|index|idx)?|z"
)


@dataclass
class ScoreLayout:
    roles: dict[str, str]  # headings by role
    values: list[ScoreColumn] = field(default_factory=list)
    strata: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def warn(self, cause: str, mend: str) -> None:
        self.problems.append(Problem("warning", cause, mend))


def find_layout(sheet: Sheet, names: MetricNames, wanted: Sequence[str], repeats: str | None) -> ScoreLayout:
    """`wanted` holds the strata that options name, and `repeats` is the option of that name."""
    if numbers := [heading for heading in sheet.columns if re.fullmatch(FRACTION, heading)]:
        raise InputError(
            f"{sheet.source} starts with the number {numbers[0]}, where the column names should be.",
            "Add a first row, such as case,liver,spleen, with no # before it.",
        )
    names, strata = names_for(list(sheet.columns), names), {name.casefold() for name in wanted}
    layout = ScoreLayout(_roles(sheet, names, _repeat_heading(sheet, repeats)))
    free = [heading for heading in sheet.columns if heading not in layout.roles.values()]
    if "case" not in layout.roles:
        _find_cases(sheet, layout, names, [heading for heading in free if heading.casefold() not in strata])
    _find_cases_of_patients(sheet, layout, strata)
    strata |= {h.casefold() for h in sheet.columns if is_patient_heading(h) and h != layout.roles.get("algorithm")}
    others = [heading for heading in sheet.columns if heading and heading not in layout.roles.values()]
    if "value" in layout.roles:
        layout.values = [ScoreColumn(layout.roles["value"])]
    else:
        _find_values(sheet, layout, names, [heading for heading in others if heading.casefold() not in strata])
    # A column that names the cases or algorithms can serve as a stratum too: --group patient.
    doubling = [h for role, h in layout.roles.items() if role not in ("value", "repeat") and h.casefold() in strata]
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


def _repeat_heading(sheet: Sheet, asked: str | None) -> str | None:
    if asked is not None:
        return None if is_none(asked) else find_stratum(asked, sheet.columns)
    heading = max(filter(is_repeat_heading, sheet.columns), key=lambda h: sheet.columns[h].n_unique(), default=None)
    stems = {stem(heading): heading for heading in sheet.columns}
    keys = [stems[name] for role in ("algorithm", "case", "target", "metric") for name in ROLES[role] if name in stems]
    if heading:  # where it alone names the rows, as in seed,unet,swin, they are the cases
        names_rows = not keys and heading == next(iter(sheet.columns)) and sheet.columns[heading].is_unique().all()
        return None if names_rows else heading
    # A model's run is a training run, if its cases recur in the others. A team's run may be another method.
    if "run" in stems and stems.keys() & {"algorithm", "alg", "algo", "method", "model"}:
        rows = pl.DataFrame({key: sheet.columns[key] for key in keys})
        return stems["run"] if rows.drop(stems["run"]).n_unique() < rows.n_unique() else None
    return None


def _roles(sheet: Sheet, names: MetricNames, repeat: str | None) -> dict[str, str]:
    stems = {stem(heading): heading for heading in reversed(sheet.columns) if heading != repeat}
    roles = {"repeat": repeat} if repeat else {}
    for role, spellings in ROLES.items():
        if heading := next((stems[spelling] for spelling in spellings if spelling in stems), None):
            roles[role] = heading
    if roles.keys() >= {"case", "metric"} and "name" in stems:  # as PyTerrier calls a run
        roles.setdefault("algorithm", stems["name"])
    # Beside a column that is named for a metric, "score" is just another metric.
    is_metric = names.is_asked if names.asked else names.is_heading
    if "value" in roles and "metric" not in roles and any(is_metric(h) for h in sheet.columns if h != roles["value"]):
        del roles["value"]
    if "case" in roles and "status" in roles and (sheet.columns[roles["case"]] == "").all():
        del roles["case"]  # the scores.csv of published means
    return roles


def _find_cases(sheet: Sheet, layout: ScoreLayout, names: MetricNames, free: Sequence[str]) -> None:
    """For a table with no case column. Row numbers come last: they pair the wrong cases if the orders differ."""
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
        columns = [ScoreColumn.named(heading, names) for heading in free]
        if any(column.metric and column.target for column in columns):  # as BraTS has Label, Dice_ET, Dice_WT
            roles["case"] = roles.pop("target")
    if candidates:
        roles["case"] = min(candidates, key=lambda heading: _counts_rows(sheet.columns[heading]))


def _find_cases_of_patients(sheet: Sheet, layout: ScoreLayout, strata: Set[str]) -> None:
    """Where a patient has several rows, a column such as slice or visit tells the cases apart."""
    if not is_patient_heading(layout.roles.get("case", "")):
        return
    known = [heading for role, heading in layout.roles.items() if role not in ("value", "status")]
    known += [heading for heading in sheet.columns if heading.casefold() in strata and heading not in known]
    parts = [h for h in sheet.columns if h not in known and (_PART_OF_A_PATIENT.fullmatch(stem(h)) or is_id(h))]
    rows = pl.DataFrame({heading: sheet.columns[heading] for heading in (*known, *parts)})
    if parts and rows.n_unique(known) < len(sheet):
        telling = (heading for heading in parts if rows.n_unique([*known, heading]) == len(sheet))
        layout.roles["case"] = next(telling, layout.roles["case"])


def _numbers_rows(sheet: Sheet, heading: str) -> bool:
    """Whether a column is an index, which may have gaps."""
    return is_index(heading) and not sheet.columns[heading].cast(pl.Int64, strict=False).has_nulls()


def _counts_rows(cells: pl.Series) -> bool:
    numbers = cells.cast(pl.Int64, strict=False)
    return not numbers.has_nulls() and bool((numbers.diff().drop_nulls() == 1).all()) and numbers[0] in (0, 1)


def _find_values(sheet: Sheet, layout: ScoreLayout, names: MetricNames, free: Sequence[str]) -> None:
    roles = layout.roles
    named = read_headings([heading for heading in free if not _numbers_rows(sheet, heading)], names)
    numeric = [c for c in named if (c.metric and not c.target) or holds_numbers(sheet.columns[c.heading])]
    kept = _of_known_direction(sheet, layout, [c for c in numeric if c.metric or not is_bookkeeping(c.heading)], names)
    if not kept and (filled := [c for c in numeric if not is_empty(sheet.columns[c.heading]).all()]):
        raise unknown_direction(min(filled, key=lambda c: is_bookkeeping(c.heading)).heading, sheet.source)
    if "metric" in roles:
        kept = [replace(c, metric=None, target=c.heading) if c.metric else c for c in kept]
    kept = [c for c in kept if not _averages_targets(sheet, c, kept)]
    kept = [c for c in kept if c.metric] or kept
    kept = _without_summaries(_without_unknown_endings(sheet, kept, names), names)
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
            "If one is a target, rename it. To rank by one, give its direction: -m 'NAME:higher' or -m 'NAME:lower'.",
        )


def _of_known_direction(
    sheet: Sheet, layout: ScoreLayout, columns: list[ScoreColumn], names: MetricNames
) -> list[ScoreColumn]:
    """Without spreads such as dice_std, and without other measures such as dice_loss."""
    scores = _without_medians([c for c in columns if c.statistic != "spread"], names)
    has_targets = any(c.target and not c.measure_hint for c in scores)
    kept = [c for c in scores if not c.measure_hint or (c.measure_hint == "measure or target" and has_targets)]
    # The rows, or -m with a direction, may say what the columns hold if those are all of one kind.
    is_stated = "metric" in layout.roles or (len(names.asked) == 1 and names.is_declared(names.asked[0]))
    if not kept and is_stated and len({measure_words(c.heading) for c in scores}) == 1:
        return [replace(c, metric=None, target=c.heading) for c in scores]
    are_algorithms = "target" in layout.roles and not layout.roles.keys() & {"algorithm", "case"}
    if are_algorithms and not any(c.metric for c in kept) and kept and len(kept) < len(scores):
        heading = next(c.heading for c in scores if c not in kept)
        raise InputError(
            f"{sheet.source}: the column '{heading}' may be an algorithm, or another measure.",
            "Delete it if it is a measure. Otherwise give each algorithm a row, under a column called algorithm.",
        )
    return kept


def _by_metric(columns: Sequence[ScoreColumn], names: MetricNames) -> dict[str, list[ScoreColumn]]:
    by_metric: dict[str, list[ScoreColumn]] = {}
    for column in columns:
        by_metric.setdefault(names.key(column.metric or ""), []).append(column)
    return by_metric


def _without_unknown_endings(sheet: Sheet, columns: list[ScoreColumn], names: MetricNames) -> list[ScoreColumn]:
    """Only the table, or -m, can show that `dice_xyz` is the Dice of a target and no other measure.

    The table shows it if xyz has another metric too, or if Dice has other targets and any plain `dice` is their mean.
    """
    uses = Counter(fold(column.target or "") for column in columns)
    ambiguous: set[ScoreColumn] = set()
    for metric, alike in _by_metric(columns, names).items():
        parts, wholes = [c for c in alike if c.target], [c for c in alike if not c.target and not c.statistic]
        if not metric or any(uses[fold(c.target or "")] > 1 or not _has_unknown_ending(c) for c in parts):
            continue
        if wholes and len(parts) > 1:
            ambiguous.update([] if _is_mean(sheet, wholes[0], parts) else parts)
        elif len(parts) == 1 and not names.is_asked(metric):
            ambiguous.update(parts)
    if ambiguous and len(ambiguous) == len(columns):
        first, name = columns[0], names.find(columns[0].metric or "")
        raise InputError(
            f"{sheet.source}: '{first.heading}' may be the {name} of the target {first.target}, or another measure.",
            f"If it is the first, add -m '{name}'. If not, give its direction: -m '{first.heading}:higher' or "
            f"-m '{first.heading}:lower'.",
        )
    return [column for column in columns if column not in ambiguous]


def _has_unknown_ending(column: ScoreColumn) -> bool:
    """A word before a metric's name, as in `boundary_iou`, keeps its direction. One after it may change that."""
    target = column.target or ""
    is_last = column.heading.endswith(column.metric or "")
    return not (is_last or is_usual_target(target) or is_circumstance(target))


def _without_medians(columns: list[ScoreColumn], names: MetricNames) -> list[ScoreColumn]:
    """A median is kept if no other column gives its metric. Beside plain targets, median_nerve is one of them."""
    others = [c for c in columns if c.statistic != "median"]
    metrics, targets = {names.key(c.metric or "") for c in others}, {c.target for c in others}
    if any(c.target and not c.metric and not c.statistic for c in others):
        columns = [
            ScoreColumn(c.heading, target=c.heading) if c.target and not c.metric and c.target not in targets else c
            for c in columns
        ]
    return [
        c for c in columns if c.statistic != "median" or not others or (c.metric and names.key(c.metric) not in metrics)
    ]


def _without_summaries(columns: list[ScoreColumn], names: MetricNames) -> list[ScoreColumn]:
    """Beside a metric's targets, a column without one is their summary; so is a mean beside the values themselves."""
    dropped: set[ScoreColumn] = set()
    for alike in _by_metric(columns, names).values():
        parts, wholes = [c for c in alike if c.target], [c for c in alike if not c.target]
        # Beside dice, a lone dice_smoothed is not one of its targets.
        if len(parts) == 1 and any(c.metric and not c.statistic for c in wholes):
            dropped |= {*parts, *(c for c in wholes if c.statistic)}
        else:
            dropped |= {c for c in wholes if parts or (c.statistic and any(not other.statistic for other in alike))}
    return [column for column in columns if column not in dropped]


def _averages_targets(sheet: Sheet, column: ScoreColumn, columns: Sequence[ScoreColumn]) -> bool:
    """`Mean Dice` beside liver and spleen. Only its numbers show that those hold Dice as well."""
    if column.statistic != "centre" or column.target or not column.metric:
        return False
    targets = [c for c in columns if c.target and not c.metric and not c.statistic]
    return len(targets) > 1 and _is_mean(sheet, column, targets)


def _is_mean(sheet: Sheet, column: ScoreColumn, others: Sequence[ScoreColumn]) -> bool:
    texts = pl.DataFrame({c.heading: sheet.columns[c.heading] for c in (column, *others)})
    mean, *parts = texts.select(pl.all().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))
    gaps = ((mean - pl.DataFrame(parts).mean_horizontal()).abs() - 0.01 * mean.abs()).drop_nulls()  # for rounding
    return len(gaps) > 0 and bool((gaps <= 0.005).all())


def _beside_targets(
    sheet: Sheet, layout: ScoreLayout, columns: list[ScoreColumn], names: MetricNames
) -> list[ScoreColumn]:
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
