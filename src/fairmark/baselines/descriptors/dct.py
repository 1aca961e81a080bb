"""The discrete cosine transform, as used with SML: 192 values for each window of 8 x 8 pixels.

The values are Y, Cb and Cr for each frequency, in JPEG's zigzag order. This follows the outline in Carneiro et al.
(2007).
"""

from __future__ import annotations

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fairmark.baselines.descriptors.blocks import Lattice
from fairmark.baselines.descriptors.pixels import Pixels, Rows

SIDE = 8
LENGTH = 3 * SIDE**2
_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])  # JPEG's
_CENTRE = (0, 128, 128)
_ZIGZAG = sorted(product(range(SIDE), repeat=2), key=lambda at: (sum(at), at[0] if sum(at) % 2 else at[1]))


def of_image(pixels: Pixels, step: int) -> Rows:
    """Y, Cb and Cr for each frequency in JPEG's zigzag order, so that the first values are the coarsest."""
    lattice = Lattice.over(pixels.shape, SIDE, step)
    waves = np.cos(np.pi / SIDE * np.outer(range(SIDE), np.arange(SIDE) + 0.5))
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    patterns = np.array([np.outer(waves[down], waves[across]).ravel() for down, across in _ZIGZAG])
    values = np.empty((lattice.rows, lattice.columns, SIDE**2, 3), np.float32)
    for blocks, region, tile in lattice.tiles():
        planes = np.moveaxis(pixels[region] @ _YCBCR.T + _CENTRE, 2, 0).copy()
        for channel, plane in enumerate(planes):
            windows = sliding_window_view(plane, (SIDE, SIDE))[::step, ::step].reshape(len(tile), -1)
            values[blocks][..., channel] = (windows @ patterns.T).reshape(tile.rows, tile.columns, -1)
    return Rows(values.reshape(-1, LENGTH), lattice.boxes())
