"""MPEG-7's edge histogram: 80 values for the image, or for each block.

The image is divided into 4 x 4 regions. Each region has five values: the share of its small cells that hold a vertical,
horizontal, 45°, 135° or undirected edge. --quantised gives codes of 3 bits.

It differs from MPEG-7's reference software for small images. That software enlarges anything under 70 pixels, which
weakens the edges. Here only a side under 16 pixels is enlarged. In a thin strip, the cells shrink until each region has
one.
"""

from __future__ import annotations

import math
from itertools import product

import numpy as np
from PIL import Image

from fairmark.baselines.descriptors.blocks import Lattice, box_counts, each_block
from fairmark.baselines.descriptors.pixels import Pixels, grey_of
from fairmark.core.arrays import Floats, Ints

LENGTH = 80
SHORTEST = 16  # pixels, from which every region holds a cell
_CELLS = 1100  # in an image, roughly
_THRESHOLD = 11
_NO_EDGE = 5
_LEVELS = np.array(  # the standard's, for each kind
    [
        [0.010867, 0.057915, 0.099526, 0.144849, 0.195573, 0.260504, 0.358031, 0.530128],
        [0.012266, 0.069934, 0.125879, 0.182307, 0.243396, 0.314563, 0.411728, 0.564319],
        [0.004193, 0.025852, 0.046860, 0.068519, 0.093286, 0.123490, 0.161505, 0.228960],
        [0.004174, 0.025924, 0.046232, 0.067163, 0.089655, 0.115391, 0.151904, 0.217745],
        [0.006778, 0.051667, 0.108650, 0.166257, 0.224226, 0.285691, 0.356375, 0.450972],
    ]
)


def of_image(pixels: Pixels) -> Floats:
    grey = grey_of(pixels)
    height, width = (max(SHORTEST, length) for length in grey.shape)
    grey = np.asarray(Image.fromarray(grey).resize((width, height), Image.Resampling.BILINEAR))
    cell, origin = _cell_side(height, width), np.zeros(1, int)
    return _shares(_kinds(grey, cell), origin, _borders(height, cell), origin, _borders(width, cell))[0, 0]


def of_blocks(pixels: Pixels) -> Floats:
    return each_block(grey_of(pixels), LENGTH, _of_lattice)


def quantised(shares: Floats) -> Pixels:
    """The nearest of 8 levels, and the lower of two that are as near."""
    halfway = np.tile((_LEVELS[:, 1:] + _LEVELS[:, :-1]) / 2, (16, 1))
    return (shares[..., None] > halfway).sum(axis=-1, dtype=np.uint8)


def _of_lattice(grey: Pixels, lattice: Lattice) -> Floats:
    """Blocks whose corners lie a whole number of cells apart share their cells."""
    cell = _cell_side(lattice.side, lattice.side)
    borders, shares = _borders(lattice.side, cell), np.empty((lattice.rows, lattice.columns, LENGTH))
    (tops, downs), (lefts, acrosses) = np.divmod(lattice.tops, cell), np.divmod(lattice.lefts, cell)
    for down, across in product(np.unique(downs), np.unique(acrosses)):
        rows, columns, kinds = downs == down, acrosses == across, _kinds(grey[down:, across:], cell)
        shares[np.ix_(rows, columns)] = _shares(kinds, tops[rows], borders, lefts[columns], borders)
    return shares


def _cell_side(height: int, width: int) -> int:
    """The standard's, unless that would leave a region of a thin image without a cell."""
    usual = math.isqrt(width * height // _CELLS) // 2 * 2
    return next((side for side in range(usual, 2, -2) if np.diff(_borders(min(height, width), side)).all()), 2)


def _borders(length: int, cell: int) -> Ints:
    """The cells at which the four regions start, and the last ends. A cell belongs where its first pixel lies."""
    return (4 * cell * np.arange(length // cell) // length).searchsorted(range(5))


def _kinds(grey: Pixels, cell: int) -> Pixels:
    """For each cell: a vertical, horizontal, 45-degree, 135-degree or undirected edge, or none."""
    half, (rows, columns) = cell // 2, (length // cell for length in grey.shape)
    quarters = grey[: rows * cell, : columns * cell]
    if half > 1:
        quarters = quarters.reshape(2 * rows, half, -1).sum(axis=1).reshape(2 * rows, -1, half).sum(axis=2) / half**2
    # Single pixels are whole numbers, for which float32 decides alike, and sooner.
    a, b, c, d = (quarters[y::2, x::2].astype(float if half > 1 else np.float32) for y in (0, 1) for x in (0, 1))
    # Rounding decides ties, in one image of nine. With the terms in this order it does so as in the reference software.
    strengths = a + c - (b + d), a + b - (c + d), math.sqrt(2) * (a - d), math.sqrt(2) * (b - c), 2 * (a - b - c + d)
    kinds, strongest = np.zeros(a.shape, np.uint8), np.abs(strengths[0])
    for kind, strength in enumerate(map(np.abs, strengths[1:]), 1):
        kinds = np.maximum(kinds, (strength > strongest) * np.uint8(kind))
        np.maximum(strongest, strength, out=strongest)
    return np.maximum(kinds, (strongest < _THRESHOLD) * np.uint8(_NO_EDGE))


def _shares(kinds: Pixels, tops: Ints, down: Ints, lefts: Ints, across: Ints) -> Floats:
    """[row, column, bin], for the blocks that start at these cells."""
    rows, columns = (
        ((starts[:, None] + borders[:-1]).ravel(), (starts[:, None] + borders[1:]).ravel())
        for starts, borders in ((tops, down), (lefts, across))
    )
    counts = box_counts(kinds, _NO_EDGE + 1, rows, columns).reshape(len(tops), 4, len(lefts), 4, -1).swapaxes(1, 2)
    shares = counts[..., :_NO_EDGE] / np.outer(np.diff(down), np.diff(across))[..., None]
    return shares.reshape(len(tops), len(lefts), LENGTH)
