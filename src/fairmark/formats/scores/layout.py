"""What the columns of a table of scores stand for."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from fairmark.core.columns import COLLECTION, FIXED_COLUMNS
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.metric_names import MetricNames
from fairmark.formats.numbers import holds_numbers
from fairmark.formats.sheets import Sheet

# What each column may be called, best first. "id" or "name" may follow any of these.
ROLES = {
    "algorithm": ("algorithm", "alg", "algo", "method", "model", "submission", "system", "participant", "team", "run"),
    "case": ("case", "testcase", "image", "scan", "topic", "query", "file", "sample", "subject", "patient"),
    "target": ("target", "structure", "organ", "label", "class", "roi", "task"),
    "metric": ("metric", "measure"),
    "value": ("value", "score", "metricvalue"),
    "status": ("status",),
    COLLECTION: (COLLECTION, "dataset"),
}
_BARE = ("id", "name", "qid")  # these name the case, where nothing better does
_STRATA = ("fold", "split", "site", "centre", "center", "modality", "patient", "subject", "age", "sex", "seed", "year")
_SUMMARIES = ("mean", "average", "avg", "median", "std", "sd", "stdev", "total", "overall")


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _stem(heading: str) -> str:
    return (
        re.sub(r"(?<=.)(id|name|s)$", "", _plain(heading))
        if _plain(heading) not in ("status", "class")
        else _plain(heading)
    )


def is_header(cells: list[str]) -> bool:
    known = {*_BARE, *(name for names in ROLES.values() for name in names)}
    return len(cells) > 1 and any(cells[1:]) and (not cells[0] or any(_stem(cell) in known for cell in cells))


def is_summary(name: str) -> bool:
    return _plain(name) in _SUMMARIES


@dataclass
class Layout:
    """Headings by role. Each of the `values` holds the numbers of one metric, of one target, or of any."""

    roles: dict[str, str]
    values: list[str] = field(default_factory=list)
    across: str | None = None  # "metric" or "target", where the headings of the values name those
    strata: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def find_layout(sheet: Sheet, names: MetricNames, wanted: Sequence[str]) -> Layout:
    """`wanted` holds the strata that options name."""
    strata = {name.casefold() for name in wanted}
    roles = _roles(sheet, names)
    others = [heading for heading in sheet.columns if heading and heading not in roles.values()]
    layout = Layout(roles, [roles["value"]] if "value" in roles else [])
    numeric = [
        heading
        for heading in others
        if heading.casefold() not in strata and _stem(heading) not in _STRATA and holds_numbers(sheet.columns[heading])
    ]
    if not layout.values:
        _choose_values(sheet, layout, names, [h for h in others if h in numeric or names.is_asked(h) or names.find(h)])
    # A column that names the cases or algorithms can serve as a stratum too: --group patient.
    doubling = [heading for role, heading in roles.items() if role != "value" and heading.casefold() in strata]
    for heading in [*others, *doubling]:
        if heading.casefold() in FIXED_COLUMNS:
            if heading.casefold() in strata - {"case"}:
                raise InputError(
                    f"{sheet.source}: '{heading}' cannot be a stratum, as the results have a column of that name.",
                    "Rename the column. Each target and metric is ranked on its own in any case.",
                )
        elif heading not in layout.values and heading.casefold() != COLLECTION:
            layout.strata.append(heading)
    return layout


def _roles(sheet: Sheet, names: MetricNames) -> dict[str, str]:
    stems = {_stem(heading): heading for heading in reversed(sheet.columns)}
    roles = {}
    for role, spellings in ROLES.items():
        if heading := next((stems[spelling] for spelling in spellings if spelling in stems), None):
            roles[role] = heading
    if (
        "value" in roles
        and "metric" not in roles
        and any(names.is_asked(h) for h in sheet.columns if h != roles["value"])
    ):
        del roles["value"]  # a metric called "score", beside others
    if "case" not in roles:
        free = [heading for heading in sheet.columns if heading not in roles.values()]
        bare = next((heading for heading in free if _plain(heading) in _BARE), None)
        # One algorithm's table has a row for each case, unless it has one for each target.
        if bare is None and not roles.keys() & {"algorithm", "target", "metric"} and len(free) > ("value" not in roles):
            bare = None if names.find(free[0]) or names.is_asked(free[0]) else free[0]
        if bare is not None:
            roles["case"] = bare
    elif "status" in roles and (sheet.columns[roles["case"]] == "").all():
        del roles["case"]  # the scores.csv of published means
    return roles


def _choose_values(sheet: Sheet, layout: Layout, names: MetricNames, numeric: Collection[str]) -> None:
    metrics = [h for h in numeric if names.is_asked(h) or names.find(h)] if "metric" not in layout.roles else []
    passed_over = []
    if metrics:
        layout.values, layout.across = metrics, "metric"
        passed_over = [] if names.asked else [h for h in numeric if h not in metrics]
        mend = "To rank by one, say which way is better: -m 'NAME:higher' or -m 'NAME:lower'."
    elif "target" in layout.roles:
        layout.values = [heading for heading in numeric if heading.casefold() not in FIXED_COLUMNS] or list(numeric)
        layout.across = None if len(layout.values) == 1 and (names.asked or "metric" in layout.roles) else "metric"
    else:
        layout.values, layout.across = [h for h in numeric if not is_summary(h)] or list(numeric), "target"
        passed_over = [heading for heading in numeric if heading not in layout.values]
        mend = "It looks like a summary of the other columns. Rename it if it is a target."
    if not layout.values or (layout.across == "metric" and "metric" in layout.roles):
        headings = some(filter(None, sheet.columns), 12)
        raise InputError(
            f"{sheet.source} has no column that holds the scores; its columns are {headings}.",
            "Give a first row such as algorithm,case,value, with numbers under value.",
        )
    if passed_over:
        layout.problems.append(Problem("warning", f"{sheet.source}: {some(passed_over)} not ranked.", mend))
