"""A sample is drawn as in section 3.2 of Athanasakos, Stathopoulos and Jose (2010).

First, the words with fewer than --min-images images are dropped. The others are sorted by their number of images, the
rarest first, and by name where the numbers are equal. The sample's words are drawn from the first --from of these.

Next, images are drawn for each word in turn until it has --min-images. Images that were drawn for earlier words count
too. A drawn image keeps every drawn word that it carries, so some words end up with more images.

The paper draws one fold after another, which runs out of images for the rarer words. fairmark draws all the images
first, and divides them into folds afterwards.

Every random draw is a sort by the SHA-256 of the seed and the names. The same seed and labels therefore give the same
sample on any machine, whatever the order of the rows. Renaming the images changes the sample, but moving all of them
into one more folder does not.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.study.sampling.duplicates import Copies
from fairmark.study.sampling.folds import assign_folds, shuffled
from fairmark.study.sampling.settings import SampleSettings
from fairmark.tasks.annotation.collections.collection import FOLDER, Collection
from fairmark.tasks.annotation.truth import groups_in


@dataclass(frozen=True, eq=False)
class Design:
    collection: Collection
    settings: SampleSettings
    among: int
    sample: Collection  # its words in order of name
    fold_of: Ints  # [image of the sample], from 0
    group: str | None = None
    copies: Sequence[Copies] | None = None  # None where the images were not at hand

    @classmethod
    def drawn(cls, collection: Collection, settings: SampleSettings, group: str | None) -> Design:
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
        sample = collection.with_only(images, sorted(words))
        names = [unwrapped.images[image] for image in images.tolist()]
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
        return [
            word for word, holding in zip(self.sample.words, folds, strict=True) if holding == 1 < self.settings.folds
        ]

    @property
    def leaking(self) -> list[Copies]:
        """The copies that lie in more than one fold."""
        return [found for found in self.copies or () if np.ptp(self.fold_of[list(found.images)])]


def by_popularity(collection: Collection) -> list[int]:
    """The words that some image carries: the rarest first, and equals by name."""
    counts = collection.counts().tolist()
    return sorted((w for w, images in enumerate(counts) if images), key=lambda w: (counts[w], collection.words[w]))


def draw_words(collection: Collection, candidates: Sequence[int], settings: SampleSettings) -> list[int]:
    drawn = shuffled([collection.words[word] for word in candidates], settings.seed, "word")[: settings.words]
    return [candidates[place] for place in drawn]


def draw_images(collection: Collection, words: Sequence[int], settings: SampleSettings) -> Ints:
    """Each word in turn is topped up to its number of images, counting those that earlier words have brought."""
    image_of, word_of = collection.image_of[collection.carried], collection.word_of[collection.carried]
    by_word = np.split(image_of[word_of.argsort(kind="stable")], collection.counts().cumsum()[:-1])
    taken = np.zeros(len(collection.images), bool)
    for word in words:
        free = by_word[word][~taken[by_word[word]]]
        lacking = max(0, settings.min_images - (len(by_word[word]) - len(free)))
        order = shuffled([collection.images[image] for image in free], settings.seed, "image", collection.words[word])
        taken[free[order[:lacking]]] = True
    return np.flatnonzero(taken)
