"""Some mistakes do not show in any header, such as an array that was flipped, transposed or inverted before saving.

A prediction that would fit the truth far better after such a change is scored as it is, with a warning. If this happens
in most cases, and for at least three different truths, the submission is refused. It is never refused for this in a
hosted challenge, and inverted arrays are not refused in Python.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import permutations, product

import numpy as np

from fairmark.core.arrays import Indices
from fairmark.core.errors import InputError, Message, some
from fairmark.io.volumes.colours import parse_colour
from fairmark.io.volumes.volume import Note, Shape
from fairmark.tasks.segmentation.masks import Mask, pack, unpack
from fairmark.tasks.segmentation.pair import Pair
from fairmark.tasks.segmentation.reading import CaseReading

_SAMPLE = 2000
_GOOD = 0.75  # at this Dice or above, no mistake is suspected
_SAME_PLACE = 0.5  # a Dice that shows two masks to be of one thing
_MOST_PAIRS = 200 * 200  # more missed and false labels than this are instances, whose numbers mean nothing
_GAIN = 0.35
_BEYOND_CHANCE = 3  # different truths; one or two may be mirrored by a prediction that is merely wrong

_MIRRORED = Note(
    "it would fit the truth far better flipped or transposed, which its header does not state. It is scored as it is.",
    "Check that the array is saved in the input image's axis order, and that left and right are not swapped.",
)
_INVERTED = Note(
    "it would fit the truth far better with mask and background swapped. It is scored as it is.",
    "Save the background as 0. In a palette picture it is the index that counts, not the colour.",
)
_FAULTS = {_MIRRORED: "flipped or transposed", _INVERTED: "with mask and background swapped"}


def mixup_errors(
    algorithm: str, cases: Sequence[tuple[str, Collection[tuple[Note, str]]]], *, in_memory: bool
) -> Iterator[InputError]:
    """If most cases have the same mistake, the files were saved wrongly and their scores would be meaningless.

    Each non-empty case is given as its truth's fingerprint and its notes, each with its file.
    """
    for mixup, fault in _FAULTS.items():
        if in_memory and mixup == _INVERTED:
            continue  # an untrained network may well do that, and an array has no palette to get wrong
        found = [(truth, file) for truth, notes in cases for note, file in notes if note == mixup]
        if 2 * len(found) > len(cases) and len({truth for truth, _ in found}) >= _BEYOND_CHANCE:
            yield InputError(
                f"{algorithm} would fit the truth far better {fault} in {len(found):,} of {len(cases):,} cases, so "
                f"its files or the truth's were saved wrongly: {some((file for _, file in found), 3)}.",
                mixup.mend,
            )


def numbering_errors(
    algorithm: str, cases: Sequence[tuple[CaseReading, CaseReading]], targets: Collection[str], *, is_strict: bool
) -> Iterator[InputError]:
    """An error if the submission always has an unknown label in a structure's place, such as 3 for BraTS's 4.

    Each case is given as the truth's reading and the submission's. Where the labels are fixed (`is_strict`), the
    label in its place may also be a known one, as BraTS's 4 is now the resection cavity.
    """
    due = Counter(target for truth, _ in cases for target in truth.shown)
    given, known = {target for _, answer in cases for target in answer.shown}, set(targets)
    seen = Counter((stray, target) for _, answer in cases for stray, target in answer.in_place_of)
    swapped = [pair for pair, n in seen.items() if pair[1] not in given and 2 * n > due[pair[1]]]
    for other, target in swapped if is_strict else ():
        if other in known and seen[other, target] >= _BEYOND_CHANCE:
            yield InputError(
                f"{algorithm} never gives {target}, and has {other} in its place in {seen[other, target]} of "
                f"{due[target]} cases. It may use another numbering of the labels.",
                Message("Number its labels as the truth does. If the labels are correct, pass {other_labels} score."),
            )
            return
    found = [pair for pair in swapped if pair[0] not in known]
    # Among many structures, one may be mistaken for another in a case or two.
    if 4 * len(found) < len(targets):
        found = [pair for pair in found if seen[pair] >= _BEYOND_CHANCE]
    if found:
        stray, target = found[0]
        yield InputError(
            f"{algorithm} never gives {some((target for _, target in found), 5)}, and in its place has labels that "
            f"the truth never has: {some((f'{stray} for {target}' for stray, target in found), 5)}. "
            "The two sides may number or "
            "name one structure differently.",
            Message(
                "Pass {labels} with a .toml file that joins them: {}. If {} is another structure, give it a "
                "line of its own.",
                _joining(stray, target),
                stray,
            ),
        )


def _joining(stray: str, target: str) -> str:
    """What to write in a labels file."""

    def is_name(text: str) -> bool:
        return not text.isdigit() and parse_colour(text) is None

    given, expected = (text if text.isdigit() else f'"{text}"' for text in (stray, target))
    if is_name(stray):
        return f"{given} = [{expected}]"
    if is_name(target):
        return f"{expected} = [{given}], or add {given} wherever your file lists the label of {target}"
    return f"NAME = [{expected}, {given}]"


def substitutions(truth: Mapping[str, Mask], submission: Mapping[str, Mask]) -> list[tuple[str, str]]:
    """Each false structure of a case that lies where a missed one is, with that one."""
    missed, false = (
        [name for name in truth if name not in submission],
        [name for name in submission if name not in truth],
    )
    if not missed or not false or len(missed) * len(false) > _MOST_PAIRS:
        return []
    sizes = np.array([truth[name].size() for name in missed])
    samples = [_every(truth[name], -(-size // 100)) for name, size in zip(missed, sizes.tolist(), strict=True)]
    points, owners = np.concatenate(samples), np.repeat(range(len(missed)), list(map(len, samples)))
    found = []
    for name in false:
        shared = sizes * np.bincount(owners, submission[name].contains(points)) / np.bincount(owners)
        dice = 2 * shared / (sizes + submission[name].size())
        found += [(name, missed[place]) for place in np.flatnonzero(dice >= _SAME_PLACE)]
    return found


def inversion_note(pairs: Sequence[Pair]) -> Note | None:
    if len(pairs) != 1 or not (pair := pairs[0]).submission:
        return None
    return _INVERTED if 2 * pair.fn >= _GOOD * (2 * pair.fn + pair.tn + pair.tp) else None


def mirroring_note(pairs: Sequence[Pair], shape: Shape) -> Note | None:
    pairs = [pair for pair in pairs if pair.submission]
    submitted = sum(pair.tp + pair.fp for pair in pairs)
    both = submitted + sum(pair.tp + pair.fn for pair in pairs)
    dice = 2 * sum(pair.tp for pair in pairs) / both if pairs else 1
    if dice >= _GOOD:
        return None
    needed = max(_GOOD, dice + _GAIN)
    if 2 * sum(pair.tp + min(pair.fp, pair.fn) for pair in pairs) / both < needed:
        return None  # masks of these sizes cannot fit so well, however they lie
    stride = -(-submitted // _SAMPLE)
    hits = sum(pair.truth.contains(_turned(_every(pair.submission, stride), shape)).sum(axis=1) for pair in pairs)
    return _MIRRORED if 2 * np.max(hits) * stride / both >= needed else None


def _every(mask: Mask, stride: int) -> Indices:
    ends = np.cumsum(mask.stops - mask.starts)
    picks = np.arange(stride // 2, ends[-1], stride)
    run = ends.searchsorted(picks, "right")
    return mask.stops[run] - (ends[run] - picks)


def _turned(keys: Indices, shape: Shape) -> Indices:
    """The keys under each flip and axis order that keeps the shape, one a row."""
    ways = [(axis, size - 1 - axis) for axis, size in zip(unpack(keys), shape, strict=True)]
    orders = [order for order in permutations(range(3)) if tuple(shape[axis] for axis in order) == shape]
    return np.array([pack(*axes) for order in orders for axes in product(*(ways[axis] for axis in order))])
