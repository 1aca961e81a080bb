"""The files of a collection's images."""

from __future__ import annotations

import os
from pathlib import Path

from fairmark.core.errors import InputError, count, some
from fairmark.formats.collections.collection import Collection
from fairmark.formats.collections.matching import match_images
from fairmark.formats.images import is_image
from fairmark.formats.images.photos import Photo
from fairmark.formats.sources import File, as_stored, list_files

_USUAL_FOLDERS = ("", "JPEGImages", "images")


def image_files(collection: Collection, home: Path | None) -> dict[int, File]:
    """Of those that are found. `home` is where the user says that they lie."""
    root = home or collection.root
    if root is None:
        return {}
    if home is None and root.is_dir():  # it may be anyone's home folder, and so is not searched
        own = [path.stem.rpartition("_")[2] for path in collection.paths[:1] if collection.ids]  # as in COCO's val2017
        top = root.resolve().parent if root.resolve().name == "annotations" else root
        usual = [top / folder / part for folder in _USUAL_FOLDERS for part in ("", *own)]
        folders = [folder for folder in dict.fromkeys([root, *usual]) if os.path.isdir(folder)]  # noqa: PTH112
        tried = (
            (image, as_stored(folder / name))
            for image, name in enumerate(collection.images)
            for folder in folders[::-1]
        )
        return {image: File(path, (path.name,)) for image, path in tried if os.path.isfile(path)}  # noqa: PTH113
    files = [file for file in list_files(root) if is_image(file.name)]
    places = match_images(collection.images, ["/".join(file.parts) for file in files])
    return {image: files[places[name]] for image, name in enumerate(collection.images) if name in places}


def photos_of(collection: Collection, home: Path | None, option: str) -> list[Photo]:
    """Of every image. `option` is how the user can say where they lie."""
    files = image_files(collection, home)
    if lacking := [image for place, image in enumerate(collection.images) if place not in files]:
        where = f"in {home}" if home else "beside it"
        raise InputError(
            f"{collection.source} names {count(len(lacking), 'image')} not found {where}: {some(lacking, 3)}.",
            f"Say in which folder or zip they lie with {option}, or take them out of the labels.",
        )
    return [Photo(image, files[place]) for place, image in enumerate(collection.images)]
