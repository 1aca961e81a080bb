"""An experiment's tables: the annotation paper's Tables 2 and 3, times, popularity and leakage."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from fairmark.baselines.annotation.settings import as_text
from fairmark.core.columns import Columns, Records
from fairmark.core.errors import count
from fairmark.experiments.fitting import Failure
from fairmark.experiments.grid import Cell
from fairmark.experiments.outcomes import Outcome
from fairmark.report.blocks import Entry, Grid
from fairmark.report.wording import number, span
from fairmark.tasks.annotation.metrics import RANKED_METRICS

_TIMES = ("fit_seconds", "predict_seconds", "fit_cpu_seconds", "predict_cpu_seconds")
_NAMES: Columns = dict.fromkeys(["collection", "algorithm", "model", "descriptor"], str)


def extent(outcome: Outcome) -> str:
    division = outcome.division
    images, words = count(int(division.tested.sum()), "test image"), count(outcome.findings["words"], "word")
    folds = f" in {len(division.folds)} folds" + f" by {division.group}" * division.parts_groups
    learned = f", after {int(division.folds[0].train.sum()):,} for training"
    return f"{images}{folds if division.folds[1:] else learned}; {words}, {division.top} an image"


def _value(value: float | None, digits: int = 3) -> str:
    return "" if value is None else number(value, digits)


def _grid(title: str, head: Sequence[str], rows: Mapping[Cell, Sequence[str]], words: Sequence[int] = ()) -> Grid:
    body = [list(map(Entry, [cell.name, *row])) for cell, row in rows.items()]
    return Grid(title, ["algorithm", *head], body, frozenset({0, *words})).without_empty_columns()


def leaderboard(outcome: Outcome) -> Grid:
    best, rows = outcome.cells[0], []
    for cell in outcome.cells:
        f1, pair = outcome.metric(cell, "f1"), outcome.pair(best, cell)
        test = [_value(pair["difference"]), span(pair["low"], pair["high"], 3), pair["shown"]] if pair else [""] * 3
        name = [Entry(cell.name), Entry(outcome.facts[cell][0]["features"])]
        value = Entry(_value(f1["value"]), winner=outcome.f1(cell) == outcome.f1(best) > 0)
        rows.append([*name, value, *map(Entry, [span(f1["low"], f1["high"], 3), *test])])
    head = ["algorithm", "features", "f1", "95% interval", "behind the best", "95% interval ", "p (Holm)"]
    return Grid("F1, and the paired test against the best", head, rows, frozenset({0, 1})).without_empty_columns()


def brief(outcome: Outcome) -> Grid:
    """What fits a terminal."""
    board, rows = leaderboard(outcome), []
    for cell, row in zip(outcome.cells, board.rows, strict=True):
        shown = dict(zip(board.head, row, strict=True))
        values = [_value(outcome.metric(cell, name)["value"], 0 if name == "n_plus" else 3) for name in _BRIEF]
        last = [shown.get(name, Entry("")) for name in ("f1", "95% interval", "p (Holm)")]
        rows.append([*row[:2], *map(Entry, values), *last, *map(Entry, _seconds(outcome.facts[cell]))])
    head = ["algorithm", "features", *_BRIEF, "f1", "95% interval", "p to best", "fit, s", "predict, s"]
    return Grid(f"{outcome.name}: {extent(outcome)}", head, rows, frozenset({0, 1})).without_empty_columns()


_BRIEF = ("precision", "recall", "n_plus")


def of_the_paper(outcome: Outcome) -> Iterator[Grid]:
    """Tables 2 and 3 with a row for each of their columns. What they call variance is a standard deviation."""

    def columns(cell: Cell, names: Sequence[str]) -> list[str]:
        found = (outcome.metric(cell, name) for name in names)
        return [
            text
            for own in found
            for text in (_value(own["value"]), span(own["low"], own["high"], 3), _value(own["sd"]))
        ]

    head = ["recall", "95% interval", "sd", "precision", "95% interval", "sd"]
    yield _grid(
        f"Means over all {count(outcome.findings['words'], 'word')}",
        head,
        {cell: columns(cell, ("recall", "precision")) for cell in outcome.cells},
    )
    yield _grid(
        "Means over the words with a recall above 0",
        ["words", *head],
        {
            cell: [
                _value(outcome.metric(cell, "n_plus")["value"], 0),
                *columns(cell, ("recall_plus", "precision_plus")),
            ]
            for cell in outcome.cells
        },
    )


def _seconds(facts: Sequence[Mapping[str, Any]]) -> list[str]:
    means = (fmean(fold[name] for fold in facts) for name in _TIMES[:2])
    return [number(mean, 2 if mean < 1 else 1 if mean < 100 else 0) for mean in means]


def times(outcome: Outcome) -> Grid:
    rows, folds = {}, len(outcome.division.folds)
    for cell in outcome.cells:
        ((settings, often),) = Counter(as_text(fold["settings"]) for fold in outcome.facts[cell]).most_common(1)
        rows[cell] = [*_seconds(outcome.facts[cell]), settings + f" ({often} of {folds} folds)" * (often < folds)]
    title = f"Seconds{' a fold' * (folds > 1)}, and the settings that were chosen{' most often' * (folds > 1)}"
    return _grid(title, ["to tune and fit", "to predict", "settings"], rows, [3])


def popularity(outcome: Outcome) -> Iterator[Grid]:
    if found := outcome.findings["popularity"]:
        title = f"Popularity: the commonest {count(found['words'], 'word')} make {found['true_share']:.0%} of the truth"
        rows = {cell: found["rows"][cell.name] for cell in outcome.cells}
        head = ["their share of the given words", "recall on them", "recall on the others"]
        yield _grid(title, head, {cell: [f"{own[0]:.0%}", *map(_value, own[1:])] for cell, own in rows.items()})


def leakage(outcome: Outcome, outcomes: Sequence[Outcome]) -> Iterator[Grid]:
    for grouped in (other for other in outcomes if other.name in outcome.findings["fewer_words"]):
        mixed, apart = outcome.findings["fewer_words"][grouped.name], {c.name: grouped.f1(c) for c in grouped.cells}
        rows = {}
        for cell in (cell for cell in outcome.cells if cell.name in apart):
            before, after = mixed[cell.name]["f1"]["value"] or 0, apart[cell.name]
            rows[cell] = [_value(before), _value(after), f"{1 - after / before:z.0%}" if before else ""]
        words = count(grouped.findings["words"], "word")
        title = f"F1 on the same images and {words}, once each {grouped.division.group} is kept in one fold"
        if rows:
            yield _grid(title, [outcome.name, grouped.name, "lost"], rows)


def _names(cell: Cell) -> dict[str, str]:
    return dict(zip(_NAMES, (cell.division.name, cell.name, cell.model.name, cell.descriptor), strict=True))


def cell_records(outcomes: Sequence[Outcome], failures: Mapping[Cell, Failure]) -> Records:
    """`cells.csv`."""
    ends = {
        f"{metric}{end}": (metric, end[1:] or "value") for metric in RANKED_METRICS for end in ("", "_low", "_high")
    }
    scored = (metric for outcome in outcomes for metric in outcome.findings["summary"][outcome.cells[0].name])
    ends |= {metric: (metric, "value") for metric in scored}
    rows = [
        _names(cell)
        | {"features": outcome.facts[cell][0]["features"]}
        | {column: outcome.metric(cell, metric)[part] for column, (metric, part) in ends.items()}
        | {name: fmean(fold[name] for fold in outcome.facts[cell]) for name in _TIMES}
        for outcome in outcomes
        for cell in outcome.cells
    ]
    rows += [_names(cell) | {"failure": failure.cause} for cell, failure in failures.items()]
    return Records(_NAMES | {"features": str} | dict.fromkeys([*ends, *_TIMES], float) | {"failure": str}, rows)


def fold_records(outcomes: Sequence[Outcome]) -> Records:
    """`folds.csv`."""
    rows = (
        _names(cell)
        | {name: facts[name] for name in _TIMES}
        | {"fold": fold.name, "settings": json.dumps(facts["settings"])}
        for outcome in outcomes
        for cell in outcome.cells
        for fold, facts in zip(outcome.division.folds, outcome.facts[cell], strict=True)
    )
    return Records(_NAMES | {"fold": str} | dict.fromkeys(_TIMES, float) | {"settings": str}, rows)
