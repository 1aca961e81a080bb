"""Supervised multiclass labelling: a density of regions for each word."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairmark.baselines.annotation.bags import Bags
from fairmark.baselines.annotation.kernels import Densities, batches, log_sums, with_one
from fairmark.baselines.annotation.mixtures import Mixture, reduced
from fairmark.baselines.annotation.regions import OfRegions
from fairmark.baselines.annotation.scaling import Array
from fairmark.baselines.annotation.tuning import Settings
from fairmark.core.arrays import Flags, Floats, Ints

_IMAGE_FLOOR = 1e-3


@dataclass(frozen=True, eq=False)
class _Study:
    bags: Bags
    mixtures: Sequence[Mixture | None]  # None for an image without regions

    def only(self, rows: Ints) -> Bags:
        return self.bags.only(rows)


class SML(OfRegions):
    """Supervised multiclass labelling (Carneiro, Chan, Moreno and Vasconcelos, 2007).

    Each image gets a Gaussian mixture, and hierarchical EM reduces those of a word's images to one.
    score(w) = log P(w) + the sum over the image's regions x of log p(x | w).

    Args:
        floor: No variance of a word's mixture is less than this share of the variance over all regions.
        samples: The virtual samples that stand for an image in hierarchical EM.
        components: Of a word's mixture, at most.
        image_components: Of an image's.
        regions: An image is thinned to so many. None or "all" keeps all.
    """

    TO_LEARN = ("floor", "samples", "components")

    def __init__(
        self,
        *,
        floor: float | Sequence[float] | None = None,
        samples: float | Sequence[float] | None = None,
        components: int | Sequence[int] | None = None,
        image_components: int = 8,
        regions: int | str | None = 1024,
        scaling: str | Sequence[str] = "standard",
        parts: Sequence[int] | None = None,
        top: int | None = None,
        held_out: int = 500,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.floor = floor
        self.samples = samples
        self.components = components
        self.image_components = image_components
        self.regions = regions
        self.scaling = scaling
        self.parts = parts
        self.top = top
        self.held_out = held_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _usual(self, images: int) -> Mapping[str, Sequence[Any]]:
        return {"floor": (0.03, 0.1, 0.3), "samples": (16,), "components": (64,)}

    def _floor(self, share: float) -> Array:
        scaler = self._pattern.scaler
        return (share * np.where(scaler.variances > 0, scaler.variances, 1)).astype(scaler.dtype)

    def _study(self, images: Any) -> _Study:
        bags = super()._study(images)
        floor = self._floor(_IMAGE_FLOOR)

        def mixture(image: int) -> Mixture | None:
            points, random = Mixture.of_points(bags[image]), np.random.default_rng(self.seed_)
            return reduced(points, self.image_components, 1, floor, random) if len(points.means) else None

        return _Study(bags, self._workers.map(mixture, range(len(bags))))

    def _learn(self, study: _Study, rows: Ints, carried: Flags, settings: Settings) -> tuple[list[Any], Floats]:
        floor = self._floor(settings["floor"])

        def density(word: int) -> Any:
            if not (own := [found for row in rows[carried[:, word]].tolist() if (found := study.mixtures[row])]):
                return ()
            random = np.random.default_rng(self.seed_)
            return reduced(
                Mixture.pooled(own), settings["components"], settings["samples"], floor, random
            ).coefficients()

        with np.errstate(divide="ignore"):
            return self._workers.map(density, range(carried.shape[1])), np.log(carried.mean(axis=0))

    def _scores(self, learned: Any, images: Bags, settings: Sequence[Settings]) -> Iterator[tuple[slice, int, Floats]]:
        densities, priors = learned
        words = Densities(np.array(list(map(len, densities))), densities.__getitem__)
        for rows in batches(images, len(priors)):
            powers = [with_one(regions := images[image], regions**2) for image in range(len(images))[rows]]
            yield rows, 0, priors + log_sums(powers, words, [1], self._workers)[0]
