"""The second-order Riesz transform of an isotropic wavelet in 3D (Chenouard and Unser, 2012).

Each band is split into six responses, like second derivatives along xx, xy, xz, yy, yz and zz, but of unit gain: their
energies add up to the band's, however the volume is turned.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

WAVELENGTHS = (4, 8, 16)  # voxels, at which each band peaks; it reaches an octave each way
DIRECTIONS = tuple(combinations_with_replacement(range(3), 2))


def responses(values: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """By band and then by direction, of a volume that is taken to repeat."""
    spectrum, (x, y, z) = fft.rfftn(values), values.shape
    axes = np.ix_(*(own.astype(values.dtype) for own in (fft.fftfreq(x), fft.fftfreq(y), fft.rfftfreq(z))))
    squares = np.maximum(axes[0] ** 2 + axes[1] ** 2 + axes[2] ** 2, 1e-20)
    for wavelength in WAVELENGTHS:
        octaves = np.log2(squares * wavelength**2) / 2
        band = spectrum * (np.where(np.abs(octaves) < 1, np.cos(math.pi / 2 * octaves), 0) / squares)  # Simoncelli's
        for one, other in DIRECTIONS:
            yield fft.irfftn(band * (-axes[one] * axes[other] * (1 if one == other else math.sqrt(2))), values.shape)
