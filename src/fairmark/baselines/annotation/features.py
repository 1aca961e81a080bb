"""What a model is given for each image: one row of numbers, or a row for each of its regions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from fairmark.core.errors import InputError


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
