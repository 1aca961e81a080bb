"""MPEG-7's colour histogram: 256 values for the image, or for each block.

Each value is the share of the pixels in one bin of hue, saturation and value. The bin's index is `64 * value + 16 *
saturation + hue`. MPEG-7 has no descriptor with this name: it is the first stage of the standard's Scalable Color.
--quantised gives codes of 4 bits.
"""

from __future__ import annotations

import numpy as np

from fairmark.baselines.descriptors.blocks import Lattice, box_counts, each_block
from fairmark.baselines.descriptors.pixels import Pixels
from fairmark.core.arrays import Floats, Ints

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
    red, green, blue = (pixels[..., channel].astype(np.int16) for channel in range(3))
    value = np.maximum(np.maximum(red, green), blue)
    chroma = value - np.minimum(np.minimum(red, green), blue)
    is_red = red == value
    is_green = (green == value) & ~is_red
    # The hue times the chroma, in sixths of a turn. The reference software gives pure reds a whole turn, and not 0.
    hue = is_red * (green - blue + 6 * chroma * (green <= blue)) + is_green * (2 * chroma + blue - red)
    hue += ~(is_red | is_green) * (4 * chroma + red - green)
    return (value >> 6 << 6).astype(np.uint8) + 16 * _level(chroma, 64 * value) + _level(hue, 6 * 16 * chroma)


def _level(part: Ints, whole: Ints) -> Pixels:
    """255 x part / whole, rounded down. For numbers this small that is exact in float32, which divides faster."""
    return (part * np.float32(255) / np.maximum(whole, 1)).astype(np.uint8)


def _of_lattice(bins: Pixels, lattice: Lattice) -> Floats:
    down, across = ((starts, starts + lattice.side) for starts in (lattice.tops, lattice.lefts))
    return box_counts(bins, LENGTH, down, across) / lattice.side**2
