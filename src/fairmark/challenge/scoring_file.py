"""The parts of a challenge's file that say how a phase is scored and ranked."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

from fairmark.challenge import keys
from fairmark.challenge.spec import CustomMetric, Scoring
from fairmark.core.catalogue import one_each
from fairmark.core.ranking_rules import RankingRules, over_protocol
from fairmark.io.toml import Readers, Table
from fairmark.tasks import task_class
from fairmark.tasks.custom_metrics import check_name
from fairmark.tasks.protocols import Protocol

SCORING, CUSTOM, RANKING = keys.names("scoring"), keys.names("own_metrics"), keys.readers("ranking")


def task_keys(task: str, table: Literal["scoring", "phase"]) -> Readers:
    """The keys that a task adds to that table, each with its reader. One that gives a Path names a file."""
    return {key.name: key.read for key in keys.of_task(task, table)}


def read_scoring(top: Table, task: str, phase: Table) -> Scoring:
    shared, of_phase = task_keys(task, "scoring"), task_keys(task, "phase")
    hints = dict.fromkeys(of_phase, "Set it in each phase.") | dict.fromkeys(RANKING, "See [ranking].")
    table = top.table("scoring").only((*SCORING, *shared), hints)
    if "truth" not in phase and "judging" not in top:
        judging = " Or have it judged, under [judging]." if task_class(task).is_judged else ""
        phase.lacks("truth", f'Add truth = "PATH".{judging}')
    given = table.read(shared) | phase.read(of_phase)
    tables = top.table("own_metrics")
    custom = [_custom_metric(tables.table(name).only(CUSTOM), name, task) for name in tables.values]
    with table.errors_here():
        protocol = task_class(task)(**{key: given[key] for key in given if key in shared}).protocol() or Protocol()
    return Scoring(
        task,
        {key: str(value) for key, value in given.items() if isinstance(value, Path)},
        {key: value for key, value in given.items() if not isinstance(value, Path)},
        _metrics(table, task, [metric.name for metric in custom], protocol),
        custom,
        _ranking(top.table("ranking").only(RANKING), protocol),
        bool(table.flag("partial")),
        keys.choice(table, "scoring", "missing") == "reject",
    )


def _metrics(table: Table, task: str, custom: list[str], protocol: Protocol) -> list[str]:
    if not (named := table.texts("metrics") or protocol.metrics):
        table.lacks("metrics", f"List some of `fairmark metrics {task}`. The first one decides the ranking.")
    metrics = [name.strip() for name in one_each(named)]
    with table.errors_here():
        task_class(task).catalogue.read_all(name for name in metrics if name not in custom)
    return list(dict.fromkeys([*metrics, *custom]))


def _custom_metric(table: Table, name: str, task: str) -> CustomMetric:
    with table.errors_here():
        check_name(name, task_class(task).catalogue)
    function = table.text("function") or table.lacks("function", 'Add function = "metrics.py:NAME".')
    direction = keys.choice(table, "own_metrics", "direction") or table.lacks("direction", "Give higher or lower.")
    worst, best = table.number("worst"), table.number("best")
    if worst is None:
        table.lacks("worst", "Give the value to use for a missing case.")
    if best is not None and (best <= worst if direction == "higher" else best >= worst):
        raise table.error(f"best is not {direction} than worst.", "Correct best, worst or direction.")
    code = table.place("code") or table.folder
    home = (code if code.is_dir() else code.parent).absolute()
    return CustomMetric(name, function, str(home), direction, worst, best, table.text("unit") or "")


def _ranking(table: Table, protocol: Protocol) -> dict[str, Any]:
    given = over_protocol(protocol.ranking, table.read(RANKING))
    with table.errors_here():
        rules = RankingRules(**given)
    return {key: getattr(rules, key) for key in given}
