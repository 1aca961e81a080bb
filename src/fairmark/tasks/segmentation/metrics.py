"""The segmentation metrics. Unless `without_truth` is "computed", a formula is never given an empty truth."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.catalogue import Catalogue
from fairmark.core.metric import Bound, Parameter
from fairmark.tasks.segmentation import agreement, boundaries, lesions, topology
from fairmark.tasks.segmentation.agreement import TAHA
from fairmark.tasks.segmentation.masks import Mask, unpack
from fairmark.tasks.segmentation.pair import Pair, UndefinedError
from fairmark.tasks.segmentation.surfaces import (
    DISTANCE,
    OF_HAUSDORFF,
    OF_SURFACE_DICE,
    SURFACE,
    UNIT,
    hausdorff,
    surface_dice,
)

CATALOGUE = Catalogue("segmentation", order=1)

_RELOADED = "Maier-Hein et al., 2024 (Metrics Reloaded)"

_SHARE = {"direction": "higher", "best": 1.0, "worst": 0.0}
_MIN_DICE = Parameter(
    "min_dice", 0.0, "If Dice is below this, the metric takes its worst value.", bounds=(0, 1), quiet=True
)


@CATALOGUE.declare(**_SHARE, symmetric=True, aliases=("dsc",), source="Dice, 1945")
def dice(pair: Pair) -> float:
    """Twice the overlap, divided by the sum of the two volumes: 2 TP / (2 TP + FP + FN)."""
    return 2 * pair.tp / (2 * pair.tp + pair.fp + pair.fn)


@CATALOGUE.declare(**_SHARE, symmetric=True, aliases=("jaccard",), source="Jaccard, 1912")
def iou(pair: Pair) -> float:
    """The overlap divided by the union: TP / (TP + FP + FN)."""
    return pair.tp / (pair.tp + pair.fp + pair.fn)


@CATALOGUE.declare(**_SHARE, source=TAHA)
def precision(pair: Pair) -> float:
    """The fraction of the prediction that is inside the truth: TP / (TP + FP)."""
    if not pair.tp + pair.fp:
        raise UndefinedError
    return pair.tp / (pair.tp + pair.fp)


@CATALOGUE.declare(**_SHARE, without_truth="undefined", aliases=("sensitivity",), source=TAHA)
def recall(pair: Pair) -> float:
    """The fraction of the truth that the prediction covers: TP / (TP + FN)."""
    return pair.tp / (pair.tp + pair.fn)


@CATALOGUE.declare(
    **_SHARE,
    parameters=(
        Parameter(
            "beta", 1.0, "The weight of recall relative to precision, as in `fbeta@2`.", bounds=(1e-6, 1e6), place="at"
        ),
    ),
    aliases=("f_beta",),
    source=_RELOADED,
)
def fbeta(pair: Pair, *, beta: float) -> float:
    """The weighted harmonic mean of precision and recall: (1 + β²) TP / ((1 + β²) TP + β² FN + FP). With β = 1 it is
    Dice."""
    return (1 + beta**2) * pair.tp / ((1 + beta**2) * pair.tp + beta**2 * pair.fn + pair.fp)


@CATALOGUE.declare(**_SHARE, without_truth="computed", source=TAHA)
def specificity(pair: Pair) -> float:
    """The fraction of the true background that is predicted as background: TN / (TN + FP), or 1 if there is no
    background. It grows with the field of view.
    """
    return pair.tn / (pair.tn + pair.fp) if pair.fp else 1.0


@CATALOGUE.declare(**_SHARE, symmetric=True, aliases=("vs",), source=TAHA)
def volume_similarity(pair: Pair) -> float:
    """How similar the two volumes are in size, regardless of position: 1 - |FN - FP| / (2 TP + FP + FN)."""
    return 1 - abs(pair.fn - pair.fp) / (2 * pair.tp + pair.fp + pair.fn)


@CATALOGUE.declare(
    direction="lower",
    best=0.0,
    worst=Bound(
        "the image's volume", lambda space, metric: space.voxels * (space.voxel_ml if metric.unit == "ml" else 1)
    ),
    parameters=(Parameter("unit", "ml", "`voxel` counts voxels.", ("ml", "voxel")),),
    symmetric=True,
    without_truth="computed",
    aliases=("vd",),
    source=_RELOADED,
)
def volume_difference(pair: Pair, *, unit: str) -> float:
    """The absolute difference between the two volumes: |FN - FP| voxels. A picture counts as 1 mm thick."""
    return abs(pair.fn - pair.fp) * (pair.space.voxel_ml if unit == "ml" else 1.0)


@CATALOGUE.declare(
    direction="lower",
    best=0.0,
    worst=Bound("the image's number of voxels", lambda space, _: float(space.voxels)),
    without_truth="undefined",
    by_heading=False,  # other tools' may have a sign, or be in per cent
    aliases=("rvd", "ravd"),
    source=_RELOADED,
)
def relative_volume_difference(pair: Pair) -> float:
    """The absolute difference between the two volumes, divided by the true volume: |FN - FP| / (TP + FN)."""
    return abs(pair.fn - pair.fp) / (pair.tp + pair.fn)


@CATALOGUE.declare(
    **DISTANCE,
    parameters=(*OF_HAUSDORFF, _MIN_DICE),
    symmetric=True,
    aliases=("hausdorff",),
    source="Huttenlocher, Klanderman and Rucklidge, 1993",
)
def hd(pair: Pair, *, min_dice: float, **settings: Any) -> float:
    """Hausdorff distance: the largest distance from a point of one surface to the other surface, or a percentile
    of those distances."""
    if dice(pair) < min_dice:
        raise UndefinedError
    return hausdorff(pair, settings)


@CATALOGUE.declare(**DISTANCE, parameters=(SURFACE, UNIT), symmetric=True, source=_RELOADED)
def assd(pair: Pair, *, surface: str, unit: str) -> float:
    """Average symmetric surface distance: the distance from each surface point to the other surface, averaged over the
    points of both surfaces together.
    """
    there, back = pair.distances(surface, unit)
    return (there + back).mean()


@CATALOGUE.declare(**DISTANCE, parameters=(SURFACE, UNIT), symmetric=True, source=_RELOADED)
def masd(pair: Pair, *, surface: str, unit: str) -> float:
    """Mean average surface distance: the average distance is computed in each direction, and the two are averaged. Both
    surfaces therefore have the same weight.
    """
    there, back = pair.distances(surface, unit)
    return (there.mean() + back.mean()) / 2


@CATALOGUE.declare(**DISTANCE, parameters=(SURFACE, UNIT), source="MedPy and MONAI")
def asd(pair: Pair, *, surface: str, unit: str) -> float:
    """Average surface distance in one direction, from the prediction to the truth. It does not penalise a part that the
    prediction leaves out.
    """
    _, back = pair.distances(surface, unit)
    return back.mean()


@CATALOGUE.declare(
    **_SHARE,
    parameters=(*OF_SURFACE_DICE, _MIN_DICE),
    symmetric=True,
    aliases=("surface_dice",),
    source="Nikolov et al., 2021",
)
def nsd(pair: Pair, *, min_dice: float, **settings: Any) -> float:
    """Normalised surface Dice: the fraction of both surfaces that is within the tolerance of the other surface. A
    distance equal to the tolerance counts as within it.
    """
    return 0.0 if dice(pair) < min_dice else surface_dice(pair, settings)


@CATALOGUE.declare(**DISTANCE, parameters=(UNIT,), symmetric=True, source=f"VISCERAL's scorer; {TAHA}")
def avgdist(pair: Pair, *, unit: str) -> float:
    """VISCERAL's average distance: the distance to the other mask, averaged over all voxels of a mask and then over the
    two directions. Voxels inside the other mask count as 0, so it is not a surface distance and is many times smaller
    than `assd`.
    """
    there, back = pair.distances("none", unit)
    return float(there.distances.sum() / (pair.tp + pair.fn) + back.distances.sum() / (pair.tp + pair.fp)) / 2


@CATALOGUE.declare(**DISTANCE, parameters=(UNIT,), by_heading=False, aliases=("bavd",), source="Aydin et al., 2021")
def balanced_avgdist(pair: Pair, *, unit: str) -> float:
    """Like `avgdist`, but the sums of both directions are divided by the number of voxels in the truth, so a larger
    prediction does not dilute its errors. Large false positives can make it worse than the value for a missed
    structure.
    """
    there, back = pair.distances("none", unit)
    return float(there.distances.sum() + back.distances.sum()) / (2 * (pair.tp + pair.fn))


@CATALOGUE.declare(
    direction="lower",
    best=0.0,
    worst=Bound("the image's diagonal in voxels", lambda space, _: space.diagonal("voxel")),
    symmetric=True,
    by_heading=False,
    source=TAHA,
)
def mahalanobis(pair: Pair) -> float:
    """The distance between the centres of the two masks, in standard deviations of their pooled covariance. It is
    undefined for two flat masks side by side, which get the value for a missed structure. Two nearly flat masks can
    exceed that value.
    """
    if not pair.submission:
        raise UndefinedError
    (ours, our_scatter), (theirs, their_scatter) = moments(pair.truth), moments(pair.submission)
    variances, axes = np.linalg.eigh((our_scatter + their_scatter) / (2 * pair.tp + pair.fp + pair.fn))
    offsets, spread = (ours - theirs) @ axes, variances > 1e-13 * max(variances.max(), 1)
    if (np.abs(offsets[~spread]) > 1e-7).any():
        raise UndefinedError
    return math.sqrt((offsets[spread] ** 2 / variances[spread]).sum())


CATALOGUE.include(boundaries.CATALOGUE)
CATALOGUE.include(topology.CATALOGUE)
CATALOGUE.include(agreement.CATALOGUE)
CATALOGUE.include(lesions.CATALOGUE)


def moments(mask: Mask) -> tuple[Floats, Floats]:
    """The mean position, and the sum over the voxels of the outer product of their offsets from it."""
    lengths = (mask.stops - mask.starts).astype(float)
    middles = np.array(unpack(mask.starts), float)
    middles[0] += (lengths - 1) / 2
    mean = middles @ lengths / lengths.sum()
    offsets = middles - mean[:, None]
    scatter = (offsets * lengths) @ offsets.T
    scatter[0, 0] += (lengths * (lengths**2 - 1)).sum() / 12  # within the runs
    return mean, scatter
