"""A drawn sample, with all that is known of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.core.errors import InputError, count, some
from fairmark.formats.collections.collection import FOLDER, Collection
from fairmark.formats.collections.lists import NOTHING
from fairmark.sampling.drawing import by_popularity, draw_images, draw_words
from fairmark.sampling.duplicates import Copies
from fairmark.sampling.folds import assign_folds
from fairmark.sampling.settings import Settings


@dataclass(frozen=True, eq=False)
class Design:
    collection: Collection
    settings: Settings
    among: int
    sample: Collection  # its words in order of name
    fold_of: Ints  # [image of the sample], from 0
    group: str | None = None
    copies: Sequence[Copies] | None = None  # None where the images were not at hand

    @classmethod
    def drawn(cls, collection: Collection, settings: Settings, group: str | None) -> Design:
        """The images are the same with and without a group, so that the two sets of folds can be compared."""
        counts = collection.counts()
        among = settings.drawn_from(collection.source, counts)
        remaining = [word for word in by_popularity(collection) if counts[word] >= settings.min_images]
        words = draw_words(collection, remaining[:among], settings)
        # A folder that wraps all the images, as a zip often adds, must not change the draw.
        ends = min(collection.images).split("/")[:-1], max(collection.images).split("/")[:-1]
        wrapping = sum(len(one) + 1 for one, _ in takewhile(lambda pair: pair[0] == pair[1], zip(*ends, strict=False)))
        unwrapped = replace(collection, images=[image[wrapping:] for image in collection.images])
        images = draw_images(unwrapped, words, settings)
        sample, names = (
            collection.with_only(images, sorted(words)),
            [unwrapped.images[image] for image in images.tolist()],
        )
        if group is not None:
            group, names = groups_in(sample, group, settings.folds)
            names = [name[wrapping:] for name in names] if group == FOLDER and FOLDER not in sample.columns else names
        return cls(collection, settings, among, sample, assign_folds(sample, names, settings), group)

    @cached_property
    def by_fold(self) -> Ints:
        """[word, fold]: the images that carry it there."""
        sample, folds = self.sample, self.settings.folds
        cells = (sample.word_of * folds + self.fold_of[sample.image_of])[sample.carried]
        return np.bincount(cells, minlength=len(sample.words) * folds).reshape(-1, folds)

    @property
    def confined(self) -> list[str]:
        """The words that lie in one fold of several, and so cannot be both trained and tested."""
        folds = np.count_nonzero(self.by_fold, axis=1)
        return [word for word, own in zip(self.sample.words, folds, strict=True) if own == 1 < self.settings.folds]

    @property
    def leaking(self) -> list[Copies]:
        """The copies that lie in more than one fold."""
        return [found for found in self.copies or () if np.ptp(self.fold_of[list(found.images)])]


def groups_in(sample: Collection, group: str, folds: int) -> tuple[str, list[str]]:
    """P7 and p7, or 7 and 7.0, are one group: to part them would be the worse mistake."""
    group, column = sample.column(group, "--group")
    if blank := [image for image, value in zip(sample.images, column, strict=True) if value in NOTHING]:
        raise InputError(
            f"--group {group}: in {sample.source} it is blank for {some(blank, 3)}.", f"Give each image its {group}."
        )
    names = [value.lower().removesuffix(".0") for value in column]
    if (distinct := len(set(names))) < folds:
        raise InputError(
            f"--group {group}: the sample has {count(distinct, 'value')} of it, too few for {folds} folds.",
            f"Give --folds {distinct}, or group by something finer.",
        )
    return group, names
