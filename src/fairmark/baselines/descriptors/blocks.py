"""With --blocks, `ch`, `eh` and `ht` describe overlapping squares of four sizes, as in section 3.3 of Athanasakos,
Stathopoulos and Jose (2010).

The blocks start at the top left corner, and those that would cross the border are dropped. They are ordered by size,
and then row by row. An image of 512 x 341 pixels has 160 + 308 + 91 + 10 = 569 blocks. An image with a side under 32
pixels has none.

A block gets the same values as if it were cut out and described with --native-size. This holds exactly for `ch` and
`eh`, and within 1e-12 for `ht`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats, Indices, Ints

STEPS = {32: 32, 64: 21, 128: 32, 256: 64}  # by side
_TILE = 512  # pixels along which blocks start, in one piece of work


@dataclass(frozen=True)
class Lattice:
    """Blocks of one side, from the top left corner. Those that would cross the border are dropped."""

    side: int
    step: int
    rows: int
    columns: int

    @classmethod
    def over(cls, shape: tuple[int, ...], side: int, step: int) -> Lattice:
        rows, columns = (max(0, (length - side) // step + 1) for length in shape[:2])
        return cls(side, step, rows, columns)

    def __len__(self) -> int:
        return self.rows * self.columns

    @property
    def tops(self) -> Indices:
        return np.arange(self.rows) * self.step

    @property
    def lefts(self) -> Indices:
        return np.arange(self.columns) * self.step

    def boxes(self) -> Indices:
        """x, y, width and height, row by row."""
        x, y = np.meshgrid(self.lefts, self.tops)
        return np.column_stack([x.ravel(), y.ravel(), np.full((len(self), 2), self.side)])

    def tiles(self) -> Iterator[tuple[tuple[slice, slice], tuple[slice, slice], Lattice]]:
        """Pieces of bounded size: which blocks each holds, which pixels, and its own lattice."""
        most = _TILE // self.step
        for row in range(0, self.rows, most):
            for column in range(0, self.columns, most):
                tile = Lattice(self.side, self.step, min(most, self.rows - row), min(most, self.columns - column))
                blocks = slice(row, row + tile.rows), slice(column, column + tile.columns)
                down, across = (slice(s.start * self.step, (s.stop - 1) * self.step + self.side) for s in blocks)
                yield blocks, (down, across), tile


def lattices(shape: tuple[int, ...]) -> list[Lattice]:
    return [Lattice.over(shape, side, step) for side, step in STEPS.items()]


def block_boxes(shape: tuple[int, ...]) -> Indices:
    return np.concatenate([lattice.boxes() for lattice in lattices(shape)])


def each_block(plane: NDArray[Any], length: int, describe: Callable[[NDArray[Any], Lattice], Floats]) -> Floats:
    """[block, value], in the order of `block_boxes`. `describe` gives [row, column, value] for a whole lattice."""
    by_side = []
    for lattice in lattices(plane.shape):
        values = np.empty((lattice.rows, lattice.columns, length))
        for blocks, pixels, tile in lattice.tiles():
            values[blocks] = describe(plane[pixels], tile)
        by_side.append(values.reshape(-1, length))
    return np.concatenate(by_side)


def box_counts(labels: Ints, kinds: int, down: tuple[Ints, Ints], across: tuple[Ints, Ints]) -> Ints:
    """[row, column, kind]: how often each label occurs between each start and stop down, and each across.

    Every pixel is counted once, in the piece between the nearest borders. A box is then four running sums of pieces.
    """
    rows, columns = (np.unique([0, *np.concatenate(ends)]) for ends in (down, across))
    row_of, column_of = (np.repeat(np.arange(1, len(cuts)), np.diff(cuts)) for cuts in (rows, columns))
    pieces = (row_of * len(columns) * kinds)[:, None] + column_of * kinds + labels[: rows[-1], : columns[-1]]
    counts = np.bincount(pieces.ravel(), minlength=len(rows) * len(columns) * kinds)
    counts = counts.reshape(len(rows), len(columns), kinds)
    for axis, cuts, (starts, stops) in ((0, rows, down), (1, columns, across)):
        sums = counts.cumsum(axis)
        counts = sums.take(cuts.searchsorted(stops), axis) - sums.take(cuts.searchsorted(starts), axis)
    return counts
