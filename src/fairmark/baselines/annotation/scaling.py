"""Bringing descriptors to one scale, so that one setting of a kernel means much the same for any of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError

Array: TypeAlias = NDArray[Any]
SCALINGS = ("standard", "root", "decorrelated", "none")
_LEAST_VARIANCE = 1e-3  # along a principal axis of standardised values; below it lies only rounding


@dataclass(frozen=True, eq=False)
class Scaler:
    """Features are scaled, so that one value of a kernel's setting means about the same for any descriptor.

    `standard` gives every value the same variance. `root` takes square roots. It suits histograms, in which
    standardising would give the most weight to bins that are nearly empty. `decorrelated` standardises, and then
    multiplies by the correlation matrix to the power of -1/4. Information that many values repeat then weighs less, and
    noise is amplified less than by full whitening.

    All three centre the features and bring the total variance to 1, shared equally between joined descriptors. `none`
    leaves the scale as it is, and the default values of `beta` and `gamma` then follow the variance of the features.
    """

    spans: Sequence[slice]  # of the descriptors that stand side by side
    rooted: Sequence[slice]
    centre: Floats
    factor: Floats
    decorrelations: Sequence[tuple[slice, Floats]]  # the matrices that decorrelate
    variances: Floats  # after scaling
    dtype: Any

    @classmethod
    def fitted(cls, blocks: Iterable[Array], scaling: Any, parts: Any, width: int, dtype: Any) -> Scaler:
        ends = np.cumsum([0, *(parts or [width])]).tolist()
        spans = [slice(*span) for span in pairwise(ends)]
        kinds = [scaling] * len(spans) if isinstance(scaling, str) else list(scaling)
        if ends[-1] != width or len(kinds) != len(spans):
            cause = f"parts {parts} and scaling {scaling} do not fit features of {width} values."
            raise InputError(cause, "Give the length of each descriptor, and one scaling for all or one for each.")
        rooted, joint = (
            [span for span, kind in zip(spans, kinds, strict=True) if kind == name] for name in ("root", "decorrelated")
        )
        centre, variances, covariances = _moments((_roots(block.astype(float), rooted) for block in blocks), joint)
        factor, decorrelations = np.ones(width), []
        for span, kind in zip(spans, kinds, strict=True):
            if kind == "none":  # centred all the same, which changes no distance and spares the products some rounding
                continue
            if kind != "root":
                factor[span] = np.where(variances[span] > 0, variances[span], np.inf) ** -0.5
            variances[span] *= factor[span] ** 2
            if kind == "decorrelated":
                correlations = covariances[joint.index(span)] * np.outer(factor[span], factor[span])
                matrix, variances[span] = _decorrelation(correlations)
                decorrelations.append((span, matrix))
            total = len(spans) * variances[span].sum() or 1
            factor[span] /= np.sqrt(total)
            variances[span] /= total
        return cls(spans, rooted, centre, factor, decorrelations, variances, dtype)

    @property
    def spread(self) -> float:
        """Half the mean squared distance between two rows: 1, unless they are left unscaled."""
        return float(f"{self.variances.sum():.3g}") or 1.0

    def __call__(self, rows: Array) -> Array:
        scaled = _roots(rows.astype(float), self.rooted)
        scaled -= self.centre
        scaled *= self.factor
        for span, matrix in self.decorrelations:
            scaled[:, span] = row_by_row(scaled[:, span], matrix)
        return scaled.astype(self.dtype, copy=False)


def row_by_row(rows: Floats, matrix: Floats) -> Floats:
    """Their product. Taken at once, a row's would round differently with different rows beside it."""
    return (rows[:, np.newaxis] @ matrix)[:, 0]


def _roots(rows: Floats, spans: Sequence[slice]) -> Floats:
    for span in spans:
        if (part := rows[:, span]).min(initial=0) < 0:
            np.copysign(np.sqrt(np.abs(part)), part, out=part)
        else:
            np.sqrt(part, out=part)
    return rows


def _decorrelation(correlations: Floats) -> tuple[Floats, Floats]:
    """The matrix that decorrelates half way, and the variances after it. A constant stays one."""
    variances, axes = np.linalg.eigh(correlations)
    matrix = axes * np.maximum(variances, _LEAST_VARIANCE) ** -0.25 @ axes.T * (correlations.diagonal() > 0)
    return matrix, np.einsum("ij,ij->j", matrix, correlations @ matrix)


def _moments(blocks: Iterable[Floats], joint: Sequence[slice]) -> tuple[Floats, Floats, list[Floats]]:
    """Means, variances, and the covariances within some spans.

    Sums are taken from the first row, so that a constant has a variance of exactly 0.
    """
    origin, count, sums, squares = None, 0, np.zeros(1), np.zeros(1)
    products = [np.zeros((span.stop - span.start,) * 2) for span in joint]
    for block in filter(len, blocks):
        origin = block[0].copy() if origin is None else origin
        block -= origin
        count += len(block)
        sums, squares = sums + block.sum(axis=0), squares + np.einsum("ij,ij->j", block, block)
        for span, outer in zip(joint, products, strict=True):
            outer += block[:, span].T @ block[:, span]
    assert origin is not None
    means = sums / count
    covariances = [xx / count - np.outer(means[span], means[span]) for span, xx in zip(joint, products, strict=True)]
    return origin + means, np.maximum(squares / count - means**2, 0), covariances
