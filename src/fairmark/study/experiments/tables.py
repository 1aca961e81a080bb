"""An experiment's tables: the annotation paper's Tables 2 and 3, times, popularity and leakage."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from fairmark.baselines.annotation.tuning import as_text
from fairmark.core.columns import Columns, Records
from fairmark.core.errors import count
from fairmark.report.blocks import TableCell, TextTable
from fairmark.report.wording import number, span
from fairmark.study.experiments.fitting import Failure
from fairmark.study.experiments.grid import GridCell
from fairmark.study.experiments.partition import Partition
from fairmark.tasks.annotation.metrics import RANKED_METRICS

_TIMES = ("fit_seconds", "predict_seconds", "fit_cpu_seconds", "predict_cpu_seconds")
_BRIEF = ("precision", "recall", "n_plus")
_NAMES: Columns = dict.fromkeys(["collection", "algorithm", "model", "descriptor"], str)


@dataclass(frozen=True, eq=False)
class CollectionResult:
    partition: Partition
    metadata: Mapping[GridCell, Sequence[Mapping[str, Any]]]  # for each cell that finished, by fold
    findings: Mapping[str, Any]

    @property
    def name(self) -> str:
        return self.partition.name

    @cached_property
    def cells(self) -> list[GridCell]:
        """The best first."""
        return sorted(self.metadata, key=lambda cell: -self.f1(cell))

    def metric(self, cell: GridCell, name: str) -> Mapping[str, Any]:
        """Its value, low, high and sd."""
        return self.findings["summary"][cell.name][name]

    def f1(self, cell: GridCell) -> float:
        return self.metric(cell, "f1")["value"] or 0.0

    def pair(self, one: GridCell, other: GridCell) -> Mapping[str, Any] | None:
        """Their test on F1, with the better one first; None past the limit of pairs."""
        return self._pairs.get(frozenset((one.name, other.name)))

    def beats(self, one: GridCell, other: GridCell) -> bool:
        return (self.pair(one, other) or {}).get("better") == one.name

    @cached_property
    def _pairs(self) -> dict[frozenset[str], Mapping[str, Any]]:
        return {frozenset((pair["algorithm"], pair["rival"])): pair for pair in self.findings["pairs"]}


def extent(outcome: CollectionResult) -> str:
    partition = outcome.partition
    images, words = count(int(partition.tested.sum()), "test image"), count(outcome.findings["words"], "word")
    folds = f" in {len(partition.folds)} folds" + f" by {partition.group}" * partition.parts_groups
    learned = f" and {int(partition.folds[0].train.sum()):,} for training"
    return f"{images}{folds if partition.folds[1:] else learned}; {words}, {partition.top} per image"


def _value(value: float | None, digits: int = 3) -> str:
    return "" if value is None else number(value, digits)


def _grid(
    title: str, head: Sequence[str], rows: Mapping[GridCell, Sequence[str]], words: Sequence[int] = ()
) -> TextTable:
    body = [list(map(TableCell, [cell.name, *row])) for cell, row in rows.items()]
    return TextTable(title, ["algorithm", *head], body, frozenset({0, *words})).without_empty_columns()


def leaderboard(outcome: CollectionResult) -> TextTable:
    best, rows = outcome.cells[0], []
    for cell in outcome.cells:
        f1, pair = outcome.metric(cell, "f1"), outcome.pair(best, cell)
        test = [_value(pair["difference"]), span(pair["low"], pair["high"], 3), pair["shown"]] if pair else [""] * 3
        name = [TableCell(cell.name), TableCell(outcome.metadata[cell][0]["features"])]
        value = TableCell(_value(f1["value"]), winner=outcome.f1(cell) == outcome.f1(best) > 0)
        rows.append([*name, value, *map(TableCell, [span(f1["low"], f1["high"], 3), *test])])
    head = ["algorithm", "features", "f1", "95% interval", "behind the best", "95% interval ", "p (Holm)"]
    return TextTable("F1, and the paired test against the best", head, rows, frozenset({0, 1})).without_empty_columns()


def brief(outcome: CollectionResult) -> TextTable:
    """What fits a terminal."""
    board, rows = leaderboard(outcome), []
    for cell, row in zip(outcome.cells, board.rows, strict=True):
        shown = dict(zip(board.head, row, strict=True))
        values = [_value(outcome.metric(cell, name)["value"], 0 if name == "n_plus" else 3) for name in _BRIEF]
        last = [shown.get(name, TableCell("")) for name in ("f1", "95% interval", "p (Holm)")]
        rows.append([*row[:2], *map(TableCell, values), *last, *map(TableCell, _seconds(outcome.metadata[cell]))])
    head = ["algorithm", "features", *_BRIEF, "f1", "95% interval", "p to best", "fit, s", "predict, s"]
    return TextTable(f"{outcome.name}: {extent(outcome)}", head, rows, frozenset({0, 1})).without_empty_columns()


def of_the_paper(outcome: CollectionResult) -> Iterator[TextTable]:
    """Tables 2 and 3 with a row for each of their columns. What they call variance is a standard deviation."""

    def columns(cell: GridCell, *names: str) -> Iterator[str]:
        for metric in (outcome.metric(cell, name) for name in names):
            yield from (_value(metric["value"]), span(metric["low"], metric["high"], 3), _value(metric["sd"]))

    head = ["recall", "95% interval", "sd", "precision", "95% interval", "sd"]
    rows = {cell: list(columns(cell, "recall", "precision")) for cell in outcome.cells}
    yield _grid(f"Means over all {count(outcome.findings['words'], 'word')}", head, rows)
    rows = {
        cell: [_value(outcome.metric(cell, "n_plus")["value"], 0), *columns(cell, "recall_plus", "precision_plus")]
        for cell in outcome.cells
    }
    yield _grid("Means over the words with a recall above 0", ["words", *head], rows)


def _seconds(metadata: Sequence[Mapping[str, Any]]) -> list[str]:
    means = (fmean(fold[name] for fold in metadata) for name in _TIMES[:2])
    return [number(mean, 2 if mean < 1 else 1 if mean < 100 else 0) for mean in means]


def times(outcome: CollectionResult) -> TextTable:
    rows, folds = {}, len(outcome.partition.folds)
    for cell in outcome.cells:
        ((settings, often),) = Counter(as_text(fold["settings"]) for fold in outcome.metadata[cell]).most_common(1)
        rows[cell] = [*_seconds(outcome.metadata[cell]), settings + f" ({often} of {folds} folds)" * (often < folds)]
    title = f"Seconds{' per fold' * (folds > 1)}, and the settings that were chosen{' most often' * (folds > 1)}"
    return _grid(title, ["to tune and fit", "to predict", "settings"], rows, [3])


def popularity(outcome: CollectionResult) -> Iterator[TextTable]:
    """The popularity table shows how much each cell relies on the most common tenth of the words. It gives their share
    of the words that the cell gives, the recall on them, and the recall on the other words.
    """
    if found := outcome.findings["popularity"]:
        title = f"Popularity: the commonest {count(found['words'], 'word')} make {found['true_share']:.0%} of the truth"
        rows = {cell: found["rows"][cell.name] for cell in outcome.cells}
        head = ["their share of the given words", "recall on them", "recall on the others"]
        yield _grid(title, head, {cell: [f"{row[0]:.0%}", *map(_value, row[1:])] for cell, row in rows.items()})


def leakage(outcome: CollectionResult, outcomes: Sequence[CollectionResult]) -> Iterator[TextTable]:
    """The leakage table appears if two collections have the same images and only one of them has a `group`. It compares
    their `f1`. Both are scored on the words that can be trained and tested with the groups.
    """
    for grouped in (other for other in outcomes if other.name in outcome.findings["fewer_words"]):
        mixed, apart = outcome.findings["fewer_words"][grouped.name], {c.name: grouped.f1(c) for c in grouped.cells}
        rows = {}
        for cell in (cell for cell in outcome.cells if cell.name in apart):
            before, after = mixed[cell.name]["f1"]["value"] or 0, apart[cell.name]
            rows[cell] = [_value(before), _value(after), f"{1 - after / before:z.0%}" if before else ""]
        words = count(grouped.findings["words"], "word")
        title = f"F1 on the same images and {words}, once each {grouped.partition.group} is kept in one fold"
        if rows:
            yield _grid(title, [outcome.name, grouped.name, "lost"], rows)


def _names(cell: GridCell) -> dict[str, str]:
    return dict(zip(_NAMES, (cell.partition.name, cell.name, cell.model.name, cell.descriptor), strict=True))


def cell_records(outcomes: Sequence[CollectionResult], failures: Mapping[GridCell, Failure]) -> Records:
    """`cells.csv`."""
    ends = {
        f"{metric}{end}": (metric, end[1:] or "value") for metric in RANKED_METRICS for end in ("", "_low", "_high")
    }
    scored = (metric for outcome in outcomes for metric in outcome.findings["summary"][outcome.cells[0].name])
    ends |= {metric: (metric, "value") for metric in scored}
    rows = [
        _names(cell)
        | {"features": outcome.metadata[cell][0]["features"]}
        | {column: outcome.metric(cell, metric)[part] for column, (metric, part) in ends.items()}
        | {name: fmean(fold[name] for fold in outcome.metadata[cell]) for name in _TIMES}
        for outcome in outcomes
        for cell in outcome.cells
    ]
    rows += [_names(cell) | {"failure": failure.cause} for cell, failure in failures.items()]
    return Records(_NAMES | {"features": str} | dict.fromkeys([*ends, *_TIMES], float) | {"failure": str}, rows)


def fold_records(outcomes: Sequence[CollectionResult]) -> Records:
    """`folds.csv`."""
    rows = (
        _names(cell)
        | {name: metadata[name] for name in _TIMES}
        | {"fold": fold.name, "settings": json.dumps(metadata["settings"])}
        for outcome in outcomes
        for cell in outcome.cells
        for fold, metadata in zip(outcome.partition.folds, outcome.metadata[cell], strict=True)
    )
    return Records(_NAMES | {"fold": str} | dict.fromkeys(_TIMES, float) | {"settings": str}, rows)
