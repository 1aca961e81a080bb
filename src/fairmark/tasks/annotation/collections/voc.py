"""For Pascal VOC, give the folder that contains `Annotations/`, or a folder that contains only `ImageSets/Main/`.

An image is named by the `<filename>` in its XML file. If those names repeat, the names of the XML files are used. A
class counts as not judged for an image if all its objects there are marked as difficult. The lists in `ImageSets/Main`
give the splits.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import numpy as np

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_TEXT_BYTES
from fairmark.io.images import is_image
from fairmark.io.sources import File
from fairmark.io.text import read_text
from fairmark.tasks.annotation.collections.collection import UNJUDGED, Collection, image_name

_LIST = re.compile(r"(?:(?P<word>.+)_)?(?P<split>trainval|train|val|test)\.txt")


def read_voc(path: Path, files: Sequence[File]) -> Collection | None:
    """None where the files are not VOC's."""
    documents = [file for file in files if file.name.casefold().endswith(".xml")]
    if any("Annotations" in file.parts for file in documents):
        documents = [file for file in documents if "Annotations" in file.parts]
    elif not any(re.search(r"<annotation[\s>]", read_text(file, MAX_TEXT_BYTES)) for file in documents[:5]):
        documents = []
    # trainval comes first, so that train and val replace it.
    lists = [(file, found) for file in files if (found := _LIST.fullmatch(file.name)) and _is_main(path, file)]
    lists.sort(key=lambda entry: entry[1]["split"] != "trainval")
    by_word = [(file, found["word"]) for file, found in lists if found["word"]]
    if not documents and not by_word:
        return None
    stems, images = _from_documents(documents) if documents else _from_lists(by_word)
    splits = {
        row[0]: found["split"] for file, found in lists if not (documents and found["word"]) for _, row in _rows(file)
    }
    read = [*documents, *(file for file, _ in lists)]
    return replace(
        Collection.of(str(path), images),
        columns={"split": np.array([splits.get(stem, "") for stem in stems], object)} if splits else {},
        root=path.parent if path.name == "Annotations" else path,
        paths=[file.path for file in read],
    )


def _is_main(path: Path, file: File) -> bool:
    return (path.resolve().name, *file.parts)[-2] == "Main"


def _from_documents(files: Sequence[File]) -> tuple[list[str], dict[str, dict[str, float]]]:
    stems, found = [PurePosixPath(file.name).stem for file in files], list(map(_document, files))
    names = [name if is_image(name) else f"{stem}.jpg" for stem, (name, _) in zip(stems, found, strict=True)]
    if len(set(names)) < len(names):  # the stated names are stale, or there is a folder for each class or split
        clash = len(set(stems)) < len(stems)
        paths = ("/".join([*file.parts[:-1] * clash, stem]) for file, stem in zip(files, stems, strict=True))
        names = [stem + PurePosixPath(name).suffix for stem, name in zip(paths, names, strict=True)]
    return stems, {name: words for name, (_, words) in zip(names, found, strict=True)}


def _document(file: File) -> tuple[str, dict[str, float]]:
    text = read_text(file, MAX_TEXT_BYTES)
    if "<!ENTITY" in text:
        raise InputError(f"{file} defines entities, which VOC's files do not.", "Replace the entities with their text.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{file} is not well-formed XML ({error}).", "Correct the file at that place.") from None
    if root.tag != "annotation":
        raise InputError(f"{file} is not a VOC annotation: it starts with <{root.tag}>.", "Move it elsewhere.")
    words: dict[str, float] = {}
    for number, thing in enumerate(root.findall("object"), 1):
        if not (word := (thing.findtext("name") or "").strip()):
            raise InputError(f"{file}: object {number} has no name.", "Give it one, or delete it.")
        is_difficult = (thing.findtext("difficult") or "").strip().casefold() in ("1", "true")
        words[word] = words.get(word, UNJUDGED) if is_difficult else 1
    return image_name((root.findtext("filename") or "").strip()), words


def _from_lists(lists: Sequence[tuple[File, str]]) -> tuple[list[str], dict[str, dict[str, float]]]:
    images: dict[str, dict[str, float]] = {}
    for file, word in lists:
        for line, (stem, *rest) in _rows(file):
            if rest not in (["1"], ["0"], ["-1"]):
                raise InputError(f"{file}, line {line}: {stem} has no label.", "Write 1, -1, or 0 for difficult.")
            words = images.setdefault(f"{stem}.jpg", {})
            if rest != ["-1"]:
                words[word] = 1 if rest == ["1"] else UNJUDGED
    return [name.removesuffix(".jpg") for name in images], images


def _rows(file: File) -> list[tuple[int, list[str]]]:
    lines = enumerate(read_text(file, MAX_TEXT_BYTES).split("\n"), 1)
    return [(number, line.split()) for number, line in lines if line.strip()]
