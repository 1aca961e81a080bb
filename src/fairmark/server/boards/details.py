"""The details of a submission: its scores on single cases, and how its program is run and what it did."""

from __future__ import annotations

import csv
import math
import threading
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from fairmark.core.combine import ALL
from fairmark.core.errors import plain, some
from fairmark.io.amounts import spell_duration, spell_size
from fairmark.sandbox.base import RunLimits
from fairmark.sandbox.programs import BASES
from fairmark.server import store
from fairmark.server.models import Phase, Result, Run, Submission
from fairmark.tasks import task_class

MOST_SHOWN = 500
_COLUMNS = ("case", "target", "metric", "value", "status")

_reading_evidence = threading.Lock()  # a result's may be large, so only one is held at a time


def case_rows(phase: Phase, result: Result) -> Iterator[list[str]]:
    """Where a challenge shows scores by case, a submission's page links to them.

    Some metrics have no value for a single case, such as a word's `f1`, or `cpm`. If a phase has only such metrics, the
    page and its CSV show `image_f1`, `image_precision` and `image_recall` for annotation, and `tp`, `fp` and `fn` for
    detection.
    """
    rows, task = _stored_rows(phase, result), phase.challenge.task
    yield next(rows)  # the header of scores.csv
    further = {}
    if not any(row[3] for row in islice(_stored_rows(phase, result), 1, None)):
        with _reading_evidence:
            further = _further_values(task, store.path(result.folder))
    for (case, target), group in groupby(rows, key=lambda row: row[:2]):
        yield from (stored := list(group))
        if further and target == ALL:
            values = further[case if case in further else case.removeprefix("'")]
            yield from ([case, target, metric, value, *stored[0][4:]] for metric, value in values.items())


@lru_cache(maxsize=4)
def _further_values(task: str, folder: Path) -> dict[str, dict[str, str]]:
    """By case and metric. They follow from the evidence that the result has stored, so nothing is scored again."""
    from fairmark.challenge.ranking import read_scores

    if not (scores := task_class(task)().case_scores(read_scores(folder))):
        return {}
    names = list(map(str, scores.metrics))
    by_case = scores.values[0, :, scores.targets.index(ALL)].tolist()
    return {
        case: {name: "" if math.isnan(value) else repr(value) for name, value in zip(names, values, strict=True)}
        for case, values in zip(scores.cases, by_case, strict=True)
    }


def _stored_rows(phase: Phase, result: Result) -> Iterator[list[str]]:
    """Only the strata that the boards show are kept, as others may reveal the truth."""
    with (store.path(result.folder) / "scores.csv").open(encoding="utf-8", newline="") as stream:
        rows = csv.reader(stream)
        header = next(rows)
        kept = [place for place, name in enumerate(header) if name in (*_COLUMNS, *phase.metadata["by"])]
        yield [header[place] for place in kept]
        yield from ([row[place] for place in kept] for row in rows)


def case_table(phase: Phase, result: Result) -> dict[str, Any]:
    """The first cases and targets, with a column for each metric that has a value there."""
    groups = groupby(islice(case_rows(phase, result), 1, None), key=lambda row: row[:2])
    shown = [(key, {row[2]: row[3:5] for row in rows}) for key, rows in islice(groups, MOST_SHOWN + 1)]
    valued = {metric for _, cells in shown for metric, (value, _) in cells.items() if value}
    named = dict.fromkeys(metric for _, cells in shown for metric in cells)
    metrics, blank = [name for name in named if name in valued], [name for name in named if name not in valued]
    rows = [
        {
            "case": plain(case.removeprefix("'")),
            "target": target.removeprefix("'"),
            "status": next(iter(cells.values()))[1],
            "values": [f"{float(cells[name][0]):.4f}" if cells.get(name, [""])[0] else "" for name in metrics],
        }
        for (case, target), cells in shown[:MOST_SHOWN]
    ]
    return {"metrics": metrics, "blank": some(blank, 10), "rows": rows, "is_cut": len(shown) > MOST_SHOWN}


def trial_log(submission: Submission) -> str | None:
    return store.path(submission.trial_log).read_bytes().decode() if submission.trial_log else None


def hidden_runs(run: Run) -> list[dict[str, Any]]:
    """The runs on the hidden cases, failures first."""
    record = store.read_json(run.record)
    runs = sorted(record["runs"], key=lambda case: case["status"] == "ok")
    return [case | {"outcome": RunLimits.from_json(record["limits"]).describe(case["status"])} for case in runs]


def terms_of(phase: Phase) -> dict[str, Any] | None:
    """How a phase runs an entry, and the options that do the same at home."""
    if not (code := phase.code):
        return None
    limits = {name: spell_duration(getattr(code.limits, name)) for name in ("time", "total_time")}
    limits |= {name: spell_size(getattr(code.limits, name)) for name in ("memory", "output", "log")}
    limits["processes"] = str(code.limits.processes)
    options = [f"--base {code.base if code.base in BASES else 'BASE.tar'}", *["--per-case"] * code.per_case]
    options += ["--gpus"] * code.gpus
    options += [
        f"--max-{name.replace('_', '-')} {text.replace(' ', '').replace(',', '')}"
        for name, text in limits.items()
        if getattr(code.limits, name) != getattr(RunLimits, name)
    ]
    return {"code": code, "limits": limits, "options": " ".join(options), "has_image": code.base not in BASES}
