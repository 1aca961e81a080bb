"""Which words and images a sample takes (section 3.2 of the annotation paper)."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.formats.collections.collection import Collection
from fairmark.sampling.settings import Settings


def shuffled(names: Sequence[str], *purpose: object) -> list[int]:
    """An order that follows from the names alone: no machine, row order or library's release can change it."""
    keys = [hashlib.sha256(_spelled([*purpose, name])).digest() for name in names]
    return sorted(range(len(names)), key=keys.__getitem__)


def _spelled(parts: Iterable[object]) -> bytes:
    return "\0".join(map(str, parts)).encode(errors="backslashreplace")


def by_popularity(collection: Collection) -> list[int]:
    """The words that some image carries: the rarest first, and equals by name."""
    counts = collection.counts().tolist()
    return sorted((w for w, images in enumerate(counts) if images), key=lambda w: (counts[w], collection.words[w]))


def draw_words(collection: Collection, candidates: Sequence[int], settings: Settings) -> list[int]:
    drawn = shuffled([collection.words[word] for word in candidates], settings.seed, "word")[: settings.words]
    return [candidates[place] for place in drawn]


def draw_images(collection: Collection, words: Sequence[int], settings: Settings) -> Ints:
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
