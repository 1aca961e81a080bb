"""A custom model is a class with a method `fit(X, Y)`, or a function that returns such an object. `Y` is a matrix of 0
and 1, with a row for each image and a column for each word.

The scores come from the first of the methods `decision_function`, `predict_proba` and `predict` that the model has. The
model gets the features without scaling. It gets `random_state` if it takes that argument, and `groups` if its `fit`
takes that. A scikit-learn classifier that cannot predict several labels is fitted once for each word.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils import get_tags

from fairmark.baselines.annotation.annotator import Annotator, ScoredBatches
from fairmark.baselines.annotation.catalogue import parameter_names
from fairmark.baselines.annotation.tuning import Settings, combinations
from fairmark.core.arrays import Flags, Ints

ANSWERS = ("decision_function", "predict_proba", "predict")  # the first that it has


@dataclass(eq=False, repr=False)
class Adapter(Annotator):
    """`make` takes settings, and gives something with `fit(X, Y)` and one of the ANSWERS.

    Y is a matrix of 0 and 1, with a column for each word that some training image carries.
    """

    TO_LEARN = ("tuned",)
    tuned = None

    make: Callable[..., Any]
    fixed: Mapping[str, Any]
    tune: Mapping[str, Sequence[Any]]
    top: int | None = None
    random_state: int | None = 0

    def _read(self, given: Any, *, fitting: bool) -> Any:
        return given

    def _default_grid(self, images: int) -> Mapping[str, Sequence[Any]]:
        return {"tuned": combinations(self.tune)}

    def _held_out(self, prepared: Any, rows: Ints) -> Any:
        return prepared[rows] if isinstance(prepared, np.ndarray) else [prepared[row] for row in rows]

    def _learn(self, prepared: Any, rows: Ints, carried: Flags, settings: Settings) -> Any:
        model, seen = self.make(**deepcopy({**self.fixed, **settings["tuned"]})), np.flatnonzero(carried.any(axis=0))
        if type(model).__module__.startswith("sklearn.") and (tags := get_tags(model).classifier_tags):
            model = model if tags.multi_label else OneVsRestClassifier(model)
        takes_groups = self._groups is not None and "groups" in parameter_names(model.fit)
        extra = {"groups": self._groups[rows]} if takes_groups else {}
        model.fit(self._held_out(prepared, rows), carried[:, seen].astype(int), **extra)
        return model, seen, carried.shape[1]

    def _scores(self, learned: Any, images: Any, settings: Sequence[Settings]) -> ScoredBatches:
        model, seen, words = learned
        method = next((name for name in ANSWERS if hasattr(model, name)), ANSWERS[-1])
        answer = getattr(model, method)(images)
        if method == "predict_proba" and isinstance(answer, list) and np.ndim(answer[0]) == 2:
            answer = np.transpose([column[:, -1] for column in answer])  # scikit-learn gives an array for each word
        answer = np.asarray(answer.toarray() if sparse.issparse(answer) else answer)
        if answer.shape != (len(images), len(seen)) or answer.dtype.kind not in "biuf":
            raise ValueError(
                f"{method} gave {answer.dtype} of the shape {answer.shape}, "
                f"but a number is needed for each of {len(images)} images and {len(seen)} words"
            )
        if not (answer < np.inf).all():
            raise ValueError(f"{method} gave NaN or infinity")
        scores = np.full((len(images), words), -np.inf)
        is_flags = method == "predict" and np.isin(answer, (0, 1)).all()
        scores[:, seen] = np.where(answer == 1, 1, -np.inf) if is_flags else answer
        yield slice(None), 0, scores


def chosen_settings(model: Annotator) -> Settings:
    """The settings that `fit` chose."""
    if not isinstance(model, Adapter):
        return {name: value for name, value in model.settings_.items() if value is not None}
    inner = model._learned[0]
    return model.settings_["tuned"] | (chosen_settings(inner) if isinstance(inner, Annotator) else {})
