"""A user's own descriptor: a function of an image's pixels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairmark.descriptors.pixels import Pixels, Rows
from fairmark.descriptors.recipes import Recipe


@dataclass(frozen=True)
class OwnRecipe(Recipe):
    function: Callable[[Pixels], Any] = field(default=np.ravel, compare=False)
    fingerprint: str = ""  # of its code and settings

    def record(self) -> dict[str, object]:
        return {"name": self.name, "native_size": self.native_size, "code": self.fingerprint}

    def rows(self, pixels: Pixels) -> Rows:
        """A vector is the whole image's, and a matrix has a row for each region."""
        values = np.asarray(self.function(np.array(pixels)))
        if values.ndim not in (1, 2) or values.dtype.kind not in "biuf" or not values.shape[-1]:
            raise ValueError(
                f"it gave {values.dtype} of the shape {values.shape}, and not a vector or matrix of numbers"
            )
        if not np.isfinite(values).all():
            raise ValueError("it gave NaN or infinity")
        return Rows(values[np.newaxis]) if values.ndim == 1 else Rows(values, np.zeros((len(values), 4)))
