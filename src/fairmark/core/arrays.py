"""Short names for the types of NumPy array, and index arithmetic that NumPy lacks."""

from __future__ import annotations

import math
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.int64]


def ranges(starts: Ints, lengths: Ints) -> Indices:
    """`arange(start, start + length)` for each pair, joined."""
    joined = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    joined += np.arange(len(joined))
    return joined


def starts_of(values: Ints) -> Indices:
    """Where each stretch of equal values starts. None may be negative."""
    return np.flatnonzero(np.diff(values, prepend=-1))


def accumulate_rows(table: Ints) -> Ints:
    """`cumsum(axis=0)` in place, in two short loops that take a fraction of its time."""
    side = math.isqrt(len(table)) + 1
    for place in range(1, side):
        later = table[place::side]
        later += table[place - 1 :: side][: len(later)]
    for first in range(side, len(table), side):
        table[first : first + side] += table[first - 1]
    return table


@cache
def keep_freed_memory() -> None:
    """glibc returns a large array's pages to the system, and faults them in again for the next, which is slow.

    It stops once it has seen a larger block freed (mallopt(3), M_MMAP_THRESHOLD). This one is never touched.
    """
    np.empty(2**24, np.uint8)
