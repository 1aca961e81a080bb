"""The mean and the scatter of a mask's voxels, from its runs."""

from __future__ import annotations

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.tasks.segmentation.masks import Mask, unpack


def moments(mask: Mask) -> tuple[Floats, Floats]:
    """The mean position, and the sum over the voxels of the outer product of their offsets from it."""
    lengths = (mask.stops - mask.starts).astype(float)
    middles = np.array(unpack(mask.starts), float)
    middles[0] += (lengths - 1) / 2
    mean = middles @ lengths / lengths.sum()
    offsets = middles - mean[:, None]
    scatter = (offsets * lengths) @ offsets.T
    scatter[0, 0] += (lengths * (lengths**2 - 1)).sum() / 12  # within the runs
    return mean, scatter
