"""The files of a collection's images."""

from __future__ import annotations

import os
from pathlib import Path

from fairmark.core.errors import InputError, count, some
from fairmark.io.images import is_image
from fairmark.io.images.photos import Photo
from fairmark.io.sources import File, as_stored, list_files
from fairmark.tasks.annotation.collections.collection import Collection
from fairmark.tasks.annotation.collections.matching import match_images

_USUAL_FOLDERS = ("", "JPEGImages", "images")


def image_files(collection: Collection, home: Path | None) -> dict[int, File]:
    """The files that are found, by image. `home` is the folder or zip that the user gave, if any."""
    root = home or collection.root
    if root is None:
        return {}
    if home is None and root.is_dir():  # it may be anyone's home folder, and so is not searched
        splits = [path.stem.rpartition("_")[2] for path in collection.paths[:1] if collection.ids]  # COCO's val2017
        top = root.resolve().parent if root.resolve().name == "annotations" else root
        usual = [top / folder / part for folder in _USUAL_FOLDERS for part in ("", *splits)]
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
    """A photo for every image, or an error that names `option`, with which the user can say where they are."""
    files = image_files(collection, home)
    if lacking := [image for place, image in enumerate(collection.images) if place not in files]:
        where = f"in {home}" if home else "next to it"
        raise InputError(
            f"{collection.source} names {count(len(lacking), 'image')} not found {where}: {some(lacking, 3)}.",
            f"Give their folder or zip with {option}, or remove them from the labels.",
        )
    return [Photo(image, files[place]) for place, image in enumerate(collection.images)]
