"""A collection is a set of images with their true words. It can be a file, a folder or a zip. `fairmark sample` and
`fairmark score annotation` need only its labels, and not the images.

Some formats can say that a word was not judged for an image. Such a word is neither true nor false for that image.
Every other word that an image does not carry is false for it.

If a folder has a table of labels at its top, the table is used and the subfolders are not read as classes. The folder
of a sample, or its `sample.csv`, is also a collection. It keeps the image names and the unjudged words of the
collection that it was drawn from.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import polars as pl

from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Message, some
from fairmark.core.limits import MAX_LABEL_BYTES
from fairmark.io.arguments import is_frame
from fairmark.io.images import is_image
from fairmark.io.samples import sample_table
from fairmark.io.sheets import parse_sheet, sheet_of
from fairmark.io.sources import File, is_single, list_files
from fairmark.io.tables import TABLE_EXTENSIONS
from fairmark.io.text import read_text
from fairmark.tasks.annotation.collections.classes import read_classes
from fairmark.tasks.annotation.collections.collection import Collection, NotLabelsError
from fairmark.tasks.annotation.collections.headings import Known, is_header
from fairmark.tasks.annotation.collections.lists import quoted_markers
from fairmark.tasks.annotation.collections.matching import match_images
from fairmark.tasks.annotation.collections.matrix import read_matrix
from fairmark.tasks.annotation.collections.objects import parse_json, read_object
from fairmark.tasks.annotation.collections.spelling import spelling, with_one_spelling
from fairmark.tasks.annotation.collections.table import read_table
from fairmark.tasks.annotation.collections.trecvid import is_judgements, read_trecvid
from fairmark.tasks.annotation.collections.voc import read_voc

TABLE = re.compile(rf"\.({TABLE_EXTENSIONS}|json)(\.(gz|bz2|xz))?$", re.IGNORECASE)
_MOST_TRIED = 100  # tables in one folder

TableReader = Callable[[File, str], Collection]  # of a file and its text


def read_collection(given: Any, known: Known = frozenset(), name: str = "The truth") -> Collection:
    """A truth, in order of name. A known word is never split at a space."""
    if isinstance(given, Path):
        collection = truth_in_files(given, partial(_true_table, known=known))
    else:
        collection = _from_memory(name, given, known, is_truth=True)
    if not collection.carried.any():
        raise InputError(f"{collection.source} gives no image a word.", "Check that it is the right file.")
    return with_one_spelling(collection).ordered()


def read_submission(name: str, given: Any, known: Known) -> list[Collection]:
    """Each table of a folder or zip, without its side files; or the one that is given."""
    if not isinstance(given, Path):
        return [_from_memory(name, given, known, is_truth=False)]
    files, read = list_files(given), partial(_submitted_file, known=known)
    if is_single(given):
        return [read(files[0])]
    found, refusals = _tables([file for file in files if TABLE.search(file.name)], read, is_truth=False)
    if not found:
        reason = "".join(f" {error.cause}" for error in refusals[:1])
        raise InputError(f"{given} holds no table of words.{reason}", "Give a CSV with the columns image and word.")
    return found


def refuse_all(collection: Collection) -> None:
    if any(word == ALL for word, images in zip(collection.words, collection.counts(), strict=True) if images):
        raise InputError(
            f"{collection.source} has the word '{ALL}', which results reserve for the overall value.",
            Message("Rename it, or leave it out of {vocabulary}."),
        )


def _from_memory(name: str, given: Any, known: Known, *, is_truth: bool) -> Collection:
    if isinstance(given, Collection):
        return given
    if not is_frame(given):
        return read_object(name, given, is_truth=is_truth)
    if isinstance(given, pl.DataFrame | pl.LazyFrame):
        nested = [heading for heading, kind in given.collect_schema().items() if kind in (pl.List, pl.Array)]
        given = given.with_columns(pl.col(nested).cast(pl.List(pl.String)).list.join(";") + ";")
    return read_table(sheet_of(name, given), known, is_truth=is_truth)


def truth_in_files(path: Path, read: TableReader) -> Collection:
    path = sample_table(path) or path
    files = list_files(path)
    if is_single(path) and re.search(r"\.(tar(\.\w+)?|tgz|7z|rar)$", path.name, re.IGNORECASE):
        raise InputError(
            f"{path} is an archive, and only a zip can be read without unpacking.", "Unpack it, and give the folder."
        )
    if judgements := [file for file in files if len(file.parts) < 4 and is_judgements(file)]:
        return read_trecvid(path, judgements)
    if is_single(path) and path.suffix.casefold() != ".xml":
        return _from_file(files[0], read, is_truth=True)
    if voc := read_voc(path, files):
        return voc
    tables, images = ([file for file in files if test(file.name)] for test in (TABLE.search, is_image))
    levels = zip(*(file.parts[:-1] for file in files), strict=False)
    top = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, levels))  # the folders that wrap the rest
    near = [file for file in tables if [part.casefold() for part in file.parts[top:-1]] in ([], ["annotations"])]
    found, refusals = _tables(near[:_MOST_TRIED], partial(_from_file, read=read, is_truth=True), is_truth=True)
    if images:  # beside a folder for each class may lie a table of something else
        names = ["/".join(file.parts) for file in images]
        found = [one for one in found if any(map(is_image, one.images)) or match_images(one.images, names)]
    if found[1:]:
        raise InputError(
            f"{path} holds labels in {some((one.source for one in found), 3)}.", "Give one of those files."
        )
    if found or images:
        return replace(found[0], root=path) if found else read_classes(path, images)
    raise InputError(
        f"{path} holds no labelled images." + "".join(f" {error.cause}" for error in refusals[:1]),
        "Give a folder for each class, a table of images and words, COCO's JSON, Pascal VOC or TRECVID's .ann files.",
    )


def _tables(
    files: Sequence[File], read: Callable[[File], Collection], *, is_truth: bool
) -> tuple[list[Collection], list[InputError]]:
    """Files that are not about words are skipped. A damaged table might be about words, so it is an error."""
    sure = r"(?i)\.[ct]sv" if is_truth else r"(?i)\.([ct]sv|xls|ods)"  # a data set brings workbooks on other things
    found, refusals = [], []
    for file in files:
        try:
            found.append(read(file))
        except InputError as error:
            if not isinstance(error, NotLabelsError) and re.search(sure, file.name) and file.size:
                raise
            refusals.append(error)
    if is_truth:  # settings in JSON look like words by image
        found = [one for one in found if ".json" not in one.source or one.ids or any(map(is_image, one.images))]
    return found, refusals


def _from_file(file: File, read: TableReader, *, is_truth: bool) -> Collection:
    text = read_text(file, MAX_LABEL_BYTES)
    if not text or text.isspace():
        raise NotLabelsError(f"{file} is empty.", "Give a table with the columns image and word.")
    if re.match(r"\s*(\{|\[\s*[{\]])", text):
        collection = read_object(str(file), parse_json(str(file), text), is_truth=is_truth)
    else:
        collection = read(file, text)
    return _with_its_file(collection, file)


def _submitted_file(file: File, known: Known) -> Collection:
    if matrix := read_matrix(file, known):
        return _with_its_file(matrix, file)
    return _from_file(file, partial(_submitted_table, known=known), is_truth=False)


def _with_its_file(collection: Collection, file: File) -> Collection:
    return replace(collection, root=file.path if file.archive else file.path.parent, paths=[file.path])


def _true_table(file: File, text: str, known: Known) -> Collection:
    words, blanks = quoted_markers(text)
    collection = read_table(parse_sheet(file, text, is_header), known | set(map(spelling, words)), is_truth=True)
    return replace(collection, undecided=[item for item in collection.undecided if item.word not in blanks])


def _submitted_table(file: File, text: str, known: Known) -> Collection:
    return read_table(parse_sheet(file, text, is_header), known, is_truth=False)
