"""The row `(commonest words)` is a guess that never looks at an image. It gives every image the most common words, as
many as --top allows. It is not ranked.

The most common words are counted in the training split. Without a training split, they are counted in the images that
are not scored. They are counted in the scored images if there are no others, or if `fairmark rank` has joined or
filtered results that have no training split.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fairmark.core.arrays import ranges
from fairmark.core.errors import count
from fairmark.core.metric import Metric
from fairmark.core.scores import Scores
from fairmark.core.status import Status
from fairmark.tasks.annotation.evidence import WORDS, main_rows, scored_by

GUESS = "(commonest words)"


def popularity_of(scores: Scores) -> tuple[Mapping[str, int], str]:
    """Each word's count, and where it was counted. Joined or filtered results are recounted, unless it was training."""
    if scores.options["popular_for"] in (None, len(scores.cases)):
        return scores.options["popularity"], scores.options["popular_in"]
    counts = main_rows(scores).filter("truth").unique(["case", "word"])["word"].value_counts()
    return dict(counts.rows()), f"the {count(len(scores.cases), 'scored image')}"


def commonest(scores: Scores) -> list[str]:
    """Ties are ordered by name."""
    popularity = popularity_of(scores)[0]
    return sorted(popularity, key=lambda word: (-popularity[word], word))


def guessed(scores: Scores, metrics: Sequence[Metric]) -> Scores:
    table, words = main_rows(scores), pl.Series("word", commonest(scores))
    truth = table.filter(pl.col("truth").fill_null(True)).select("case", "word", "truth").unique(["case", "word"])
    cases = pl.Series("case", scores.cases)
    true = cases.replace_strict(dict(truth.group_by("case").agg(pl.col("truth").sum()).rows()), default=0).to_numpy()
    top = scores.options["guessed"]
    places = np.minimum(true if top == "true" else np.full(len(cases), top), len(words)).astype(int)
    given = pl.DataFrame([cases.gather(np.arange(len(cases)).repeat(places)), words.gather(ranges(0 * places, places))])
    joined = truth.with_columns(known=True).join(
        given.with_columns(given=True), ["case", "word"], "full", coalesce=True
    )
    evidence = joined.with_columns(
        pl.col("given").fill_null(False),
        algorithm=pl.lit(GUESS),
        truth=pl.when(pl.col("known")).then("truth").otherwise(False),
        score=pl.lit(None, pl.Float64),
    )
    statuses = np.full((1, len(cases), 1, 1), Status.OK, np.uint8)
    return scored_by(
        replace(scores, algorithms=(GUESS,), statuses=statuses, strata={}, evidence={WORDS: evidence}), metrics
    )


def sentence(scores: Scores) -> str:
    top, words = scores.options["guessed"], commonest(scores)
    which = "as many as it truly has" if top == "true" else ", ".join(words[: min(top, 10)]) + " and more" * (top > 10)
    return f"{GUESS}: a guess that gives every image the commonest words of {popularity_of(scores)[1]}: {which}."
