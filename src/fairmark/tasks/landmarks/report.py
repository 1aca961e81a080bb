"""The tables, figures and sentences that landmarks add to the terminal and to a report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fairmark.core.columns import as_columns
from fairmark.core.names import in_order
from fairmark.core.scores import Figure, Scores
from fairmark.tasks.landmarks.evaluation import ERRORS
from fairmark.tasks.landmarks.metrics import ROUNDING, USUAL_DISTANCES
from fairmark.tasks.landmarks.points import MM

_CURVES = 14  # algorithms in one figure
_BARS = 7
_LANDMARKS = 40  # in one figure or table
_WORST = 20  # errors that a report lists


def conventions(scores: Scores) -> dict[str, str]:
    options, errors = scores.options, scores.evidence[ERRORS]["error"]
    penalty = f"{options['penalty']:g} {options['errors_in']}"
    sentences = {
        "unit": "Errors and distances are in " + ("millimetres." if options["errors_in"] == MM else "pixels."),
        "average": "The value over all landmarks is the mean of each case's mean.",
        "cap": f"In the mean, errors were capped at {penalty}." if options["is_capped"] else "",
    }
    # A result that lacks landmarks is thereby kept apart from one whose errors are worse than lacking them.
    if not options["is_capped"] and (errors > options["penalty"]).any():
        sentences["missing"] = f"Errors above {penalty} counted in full."
    elif options["is_capped"] or errors.has_nulls():
        sentences["missing"] = f"A missing landmark counted as an error of {penalty}, and as a failure at any distance."
    return sentences


def _points(scores: Scores) -> pl.DataFrame:
    """With `cost`, the error as the mean counts it. An algorithm's training runs are taken together."""
    penalty, error = scores.options["penalty"], pl.col("error")
    cost = (error.clip(upper_bound=penalty) if scores.options["is_capped"] else error).fill_null(penalty)
    return scores.evidence[ERRORS].with_columns(pl.col("algorithm").replace(dict(scores.repeats)), cost=cost)


def _order(points: pl.DataFrame) -> list[str]:
    """The best first, but partial entries last."""
    means = points.group_by("algorithm").agg(pl.col("cost").mean(), size=pl.struct("case", "landmark").n_unique())
    return means.sort("size", "cost", "algorithm", descending=[True, False, False])["algorithm"].to_list()


def _distances(scores: Scores) -> list[float]:
    asked = [float(metric.settings["distance"] or 0) for metric in scores.metrics if "distance" in metric.settings]
    return asked or list(USUAL_DISTANCES) * (scores.options["errors_in"] == MM)


def _statistics(scores: Scores) -> list[pl.Expr]:
    unit, cost = scores.options["errors_in"], pl.col("cost")
    return [
        pl.len().alias("points"),
        pl.col("error").null_count().alias("missing"),
        cost.mean().alias(f"mean ({unit})"),
        cost.std().alias("sd"),
        cost.median().alias("median"),
        cost.max().alias("max"),
        *(
            (100 * (pl.col("error") <= distance + ROUNDING).fill_null(value=False).mean()).alias(
                f"% in {distance:g} {unit}"
            )
            for distance in dict.fromkeys(_distances(scores))
        ),
    ]


def _shown(scores: Scores, names: Sequence[str]) -> list[str]:
    described = scores.options["descriptions"]
    return [f"{name} ({described[name]})" if name in described else name for name in names]


def _in_order(table: pl.DataFrame, **orders: Sequence[str]) -> pl.DataFrame:
    kept = table.filter(pl.col(name).is_in(list(order)) for name, order in orders.items())
    return kept.sort(pl.col(name).cast(pl.Enum(order)) for name, order in orders.items())


def figures(scores: Scores) -> Iterator[Figure]:
    points = _points(scores)
    if points.is_empty():
        return
    order = _order(points)
    overall = _in_order(points.group_by("algorithm").agg(_statistics(scores)), algorithm=order)
    caption = "Every point weighs the same here, and sd is the standard deviation over the points."
    yield Figure("Errors over all points", "table", overall.to_dict(as_series=False), caption=caption, decimals=2)
    yield _success_curves(scores, points, order)
    yield from _by_landmark(scores, points, order)
    yield _largest_errors(scores)


def _best(order: Sequence[str], most: int) -> str:
    return f" The best {most} of {len(order)} algorithms are shown." if order[most:] else ""


def _success_curves(scores: Scores, points: pl.DataFrame, order: Sequence[str]) -> Figure:
    usual = points.filter(algorithm=order[0])["error"].quantile(0.95) or 0
    distances, rows = np.linspace(0, max(2.5 * max(_distances(scores), default=0), usual) or 1, 101), []
    for algorithm in order[:_CURVES]:
        errors = points.filter(algorithm=algorithm)["error"].fill_null(np.inf).sort().to_numpy()
        shares = np.searchsorted(errors, distances + ROUNDING, side="right") / len(errors)
        rows += [(algorithm, *point) for point in zip(distances.tolist(), shares.tolist(), strict=True)]
    x, y = f"distance ({scores.options['errors_in']})", "success rate"
    caption = "The share of all points whose error is at most the distance." + _best(order, _CURVES)
    columns = as_columns(("algorithm", x, y), rows)
    return Figure("Success rate by distance", "lines", columns, x, y, "algorithm", y_range=(0, 1.01), caption=caption)


def _by_landmark(scores: Scores, points: pl.DataFrame, order: Sequence[str]) -> Iterator[Figure]:
    hardest = points.group_by("landmark").agg(pl.col("cost").mean()).sort("cost", "landmark", descending=[True, False])
    landmarks = in_order(hardest["landmark"][:_LANDMARKS])
    caption = f"The {_LANDMARKS} hardest of {len(hardest):,} landmarks are shown." * (len(hardest) > _LANDMARKS)
    caption = (caption + _best(order, _BARS)).strip()
    table = points.group_by("landmark", "algorithm").agg(_statistics(scores))
    table = _in_order(table, landmark=landmarks, algorithm=order[:_BARS])
    columns, mean = table.to_dict(as_series=False), f"mean ({scores.options['errors_in']})"
    bars = {name: columns[name] for name in ("landmark", "algorithm", mean)}
    yield Figure("Mean error by landmark", "bars", bars, "landmark", mean, "algorithm", caption=caption)
    columns["landmark"] = _shown(scores, columns["landmark"])
    yield Figure("Errors by landmark", "table", columns, caption=caption, decimals=2)


def _largest_errors(scores: Scores) -> Figure:
    rows = scores.evidence[ERRORS].drop_nulls("error")
    largest = rows.sort("error", "algorithm", "case", "landmark", descending=[True, False, False, False]).head(_WORST)
    columns = largest.to_dict(as_series=False)
    columns["landmark"] = _shown(scores, columns["landmark"])
    caption = f"In {scores.options['errors_in']}. The offsets are the submitted position minus the true one."
    return Figure("The largest errors", "table", columns, caption=caption, decimals=2)
