"""From an image's scores to the words that it is given."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np

from fairmark.core.combine import Flags, Floats, Ints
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

    def apply(self, image_of: Ints, scores: Floats, true_counts: Ints) -> tuple[Flags, int]:
        """Which pairs are given, and in how many images a tie lies across the cut.

        The pairs go by image and then by word, and of tied words the first is given.
        """
        given = scores > -np.inf if self.threshold is None else scores >= self.threshold
        if self.top is None:
            return given, 0
        places = true_counts if self.top == "true" else np.full(len(true_counts), self.top)
        sizes = np.bincount(image_of, minlength=len(places))
        starts, ties = sizes.cumsum() - sizes, 0
        for size in np.unique(sizes[sizes > places]).tolist():  # images with as many scores are sorted as one matrix
            images = np.flatnonzero((sizes == size) & (sizes > places))
            pairs = starts[images, None] + np.arange(size)
            pairs = np.take_along_axis(pairs, (-scores[pairs]).argsort(axis=1, kind="stable"), axis=1)
            last, first_out = (pairs[range(len(images)), places[images] + shift] for shift in (-1, 0))
            ties += int(((scores[last] == scores[first_out]) & given[first_out] & (places[images] > 0)).sum())
            given[pairs[np.arange(size) >= places[images, None]]] = False
        return given, ties


def usual_top(most_words: int) -> int:
    return USUAL_TOP if most_words > 1 else 1
