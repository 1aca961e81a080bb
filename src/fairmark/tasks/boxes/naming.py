"""Images and classes are matched by name where possible, because their numbers often differ between programs.

An image's name is compared without its folders and extension. A list of COCO results is matched by `file_name` if every
result has one. Otherwise its ids are taken as the truth's ids, or else as the numbers in the truth's file names.
If the numbers in a table could be either, pass `--image-ids ids` or `--image-ids names`.

- If both sides have class names, they are compared without letter case, spaces and punctuation inside the name.
- YOLO's class numbers are positions in the truth's list, from 0. So YOLO's 80 classes match COCO's 91 ids correctly.
- Other class numbers are the truth's ids. If they are positions instead, pass `--class-numbers from-0` or `from-1`.
- If the truth has only names, list them in `--classes FILE`. That file has a name on each line, or is YOLO's
  `data.yaml`. The first name is number 0.
- If a submission numbers the classes in a different order, list that order in `--submission-classes FILE`.

If a table or a list of results has both a number and a name, such as `category_name`, the name is used.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.core.case_ids import without_extension
from fairmark.core.errors import InputError, Message, some, with_nearest
from fairmark.core.names import bare
from fairmark.tasks.boxes.side import ONLY_CLASS, Side, are_numbers

UNKNOWN = -1
NUMBERINGS = ("ids", "from-0", "from-1")


def case_names(source: str, files: Sequence[str]) -> list[str]:
    """Without extensions, and without folders unless those tell two apart."""
    paths = [_path(name) for name in files]
    for names in ([path.rpartition("/")[2] for path in paths], paths, list(files)):
        if len(set(names)) == len(names):
            return names
    raise InputError(f"{source} lists the image {Counter(files).most_common(1)[0][0]} twice.", "Keep one.")


def _path(name: str) -> str:
    return without_extension(name.replace("\\", "/"))


@dataclass(frozen=True)
class ImageNames:
    names: Sequence[str]
    ids: Sequence[str]  # COCO's; "" where there is none

    def by_id(self, given: Iterable[str]) -> Ints:
        places = {id_: place for place, id_ in enumerate(self.ids) if id_}
        return np.array([places.get(id_, UNKNOWN) for id_ in given], int)

    def by_name(self, given: Iterable[str], *, as_numbers: bool = False) -> Ints:
        """With `as_numbers`, 139 is 000000000139.jpg, as in the results that Ultralytics saves."""
        return np.array([self._place(name, as_numbers) for name in given], int)

    def _place(self, name: str, as_number: bool) -> int:
        if name in self._places:
            return self._places[name]
        parts = _path(name).split("/")
        for first in range(len(parts)):
            if (tail := "/".join(parts[first:])) in self._places:
                return self._places[tail]
        return self._numbers.get(name, UNKNOWN) if as_number else UNKNOWN

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        numbers = [(name.lstrip("0") or "0", place) for name, place in self._places.items() if name.isdigit()]
        times = Counter(number for number, _ in numbers)
        return {number: place for number, place in numbers if times[number] == 1}


def image_readings(side: Side, images: ImageNames, chosen: str | None) -> list[Ints]:
    """[the side's image]: its place in the truth, by the reading that holds; then by any other that is possible."""
    if side.image_ids and not chosen and list(images.names) == list(images.ids):  # the truth has no names
        chosen = "ids"
    if side.format in ("coco", "yolo", "voc") and chosen != "ids":
        return [images.by_name(side.images)]
    by_id = images.by_id(side.image_ids or [_path(name).rpartition("/")[2] for name in side.images])
    if chosen == "ids":
        return [by_id]
    by_name = images.by_name(side.images, as_numbers=side.format == "results")
    if side.format == "table" and not all(name == _path(name) for name in side.images):
        return [by_name]
    id_count, name_count = ((places != UNKNOWN).sum() for places in (by_id, by_name))
    if chosen or name_count > id_count or np.array_equal(by_id, by_name):
        return [by_name]
    if side.format == "table" and name_count == id_count:
        raise InputError(
            f"{side.source} has numbers for its images, which may be the truth's ids or the names of its files.",
            Message("Pass {image_ids} ids or names.", for_entrants="Give the files' names, with their extensions."),
        )
    return [by_id, by_name] if name_count else [by_id]


@dataclass(frozen=True)
class ClassNames:
    names: Sequence[str]
    ids: Sequence[str] | None  # the numbers that the truth has for them, in rising order


def with_usable_classes(side: Side, classes: ClassNames, numbering: str | None) -> Side:
    """A side that has names and numbers goes by its numbers if that is asked for, or if the truth has no names."""
    if (
        side.class_ids
        and are_numbers(side.class_ids)
        and (numbering or are_numbers(classes.names) > are_numbers(side.classes))
    ):
        return replace(side, classes=side.class_ids, names_classes=False)
    return side


def class_places(side: Side, classes: ClassNames, numbering: str | None, names: Sequence[str] | None) -> Ints:
    """[the side's class]: its place in the truth. `names` are those of the side's numbers, from 0."""
    used = np.bincount(side.label, minlength=len(side.classes)) > 0
    if not used.any() or (list(side.classes) == [ONLY_CLASS] and len(classes.names) == 1):
        return np.zeros(len(side.classes), int)
    if list(side.classes) == [ONLY_CLASS] and ONLY_CLASS not in classes.names:
        raise InputError(f"{side.source} names no classes, but the truth has several.", "Add a column called class.")
    given, mend = list(side.classes), _NAME_MEND
    if not side.names_classes and names:
        numbers = {str(number + (numbering == "from-1")): name for number, name in enumerate(names)}
        given = [numbers.get(number, number) for number in given]
    if side.names_classes or names:
        places = _by_name(given, classes.names)
    else:
        places, mend = _by_number(side, classes, numbering), _NUMBER_MEND
    if (unknown := used & (places == UNKNOWN)).any():
        strays = [name for name, is_stray in zip(given, unknown, strict=True) if is_stray]
        shown = with_nearest(strays, classes.names, 5) if mend is _NAME_MEND else some(strays)
        raise InputError(f"{side.place(int(unknown[side.label].argmax()))}: the truth has no class {shown}.", mend)
    return places


_NAME_MEND = Message(
    "Name the classes as the truth does. If the truth lacks a real class, or has only numbers, "
    "list all the names in {classes}.",
    for_entrants="Name the classes as the challenge does.",
)
_NUMBER_MEND = Message(
    "If the numbers are positions in the truth's list of classes, as in YOLO, pass {class_numbers} from-0 or from-1. "
    "Or name them with {submission_classes}, or list all real classes in {classes}.",
    for_entrants="Number the classes as the challenge does.",
)


def _by_name(given: Sequence[str], names: Sequence[str]) -> Ints:
    times = Counter(map(bare, names))
    loose = {bare(name): place for place, name in enumerate(names) if times[bare(name)] == 1 and not _is_signed(name)}
    exact = {name: place for place, name in enumerate(names)}
    found = (exact.get(name, UNKNOWN if _is_signed(name) else loose.get(bare(name), UNKNOWN)) for name in given)
    return np.array(list(found), int)


def _is_signed(name: str) -> bool:
    """CD4+ is not CD4-, though they differ only in punctuation."""
    return not (name[:1].isalnum() and name[-1:].isalnum())


def _by_number(side: Side, classes: ClassNames, numbering: str | None) -> Ints:
    if classes.ids is None:
        if len(classes.names) == 1 == len(side.classes):
            return np.zeros(1, int)
        raise InputError(
            f"{side.source} has numbers for its classes, but the truth has only names.",
            Message("List the names in the order of the numbers in {classes}.", for_entrants="Give their names."),
        )
    # A truth that has only numbers may lack some, so its classes cannot be counted.
    is_listed = not are_numbers(classes.names)
    numbering = numbering or ("from-0" if side.format == "yolo" and is_listed else "ids")
    first = int(numbering == "from-1")
    if numbering == "ids":
        ids = list(classes.ids)
    elif is_listed:
        ids = [str(first + place) for place in range(len(classes.ids))]
    else:
        ids = [str(first + int(id_) - min(1, int(classes.ids[0]))) for id_ in classes.ids]
    places = {id_: place for place, id_ in enumerate(ids)}
    return np.array([places.get(str(int(number)), UNKNOWN) for number in side.classes], int)
