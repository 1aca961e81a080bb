"""What a model is given for each image: one row of numbers, or a row for each of its regions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from fairmark.core.combine import Floats, Ints
from fairmark.core.errors import InputError
from fairmark.descriptors.thinning import thinned

Array: TypeAlias = NDArray[Any]
SCALINGS = ("standard", "root", "none")


def has_regions(given: Any) -> bool:
    is_listed = isinstance(given, Sequence) or (hasattr(given, "__array__") and getattr(given, "ndim", 0) in (1, 3))
    return bool(is_listed and len(given) and np.ndim(next(iter(given))) == 2)


def read_features(model: Any, given: Any, *, fitting: bool) -> Any:
    """A matrix, or a list of one for each image. Regions are not copied, as they may lie on disk."""
    if not fitting and has_regions(given) != model.has_regions_:
        fitted, now = ("regions", "whole images") if model.has_regions_ else ("whole images", "regions")
        if model.has_regions_ or len(given):
            raise InputError(f"The model was fitted on {fitted}, and is given {now}.", "Describe all images alike.")
    if fitting:
        model.has_regions_ = has_regions(given)
    if not model.has_regions_:
        return validate_data(model, given, reset=fitting, dtype=np.float64, order="C")
    images = [np.asarray(image) for image in given]
    if fitting:
        model.n_features_in_ = images[0].shape[1]
    for place, image in enumerate(images):
        if image.shape[1:] != (model.n_features_in_,) or image.dtype.kind not in "biuf":
            cause = f"Image {place} has {image.dtype} of the shape {image.shape}."
            raise InputError(cause, f"Give a row of {model.n_features_in_} numbers for each region.")
        if image.dtype.kind == "f" and not np.isfinite(image).all():
            raise InputError(f"The features of image {place} hold NaN or infinity.", "Give finite numbers.")
    if fitting and not any(map(len, images)):
        raise InputError("No training image has a region.", "Use another descriptor, or larger images.")
    return images


@dataclass(frozen=True, eq=False)
class Scaler:
    """Unless it is `none`, a scaling centres its descriptor and brings the sum of its variances to 1 over the number
    of descriptors. One setting of a kernel then means much the same for any descriptor.

    `standard` first gives each value the same variance. `root` first takes square roots, which suits histograms:
    standardising would let their nearly empty bins weigh most.
    """

    spans: Sequence[slice]  # of the descriptors that stand side by side
    rooted: Sequence[slice]
    centre: Floats
    factor: Floats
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
        rooted = [span for span, kind in zip(spans, kinds, strict=True) if kind == "root"]
        centre, variances = _moments(_roots(block.astype(float), rooted) for block in blocks)
        factor = np.ones(width)
        for span, kind in zip(spans, kinds, strict=True):
            if kind == "none":  # centred all the same, which changes no distance and spares the products some rounding
                continue
            if kind == "standard":
                factor[span] = np.where(variances[span] > 0, variances[span], np.inf) ** -0.5
            factor[span] /= np.sqrt(len(spans) * (variances[span] * factor[span] ** 2).sum()) or 1
        return cls(spans, rooted, centre, factor, variances * factor**2, dtype)

    @property
    def spread(self) -> float:
        """Half the mean squared distance between two rows: 1, unless they are left unscaled."""
        return float(f"{self.variances.sum():.3g}") or 1.0

    def __call__(self, rows: Array) -> Array:
        return ((_roots(rows.astype(float), self.rooted) - self.centre) * self.factor).astype(self.dtype, copy=False)


def _roots(rows: Floats, spans: Sequence[slice]) -> Floats:
    for span in spans:
        rows[:, span] = np.copysign(np.sqrt(np.abs(rows[:, span])), rows[:, span])
    return rows


def _moments(blocks: Iterable[Floats]) -> tuple[Floats, Floats]:
    """Means and variances. Sums are taken from the first row, so that a constant has a variance of exactly 0."""
    origin, count, sums = None, 0, np.zeros((2, 1))
    for block in filter(len, blocks):
        origin = block[0].copy() if origin is None else origin
        block -= origin
        count, sums = count + len(block), sums + np.stack([block.sum(axis=0), np.einsum("ij,ij->j", block, block)])
    means, squares = sums / count
    return origin + means, np.maximum(squares - means**2, 0)


@dataclass(frozen=True, eq=False)
class Bags:
    """Each image's regions, thinned and scaled when they are asked for, so that the collection is never copied."""

    images: Sequence[Array]
    most: int | None
    seed: int
    scaler: Scaler

    @classmethod
    def fitted(cls, images: Any, most: int | None, seed: int, scaling: Any, parts: Any) -> Bags:
        """Features in single precision are worked on in it, as scikit-learn does."""
        images = _by_image(images)
        dtype = np.result_type(np.float32, *{image.dtype for image in images})
        blocks = (thinned(image, most, seed) for image in images)
        return cls(images, most, seed, Scaler.fitted(blocks, scaling, parts, images[0].shape[1], dtype))

    def like(self, images: Any) -> Bags:
        return replace(self, images=_by_image(images))

    def only(self, rows: Iterable[int]) -> Bags:
        return replace(self, images=[self.images[row] for row in rows])

    def sizes(self) -> Ints:
        return np.array([min(len(image), self.most or len(image)) for image in self.images], int)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, image: int) -> Array:
        return self.scaler(thinned(self.images[image], self.most, self.seed))


def _by_image(images: Any) -> Sequence[Array]:
    """A whole image counts as its one region."""
    return images if isinstance(images, list) else list(images[:, np.newaxis])
