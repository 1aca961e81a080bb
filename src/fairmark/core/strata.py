"""The columns that describe cases and algorithms, and by which results are grouped."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from fairmark.core.columns import FIXED_COLUMNS
from fairmark.core.errors import InputError, Message, Problem, about_option, some
from fairmark.core.inputs import Listing
from fairmark.core.names import loose_spelling

Strata = dict[str, NDArray[np.object_]]


def gather_strata(
    algorithms: Sequence[str],
    cases: Sequence[str],
    *,
    case_list: Listing | None,
    algorithm_list: Listing | None,
    found: Mapping[str, Sequence[Sequence[str]]],
) -> Strata:
    """Text by algorithm and case for each stratum. The user's lists replace what the task `found` in the files."""
    shape = (len(algorithms), len(cases))
    strata: Strata = {}
    for listing, names, axis in ((case_list, cases, 0), (algorithm_list, algorithms, 1)):
        if listing is None:
            continue
        for column, name in enumerate(listing.strata):
            if name.casefold() in FIXED_COLUMNS or find_stratum(name, strata):
                raise InputError(
                    f"{listing.source} has a column '{name}', and the results already have one of that name.",
                    "Rename the column.",
                )
            cells = np.array([listing.rows[key][column] for key in names], object)
            strata[name] = np.broadcast_to(np.expand_dims(cells, axis), shape)
    for name, rows in found.items():
        if not find_stratum(name, strata) and any(any(row) for row in rows):
            strata[name] = np.broadcast_to(np.array(rows, object), shape)
    return strata


def near_duplicates(strata: Strata) -> Iterator[Problem]:
    """`CT` and `ct` would be two groups, which is seldom meant."""
    for name, column in strata.items():
        spellings: dict[str, list[str]] = {}
        for value in sorted(set(map(str, column.flat))):
            spellings.setdefault(loose_spelling(value), []).append(value)
        if alike := [" and ".join(values) for values in spellings.values() if len(values) > 1]:
            examples = "; ".join(alike[:3])
            cause = f"The stratum {name} has values that look alike or differ only in letter case: {examples}."
            yield Problem("warning", cause, "They count as different. If they mean the same, spell them the same.")


def find_stratum(name: str, strata: Iterable[str]) -> str | None:
    return next((known for known in strata if known.casefold() == name.casefold()), None)


def modalities_of(strata: Mapping[str, NDArray[np.object_]]) -> list[str] | None:
    """By case, from whichever algorithm gives one; None where there is no such stratum."""
    name = find_stratum("modality", strata)
    return [max(given) for given in strata[name].T.tolist()] if name else None


def choose_strata(names: Iterable[str], strata: Collection[str], option: str = "by") -> tuple[str, ...]:
    """The strata that an option names, as the results spell them."""
    chosen = []
    for name in names:
        known = find_stratum(name, strata)
        if known is None:
            raise InputError(
                about_option(option, name, "there is no such stratum."),
                f"Choose among {some(strata, 20)}."
                if strata
                else Message("Give it as a column of {cases} or {algorithms}."),
            )
        chosen.append(known)
    return tuple(dict.fromkeys(chosen))
