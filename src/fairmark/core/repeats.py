"""Repeats: the training runs of one algorithm, scored on the same cases.

Each is scored like an algorithm, under a name of its own. `Scores.repeats` says whose it is.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import TYPE_CHECKING

from fairmark.core.errors import count, some
from fairmark.core.names import bare, in_order

if TYPE_CHECKING:
    from fairmark.core.inputs import Listing
    from fairmark.core.scores import Scores

REPEAT = "repeat"  # the stratum that tells them apart, where no table has named one

_HEADING = re.compile(
    r"(random|rng|training|train|init|model|run)?(seed|repeat|repetition|replicate)s?(id|no|nr|num|number|index|idx)?"
)
_LABEL = re.compile(r"(?<![a-z])(seed|repeat|rep|run)[-_ =]?\d+", re.IGNORECASE)
_SEED, _FOLD = (re.compile(rf"{word}[-_ =]?\d+", re.IGNORECASE) for word in ("seed", "fold"))
_LIKELY_SEED = re.compile(rf"{_SEED.pattern}|(?<=[-_ ])s\d+(?![a-z])", re.IGNORECASE)
REPEATS_NOTE = "Values are means over the training runs. Counts of missed or failed cases are totals over the runs."


def is_none(option: str | None) -> bool:
    """Whether --repeats says that there are no repeats."""
    return option is not None and option.casefold() == "none"


def is_repeat_heading(heading: str) -> bool:
    return bool(_HEADING.fullmatch(bare(heading)))


def repeat_name(algorithm: str, label: str) -> str:
    if not label:
        return algorithm
    return f"{algorithm} ({label})" if any(map(str.isalpha, label)) else f"{algorithm} (run {label})"


def repeats_by_algorithm(scores: Scores) -> dict[str, list[int]]:
    """The places of each algorithm's repeats among `scores.algorithms`. One without repeats has one place."""
    places: dict[str, list[int]] = {}
    for place, name in enumerate(scores.algorithms):
        places.setdefault(scores.repeats.get(name, name), []).append(place)
    return places


def listing_by_repeat(listing: Listing, owners: Mapping[str, str]) -> Listing:
    """A list of algorithms, with a row for each name in `owners` in place of its algorithm's row."""
    names: dict[str, list[str]] = {}
    for name, algorithm in owners.items():
        names.setdefault(algorithm, []).append(name)
    rows = {name: row for algorithm, row in listing.rows.items() for name in names.get(algorithm, [algorithm])}
    return replace(listing, rows=rows)


def sort_into_repeats(parts: Mapping[str, Set[Hashable]], places: Mapping[str, str]) -> dict[str, list[str]]:
    """By label, the parts of each repeat; nothing if the parts are the folds of one.

    `parts` holds the cases of each part of one algorithm, and `places` its path. Folds share no case. Repeats share
    most, and may be in folds themselves.
    """
    every = set[Hashable]().union(*parts.values())
    if sum(map(len, parts.values())) == len(every):
        return {}
    for repeats in (_by_label(places), _by_fit(parts)):
        covered = [set[Hashable]().union(*(parts[name] for name in names)) for names in repeats.values()]
        are_apart = sum(map(len, covered)) == sum(map(len, parts.values()))
        if are_apart and "" not in repeats and all(2 * len(cases) > len(every) for cases in covered):
            shared = set.intersection(*covered)
            if 3 * len(shared) >= min(map(len, covered)):
                return repeats
    return {}


def _by_label(places: Mapping[str, str]) -> dict[str, list[str]]:
    found = {name: [match[0] for match in _LABEL.finditer(place)] for name, place in places.items()}
    common = set.intersection(*map(set, found.values()))
    repeats: dict[str, list[str]] = {}
    for name, labels in found.items():
        repeats.setdefault("_".join(dict.fromkeys(label for label in labels if label not in common)), []).append(name)
    return repeats


def _by_fit(parts: Mapping[str, Set[Hashable]]) -> dict[str, list[str]]:
    """Each part joins the first repeat that lacks its cases."""
    repeats: list[tuple[list[str], set[Hashable]]] = []
    for name, cases in parts.items():
        home = next((repeat for repeat in repeats if repeat[1].isdisjoint(cases)), None)
        if home is None:
            repeats.append(home := ([], set()))
        home[0].append(name)
        home[1].update(cases)
    is_whole = len(repeats) == len(parts)
    return {names[0] if is_whole else str(number): names for number, (names, _) in enumerate(repeats, 1)}


def uneven_repeats(algorithm: str, cases: Mapping[str, Set[str]]) -> str | None:
    """What shows that an algorithm's repeats, given by name, cover different cases."""
    every = set[str]().union(*cases.values())
    name = min(cases, key=lambda name: len(cases[name]))
    if not (lacking := in_order(every - cases[name])):
        return None
    return (
        f"The runs of {algorithm} cover different cases: {name} lacks {len(lacking):,} of "
        f"{count(len(every), 'case')} ({some(lacking, 3)})."
    )


def differing_in_seed(names: Iterable[str], *, or_maybe: bool = False) -> Sequence[str]:
    """The first names that differ only in a seed, and perhaps a fold, as unet_seed1 and unet_seed2 do.

    With `or_maybe`, unet_s1 and unet_s2 count too. That is enough for a warning, but s may also be a stage or a size.
    """
    alike: dict[str, dict[str, str]] = {}
    pattern = _LIKELY_SEED if or_maybe else _SEED
    for name in names:
        if seed := pattern.search(name):
            alike.setdefault(pattern.sub("", _FOLD.sub("", name)), {})[name] = seed[0]
    return next((list(seeds) for seeds in alike.values() if len(set(seeds.values())) > 1), ())
