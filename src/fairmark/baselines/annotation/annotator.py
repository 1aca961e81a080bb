"""What all annotation models share: scikit-learn's conventions, and tuning inside `fit`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from fairmark.baselines.annotation.features import read_features
from fairmark.baselines.annotation.tuning import (
    Settings,
    WordCounts,
    check_settings,
    combinations,
    held_out_parts,
    is_several,
)
from fairmark.baselines.annotation.words import Words
from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.errors import InputError, InputWarning, Problem
from fairmark.parallel.executor import Executor, all_cores
from fairmark.tasks.annotation.cut import usual_top

ScoredBatches = Iterator[tuple[slice, int, Floats]]  # the images, the number of a setting, and scores[image, word]

REVISION = 2  # raise it with any change to a score, so that no experiment resumes from the old one
_UNTUNED = "Give each setting one value, add images, or make sure that words occur in several groups."


class Annotator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The models follow scikit-learn's conventions, so `clone`, pipelines and `cross_val_score` work with them. If `y`
    holds lists of words, give `cross_val_score` the argument `cv=KFold()`.

    A word that no training image carries is never given. A word that was not judged for a training image counts as
    absent. An image's scores never depend on the other images that are annotated, not even in their rounding.

    Regions in float32 are processed in float32, which is faster and is what the commands use. Whole images, and regions
    in float64, are processed in float64.

    Args:
        scaling: How the features are scaled. The commands choose it by the descriptor. A class cannot know its
            descriptor, so in Python you must pass it to get the same result.
        parts: The length of each descriptor, if `X` joins several. `scaling` can then be a list with a value for each.
        top: The number of words that an image is given, like --top. None means 5, or 1 if no image carries several
            words.
        held_out: The number of training images on which each value is tried during tuning.
        n_jobs: The number of threads, like --jobs. None means one.
        random_state: The random seed, like --seed. The same seed and data give the same scores with any number of
            threads.

    Attributes:
        classes_: The words, in the order of the columns of `decision_function`.
        settings_: The settings that `fit` chose.
        trials_: Every combination of settings that was tried, with its `f1`.
    """

    # A setting in `TO_LEARN` or `TO_SCORE` may be one value, a list to choose from, or None for the default list. Those
    # in `TO_SCORE` are tried without learning again.

    TO_LEARN: ClassVar[tuple[str, ...]] = ()
    TO_SCORE: ClassVar[tuple[str, ...]] = ()

    top: int | None = None
    held_out: int = 500
    n_jobs: int | None = None
    random_state: int | None = 0

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:  # noqa: N803
        """Tune the settings that have several values, and then learn from all the images.

        Args:
            X: A matrix with a row for each image, or a list with a matrix of regions for each image.
            y: One word for each image, a list of words for each image, or a matrix of 0 and 1 with a column for each
                word.
            groups: The source of each image, such as a patient. Tuning then holds out whole groups.
        """
        check_settings(type(self).__name__, self.get_params(deep=False), (*self.TO_LEARN, *self.TO_SCORE))
        if hasattr(self, "settings_"):  # a failed fit must not leave the model looking fitted
            delattr(self, "settings_")
        self.seed_ = int(np.random.SeedSequence(self.random_state).entropy) % 2**63  # type: ignore[arg-type]
        images = self._read(X, fitting=True)
        self._words = words = Words.of(y)
        for name, given in (("y", words.carried), ("groups", groups)):
            if given is not None and len(given) != len(images):
                raise InputError(f"X has {len(images):,} images, and {name} has {len(given):,}.", "Give one for each.")
        if not words.carried.any():
            raise InputError("No training image has a word.", "Check the labels and the vocabulary.")
        self.classes_ = words.names
        self._groups: Any = None if groups is None else np.asarray(groups)
        self.top_ = 1 if words.form == "one" else self.top or usual_top(int(words.carried.sum(axis=1).max()))
        with _one_thread():
            prepared = self._prepare(images)
            settings, self.trials_ = self._tune(prepared)
            chosen = {name: settings[name] for name in self.TO_LEARN}
            self._learned = self._learn(prepared, np.arange(len(images)), words.carried, chosen)
        self.settings_ = settings
        return self

    def decision_function(self, X: Any) -> Floats:  # noqa: N803
        """Return a score for each image (row) and word (column). A higher score means a likelier word.

        As in scikit-learn, a problem with two classes gives one number for each image: the score of the second class
        minus the score of the first.
        """
        scores = self._word_scores(X)
        return scores[:, 1] - scores[:, 0] if self._words.form == "one" and scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> Any:  # noqa: N803
        """Return each image's `top` highest-scored words, in the same form as the `y` that `fit` was given.

        If that `y` had one word for each image, so does the result.
        """
        scores = self._word_scores(X)
        return self._words.in_form(scores, self.top_)

    def score(self, X: Any, y: Any) -> float:  # noqa: N803
        """Return the metric `f1`, which is also the metric that tuning maximises."""
        scores, truth = self._word_scores(X), Words.of(y)
        is_matrix = self._words.form == "matrix"
        fits = truth.carried.shape == scores.shape if is_matrix else len(truth.carried) == len(scores)
        if (truth.form == "matrix") != is_matrix or not fits:
            raise InputError(
                "y does not match X, or the words that were learned.", "Give y in the same form as for fit."
            )
        names = np.union1d(self.classes_, truth.names)
        spread, carried = np.full((len(scores), len(names)), -np.inf), np.zeros((len(scores), len(names)), bool)
        spread[:, names.searchsorted(self.classes_)] = scores
        carried[:, names.searchsorted(truth.names)] = truth.carried
        word_counts = WordCounts(1, len(names), self.top_)
        word_counts.add(0, spread, carried)
        return float(word_counts.f1()[0])

    def _word_scores(self, given: Any) -> Floats:
        check_is_fitted(self, "settings_")
        chosen = [{name: self.settings_[name] for name in self.TO_SCORE}]
        with _one_thread():
            images = self._transform(self._read(given, fitting=False))
            scores = np.concatenate([scores for _, _, scores in self._scores(self._learned, images, chosen)])
        return _of_known_words(scores, self._words.carried)

    def _tune(self, prepared: Any) -> tuple[Settings, list[Settings]]:
        """The best settings, the first of equals; and all that were tried, each with its `f1`."""
        carried, usual = self._words.carried, self._default_grid(len(self._words.carried))
        to_learn, to_score = (
            combinations({name: _candidates(getattr(self, name), usual.get(name, ())) for name in names})
            for names in (self.TO_LEARN, self.TO_SCORE)
        )
        every = [first | second for first in to_learn for second in to_score]
        if len(every) == 1:
            return every[0], []
        word_counts = WordCounts(len(every), carried.shape[1], self.top_)
        for rest, tried in held_out_parts(len(carried), self.held_out, self._groups, self.seed_):
            images = self._held_out(prepared, tried)
            for place, settings in enumerate(to_learn if carried[rest].any() else ()):
                learned = self._learn(prepared, rest, carried[rest], settings)
                for rows, setting, scores in self._scores(learned, images, to_score):
                    word_counts.add(
                        place * len(to_score) + setting, _of_known_words(scores, carried[rest]), carried[tried[rows]]
                    )
        merits = word_counts.f1()
        if not merits.any():
            cause = "No setting finds a word of the held-out images, so the middle values are used untuned."
            warnings.warn(InputWarning(Problem("warning", cause, _UNTUNED)), stacklevel=3)
        best = int(merits.argmax()) if merits.any() else len(every) // 2
        return every[best], [settings | {"f1": float(merit)} for settings, merit in zip(every, merits, strict=True)]

    @property
    def _executor(self) -> Executor:
        jobs = self.n_jobs or 1
        return Executor(jobs if jobs > 0 else max(1, all_cores() + 1 + jobs))

    def _read(self, given: Any, *, fitting: bool) -> Any:
        """Check X, and return it in the form that `_prepare` and `_transform` take."""
        return read_features(self, given, fitting=fitting)

    def _prepare(self, images: Any) -> Any:
        """Learn what needs no words, such as scalers. This runs once per fit."""
        return images

    def _transform(self, images: Any) -> Any:
        """New images, as `_scores` takes them."""
        return images

    def _held_out(self, prepared: Any, rows: Ints) -> Any:
        """Some training images, as `_scores` takes them."""
        return prepared[rows]

    def _default_grid(self, images: int) -> Mapping[str, Sequence[Any]]:
        return {}

    def _learn(self, prepared: Any, rows: Ints, carried: Flags, settings: Settings) -> Any:
        raise NotImplementedError

    def _scores(self, learned: Any, images: Any, settings: Sequence[Settings]) -> ScoredBatches:
        """Score the images under each of the settings, batch by batch and in order."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags


def _of_known_words(scores: Floats, carried: Flags) -> Floats:
    """A word that no training image carries is never given."""
    if np.isnan(scores).any():
        raise InputError("The scores overflow.", "Give less extreme settings, or features without huge values.")
    return np.where(carried.any(axis=0), scores, -np.inf)


def _candidates(given: Any, usual: Sequence[Any]) -> Sequence[Any]:
    return usual if given is None else list(given) if is_several(given) else [given]


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def _one_thread() -> AbstractContextManager[Any]:
    """A library's threaded sums round differently for each number of threads. Our own `n_jobs` does not."""
    return _thread_pools().limit(limits=1)
