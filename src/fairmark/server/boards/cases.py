"""A result's scores on single cases."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

from fairmark.core.errors import plain
from fairmark.server import store
from fairmark.server.models import Phase, Result

MOST_SHOWN = 500
_COLUMNS = ("case", "target", "metric", "value", "status")


def case_rows(phase: Phase, result: Result) -> Iterator[list[str]]:
    """The header and the rows of `scores.csv`, with only the strata that the boards show: others may tell the truth."""
    with (store.path(result.folder) / "scores.csv").open(encoding="utf-8", newline="") as stream:
        rows = csv.reader(stream)
        header = next(rows)
        kept = [place for place, name in enumerate(header) if name in (*_COLUMNS, *phase.facts["by"])]
        yield [header[place] for place in kept]
        yield from ([row[place] for place in kept] for row in rows)


def case_table(phase: Phase, result: Result) -> dict[str, Any]:
    """The first cases and targets, with a column for each metric."""
    groups = groupby(islice(case_rows(phase, result), 1, None), key=lambda row: row[:2])
    shown = [(key, {row[2]: row[3:5] for row in rows}) for key, rows in islice(groups, MOST_SHOWN + 1)]
    metrics = list(dict.fromkeys(metric for _, cells in shown for metric in cells))
    rows = [
        {
            "case": plain(case.removeprefix("'")),
            "target": target.removeprefix("'"),
            "status": next(iter(cells.values()))[1],
            "values": [f"{float(cells[name][0]):.4f}" if cells.get(name, [""])[0] else "" for name in metrics],
        }
        for (case, target), cells in shown[:MOST_SHOWN]
    ]
    return {"metrics": metrics, "rows": rows, "is_cut": len(shown) > MOST_SHOWN}
