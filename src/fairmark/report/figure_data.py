"""The points of a task's figure."""

from __future__ import annotations

from typing import Any

from fairmark.core.scores import Figure

MOST_STEPS = 500  # past these, evenly spaced ones stand for all, as no screen would show more


def series_of(figure: Figure) -> dict[object, list[tuple[Any, Any]]]:
    x, y = figure.columns[figure.x], figure.columns[figure.y]
    series: dict[object, list[tuple[Any, Any]]] = {}
    for name, *point in zip(figure.columns[figure.series] if figure.series else [""] * len(x), x, y, strict=True):
        if None not in point:
            series.setdefault(name, []).append((point[0], point[1]))
    return series
