"""Fewer regions of an image, where all would cost too much."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Ints


def thinned(rows: NDArray[Any], most: int | None, seed: int) -> NDArray[Any]:
    """Which are kept depends only on the seed and on how many there are, so images of one shape keep the same."""
    return rows if most is None or len(rows) <= most else rows[_kept(len(rows), most, seed)]


@lru_cache(maxsize=4096)
def _kept(count: int, most: int, seed: int) -> Ints:
    """One from each of so many equal stretches. A fixed step would fall in with a lattice's rows."""
    ends = np.arange(most + 1) * count // most
    return np.random.default_rng([seed, count, most]).integers(ends[:-1], ends[1:])
