"""What the models of whole images share. Given regions, they first count them into a bag of visual words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairmark.baselines.annotation.annotator import Annotator
from fairmark.baselines.annotation.bags import Bags
from fairmark.baselines.annotation.features import read_features
from fairmark.baselines.annotation.scaling import Array, Scaler
from fairmark.core.arrays import Floats
from fairmark.core.parallel import Workers
from fairmark.descriptors.codebook import learn_centres, nearest_centres
from fairmark.descriptors.thinning import thinned

_REGIONS_A_WORD = 100  # that k-means is given
_BATCH_VALUES = 4_000_000


@dataclass(frozen=True, eq=False)
class Codebook:
    pattern: Bags
    centres: Array

    @classmethod
    def fitted(cls, images: Any, size: int, scaling: Any, parts: Any, seed: int) -> Codebook:
        random, wanted = np.random.default_rng(seed), _REGIONS_A_WORD * size
        some = [image for image in images if len(image)]
        some = [some[place] for place in np.sort(random.permutation(len(some))[:wanted])]
        sample = np.concatenate([thinned(own, -(-wanted // len(some)), seed + place) for place, own in enumerate(some)])
        bags = Bags.fitted([sample], None, seed, scaling, parts)
        return cls(bags.only(()), learn_centres(bags[0], size, seed))

    def histograms(self, images: Any, workers: Workers) -> Floats:
        """The share of each image's regions that lie nearest to each centre."""
        bags = self.pattern.like(images)

        def shares(image: int) -> Floats:
            nearest = nearest_centres(bags[image], self.centres)
            return np.bincount(nearest, minlength=len(self.centres)) / max(1, len(nearest))

        return np.array(workers.map(shares, range(len(bags))))


class OfWholes(Annotator):
    visual_words: int
    scaling: Any
    parts: Any

    def _read(self, given: Any, *, fitting: bool) -> Any:
        return read_features(self, given, fitting=fitting)

    def _study(self, images: Any) -> Any:
        scaling, parts, self._codebook = self.scaling, self.parts, None
        if self.has_regions_:
            self._codebook = Codebook.fitted(images, self.visual_words, scaling, parts, self.seed_)
            images, scaling, parts = self._codebook.histograms(images, self._workers), "root", None
        self._scaler = Scaler.fitted([images], scaling, parts, images.shape[1], float)
        return self._scaler(images)

    def _transform(self, images: Any) -> Floats:
        return self._scaler(self._codebook.histograms(images, self._workers) if self._codebook else images)


def row_batches(images: int, results: int) -> list[slice]:
    """Of bounded memory, if each image has so many results."""
    step = max(1, _BATCH_VALUES // results)
    return [slice(start, start + step) for start in range(0, images, step)]
