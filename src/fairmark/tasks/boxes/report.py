"""What the terminal and a report show of boxes. It all comes from the scores and their evidence."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags
from fairmark.core.columns import Cell, as_columns
from fairmark.core.combine import ALL, mean_of_known
from fairmark.core.errors import count
from fairmark.core.groups import groups_of
from fairmark.core.metric import Metric
from fairmark.core.repeats import repeats_by_algorithm
from fairmark.core.scores import RANKED, Figure, Scores
from fairmark.tasks.boxes.errors import ERRORS
from fairmark.tasks.boxes.evidence import evidence_of
from fairmark.tasks.boxes.froc import sensitivities
from fairmark.tasks.boxes.metrics import CATALOGUE
from fairmark.tasks.boxes.outcomes import OBJECTS, PREDICTIONS
from fairmark.tasks.boxes.precision import LEVELS, Selection

_MOST_PRINTED = 20  # classes
_MOST_DRAWN = 12  # algorithms
_SHOWN_FIRST = ("map", "mar", "cpm", "sensitivity")


def summary_tables(scores: Scores) -> Iterator[Figure]:
    names, metrics = list(repeats_by_algorithm(scores)), _printed(scores)
    for group in groups_of(scores, scores.by):
        strata = ", ".join(f"{name}: {level}" for name, level in group.strata.items() if level)
        rows = [[_cell(_values(scores, metric, name, group.members).get(ALL)) for name in names] for metric in metrics]
        title = ": ".join(filter(None, [strata, count(int(group.members.any(axis=0).sum()), "image")]))
        yield _table(title, "metric", list(map(str, metrics)), names, rows)
    if (by_class := _by_class(scores)) and 1 < len(by_class.columns["class"]) <= _MOST_PRINTED:
        yield by_class
    yield _errors_table(scores)


def notes(scores: Scores) -> Iterator[str]:
    yield _on_errors(scores)
    if (classes := len(evidence_of(scores, scores.algorithms[0]).classes)) > _MOST_PRINTED:
        yield f"With --out, summary.csv and the report have each of the {classes:,} classes."
    if scores.options.get("normalised"):
        yield "The images' sizes are unknown, so there are no metrics by object size. Give the images as --sizes."
    if scores.repeats:
        yield "Values are means over the training runs."


def figures(scores: Scores) -> Iterator[Figure]:
    threshold, shown = float(scores.options["error_iou"]), scores.algorithms[:_MOST_DRAWN]
    first = f" The first {_MOST_DRAWN} algorithms are drawn." * (len(shown) < len(scores.algorithms))
    everywhere = np.ones(len(scores.cases), int)
    rows: list[Sequence[Cell]] = []
    if any(metric.definition.name in ("cpm", "sensitivity") for metric in scores.metrics):
        rates = np.exp2(np.linspace(-3, 3, 49)).tolist()
        for name in shown:
            found = sensitivities(evidence_of(scores, name), threshold, rates, everywhere[None] * 1.0)[0]
            rows += [(name, *point) for point in zip(rates, found.tolist(), strict=True)]
        headings = "algorithm", "false positives per image", "sensitivity"
        caption = f"All classes together, at an IoU of {threshold:g}.{first}"
        columns = as_columns(headings, rows)
        yield Figure("FROC", "lines", columns, *headings[1:], headings[0], True, (0, 1.02), caption)
    rows, metric = [], CATALOGUE.read(f"map@{threshold}")
    for name in shown:
        evidence = evidence_of(scores, name)
        curves = Selection(evidence, metric, everywhere * evidence.attempted).curves(threshold)
        if precisions := [curve.at(LEVELS["101"]) for _, curve in curves]:
            rows += [(name, *p) for p in zip(LEVELS["101"].tolist(), np.mean(precisions, 0).tolist(), strict=True)]
    if rows:
        caption = f"The mean over the classes of the interpolated precision, at an IoU of {threshold:g}.{first}"
        columns = as_columns(("algorithm", "recall", "precision"), rows)
        yield Figure(
            "Precision and recall", "lines", columns, "recall", "precision", "algorithm", False, (0, 1.02), caption
        )
    counts = list(_errors(scores).items())[:_MOST_DRAWN]
    columns = as_columns(("algorithm", "error", "boxes"), [(n, e, own[e]) for n, own in counts for e in ERRORS])
    yield Figure("Kinds of error", "bars", columns, "error", "boxes", "algorithm", caption=_on_errors(scores) + first)
    if (by_class := _by_class(scores)) and len(by_class.columns["class"]) > 1:
        yield by_class


def conventions(scores: Scores) -> dict[str, str]:
    options = scores.options
    what, most = "masks" if options.get("masks") else "boxes", options.get("max_boxes")
    taken = (
        "the object of its class that it overlapped most, and was a false positive if that was already matched "
        "(Pascal VOC's rule)"
    )
    if options.get("matching") != "voc":
        taken = "the unmatched object of its class that it overlapped most (COCO's rule)"
    return {
        "matching": f"In order of score, each prediction took {taken}, by the IoU of their {what}. Crowds and "
        "difficult objects, and predictions on them, were ignored.",
        "max_boxes": f"For mAP and mAR, the {most:,} best predictions of each class in an image counted."
        if most
        else "",
        "corners": "A box included the pixels of both its corners." * (options.get("corners") == "inclusive"),
    }


def _printed(scores: Scores) -> list[Metric]:
    """By default, not the counts of all predictions beside curves, as unlikely boxes swamp them."""
    if not (ranked := scores.options.get(RANKED)):
        return list(scores.metrics)
    by_curve = ranked[0].startswith(_SHOWN_FIRST)
    return [m for m in scores.metrics if str(m) in ranked or (m.definition.name in _SHOWN_FIRST) == by_curve]


def _values(scores: Scores, metric: Metric, name: str, members: Flags | None = None) -> dict[str, float]:
    """By target, the mean over the algorithm's training runs."""
    places = [a for a in repeats_by_algorithm(scores)[name] if members is None or members[a].any()]
    runs = [metric.over(scores, scores.algorithms[a], None if members is None else members[a]) for a in places]
    if not runs:
        return {}
    return dict(zip(runs[0], mean_of_known(np.array([list(run.values()) for run in runs]), 0).tolist(), strict=True))


def _cell(value: float | None) -> Cell:
    return None if value is None or math.isnan(value) else value


def _table(
    title: str,
    heading: str,
    labels: Sequence[str],
    names: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    decimals: int = 4,
) -> Figure:
    headings = [heading, *(f"{name} " if name == heading else name for name in names)]
    cells = [(label, *row) for label, row in zip(labels, rows, strict=True)]
    return Figure(title, "table", as_columns(headings, cells), decimals=decimals)


def _by_class(scores: Scores) -> Figure | None:
    metric = next((metric for metric in scores.metrics if metric.definition.name in ("map", "mar")), None)
    if metric is None or not (classes := evidence_of(scores, scores.algorithms[0]).classes):
        return None
    values = {name: _values(scores, metric, name) for name in repeats_by_algorithm(scores)}
    rows = [[_cell(own.get(target)) for own in values.values()] for target in classes]
    return _table(f"{metric} of each class", "class", classes, list(values), rows)


def _errors(scores: Scores) -> dict[str, dict[str, int]]:
    """By algorithm, the mean over its training runs."""
    tables = scores.evidence[PREDICTIONS], scores.evidence[OBJECTS].filter(pl.col("fate") == "missed")
    rows = pl.concat(table["algorithm", "fate"].drop_nulls() for table in tables)
    counts = {(name, fate): times for name, fate, times in rows.group_by("algorithm", "fate").len().rows()}
    return {
        name: {
            fate: round(sum(counts.get((scores.algorithms[a], fate), 0) for a in runs) / len(runs))
            for fate in ("found", *ERRORS)
        }
        for name, runs in repeats_by_algorithm(scores).items()
    }


def _errors_table(scores: Scores) -> Figure:
    counts, fates = _errors(scores), ("found", *ERRORS)
    rows = [[own[fate] for own in counts.values()] for fate in fates]
    return _table("Kinds of error", "boxes", fates, list(counts), rows, decimals=0)


def _on_errors(scores: Scores) -> str:
    return (
        f"Errors are counted at an IoU of {scores.options['error_iou']:g}, down to the score at which each "
        "algorithm's F1 is highest."
    )
