"""The measures of preference judgements (Carterette and Bennett, 2008), as trec_eval counts them.

A group of assessors prefers one document to another. A run fulfils that if it ranks the first higher, or retrieves
only the first.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints

# The preferences that count: all; those of which both documents are retrieved; those of which either is.
SCOPES = ("", "_ret", "_imp")


class ContradictionError(Exception):
    """Holds the place of a document that one group prefers to itself, or finds both relevant and not."""


@dataclass(frozen=True, eq=False)
class Group:
    documents: Ints  # places among the topic's documents, rising
    prefers: Flags  # [one, other] of those
    relevant: Flags  # above level 0
    nonrelevant: Flags
    chained: bool  # it has several subgroups


def group_of(document: Ints, subgroup: Ints, level: Floats) -> Group:
    """A subgroup prefers by level, and preferences chain from one subgroup to the next."""
    documents, own, times = np.unique(document, return_inverse=True, return_counts=True)
    prefers = np.zeros((len(documents),) * 2, bool)
    order = subgroup.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(subgroup[order])) + 1):
        prefers[np.ix_(own[rows], own[rows])] |= level[rows, None] > level[rows]
    relevant, nonrelevant = (np.bincount(own, flags, len(documents)) > 0 for flags in (level > 0, level == 0))
    if (links := np.flatnonzero(times > 1)).size:
        packed = np.packbits(prefers, axis=1, bitorder="little")
        for link in links.tolist():  # Warshall's closure; a chain can change subgroup only at a shared document
            packed[np.flatnonzero(packed[:, link >> 3] >> (link & 7) & 1)] |= packed[link]
        prefers = np.unpackbits(packed, axis=1, count=len(documents), bitorder="little").view(bool)
    if (wrong := prefers.diagonal() | (relevant & nonrelevant)).any():
        raise ContradictionError(int(documents[wrong.argmax()]))
    return Group(documents, prefers, relevant, nonrelevant, bool(np.ptp(subgroup)))


def measures(groups: Sequence[Group], retrieved: int, documents: int) -> dict[str, float]:
    """Every measure of one topic. Its documents are numbered by rank, with the `retrieved` ones first."""
    counts = np.array([_counts(group.prefers, int(group.documents.searchsorted(retrieved))) for group in groups])
    fulfilled, possible = counts.sum(axis=0)
    values = {"num_prefs_poss": possible[0], "num_prefs_ful": fulfilled[0], "num_prefs_ful_ret": fulfilled[1]}
    pairs = list(_by_pair(groups, retrieved, documents))
    for s, scope in enumerate(SCOPES):
        values[f"simp{scope}"] = _ratio(fulfilled[s], possible[s])
        values[f"pair{scope}"] = pairs[s]
        values[f"avgjg{scope}"] = sum(_ratio(*own[:, s]) for own in counts) / len(groups)
    for s, scope in enumerate(SCOPES[:2]):
        balanced = [_balanced(group, retrieved, s) for group in groups]
        # In trec_eval, one group with nothing to fulfil makes this 0 for the whole topic.
        total = sum(_ratio(*own) for own in balanced) if all(possible for _, possible in balanced) else 0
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


def _by_pair(groups: Sequence[Group], retrieved: int, documents: int) -> Iterator[float]:
    """For each scope: the share of a pair's preferences that is fulfilled, averaged over the pairs that have any."""
    votes = np.zeros((documents, documents), np.min_scalar_type(len(groups)))
    for group in groups:
        votes[np.ix_(group.documents, group.documents)] += group.prefers
    cast = np.triu(votes + votes.T)
    for scope in (np.s_[:, :], np.s_[:retrieved, :retrieved], np.s_[:retrieved, :]):
        given, voted = cast[scope][:retrieved], votes[scope][:retrieved]
        shares = voted[given > 0] / given[given > 0]
        yield _ratio(float(shares.cumsum()[-1]) if shares.size else 0, int(np.count_nonzero(cast[scope])))


def _balanced(group: Group, retrieved: int, scope: int) -> tuple[int, int]:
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
