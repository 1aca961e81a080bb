"""Forest plots: a row for each estimate, with its interval."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from fairmark.ranking.claims.subgroups import Subgroups
from fairmark.report import wording
from fairmark.report.colours import BLUE, GREY, ORANGE
from fairmark.report.drawing import Drawing, RowDrawing, label
from fairmark.report.row_chart import Axis, RowChart

Estimate = tuple[str, float, float | None, float | None]
_MOST_ROWS, _MOST_ALGORITHMS = 45, 8


def forest(estimates: Sequence[Estimate], axis: str, margin: float | None = None, centre: float = 0) -> RowChart:
    """`margin` is negative where lower values are better."""
    rows, margins = np.arange(len(estimates)), [(-margin, ORANGE), (margin, GREY)] if margin else []
    values, low, high = np.array([figures for _, *figures in estimates], float).T
    shown = [*values, *low, *high, centre, *(place for place, _ in margins)]
    chart = RowChart([label(name) for name, *_ in estimates], Axis.around(label(axis, 52), shown))
    chart.add_rule(centre, GREY, 0.8)
    for place, colour in margins:
        chart.add_rule(place, colour, 1, is_dashed=True)
    chart.add_spans(rows, low, high, BLUE, 1.4)
    chart.add_dots(values, rows, 5, BLUE)
    return chart


def subgroup_figures(found: Subgroups) -> list[Drawing]:
    by_algorithm: dict[str, list[Estimate]] = {}
    for row in (row for row in found.records if row["gap"] is not None):
        estimate = f"{row['column']} {row['subgroup']}", row["gap"], row["gap_low"], row["gap_high"]
        by_algorithm.setdefault(row["algorithm"], []).append(estimate)
    caption = "Each subgroup minus the other cases. The 95% confidence holds for all intervals together."
    caption += f" The best {_MOST_ALGORITHMS} algorithms are drawn." * (len(by_algorithm) > _MOST_ALGORITHMS)
    axis, drawings = f"gap in {wording.column_name(found.overall)}", list[Drawing]()
    for name, estimates in list(by_algorithm.items())[:_MOST_ALGORITHMS]:
        parts = [estimates[first : first + _MOST_ROWS] for first in range(0, len(estimates), _MOST_ROWS)]
        for number, part in enumerate(parts, 1):
            where = ", ".join([name, *found.overall.strata.values(), *[f"part {number}"] * (len(parts) > 1)])
            drawings.append(RowDrawing.of(f"Gaps: {where}", caption, partial(forest, part, axis)))
    return drawings
