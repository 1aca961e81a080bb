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
    known = truth.keys
    if answers[1:] or not every_score:
        kept = np.flatnonzero(given | np.isin(keys, known) | every_score)
        kept = kept[keys[kept].argsort(kind="stable")]
        keys, given, scores = keys[kept], given[kept], scores[kept]
    places = keys.searchsorted(known)
    new = np.append(keys, -1)[places] != known
    rows, given, scores = (
        np.insert(own, places[new], fill) for own, fill in ((keys, known[new]), (given, False), (scores, np.nan))
    )
    columns = {"truth": np.zeros(len(rows), np.float32), "given": given, "score": scores}
    columns["truth"][rows.searchsorted(known)] = truth.values
    images, words = np.divmod(rows, len(truth.words))
    return pl.DataFrame(columns, nan_to_null=True).select(
        algorithm=pl.lit(algorithm),
        case=pl.Series(truth.images, dtype=pl.String).gather(images),
        word=pl.Series(truth.words, dtype=pl.String).gather(words),
        truth=pl.col("truth") == 1,
        given="given",
        score="score",
    )
