"""Inputs that were scored on the same truth are one *collection*, and are ranked together.

Inputs are on different collections if they share no case, if a `collection` column says so, or if two results' truths
differ in a case that they share. Different collections are shown side by side under the stratum `collection`, with no
overall rows.

`NAME=PATH` names the algorithm of an input that holds one algorithm, and the collection of an input that holds several.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, product

from fairmark.core.errors import InputError, Problem, some
from fairmark.core.repeats import repeats_by_algorithm
from fairmark.io.scores.part import Part
from fairmark.tasks import case_noun


def sort_into_collections(parts: Sequence[Part]) -> tuple[dict[str | None, list[Part]], list[Problem]]:
    """The parts by the name of their collection, which is None if there is only one and nobody named it."""
    if len({part.scores.per_case for part in parts}) > 1:
        means, cases = (next(part.source for part in parts if part.scores.per_case == kind) for kind in (False, True))
        raise InputError(
            f"{means} holds means without cases, and {cases} holds cases.",
            "They cannot be ranked together. Rank each alone, or give both as means.",
        )
    collections: list[list[Part]] = []
    for part in parts:
        linked = [members for members in collections if _joins(part, members)]
        for first, second in combinations(linked, 2):
            if any(difference(one, other) for one, other in product(first, second)):
                raise InputError(
                    f"{part.source} shares cases with both {first[0].source} and {second[0].source}, "
                    "which are different collections.",
                    "Give it a column called collection, or rank it with one of them at a time.",
                )
        joined = [*(member for members in linked for member in members), part]
        place = collections.index(linked[0]) if linked else len(collections)
        collections = [members for members in collections if members not in linked]
        collections.insert(place, joined)
    stated = [
        next((part.collection for part in members if part.collection is not None), None) for members in collections
    ]
    if len(collections) == 1:
        return {stated[0]: collections[0]}, []
    named: dict[str | None, list[Part]] = {}
    for name, members in zip(stated, collections, strict=True):
        name = some(dict.fromkeys(part.label for part in members), 2) if name is None else name
        named[name if name not in named else f"{name} ({len(named) + 1})"] = members
    if None not in stated:
        return named, []
    one, other = collections[0][0], collections[1][0]
    cause = f"{one.source} and {other.source} are different collections: "
    cause += difference(one, other) or f"they share no case ({one.scores.cases[0]} against {other.scores.cases[0]})"
    cause += "."
    return named, [Problem("warning", cause, "They are shown side by side, and are not ranked against each other.")]


def _joins(part: Part, members: Sequence[Part]) -> bool:
    cases = set(part.scores.cases)
    return any(_is_linked(part, other, cases) for other in members) and not any(
        difference(part, other) for other in members
    )


def _is_linked(part: Part, other: Part, cases: set[str]) -> bool:
    return (
        (part.collection is not None and part.collection == other.collection)
        or (part.named and other.named and _algorithms(part) == _algorithms(other))
        or not part.scores.per_case
        or not cases.isdisjoint(other.scores.cases)
    )


def _algorithms(part: Part) -> list[str]:
    return list(repeats_by_algorithm(part.scores))


def difference(part: Part, other: Part) -> str | None:
    """What shows that two parts are of different collections."""
    if None not in (part.collection, other.collection) and part.collection != other.collection:
        return f"one is {part.collection} and the other {other.collection}"
    tasks = part.scores.task, other.scores.task
    if all(tasks) and tasks[0] != tasks[1]:
        return f"one is of {tasks[0]} and the other of {tasks[1]}"
    ours, theirs = part.scores.fingerprints, other.scores.fingerprints
    changed = [case for case in ours if theirs.get(case, ours[case]) != ours[case]]
    return f"their truth differs for the {case_noun(tasks[0])} {some(changed, 2)}" if changed else None
