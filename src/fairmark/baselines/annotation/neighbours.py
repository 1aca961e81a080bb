"""Models that give an image the words of the training images nearest to it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

from fairmark.baselines.annotation.annotator import ScoredBatches
from fairmark.baselines.annotation.families import WholeImageModel, row_batches
from fairmark.baselines.annotation.features import thinned
from fairmark.baselines.annotation.tuning import Settings
from fairmark.core.arrays import Flags, Floats, Ints

_METRICS = {"l1": "cityblock", "l2": "euclidean"}
_MEASURED = 500  # training images, the farthest two of which set a descriptor's unit of distance


@dataclass(frozen=True, eq=False)
class _Training:
    rows: Floats
    carried: Flags
    metric: Any
    units: Sequence[tuple[slice, float]]  # by descriptor

    def distances(self, images: Floats) -> Floats:
        """The mean over the descriptors, each of which runs from 0 to about 1."""
        each = (cdist(images[:, span], self.rows[:, span], self.metric) / unit for span, unit in self.units)
        return sum(each, np.zeros(1)) / len(self.units)


class _NeighbourModel(WholeImageModel):
    TO_LEARN = ("distance",)

    def _learn(self, prepared: Floats, rows: Ints, carried: Flags, settings: Settings) -> _Training:
        training, metric = prepared[rows], _METRICS[settings["distance"]]
        some = thinned(training, _MEASURED, self.seed_)
        units = [(span, pdist(some[:, span], metric).max(initial=0) or 1) for span in self._scaler.spans]
        return _Training(training, carried, metric, units)

    def _scores(self, learned: Any, images: Floats, settings: Sequence[Settings]) -> ScoredBatches:
        for rows in row_batches(len(images), sum(learned.carried.shape)):
            parts = np.array_split(images[rows], self._executor.jobs)
            distances = np.concatenate(self._executor.map(learned.distances, parts))
            for place, scores in enumerate(self._transfer(distances, learned.carried, settings)):
                yield rows, place, scores

    def _transfer(self, distances: Floats, carried: Flags, settings: Sequence[Settings]) -> Iterator[Floats]:
        raise NotImplementedError


@dataclass(kw_only=True, eq=False, repr=False)
class JEC(_NeighbourModel):
    """Joint equal contribution (Makadia, Pavlovic and Kumar, 2008).

    The words of the nearest training image come first, with the most common word at the top. The words of the next
    neighbours follow. They are ordered by how many of those neighbours carry the word, times how often it occurs
    together with the first words. All other words come last, the most common first.

    Args:
        neighbours: The number of training images that give their words.
        distance: "l1" or "l2". The distance is scaled to about 1 for each joined descriptor, and then averaged.
        visual_words: The size of the codebook, if the features are regions.
    """

    TO_SCORE = ("neighbours",)

    neighbours: int | Sequence[int] | None = None
    distance: str | Sequence[str] | None = None
    visual_words: int = 256
    scaling: str | Sequence[str] = "standard"
    parts: Sequence[int] | None = None
    top: int | None = None
    held_out: int = 2000
    n_jobs: int | None = None
    random_state: int | None = 0

    def _default_grid(self, images: int) -> Mapping[str, Sequence[Any]]:
        return {"distance": tuple(_METRICS), "neighbours": (5,)}

    def _transfer(self, distances: Floats, carried: Flags, settings: Sequence[Settings]) -> Iterator[Floats]:
        order, words = distances.argsort(axis=1, kind="stable"), sparse.csr_array(carried, dtype=float)
        first, popularity = carried[order[:, 0]], carried.sum(axis=0) / (len(carried) + 1)
        together = (words[order[:, 0]] @ (words.T @ words)).toarray()
        for setting in settings:
            local = sum((carried[column] for column in order.T[1 : setting["neighbours"]]), np.zeros(first.shape))
            merits = local * (1 + together) + popularity
            yield np.where(first, 1 + popularity, merits / (1 + merits.max(axis=1, keepdims=True)))


@dataclass(kw_only=True, eq=False, repr=False)
class TwoPassKNN(_NeighbourModel):
    """Two-pass k-nearest neighbours (Verma and Jawahar, 2012), without its metric learning.

    The first pass takes the nearest training images of every word, so that rare words are represented. In the second
    pass, each of these images votes for its words with the weight `exp(-sharpness * (distance - least distance) / mean
    distance)`.

    Scores are not divided by each word's highest score over the test images, because that would make one image's scores
    depend on the others.

    Args:
        neighbours: The number of training images that are taken for each word.
        sharpness: How much more weight the nearest images get.
        distance: "l1" or "l2". The distance is scaled to about 1 for each joined descriptor, and then averaged.
        visual_words: The size of the codebook, if the features are regions.
    """

    TO_SCORE = ("neighbours", "sharpness")

    neighbours: int | Sequence[int] | None = None
    sharpness: float | Sequence[float] | None = None
    distance: str | Sequence[str] | None = None
    visual_words: int = 256
    scaling: str | Sequence[str] = "standard"
    parts: Sequence[int] | None = None
    top: int | None = None
    held_out: int = 2000
    n_jobs: int | None = None
    random_state: int | None = 0

    def _default_grid(self, images: int) -> Mapping[str, Sequence[Any]]:
        return {"distance": tuple(_METRICS), "neighbours": (1, 2, 4, 8), "sharpness": (5, 10, 15, 20, 30, 50, 80)}

    def _transfer(self, distances: Floats, carried: Flags, settings: Sequence[Settings]) -> Iterator[Floats]:
        # [image, training image]: its best place among the training images of any of its words
        most = max(setting["neighbours"] for setting in settings)
        places, images = np.full(distances.shape, most), np.arange(len(distances))[:, None]
        for members in map(np.flatnonzero, carried.T):
            nearest = members[distances[:, members].argsort(axis=1, kind="stable")[:, :most]]
            places[images, nearest] = np.minimum(places[images, nearest], np.arange(nearest.shape[1]))
        image, neighbour = np.nonzero(places < most)
        least = distances.min(axis=1, where=places < most, initial=np.inf)
        gaps = (distances[image, neighbour] - least[image]) / np.maximum(distances.mean(axis=1), 1e-300)[image]
        words, place = sparse.csr_array(carried, dtype=float), places[image, neighbour]
        for setting in settings:
            taken = place < setting["neighbours"]
            votes = np.exp(-setting["sharpness"] * gaps[taken]), (image[taken], neighbour[taken])
            yield (sparse.csr_array(votes, distances.shape) @ words).toarray()
