"""The site's own copies of an organiser's files."""

from __future__ import annotations

import hashlib
import json
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path

from fairmark.core.errors import InputError
from fairmark.formats.experiments import key_of
from fairmark.formats.sources import list_files
from fairmark.server import disk, store


def changed(origins: Mapping[str, str]) -> list[str]:
    """Of paths with what `glance` once gave: those that this machine has, and that are no longer so."""
    return [path for path, mark in origins.items() if Path(path).exists() and glance(Path(path)) != mark]


def _contents(path: Path) -> dict[str, Path]:
    """By name below it. A zip is one file here."""
    return {"/".join(file.parts): file.path for file in list_files(path)} if path.is_dir() else {path.name: path}


def glance(path: Path) -> str:
    stats = {name: file.stat() for name, file in _contents(path).items() if file.exists()}
    return key_of([(name, own.st_size, own.st_mtime_ns) for name, own in stats.items()])


def _key(kind: str, path: Path, name: str) -> str:
    """The same for the same content, so that loading again copies only what has changed."""
    digests = {}
    for own, file in _contents(path).items():
        with file.open("rb") as stream:
            digests[own] = hashlib.file_digest(stream, "sha256").hexdigest()
    return f"{kind}/{key_of(digests)}/{name}"


def copy(path: Path, kind: str = "hidden") -> str:
    if path.suffix.casefold() in (".mhd", ".nhdr", ".hdr"):
        raise InputError(f"{path} keeps its voxels in another file.", "Give the folder that holds both.")
    key = _key(kind, path, path.resolve().name if path.is_dir() else path.name)
    if not store.has(key):
        with disk.scratch() as folder:
            goal = folder / "copy"
            if path.is_dir():
                goal.mkdir()
            for name, file in _contents(path).items():
                place = goal / name if path.is_dir() else goal
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, place)
            store.keep(goal, key)
    return key


def keep_json(value: object) -> str:
    with disk.scratch() as folder:
        (file := folder / "content.json").write_text(json.dumps(value))
        return copy(file)


def download(path: Path | None, name: str) -> str:
    """One file. A folder becomes a zip, without compression, as scans have their own."""
    if path is None or not path.is_dir():
        return copy(path, "downloads") if path else ""
    if not (contents := _contents(path)):
        raise InputError(f"{path} is empty.", "Put the files to download there, or leave it out.")
    key = _key("downloads", path, f"{name}.zip")
    if not store.has(key):
        with disk.scratch() as folder:
            with zipfile.ZipFile(folder / "packed", "w", strict_timestamps=False) as archive:
                for own, file in contents.items():
                    archive.write(file, f"{name}/{own}")
            store.keep(folder / "packed", key)
    return key
