"""The detection metrics. A formula gives a numerator and a denominator for each target and scan."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.catalogue import Catalogue
from fairmark.core.combine import ALL, OfSums, divide, total
from fairmark.core.metric import Definition, Metric, Parameter, spell
from fairmark.tasks.detection.froc import CPM_RATES
from fairmark.tasks.detection.ledger import Ledger, ledger_of

if TYPE_CHECKING:
    from fairmark.core.scores import Scores

Terms = tuple[Floats, Floats]  # where they have one row, it is that of `all`

_PAPER = "VISCERAL deliverable D4.4, section 3.2"
_LUNA = "Setio et al., 2017 (LUNA16)"


def terms_of(scores: Scores, algorithm: str, metric: Metric) -> tuple[tuple[str, ...], Floats]:
    assert metric.definition.formula
    ledger = ledger_of(scores, algorithm)
    terms = np.array(np.broadcast_arrays(*metric.definition.formula(ledger)))
    rows = slice(-terms.shape[1], None)
    return ledger.targets[rows], terms * ledger.attempted[rows]


def _on_the_curve(scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
    froc, rate = ledger_of(scores, algorithm).froc, metric.settings.get("rate")
    if froc is None:
        return {ALL: np.full(len(weights), np.nan)}
    return {ALL: froc.at(weights, CPM_RATES if rate is None else [float(rate)]).mean(axis=0)}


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
            "positives a scan. It needs scores.",
            _LUNA,
            **_SHARE,
            combine=_on_the_curve,
        ),
        Definition(
            "sensitivity",
            "A point on the FROC curve: the share of all lesions that is detected once the threshold on the marks' "
            "scores lets in so many false positives a scan. The curve runs straight across marks of equal score, and "
            "is level past the last mark.",
            _LUNA,
            **_SHARE,
            parameters=(
                Parameter(
                    "rate",
                    None,
                    "False positives a scan, as in `sensitivity@0.125`.",
                    required=True,
                    place="at",
                ),
            ),
            combine=_on_the_curve,
        ),
    ],
    case="scan",
)
FROC = ("cpm", *(f"sensitivity@{spell(rate)}" for rate in CPM_RATES))
COUNTS = ("tp", "fp", "fn", "unmarked")


@CATALOGUE.declare(**_SHARE, **_RATIO | {"source": "van Rijsbergen, 1979"})
def f1(ledger: Ledger) -> Terms:
    """The harmonic mean of precision and recall: 2 TP / (2 TP + FP + FN), of the counts summed over the scans."""
    return 2 * ledger.tp[-1:], 2 * ledger.tp[-1:] + ledger.fp + ledger.fn[-1:]


@CATALOGUE.declare(**_SHARE, **_RATIO)
def precision(ledger: Ledger) -> Terms:
    """TP / (TP + FP), of the counts summed over the scans. It is empty where no mark counts."""
    return ledger.tp[-1:], ledger.tp[-1:] + ledger.fp


@CATALOGUE.declare(**_SHARE, **_RATIO)
def recall(ledger: Ledger) -> Terms:
    """TP / (TP + FN), of the counts summed over the scans. It is empty where there is no lesion."""
    return ledger.tp, ledger.lesions


@CATALOGUE.declare(direction="higher", best=math.inf, worst=0.0, merit=False, **_COUNT)
def tp(ledger: Ledger) -> Terms:
    """True positives: the lesions that are detected. True negatives are not counted, as a scan has no number of
    places at which there is neither a lesion nor a mark."""
    return ledger.tp, _EACH


@CATALOGUE.declare(**_LOWER, **_COUNT)
def fp(ledger: Ledger) -> Terms:
    """False positives: the marks that count and detect no lesion."""
    return ledger.fp, _EACH


@CATALOGUE.declare(**_LOWER, **_COUNT)
def fn(ledger: Ledger) -> Terms:
    """False negatives: the lesions that are not detected."""
    return ledger.fn, _EACH


@CATALOGUE.declare(**_SHARE, by_heading=False, source=_PAPER)
def case_recall(ledger: Ledger) -> Terms:
    """The mean of each scan's recall, over the scans that have a lesion."""
    return recall(ledger)


@CATALOGUE.declare(**_SHARE, by_heading=False, source=_PAPER)
def case_precision(ledger: Ledger) -> Terms:
    """The mean of each scan's precision, over the scans in which a mark counts."""
    return precision(ledger)


@CATALOGUE.declare(**_LOWER, **_RATIO, unit="mm")
def distance(ledger: Ledger) -> Terms:
    """The mean over the lesions, detected or not, of the distance from the centre to the nearest mark. A lesion in a
    scan without a mark has none, and is counted by `unmarked`. Spraying marks wins it, so it ranks only on request."""
    return ledger.distances


@CATALOGUE.declare(**_LOWER, unit="mm", by_heading=False, source=_PAPER)
def case_distance(ledger: Ledger) -> Terms:
    """The mean of each scan's distance, over the scans that have a lesion and a mark."""
    return ledger.distances


@CATALOGUE.declare(**_LOWER, **_COUNT)
def unmarked(ledger: Ledger) -> Terms:
    """The lesions that have no distance, as their scan has no mark."""
    return ledger.lesions - ledger.distances[1], _EACH


@CATALOGUE.declare(**_SHARE, **_RATIO, merit=False)
def site_accuracy(ledger: Ledger) -> Terms:
    """Of the detected lesions whose mark names a site, the share for which it is the lesion's."""
    return ledger.sites
