"""Writing a folder of `--out`, completely or not at all, and never over files that fairmark did not write."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from fairmark import __version__
from fairmark.core.columns import Records
from fairmark.core.errors import InputError
from fairmark.io.locking import locked
from fairmark.io.records import write_csv
from fairmark.io.sources import unfinished_name


def check_folder(folder: Path, record: str, format: str, earlier: str) -> None:
    """Refuse, before any work is done, a folder that has files but no `record` of this format."""
    try:
        home = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        if not home.is_dir():
            raise InputError(f"--out {folder}: {home} is a file.", "Name a new or empty folder.")
        if not os.access(home, os.W_OK):
            raise InputError(f"--out {folder}: {home} is not writable.", "Name another folder.")
        if (
            home == folder
            and any(not path.name.startswith(".") for path in folder.iterdir())
            and not record_in(folder / record, format)
        ):
            raise InputError(
                f"--out {folder} holds files and is not {earlier}, so nothing was written.",
                "Name a new or empty folder.",
            )
    except OSError as error:
        raise InputError(f"--out {folder} cannot be used ({error.strerror}).", "Name another folder.") from None


def record_in(path: Path, format: str) -> dict[str, Any]:
    """What `write_record` has written. It is empty if the file is missing or has another format."""
    try:
        record = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
    return record if record.get("format") == format else {}


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{place} cannot be written ({error.strerror})."
        raise InputError(cause, "Free some disk space, or use another folder.") from None


def publish(folder: Path, fill: Callable[[Path], None], outdated: Sequence[str]) -> None:
    """Write to a temporary folder and then move the files, so an interruption leaves the old result or the new."""
    with locked(folder), writing_to(folder):
        is_new = not folder.exists()
        staging = (folder.parent if is_new else folder) / unfinished_name()
        try:
            staging.mkdir(parents=True)
            fill(staging)
            if is_new and not folder.exists():
                staging.rename(folder)
            else:
                _replace(staging, folder, outdated)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def create(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def write_tables(folder: Path, tables: Mapping[str, Records]) -> None:
    for name, table in tables.items():
        with create(folder / f"{name}.csv") as stream:
            write_csv(stream, table.columns, table.rows())


def check_version(path: Path, stored: object, known: int) -> None:
    if not isinstance(stored, int):
        raise InputError(f"{path} is damaged: it states no format version.", "Restore it, or create it again.")
    if stored > known:
        raise InputError(f"{path} has format version {stored}, and this release reads {known}.", "Upgrade fairmark.")


def write_record(path: Path, format: str, version: int, content: Mapping[str, object]) -> None:
    record = {"format": format, "format_version": version, "fairmark_version": __version__, **content}
    with create(path) as stream:
        stream.write(json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def _replace(staging: Path, folder: Path, outdated: Sequence[str]) -> None:
    """Move the new files in, and remove what else matches the patterns.

    The folder itself stays, as it may be a mount point or someone's working directory. The record moves first, so
    that its checksums reveal any old file that is left if the process is killed.
    """
    files = sorted(filter(Path.is_file, staging.rglob("*")), key=lambda path: path.suffix != ".json")
    fresh = {folder / path.relative_to(staging): path for path in files}
    stale = {path for pattern in outdated for path in folder.glob(pattern) if path.is_file()} - fresh.keys()
    for path in fresh:
        path.parent.mkdir(parents=True, exist_ok=True)

    def move() -> None:
        for path, new in fresh.items():
            if new.exists():
                new.replace(path)
        for path in stale:
            path.unlink(missing_ok=True)

    try:
        move()
    except KeyboardInterrupt:
        move()  # finishing takes a moment, and stopping would mix two results
        raise
