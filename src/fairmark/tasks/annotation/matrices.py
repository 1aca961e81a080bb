"""A submission that scores every word for every image keeps its scores as a matrix, at 8 bytes each.

Only the few pairs that a cut could give, or that the truth names, become rows. Average precision alone reads the rest.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fairmark.core.arrays import Floats, Ints

if TYPE_CHECKING:
    from fairmark.tasks.annotation.collections.collection import Collection
    from fairmark.tasks.annotation.cut import Cut

_CELLS = 2**17  # looked through at a time


@dataclass(frozen=True, eq=False)
class ScoreMatrix:
    scores: Floats  # [word, image], in the file's order
    images: Ints  # the number of each in the truth, or -1
    words: Ints  # likewise; no two have the same

    def all_pairs(self, vocabulary: int) -> tuple[Ints, Floats]:
        """Their keys, ascending, and their scores."""
        rows, columns = (_in_order(numbers) for numbers in (self.words, self.images))
        keys = self.images[columns, None] * vocabulary + self.words[rows]
        return keys.ravel(), self.scores.T[np.ix_(columns, rows)].ravel()

    def contenders(self, truth: Collection, cut: Cut) -> tuple[Ints, Floats]:
        """The same for those that the truth names, and all down to the first that the cut leaves out."""
        rows, vocabulary = _in_order(self.words), len(truth.words)
        places = int(np.bincount(truth.image_of).max()) if cut.top == "true" else cut.top or 0
        first_out, step, found = max(0, len(rows) - places - 1), max(1, _CELLS // len(rows)), []
        for start in range(0, len(self.images), step):
            block = np.ascontiguousarray(self.scores[rows, start : start + step].T)
            least = np.partition(block, first_out)[:, first_out, None]
            least = np.minimum(least, cut.threshold) if cut.top is None and cut.threshold is not None else least
            columns, words = np.divmod(np.flatnonzero(block >= least), len(rows))
            images = self.images[start + columns]
            found.append((images * vocabulary + self.words[rows[words]])[images >= 0])
        column_of, row_of = places_of(self.images, len(truth.images)), places_of(self.words, vocabulary)
        named = truth.keys[(column_of[truth.image_of] >= 0) & (row_of[truth.word_of] >= 0)]
        keys = np.sort(np.concatenate([named, *found]))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return keys, self.scores[row_of[keys % vocabulary], column_of[keys // vocabulary]]


def _in_order(numbers: Ints) -> Ints:
    return numbers.argsort()[np.count_nonzero(numbers < 0) :]


def places_of(numbers: Ints, size: int) -> Ints:
    """For each number below `size`, its place in `numbers`, or -1. A -1 among `numbers` is ignored."""
    places = np.full(size + 1, -1)
    places[numbers] = np.arange(len(numbers))
    return places[:-1]
