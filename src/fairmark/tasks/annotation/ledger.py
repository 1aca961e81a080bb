"""One algorithm's evidence, as arrays."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.keeper import Keeper
from fairmark.core.names import in_order
from fairmark.core.status import skipped_targets

if TYPE_CHECKING:
    import polars as pl

    from fairmark.core.scores import Scores

WORDS = "words"


class Ledger:
    """The arrays run over pairs of an image and a word, without the images that the algorithm skipped.

    `words` are those that some image truly carries. Any other has the number -1: it has no recall, and no precision.
    """

    def __init__(self, scores: Scores, algorithm: str) -> None:
        self._evidence = table = scores.evidence[WORDS]
        self.words = tuple(in_order(table["word"].filter(table["truth"]).unique()))
        self.attempted: Flags = ~skipped_targets(scores.statuses[scores.algorithms.index(algorithm)])[:, 0]
        rows = table.filter(table["algorithm"] == algorithm)
        runs = rows["case"].rle().struct.unnest()
        image = _numbers(runs["value"], scores.cases).repeat(runs["len"])
        if not self.attempted.all():
            rows, image = rows.filter(self.attempted[image]), image[self.attempted[image]]
        self.image: Ints = image
        self.word: Ints = _numbers(rows["word"], self.words)
        self.judged: Flags = rows["truth"].is_not_null().to_numpy()
        self.true: Flags = rows["truth"].fill_null(False).to_numpy()
        self.given: Flags = rows["given"].to_numpy() & self.judged
        # Without scores, the words that are given rank above the rest.
        self.score: Floats = np.where(
            rows["score"].is_null(), np.where(self.given, 1, -np.inf), rows["score"].to_numpy()
        )

    @cached_property
    def kinds(self) -> tuple[Ints, Ints, Ints]:
        """The pairs that are right, that are given, and that are true."""
        return np.flatnonzero(self.given & self.true), np.flatnonzero(self.given), np.flatnonzero(self.true)

    @cached_property
    def by_image(self) -> Floats:
        """[right, given or true, image]"""
        return np.array([np.bincount(self.image[own], minlength=len(self.attempted)) for own in self.kinds], float)

    @cached_property
    def additions(self) -> tuple[Ints, Ints]:
        """For counters by [right, given or true, word]: the counter and the image of each."""
        kinds = [own[self.word[own] >= 0] for own in self.kinds]
        counters = [kind * len(self.words) + self.word[own] for kind, own in enumerate(kinds)]
        return np.concatenate(counters), self.image[np.concatenate(kinds)]

    def by_word(self, chosen: Flags) -> Floats:
        """[right, given or true, word], within these images."""
        counters, images = self.additions
        return np.bincount(counters, chosen[images], 3 * len(self.words)).astype(float).reshape(3, -1)

    @cached_property
    def pairs_of(self) -> list[Ints]:
        """For each word."""
        order = self.word.astype(np.int16).argsort(kind="stable")  # which NumPy does in linear time
        return [*np.split(order, self.word[order].searchsorted(range(len(self.words))))[1:]]


def _numbers(names: pl.Series, known: tuple[str, ...]) -> Ints:
    import polars as pl

    return names.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


ledger_of = Keeper(Ledger, WORDS)
