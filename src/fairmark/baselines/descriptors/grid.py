"""Colour and texture, as used with MBRM: 30 values for each of 24 rectangles.

There are 6 rectangles along the image's long side and 4 along its short side. The first 18 values are the means, the
standard deviations and the skews of R, G, B, L, a and b. The other 12 are Gabor energies at wavelengths of 4, 8 and 16
pixels, each in 4 directions.

This follows the outline in Feng, Manmatha and Lavrenko (2004), and the details are fairmark's choices. These include
the Gabor filters, and the skew as the cube root of the third moment. A deviation x is stored as `ln(1 + 2 x)` and an
energy as `ln(1 + 20 x)`, because they span several orders of magnitude.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product

import cv2
import numpy as np

from fairmark.baselines.descriptors.pixels import Pixels, Rows
from fairmark.core.arrays import Floats

WAVELENGTHS = (4, 8, 16)  # pixels
DIRECTIONS = (0, 45, 90, 135)  # degrees, in which the wave runs: from left to right, and then turning downwards
_OCTAVE = 0.56  # the width of the Gaussian, in wavelengths, at which a Gabor filter spans one octave
# Deviations and energies span orders of magnitude, so they are given as log(1 + x / unit). Below a unit lies noise.
_DEVIATION_UNIT, _ENERGY_UNIT = 0.5, 0.05


def of_image(pixels: Pixels) -> Rows:
    """The mean, deviation and skew of R, G, B, L, a and b; and each Gabor filter's mean magnitude on L."""
    counts = (4, 6) if pixels.shape[1] >= pixels.shape[0] else (6, 4)
    # Where there are fewer pixels than rectangles, neighbours share them.
    down, across = (
        [slice(start, max(stop, start + 1)) for start, stop in pairwise(np.arange(count + 1) * length // count)]
        for count, length in zip(counts, pixels.shape, strict=False)
    )
    cells = list(product(down, across))
    lab = cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    colour = [_moments(np.dstack([pixels[cell], lab[cell]]).reshape(-1, 6).T.astype(float, "C")) for cell in cells]
    texture = [[plane[cell].mean() for cell in cells] for plane in _magnitudes(lab[..., 0].astype(float))]
    boxes = [(x.start, y.start, x.stop - x.start, y.stop - y.start) for y, x in cells]
    return Rows(np.hstack([colour, np.log1p(np.transpose(texture) / _ENERGY_UNIT)]), np.array(boxes))


def _moments(channels: Floats) -> Floats:
    """The skew is the cube root of the third moment, which unlike the standardised one exists for a flat colour."""
    mean = channels.mean(axis=1)
    centred = channels - mean[:, None]
    squares = centred * centred
    deviation = np.log1p(np.sqrt(squares.mean(axis=1)) / _DEVIATION_UNIT)
    return np.concatenate([mean, deviation, np.cbrt((squares * centred).mean(axis=1))])


def _magnitudes(lightness: Floats) -> Iterator[Floats]:
    for wavelength, direction in product(WAVELENGTHS, DIRECTIONS):
        even, odd = (np.asarray(cv2.filter2D(lightness, -1, kernel), float) for kernel in _gabor(wavelength, direction))
        yield np.sqrt(even**2 + odd**2)


@cache
def _gabor(wavelength: int, direction: int) -> tuple[Floats, Floats]:
    """The even and odd filter. They are blind to flat light, and answer their own wave with its amplitude."""
    sigma = _OCTAVE * wavelength
    y, x = np.indices((2 * round(3 * sigma) + 1,) * 2) - round(3 * sigma)
    bell = np.exp(-(x**2 + y**2) / (2 * sigma**2))
    bell /= bell.sum()
    phase = 2 * np.pi / wavelength * (x * np.cos(np.radians(direction)) + y * np.sin(np.radians(direction)))
    return 2 * bell * (np.cos(phase) - (bell * np.cos(phase)).sum()), 2 * bell * np.sin(phase)
