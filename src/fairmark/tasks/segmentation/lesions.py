"""Lesion-wise and panoptic metrics give every object the same weight, whatever its size.

For panoptic quality, objects are paired if their IoU is 0.5 or more. `rq` is the F1 score of this pairing, `sq` is the
mean IoU of the pairs, and `pq` is their product. Each is computed per case and then averaged. Kirillov et al. instead
pool all images, and require an IoU above 0.5. `pq(overlap=0.500001)` gives their threshold.

What counts as an object depends on the files:

- In binary masks, it is a connected component.
- In maps of classes, it is a connected component of one class. Pass `--labels` or `--instances components`.
- In instance maps, it is a label, and the two sides do not need to use the same numbers. Pass `--instances labels`. All
  labels then form one target called `objects`, unless `--labels` lists the labels of each class.

For panoptic metrics, a truth with several labels is refused without one of these options, because it could hold classes
or instances. `--instances labels` also applies to the other lesion-wise metrics.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fairmark.core.catalogue import Catalogue
from fairmark.core.metric import Bound, Metric, Parameter, WithoutTruth
from fairmark.tasks.segmentation import surfaces
from fairmark.tasks.segmentation.matching import Matching, match
from fairmark.tasks.segmentation.pair import Pair

CATALOGUE = Catalogue("segmentation")

_RELOADED = "Maier-Hein et al., 2024 (Metrics Reloaded)"
_CONNECTIVITY = Parameter(
    "connectivity",
    "26",
    "`6`: voxels are joined by a face, which in 2D gives 4 neighbours. `18`: by a face or an edge. "
    "`26`: by a face, an edge or a corner, which in 2D gives 8 neighbours.",
    ("6", "18", "26"),
)
_PAIRING = Parameter(
    "pairing",
    "most",
    "`most`: one to one, maximising the number of pairs and then Dice. A component that could be paired with a lesion "
    "excluded by size is not a false positive. `dice`: one to one, maximising the sum of Dice. Lesions excluded by "
    "size are then dropped with their partners. `any`: a lesion is paired with every component that touches it, and a "
    "component can be paired with several lesions.",
    ("most", "dice", "any"),
)
_OVERLAP = Parameter(
    "overlap",
    0.0,
    "The minimum IoU at which a lesion and a component that touch may be paired, as in `lesion_f1(overlap=0.5)`.",
    bounds=(0, 1),
)
_MATCHING = (
    _CONNECTIVITY,
    _PAIRING,
    Parameter(
        "dilation",
        0,
        "The truth is dilated this many times, with 18-connectivity. Components that then touch are one lesion, and a "
        "predicted component need only touch the dilated lesion. Overlaps and distances use the lesion itself.",
        bounds=(0, 20),
        whole=True,
        quiet=True,
    ),
    _OVERLAP,
    Parameter(
        "min_size",
        0,
        "True lesions with fewer voxels than this are not counted. "
        "An unpaired predicted component is a false positive, however small it is.",
        whole=True,
    ),
    Parameter("min_volume", 0.0, "True lesions smaller than this, in mm³, are not counted.", quiet=True),
    Parameter("over_volume", 0.0, "Only true lesions larger than this, in mm³, are counted.", quiet=True),
    Parameter("under_volume", None, "Only true lesions smaller than this, in mm³, are counted.", quiet=True),
    Parameter(
        "no_lesion",
        "score",
        "`score`: a case in which no lesion counts is scored by its false components. `skip`: a case in which no "
        "lesion counts has no value, whatever is submitted.",
        ("score", "skip"),
        quiet=True,
    ),
)
_FOUND_DICE = Parameter(
    "found_dice",
    0.0,
    "A paired lesion with a Dice below this counts as missed, but its component is not a false positive.",
    bounds=(0, 1),
    quiet=True,
)
_OVER = Parameter(
    "over",
    "all",
    "`all`: the mean is over the lesions and the false components. `pairs`: the mean is over the paired lesions alone, "
    "so missed and false ones cost nothing unless there is no pair.",
    ("all", "pairs"),
    quiet=True,
)
_SPACING = Parameter(
    "spacing",
    "stated",
    "`reversed`: the spacings of the first and third axes are swapped, which reproduces a bug in panoptica 2.1.7.",
    ("stated", "reversed"),
    quiet=True,
)


def _without_truth(settings: Mapping[str, Any]) -> WithoutTruth:
    return "unscored" if settings["no_lesion"] == "skip" else "worst"


_SHARE: dict[str, Any] = {"direction": "higher", "best": 1.0, "worst": 0.0}
_LESION_WISE: dict[str, Any] = {
    "by_heading": False,
    "without_truth": _without_truth,
}
_MEAN = _LESION_WISE | {"source": "the BraTS challenges"}
_COUNTS = _SHARE | _LESION_WISE | {"parameters": (*_MATCHING, _FOUND_DICE), "source": _RELOADED}


def _is_skipped(matching: Matching, settings: Mapping[str, Any]) -> bool:
    return settings["no_lesion"] == "skip" and not matching.counted.any()


def _mean(matching: Matching, paired: Iterable[float], best: float, worst: float, settings: Mapping[str, Any]) -> float:
    """From the values of the paired lesions."""
    values, everything = list(paired), int(matching.counted.sum() + matching.false.sum())
    if _is_skipped(matching, settings):
        return math.nan
    if not values:
        return worst if everything else best
    count = everything if settings["over"] == "all" else len(values)
    return (math.fsum(values) + worst * (count - len(values))) / count


def _each_lesion(pair: Pair, measure: Callable[[Pair, Mapping[str, Any]], float], settings: Any) -> Iterable[float]:
    matching, is_reversed = match(pair, settings), settings["spacing"] == "reversed"
    space = pair.space.reversed() if is_reversed else pair.space
    lesions = pair.remembered(
        (matching, is_reversed), lambda: [Pair(*masks, space, pair.tolerance) for masks in matching.masks()]
    )
    return (measure(lesion, settings) for lesion in lesions)


@CATALOGUE.declare(**_SHARE, **_MEAN | {"source": _RELOADED}, parameters=(*_MATCHING, _OVER))
def lesion_dice(pair: Pair, **settings: Any) -> float:
    """The mean Dice of a case's lesions, which are the connected components. A missed lesion and a false one each
    count as 0. It is 1 if there is neither a lesion nor a false one."""
    matching = match(pair, settings)
    return _mean(matching, matching.dice[matching.paired], 1.0, 0.0, settings)


@CATALOGUE.declare(**surfaces.DISTANCE, **_MEAN, parameters=(*_MATCHING, _OVER, *surfaces.OF_HAUSDORFF, _SPACING))
def lesion_hd(pair: Pair, **settings: Any) -> float:
    """The mean Hausdorff distance of a case's lesions, or of a percentile of it as in `lesion_hd95`. A missed lesion
    and a false one each count as the worst value. It is 0 if there is neither a lesion nor a false one."""
    worst = surfaces.worst_distance(pair.space, settings)
    return _mean(match(pair, settings), _each_lesion(pair, surfaces.hausdorff, settings), 0.0, worst, settings)


@CATALOGUE.declare(**_SHARE, **_MEAN, parameters=(*_MATCHING, _OVER, *surfaces.OF_SURFACE_DICE, _SPACING))
def lesion_nsd(pair: Pair, **settings: Any) -> float:
    """The mean surface Dice of a case's lesions. A missed lesion and a false one each count as 0. It is 1 if there is
    neither a lesion nor a false one."""
    return _mean(match(pair, settings), _each_lesion(pair, surfaces.surface_dice, settings), 1.0, 0.0, settings)


@CATALOGUE.declare(**_COUNTS)
def lesion_precision(pair: Pair, **settings: Any) -> float:
    """The fraction of the predicted connected components that are paired with a true lesion. For an empty prediction it
    is 0, or 1 if the truth has no lesion either.
    """
    matching = match(pair, settings)
    (_, fp, fn), (lesions, components, _) = matching.counts, matching.links
    true = len(np.unique(components[matching.found[lesions]]))
    return math.nan if _is_skipped(matching, settings) else true / (true + fp) if true + fp else float(not fn)


@CATALOGUE.declare(**_COUNTS | {"without_truth": "undefined"})
def lesion_recall(pair: Pair, **settings: Any) -> float:
    """The fraction of the true lesions that are paired with a predicted component. It has no value if all lesions are
    too small to count.
    """
    tp, _, fn = match(pair, settings).counts
    if not tp + fn:
        return 1.0 if settings.get("filter_both_sides") else math.nan
    return tp / (tp + fn)


@CATALOGUE.declare(**_COUNTS)
def lesion_f1(pair: Pair, **settings: Any) -> float:
    """2 TP / (2 TP + FP + FN), counted in a case's connected components, or 1 if there are none to count."""
    matching = match(pair, settings)
    return math.nan if _is_skipped(matching, settings) else _f1(*matching.counts)


def _f1(tp: int, fp: int, fn: int) -> float:
    return 2 * tp / (2 * tp + fp + fn) if tp + fp + fn else 1.0


_AMOUNT: dict[str, Any] = {"direction": "lower", "best": 0.0, "parameters": (_CONNECTIVITY,)}
_VOLUME = _AMOUNT | {
    "worst": Bound("the image's volume", lambda space, _: space.voxels * space.voxel_ml),
    "unit": "ml",
    "source": "the autoPET challenges",
}


@CATALOGUE.declare(
    **_AMOUNT,
    worst=Bound("the image's number of voxels", lambda space, _: float(space.voxels)),
    symmetric=True,
    without_truth="computed",
    source="the ISLES 2022 challenge",
)
def lesion_count_difference(pair: Pair, **settings: Any) -> float:
    """The absolute difference between the true and the predicted number of lesions, regardless of position."""
    matching = match(pair, settings)
    return float(abs(len(matching.lesions) - len(matching.components)))


@CATALOGUE.declare(**_VOLUME, without_truth="computed")
def false_positive_volume(pair: Pair, **settings: Any) -> float:
    """The volume of the submission's connected components that share no voxel with the truth."""
    matching = match(pair, settings)
    return float(matching.components.sizes[matching.false].sum() * pair.space.voxel_ml)


@CATALOGUE.declare(**_VOLUME, without_truth="undefined")
def false_negative_volume(pair: Pair, **settings: Any) -> float:
    """The volume of the truth's connected components that share no voxel with the submission."""
    matching = match(pair, settings)
    return float(matching.lesions.sizes[~matching.paired].sum() * pair.space.voxel_ml)


_ONE_TO_ONE = "`most` maximises the number of pairs, and `dice` the sum of Dice. They differ only at a lower `overlap`."
_PANOPTIC = _SHARE | {
    "parameters": (
        _CONNECTIVITY,
        replace(_PAIRING, sentence=_ONE_TO_ONE, choices=("most", "dice"), quiet=True),
        replace(_OVERLAP, default=0.5),
    ),
    "symmetric": True,
    "by_heading": False,  # PQ is also a muscle
    "source": "Kirillov et al., 2019",
}


@CATALOGUE.declare(**_PANOPTIC, aliases=("panoptic_quality",))
def pq(pair: Pair, **settings: Any) -> float:
    """Panoptic quality: `sq` times `rq`. The objects are the connected components, or the labels of an instance map."""
    return sq(pair, **settings) * rq(pair, **settings)


@CATALOGUE.declare(**_PANOPTIC, aliases=("segmentation_quality",))
def sq(pair: Pair, **settings: Any) -> float:
    """Segmentation quality: the mean IoU of the paired objects, or 0 if there is no pair."""
    matching = match(pair, settings)
    return math.fsum(matching.iou[matching.paired]) / max(1, int(matching.paired.sum()))


@CATALOGUE.declare(**_PANOPTIC, aliases=("recognition_quality",))
def rq(pair: Pair, **settings: Any) -> float:
    """Recognition quality: 2 TP / (2 TP + FP + FN), counted in objects."""
    return _f1(*match(pair, settings).counts)


def is_lesion_wise(metric: Metric) -> bool:
    return any(metric.definition.name == definition.name for definition in CATALOGUE)


def is_panoptic(metric: Metric) -> bool:
    return metric.definition.name in ("pq", "sq", "rq")
