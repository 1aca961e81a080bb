"""Tables may spell the id of a case in different ways. All of these name the case `c7`, and a warning says so:

| Difference | Examples |
|---|---|
| An extension or folders | `c7.nii.gz`, `out/unet/c7.png`, `c7/segmentation.nii.gz` |
| A usual suffix or prefix | `c7_seg`, `c7-pred`, `c7_0000`, `pred_c7` |
| Letter case, punctuation or leading zeros | `C7`, `c_007`; also `7.0` for `7` |

If one algorithm has both of two such ids, such as `007` and `7`, or `siteA/1` and `siteB/1`, they are different cases.
But scores for both `c7` and `c7.nii.gz` are refused as a duplicate. Ids that match another algorithm's ids except for
an unknown word, such as `c7_unet`, are refused too.

The ids in `--cases` are matched in the same way. The list may hold cases that no algorithm was scored on: a warning
counts them, and the ranking uses the others. A listed case that only some algorithms have is `missing` for the rest. A
list is refused if none of its cases was scored, or if an id looks like a misspelling of a scored case that the list
leaves out.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from fairmark.core.arrays import Flags
from fairmark.core.case_ids import holds, same_cases, shape, twins, without_extension
from fairmark.core.errors import InputError, Problem, count, some, with_nearest
from fairmark.core.inputs import Listing
from fairmark.core.status import NO_ROW
from fairmark.io.scores.part import Part

_LISTED, _SCORED = 1, 2
_COMPARED = 5  # ids of an odd shape that are compared with all others, letter by letter


def with_one_id_a_case(parts: Sequence[Part], *, partial: bool) -> tuple[list[Part], list[Problem]]:
    """Ids that a task gave stay as they are, since its evidence names them."""
    joined, problems = list(parts), []
    stated = {part.collection for part in parts} - {None}
    for collection in dict.fromkeys(part.collection if len(stated) > 1 else None for part in parts):
        places = [p for p, part in enumerate(parts) if len(stated) < 2 or part.collection == collection]
        members = [parts[p] for p in places]
        if all(part.by_fairmark or not part.scores.per_case for part in members):
            continue
        if ids := _usual_ids(members):
            members = [_renamed(part, ids) for part in members]
            examples = some((f"{name} for {usual}" for name, usual in ids.items()), 2)
            cause = f"The tables spell {count(len(set(ids.values())), 'case')} in several ways: {examples}."
            problems.append(
                Problem("warning", cause, "Each counts as one case. If they are different algorithms, rename them.")
            )
        _refuse_twins(members, partial=partial)
        for place, part in zip(places, members, strict=True):
            joined[place] = part
    return joined, problems


def _usual_ids(parts: Sequence[Part]) -> dict[str, str]:
    """For each id that has to change, the one that it becomes."""
    names = {case for part in parts for case in part.scores.cases}
    # Where someone has every id, only an extension can make two of them one case.
    if any(_has_all(part, len(names)) for part in parts) and len(set(map(without_extension, names))) == len(names):
        return {}
    owners: dict[str, int] = {}
    bits: dict[tuple[str, str], int] = {}
    for part in parts:
        scores = part.scores
        part_bits = [bits.setdefault((a, str(m)), len(bits)) for a in scores.algorithms for m in scores.metrics]
        used = np.max(_cells(part), axis=2).transpose(1, 0, 2).reshape(len(scores.cases), -1)
        masks: dict[bytes, int] = {}
        for case, row in zip(scores.cases, used, strict=True):
            if (pattern := row.tobytes()) not in masks:
                masks[pattern] = sum(1 << part_bits[place] for place in np.flatnonzero(row))
            owners[case] = owners.get(case, 0) | masks[pattern]
    fixed = {case for part in parts if part.scores.task for case in part.scores.cases}
    ids: dict[str, str] = {}
    for group in same_cases(owners):
        usual = min(group, key=lambda name: (name not in fixed, len(name), name))
        ids |= {name: usual for name in group if name != usual and name not in fixed}
    return ids


def _has_all(part: Part, size: int) -> bool:
    """Whether one of its algorithms has that many cases for one metric."""
    return bool((np.max(_cells(part), axis=2).sum(axis=1) == size).any())


def _cells(part: Part) -> Flags:
    """The cells that the input has. Empty ones count only for a case id that has no value anywhere in it."""
    given = part.scores.statuses != NO_ROW
    if part.blanks is None:
        return np.asarray(given)
    return np.asarray(given | ((part.blanks > 0) & ~given.any(axis=(0, 2, 3), keepdims=True)))


def _renamed(part: Part, ids: Mapping[str, str]) -> Part:
    scores = part.scores
    if ids.keys().isdisjoint(scores.cases):
        return part
    names = [ids.get(case, case) for case in scores.cases]
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    onto = np.array([places[name] for name in names])
    a, c, t, m = given = np.nonzero(scores.statuses)
    size = (len(scores.algorithms), len(places), *scores.values.shape[2:])
    values, statuses, source = np.full(size, np.nan), np.zeros(size, np.uint8), np.zeros(size, np.intp)
    cells = a, onto[c], t, m
    values[cells], statuses[cells], source[cells] = scores.values[given], scores.statuses[given], c
    if len(twice := np.flatnonzero(source[cells] != c)):
        first = twice[0]
        raise InputError(
            f"{part.source}: {scores.algorithms[a[first]]} has scores for both {scores.cases[c[first]]} and "
            f"{scores.cases[source[cells][first]]}, which name one case.",
            "Keep one row. If they are different cases, give them different ids.",
        )
    blanks = np.zeros(size, np.uint8)
    if part.blanks is not None:
        np.maximum.at(blanks.swapaxes(0, 1), onto, part.blanks.swapaxes(0, 1))
    strata = {name: np.full(size[:2], "", object) for name in scores.strata}
    for name, column in scores.strata.items():
        a, c = np.nonzero(column != "")
        strata[name][a, onto[c]] = column[a, c]
    scores = replace(scores, cases=tuple(places), values=values, statuses=statuses, strata=strata)
    return replace(part, scores=scores, blanks=blanks)


def _refuse_twins(parts: Sequence[Part], *, partial: bool) -> None:
    """Refuse ids that match another algorithm's but for a prefix or suffix that is not known: c0_unet and c0."""
    has_case = [np.max(_cells(part), axis=(2, 3)) for part in parts]
    if len({part.scores.cases for part in parts}) == 1 and all(flags.all() for flags in has_case):
        return
    cases: dict[str, set[str]] = {}
    for part, part_has_case in zip(parts, has_case, strict=True):
        ids = np.array(part.scores.cases, object)
        for algorithm, given in zip(part.scores.algorithms, part_has_case, strict=True):
            cases.setdefault(algorithm, set()).update(ids[given])
    fullest = max(cases, key=lambda algorithm: len(cases[algorithm]))
    for algorithm, its_cases in cases.items():
        ours, theirs = its_cases - cases[fullest], cases[fullest] - its_cases
        if not (ours and theirs):
            continue
        pairs = twins(sorted(ours), sorted(theirs))
        pairs = {one: other for one, other in pairs.items() if not any({one, other} <= ids for ids in cases.values())}
        # liver_1 and lung_1 are of two series, if someone has both kinds or several algorithms are ranked on each.
        shapes = set(map(shape, cases[fullest]))
        is_apart = partial or (ours == its_cases and _has_rivals(algorithm, cases) and _has_rivals(fullest, cases))
        pairs = {
            one: other for one, other in pairs.items() if holds(one, other) or not (is_apart or shape(one) in shapes)
        }
        if 2 * len(pairs) >= min(len(ours), len(theirs)):
            one, other = next(iter(pairs.items()))
            raise InputError(
                f"{algorithm} has the case {one} and {fullest} has {other}, which may be the same case"
                + (f"; so may {count(len(pairs) - 1, 'more pair')} of ids." if len(pairs) > 1 else "."),
                "Give each case the same id in every table. Results on different collections need a column called "
                "collection; entries that each cover only a part need --partial.",
            )


def _has_rivals(algorithm: str, cases: Mapping[str, set[str]]) -> bool:
    return any(not ids.isdisjoint(cases[algorithm]) for name, ids in cases.items() if name != algorithm)


def spelled_as(listing: Listing, cases: Collection[str]) -> Listing:
    """With the scores' id for each listed case that they have."""
    ids = _scored_ids(listing.rows, cases)
    rows: dict[str, tuple[str, ...]] = {}
    lines: dict[str, int] = {}
    for listed, strata in listing.rows.items():
        if (name := ids.get(listed, listed)) in rows:
            cause = f"{listing.source}, line {listing.lines[listed]}: {name} is already on line {lines[name]}."
            raise InputError(cause, "Keep one row.")
        rows[name], lines[name] = strata, listing.lines[listed]
    return replace(listing, rows=rows, lines=lines)


def _scored_ids(listed: Collection[str], cases: Collection[str]) -> dict[str, str]:
    owners = dict.fromkeys(cases, _SCORED)
    if all(name in owners for name in listed):
        return {}
    for name in listed:
        owners[name] = owners.get(name, 0) | _LISTED
    ids: dict[str, str] = {}
    for group in same_cases(owners):
        if scored := [name for name in group if owners[name] & _SCORED]:
            ids |= {name: scored[0] for name in group if name not in scored}
    return ids


def check_listed(listing: Listing, collections: Sequence[Collection[str]]) -> list[Problem]:
    """A list may hold cases that nobody was scored on, unless they look like scored cases that it leaves out."""
    scored = dict.fromkeys(case for cases in collections for case in cases)
    ids = [_scored_ids(listing.rows, cases) for cases in collections]
    listing.check_header(
        lambda name: bool(name) and any(name in cases or _scored_ids([name], cases) for cases in collections)
    )
    strays = [name for name in listing.rows if name not in scored and not any(name in spellings for spellings in ids)]
    if not strays:
        return []
    found = {*listing.rows, *(name for spellings in ids for name in spellings.values())}
    unlisted = [case for case in scored if case not in found]
    if wrong := strays if len(strays) == len(listing.rows) else _misspelt(strays, unlisted, scored):
        raise InputError(
            f"{listing.source}, line {listing.lines[wrong[0]]}: the scores hold no {with_nearest(wrong, unlisted, 5)}.",
            "Correct the name, or delete the row.",
        )
    cause = f"{listing.source}: no algorithm has scores for {len(strays):,} of the {len(listing.rows):,} listed cases"
    return [Problem("warning", f"{cause}: {some(strays, 3)}.", "The ranking uses the other cases.")]


def _misspelt(strays: Sequence[str], unlisted: Sequence[str], scored: Collection[str]) -> list[str]:
    """Those that are of no series that was scored, and resemble a scored case that the list leaves out."""
    if not unlisted:
        return []
    shapes = set(map(shape, scored))
    odd = [name for name in strays if shape(name) not in shapes]
    longer = [name for name, other in twins(odd, unlisted).items() if holds(name, other)]
    return longer or [name for name in odd[:_COMPARED] if get_close_matches(name, unlisted, n=1, cutoff=0.75)]
