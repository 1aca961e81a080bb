"""A support vector machine for each word, against all the images without it."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

from fairmark.baselines.annotation.annotator import ScoredBatches
from fairmark.baselines.annotation.families import WholeImageModel, row_batches
from fairmark.baselines.annotation.scaling import row_by_row
from fairmark.baselines.annotation.tuning import Settings
from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_KERNEL_IMAGES


@dataclass(frozen=True, eq=False)
class _Machines:
    weights: Floats  # [training image or value, word]
    offsets: Floats
    training: Floats | None = None  # None for the linear kernel
    gamma: float = 0.0


@dataclass(kw_only=True, eq=False, repr=False)
class SVM(WholeImageModel):
    """One support vector machine for each word, trained against all the images without that word.

    Args:
        C: The cost of a training image on the wrong side of the margin. With the linear kernel, the default values are
            0.1, 1 and 10.
        gamma: The factor in the kernel `exp(-gamma * squared distance)`.
        kernel: "rbf" or "linear". This setting cannot be tuned. "rbf" stores a matrix of all pairs of training images,
            so use "linear" for a very large collection.
        visual_words: The size of the codebook, if the features are regions.
    """

    TO_LEARN = ("gamma", "C")

    C: float | Sequence[float] | None = None
    gamma: float | Sequence[float] | None = None
    kernel: str = "rbf"
    visual_words: int = 256
    scaling: str | Sequence[str] = "standard"
    parts: Sequence[int] | None = None
    top: int | None = None
    held_out: int = 500
    n_jobs: int | None = None
    random_state: int | None = 0

    def _default_grid(self, images: int) -> Mapping[str, Sequence[Any]]:
        if self.kernel == "linear":
            return {"gamma": (None,), "C": (0.1, 1, 10)}
        return {"gamma": [gamma / self._scaler.spread for gamma in (0.5, 1, 2)], "C": (1, 10)}

    def _prepare(self, images: Any) -> Any:
        if self.kernel == "linear" and self.gamma is not None:
            raise InputError("The linear kernel has no gamma.", "Leave it out.")
        if self.kernel == "rbf" and len(images) > MAX_KERNEL_IMAGES:
            cause = f"The SVM is given {len(images):,} images, more than its kernel's limit of {MAX_KERNEL_IMAGES:,}."
            raise InputError(cause, "Set kernel to linear, or train on fewer images.")
        return super()._prepare(images)

    def _learn(self, prepared: Floats, rows: Ints, carried: Flags, settings: Settings) -> _Machines:
        training, is_linear = prepared[rows], self.kernel == "linear"
        inputs = training if is_linear else rbf_kernel(training, gamma=settings["gamma"])
        weights = np.zeros((inputs.shape[1], carried.shape[1]))
        offsets = np.ones(carried.shape[1])  # as it stays for a word that all images carry

        def fit(word: int) -> None:
            with config_context(assume_finite=True):
                if is_linear:  # the primal solver draws nothing at random, which liblinear's threads would share
                    machine = LinearSVC(C=settings["C"], dual=False).fit(inputs, carried[:, word])
                    weights[:, word] = machine.coef_[0]
                else:
                    machine = SVC(C=settings["C"], kernel="precomputed", random_state=0).fit(inputs, carried[:, word])
                    weights[machine.support_, word] = machine.dual_coef_[0]
            offsets[word] = machine.intercept_[0]

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._executor.map(fit, np.flatnonzero(carried.any(axis=0) & ~carried.all(axis=0)).tolist())
        return _Machines(weights, offsets) if is_linear else _Machines(weights, offsets, training, settings["gamma"])

    def _scores(self, learned: Any, images: Floats, settings: Sequence[Settings]) -> ScoredBatches:
        for rows in row_batches(len(images), sum(learned.weights.shape)):
            inputs = images[rows]
            if learned.training is not None:
                lengths = np.add.outer(np.square(inputs).sum(axis=1), np.square(learned.training).sum(axis=1))
                inputs = np.exp(learned.gamma * (2 * row_by_row(inputs, learned.training.T) - lengths))
            yield rows, 0, row_by_row(inputs, learned.weights) + learned.offsets
