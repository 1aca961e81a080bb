"""Every model accepts every descriptor. `mbrm`, `crm` and `sml` work on the regions of an image, and treat a descriptor
of the whole image as one region. `svm`, `jec` and `2pknn` work on one vector for each image. If they are given regions,
they count them into a k-means bag of visual words, and use the square root of each visual word's share.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairmark.baselines.annotation.annotator import Annotator
from fairmark.baselines.annotation.features import RegionBags, thinned
from fairmark.baselines.annotation.scaling import Array, Scaler
from fairmark.baselines.descriptors.codebook import learn_centres, nearest_centres
from fairmark.core.arrays import Floats, Ints
from fairmark.parallel.executor import Executor

_REGIONS_A_WORD = 100  # that k-means is given
_BATCH_VALUES = 4_000_000


class RegionModel(Annotator):
    regions: int | str | None
    scaling: Any
    parts: Any

    def _prepare(self, images: Any) -> Any:
        most = None if self.regions in (None, "all") else int(self.regions or 0)
        bags = RegionBags.fitted(images, most, self.seed_, self.scaling, self.parts)
        self._template = bags.only(())
        return bags

    def _transform(self, images: Any) -> RegionBags:
        return self._template.like(images)

    def _held_out(self, prepared: Any, rows: Ints) -> Any:
        return prepared.only(rows)


@dataclass(frozen=True, eq=False)
class Codebook:
    template: RegionBags
    centres: Array

    @classmethod
    def fitted(cls, images: Any, size: int, scaling: Any, parts: Any, seed: int) -> Codebook:
        random, wanted = np.random.default_rng(seed), _REGIONS_A_WORD * size
        some = [image for image in images if len(image)]
        some = [some[place] for place in np.sort(random.permutation(len(some))[:wanted])]
        each = -(-wanted // len(some))
        sample = np.concatenate([thinned(rows, each, seed + place) for place, rows in enumerate(some)])
        bags = RegionBags.fitted([sample], None, seed, scaling, parts)
        return cls(bags.only(()), learn_centres(bags[0], size, seed))

    def histograms(self, images: Any, executor: Executor) -> Floats:
        """The share of each image's regions that lie nearest to each centre."""
        bags = self.template.like(images)

        def shares(image: int) -> Floats:
            nearest = nearest_centres(bags[image], self.centres)
            return np.bincount(nearest, minlength=len(self.centres)) / max(1, len(nearest))

        return np.array(executor.map(shares, range(len(bags))))


class WholeImageModel(Annotator):
    """Given regions, it first counts them into a bag of visual words."""

    visual_words: int
    scaling: Any
    parts: Any

    def _prepare(self, images: Any) -> Any:
        scaling, parts, self._codebook = self.scaling, self.parts, None
        if self.has_regions_:
            self._codebook = Codebook.fitted(images, self.visual_words, scaling, parts, self.seed_)
            images, scaling, parts = self._codebook.histograms(images, self._executor), "root", None
        self._scaler = Scaler.fitted([images], scaling, parts, images.shape[1], float)
        return self._scaler(images)

    def _transform(self, images: Any) -> Floats:
        return self._scaler(self._codebook.histograms(images, self._executor) if self._codebook else images)


def row_batches(images: int, results: int) -> list[slice]:
    """Batches that bound the memory, when each image gives `results` values."""
    step = max(1, _BATCH_VALUES // results)
    return [slice(start, start + step) for start in range(0, images, step)]
