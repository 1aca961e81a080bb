"""The words of images, in each form that `fit` takes and `predict` gives back."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from fairmark.core.arrays import Flags, Floats
from fairmark.core.errors import InputError

_FORMS = "Give a word for each image, a list of words for each, or a matrix of 0 and 1 with a column for each word."
_FLAGS = dict.fromkeys(["1", "1.0", "true"], 1) | dict.fromkeys(["0", "0.0", "false", "nan", "none", "<na>"], 0)


@dataclass(frozen=True, eq=False)
class Words:
    form: Literal["one", "lists", "matrix"]
    names: NDArray[Any]
    carried: Flags  # [image, word]

    @classmethod
    def of(cls, given: Any) -> Words:
        if given is None:
            raise InputError("fit requires y to be passed, but the target y is None.", _FORMS)
        given = given.toarray() if sparse.issparse(given) else given
        rows = np.asarray(given) if hasattr(given, "__array__") else list(given)
        if not len(rows):
            raise InputError("There is no image to learn from.", "Give one or more.")
        if isinstance(rows[0], Collection) and not isinstance(rows[0], str | bytes):
            if (matrix := _matrix(rows)) is not None:
                return cls("matrix", np.arange(matrix.shape[1]), matrix)
            if not (isinstance(rows, np.ndarray) and rows.shape[1:] == (1,)):
                return cls._listed(rows)
        labels = column_or_1d(rows, warn=True)
        check_classification_targets(labels)
        names, places = np.unique(labels, return_inverse=True)
        return cls("one", names, places[:, None] == np.arange(len(names)))

    @classmethod
    def _listed(cls, rows: Any) -> Words:
        if any(isinstance(row, str) or not isinstance(row, Collection) for row in rows):
            raise InputError(
                "Some images have a list of words, and others have a single word that is not in a list.", _FORMS
            )
        every = {word for row in rows for word in row}
        if not (all(isinstance(word, str) for word in every) or all(isinstance(word, Integral) for word in every)):
            raise InputError("The labels hold fractions, blanks, or both text and numbers.", _FORMS)
        # A matrix of -1 and 1, or of yes and no, would pass for lists of two words, which any model finds.
        if len({len(row) for row in rows}) == 1 and (len(every) < len(rows[0]) or every == {-1, 1}):
            raise InputError("The matrix of labels holds values other than 0 and 1.", _FORMS)
        names = sorted(every)
        places, carried = {word: place for place, word in enumerate(names)}, np.zeros((len(rows), len(names)), bool)
        for image, row in enumerate(rows):
            carried[image, [places[word] for word in row]] = True
        return cls("lists", np.array(names), carried)

    def in_form(self, scores: Floats, top: int) -> Any:
        """The highest-scored words. A list has the best first."""
        if self.form == "one":
            return self.names[scores.argmax(axis=1)]
        given = highest(scores, top)
        if self.form == "matrix":
            return given.astype(int)
        order = (-scores).argsort(axis=1, kind="stable")[:, :top]
        return [self.names[words[is_given[words]]].tolist() for words, is_given in zip(order, given, strict=True)]


def _matrix(rows: Any) -> Flags | None:
    """NaN, for a word that nobody has judged, counts as no."""
    if isinstance(rows[0], set | frozenset):
        return None
    try:
        matrix = np.asarray(rows)
        if matrix.dtype.kind not in "biuf":  # as from a data frame of mixed or nullable columns
            matrix = np.vectorize(lambda cell: _FLAGS.get(str(cell).casefold(), 2), [float])(matrix)
    except ValueError:  # the rows differ in length
        return None
    return matrix == 1 if matrix.ndim == 2 and np.isin(np.nan_to_num(matrix), (0, 1)).all() else None


def highest(scores: Floats, top: int) -> Flags:
    """Along the last axis. Of tied words the first wins, as in scoring; one that scores -inf is never given."""
    given = np.zeros(scores.shape, bool)
    np.put_along_axis(given, (-scores).argsort(axis=-1, kind="stable")[..., :top], True, axis=-1)
    return given & (scores > -np.inf)
