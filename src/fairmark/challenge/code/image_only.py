"""The inputs of a track that withholds the topics' terms."""

from __future__ import annotations

import csv
from contextlib import suppress
from pathlib import Path

from fairmark.baselines.retrieval.reading import boxes
from fairmark.challenge.code.inputs import COLLECTION, input_files, is_picture, lay_out, lies_in
from fairmark.core.errors import InputError
from fairmark.io.folders import create
from fairmark.io.sources import File
from fairmark.io.tables import rows_in
from fairmark.io.text import read_text


def without_terms(path: Path, folder: Path) -> list[File]:
    """With `image_only`, only inputs that are known to contain no terms are passed on to entrants or their programs.

    These are scans, masks, pictures, the coordinates of boxes and the whole of `collection/`. Loading the challenge
    lists what is withheld.
    """
    files, withheld = input_files(path), []  # `folder` gets the rest
    passing = [file for file in files if is_picture(file) or lies_in(file, [COLLECTION])]
    if all(lies_in(file, [COLLECTION]) for file in passing):
        raise InputError(f"{path} contains no scan or picture of a topic.", "Remove image_only.")
    lay_out(passing, folder)
    for file in sorted(set(files) - set(passing), key=lambda file: file.parts):
        if rows := _box_rows(file):
            goal = folder.joinpath(*file.parts[:-1], file.name.removesuffix(".gz"))
            goal.parent.mkdir(parents=True, exist_ok=True)
            with create(goal) as stream:
                csv.writer(stream, lineterminator="\n").writerows(rows)
        else:
            withheld.append(file)
    return withheld


def _box_rows(file: File) -> list[list[str]]:
    with suppress(InputError):
        rows = rows_in(file, read_text(file), boxes.is_header)
        if rows and boxes.is_header(rows[0].cells):
            kept = boxes.used_columns(rows[0].cells)
            return [[row.cells[place] if place < len(row.cells) else "" for place in kept] for row in rows]
    return []
