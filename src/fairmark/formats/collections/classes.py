"""A folder for each class, as in Caltech 101. No image is opened."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fairmark.core.errors import InputError, some
from fairmark.formats.collections.collection import Collection, warning
from fairmark.formats.sources import File

_SPLIT = re.compile(r"train(ing|val)?|val(id|idation)?|test(ing)?|dev", re.IGNORECASE)


def read_classes(path: Path, files: Sequence[File]) -> Collection:
    """The class is the first folder below any that merely wraps the rest, and below train/ and test/."""
    if all(len(file.parts) == 1 for file in files):
        raise InputError(
            f"{path} holds images, and nothing that gives their words.",
            "Put them in a folder for each class, or give the table, JSON or XML files of their labels.",
        )
    depth = 0
    while len(_folders(files, depth)) == 1 and _folders(files, depth + 1) and not _are_splits(files, depth):
        depth += 1
    is_split = _are_splits(files, depth)
    depth += is_split
    classed, strays = ([file for file in files if (len(file.parts) > depth + 1) is kind] for kind in (True, False))
    cause = f"{some(strays, 3)}: passed over, as in no class's folder."
    return replace(
        Collection.of(str(path), {"/".join(file.parts): {file.parts[depth]: 1} for file in classed}),
        columns={"split": np.array([file.parts[depth - 1] for file in classed], object)} if is_split else {},
        root=path,
        problems=[warning(cause, "Move each into one.")] * bool(strays),
    )


def _folders(files: Sequence[File], depth: int) -> set[str]:
    return {file.parts[depth] for file in files if len(file.parts) > depth + 1}


def _are_splits(files: Sequence[File], depth: int) -> bool:
    return bool(_folders(files, depth + 1)) and all(map(_SPLIT.fullmatch, _folders(files, depth)))
