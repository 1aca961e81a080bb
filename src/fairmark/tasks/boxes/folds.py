"""Equal scores go in the order of the images, which must be one order for all the folds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from fairmark.core.errors import InputError
from fairmark.core.scores import Scores
from fairmark.tasks.boxes.outcomes import PREDICTIONS
from fairmark.tasks.folds import Folds, check_scores_in_all_or_none, own_rows

_KEYS = {"number": "image_order", "id": "image_id", "name": "case"}  # the column to sort by, for each `ordered_by`


def as_one_scoring(results: Sequence[Scores], folds: Folds) -> list[Scores]:
    settled = list(results)
    for algorithm, places in folds.items():
        tables = [own_rows(results[place], PREDICTIONS, algorithm) for place in places]
        check_scores_in_all_or_none(algorithm, tables)
        needs_order = any(metric.definition.name == "map" for place in places for metric in results[place].metrics)
        for place, rows in zip(places, _in_one_order(algorithm, tables, needs_order=needs_order), strict=True):
            evidence = settled[place].evidence
            others = evidence[PREDICTIONS].filter(pl.col("algorithm") != algorithm)
            table = pl.concat([others, rows], how="vertical_relaxed")
            settled[place] = replace(settled[place], evidence={**evidence, PREDICTIONS: table})
    return settled


def _in_one_order(algorithm: str, tables: Sequence[pl.DataFrame], *, needs_order: bool) -> Sequence[pl.DataFrame]:
    """With the `image_order` that one truth of all the images would give."""
    numbered = (rows.with_columns(fold=pl.lit(fold)) for fold, rows in enumerate(tables))
    whole = pl.concat(numbered, how="diagonal_relaxed")
    kinds = set(whole["ordered_by"].unique()) if "ordered_by" in whole.columns else {None}
    if not len(whole):
        return tables
    if None in kinds:
        cause = "An earlier release scored some of them, and did not store the order of their images"
        mend = "Score each again with this release, or score all the images in one call."
    elif len(kinds) > 1:
        cause = "Their truths do not have the same kind of image ids"
        mend = "Score each against one truth of all the images, and list its images in --cases."
    elif whole[key := _KEYS[str(kinds.pop())]].n_unique() < whole["case"].n_unique():
        cause = "Their truths use the same id for different images"
        mend = "Give each image a unique id, and score again."
    elif key == "image_order":
        return tables
    else:
        keys = whole[key].unique().sort()
        return [rows.with_columns(image_order=_places(rows, key, keys)) for rows in tables]
    if needs_order and _has_ties_between_folds(whole):
        raise InputError(f"{cause}. {algorithm} has equal scores in several, so its mAP depends on that order.", mend)
    return tables


def _places(rows: pl.DataFrame, key: str, keys: pl.Series) -> pl.Series:
    return keys.search_sorted(rows[key]).cast(pl.Int64) if len(rows) else rows["image_order"]


def _has_ties_between_folds(whole: pl.DataFrame) -> bool:
    """Predictions that have the same outcome at every threshold can change places freely."""
    outcomes = pl.struct(pl.col("^outcome@.*$"))
    ties = whole.drop_nulls("score").group_by("class", "score")
    counts = ties.agg(folds=pl.col("fold").n_unique(), outcomes=outcomes.n_unique())
    return bool(((counts["folds"] > 1) & (counts["outcomes"] > 1)).any())
