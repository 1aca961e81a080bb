"""A collection can have a folder for each class, as Caltech 101 does. Give the folder that contains them. An image is
named by its path from there, and no image is opened.

The class is the first folder below any folders that only wrap the others. If the folders above the classes have names
such as `train`, `val_set` or `seg_test`, they become the column `split`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fairmark.core.errors import InputError, Problem, some
from fairmark.io.sources import File
from fairmark.tasks.annotation.collections.collection import Collection

Folders = dict[tuple[str, ...], tuple[str, ...]]

_SPLIT = re.compile(
    r"(.*[\W_])?(train(ing|val)?|val(id|idation)?|test(ing)?|dev)(set|data|\d*)([\W_].*)?", re.IGNORECASE
)


def read_classes(path: Path, files: Sequence[File]) -> Collection:
    """The class is the first folder below any that merely wraps the rest, and below train/ and test/."""
    if all(len(file.parts) == 1 for file in files):
        raise InputError(
            f"{path} holds images, but no labels.",
            "Put them in a folder for each class, or give the table, JSON or XML files of their labels.",
        )
    folders = {file.parts[:-1]: file.parts[:-1] for file in files}  # each one, and what is left of it to read
    while len(_firsts(folders)) == 1 and _firsts(_below(folders)) and not _are_splits(folders):
        folders = _below(folders)
    splits = {folder: rest[0] for folder, rest in folders.items() if rest} if _are_splits(folders) else {}
    if splits:  # an archive often unpacks to train/train/
        folders = {f: rest[1:] if rest[1:] and rest[0] == splits[f] else rest for f, rest in _below(folders).items()}
    classed, strays = ([file for file in files if bool(folders[file.parts[:-1]]) is kind] for kind in (True, False))
    problems = [
        Problem(
            "warning",
            f"{some(strays, 3)}: ignored, because they are not in the folder of a class.",
            "Move each into its class's folder.",
        )
    ] * bool(strays)
    inner = [
        {rest[1] for rest in folders.values() if rest[1:] and rest[0] == first}
        for first in sorted(_firsts(folders))[:2]
    ]
    if inner[1:] and len(inner[0]) > 1 and inner[0] == inner[1]:
        cause = (
            f"{path}: the classes are taken to be {some(sorted(_firsts(folders)), 3)}, but these have the same "
            "subfolders."
        )
        problems.append(
            Problem(
                "warning",
                cause,
                "If the subfolders are the classes, call the outer folders train and test, or give one of them.",
            )
        )
    return replace(
        Collection.of(str(path), {"/".join(file.parts): {folders[file.parts[:-1]][0]: 1} for file in classed}),
        columns={"split": np.array([splits[file.parts[:-1]] for file in classed], object)} if splits else {},
        root=path,
        problems=problems,
    )


def _firsts(folders: Folders) -> set[str]:
    return {rest[0] for rest in folders.values() if rest}


def _below(folders: Folders) -> Folders:
    return {folder: rest[1:] for folder, rest in folders.items()}


def _are_splits(folders: Folders) -> bool:
    named = [bool(_SPLIT.fullmatch(name)) for name in _firsts(folders)]
    return bool(_firsts(_below(folders))) and 2 * sum(named) > len(named)
