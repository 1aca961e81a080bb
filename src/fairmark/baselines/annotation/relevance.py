"""The relevance models: an image takes the words of the training images that are likeliest to have made its regions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from fairmark.baselines.annotation.annotator import ScoredBatches
from fairmark.baselines.annotation.families import RegionModel
from fairmark.baselines.annotation.features import RegionBags
from fairmark.baselines.annotation.kernels import batches, kernel_likelihoods
from fairmark.baselines.annotation.race import FEW_REGIONS, raced_likelihoods
from fairmark.baselines.annotation.tuning import Settings
from fairmark.core.arrays import Flags, Floats, Ints

_BETAS = (0.01, 0.03, 0.1, 0.3, 1)


@dataclass(kw_only=True, eq=False, repr=False)
class _RelevanceModel(RegionModel):
    """score(w) = the sum over training images J of P(J | image) P(w | J)."""

    TO_SCORE = ("beta", "mu")

    beta: float | Sequence[float] | None = None
    mu: float | Sequence[float] | None = None
    regions: int | str | None = None
    exhaustive: bool = False
    scaling: str | Sequence[str] = "standard"
    parts: Sequence[int] | None = None
    top: int | None = None
    held_out: int = 500
    n_jobs: int | None = None
    random_state: int | None = 0

    def _default_grid(self, images: int) -> Mapping[str, Sequence[Any]]:
        return {"beta": [beta * self._template.scaler.spread for beta in _BETAS], "mu": self._default_mus(images)}

    def _learn(self, prepared: RegionBags, rows: Ints, carried: Flags, settings: Settings) -> Any:
        return prepared.only(rows), sparse.csr_array(carried, dtype=float)

    def _scores(self, learned: Any, images: RegionBags, settings: Sequence[Settings]) -> ScoredBatches:
        training, carried = learned
        betas = list(dict.fromkeys(setting["beta"] for setting in settings))
        for rows in batches(images, (4 * len(betas) + 3) * len(training) + carried.shape[1]):
            batch = images.only(range(len(images))[rows])
            by_beta = self._likelihoods(batch, training, betas)
            for beta, likelihoods in zip(betas, by_beta, strict=True):
                likelihoods[np.isneginf(likelihoods).all(axis=1)] = 0  # no training image has a region
                posterior = softmax(likelihoods, axis=1)
                for place, setting in enumerate(settings):
                    if setting["beta"] == beta:
                        yield rows, place, self._expected(posterior, carried, setting["mu"])

    def _likelihoods(self, images: RegionBags, training: RegionBags, betas: Sequence[float]) -> Floats:
        found = np.empty((len(betas), len(images), len(training)))
        is_raced = (images.sizes() > FEW_REGIONS) & (not self.exhaustive)
        for method, chosen in ((raced_likelihoods, is_raced), (kernel_likelihoods, ~is_raced)):
            if chosen.any():
                found[:, chosen] = method(images.only(np.flatnonzero(chosen)), training, betas, self._executor)
        return found

    def _default_mus(self, images: int) -> Sequence[float]:
        raise NotImplementedError

    def _expected(self, posterior: Floats, carried: Any, mu: float) -> Floats:
        raise NotImplementedError


class MBRM(_RelevanceModel):
    """The multiple Bernoulli relevance model (Feng, Manmatha and Lavrenko, 2004).

    The score of a word w is the sum, over the training images J, of `P(J | image) P(w | J)`. The posterior of J is
    proportional to a product over the new image's regions. Each factor is the mean kernel between that region and the
    regions of J.

    `P(w | J) = (mu [J carries w] + N_w) / (mu + N)`, where `N_w` of the `N` training images carry w.

    Args:
        beta: The width of the kernel between two regions, `exp(-squared distance / beta)`.
        mu: The weight of a training image's own words. The default values are multiplied by `N`. If `mu` is far below
            the `N_w` of the most common word, the model gives only common words.
        regions: The most regions to keep of an image. They are chosen evenly, using the random seed. None or "all"
            keeps all. Keeping fewer costs accuracy.
        exhaustive: If true, compare each image in full with every training image, without successive halving.
    """

    def _default_mus(self, images: int) -> Sequence[float]:
        return [images * times for times in (0.125, 0.5, 2, 10, 1e3, 1e6, 1e9)]

    def _expected(self, posterior: Floats, carried: Any, mu: float) -> Floats:
        return (mu * (posterior @ carried) + carried.sum(axis=0)) / (mu + carried.shape[0])


class CRM(_RelevanceModel):
    """The continuous-space relevance model (Lavrenko, Manmatha and Jeon, 2003).

    It is the same as MBRM, except that `P(w | J) = (mu p_w + [J carries w]) / (mu + the number of words of J)`. Here
    `p_w` is the share of w among all the words of the training images.

    Args:
        beta: As for MBRM.
        mu: The weight of the words' overall frequencies. Unlike in MBRM, a large value favours common words.
        regions: As for MBRM.
        exhaustive: As for MBRM.
    """

    def _default_mus(self, images: int) -> Sequence[float]:
        return (10, 3, 1, 0.1, 1e-3, 1e-6, 1e-9)

    def _expected(self, posterior: Floats, carried: Any, mu: float) -> Floats:
        weights = posterior / (mu + carried.sum(axis=1))
        return weights @ carried + mu * np.outer(weights.sum(axis=1), carried.sum(axis=0) / carried.sum())
