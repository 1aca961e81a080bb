"""Scoring every scan by a topic's region. A case has no box, so each is scored by its best window of the box's size."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fairmark.baselines.retrieval.cells import window_means
from fairmark.baselines.retrieval.gallery import Gallery, nearest, signature, unit
from fairmark.baselines.retrieval.regions import Region
from fairmark.baselines.scans import around, part
from fairmark.core.arrays import Flags, Floats

_MOST_CELLS = 1_000  # of the box, and of the organ, that the SVM learns from
_GAMMA = 2.0  # for descriptors of length 1
_FEEDBACK = 5  # the first cases, whose windows join the query
_FEEDBACK_WEIGHT = 0.75  # Rocchio's usual one


class ImageSearch:
    """One topic's. Each method gives a score for every scan of the gallery, of which those `allowed` may be found."""

    def __init__(self, gallery: Gallery, region: Region, allowed: Flags) -> None:
        self._gallery, self._region, self._allowed = gallery, region, allowed
        self._first: tuple[Floats, Floats] | None = None

    def scores(self, name: str) -> Floats:
        return {
            "choi-image": self.choi,
            "jimenez-image": self.jimenez,
            "zhang-bovw": self.bag_of_words,
            "zhang-feedback": self.with_feedback,
        }[name]()

    def choi(self) -> Floats:
        """An SVM learns the box's cells against the collection's and the organ's. A cell gets its word's margin."""
        from sklearn.svm import SVC

        gallery, region = self._gallery, self._region
        own, organ = (rows[:: 1 + len(rows) // _MOST_CELLS] for rows in (region.local, region.organ))
        rows = unit(np.concatenate([own, gallery.arrays["others"], organ]))
        model = SVC(gamma=_GAMMA, class_weight="balanced").fit(rows, np.arange(len(rows)) < len(own))
        margins = model.decision_function(gallery.arrays["centres"])
        scans = map(gallery.words, range(len(gallery.cases)))
        return expit([window_means(margins[words], region.size).max() for words in scans])

    def jimenez(self) -> Floats:
        """By the distance of the Riesz energies, within what the topic's organ and box cover in the common space."""
        gallery, region = self._gallery, self._region
        wanted, scores = signature(np.square(region.texture, dtype=float).mean(axis=0)), np.zeros(len(gallery.cases))
        for scan, matrix in enumerate(gallery.arrays["maps"]):
            grid = gallery.grid(scan)
            low, high = np.rint((around(region.reach @ matrix[:, :3].T + matrix[:, 3]) - grid.origin) / grid.spacing)
            if (cells := gallery.texture(scan)[part(grid, low.astype(int), high.astype(int) + 1)[1]]).size:
                found = signature(window_means(np.square(cells, dtype=np.float32), region.size))
                distance = np.sqrt(np.square((found - wanted) / gallery.arrays["spread"]).mean(axis=3).min())
                scores[scan] = 1 / (1 + distance)
        return scores

    def bag_of_words(self) -> Floats:
        """The cosine of two bags of visual words, of which rare ones count most."""
        query, windows = self._first_pass()
        return windows @ query

    def with_feedback(self) -> Floats:
        """The same, once the first results have joined the query (Rocchio, 1971)."""
        query, windows = self._first_pass()
        found = windows[self._allowed]
        query = query + _FEEDBACK_WEIGHT * found[np.argsort(-found @ query, kind="stable")[:_FEEDBACK]].mean(axis=0)
        return _windows(self._gallery, query, self._region) @ query / np.linalg.norm(query)

    def _first_pass(self) -> tuple[Floats, Floats]:
        """The box's bag, and each scan's best window for it."""
        if self._first is None:  # on Python 3.11 a cached_property would make all topics wait for one lock
            query = _bag(self._gallery, nearest(self._region.local, self._gallery.arrays["centres"]))
            self._first = query, _windows(self._gallery, query, self._region)
        return self._first


def _bag(gallery: Gallery, words: NDArray[Any]) -> Floats:
    shares = gallery.word_shares
    bag = np.sqrt(np.bincount(words.ravel(), minlength=len(shares))) * np.log1p(1 / shares)
    return bag / np.linalg.norm(bag)


def _windows(gallery: Gallery, query: Floats, region: Region) -> Floats:
    """[scan, word]: the bag of the window where the query's words are most overrepresented."""
    gains, bags = np.log1p(query**2 / np.square(query).sum() / gallery.word_shares), []
    for words in map(gallery.words, range(len(gallery.cases))):
        means = window_means(gains[words], region.size)
        first = np.unravel_index(means.argmax(), means.shape)
        bags.append(_bag(gallery, words[tuple(slice(at, at + n) for at, n in zip(first, region.size, strict=True))]))
    return np.array(bags)
