"""MPEG-7's colour histogram: the 256 bins of hue, saturation and value with which Scalable Color starts."""

from __future__ import annotations

import numpy as np

from fairmark.core.combine import Floats
from fairmark.descriptors.blocks import Lattice, box_counts, each_block
from fairmark.descriptors.pixels import Pixels

LENGTH = 256


def of_image(pixels: Pixels) -> Floats:
    bins = bins_of(pixels)
    return np.bincount(bins.ravel(), minlength=LENGTH) / bins.size


def of_blocks(pixels: Pixels) -> Floats:
    return each_block(bins_of(pixels), LENGTH, _of_lattice)


def quantised(shares: Floats) -> Pixels:
    """To 11 bits evenly, and then to 4 bits in steps that are finer for rare colours."""
    even = np.floor(2047 * shares + 0.49999)
    return np.minimum(15, np.round(15 * (even / 818.8) ** 0.4)).astype(np.uint8)


def bins_of(pixels: Pixels) -> Pixels:
    """64 x value + 16 x saturation + hue, with 4, 4 and 16 levels."""
    red, green, blue = (pixels[..., channel].astype(np.int32) for channel in range(3))
    value = np.maximum(np.maximum(red, green), blue)
    chroma = value - np.minimum(np.minimum(red, green), blue)
    # The hue times the chroma, in sixths of a turn. The reference software gives pure reds a whole turn, and not 0.
    hue = np.where(green == value, 2 * chroma + blue - red, 4 * chroma + red - green)
    hue = np.where(red == value, green - blue + 6 * chroma * (green <= blue), hue)
    hue, saturation = 255 * hue // np.maximum(6 * 16 * chroma, 1), 255 * chroma // np.maximum(64 * value, 1)
    return (value // 64 * 64 + saturation * 16 + hue).astype(np.uint8)


def _of_lattice(bins: Pixels, lattice: Lattice) -> Floats:
    down, across = ((starts, starts + lattice.side) for starts in (lattice.tops, lattice.lefts))
    return box_counts(bins, LENGTH, down, across) / lattice.side**2
