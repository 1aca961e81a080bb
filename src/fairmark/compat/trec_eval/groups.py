"""Values by topic from the judgements of several groups: trec_eval's qrels_jg, qrels_prefs and prefs.

In the last two (Carterette and Bennett, 2008), a group of assessors prefers one document to another. A run fulfils
that preference if it ranks the first higher, or retrieves only the first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.combine import share
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_PREFERRED
from fairmark.tasks.retrieval.ranking import JudgedRanking
from fairmark.tasks.retrieval.reading.judgements import Judgements

# The preferences that count: all; those of which both documents are retrieved; those of which either is.
SCOPES = ("", "_ret", "_imp")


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
        places, numbers = np.unique(place[rows], return_inverse=True)
        if len(places) > MAX_PREFERRED:
            raise InputError(
                f"{judgements.name}: topic {name} has {len(places):,} documents; the limit is {MAX_PREFERRED:,}.",
                "Preferences compare every pair. Use the measures of -m all_trec.",
            )
        order, groups = group[rows].argsort(kind="stable"), []
        for part in np.split(order, np.flatnonzero(np.diff(group[rows][order])) + 1):
            try:
                groups.append(group_of(numbers[part], subgroup[rows[part]], levels[rows[part]]))
            except ContradictionError as error:
                row = judgements.frame.row(int(rows[part[numbers[part] == error.args[0]][-1]]), named=True)
                raise InputError(
                    f"{judgements.name}, line {row['line']}: in topic {name}, the group {row['group']} contradicts "
                    f"itself about {row['document']}.",
                    "Put conflicting preferences in different groups.",
                ) from None
        for measure, value in measures(groups, int(places.searchsorted(last)), len(places)).items():
            values.setdefault(measure, np.zeros(ranking.topics))[t] = value
    return values


class ContradictionError(Exception):
    """Holds the place of a document that one group prefers to itself, or finds both relevant and not."""


@dataclass(frozen=True, eq=False)
class AssessorGroup:
    documents: Ints  # places among the topic's documents, rising
    prefers: Flags  # [one, other] of those
    relevant: Flags  # above level 0
    nonrelevant: Flags
    chained: bool  # it has several subgroups


def group_of(document: Ints, subgroup: Ints, level: Floats) -> AssessorGroup:
    """A subgroup prefers by level, and preferences chain from one subgroup to the next."""
    documents, numbers, times = np.unique(document, return_inverse=True, return_counts=True)
    prefers = np.zeros((len(documents),) * 2, bool)
    order = subgroup.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(subgroup[order])) + 1):
        prefers[np.ix_(numbers[rows], numbers[rows])] |= level[rows, None] > level[rows]
    relevant, nonrelevant = (np.bincount(numbers, flags, len(documents)) > 0 for flags in (level > 0, level == 0))
    if (links := np.flatnonzero(times > 1)).size:
        packed = np.packbits(prefers, axis=1, bitorder="little")
        for link in links.tolist():  # Warshall's closure; a chain can change subgroup only at a shared document
            packed[np.flatnonzero(packed[:, link >> 3] >> (link & 7) & 1)] |= packed[link]
        prefers = np.unpackbits(packed, axis=1, count=len(documents), bitorder="little").view(bool)
    if (wrong := prefers.diagonal() | (relevant & nonrelevant)).any():
        raise ContradictionError(int(documents[wrong.argmax()]))
    return AssessorGroup(documents, prefers, relevant, nonrelevant, bool(np.ptp(subgroup)))


def measures(groups: Sequence[AssessorGroup], retrieved: int, documents: int) -> dict[str, float]:
    """Every measure of one topic. Its documents are numbered by rank, with the `retrieved` ones first."""
    counts = np.array([_counts(group.prefers, int(group.documents.searchsorted(retrieved))) for group in groups])
    fulfilled, possible = counts.sum(axis=0)
    values = {"num_prefs_poss": possible[0], "num_prefs_ful": fulfilled[0], "num_prefs_ful_ret": fulfilled[1]}
    pairs = list(_by_pair(groups, retrieved, documents))
    for s, scope in enumerate(SCOPES):
        values[f"simp{scope}"] = _ratio(fulfilled[s], possible[s])
        values[f"pair{scope}"] = pairs[s]
        values[f"avgjg{scope}"] = sum(_ratio(*count[:, s]) for count in counts) / len(groups)
    for s, scope in enumerate(SCOPES[:2]):
        balanced = [_balanced(group, retrieved, s) for group in groups]
        # In trec_eval, one group with nothing to fulfil makes this 0 for the whole topic.
        total = sum(_ratio(*pair) for pair in balanced) if all(possible for _, possible in balanced) else 0
        values[f"avgjg_Rnonrel{scope}"] = total / len(groups)
    return {f"prefs_{name}": float(value) for name, value in values.items()}


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _counts(prefers: Flags, retrieved: int) -> Ints:
    """[fulfilled or possible, scope]"""
    fulfilled = np.triu(prefers[:retrieved], 1)
    met, every = np.count_nonzero(fulfilled), np.count_nonzero(prefers)
    both, neither = np.s_[:retrieved, :retrieved], np.s_[retrieved:, retrieved:]
    return np.array(
        [
            [met, np.count_nonzero(fulfilled[both]), met],
            [every, np.count_nonzero(prefers[both]), every - np.count_nonzero(prefers[neither])],
        ]
    )


def _by_pair(groups: Sequence[AssessorGroup], retrieved: int, documents: int) -> Iterator[float]:
    """For each scope: the share of a pair's preferences that is fulfilled, averaged over the pairs that have any."""
    votes = np.zeros((documents, documents), np.min_scalar_type(len(groups)))
    for group in groups:
        votes[np.ix_(group.documents, group.documents)] += group.prefers
    cast = np.triu(votes + votes.T)
    for scope in (np.s_[:, :], np.s_[:retrieved, :retrieved], np.s_[:retrieved, :]):
        given, voted = cast[scope][:retrieved], votes[scope][:retrieved]
        shares = voted[given > 0] / given[given > 0]
        yield _ratio(float(shares.cumsum()[-1]) if shares.size else 0, int(np.count_nonzero(cast[scope])))


def _balanced(group: AssessorGroup, retrieved: int, scope: int) -> tuple[int, int]:
    """The fulfilled and the possible preferences, were there as many non-relevant documents as relevant ones."""
    found = int(group.documents.searchsorted(retrieved))
    counted = np.s_[: found if scope else None]
    relevant, nonrelevant = int(group.relevant[counted].sum()), int(group.nonrelevant[counted].sum())
    first = group.nonrelevant & (group.nonrelevant.cumsum() <= (group.relevant.sum() if group.chained else relevant))
    prefers = group.prefers & (first | ~group.nonrelevant)
    if nonrelevant > relevant and not group.chained:
        prefers[np.ix_(group.nonrelevant, first)] = True  # as trec_eval does, though nobody prefers these
    fulfilled, possible = _counts(prefers, found)[:, scope]
    added = max(0, relevant - nonrelevant)  # below every retrieved document
    return fulfilled + added * int(group.relevant[:found].sum()), possible + added * int(group.relevant.sum())
