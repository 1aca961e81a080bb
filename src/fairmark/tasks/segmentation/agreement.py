"""Metrics of the whole confusion table. They count the background, and so change with the field of view."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, Protocol

from fairmark.core.catalogue import Catalogue
from fairmark.core.metric import Bound
from fairmark.tasks.segmentation.pair import UndefinedError

CATALOGUE = Catalogue("segmentation")
TAHA = "Taha and Hanbury, 2015"

Count = int | Fraction  # exact, as these formulas subtract numbers of twenty digits


class Confusion(Protocol):
    """Of two crisp or fuzzy masks."""

    @property
    def table(self) -> tuple[Count, Count, Count, Count]:
        """TP, FP, FN and TN."""

    @property
    def products(self) -> tuple[Count, Count]:
        """Over the voxels: the sum of the two memberships' product, and that of their squares."""


_HIGHER: dict[str, Any] = {"direction": "higher", "best": 1.0, "by_heading": False, "source": TAHA}
_LOWER: dict[str, Any] = {"direction": "lower", "best": 0.0, "symmetric": True, "by_heading": False, "source": TAHA}


@CATALOGUE.declare(**_HIGHER, worst=-1.0, symmetric=True)
def kappa(pair: Confusion) -> float:
    """Cohen's kappa: the agreement between the two masks over all voxels, corrected for chance."""
    tp, fp, fn, tn = pair.table
    return float(2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))) if fp or fn else 1.0


@CATALOGUE.declare(**_HIGHER, worst=0.0, without_truth="undefined")
def auc(pair: Confusion) -> float:
    """The area under a ROC curve of one point: the mean of recall and specificity, or balanced accuracy."""
    tp, fp, fn, tn = pair.table
    return float(tp / (tp + fn) + (tn / (tn + fp) if fp else 1)) / 2


@CATALOGUE.declare(**_HIGHER, worst=0.0, symmetric=True, without_truth="computed", aliases=("rand_index",))
def rand(pair: Confusion) -> float:
    """The Rand index: the fraction of all pairs of voxels that both masks put in the same class, or both put in
    different classes.
    """
    together, in_truth, in_submission, every = _pairs(pair)
    return float(1 - Fraction(in_truth + in_submission - 2 * together) / every) if every else 1.0


@CATALOGUE.declare(**_HIGHER, worst=-0.5, symmetric=True, aliases=("ari",))
def adjusted_rand(pair: Confusion) -> float:
    """The Rand index, scaled so that chance gives 0."""
    together, in_truth, in_submission, every = _pairs(pair)
    if together == in_truth == in_submission:
        return 1.0
    chance = in_truth * in_submission / every
    return float((together - chance) / ((in_truth + in_submission) / 2 - chance))


@CATALOGUE.declare(**_HIGHER, worst=-1.0, symmetric=True)
def icc(pair: Confusion) -> float:
    """The one-way intraclass correlation, with the voxels as subjects and the two masks as raters: (MSb - MSw) / (MSb +
    MSw), where MSb and MSw are the mean squares between and within voxels.
    """
    (tp, fp, fn, tn), (product, squares) = pair.table, pair.products
    if not (fp or fn):
        return 1.0
    voxels = Fraction(tp + fp + fn + tn)
    between = (squares + 2 * product - (2 * tp + fp + fn) ** 2 / voxels) / (2 * (voxels - 1 or 1))
    within = (squares - 2 * product) / (2 * voxels)
    return float((between - within) / (between + within))


@CATALOGUE.declare(**_HIGHER, worst=0.0, vacuous=0.0, unit="bits", symmetric=True)
def mutual_information(pair: Confusion) -> float:
    """The mutual information of the two masks, in bits. A perfect prediction reaches only the entropy of the truth,
    which is 1 if the structure fills half of the image.
    """
    return max(0.0, math.fsum(cell * _bits(cell / (row * column)) for cell, row, column in _shares(pair)))


@CATALOGUE.declare(**_LOWER, worst=2.0, unit="bits", without_truth="computed", aliases=("voi",))
def variation_of_information(pair: Confusion) -> float:
    """The sum of the two masks' entropies, minus twice their mutual information, in bits."""
    return math.fsum(cell * _bits(row * column / cell**2) for cell, row, column in _shares(pair))


@CATALOGUE.declare(**_LOWER, worst=1.0, without_truth="computed", aliases=("gce",))
def global_consistency_error(pair: Confusion) -> float:
    """The smaller of FN (FN + 2 TP) / (TP + FN) + FP (FP + 2 TN) / (TN + FP) and the same with FP and FN swapped,
    divided by the number of voxels. It favours a mask that lies entirely inside the other, so an empty prediction can
    score best.
    """
    tp, fp, fn, tn = pair.table

    def error(right: Count, wrong: Count) -> Count:
        return wrong and Fraction(wrong * (wrong + 2 * right)) / (right + wrong)

    return float(min(error(tp, fn) + error(tn, fp), error(tp, fp) + error(tn, fn)) / (tp + fp + fn + tn))


@CATALOGUE.declare(
    **_LOWER, worst=Bound("half the image's voxels", lambda space, _: space.voxels / 2), aliases=("pbd",)
)
def probabilistic_distance(pair: Confusion) -> float:
    """The sum of the differences between the two masks, divided by twice the sum of their products: (FP + FN) / (2 TP)
    for binary masks. Without overlap it takes its worst value, which then outweighs every other case in a mean.
    """
    (_, fp, fn, _), (product, _) = pair.table, pair.products
    if not product:
        raise UndefinedError
    return float((fp + fn) / (2 * product))


def _pairs(pair: Confusion) -> tuple[Fraction, Fraction, Fraction, Fraction]:
    """The pairs of voxels that lie together in both masks, in the truth and in the submission; and all pairs."""
    tp, fp, fn, tn = pair.table

    def among(*groups: Count) -> Fraction:
        return Fraction(sum(size * (size - 1) for size in groups), 2)

    return among(tp, fp, fn, tn), among(tp + fn, fp + tn), among(tp + fp, fn + tn), among(tp + fp + fn + tn)


def _shares(pair: Confusion) -> Iterator[tuple[Fraction, Fraction, Fraction]]:
    """Each filled cell of the table with its row and its column, as shares of the image."""
    tp, fp, fn, tn = (Fraction(cell) / sum(pair.table) for cell in pair.table)
    cells = (tp, tp + fn, tp + fp), (fp, fp + tn, tp + fp), (fn, tp + fn, fn + tn), (tn, fp + tn, fn + tn)
    return (cell for cell in cells if cell[0])


def _bits(ratio: Fraction) -> float:
    return (math.log1p(ratio - 1) if ratio > 0.5 else math.log(ratio)) / math.log(2)
