"""If the image files are found, duplicates that lie in different folds are reported. These are identical files, and
copies that were resized or saved again. Cropped or mirrored copies are not found.

Images are compared as thumbnails of 32 x 32 pixels. Two count as copies if their difference is at most a fifth of their
contrast. It must also be at most a third of the difference to the farthest of the image's eight nearest neighbours.

Duplicates never change the sample, because the sample must be the same with and without the image files.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fairmark.core.arrays import Floats
from fairmark.core.assignment import linked
from fairmark.core.errors import InputError, Message, Problem, count, some
from fairmark.io.images.photos import Photo
from fairmark.io.sources import File
from fairmark.parallel.executor import Executor
from fairmark.tasks.annotation.collections.collection import Collection
from fairmark.tasks.annotation.collections.images import image_files

THUMBNAIL = 32  # pixels along each side
NEAR = 0.2  # the difference of two thumbnails, over the smaller of their contrasts; both as roots of mean squares
_NEIGHBOURS = 8  # that each is compared with


@dataclass(frozen=True)
class Copies:
    images: Sequence[int]
    is_exact: bool  # byte for byte


def find_copies(sample: Collection, home: Path | None, executor: Executor) -> tuple[list[Copies] | None, list[Problem]]:
    """The copies are None if the images were not found. `home` is the folder that the user gave for them."""
    files = image_files(sample, home)
    if not files and home is not None:
        cause: str = Message("{images} {} holds none of the sample's images, such as {}.", home, sample.images[0])
        raise InputError(cause, "Give the folder or zip that holds them.")
    if not files:
        return None, []
    read = dict(zip(files, executor.map(_read_image, list(files.values())), strict=True))
    by_content: dict[str, list[int]] = {}
    for image, (content, _) in read.items():
        by_content.setdefault(content or str(image), []).append(image)
    same = list(by_content.values())
    copies = [
        Copies(sorted(image for place in places for image in same[place]), len(places) == 1)
        for places in _alike([read[images[0]][1] for images in same])
    ]
    problems = []
    if lost := [name for image, name in enumerate(sample.images) if image not in files]:
        cause = (
            f"The files of {count(len(lost), 'image')} were not found, so they were not checked for duplicates: "
            f"{some(lost, 3)}."
        )
        problems.append(Problem("warning", cause, Message("Give their folder with {images}.")))
    if unread := [str(files[image]) for image, (_, thumbnail) in read.items() if thumbnail is None]:
        cause = f"{count(len(unread), 'image')} of the sample cannot be read: {some(unread, 3)}."
        problems.append(Problem("warning", cause, "`fairmark describe` says why. Only exact copies of them are found."))
    return [found for found in copies if len(found.images) > 1], problems


def _read_image(file: File) -> tuple[str, NDArray[np.uint8] | None]:
    photo, content = Photo(file.name, file), ""
    try:
        content = photo.content() if file.size else ""
        photo.check_size()
        return content, np.asarray(Image.fromarray(photo.read()[0]).resize((THUMBNAIL,) * 2, Image.Resampling.BILINEAR))
    except InputError:
        return content, None


def _alike(thumbnails: Sequence[NDArray[np.uint8] | None]) -> list[list[int]]:
    """Sets of places. Candidates are the nearest at 2 x 2 pixels, which keeps the search short."""
    from scipy.spatial import KDTree

    seen = {place: thumbnail for place, thumbnail in enumerate(thumbnails) if thumbnail is not None}
    places, pairs = list(seen), [(0, 0)]
    if len(seen) > 1:
        coarse = np.array([rgb.reshape(2, THUMBNAIL // 2, 2, -1, 3).mean(axis=(1, 3)).ravel() for rgb in seen.values()])
        nearest = KDTree(coarse).query(coarse, min(len(seen), _NEIGHBOURS + 1))[1]
        contrasts = np.array([_rms(rgb - rgb.mean(axis=(0, 1))) for rgb in seen.values()])
        for place, contrast, others in zip(places, contrasts, nearest, strict=True):
            gaps = _rms(np.array([seen[places[other]] for other in others], float) - seen[place])
            reach = NEAR * np.minimum(contrast, contrasts[others])
            if len(seen) > _NEIGHBOURS:  # pictures in one frame, such as an eye's, are all near one another
                reach = np.minimum(reach, gaps.max() / 3)
            pairs += [(place, places[other]) for other in others[gaps <= reach]]
    first, second = np.transpose(pairs)
    sets: dict[int, list[int]] = {}
    for place, number in enumerate(linked(first, second, len(thumbnails)).tolist()):
        sets.setdefault(number, []).append(place)
    return list(sets.values())


def _rms(values: Floats) -> Floats:
    return np.sqrt(np.square(values).mean(axis=(-3, -2, -1)))
