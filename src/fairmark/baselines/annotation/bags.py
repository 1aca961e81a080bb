"""The regions of many images, as the models work on them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairmark.baselines.annotation.scaling import Array, Scaler
from fairmark.core.arrays import Ints
from fairmark.descriptors.thinning import thinned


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
