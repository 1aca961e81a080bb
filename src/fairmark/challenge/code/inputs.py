"""Which files a run is given."""

from __future__ import annotations

import os
import re
import shutil
import stat
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from fairmark.core.errors import InputError, count, some
from fairmark.core.names import in_order
from fairmark.io.images import is_image
from fairmark.io.sources import File, list_files
from fairmark.io.volumes import volume_stem
from fairmark.io.volumes.scans import scans_among, stem_in_3d

COLLECTION = "collection"

_README = re.compile(r"readme|licen[sc]e|notes?\b", re.IGNORECASE)
FOR_ALL = ("shared", COLLECTION)  # folders that every run gets whole
_DETACHED = (".raw", ".zraw", ".img", ".raw.gz", ".img.gz")  # the voxels of a header
_END = re.compile(r"[/._ -]|\Z")


def input_files(path: Path) -> list[File]:
    """A zip's outer folder is removed, so that the zip gives the same paths as the folder itself."""
    if not (files := list_files(path)):
        raise InputError(f"{path} holds no file.", "Check the path.")
    is_wrapped = files[0].archive and all(file.parts[1:] and file.parts[0] == files[0].parts[0] for file in files)
    if is_wrapped and files[0].parts[0].casefold() in (path.stem.casefold(), "input", "inputs"):
        return [File(file.path, file.parts[1:], file.archive, file.member) for file in files]
    return files


def lies_in(file: File, folders: Container[str]) -> bool:
    return any(part.casefold() in folders for part in file.parts[:-1])


def is_picture(file: File) -> bool:
    return bool(volume_stem(file.name)) or is_image(file.name) or file.name.casefold().endswith(_DETACHED)


def owner(parts: Sequence[str], cases: Container[str]) -> str | None:
    """The case whose name starts a file's, or one of its folders'. The outermost decides, and there the longest."""
    for text in ("/".join(parts[start:]) for start in range(len(parts))):
        if names := [name for end in _END.finditer(text) if (name := text[: end.start()]) in cases]:
            return names[-1]
    return None


def by_case(files: Sequence[File], cases: Sequence[str], source: object) -> dict[str, list[File]]:
    """With `per_case`, a run gets the files whose name, or whose folder's name, starts with the name of its case.

    If several names in a path match, the outermost decides. Every run also gets the folders `shared/` and
    `collection/`, and any other file that is not a scan or picture. The scan of a case that is not listed goes to no
    run.
    """
    owned, common = {case: list[File]() for case in cases}, []
    for file in files:
        if not (is_common := lies_in(file, FOR_ALL)) and (case := owner(file.parts, owned)):
            owned[case].append(file)
        elif is_common or not is_picture(file):
            common.append(file)
    if lacking := [case for case in cases if not owned[case]]:
        raise InputError(
            f"{source} has no file for {count(len(lacking), 'case')}: {some(lacking)}.",
            "Start the name of each file or folder with the name of its case, or run all cases at once.",
        )
    return {case: [*owned[case], *common] for case in cases}


def evident_cases(files: Sequence[File], source: object) -> list[str]:
    """The cases where no list is given: one for each scan, or else for each top-level folder and file."""
    files = [file for file in files if not lies_in(file, FOR_ALL)]
    names = set(scans_among(file for file in files if stem_in_3d(file))[0])
    pictures = list(filter(is_picture, files))
    names = names or {file.parts[0] if file.parts[1:] else Path(file.name).stem for file in pictures or files}
    cases = [name for name in names if not any(name[: end.start()] in names for end in list(_END.finditer(name))[:-1])]
    if not cases:
        raise InputError(f"{source} holds no case.", f"Files in {' or '.join(FOR_ALL)} go to every case.")
    return in_order(cases)


def lay_out(files: Iterable[File], folder: Path) -> list[File]:
    """Put the files into a new folder that any user can read, as hard links where possible."""
    laid, made = [], set[Path]()
    folder.mkdir()
    folder.chmod(0o755)
    for file in files:
        for home in (folder.joinpath(*file.parts[:end]) for end in range(1, len(file.parts))):
            if home not in made:
                made.add(home)
                home.mkdir()
                home.chmod(0o755)
        _place(file, goal := folder.joinpath(*file.parts))
        laid.append(File(goal, file.parts))
    return laid


def _place(file: File, goal: Path) -> None:
    with suppress(OSError):
        if not file.archive and (mode := file.path.stat().st_mode) & stat.S_IROTH and stat.S_ISREG(mode):
            return os.link(file.path.resolve(), goal)
    with goal.open("xb") as copy, file.open() as stream:
        shutil.copyfileobj(stream, copy, 2**20)
    return goal.chmod(0o644)


def files_of_other_cases(inputs: Path | None, cases: set[str]) -> list[File]:
    """Volumes and other case-like files that belong to no listed case. Empty if no file is named after a case."""
    files = [file for file in input_files(inputs) if not lies_in(file, FOR_ALL)] if inputs else []
    is_listed = [owner(file.parts, cases) is not None for file in files]
    types = {Path(file.name).suffix for file, listed in zip(files, is_listed, strict=True) if listed}
    others = [file for file, listed in zip(files, is_listed, strict=True) if types and not listed]
    return [
        file
        for file in others
        if (stem_in_3d(file) or Path(file.name).suffix in types) and not _README.match(file.name)
    ]
