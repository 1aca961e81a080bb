"""Pairing lesions with answers, one to one."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fairmark.core.arrays import Floats, Ints, starts_of
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_RIVALRY

_FEW_PAIRS = 16  # among which every way is tried


def one_to_one(lesions: Ints, answers: Ints, costs: Floats, priorities: Floats | None = None) -> Ints:
    """The places of the pairs to keep, among those that are allowed.

    They are as many as can be. They use the answers of the highest priority, so that they are as many as can be
    above every threshold of it too. Of such ways they cost the least, and where even that ties the numbering decides.
    """
    priorities = np.zeros(len(costs)) if priorities is None else priorities
    order = _by_preference(lesions, answers, costs, priorities)
    return _settled(lesions, answers, order, lambda p: _assign(lesions[p], answers[p], costs[p], priorities[p]))


def cheapest(lesions: Ints, answers: Ints, costs: Floats, unpaired: float, shape: tuple[int, int]) -> Ints:
    """The places of the pairs to keep, one to one, for the least cost. Staying `unpaired` costs more than any pair.

    `shape` counts all lesions and answers. Where two rival pairs tie, SciPy decides on that whole table, as it does in
    the scripts that pair in this way.
    """
    gains = unpaired - costs
    is_tied = any(len(set(zip(side.tolist(), gains.tolist(), strict=True))) < len(gains) for side in (lesions, answers))
    if is_tied and shape[0] * shape[1] <= MAX_RIVALRY:
        from scipy.optimize import linear_sum_assignment

        table, partners = np.full(shape, unpaired), np.full(shape[0], -1)
        table[lesions, answers] = costs
        rows, columns = linear_sum_assignment(table)
        partners[rows] = columns
        return np.flatnonzero(partners[lesions] == answers)

    def solve(pairs: Ints) -> Ints:
        if len(pairs) > _FEW_PAIRS:
            return _assign(lesions[pairs], answers[pairs], gains[pairs], None)
        ways: list[tuple[float, list[int]]] = [(0.0, [])]  # importing SciPy's solver would take far longer
        for place, pair in enumerate(pairs):
            rivals = set(np.flatnonzero((lesions[pairs] == lesions[pair]) | (answers[pairs] == answers[pair])).tolist())
            ways += [(gain + gains[pair], [*kept, place]) for gain, kept in ways if rivals.isdisjoint(kept)]
        return np.array(max(ways, key=lambda way: way[0])[1], int)

    return _settled(lesions, answers, _by_preference(lesions, answers, -gains, np.zeros(len(gains))), solve)


def _settled(lesions: Ints, answers: Ints, order: Ints, solve: Callable[[Ints], Ints]) -> Ints:
    """Each lesion gets its favourite, unless another wants it too. `solve` chooses within each group that competes."""
    best = order[starts_of(lesions[order])]
    contested = np.bincount(answers[best])[answers[best]] > 1
    if not contested.any():
        return best
    count = int(lesions.max()) + 1
    groups = linked(lesions, answers + count, count + int(answers.max()) + 1)[lesions]
    unsettled = np.isin(groups, groups[best[contested]])
    order = order[unsettled[order]]
    order = order[groups[order].argsort(kind="stable")]
    solved = [pairs[solve(pairs)] for pairs in np.split(order, starts_of(groups[order])[1:])]
    return np.concatenate([best[~unsettled[best]], *solved])


def favourites(choosers: Ints, options: Ints, costs: Floats, priorities: Floats) -> Ints:
    """The place of each chooser's best pair, whether or not another has the same option."""
    order = _by_preference(choosers, options, costs, priorities)
    return order[starts_of(choosers[order])]


def _by_preference(lesions: Ints, answers: Ints, costs: Floats, priorities: Floats) -> Ints:
    """The pairs lesion by lesion, each one's favourite first."""
    return np.lexsort((answers, costs, -priorities, lesions))


def linked(first: Ints, second: Ints, nodes: int) -> Ints:
    """[node]: the number of its connected component, given the two ends of each link. They go by their first nodes.

    SciPy's would take longer to import than most runs take in all. Each round hangs every tree under its lowest
    neighbour, and then points every node at its root.
    """
    roots = np.arange(nodes)
    while len(first):
        np.minimum.at(roots, np.maximum(first, second), np.minimum(first, second))
        while ((above := roots[roots]) != roots).any():
            roots = above
        first, second = roots[first], roots[second]
        first, second = first[first != second], second[first != second]
    return (np.cumsum(roots == np.arange(nodes)) - 1)[roots]


def _assign(lesions: Ints, answers: Ints, costs: Floats, priorities: Floats | None) -> Ints:
    """For pairs that hang together, in order of preference. Without priorities, the costs are the gains themselves."""
    from scipy.optimize import linear_sum_assignment

    starts = starts_of(lesions)
    rows = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(lesions)))
    # Each rival can take only one of a lesion's favourites away.
    kept = np.flatnonzero(np.arange(len(rows)) - starts[rows] < len(starts))
    rows, costs = rows[kept], costs[kept]
    columns = np.unique(answers[kept], return_inverse=True)[1]
    shape = len(starts), int(columns.max()) + 1
    if shape[0] * shape[1] > MAX_RIVALRY:
        raise InputError(
            f"{shape[0]:,} lesions of one case compete for {shape[1]:,} answers, past the limit of {MAX_RIVALRY:,} "
            "for the product of the two numbers.",
            "Check the sizes of the lesions, and their unit.",
        )
    gains = np.zeros(shape)
    if priorities is None:
        gains[rows, columns] = costs
    else:  # one level of priority outweighs all costs together
        levels = np.unique(priorities[kept], return_inverse=True)[1]
        gains[rows, columns] = (levels + 1) * (len(starts) + 1) - costs / (costs.max() or 1)
    partners = np.full(len(starts), -1)
    chosen_rows, chosen_columns = linear_sum_assignment(gains, maximize=True)
    partners[chosen_rows] = chosen_columns
    return kept[partners[rows] == columns]
