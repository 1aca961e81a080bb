"""Supervised multiclass labelling: for each word, a Gaussian mixture of regions with diagonal covariances.

One EM serves both levels. Ordinary EM is the case of hierarchical EM (Vasconcelos and Lippman, 1999) in which each
component to be reduced is a point that stands for one sample. scikit-learn's EM takes only points, and adds a constant
to the variances where SML needs a floor. The tests compare the two.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairmark.baselines.annotation.annotator import ScoredBatches
from fairmark.baselines.annotation.families import RegionModel
from fairmark.baselines.annotation.features import RegionBags
from fairmark.baselines.annotation.kernels import Densities, batches, log_sums, with_one
from fairmark.baselines.annotation.scaling import Array
from fairmark.baselines.annotation.tuning import Settings
from fairmark.core.arrays import Flags, Floats, Ints

ROUNDS = 20
_TOLERANCE = 1e-3  # the mean change in an item's log-likelihood, at which EM stops
_EMPTY = 1e-6  # of one item: less belongs to a component that is seeded again
_IMAGE_FLOOR = 1e-3


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: Array  # [component]
    means: Array  # [component, value]
    variances: Array

    @classmethod
    def of_points(cls, points: Array) -> Mixture:
        return cls(np.ones(len(points), points.dtype), points, np.zeros_like(points))

    @classmethod
    def pooled(cls, mixtures: Sequence[Mixture]) -> Mixture:
        """All their components, with the weights that each has in its own."""
        return cls(*(np.concatenate([vars(mixture)[name] for mixture in mixtures]) for name in vars(mixtures[0])))

    def moments(self) -> Array:
        """[component]: the expected x, x squared and 1."""
        return with_one(self.means, self.means**2 + self.variances)

    def log_normals(self) -> Array:
        """[component]: what multiplies x, x squared and 1 in the logarithm of its density."""
        constant = -0.5 * (self.means**2 / self.variances + np.log(2 * np.pi * self.variances)).sum(axis=1)
        return np.column_stack([self.means / self.variances, -0.5 / self.variances, constant])

    def coefficients(self) -> Array:
        """The same with the weights, for the density of the whole."""
        coefficients = self.log_normals()
        coefficients[:, -1] += np.log(self.weights)
        return coefficients


def reduced(items: Mixture, size: int, samples: float, floor: Array, random: np.random.Generator) -> Mixture:
    """Fit a mixture to the items. It has at most `size` components, and at most one for each distinct item."""
    mixture, moments, before = _seeded(items, size, floor, random), items.moments(), np.inf
    for _ in range(ROUNDS):
        mixture, fits = em_step(items, moments, mixture, samples, floor)
        if abs(fits - before) < _TOLERANCE:
            break
        before = fits
    return mixture


def em_step(items: Mixture, moments: Array, mixture: Mixture, samples: float, floor: Array) -> tuple[Mixture, float]:
    """The next mixture, and the mean log-likelihood of an item under this one.

    An item stands for `samples` times its weight of virtual samples. No variance falls below the floor, which is what
    lets identical regions through.
    """
    expected = mixture.log_normals() @ moments.T  # log Normal(m; mean, S) - trace(S^-1 the item's S) / 2
    shares = np.log(mixture.weights)[:, None] + samples * items.weights * expected
    peaks = shares.max(axis=0)
    shares = np.exp(np.maximum(shares - peaks, -60))  # any less would slow the processor, and count for nothing
    totals = shares.sum(axis=0)
    shares /= totals
    if len(empty := np.flatnonzero(shares.sum(axis=1) < _EMPTY)):  # each takes half of an item that is badly fitted
        worst = expected.max(axis=0).argsort(kind="stable")[: len(empty)]
        shares[:, worst] /= 2
        shares[empty, worst] = 0.5
    sums = (shares * items.weights) @ moments
    means, squares = np.split(sums[:, :-1] / sums[:, -1:], 2, axis=1)
    following = Mixture(shares.mean(axis=1), means, np.maximum(squares - means**2, floor))
    return following, float((peaks + np.log(totals)).mean())


def _seeded(items: Mixture, size: int, floor: Array, random: np.random.Generator) -> Mixture:
    """Start from distinct random items. Points get the variance of all items, and Gaussians keep theirs."""
    order, chosen = random.permutation(len(items.means)).tolist(), dict[bytes, int]()
    for item in order:
        chosen.setdefault(items.means[item].tobytes() + items.variances[item].tobytes(), item)
        if len(chosen) == size:
            break
    seeds = list(chosen.values())
    widths = items.variances[seeds] if items.variances.any() else np.tile(items.means.var(axis=0), (len(seeds), 1))
    return Mixture(
        np.full(len(seeds), 1 / len(seeds), items.means.dtype), items.means[seeds], np.maximum(widths, floor)
    )


@dataclass(frozen=True, eq=False)
class _Prepared:
    bags: RegionBags
    mixtures: Sequence[Mixture | None]  # None for an image without regions

    def only(self, rows: Ints) -> RegionBags:
        return self.bags.only(rows)


@dataclass(kw_only=True, eq=False, repr=False)
class SML(RegionModel):
    """Supervised multiclass labelling (Carneiro, Chan, Moreno and Vasconcelos, 2007).

    A Gaussian mixture is fitted to the regions of each training image. Hierarchical EM then reduces the mixtures of a
    word's images to one mixture for that word. The score of a word w is `log P(w)` plus the sum of `log p(x | w)` over
    the image's regions x.

    The model also works when many regions are identical. Variances have a lower bound, a mixture has no more components
    than there are different regions, and a component that loses all its regions is initialised again.

    Args:
        floor: The smallest variance in a word's mixture, as a share of the variance over all regions.
        samples: The number of virtual samples that represent an image in hierarchical EM.
        components: The most components in a word's mixture.
        image_components: The most components in an image's mixture. This setting cannot be tuned.
        regions: The most regions to keep of an image. They are chosen evenly, using the random seed. None or "all"
            keeps all.
    """

    TO_LEARN = ("floor", "samples", "components")

    floor: float | Sequence[float] | None = None
    samples: float | Sequence[float] | None = None
    components: int | Sequence[int] | None = None
    image_components: int = 8
    regions: int | str | None = 1024
    scaling: str | Sequence[str] = "standard"
    parts: Sequence[int] | None = None
    top: int | None = None
    held_out: int = 500
    n_jobs: int | None = None
    random_state: int | None = 0

    def _default_grid(self, images: int) -> Mapping[str, Sequence[Any]]:
        return {"floor": (0.03, 0.1, 0.3), "samples": (16,), "components": (64,)}

    def _floor(self, share: float) -> Array:
        scaler = self._template.scaler
        return (share * np.where(scaler.variances > 0, scaler.variances, 1)).astype(scaler.dtype)

    def _prepare(self, images: Any) -> _Prepared:
        bags = super()._prepare(images)
        floor = self._floor(_IMAGE_FLOOR)

        def mixture(image: int) -> Mixture | None:
            points, random = Mixture.of_points(bags[image]), np.random.default_rng(self.seed_)
            return reduced(points, self.image_components, 1, floor, random) if len(points.means) else None

        return _Prepared(bags, self._executor.map(mixture, range(len(bags))))

    def _learn(self, prepared: _Prepared, rows: Ints, carried: Flags, settings: Settings) -> tuple[list[Any], Floats]:
        floor = self._floor(settings["floor"])

        def density(word: int) -> Any:
            if not (members := [found for row in rows[carried[:, word]].tolist() if (found := prepared.mixtures[row])]):
                return ()
            random = np.random.default_rng(self.seed_)
            return reduced(
                Mixture.pooled(members), settings["components"], settings["samples"], floor, random
            ).coefficients()

        with np.errstate(divide="ignore"):
            return self._executor.map(density, range(carried.shape[1])), np.log(carried.mean(axis=0))

    def _scores(self, learned: Any, images: RegionBags, settings: Sequence[Settings]) -> ScoredBatches:
        densities, priors = learned
        words = Densities(np.array(list(map(len, densities))), densities.__getitem__)
        for rows in batches(images, len(priors)):
            powers = [with_one(regions := images[image], regions**2) for image in range(len(images))[rows]]
            yield rows, 0, priors + log_sums(powers, words, [1], self._executor)[0]
