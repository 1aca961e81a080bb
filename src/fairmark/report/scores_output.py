"""What a notebook shows of scores that have not been ranked."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from fairmark.core.columns import as_columns
from fairmark.core.combine import ALL
from fairmark.core.errors import count
from fairmark.core.repeats import REPEATS_NOTE, repeats_by_algorithm
from fairmark.core.scores import Figure, Scores, protocol_sentence, shown_name
from fairmark.core.selection import select
from fairmark.core.summary import summarise
from fairmark.report import wording
from fairmark.report.blocks import Block, Paragraph, grid_of
from fairmark.report.notebook import MOST_ROWS, Output
from fairmark.tasks import task_of

if TYPE_CHECKING:
    from fairmark.report.drawing import Drawing

_COUNTED = ("missed", "spurious", "missing", "invalid", "skipped")
_MORE = "table() has every score, and summary() the spread. fairmark.rank adds confidence intervals and tests."


def scores_output(scores: Scores) -> Output:
    places = list(repeats_by_algorithm(scores).values())
    shown = select(scores, algorithms=[a for runs in places[:MOST_ROWS] for a in runs])
    return Output(_blocks(shown, len(places)), _drawings(shown), scores.problems, _MORE)


def _blocks(scores: Scores, algorithms: int) -> Iterator[Block]:
    task = task_of(scores.task)
    tables, notes = (task and task.summary_tables(scores)) or _means(scores)
    if algorithms > MOST_ROWS:
        yield Paragraph([f"These are the first {MOST_ROWS} of {algorithms:,} algorithms."])
    yield from map(grid_of, tables)
    if sentences := list(filter(None, [*notes, protocol_sentence(scores)])):
        yield Paragraph(sentences)


def _means(scores: Scores) -> tuple[list[Figure], list[str]]:
    """A row for each target and algorithm. Those over all targets come first, so that a long table keeps them."""
    lines: dict[tuple[str, str], dict[str, dict[str, Any]]] = {}
    for row in summarise(scores):
        if not any(row[name] for name in scores.by):
            lines.setdefault((row["target"], row["algorithm"]), {})[row["metric"]] = row
    order = {target: place for place, target in enumerate(dict.fromkeys([ALL, *(target for target, _ in lines)]))}
    counted = [name for name in _COUNTED if any(row[name] for line in lines.values() for row in line.values())]
    rows = [
        (
            *names,
            *(line.get(str(metric), {}).get("value") for metric in scores.metrics),
            *(next(iter(line.values()))[name] for name in ("n", *counted)),
        )
        for names, line in sorted(lines.items(), key=lambda item: order[item[0][0]])
    ]
    headings = {
        " ".join(filter(None, [shown_name(metric, scores), metric.unit, "↑" if metric.sign > 0 else "↓"])): metric
        for metric in scores.metrics
    }
    columns = as_columns(["target", "algorithm", *headings, "n", *counted], rows)
    decimals = {heading: 2 if metric.unit else 4 for heading, metric in headings.items()}
    title = f"Means over {count(len(scores.cases), wording.case(scores))}"
    notes = [REPEATS_NOTE] * bool(scores.repeats)
    return [Figure(title, "table", columns, column_decimals=decimals)], notes


def _drawings(scores: Scores) -> Iterator[Drawing]:
    """The cases' values of the first metric. If it is of all cases together, the task's first figure instead."""
    from fairmark.report.drawing import Drawing
    from fairmark.report.figures import figures_of_scores
    from fairmark.report.task_figures import page_sized, shown_as

    if not scores.metrics[0].pooled:
        yield from figures_of_scores(scores)
    elif task := task_of(scores.task):
        shown = (shown_as(part) for figure in task.figures(scores) for part in page_sized(figure))
        yield from islice((found for found in shown if isinstance(found, Drawing)), 1)
