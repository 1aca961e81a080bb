"""Models that never see a pixel. What they score, any model can score without understanding an image."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from fairmark.baselines.annotation.annotator import Annotator, ScoredBatches
from fairmark.baselines.annotation.tuning import Settings
from fairmark.core.arrays import Flags, Ints
from fairmark.core.errors import InputError


class Control(Annotator):
    def __init__(self, *, top: int | None = None, random_state: int | None = 0) -> None:
        self.top = top
        self.random_state = random_state

    def _read(self, given: Any, *, fitting: bool) -> Any:
        """Each image as text."""
        rows = map(np.asarray, np.asarray(given) if hasattr(given, "__array__") else given)
        return [" ".join(map(str, row.ravel().tolist())) for row in rows]

    def _learn(self, prepared: Any, rows: Ints, carried: Flags, settings: Settings) -> Any:
        return carried.mean(axis=0)


class RandomWords(Control):
    """A control that gives random words.

    Every training word has the same chance. In Python, `X` holds the images' names or features, which seed the draws.
    """

    def _scores(self, learned: Any, images: Any, settings: Sequence[Settings]) -> ScoredBatches:
        seeds = (int.from_bytes(hashlib.sha256(image.encode(errors="replace")).digest()) for image in images)
        draws = [np.random.default_rng([self.seed_, seed]).random(len(learned)) for seed in seeds]
        yield slice(None), 0, np.reshape(draws, (-1, len(learned)))


class CommonestWords(Control):
    """A control for word frequency, which gives every image the most common training words.

    In Python, only the length of `X` is used.
    """

    def _read(self, given: Any, *, fitting: bool) -> Any:
        return range(len(given))

    def _scores(self, learned: Any, images: Any, settings: Sequence[Settings]) -> ScoredBatches:
        yield slice(None), 0, np.tile(learned, (len(images), 1))


class CommonestInGroup(Control):
    """A control for leakage, which gives an image the most common training words of its own group.

    The most common words of all groups come after those. The group is --group, and `parent` by default. In Python, `X`
    holds each image's group.
    """

    def _read(self, given: Any, *, fitting: bool) -> Any:
        if len(given) and np.size(np.asarray(given)[0] if hasattr(given, "__array__") else given[0]) != 1:
            raise InputError("CommonestInGroup is given features.", "Give each image's group as X, such as its folder.")
        return super()._read(given, fitting=fitting)

    def _learn(self, prepared: Any, rows: Ints, carried: Flags, settings: Settings) -> Any:
        counts: dict[str, Any] = {}
        for group, words in zip(prepared, carried, strict=True):
            counts[group] = counts.get(group, 0) + words.astype(np.int32)
        return counts, super()._learn(prepared, rows, carried, settings) / 2  # below 1, so it only settles ties

    def _scores(self, learned: Any, images: Any, settings: Sequence[Settings]) -> ScoredBatches:
        counts, overall = learned
        yield slice(None), 0, np.reshape([counts.get(group, 0) + overall for group in images], (-1, len(overall)))


def are_the_words(groups: Sequence[str], carried: Flags) -> bool:
    """As with a folder for each class."""
    words = [row.tobytes() for row in carried]
    return len({*zip(groups, words, strict=True)}) == len({*groups}) == len({*words}) > 1
