"""From all submissions to scores: the choice of metrics, the matching, and the evidence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.arrays import Ints
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Message, Problem
from fairmark.core.metric import Metric
from fairmark.core.names import in_order
from fairmark.core.scores import PROTOCOL, RANKED, Scores
from fairmark.core.status import Status
from fairmark.io.scores.cells import check_size
from fairmark.tasks.base import Prepared
from fairmark.tasks.boxes.errors import FATES, fates
from fairmark.tasks.boxes.evidence import evidence_of
from fairmark.tasks.boxes.froc import RATES
from fairmark.tasks.boxes.matching import in_score_order, match
from fairmark.tasks.boxes.metrics import CATALOGUE
from fairmark.tasks.boxes.outcomes import IMAGES, OBJECTS, PREDICTIONS, column_of, size_bit, thresholds_of
from fairmark.tasks.boxes.side import Boxes
from fairmark.tasks.boxes.submission import unanswered
from fairmark.tasks.boxes.truth import TrueBoxes
from fairmark.tasks.custom_metrics import with_custom_metrics
from fairmark.tasks.protocols import Protocol

Entries = Prepared[TrueBoxes, Boxes]
COCO_MAX_BOXES = 100
_BY_SIZE = ("(size=small)", "(size=medium)", "(size=large)")
TWELVE = (
    *("map", "map@0.5", "map@0.75", *(f"map{size}" for size in _BY_SIZE)),
    *("mar(top=1)", "mar(top=10)", "mar", *(f"mar{size}" for size in _BY_SIZE)),
)
_BY_CURVE = ("map", "cpm")
_IN_3D = ("cpm@0.1", "map@0.1", "map@0.5", *(f"sensitivity(fp={rate})@0.1" for rate in RATES))


def choose_metrics(prepared: Entries, protocol: Protocol | None) -> tuple[Sequence[Metric], Sequence[Metric]]:
    """Those that are scored, and those of them that rank. None of the latter means all."""
    truth, asked = prepared.truth.data, prepared.job.metrics
    is_3d = len(truth.boxes.low) == 3
    has_sizes = truth.in_pixels and not is_3d
    if asked:
        metrics = CATALOGUE.read_all(asked, protocol.parameters if protocol else None)
        if not has_sizes and (sized := [metric for metric in metrics if size_bit(metric) > 1]):
            cause = f"{sized[0]} needs areas in pixels, but the truth's boxes are {'in 3D' if is_3d else 'normalised'}."
            raise InputError(cause, "Leave it out." if is_3d else Message("Give the images' folder as {sizes}."))
        return metrics, ()
    if protocol:
        metrics = CATALOGUE.read_all(protocol.metrics, protocol.parameters)
        return [metric for metric in metrics if has_sizes or size_bit(metric) == 1], metrics[:1]
    curves = [
        metric for metric in CATALOGUE.read_all(_IN_3D if is_3d else TWELVE) if has_sizes or size_bit(metric) == 1
    ]
    counts = CATALOGUE.read_all(name + "@0.1" * is_3d for name in ("f1", "precision", "recall", "tp", "fp", "fn"))
    given = [answer.data.score for answer in prepared.answers.values() if len(answer.data)]
    if given and all(np.isnan(scores[0]) for scores in given):
        return [*counts, *curves], counts[:3]
    return [*curves, *counts], curves[: 2 if is_3d else 3]


def settle_max_boxes(truth: TrueBoxes, given: int | None, metrics: Sequence[Metric]) -> int:
    """COCO's cap suits COCO. Where even the truth could not score 1 under it, the user must choose."""
    if given is not None or not any(metric.settings.get("top", 0) is None for metric in metrics):
        return COCO_MAX_BOXES if given is None else given
    boxes, classes = truth.boxes, len(truth.classes.names)
    cells, times = np.unique((boxes.image * classes + boxes.label)[~boxes.ignored], return_counts=True)
    if times.max() > COCO_MAX_BOXES:
        image, label = divmod(int(cells[times.argmax()]), classes)
        raise InputError(
            f"{truth.source}: {truth.images.names[image]} has {times.max():,} objects of the class "
            f"{truth.classes.names[label]}, but COCO's rule counts only {COCO_MAX_BOXES} predictions of each class.",
            Message("Pass {max_boxes} 0 to count all, or 100 to keep COCO's rule."),
        )
    return COCO_MAX_BOXES


def problems_of(prepared: Entries) -> list[Problem]:
    problems, cases = list(prepared.problems), np.array(prepared.truth.cases, object)
    for (name, answer), skipped in zip(prepared.answers.items(), prepared.skipped, strict=True):
        problems += unanswered(name, cases[~answer.named & ~skipped].tolist(), len(cases))
    return problems


def evaluate(
    prepared: Entries, metrics: Sequence[Metric], ranked: Sequence[Metric], options: Mapping[str, Any]
) -> Scores:
    truth, job = prepared.truth.data, prepared.job
    watched = 0.1 if len(truth.boxes.low) == 3 else 0.5  # the threshold of the breakdown of errors
    thresholds = sorted({watched, *(threshold for metric in metrics for threshold in thresholds_of(metric))})
    like_voc = options["matching"] == "voc"

    def judged(entry: tuple[str, Boxes]) -> tuple[pl.DataFrame, pl.DataFrame]:
        return _evidence(*entry, truth, thresholds, watched, like_voc)

    entries = [(name, answer.data) for name, answer in prepared.answers.items()]
    check_size(truth.source, (len(entries), truth.scored, 1, len(metrics)))
    predictions, objects = zip(*job.executor.map(judged, entries, portable=True), strict=True)
    failed = job.failed_among(prepared.truth.cases) & ~np.array([answer.named for answer in prepared.answers.values()])
    statuses = np.select([prepared.skipped, failed], [Status.SKIPPED, Status.MISSING], Status.OK).astype(np.uint8)
    scores = prepared.scores(
        (ALL,),
        metrics[:1],
        np.full((*statuses.shape, 1, 1), np.nan),
        statuses[..., None, None],
        evidence={PREDICTIONS: pl.concat(predictions), OBJECTS: pl.concat(objects), **_image_sizes(truth)},
        problems=tuple(problems_of(prepared)),
        options={**options, "error_iou": watched, RANKED: list(map(str, ranked))},
        fingerprints=truth.fingerprints(),
    )
    scores = scored_by(scores, metrics)
    return with_custom_metrics(scores, job.custom_metrics, lambda rows: (rows[OBJECTS], rows[PREDICTIONS]))


def scored_by(scores: Scores, metrics: Sequence[Metric]) -> Scores:
    """With these metrics in place of its own. Only counts have a value for each image."""
    statuses = np.repeat(scores.statuses.max(axis=3, keepdims=True), len(metrics), axis=3)
    values = np.full(statuses.shape, np.nan)
    scores = replace(scores, metrics=tuple(metrics), values=values, statuses=statuses)
    for m, metric in enumerate(metrics):
        for a, algorithm in enumerate(scores.algorithms if metric.definition.formula else ()):
            assert metric.definition.formula
            evidence = evidence_of(scores, algorithm)
            counts = metric.definition.formula(*evidence.counts(*thresholds_of(metric)))
            values[a, :, 0, m] = np.where(evidence.attempted, counts, np.nan)
    return scores


def on_equal_terms(results: Sequence[Scores]) -> list[Scores]:
    """Counts decide only where no entry has scores, also among results that were scored apart."""
    rankings = [scores.options.get(RANKED) or [""] for scores in results]
    said = [r for r, scores in zip(rankings, results, strict=True) if _has_a_say(scores)]
    best = next((ranked for kind in (_BY_CURVE, "f1") for ranked in said if ranked[0].startswith(kind)), None)
    return [
        replace(scores, options={**scores.options, RANKED: best})
        if best
        and ranked[0].startswith(_BY_CURVE if best[0].startswith("f1") else "f1")
        and set(best) <= set(map(str, scores.metrics))
        else scores
        for scores, ranked in zip(results, rankings, strict=True)
    ]


def _has_a_say(scores: Scores) -> bool:
    """A result without any prediction does not show whether its algorithm gives scores."""
    predictions = scores.evidence.get(PREDICTIONS)
    return predictions is None or len(predictions) > 0 or PROTOCOL in scores.options


def _evidence(
    name: str, boxes: Boxes, truth: TrueBoxes, thresholds: Sequence[float], watched: float, like_voc: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    # The classes go in the order in which the metrics list them, so that the rows need no second sort.
    names, objects = truth.classes.names, truth.boxes
    listed = in_order(names[label] for label in np.unique(objects.label[~objects.ignored]).tolist())
    places = {name: place for place, name in enumerate(listed)}
    place = np.array([places.get(name, len(listed) + label) for label, name in enumerate(names)])
    order, ranks = in_score_order(replace(boxes, label=place[boxes.label]), truth.tie_order)
    boxes = boxes[order]
    outcomes, hit = match(boxes, objects, thresholds, watched, like_voc=like_voc)
    ours, theirs = fates(boxes, objects, hit, outcomes[watched] & 16 > 0, watched)
    predictions = _table(name, boxes, truth, ours).with_columns(
        pl.Series("score", boxes.score, nan_to_null=True),
        pl.Series("rank", ranks + 1),
        pl.Series("image_order", truth.tie_order[boxes.image]),
        *_order_columns(boxes, truth),
        *(pl.Series(column_of(threshold), column) for threshold, column in outcomes.items()),
    )
    flags = {"area": objects.area, "crowd": objects.crowd, "ignored": objects.ignored}
    return predictions, _table(name, objects, truth, theirs).with_columns(pl.DataFrame(flags))


def _image_sizes(truth: TrueBoxes) -> dict[str, pl.DataFrame]:
    width, height = truth.sizes[: truth.scored].T
    sizes = pl.DataFrame({"case": truth.images.names[: truth.scored], "width": width, "height": height}).drop_nans()
    return {IMAGES: sizes} if truth.in_pixels and len(truth.boxes.low) == 2 and len(sizes) else {}


def _order_columns(boxes: Boxes, truth: TrueBoxes) -> Iterator[pl.Expr | pl.Series]:
    """What puts these images in order among those of another result."""
    yield pl.lit(kind := truth.ordered_by).alias("ordered_by")
    if kind == "id":
        yield pl.Series("image_id", truth.images.ids, pl.String).gather(boxes.image)


def _table(name: str, boxes: Boxes, truth: TrueBoxes, fate: Ints) -> pl.DataFrame:
    axes = "xyz"[: len(boxes.low)]
    columns = {
        "case": pl.Series(truth.images.names, dtype=pl.String).gather(boxes.image),
        "class": pl.Series(truth.classes.names, dtype=pl.String).gather(boxes.label),
        **{f"{axis}min": low for axis, low in zip(axes, boxes.low, strict=True)},
        **dict(zip(("width", "height", "depth"), boxes.size, strict=False)),
        "fate": pl.Series(FATES, dtype=pl.String).gather(fate),
    }
    return pl.DataFrame(columns).select(pl.repeat(name, len(boxes), dtype=pl.String).alias("algorithm"), pl.all())
