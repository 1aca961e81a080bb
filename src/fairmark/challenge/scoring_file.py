"""The parts of a challenge's file that say how a phase is scored and ranked."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairmark.challenge.spec import OwnMetric, Scoring
from fairmark.core.catalogue import one_each
from fairmark.core.errors import InputError
from fairmark.core.metric_names import MetricNames
from fairmark.formats.toml import Table
from fairmark.ranking.rules import Rules
from fairmark.tasks import TASKS, catalogue_of

_Readers = dict[str, Callable[[Table, str], Any]]

# The options of `fairmark score` and `fairmark check`, each with its reader. One that gives a Path names a file.
OPTIONS: dict[str, _Readers] = {
    "segmentation": {
        "absent": Table.text,
        "labels": lambda table, key: _labels(table),
        "like": Table.text,
        "resample": Table.flag,
        "threshold": Table.number,
        "spacing": Table.numbers,
    },
    "detection": {
        "rules": Table.text,
        "radius": Table.number,
        "truth_coordinates": Table.text,
        "mark_coordinates": Table.text,
    },
    "retrieval": {"like": Table.text, "max_depth": Table.whole, "documents": Table.place},
    "annotation": {
        "top": lambda table, key: str(table.values[key]),
        "threshold": Table.number,
        "vocabulary": Table.place,
    },
}
_TRUTH: _Readers = {"truth": Table.place, "cases": Table.place}
PHASE_KEYS: dict[str, _Readers] = {
    "segmentation": _TRUTH | {"images": Table.place},
    "detection": _TRUTH | {"masks": Table.place, "ignore": Table.place},
    "retrieval": _TRUTH,
    "annotation": _TRUTH | {"split": Table.text},
}
SCORING = ("metrics", "partial", "missing")
OWN = ("function", "direction", "worst", "best", "unit")
RANKING: _Readers = {
    "by": Table.texts,
    "tie": Table.number,
    "cutoff": Table.number,
    "scheme": Table.text,
    "group": Table.text,
    "seed": lambda table, key: table.whole(key, 0),
    "resamples": Table.whole,
    "interval": Table.text,
}


def read_scoring(top: Table, task: str, phase: Table) -> Scoring:
    hints = dict.fromkeys(PHASE_KEYS[task], "Each phase has its own.")
    table = top.table("scoring").only((*SCORING, *OPTIONS[task]), hints | dict.fromkeys(RANKING, "See [ranking]."))
    if "truth" not in phase and "judging" not in top:
        phase.lacks("truth", 'Add truth = "PATH".' + " Or have it judged, under [judging]." * (task == "retrieval"))
    if task == "segmentation" and "absent" not in table:
        table.lacks(
            "absent",
            'Say what a structure counts where the truth lacks it: "skip" if that may mean unannotated, "penalise" to '
            'count a submitted one as the worst, or "score" to reward leaving it out as well.',
        )
    given = _read(table, OPTIONS[task]) | _read(phase, PHASE_KEYS[task])
    owns = top.table("own_metrics")
    own = [_own(owns.table(name).only(OWN), name) for name in owns.values]
    return Scoring(
        task,
        {key: str(value) for key, value in given.items() if isinstance(value, Path)},
        {key: value for key, value in given.items() if not isinstance(value, Path)},
        _metrics(table, task, [metric.name for metric in own]),
        own,
        _ranking(top.table("ranking").only(RANKING)),
        bool(table.flag("partial")),
        table.choice("missing", ("worst", "reject")) == "reject",
    )


def _read(table: Table, readers: _Readers) -> dict[str, Any]:
    return {key: read(table, key) for key, read in readers.items() if key in table}


def _labels(table: Table) -> Any:
    """A file, the name of a preset, or the structures themselves."""
    given = table.values["labels"]
    if isinstance(given, dict):
        return given
    return "visceral" if str(given).casefold() == "visceral" else table.place("labels")


def _metrics(table: Table, task: str, own: list[str]) -> list[str]:
    named = table.texts("metrics") or table.lacks(
        "metrics", f"List some of `fairmark metrics {task}`. The first decides."
    )
    metrics = [name.strip() for name in one_each(named)]
    with table.told():
        catalogue_of(task).read_all(name for name in metrics if name not in own)
    return list(dict.fromkeys([*metrics, *own]))


def _own(table: Table, name: str) -> OwnMetric:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name) or _is_taken(name):
        raise table.error(f"{name} cannot be a metric's name.", "Use small letters, digits and _, and a new name.")
    function = table.text("function") or table.lacks("function", 'Add function = "metrics.py:NAME".')
    direction = table.choice("direction", ("higher", "lower")) or table.lacks("direction", "Say higher or lower.")
    worst, best = table.number("worst"), table.number("best")
    if worst is None:
        table.lacks("worst", "Give the value that a missing case counts as.")
    if best is not None and (best <= worst if direction == "higher" else best >= worst):
        raise table.error(f"best is not {direction} than worst.", "Correct one of the three.")
    return OwnMetric(name, function, str(table.home.absolute()), direction, worst, best, table.text("unit") or "")


def _is_taken(name: str) -> bool:
    catalogues = list(map(catalogue_of, TASKS))
    for catalogue in catalogues:
        with suppress(InputError):
            return bool(catalogue.read(name))
    return name == "consensus" or bool(MetricNames(catalogues).find(name))


def _ranking(table: Table) -> dict[str, Any]:
    given = _read(table, RANKING)
    with table.told():
        rules = Rules(**given)
    return {key: getattr(rules, key) for key in given}
