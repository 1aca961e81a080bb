"""What lies around a folder of YOLO's labels: the images, and the names of the classes."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from fairmark.io.images import is_image
from fairmark.io.sources import File, list_files
from fairmark.tasks.boxes.readers.yolo import read_class_names
from fairmark.tasks.boxes.side import Side

_ORIENTATION = 0x0112  # EXIF's tag, whose values from 5 turn the image on its side


def photos_beside(labels: Path) -> Path:
    """The images of val/labels are in val/images, and those of labels/val in images/val. Or they are among them."""
    folder = labels.absolute()
    others = {folder.parent.name: folder.parent.parent / "images" / folder.name, folder.name: folder.parent / "images"}
    return others["labels"] if "labels" in others and others["labels"].is_dir() else labels


def photos_in(path: Path | None) -> dict[str, File]:
    return {"/".join(file.parts): file for file in (list_files(path) if path else ()) if is_image(file.name)}


def upright_size(file: File) -> tuple[int, int]:
    """The width and height as a viewer shows them."""
    from PIL import Image

    from fairmark.io.images.decoders import size_of

    width, height = size_of(file)
    with file.open() as stream:
        is_jpeg = stream.read(2) == b"\xff\xd8"
        stream.seek(0)
        is_turned = is_jpeg and Image.open(stream).getexif().get(_ORIENTATION) in (5, 6, 7, 8)
    return (height, width) if is_turned else (width, height)


def with_names_above(side: Side, labels: Path) -> Side:
    """Both labels/val and val/labels have their data.yaml two folders up."""
    folder = labels.absolute()
    if "labels" not in folder.parts[-2:] or not (file := folder.parent.parent / "data.yaml").is_file():
        return side
    names, label = read_class_names(file), np.array(side.classes, int)[side.label]
    side.refuse(label >= len(names), f"the class is not among the {len(names)} in {file}", "Number the classes from 0.")
    ids = list(map(str, range(len(names))))
    return replace(side, classes=names, class_ids=ids, names_classes=True, label=label, paths=[*side.paths, file])
