"""What a model is given for each image: one row of numbers, or a row for each of its regions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from fairmark.baselines.annotation.scaling import Array, Scaler
from fairmark.core.arrays import Ints
from fairmark.core.errors import InputError


def has_regions(given: Any) -> bool:
    is_listed = isinstance(given, Sequence) or (hasattr(given, "__array__") and getattr(given, "ndim", 0) in (1, 3))
    return bool(is_listed and len(given) and np.ndim(next(iter(given))) == 2)


def read_features(model: Any, given: Any, *, fitting: bool) -> Any:
    """A matrix, or a list of one for each image. Regions are not copied, as they may lie on disk."""
    if not fitting and has_regions(given) != model.has_regions_:
        fitted, now = ("regions", "whole images") if model.has_regions_ else ("whole images", "regions")
        if model.has_regions_ or len(given):
            raise InputError(
                f"The model was fitted on {fitted}, and is given {now}.", "Use the same descriptor for all images."
            )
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
class RegionBags:
    """Each image's regions, thinned and scaled when they are asked for, so that the collection is never copied."""

    images: Sequence[Array]
    most: int | None
    seed: int
    scaler: Scaler

    @classmethod
    def fitted(cls, images: Any, most: int | None, seed: int, scaling: Any, parts: Any) -> RegionBags:
        """Features in single precision are worked on in it, as scikit-learn does."""
        images = _by_image(images)
        dtype = np.result_type(np.float32, *{image.dtype for image in images})
        blocks = (thinned(image, most, seed) for image in images)
        return cls(images, most, seed, Scaler.fitted(blocks, scaling, parts, images[0].shape[1], dtype))

    def like(self, images: Any) -> RegionBags:
        return replace(self, images=_by_image(images))

    def only(self, rows: Iterable[int]) -> RegionBags:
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


def thinned(rows: NDArray[Any], most: int | None, seed: int) -> NDArray[Any]:
    """Keep `most` rows at most. The choice depends only on the seed and the count, so it is alike for one shape."""
    return rows if most is None or len(rows) <= most else rows[_kept(len(rows), most, seed)]


@lru_cache(maxsize=4096)
def _kept(count: int, most: int, seed: int) -> Ints:
    """One from each of so many equal stretches. A fixed step would fall in with a lattice's rows."""
    ends = np.arange(most + 1) * count // most
    return np.random.default_rng([seed, count, most]).integers(ends[:-1], ends[1:])
