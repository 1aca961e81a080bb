"""A file can be valid and still be meant differently from how it is read.

So a submission is refused if its most confident boxes fit the truth far better with another box format, with x and y
swapped, or with other image or class numbers. The message names the option that settles the question. If only some
class numbers seem to mean another class, there is a warning. A truth is refused if its boxes extend beyond their
images, but would fit if they were read as two corners.

A hosted challenge does not compare uploads with the truth in this way, because the result would reveal something about
the hidden truth. It does reject unknown images and classes. So list all of them, including those without objects.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairmark.core.arrays import Flags, Ints
from fairmark.core.errors import InputError, Message, Problem
from fairmark.tasks.boxes.naming import UNKNOWN
from fairmark.tasks.boxes.options import Reading
from fairmark.tasks.boxes.overlap import overlaps
from fairmark.tasks.boxes.side import LAYOUTS, Boxes, Side, as_corner_and_size
from fairmark.tasks.boxes.truth import TrueBoxes

_SAMPLE = 2_000  # of the most confident boxes
_FEWEST = 3  # that must fit under another reading
_FEWEST_FOR_A_WARNING = 20
_FEWEST_OF_A_CLASS = 5


def check_fit(
    side: Side, boxes: Boxes, other_images: Sequence[Ints], truth: TrueBoxes, reading: Reading
) -> list[Problem]:
    """Refuses a file that fits far better in another reading, and warns of one that fits in none."""
    rows = np.flatnonzero((boxes.image != UNKNOWN) & (boxes.image < truth.scored))
    if len(rows) > (size := min(_SAMPLE, 2 * len(truth.boxes))):
        rows = rows[np.argpartition(-np.nan_to_num(boxes.score[rows]), size)[:size]]
    sample, objects = replace(boxes[rows], masks=None), replace(truth.boxes[~truth.boxes.crowd], masks=None)
    fitting, found = _fits(sample, objects)
    problems = []
    if not (side.names_classes or reading.class_numbers or reading.submission_classes):
        problems = _check_classes(side, sample.label[fitting], objects.label[found], rows[fitting], truth)

    def refuse(other: Boxes, how: str, mend: str) -> None:
        better = len(_fits(other, objects)[0])
        if better >= max(_FEWEST, 1.5 * len(fitting), len(fitting) + len(rows) / 5):
            cause = f"{side.source}: of its {len(rows):,} most confident boxes, {len(fitting):,} fit an object"
            raise InputError(f"{cause}, and {better:,} would if {how}.", Message(mend))

    for places in other_images:
        how = "their image ids were the numbers in the names of the files"
        refuse(replace(sample, image=places[side.image[rows]]), how, "Pass {image_ids} names, or ids.")
    if side.layout and len(rows) and not (reading.masks or reading.box_format):
        for other in _other_layouts(side, side.layout, sample, rows, truth):
            refuse(*other)
    if len(rows) < _FEWEST_FOR_A_WARNING or len(fitting) > len(rows) / 20:
        return problems
    cause = f"{side.source}: of its {len(rows):,} most confident boxes, only {len(fitting):,} fit an object."
    return [*problems, Problem("warning", cause, "Check that they are for these images, and not for resized ones.")]


def _other_layouts(
    side: Side, stated: str, sample: Boxes, rows: Ints, truth: TrueBoxes
) -> Iterator[tuple[Boxes, str, str]]:
    """The sample as each reading has it, with the condition and the fix for a message."""
    halves = {"xywh": (sample.low, sample.size), "xyxy": (sample.low, sample.low + sample.size)}
    numbers = np.vstack(halves.get(stated, (sample.low + sample.size / 2, sample.size)))
    for layout in (layout for layout in LAYOUTS if layout != stated):
        low, size = as_corner_and_size(numbers, layout)
        mend = f"Pass {{box_format}} {layout}, or {stated} if that is right."
        yield (replace(sample, low=low, size=size.clip(min=0)), f"they were {layout}", mend)
    keep = f"or pass {{box_format}} {stated} if they are right."
    swap = [1, 0, 2][: len(sample.low)]
    yield (replace(sample, low=sample.low[swap], size=sample.size[swap]), "x and y were swapped", f"Swap them, {keep}")
    if side.format == "yolo" and side.scores is not None:
        low, size = as_corner_and_size(np.vstack([side.numbers[1:, rows], side.scores[rows]]), "cxcywh")
        scale = truth.sizes[sample.image].T if truth.in_pixels else 1
        other = replace(sample, low=low * scale, size=size * scale)
        yield (other, "the score came before the box", f"Put the score last, {keep}")


def _fits(sample: Boxes, objects: Boxes) -> tuple[Ints, Ints]:
    """The predictions that fit an object of any class, and the object that each fits best."""
    pairs = overlaps(sample, objects, 0.5 if len(sample.low) == 2 else 0.25, by_class=False)
    best = pairs.best()
    return pairs.prediction[best], pairs.object[best]


def _check_classes(side: Side, given: Ints, true: Ints, rows: Ints, truth: TrueBoxes) -> list[Problem]:
    """Refuses numbers that mostly lie on another class than they are taken for, and warns if only some do."""
    names, classes = truth.classes.names, len(truth.classes.names)
    codes, firsts, times = np.unique(given * classes + true, return_index=True, return_counts=True)
    taken, lain_on = np.divmod(codes, classes)
    most = np.zeros(classes, int)
    np.maximum.at(most, taken, times)
    right = np.bincount(given[given == true], minlength=classes)
    mend = Message("Say what the numbers are with {class_numbers} ids, from-0 or from-1, or with {submission_classes}.")

    def cause(among: Flags) -> str:
        pair = (times * among).argmax()
        row = int(rows[firsts[pair]])
        return (
            f"{side.place(row)}: class {side.classes[side.label[row]]} is read as {names[taken[pair]]}, but its "
            f"boxes lie on {names[lain_on[pair]]}."
        )

    # A number's first box agrees with itself, so it is no sign of another order.
    agreeing = most.sum() - np.count_nonzero(most)
    if most.sum() >= max(_FEWEST, 0.7 * len(given)) and agreeing >= 2 * right.sum():
        share = f"Only {right.sum():,} of {len(given):,} well-placed boxes have their object's class."
        raise InputError(f"{cause(taken != lain_on)} {share}", mend)
    boxes = np.bincount(given)[taken]
    astray = (times >= np.maximum(_FEWEST_OF_A_CLASS, 0.8 * boxes)) & (right[taken] <= boxes / 20)
    return [Problem("warning", cause(astray), mend)] if astray.any() else []
