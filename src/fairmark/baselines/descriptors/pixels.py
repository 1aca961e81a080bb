"""An image's pixels, as descriptors take them, and the rows that they give."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels: TypeAlias = NDArray[np.uint8]  # [y, x, RGB], or one plane of that

WINDOW = 512


@dataclass(frozen=True, eq=False)
class Rows:
    """One image under one descriptor."""

    values: NDArray[Any]  # [row, value]
    boxes: NDArray[Any] | None = None  # x, y, width and height for each row; None for the one row of a whole image


def fitted(pixels: Pixels) -> Pixels:
    """Before it is described, an image is enlarged or shrunk with bicubic interpolation until its long side has 512
    pixels. --native-size turns this off.
    """
    # Unless enlarged, no Corel image holds a block of 256.
    long = max(pixels.shape[:2])
    height, width = (max(1, (2 * WINDOW * length + long) // (2 * long)) for length in pixels.shape[:2])
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BICUBIC))


def grey_of(pixels: Pixels) -> Pixels:
    """MPEG-7's: the mean of the three channels, rounded down."""
    return ((pixels[..., 0].astype(np.uint16) + pixels[..., 1] + pixels[..., 2]) // 3).astype(np.uint8)
