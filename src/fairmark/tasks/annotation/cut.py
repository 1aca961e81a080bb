"""The cut turns an image's scores into the words that it is given.

By default an image is given its 5 highest-scored words, or 1 word if no image of the collection carries several. `--top
K` gives it K words. `--top true` gives it as many words as it truly carries, chosen among the words that were judged
for it. `--threshold X` gives it every word that scores X or more. With both options, it gets at most K of those.

Scores can be on any scale, and a higher score means a likelier word. Without --threshold, every word can be given
except one whose cell is empty or `-inf`. If equal scores lie on both sides of the cut, the word that comes first by
name is given, and a warning counts such images.

A list of words, or a table of only yes and no, has no scores and is never cut. A warning says when that matters. `map`
always uses the scores before the cut.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.errors import bad_option
from fairmark.core.limits import MAX_WORDS

USUAL_TOP = 5


@dataclass(frozen=True)
class Cut:
    top: int | Literal["true"] | None = None
    threshold: float | None = None
    # Cut by `top` and `threshold` alone: never at a probability of 0.5, and with no place for a word that the truth
    # lacks. That was version 1 of the rules.
    plain: bool = False
    is_usual: bool = False  # it is the default
    is_needed: bool = True  # the user has named a metric that depends on it

    def or_usual(self, most_words: int) -> Cut:
        """This cut, or the default. `most_words` is the most that any image of the collection carries."""
        is_stated = self.top is not None or self.threshold is not None
        return self if is_stated else replace(self, top=usual_top(most_words), is_usual=True)

    def apply(self, sizes: Ints, scores: Floats, true_counts: Ints) -> tuple[Flags, int]:
        """Which pairs are given, and in how many images a tie lies across the cut.

        The scores go by image and then by word, and `sizes` says how many each image has. Of tied words the first wins.
        """
        given = scores > -np.inf if self.threshold is None else scores >= self.threshold
        if self.top is None:
            return given, 0
        places = true_counts if self.top == "true" else np.full(len(true_counts), self.top)
        starts, ties = sizes.cumsum() - sizes, 0
        over = np.flatnonzero(sizes > places)
        shapes = sizes[over] * (places.max() + 1) + places[over]
        for images in (over[shapes == shape] for shape in np.unique(shapes)):  # each such set is one matrix
            size, top = int(sizes[images[0]]), int(places[images[0]])
            pairs = starts[images, None] + np.arange(size)
            matrix = scores[pairs]
            first_out = np.partition(matrix, size - top - 1)[:, size - top - 1, None]
            above, level = matrix > first_out, matrix == first_out
            room = top - above.sum(axis=1, keepdims=True)
            ties += int((room[:, 0] * (given[pairs] & level).any(axis=1) > 0).sum())
            given[pairs] &= above | (level & (level.cumsum(axis=1, dtype=np.int32) <= room))
        return given, ties


def usual_top(most_words: int) -> int:
    return USUAL_TOP if most_words > 1 else 1


def read_top(given: object) -> int | Literal["true"]:
    text = str(given).strip().casefold()
    if text != "true" and not (text.isdecimal() and len(text) < 9 and 0 < int(text) <= MAX_WORDS):
        raise bad_option("top", str(given), "Give a whole number above 0, or the word true.")
    return "true" if text == "true" else int(text)
