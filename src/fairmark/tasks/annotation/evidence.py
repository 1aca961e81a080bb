"""The table `words.csv`, from which every metric follows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from fairmark.formats.collections.collection import Collection
from fairmark.tasks.annotation.entry import Answers


def words_table(algorithm: str, truth: Collection, answers: Sequence[Answers], *, every_score: bool) -> pl.DataFrame:
    """A row for each word that is true of an image, unjudged or given; and with `every_score`, that has a score."""
    keys, given, scores = (np.concatenate([vars(own)[name] for own in answers]) for name in ("keys", "given", "scores"))
    known = truth.image_of * len(truth.words) + truth.word_of
    rows = np.sort(np.concatenate([known, keys if every_score else keys[given]]), kind="stable")
    rows = rows[np.diff(rows, prepend=-1) > 0]
    places = rows.searchsorted(keys).clip(max=len(rows) - 1)
    kept = rows[places] == keys
    columns = {"truth": np.zeros(len(rows)), "given": np.zeros(len(rows), bool), "score": np.full(len(rows), np.nan)}
    columns["truth"][rows.searchsorted(known)] = truth.values
    columns["given"][places[kept]], columns["score"][places[kept]] = given[kept], scores[kept]
    images, words = np.divmod(rows, len(truth.words))
    return pl.DataFrame(columns, nan_to_null=True).select(
        algorithm=pl.lit(algorithm),
        case=pl.Series(truth.images, dtype=pl.String).gather(images),
        word=pl.Series(truth.words, dtype=pl.String).gather(words),
        truth=pl.col("truth") == 1,
        given="given",
        score="score",
    )
