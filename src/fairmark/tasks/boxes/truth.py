"""The true objects of the images that are scored."""

from __future__ import annotations

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Message, Problem, some, with_nearest
from fairmark.core.inputs import Listing
from fairmark.core.names import in_order, look_alikes, loose_spelling, paired
from fairmark.io.images import is_image
from fairmark.io.sources import File
from fairmark.tasks.base import Job, Truth
from fairmark.tasks.boxes.naming import UNKNOWN, ClassNames, ImageNames, case_names, class_places
from fairmark.tasks.boxes.options import Reading
from fairmark.tasks.boxes.readers import read_side
from fairmark.tasks.boxes.readers.data_set import photos_beside, photos_in, upright_size, with_names_above
from fairmark.tasks.boxes.readers.yolo import read_class_names
from fairmark.tasks.boxes.side import ONLY_CLASS, Boxes, Side, are_numbers


@dataclass(frozen=True, eq=False)
class TrueBoxes:
    source: str
    images: ImageNames  # first those that are scored, then the truth's others
    scored: int
    tie_order: Ints  # [scored image]: COCO's id, or else its place by name
    sizes: Floats  # [image, width or height]
    classes: ClassNames
    boxes: Boxes
    is_normalised: bool  # as the file has them
    in_pixels: bool  # as `boxes` has them
    lists_images: bool  # also those without objects

    @property
    def ordered_by(self) -> str:
        return _ordered_by(self.images)

    def fingerprints(self) -> dict[str, str]:
        boxes, codes = self.boxes, np.array([zlib.crc32(name.encode(errors="replace")) for name in self.classes.names])
        rows = np.vstack([codes[boxes.label], boxes.crowd, boxes.ignored, boxes.low, boxes.size]).round(4) + 0.0
        order = np.lexsort([*rows, boxes.image])
        table, edges = rows.T[order], boxes.image[order].searchsorted(np.arange(self.scored + 1)).tolist()
        digests = (hashlib.sha256(table[start:end].tobytes()).hexdigest()[:16] for start, end in pairwise(edges))
        return dict(zip(self.images.names, digests, strict=False))


def read_truth(job: Job, reading: Reading) -> Truth[TrueBoxes]:
    side = read_side(job.truth, "The truth")
    _check_kind(side)
    if side.format == "table":  # a.jpg and a are one image, unless there is also a.png
        side = _with_one_name_each(side)
        if side.class_ids and set(side.class_ids) != set(map(str, range(len(side.class_ids)))):
            side = replace(side, class_ids=None)  # it may lack a class, so its classes cannot be counted
    if side.format == "yolo" and not (side.names_classes or reading.classes):
        side = with_names_above(side, job.truth)
    photos = photos_in(reading.sizes or (photos_beside(job.truth) if side.format == "yolo" else None))
    names = case_names(side.source, side.images)
    ids, lists_images = list(side.image_ids or [""] * len(names)), side.image_ids is not None
    if side.format == "results" and not lists_images:
        ids = list(names)
    if photos and side.format == "yolo":  # an image without objects has no file
        known = ImageNames(names, ids).by_name(photos)
        if len(set(known.tolist()) - {UNKNOWN}) == len(names) and _are_one_split(photos):
            names += case_names(side.source, [n for n, place in zip(photos, known, strict=True) if place == UNKNOWN])
            lists_images = True
    listing, names = _listed(job.cases, side, names, ids + [""] * (len(names) - len(ids)))
    ids += [""] * (len(names) - len(ids))
    cases = list(listing.rows) if listing else in_order(names)
    own = {name: place for place, name in enumerate(names)}
    order = np.array([own[name] for name in dict.fromkeys([*cases, *names])], int)
    images = ImageNames([names[place] for place in order], [ids[place] for place in order])
    image, sizes = np.argsort(order)[side.image], _sizes(side, photos, images, order)
    classes, label = _classes(side, reading.classes)
    is_normalised = not reading.masks and side.looks_normalised
    if side.format == "yolo" and not is_normalised:
        side.refuse(side.numbers.max(axis=0) >= 1.5, "YOLO's numbers are fractions of the image", "Divide by its size.")
    in_pixels = not is_normalised or not np.isnan(sizes[: len(cases)]).any()
    scale = sizes[image].T if is_normalised and in_pixels else None
    boxes = to_boxes(side, image, label, sizes, reading, "truth_format", scale, inclusive=not is_normalised)
    if not (reading.masks or reading.truth_format or is_normalised):
        _refuse_corners(side, sizes, image)
    problems = list(side.caveats)
    if side.areas is not None and not is_normalised:
        if (unset := (side.areas <= 0) & (boxes.area > 0)).any():
            cause = side.cause(unset, "its area is given as 0 or less, which makes the metrics by object size wrong")
            problems.append(Problem("warning", cause, "Correct the area, or remove it so that the box's is used."))
        boxes = replace(boxes, area=np.where(np.isnan(side.areas), boxes.area, side.areas))
    problems += _empty(side, (boxes.size == 0).any(axis=0) & (image < len(cases)), reading)
    boxes = boxes[boxes.image < len(cases)]
    if reading.hides_truth:
        shows_empty = lists_images or bool(listing) or len(np.unique(boxes.image)) < len(cases)
        problems += _leaks(side, reading, lists_images=shows_empty)
    if boxes.ignored.all():
        raise InputError(f"{side.source} has no object to find in the images that are scored.", "Check the file.")
    data = TrueBoxes(
        side.source, images, len(cases), _tie_order(images)[: len(cases)], sizes, classes, boxes,
        is_normalised, in_pixels, lists_images or bool(listing),
    )  # fmt: skip
    return Truth(cases, data, listing, problems=problems, paths=[*side.paths, *filter(None, [reading.classes])])


def to_boxes(
    side: Side,
    image: Ints,
    label: Ints,
    sizes: Floats,
    reading: Reading,
    option: str,
    scale: Floats | None,
    *,
    inclusive: bool,
) -> Boxes:
    """`option` is the one that gives the side's layout, and `scale` what its numbers are multiplied by."""
    nothing, masks, layout = np.zeros(len(image), bool), None, getattr(reading, option)
    if reading.masks:
        from fairmark.tasks.boxes.masks import read_masks

        masks, around, area = read_masks(side, sizes[image])
        low, size = around[:2], around[2:]
        stated = side.numbers[2] * side.numbers[3]  # pycocotools sizes a prediction by its box, if it has one
        area = area if option == "truth_format" else np.where(np.isnan(stated), area, stated)
    else:
        if side.outlines is not None:
            mend = Message("To score masks, pass {masks}.", for_entrants="Give each a bbox.")
            side.refuse(np.isnan(side.numbers).all(axis=0), "there is no bbox", mend)
        low, size = side.geometry(layout, option)
        if reading.corners == "inclusive" and inclusive and (layout or side.layout) == "xyxy":
            size = size + 1
        low, size = (low, size) if scale is None else (low * scale, size * scale)
        area = size.prod(axis=0)
    crowd, difficult = (nothing if flags is None else flags for flags in (side.crowd, side.difficult))
    scores = np.full(len(image), np.nan) if side.scores is None else side.scores
    return Boxes(image, label, low, size, area, scores, crowd, crowd | difficult, masks)


def _check_kind(side: Side) -> None:
    if side.scores is not None and len(np.unique(side.scores)) > 1 and not (side.scores == side.scores.round()).all():
        cause = f"{side.source} has scores, so it looks like a submission."
        raise InputError(cause, "Give the truth first. If this is the truth, remove its scores.")
    if list(side.classes) == [ONLY_CLASS] and side.unread:
        cause = f"{side.source} has no column called class, and has {some(side.unread)}, which may hold the classes."
        raise InputError(
            cause,
            f"Rename that column to class. If there is only one class, add a column class that says {ONLY_CLASS}.",
        )


def _refuse_corners(side: Side, sizes: Floats, image: Ints) -> None:
    """Two corners that are read as a corner and a size give boxes that stick out of their images."""
    first, second = np.split(side.numbers, 2)
    if side.layout != "xywh" or len(first) != 2 or (second < first).any():
        return
    edges = 1.05 * sizes[image].T
    outside = (first + second > edges).any(axis=0)
    if outside.sum() >= max(3, len(image) / 10) and (second > edges).any(axis=0).sum() <= outside.sum() / 10:
        side.refuse(
            outside,
            "the box sticks out of its image, but would fit if its numbers were two corners",
            Message("Pass {truth_format} xyxy, or xywh if that is right."),
        )


def _leaks(side: Side, reading: Reading, *, lists_images: bool) -> Iterator[Problem]:
    """An upload is rejected for an unknown image or class, so what the truth knows must be no secret."""
    if not lists_images:
        yield Problem(
            "warning",
            f"{side.source} names only images with objects, so a rejection would reveal that any other image has none.",
            'If there are others, add cases = "PATH", a list of every image that counts.',
        )
    if not (reading.classes or (side.class_ids and side.format != "table") or list(side.classes) == [ONLY_CLASS]):
        yield Problem(
            "warning",
            f"{side.source} names only classes with objects, so a rejection would reveal that any other class has "
            "none.",
            'If there are others, add classes = "PATH" to the scoring, a list of all classes.',
        )


def _with_one_name_each(side: Side) -> Side:
    named = [name for name in side.images if is_image(name)]
    times = Counter(name.rpartition(".")[0] for name in named)
    full = {name.rpartition(".")[0]: name for name in named if times[name.rpartition(".")[0]] == 1}
    images, codes = np.unique(np.array([full.get(name, name) for name in side.images], object), return_inverse=True)
    sizes = np.full((len(images), 2), np.nan)
    sizes[codes] = side.sizes
    return replace(side, images=images.tolist(), image=codes[side.image], sizes=sizes)


def _are_one_split(photos: dict[str, File]) -> bool:
    return len({file.parts[:-1] for file in photos.values()}) == 1


def _sizes(side: Side, photos: dict[str, File], images: ImageNames, order: Ints) -> Floats:
    sizes = np.full((len(order), 2), np.nan)
    if side.sizes is not None:
        sizes[: len(side.sizes)] = np.where(side.sizes > 0, side.sizes, np.nan)
    sizes = sizes[order]
    for file, place in zip(photos.values(), images.by_name(photos).tolist(), strict=True):
        if place != UNKNOWN and np.isnan(sizes[place]).any():
            sizes[place] = upright_size(file)
    return sizes


def _listed(listing: Listing | None, side: Side, names: list[str], ids: list[str]) -> tuple[Listing | None, list[str]]:
    """The list under the truth's names, and the truth's images with those that only the list has."""
    if listing is None:
        return None, names
    images = ImageNames(names, ids)
    listing.check_header(lambda name: images.by_name([name])[0] != UNKNOWN)
    places = max(images.by_name(listing.rows), images.by_id(listing.rows), key=lambda found: (found != UNKNOWN).sum())
    new = [name for name, place in zip(listing.rows, places, strict=True) if place == UNKNOWN]
    if new and (side.image_ids is not None or len(new) == len(places)):
        cause = f"{listing.source} lists {with_nearest(new, names, 5)}, which {side.source} lacks."
        raise InputError(cause, "Name the images as the truth does.")
    added, unlisted = case_names(listing.source, new), sorted({*names} - {names[p] for p in places if p != UNKNOWN})
    if twins := look_alikes(added, unlisted):
        raise InputError(f"{listing.source} has {paired(twins)}.", "Name the images as the truth does.")
    known = {name: names[place] for name, place in zip(listing.rows, places, strict=True) if place != UNKNOWN}
    return listing.renamed((known | dict(zip(new, added, strict=True))).__getitem__), names + added


def _ordered_by(images: ImageNames) -> str:
    """What gives the order of equal scores: ids that are numbers, other ids, or names."""
    return "number" if are_numbers(images.ids) else "id" if all(images.ids) else "name"


def _tie_order(images: ImageNames) -> Ints:
    if (kind := _ordered_by(images)) == "number":
        return np.array(list(map(int, images.ids)))
    keys: Sequence[str] = images.ids if kind == "id" else images.names
    return np.unique(np.array(keys, object), return_inverse=True)[1]


def _classes(side: Side, listed: Path | None) -> tuple[ClassNames, Ints]:
    ids = side.class_ids or (None if side.names_classes else side.classes)
    if listed:
        names = read_class_names(listed)
        classes = ClassNames(names, list(map(str, range(len(names)))))
        numbers = None if side.names_classes or are_numbers(names) else names
        places = class_places(replace(side, names_classes=not numbers), classes, None, numbers)
        if side.class_ids and side.format != "yolo":  # a bare list of results still has the truth's ids
            own = dict(zip(places.tolist(), side.class_ids, strict=True))
            classes = ClassNames(names, [own.get(place, "") for place in range(len(names))])
    else:
        _refuse_respellings(side)
        is_numbered = bool(ids and are_numbers(ids))
        order = np.argsort(list(map(int, ids)) if ids and is_numbered else np.array(side.classes, object))
        classes = ClassNames([side.classes[k] for k in order], [ids[k] for k in order] if ids and is_numbered else None)
        places = np.argsort(order)
    label = places[side.label]
    used = Counter(classes.names[place] for place in np.unique(label).tolist())
    if clash := [name for name, times in used.items() if times > 1 or name == ALL]:
        fault = "is reserved for all classes together" if clash[0] == ALL else "names two classes"
        raise InputError(f"{side.source}: '{clash[0]}' {fault}.", "Rename it.")
    # Roboflow repeats a name for an unused parent class, and the one with objects is meant.
    taken = set(np.unique(label).tolist())
    names = [name if k in taken or name not in used else f"{name} (unused)" for k, name in enumerate(classes.names)]
    return replace(classes, names=names), label


def _refuse_respellings(side: Side) -> None:
    """Where each box spells out its class, Dog beside dog would make two classes of one."""
    first: dict[str, str] = {}
    for label, name in enumerate(() if side.class_ids else side.classes):
        if (other := first.setdefault(loose_spelling(name), name)) != name:
            mend = Message("Spell it one way, or list the classes in {classes}.")
            side.refuse(side.label == label, f"the class is '{name}', and elsewhere '{other}'", mend)


def _empty(side: Side, empty: Flags, reading: Reading) -> list[Problem]:
    if not empty.any():
        return []
    cause = side.cause(empty, "the box has no area, so no prediction can match it")
    if reading.empty_boxes == "count":
        return [Problem("warning", cause, "It counts as missed.")]
    raise InputError(cause, Message("Correct it, or pass {empty_boxes} count to count it as missed, as COCO does."))
