"""How a submission is read depends on the whole truth, so folds join only if each was read as the whole would be."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from fairmark.core.arrays import Ints
from fairmark.core.errors import InputError, some
from fairmark.core.scores import Scores
from fairmark.tasks.annotation.collections.binary import midpoint
from fairmark.tasks.annotation.deciding import MIDPOINT, OTHER_WORDS
from fairmark.tasks.annotation.evidence import WORDS
from fairmark.tasks.annotation.truth import are_two_classes
from fairmark.tasks.folds import AT_ONCE, Folds, own_rows

_SAME_WORDS = "Score each with the same --vocabulary, or score all the images in one call."


def check_folds(results: Sequence[Scores], folds: Folds) -> None:
    for algorithm, places in folds.items():
        parts = [results[place] for place in places]
        vocabularies = [set(scores.options["popularity"]) for scores in parts]
        if uneven := sorted(set.union(*vocabularies) - set.intersection(*vocabularies)):
            cause = f"Some of their vocabularies lack {some(uneven, 3)}, so false answers of those did not count."
            raise InputError(cause, _SAME_WORDS)
        tables = [own_rows(scores, WORDS, algorithm) for scores in parts]
        counts = [_true_counts(scores, rows) for scores, rows in zip(parts, tables, strict=True)]
        _check_classes(algorithm, parts, tables, counts)
        if any(scores.options.get(MIDPOINT) for scores in parts):
            _check_scale(algorithm, tables)


def _true_counts(scores: Scores, rows: pl.DataFrame) -> Ints:
    """[image], in any order."""
    counts = rows.filter("truth").group_by("case").len()["len"].to_numpy().astype(int)
    return np.append(counts, np.zeros(len(scores.cases) - len(counts), int))


def _check_classes(
    algorithm: str, parts: Sequence[Scores], tables: Sequence[pl.DataFrame], counts: Sequence[Ints]
) -> None:
    words, whole = list(parts[0].options["popularity"]), np.concatenate(counts)
    if any(are_two_classes(words, own) for own in counts) and any(
        own.any() and not are_two_classes(words, own) for own in counts
    ):
        raise InputError("Only some of them are two-class problems, with every image of one of two classes.", AT_ONCE)
    if not (whole == 1).all():
        for scores, rows, own in zip(parts, tables, counts, strict=True):
            may_compete = (own == 1).all() and scores.options["vocabulary_size"] is None
            # An earlier release did not store whether it happened.
            if may_compete and scores.options.get(OTHER_WORDS, True) and rows["score"].is_not_null().any():
                raise InputError(
                    f"Every image carries exactly one word in only some of them. "
                    f"In those, a word of {algorithm} that the "
                    "truth lacks is a wrong answer, and elsewhere it is ignored.",
                    _SAME_WORDS,
                )


def _check_scale(algorithm: str, tables: Sequence[pl.DataFrame]) -> None:
    scores = [rows["score"].drop_nulls().to_numpy() for rows in tables]
    if len({midpoint(own) for own in scores if len(own)}) > 1:
        raise InputError(
            f"The scores of {algorithm} look like probabilities or logits in one of them, and not in another.",
            "Score each with the same --threshold.",
        )
