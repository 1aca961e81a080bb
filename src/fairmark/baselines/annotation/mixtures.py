"""Gaussian mixtures with diagonal covariances, and hierarchical EM (Vasconcelos and Lippman, 1999).

Ordinary EM is the case in which each of the components to be reduced is a point, and stands for one sample.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairmark.baselines.annotation.kernels import with_one
from fairmark.baselines.annotation.scaling import Array

ROUNDS = 20
_SETTLED = 1e-3  # the mean change in an item's log-likelihood, at which EM stops
_EMPTY = 1e-6  # of one item: less belongs to a component that is seeded again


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
        return cls(*(np.concatenate([vars(own)[name] for own in mixtures]) for name in vars(mixtures[0])))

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
    """At most so many components for these, and no more than there are different ones."""
    mixture, moments, before = _seeded(items, size, floor, random), items.moments(), np.inf
    for _ in range(ROUNDS):
        mixture, fits = em_step(items, moments, mixture, samples, floor)
        if abs(fits - before) < _SETTLED:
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
    """On different items at random, each as wide as all of them together, or as itself if it is more than a point."""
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
