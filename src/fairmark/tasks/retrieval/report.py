"""What a report says of retrieval scores, beyond what it says of all scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairmark.core.columns import Cell, as_columns, cells
from fairmark.core.errors import count
from fairmark.core.metric import Metric
from fairmark.core.scores import Figure, Scores
from fairmark.tasks.retrieval.tables import JUDGED, RECALLS, TOPICS, RunTables

_CURVES = 14  # in one figure
_PAIRS = 4  # with a figure of differences


def figures(scores: Scores, against: str | None) -> Iterator[Figure]:
    runs = RunTables(scores)
    order = runs.best_first(scores.metrics[0])
    if TOPICS in scores.evidence:
        yield _curves(runs, order)
    pairs = [(order[0], rival) for rival in order[1:]]
    if against in scores.algorithms:
        pairs = [(a, scores.algorithms.index(against)) for a in order if scores.algorithms[a] != against]
    cut = f" This figure is drawn for the best {_PAIRS} of the {len(pairs)} other runs; scores.csv has all topics."
    yield from (_differences(runs, *pair, cut if pairs[_PAIRS:] else "") for pair in pairs[:_PAIRS])
    if runs.team_and_type[0]:
        yield from (_bars(runs, m) for m in scores.metrics if m is scores.metrics[0] or str(m) == "P@30")
    yield from runs.parts(())
    if TOPICS in scores.evidence:
        yield _coverage(runs, order)


def _curves(runs: RunTables, order: Sequence[int]) -> Figure:
    precisions, names = (
        runs.evidence(list(RECALLS), runs.counted),
        runs.marked(runs.scores.algorithms, runs.counted.sum(axis=1)),
    )
    rows = [
        (names[a], recall, float(precisions[r, a]))
        for a in order[:_CURVES]
        for r, recall in enumerate(RECALLS.values())
    ]
    columns = as_columns(("run", "recall", "precision"), rows)
    caption = "Interpolated precision at 11 recall levels, averaged over topics. Grades of 1 or more are relevant."
    caption += f" The best {_CURVES} of {len(order)} runs are shown." if order[_CURVES:] else ""
    return Figure("Precision and recall", "lines", columns, x="recall", y="precision", series="run", caption=caption)


def _differences(runs: RunTables, first: int, second: int, note: str) -> Figure:
    scores, metric = runs.scores, runs.scores.metrics[0]
    differences = scores.values[first, :, 0, 0] - scores.values[second, :, 0, 0]
    order = np.argsort(-differences, kind="stable")[: np.count_nonzero(~np.isnan(differences))]
    ahead, behind = (int((sign * differences > 1e-12).sum()) for sign in (1, -1))
    one, other, y = scores.algorithms[first], scores.algorithms[second], f"difference in {metric}"
    caption = f"{one} is ahead on {ahead:,}, behind on {behind:,} and tied on {len(order) - ahead - behind:,}."
    if left_out := len(differences) - len(order):
        caption += f" Left out: {count(left_out, 'topic')} without a value for both."
    return Figure(
        f"Each topic by {metric}: {one} less {other}",
        "steps",
        {"topic": [scores.cases[c] for c in order], y: differences[order].tolist()},
        x="topic",
        y=y,
        caption=caption + note,
    )


def _bars(runs: RunTables, metric: Metric) -> Figure:
    """Figure 4 of the VISCERAL paper."""
    table, (team, kind) = runs.best_of_teams(metric), runs.team_and_type
    assert team
    columns = {**table.columns, team: runs.marked(table.columns[team], table.columns["n"])}
    return replace(table, kind="bars", columns=columns, x=team, y=str(metric), series=kind)


def _coverage(runs: RunTables, order: Sequence[int]) -> Figure:
    columns: dict[str, Sequence[Cell]] = {"run": [runs.scores.algorithms[a] for a in order]}
    columns |= zip(JUDGED, map(cells, runs.evidence(list(JUDGED), runs.answered)[:, order]), strict=True)
    return Figure("How much of each run was judged, in the topics that it answered", "table", columns, decimals=4)
