"""Average precision and average recall: for each class, and their means over the classes that have objects."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats, Ints
from fairmark.core.cache import cached_property
from fairmark.core.combine import ALL, mean_of_known, share
from fairmark.core.metric import Metric
from fairmark.tasks.boxes.evidence import Evidence, evidence_of
from fairmark.tasks.boxes.outcomes import size_bit, thresholds_of

if TYPE_CHECKING:
    from fairmark.core.scores import Scores

LEVELS = {"101": np.linspace(0, 1, 101), "11": np.arange(11) / 10}  # of recall, as COCO and VOC 2007 have them


@dataclass(frozen=True, eq=False)
class Curve:
    """One class at one threshold."""

    objects: int
    hits: Ints  # places among the selection's rows, in order of falling score
    falses: Ints
    has_scores: bool

    def precisions(self) -> Floats:
        """At each hit. Without scores, all predictions are one point."""
        found = np.arange(1, len(self.hits) + 1)
        if not self.has_scores:
            return np.full(len(found), len(found) / max(1, len(found) + len(self.falses)))
        return found / (found + self.falses.searchsorted(self.hits))

    def envelope(self) -> Floats:
        """The highest precision at each hit's recall or beyond."""
        return _envelope(self.precisions())

    def at(self, recalls: Floats) -> Floats:
        reached = np.arange(1, len(self.hits) + 1) / self.objects
        return np.append(self.envelope(), 0)[reached.searchsorted(recalls)]


class Selection:
    """The predictions and objects that a metric counts, each as often as its image is drawn."""

    def __init__(self, evidence: Evidence, metric: Metric, times: Ints) -> None:
        self.evidence, self._bit, self.thresholds = evidence, size_bit(metric), thresholds_of(metric)
        self.points = str(metric.settings["points"]) if "points" in metric.settings else None
        top = int(metric.settings.get("top") or evidence.max_boxes or np.iinfo(np.int32).max)
        kept, self.rows = evidence.rank <= top, None
        if not (times == 1).all():
            self.rows = np.repeat(np.arange(len(kept)), kept * times[evidence.case])
        self._beyond = None if self.rows is not None or kept.all() else ~kept * np.uint8(255)
        counted = (evidence.object_sizes & self._bit > 0) * times[evidence.object_case]
        self.object_rows = np.repeat(np.arange(len(counted)), counted)
        self.objects = np.bincount(evidence.object_label[self.object_rows], minlength=len(evidence.classes))
        self._edges = self.of_rows(evidence.label).searchsorted(np.arange(len(evidence.classes) + 1))

    def of_rows(self, column: Ints) -> Ints:
        return column if self.rows is None else column[self.rows]

    def _hits_and_falses(self, threshold: float) -> tuple[Ints, Ints]:
        """Recall needs no false predictions."""
        outcomes: NDArray[np.integer] = self.of_rows(self.evidence.outcomes(threshold))
        if self._beyond is not None:
            outcomes = outcomes & ~self._beyond | self._beyond & np.uint8(240)
        hits = np.flatnonzero(outcomes & self._bit != 0)
        return hits, np.flatnonzero(outcomes & (17 * self._bit) == 0) if self.points else hits[:0]

    def curves(self, threshold: float) -> Iterator[tuple[int, Curve]]:
        """Of the classes that have objects."""
        hits, falses = self._hits_and_falses(threshold)
        of_hits, of_falses = (pairwise(places.searchsorted(self._edges).tolist()) for places in (hits, falses))
        for label, (objects, one, other) in enumerate(zip(self.objects.tolist(), of_hits, of_falses, strict=True)):
            if objects:
                yield label, Curve(objects, hits[slice(*one)], falses[slice(*other)], self.evidence.has_scores)

    def values(self) -> Floats:
        """[class], and last their mean."""
        means = sum(map(self._values_at, self.thresholds), np.where(self.objects > 0, 0.0, np.nan))
        means /= len(self.thresholds)
        return np.append(means, mean_of_known(means[None], axis=1))

    def _values_at(self, threshold: float) -> Floats:
        """All classes at once, as a loop over their curves would take longer than the matching."""
        hits, falses = self._hits_and_falses(threshold)
        starts, false_starts = hits.searchsorted(self._edges), falses.searchsorted(self._edges)
        counts = np.diff(starts)
        if self.points is None:
            return share(counts, self.objects)
        label = np.repeat(np.arange(len(counts)), counts)
        found = np.arange(1, len(hits) + 1) - starts[label]
        if self.evidence.has_scores:
            precisions = found / (found + falses.searchsorted(hits) - false_starts[label])
        else:
            precisions = share(counts, counts + np.diff(false_starts))[label]
        if self.points == "all":
            areas = [_envelope(own).sum() for own in np.split(precisions, starts[1:-1])]
            return share(np.array(areas), self.objects)
        firsts = starts[:-1, None] + np.minimum(self._first_hits, counts[:, None])
        up_to_next = np.maximum.reduceat(np.append(precisions, 0), firsts.ravel()).reshape(firsts.shape)
        return _envelope(up_to_next * (self._first_hits < counts[:, None])).mean(axis=1)

    @cached_property
    def _first_hits(self) -> Ints:
        """[class, level of recall]: the hit that reaches it, from 0."""
        levels = LEVELS[str(self.points)]
        firsts = [(np.arange(1, objects + 1) / objects).searchsorted(levels) for objects in self.objects.tolist()]
        return np.array(firsts, int).reshape(-1, len(levels))


def _envelope(precisions: Floats) -> Floats:
    """The highest at each place of the last axis or beyond."""
    return np.maximum.accumulate(precisions[..., ::-1], axis=-1)[..., ::-1]


def values_of(evidence: Evidence, metric: Metric, weights: Floats) -> Floats:
    times = np.rint(weights * evidence.attempted).astype(int)
    if not (weights == 1).all():
        return Selection(evidence, metric, times).values()
    if str(metric) not in evidence.kept:
        evidence.kept[str(metric)] = Selection(evidence, metric, times).values()
    return evidence.kept[str(metric)]


def over_classes(scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
    evidence = evidence_of(scores, algorithm)
    values = np.transpose([values_of(evidence, metric, row) for row in weights])
    return dict(zip((*evidence.classes, ALL), values, strict=True))
