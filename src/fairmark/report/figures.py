"""The figures of a leaderboard."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.combine import ALL, mean_of_known
from fairmark.core.errors import plain
from fairmark.core.metric import Metric
from fairmark.core.scores import Scores, shown_name
from fairmark.ranking.board import Leaderboard
from fairmark.ranking.contest import Contest
from fairmark.ranking.repeats import has_repeats
from fairmark.report import wording
from fairmark.report.claims.forest import forest
from fairmark.report.colours import BLUE, GREY, INK, ORANGE, PALE, SKY
from fairmark.report.drawing import Drawing, RowDrawing, label
from fairmark.report.row_chart import Axis, RowChart

MOST_ROWS = 40  # algorithms in a figure
_MOST_DOTS = 1000
_OVER_TARGETS = "Each case's mean over its targets. "


def figures_of(contest: Contest, target: str, *, tests: bool = True) -> Iterator[Drawing]:
    """Without `tests`, only those for which no pair has to be tested."""
    board = contest.boards[target]
    where = ", ".join(
        filter(None, [wording.shown_metric(contest), wording.target_name(contest, target), *board.strata.values()])
    )
    best = f" The best {MOST_ROWS} are shown." if len(board.order) > MOST_ROWS else ""
    values = _by_case(contest, target)
    if values is not None:
        each = _OVER_TARGETS if target not in contest.scored.scores.targets else ""
        each += "Means over each algorithm's training runs. " * has_repeats(contest.scored)
        rows = {board.algorithms[a]: values[a] for a in board.order[:MOST_ROWS]}
        yield _cases(contest.scored.scores, contest.metric, wording.shown_metric(contest), rows, where, (each, best))
    if contest.shown_stability(board):
        caption = "The larger a dot, the more resamples gave that rank. The line holds 95% of them."
        yield RowDrawing.of(f"Rank stability: {where}", caption + best, partial(_stability, board))
    if tests and contest.rules.margin and contest.comparisons[target]:
        pairs = [(found.algorithm, found.difference, found.low, found.high) for found in contest.comparisons[target]]
        axis = f"{wording.metric_name(contest)}, minus that of {contest.rules.against}"
        caption = (
            "Each difference with its 95% interval. The dashed lines are the margin; the orange one, on the worse side."
        )
        draw = partial(forest, pairs[:MOST_ROWS], axis, contest.metric.sign * contest.rules.margin)
        yield RowDrawing.of(f"Margin: {where}", caption + best, draw)
    if tests and contest.comparisons[target]:
        caption = (
            "The row is significantly better than the column (blue, pointing up), worse (orange, pointing down), "
            "or not significantly different (grey)."
        )
        yield RowDrawing.of(f"Significance: {where}", caption + best, partial(_significance, contest, board))


def figures_of_scores(scores: Scores) -> Iterator[Drawing]:
    """Without a ranking, by the first metric: a row for each algorithm, or for each target of a lone algorithm."""
    values, targets, each = scores.values[..., 0], scores.targets, ""
    if len(values) == 1 and targets[1:]:
        rows = dict(zip(targets, values[0].T, strict=True))
    else:
        means = values[..., targets.index(ALL)] if ALL in targets else mean_of_known(values, axis=2)
        rows, each = dict(zip(scores.algorithms, means, strict=True)), _OVER_TARGETS * bool(targets[1:])
    known = [(name, row) for name, row in rows.items() if not np.isnan(row).all()]
    if known and scores.per_case and scores.cases[1:]:
        name, first = shown_name(scores.metrics[0], scores), f" The first {MOST_ROWS} are shown."
        notes = each, first * (len(known) > MOST_ROWS)
        yield _cases(scores, scores.metrics[0], name, dict(known[:MOST_ROWS]), name, notes)


def _cases(
    scores: Scores, metric: Metric, name: str, rows: Mapping[str, Floats], where: str, notes: tuple[str, str]
) -> Drawing:
    """The notes stand before and after the caption."""
    cases = f"{wording.case(scores)}s"
    caption = f"The box holds the middle half of the {cases}, and the line runs from the worst to the best."
    return RowDrawing.of(
        f"{cases.capitalize()}: {where}", caption.join(notes), partial(_distribution, metric, name, rows)
    )


def _by_case(contest: Contest, target: str) -> Floats | None:
    """[algorithm, case]"""
    scored = contest.scored
    if contest.metric.pooled or not scored.scores.per_case:
        return None
    if target in scored.scores.targets:
        return scored.values[..., scored.scores.targets.index(target)]
    assert target == ALL
    return mean_of_known(scored.values, axis=2)


def _distribution(metric: Metric, name: str, shown: Mapping[str, Floats]) -> RowChart:
    samples = [np.sort(row[~np.isnan(row)]) for row in shown.values()]  # so the file ties no dot to a case
    least, lower, median, upper, most = np.array([np.quantile(s, [0, 0.25, 0.5, 0.75, 1]) for s in samples]).T
    typical, rows = float(np.median(median)), np.arange(len(shown))
    stretched = least.min() >= 0 and np.inf > most.max() > 30 * typical > 0  # a missed organ's distance dwarfs the rest
    notes = [metric.unit, "log scale" if stretched else "", f"{metric.definition.direction} is better"]
    title = f"{label(name)} ({plain(', '.join(filter(None, notes)))})"
    if stretched:
        axis = Axis.logarithmic(title, typical, 1.2 * most.max())
    else:
        axis = Axis.around(title, [least, most], has_grid=True)
    chart = RowChart(list(map(label, shown)), axis)
    chart.add_spans(rows, least, most, GREY, 0.7)
    chart.add_spans(rows, lower, upper, SKY, 10 if len(shown) <= 12 else 7)
    if sum(map(len, samples)) <= _MOST_DOTS:
        # The golden ratio scatters the dots evenly, and alike each time.
        heights = [row + 0.44 * (np.arange(len(s)) * 0.618 % 1 - 0.5) for row, s in zip(rows, samples, strict=True)]
        chart.add_dots(np.concatenate(samples), np.concatenate(heights), 2.2, BLUE)
    chart.add_uprights(median, rows, 0.36, INK, 1.4)
    return chart


def _stability(board: Leaderboard) -> RowChart:
    assert board.stability
    shown, places = board.ranked[:MOST_ROWS], len(board.ranked)
    shares, (low, high) = board.stability.shares[shown], board.stability.ends[:, shown]
    axis = _numbered_columns(min(places, max(len(shown), int(high.max()))), "rank in a resample")
    chart = RowChart([label(board.algorithms[a]) for a in shown], axis._replace(has_grid=True))
    rows, columns = np.nonzero(shares[:, : int(axis.high)] >= 0.005)
    chart.add_spans(range(len(shown)), low, high, GREY, 0.9)
    chart.add_dots(columns + 1, rows, np.sqrt(shares[rows, columns] * (190 if places <= 12 else 80)), BLUE)
    return chart


def _significance(contest: Contest, board: Leaderboard) -> RowChart:
    names = [board.algorithms[a] for a in board.order[:MOST_ROWS]]
    places = {name: place for place, name in enumerate(names)}
    side = 0.24 if len(names) <= 12 else 0.168
    labels = [f"{label(name, 21)} ({place})" for place, name in enumerate(names, 1)]
    chart = RowChart(labels, _numbered_columns(len(names), "compared with algorithm number"), side * len(names))
    cells: dict[str, list[tuple[int, int]]] = {"^": [], "v": [], "s": []}
    for found in contest.comparisons[board.target]:
        for row, column in ((found.algorithm, found.rival), (found.rival, found.algorithm)):
            if row in places and column in places:
                mark = "s" if found.better is None else "^" if found.better == row else "v"
                cells[mark].append((places[column] + 1, places[row]))
    for mark, colour in (("^", BLUE), ("v", ORANGE), ("s", PALE)):
        x, y = np.reshape(cells[mark], (-1, 2)).T
        chart.add_dots(x, y, 46 * side, colour, mark)
    return chart


def _numbered_columns(columns: int, title: str) -> Axis:
    step = 1 if columns <= 12 else 5 * (1 + columns // 45)
    ticks = sorted({1, *range(step, columns + 1, step)})
    return Axis(title, 0.5, columns + 0.5, ticks, list(map(str, ticks)))
