"""An organiser's own metrics: plain functions of one case, whose values are averaged."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.challenge.spec import OwnMetric
from fairmark.core.arrays import Flags, Floats
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError
from fairmark.core.metric import Definition, Metric
from fairmark.core.scores import Scores
from fairmark.core.status import NO_ROW, Status
from fairmark.formats.plugins import Plugin, fault_in
from fairmark.tasks.segmentation.masks import Mask, unpack
from fairmark.tasks.segmentation.pair import Pair

FROM_EVIDENCE = ("detection", "annotation")


def metric_of(own: OwnMetric, task: str) -> Metric:
    function = Plugin(own.function, Path(own.home)).load()
    best = (math.inf if own.direction == "higher" else -math.inf) if own.best is None else own.best

    def value(*case: Any) -> float:
        try:
            found = float(function(*case))
        except Exception as error:
            raise InputError(f"The metric {own.name} failed ({fault_in(error)}).", "Correct its function.") from None
        if not (math.isfinite(found) and min(best, own.worst) <= found <= max(best, own.worst)):
            cause = f"The metric {own.name} gave {found}, where the best is {best:g} and the worst {own.worst:g}."
            raise InputError(cause, "Return a finite number between those.")
        return found

    on_the_task: dict[str, Callable[..., Any]] = {"segmentation": _on_masks, "retrieval": _on_topics}
    return Metric(
        Definition(
            own.name,
            " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split()),
            "the organisers",
            "higher" if own.direction == "higher" else "lower",
            best,
            own.worst,
            own.unit,
            formula=partial(on_the_task[task], value, own.worst) if task in on_the_task else value,
            vacuous=own.worst if own.best is None else None,
        )
    )


def _on_masks(value: Callable[..., float], worst: float, pair: Pair) -> float:
    def painted(mask: Mask) -> Flags:
        voxels = np.zeros(pair.space.shape, bool, order="F")
        voxels[unpack(mask.keys())] = True
        return voxels

    spacing = tuple(np.linalg.norm(pair.space.steps("mm"), axis=0).tolist())
    return value(painted(pair.truth), painted(pair.submission), spacing) if pair.submission else worst


def _on_topics(value: Callable[..., float], worst: float, ranking: Any) -> Floats:
    values, edges = np.full(ranking.topics, worst), ranking.topic.searchsorted(np.arange(ranking.topics + 1))
    for topic in np.flatnonzero(ranking.retrieved).tolist():
        rows = slice(*edges[topic : topic + 2])
        grades, ranks = ranking.grade[rows], ranking.rank[rows]
        ranked, found = np.full(ranking.retrieved[topic], np.nan), (ranks > 0) & (grades >= 0)
        ranked[ranks[found] - 1] = grades[found]
        values[topic] = value(grades[grades >= 0], ranked)
    return values


def with_own(scores: Scores, metrics: Sequence[Metric]) -> Scores:
    """One algorithm's scores, with these metrics of each whole case computed from the evidence."""
    shape, overall = (*scores.values.shape[:3], len(metrics)), scores.targets.index(ALL)
    values, statuses = np.full(shape, np.nan), np.full(shape, NO_ROW, np.uint8)
    answered = scores.statuses[0, :, overall].max(axis=1)
    statuses[0, :, overall] = answered[:, None]
    arguments = _points if scores.task == "detection" else _words
    for c, case in enumerate(arguments(scores)):
        for m, metric in enumerate(metrics if answered[c] != Status.SKIPPED else ()):
            assert metric.definition.formula
            values[0, c, overall, m] = metric.definition.formula(*case) if answered[c] == Status.OK else metric.floor
    return replace(
        scores,
        metrics=(*scores.metrics, *metrics),
        values=np.concatenate([scores.values, values], axis=3),
        statuses=np.concatenate([scores.statuses, statuses], axis=3),
    )


def _points(scores: Scores) -> list[tuple[Any, ...]]:
    tables = [scores.evidence[name] for name in ("lesions", "marks")]
    parts = [table.partition_by("case", as_dict=True) for table in tables]
    return [tuple(own.get((c,), table.clear()) for own, table in zip(parts, tables, strict=True)) for c in scores.cases]


def _words(scores: Scores) -> list[tuple[Any, ...]]:
    """A word that nobody judged for the image is on neither side."""
    sides: dict[str, tuple[set[str], set[str]]] = {case: (set(), set()) for case in scores.cases}
    for case, word, *flags in (
        scores.evidence["words"].drop_nulls("truth")["case", "word", "truth", "given"].iter_rows()
    ):
        for side, holds in zip(sides[case], flags, strict=True):
            side.update([word] * holds)
    return list(sides.values())
