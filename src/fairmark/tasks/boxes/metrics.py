"""The metrics of boxes. All are taken over the images together, from the evidence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.catalogue import Catalogue
from fairmark.core.combine import ALL, OfSums, divide, share, total
from fairmark.core.jackknife import ByJackknife
from fairmark.core.metric import Definition, Metric, Parameter
from fairmark.tasks.boxes.evidence import evidence_of
from fairmark.tasks.boxes.froc import OnTheCurve
from fairmark.tasks.boxes.influence import jackknife
from fairmark.tasks.boxes.outcomes import SIZES, thresholds_of
from fairmark.tasks.boxes.precision import over_classes

if TYPE_CHECKING:
    from fairmark.core.scores import Scores

_iou = partial(Parameter, "iou", bounds=(0.01, 1), place="at", quiet=True)
_IOUS = _iou(None, "The IoU that a hit needs, as in `map@0.5`. By default the mean over 0.5, 0.55, ..., 0.95.")
_IOU = _iou(0.5, "The IoU that a hit needs, as in `f1@0.75`.")
_SIZE = Parameter(
    "size",
    "all",
    "Only objects that are small (up to 32² pixels), medium, or large (96² or more).",
    tuple(SIZES),
    quiet=True,
)
_TOP = Parameter(
    "top",
    None,
    "How many of the best predictions of each class count in an image, as in `mar(top=10)`. By default --max-boxes.",
    bounds=(1, 1e6),
    whole=True,
    quiet=True,
)
_POINTS = Parameter(
    "points",
    "101",
    "The levels of recall: 101 as in COCO, 11 as in VOC 2007, or all for the area, as in later VOC.",
    ("101", "11", "all"),
)
_RATE = Parameter("fp", 1.0, "The false positives per image, as in `sensitivity(fp=4)`.", bounds=(0, 1e6))
_COCO, _VOC, _LUNA = "Lin et al., 2014", "Everingham et al., 2010", "Setio et al., 2017"
_OVER_CLASSES = ByJackknife(over_classes, jackknife)

_Terms = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]  # from hits, false predictions and objects


def _of_counts(terms: _Terms, finish: Callable[[Floats, Floats], Floats]) -> OfSums:
    def of(scores: Scores, algorithm: str, metric: Metric) -> tuple[Sequence[str], Floats]:
        return [ALL], np.array(terms(*evidence_of(scores, algorithm).counts(*thresholds_of(metric))))[:, None]

    return OfSums(of, finish)


def _share(name: str, sentence: str, source: str, combine: Any, *parameters: Parameter, **more: Any) -> Definition:
    return Definition(
        name, sentence, source, "higher", 1.0, 0.0, "", parameters, combine=combine, has_rows=False, **more
    )


def _count(name: str, sentence: str, formula: Callable[[Floats, Floats, Floats], Floats]) -> Definition:
    combine = _of_counts(lambda *counts: (formula(*counts), np.ones(len(counts[0]))), total)
    ends: Any = ("higher", np.inf, 0.0) if name == "tp" else ("lower", 0.0, np.inf)
    fields: dict[str, Any] = {
        "parameters": (_IOU,),
        "formula": formula,
        "combine": combine,
        "pooled": True,
        "merit": False,
    }
    return Definition(name, sentence, _VOC, *ends, **fields)


CATALOGUE = Catalogue(
    "boxes",
    [
        _share(
            "map",
            "Mean average precision: the highest precision at each level of recall or beyond, averaged over the "
            "levels, the IoU thresholds and the classes that have objects.",
            _COCO,
            _OVER_CLASSES,
            *(_IOUS, _SIZE, _TOP, _POINTS),
            aliases=("ap",),
        ),
        _share(
            "mar",
            "Mean average recall: the share of objects found, averaged over the IoU thresholds and the classes.",
            _COCO,
            _OVER_CLASSES,
            *(_IOUS, _SIZE, _TOP),
            aliases=("ar",),
        ),
        _share(
            "cpm",
            "The mean sensitivity at 1/8, 1/4, 1/2, 1, 2, 4 and 8 false positives per image, over all classes "
            "together.",
            _LUNA,
            OnTheCurve(),
            _IOU,
            aliases=("froc",),
        ),
        _share(
            "sensitivity",
            "The share of objects found at one point of the FROC curve.",
            _LUNA,
            OnTheCurve(),
            _IOU,
            _RATE,
        ),
        _share(
            "f1",
            "The harmonic mean of precision and recall. Every prediction counts, however low its score.",
            _VOC,
            _of_counts(lambda tp, fp, objects: (2 * tp, tp + fp + objects), divide),
            _IOU,
        ),
        _share(
            "precision",
            "The share of all predictions that hit an object, or 0 if there are none.",
            _VOC,
            _of_counts(lambda tp, fp, objects: (tp, tp + fp), share),
            _IOU,
        ),
        _share(
            "recall",
            "The share of all objects that a prediction hits.",
            _VOC,
            _of_counts(lambda tp, fp, objects: (tp, objects), divide),
            _IOU,
        ),
        _count("tp", "The number of objects that are found.", lambda tp, fp, objects: tp),
        _count("fp", "The number of false positives.", lambda tp, fp, objects: fp),
        _count("fn", "The number of objects that are missed.", lambda tp, fp, objects: objects - tp),
    ],
    case="image",
    order=6,
)
