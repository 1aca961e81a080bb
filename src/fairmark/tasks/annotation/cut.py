"""From an image's scores to the words that it is given."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_WORDS

USUAL_TOP = 5


@dataclass(frozen=True)
class Cut:
    top: int | Literal["true"] | None = None
    threshold: float | None = None

    @classmethod
    def from_options(cls, top: object, threshold: object) -> Cut:
        text = str(top).strip().casefold()
        if (
            top is not None
            and text != "true"
            and not (text.isdecimal() and len(text) < 9 and 0 < int(text) <= MAX_WORDS)
        ):
            raise InputError(f"--top cannot be '{top}'.", "Give a whole number above 0, or the word true.")
        if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
            raise InputError(f"--threshold cannot be {threshold}.", "Give a number, such as 0.5.")
        least = None if threshold is None else float(threshold)
        return cls(None if top is None else "true" if text == "true" else int(text), least)

    def or_usual(self, most_words: int) -> Cut:
        """`most_words` is what any one image of the collection carries."""
        return self if self != Cut() else Cut(usual_top(most_words))

    @property
    def sentence(self) -> str:
        top = "as many words as it truly has" if self.top == "true" else f"its {self.top} highest-scored words"
        if self.threshold is None:
            return "its highest-scored word" if self.top == 1 else top
        return f"the words that score {self.threshold!r} or more" + f", and at most {top}" * bool(self.top)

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
            own = scores[pairs]
            first_out = np.partition(own, size - top - 1)[:, size - top - 1, None]
            above, level = own > first_out, own == first_out
            room = top - above.sum(axis=1, keepdims=True)
            ties += int((room[:, 0] * (given[pairs] & level).any(axis=1) > 0).sum())
            given[pairs] &= above | (level & (level.cumsum(axis=1, dtype=np.int32) <= room))
        return given, ties


def usual_top(most_words: int) -> int:
    return USUAL_TOP if most_words > 1 else 1
