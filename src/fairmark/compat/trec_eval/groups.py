"""Values by topic from the judgements of several groups: trec_eval's qrels_jg, qrels_prefs and prefs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats, Ints
from fairmark.core.combine import share
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_PREFERRED
from fairmark.formats.retrieval.judgements import Judgements
from fairmark.tasks.retrieval.preferences import ContradictionError, group_of, measures
from fairmark.tasks.retrieval.ranking import JudgedRanking


def _codes(judgements: Judgements, column: str) -> Ints:
    """[row], numbered in the order of the names."""
    if column not in judgements.frame.columns:
        return np.zeros(len(judgements.topic), np.int64)
    return judgements.frame[column].rank("dense").cast(pl.Int64).to_numpy() - 1


def by_group(judgements: Judgements, ranking: JudgedRanking) -> tuple[JudgedRanking, Callable[[Floats], Floats]]:
    """A ranking with a topic for each group of each topic, and the way back to a mean for each topic."""
    group = _codes(judgements, "group")
    pairs, places = np.unique(judgements.topic * (group.max() + 1) + group, return_inverse=True)
    topic = pairs // (group.max() + 1)
    split = replace(ranking, topic=places, retrieved=ranking.retrieved[topic])
    return split, lambda values: share(np.bincount(topic, values), np.bincount(topic))


def preference_values(judgements: Judgements, ranking: JudgedRanking, topics: Ints) -> dict[str, Floats]:
    """By measure, a value for every topic; 0 for those that are not among `topics`."""
    group, subgroup, document = (_codes(judgements, column) for column in ("group", "subgroup", "document"))
    last = ranking.rank.max() + 1
    place = np.where(ranking.rank > 0, ranking.rank, last + document)
    levels = judgements.frame["value"].cast(pl.Float32 if ranking.version == 9 else pl.Float64).to_numpy()
    values: dict[str, Floats] = {}
    for t in topics.tolist():
        rows, name = np.arange(*judgements.edges[t : t + 2]), judgements.topics[t]
        places, own = np.unique(place[rows], return_inverse=True)
        if len(places) > MAX_PREFERRED:
            raise InputError(
                f"{judgements.name}: topic {name} has {len(places):,} documents; the limit is {MAX_PREFERRED:,}.",
                "Preferences compare every pair. Use the measures of -m all_trec.",
            )
        order, groups = group[rows].argsort(kind="stable"), []
        for part in np.split(order, np.flatnonzero(np.diff(group[rows][order])) + 1):
            try:
                groups.append(group_of(own[part], subgroup[rows[part]], levels[rows[part]]))
            except ContradictionError as error:
                row = judgements.frame.row(int(rows[part[own[part] == error.args[0]][-1]]), named=True)
                raise InputError(
                    f"{judgements.name}, line {row['line']}: in topic {name}, the group {row['group']} contradicts "
                    f"itself about {row['document']}.",
                    "Give opinions that differ to different groups.",
                ) from None
        for measure, value in measures(groups, int(places.searchsorted(last)), len(places)).items():
            values.setdefault(measure, np.zeros(ranking.topics))[t] = value
    return values
