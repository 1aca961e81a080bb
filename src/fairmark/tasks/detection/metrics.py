"""The detection metrics. A formula gives a numerator and a denominator for each target and scan."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.catalogue import Catalogue
from fairmark.core.combine import ALL, OfSums, divide, share, total
from fairmark.core.metric import Definition, Metric, Parameter, spell
from fairmark.core.scores import Scores
from fairmark.core.status import NO_ROW
from fairmark.tasks.detection.counts import Counts, counts_of, with_ranks
from fairmark.tasks.detection.froc import CPM_RATES

Terms = tuple[Floats, Floats]  # where they have one row, it is that of `all`

_PAPER = "VISCERAL deliverable D4.4, section 3.2"
_LUNA = "Setio et al., 2017 (LUNA16)"
_PICAI = "Saha et al., 2024 (PI-CAI)"


def terms_of(scores: Scores, algorithm: str, metric: Metric) -> tuple[tuple[str, ...], Floats]:
    assert metric.definition.formula
    counts = counts_of(scores, algorithm)
    terms = np.array(np.broadcast_arrays(*metric.definition.formula(counts)))
    rows = slice(-terms.shape[1], None)
    return counts.targets[rows], terms * counts.attempted[rows]


def _rates(metric: Metric) -> Sequence[float]:
    return CPM_RATES if (rate := metric.settings.get("rate")) is None else [float(rate)]


@dataclass(frozen=True)
class _OnTheCurve:
    def __call__(self, scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
        return {ALL: counts_of(scores, algorithm).froc.at(weights, _rates(metric)).mean(axis=0)}

    def on_one_scale(self, scores: Scores) -> Scores:
        return with_ranks(scores)

    def exchanged(self, pair: Scores, metric: Metric, units: Ints) -> tuple[Callable[[Flags], Floats], int] | None:
        from fairmark.tasks.detection.exchanged_froc import ExchangedFrocs

        first, second = (counts_of(pair, algorithm).froc for algorithm in pair.algorithms)
        if not np.array_equal(first.totals, second.totals):
            return None
        frocs = ExchangedFrocs(first, second, units, _rates(metric))
        return lambda exchanges: frocs.sensitivities(exchanges).mean(axis=1), frocs.rows + len(units)

    def sizes(self, scores: Scores, algorithm: str, metric: Metric) -> dict[str, Floats]:
        return {ALL: counts_of(scores, algorithm).lesions[-1]}


@dataclass(frozen=True)
class _MeanOfAreas:
    """Under the precision-recall curve of the lesions, the ROC curve of the scans, or both."""

    of_lesions: bool = False
    of_scans: bool = False

    def __call__(self, scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
        counts = counts_of(scores, algorithm)
        areas = [counts.precision_recall.area(weights)] if self.of_lesions else []
        areas += [counts.roc.area(weights)] if self.of_scans else []
        return {ALL: np.mean(areas, axis=0)}

    def on_one_scale(self, scores: Scores) -> Scores:
        return with_ranks(scores)

    def sizes(self, scores: Scores, algorithm: str, metric: Metric) -> dict[str, Floats]:
        """In a ROC curve the scans with lesions together weigh as much as those without."""
        counts = counts_of(scores, algorithm)
        lesions, scans = counts.lesions[-1], counts.attempted[-1]
        by_lesions, diseased, healthy = (
            share(part * scans * 1.0, (part * scans).sum()) for part in (lesions, lesions > 0, lesions == 0)
        )
        return {ALL: self.of_lesions * by_lesions + self.of_scans * (diseased + healthy) / 2}


_SHARE: dict[str, Any] = {"direction": "higher", "best": 1.0, "worst": 0.0}
_LOWER: dict[str, Any] = {"direction": "lower", "best": 0.0, "worst": math.inf, "merit": False}
_RATIO = {"combine": OfSums(terms_of, divide), "pooled": True, "source": _PAPER}
_COUNT = _RATIO | {"combine": OfSums(terms_of, total)}
_EACH = np.ones(1)

CATALOGUE = Catalogue(
    "detection",
    [
        Definition(
            "cpm",
            "The competition performance metric: the mean of the sensitivities at 1/8, 1/4, 1/2, 1, 2, 4 and 8 false "
            "positives per scan. Marks without scores are treated as all having the same score.",
            _LUNA,
            **_SHARE,
            combine=_OnTheCurve(),
        ),
        Definition(
            "sensitivity",
            "A point on the FROC curve: the share of all lesions that are detected at the threshold that gives this "
            "number of false positives per scan. The curve is a straight line across marks with equal scores, and is "
            "flat after the last mark.",
            _LUNA,
            **_SHARE,
            parameters=(
                Parameter(
                    "rate",
                    None,
                    "False positives per scan, as in `sensitivity@0.125`.",
                    required=True,
                    place="at",
                ),
            ),
            combine=_OnTheCurve(),
        ),
        Definition(
            "ap",
            "Average precision: the mean over all lesions of the precision at the score that detects each, and 0 for "
            "one that is missed. Marks with equal scores share one threshold. A missing or invalid scan adds a false "
            "positive that scores above all others. It is empty where there is no lesion.",
            _PICAI,
            **_SHARE,
            combine=_MeanOfAreas(of_lesions=True),
            by_heading=False,
        ),
        Definition(
            "auroc",
            "The area under the ROC curve of the scans: how often a scan with lesions scores above one without, where "
            "a tie counts half. A scan's score is that of its best mark, wherever that lies. A scan that is missing or "
            "invalid loses every comparison. It is empty unless there are scans of both kinds.",
            _PICAI,
            **_SHARE,
            combine=_MeanOfAreas(of_scans=True),
            by_heading=False,
        ),
        Definition(
            "picai_score",
            "The mean of `ap` and `auroc`, by which the PI-CAI challenge ranks.",
            _PICAI,
            **_SHARE,
            combine=_MeanOfAreas(of_lesions=True, of_scans=True),
        ),
    ],
    case="scan",
    order=2,
)
FROC = ("cpm", *(f"sensitivity@{spell(rate)}" for rate in CPM_RATES))
AREAS = ("picai_score", "ap", "auroc")
COUNTS = ("tp", "fp", "fn", "unmarked")


@CATALOGUE.declare(**_SHARE, **_RATIO | {"source": "van Rijsbergen, 1979"})
def f1(counts: Counts) -> Terms:
    """The harmonic mean of precision and recall: 2 TP / (2 TP + FP + FN), of the counts summed over the scans."""
    return 2 * counts.tp[-1:], 2 * counts.tp[-1:] + counts.fp + counts.fn[-1:]


@CATALOGUE.declare(**_SHARE, **_RATIO)
def precision(counts: Counts) -> Terms:
    """TP / (TP + FP), of the counts summed over the scans. It is empty where no mark counts."""
    return counts.tp[-1:], counts.tp[-1:] + counts.fp


@CATALOGUE.declare(**_SHARE, **_RATIO)
def recall(counts: Counts) -> Terms:
    """TP / (TP + FN), of the counts summed over the scans. It is empty where there is no lesion."""
    return counts.tp, counts.lesions


@CATALOGUE.declare(direction="higher", best=math.inf, worst=0.0, merit=False, **_COUNT)
def tp(counts: Counts) -> Terms:
    """True positives: the lesions that are detected. There are no true negatives, because the places in a scan
    without a lesion or a mark cannot be counted."""
    return counts.tp, _EACH


@CATALOGUE.declare(**_LOWER, **_COUNT)
def fp(counts: Counts) -> Terms:
    """False positives: the marks that count and detect no lesion."""
    return counts.fp, _EACH


@CATALOGUE.declare(**_LOWER, **_COUNT)
def fn(counts: Counts) -> Terms:
    """False negatives: the lesions that are not detected."""
    return counts.fn, _EACH


@CATALOGUE.declare(**_SHARE, by_heading=False, source=_PAPER)
def case_recall(counts: Counts) -> Terms:
    """The mean of each scan's recall, over the scans that have a lesion."""
    return recall(counts)


@CATALOGUE.declare(**_SHARE, by_heading=False, source=_PAPER)
def case_precision(counts: Counts) -> Terms:
    """The mean of each scan's precision, over the scans in which a mark counts."""
    return precision(counts)


@CATALOGUE.declare(**_LOWER, **_RATIO, unit="mm")
def distance(counts: Counts) -> Terms:
    """The mean over the lesions, detected or not, of the distance from the centre to the nearest mark. A lesion in a
    scan without a mark has none, and is counted by `unmarked`. More marks always help, so it ranks only on request."""
    return counts.distances


@CATALOGUE.declare(**_LOWER, unit="mm", by_heading=False, source=_PAPER)
def case_distance(counts: Counts) -> Terms:
    """The mean of each scan's distance, over the scans that have a lesion and a mark."""
    return counts.distances


@CATALOGUE.declare(**_LOWER, **_COUNT)
def unmarked(counts: Counts) -> Terms:
    """The lesions that have no distance, because their scan has no mark."""
    return counts.lesions - counts.distances[1], _EACH


@CATALOGUE.declare(**_SHARE, **_RATIO, merit=False)
def site_accuracy(counts: Counts) -> Terms:
    """Among the detected lesions whose mark names a site, the share where that site is correct."""
    return counts.sites


def scored_by(scores: Scores, metrics: Sequence[Metric]) -> Scores:
    """The same scans by these metrics. A site has no row of one that only `all` has. The curve's rows are empty."""
    columns = [scores.targets.index(target) for target in scores.targets if target != ALL] + [scores.targets.index(ALL)]
    by_scan = scores.statuses.max(axis=3, keepdims=True)
    statuses = np.where(by_scan == NO_ROW, by_scan[:, :, columns[-1:]], by_scan).repeat(len(metrics), axis=3)
    values = np.full(statuses.shape, np.nan)
    for m, metric in enumerate(metrics):
        for a, algorithm in enumerate(scores.algorithms):
            terms = terms_of(scores, algorithm, metric)[1] if metric.definition.formula else np.zeros((2, 1, 1))
            values[a, :, columns[-terms.shape[1] :], m] = divide(*terms)
            statuses[a, :, columns[: -terms.shape[1]], m] = NO_ROW
    return replace(scores, metrics=tuple(metrics), values=values, statuses=statuses)
