"""Boxes are in pixels or *normalised*, which means that they are fractions of the image's size.

YOLO's boxes are normalised. So are the truth's, if all its numbers are under 1.5. Any other submission with such
numbers needs `--units normalised` when the truth is in pixels.

To compare normalised boxes with boxes in pixels, fairmark needs the sizes of the images. They come from the truth, or
from the images in `--sizes DIR`. If both sides are normalised, only the metrics by object size need them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairmark.core.arrays import Floats, Ints
from fairmark.core.errors import (
    InputError,
    Message,
    MissingCases,
    Problem,
    as_safe,
    count,
    safe_to_show,
    some,
    with_nearest,
)
from fairmark.core.inputs import Submission
from fairmark.core.names import look_alikes
from fairmark.tasks.base import Answer, Truth
from fairmark.tasks.boxes.mixups import check_fit
from fairmark.tasks.boxes.naming import UNKNOWN, class_places, image_readings, with_usable_classes
from fairmark.tasks.boxes.options import Reading
from fairmark.tasks.boxes.readers import read_side
from fairmark.tasks.boxes.readers.yolo import read_class_names
from fairmark.tasks.boxes.side import ONLY_CLASS, Boxes, Side
from fairmark.tasks.boxes.truth import TrueBoxes, to_boxes


def read_submission(submission: Submission, truth: Truth[TrueBoxes], reading: Reading) -> Answer[Boxes]:
    folds: list[str | None] = [None] * len(truth.cases)
    parts, problems, paths = [], list[Problem](), list(filter(None, [reading.submission_classes]))
    for fold, given in submission.parts.items():
        with safe_to_show():  # this sees only the truth's images, sizes and classes
            side = with_usable_classes(read_side(given, submission.name), truth.data.classes, reading.class_numbers)
            places, *others = image_readings(side, truth.data.images, reading.image_ids)
            problems += as_safe(_unknown_images(side, places, truth))
            boxes = _boxes(side, places, truth.data, reading)
            problems += as_safe(_doubts(side, boxes, reading))
        if not reading.hides_truth:
            problems += check_fit(side, boxes, others, truth.data, reading)
        for place in places[(places != UNKNOWN) & (places < len(folds))].tolist():
            if folds[place] not in (None, fold):
                cause = f"{submission.name} answers {truth.cases[place]} in both {folds[place]} and {fold}."
                raise InputError(cause, "Keep each image in one fold.", safe=True)
            folds[place] = fold
        is_scored = (boxes.image != UNKNOWN) & (boxes.image < len(folds))
        parts.append(boxes if is_scored.all() else boxes[is_scored])
        paths += side.paths
    boxes = Boxes.joined(parts)
    if 0 < np.isnan(boxes.score).sum() < len(boxes):
        raise InputError(f"Only some parts of {submission.name} have scores.", "Give every box one.", safe=True)
    return Answer(boxes, folds, problems, paths)


def unanswered(name: str, cases: list[str], total: int) -> list[Problem]:
    cause = f"{name} does not name {len(cases):,} of the {count(total, 'image')}: {some(cases, 3)}."
    mend = "Those images have no predictions, so any objects in them count as missed."
    return [MissingCases("warning", cause, mend, name, safe=True)] if cases else []


def _unknown_images(side: Side, places: Ints, truth: Truth[TrueBoxes]) -> list[Problem]:
    """A box is never dropped in silence, as a false one would then be free."""
    has_boxes, known = np.bincount(side.image, minlength=len(places)) > 0, places[places != UNKNOWN]
    if side.format != "table" and len(np.unique(known)) < len(known):
        twice = [side.images[k] for k in np.flatnonzero(places == np.bincount(known).argmax()).tolist()]
        raise InputError(f"{side.source} has {some(twice)}, which are one image in the truth.", "Keep one.")
    outside = has_boxes & ((places == UNKNOWN) | (places >= len(truth.cases)))
    if not outside.any():
        return []
    strays = [side.images[k] for k in np.flatnonzero(outside).tolist()]
    named = set(known.tolist())
    lacking = [case for place, case in enumerate(truth.cases) if place not in named]
    unknown = [side.images[k] for k in np.flatnonzero(has_boxes & (places == UNKNOWN)).tolist()]
    if truth.listing and len(lacking) < len(truth.cases) and not look_alikes(unknown[:10_000], lacking):
        cause = f"{side.source} has boxes in {count(len(strays), 'image')} outside the list: {some(strays, 3)}."
        return [Problem("warning", cause, "Only listed images are scored.")]
    where = side.place(int(outside[side.image].argmax()))
    mend = "Name the images as the truth does. "
    if truth.data.lists_images:
        mend += "To score only some, list them in {cases}."
    else:
        mend += "If they hold no objects, list every image in {cases}, so that false boxes in them count."
    raise InputError(
        f"{where}: there is no image {with_nearest(strays, lacking or truth.cases, 3)} to score.",
        Message(mend, for_entrants="Name the images as the challenge does, and leave out any others."),
    )


def _boxes(side: Side, places: Ints, truth: TrueBoxes, reading: Reading) -> Boxes:
    if len(side.image) and len(side.numbers) != 2 * len(truth.boxes.low):
        cause = f"{side.source} has boxes in {len(side.numbers) // 2}D, and the truth in {len(truth.boxes.low)}D."
        raise InputError(cause, "Give both the same axes.")
    if not len(side.image):
        return truth.boxes[np.zeros(0, int)]
    if side.scores is None and side.unread:
        cause = f"{side.source} has no column called score, and has {some(side.unread)}, which may hold the scores."
        raise InputError(cause, "Rename that column to score, or delete those columns.")
    names = read_class_names(reading.submission_classes) if reading.submission_classes else None
    label = class_places(side, truth.classes, reading.class_numbers, names)[side.label]
    image = places[side.image]
    if reading.masks and (image == UNKNOWN).any():  # they are not scored, and have no size to be read with
        side = replace(side, outlines=[
            [[0, 0, 0, 0, 0, 0]] if place == UNKNOWN else outline
            for place, outline in zip(image, side.outlines or [None] * len(image), strict=True)
        ])  # fmt: skip
    is_normalised = not reading.masks and _is_normalised(side, truth, reading.units)
    if not (is_normalised or reading.units or reading.masks):
        _refuse_resized(side, places, truth)
    scale = _scale(side, image, truth, is_normalised)
    return to_boxes(side, image, label, truth.sizes, reading, "box_format", scale, inclusive=not is_normalised)


def _refuse_resized(side: Side, places: Ints, truth: TrueBoxes) -> None:
    if side.sizes is None:
        return
    is_scored, true = (places != UNKNOWN) & (places < truth.scored), truth.sizes[places]
    if (differs := is_scored & ((side.sizes > 0) & (np.abs(side.sizes - true) > 1)).any(axis=1)).any():
        first = int(differs.argmax())
        ours, theirs = ("{:g} x {:g}".format(*sizes[first]) for sizes in (side.sizes, true))
        mend = "Scale the boxes to the truth's images"
        raise InputError(
            f"{side.source} gives {side.images[first]} as {ours} pixels, and the truth as {theirs}.",
            Message(mend + ", or pass {units} pixels if only the stated size is wrong.", for_entrants=f"{mend}."),
        )


def _is_normalised(side: Side, truth: TrueBoxes, units: str | None) -> bool:
    if units:
        return units == "normalised"
    if side.format == "yolo":
        mend = Message("Divide by its size, or pass {units} pixels.", for_entrants="Divide by its size.")
        side.refuse(side.numbers.max(axis=0) >= 1.5, "YOLO's numbers are fractions of the image", mend)
        return True
    if side.looks_normalised and not truth.is_normalised:
        raise InputError(
            f"{side.place(0)}: this box and all others are under 1.5 pixels, so they look like fractions of the image, "
            "but the truth's are in pixels.",
            Message("Pass {units} normalised, or pixels.", for_entrants="Give them in pixels."),
        )
    return side.looks_normalised


def _scale(side: Side, image: Ints, truth: TrueBoxes, is_normalised: bool) -> Floats | None:
    """[axis, box]: what brings its numbers to the truth's units."""
    if is_normalised != truth.in_pixels:
        return None
    sizes = np.where(((image == UNKNOWN) | (image >= truth.scored))[:, None], 1, truth.sizes[image])
    if not truth.in_pixels and side.sizes is not None:
        sizes = np.where(np.isnan(sizes) & (side.sizes[side.image] > 0), side.sizes[side.image], sizes)
    ours, theirs = ("normalised", "in pixels") if is_normalised else ("in pixels", "normalised")
    side.refuse(
        np.isnan(sizes).any(axis=1) | (len(side.numbers) != 4),
        f"the box is {ours} and the truth's are {theirs}, and the image's size is not known",
        Message("Give the folder of the images as {sizes}.", for_entrants=f"Give the boxes {theirs}."),
    )
    return sizes.T if is_normalised else 1 / sizes.T


def _doubts(side: Side, boxes: Boxes, reading: Reading) -> Iterator[Problem]:
    if (empty := (boxes.size == 0).any(axis=0)).any():
        yield Problem("warning", side.cause(empty, "the box has no area"), "It counts as false.")
    if len(boxes) and side.scores is None:
        mend = "Its precision-recall curve is then a single point, which lowers its mAP. Give each box a score."
        yield Problem("warning", f"{side.source} has no scores.", mend)
    elif len(boxes) > 1 and boxes.score.min() == boxes.score.max() and side.paths:
        mend = "As in COCO, its mAP then depends on the order of the images. Give real scores, or none."
        yield Problem("warning", f"All boxes of {side.source} have the same score.", mend)
    if len(boxes) and list(side.classes) == [ONLY_CLASS] and side.unread:
        cause = f"{side.source} has no column called class, and has {some(side.unread)}, which may hold the classes."
        yield Problem("warning", cause, "All its boxes count as one class. If that is wrong, rename the column.")
    if side.outlines is not None and not reading.masks:
        mend = Message("To score the masks, pass {masks}.", for_entrants="The masks are not used.")
        yield Problem("warning", f"{side.source} has masks, but only its boxes are scored.", mend)
