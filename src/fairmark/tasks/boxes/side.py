"""Boxes as a file states them, and in the truth's terms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.errors import InputError, Message, Problem
from fairmark.core.limits import MAX_COORDINATE
from fairmark.tasks.boxes.limits import MAX_BOXES, MAX_CLASSES, MAX_IMAGE_BOXES

LAYOUTS = ("xywh", "xyxy", "cxcywh")
ONLY_CLASS = "object"  # where a file names none


@dataclass(frozen=True, eq=False)
class Side:
    """The truth or a submission, as its files state it."""

    source: str
    format: Literal["coco", "results", "yolo", "voc", "table"]
    images: Sequence[str]  # names, or in a bare list of results, ids
    classes: Sequence[str]  # names, or numbers where `names_classes` is false
    names_classes: bool
    image: Ints  # [box]
    label: Ints  # [box]
    numbers: Floats  # [4 or 6, box]
    layout: str | None  # None where the file does not say
    place: Callable[[int], str]  # of a box, for a message
    scores: Floats | None = None
    crowd: Flags | None = None
    difficult: Flags | None = None
    areas: Floats | None = None  # NaN where none is stated
    outlines: Sequence[Any] | None = None  # COCO's `segmentation`
    image_ids: Sequence[str] | None = None
    class_ids: Sequence[str] | None = None
    sizes: Floats | None = None  # [image, width or height], NaN where unknown
    unread: Sequence[str] = ()  # a table's other columns, where they tell its boxes apart
    paths: Sequence[Path] = ()
    caveats: Sequence[Problem] = ()  # what it states, as a truth, that is not followed

    def refuse(self, faulty: Flags | np.bool, fault: str, mend: str) -> None:
        if faulty.any():
            raise InputError(self.cause(faulty, fault), mend)

    def cause(self, faulty: Flags | np.bool, fault: str) -> str:
        others = int(faulty.sum()) - 1
        return f"{self.place(int(faulty.argmax()))}: {fault}." + f" The same is true of {others:,} more." * bool(others)

    def check(self) -> None:
        most = int(np.bincount(self.image).max(initial=0))
        for number, limit, what in (
            (len(self.image), MAX_BOXES, "boxes"),
            (most, MAX_IMAGE_BOXES, "boxes in one image"),
            (len(self.classes), MAX_CLASSES, "classes"),
        ):
            if number > limit:
                cause = f"{self.source} has {number:,} {what}, past the limit of {limit:,}."
                raise InputError(cause, "Check that it is the right file, or leave out the least confident boxes.")
        if self.scores is not None:
            self.refuse(~np.isfinite(self.scores), "the score is missing or not finite", "Give every box a number.")

    def geometry(self, layout: str | None, option: str) -> tuple[Floats, Floats]:
        """The low corners and the sizes. `option` is the one that gives the layout."""
        if not (layout := layout or self.layout):
            raise InputError(
                f"{self.source} does not say whether x and y are a box's corner or its centre.",
                Message(
                    f"Pass {{{option}}} xywh for the corner or cxcywh for the centre; or name the columns xmin or cx.",
                    for_entrants="Name the columns xmin and ymin for the corner, or cx and cy for the centre.",
                ),
            )
        wild = ~(np.abs(self.numbers) <= MAX_COORDINATE).all(axis=0)
        self.refuse(wild, f"a coordinate is missing, not finite or over {MAX_COORDINATE:,}", "Correct the box.")
        low, size = as_corner_and_size(self.numbers, layout)
        mend = Message(f"Correct it, or give the order of the numbers with {{{option}}}.", for_entrants="Correct it.")
        self.refuse((size < 0).any(axis=0), f"the box has a negative size when read as {layout}", mend)
        return low, size

    @property
    def looks_normalised(self) -> bool:
        """No box in pixels is that small, and a prediction may stick out of its image."""
        return len(self.numbers) == 4 and self.numbers.size > 0 and bool(self.numbers.max() < 1.5)


def as_corner_and_size(numbers: Floats, layout: str) -> tuple[Floats, Floats]:
    first, second = np.split(numbers, 2)
    return (
        (first, second - first) if layout == "xyxy" else (first - second / 2 if layout == "cxcywh" else first, second)
    )


def coded(names: Sequence[str]) -> tuple[list[str], Ints]:
    """The distinct names, and each one's place among them."""
    places: dict[str, int] = {}
    codes = np.array([places.setdefault(name, len(places)) for name in names], int)
    return list(places), codes


def are_numbers(names: Sequence[str]) -> bool:
    return bool(names) and all(name.isascii() and name.removeprefix("-").isdigit() and len(name) < 19 for name in names)


@dataclass(frozen=True, eq=False)
class Boxes:
    """Objects or predictions, with the truth's images, classes and units. Each array's last axis is the box."""

    image: Ints
    label: Ints
    low: Floats  # [axis, box]
    size: Floats
    area: Floats  # by which it is small, medium or large
    score: Floats  # NaN where there is none
    crowd: Flags
    ignored: Flags  # a crowd, or difficult
    masks: NDArray[np.object_] | None = None

    def __len__(self) -> int:
        return len(self.image)

    def __getitem__(self, chosen: Ints | Flags) -> Boxes:
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        columns: list[Any] = [column if column is None else column.take(rows, -1) for column in self._columns()]
        return Boxes(*columns)

    @staticmethod
    def joined(parts: Sequence[Boxes]) -> Boxes:
        if len(parts) == 1:
            return parts[0]
        pieces = zip(*(part._columns() for part in parts), strict=True)
        columns: list[Any] = [None if piece[0] is None else np.concatenate(piece, -1) for piece in pieces]
        return Boxes(*columns)

    def _columns(self) -> list[Any]:
        return [getattr(self, column.name) for column in fields(self)]
