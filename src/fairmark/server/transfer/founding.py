"""Making a new site from a plain folder's data. Broken off at any point, it can be done again."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from django.db import transaction

from fairmark.core.errors import InputError
from fairmark.server import disk, seal, store
from fairmark.server.models import Seal
from fairmark.server.opening import database_told, migrate, use
from fairmark.server.site import CONFIG, FILES, SECRET, Site, prepare_data
from fairmark.server.storage import STORAGE, Storage
from fairmark.server.transfer import rows

_SEAL = "unfinished-seal.txt"


def found(origin: Path, folder: Path, keys: Sequence[str], *, may_take: bool, take_over: bool = False) -> None:
    """The origin's database is open as ASIDE. With `may_take` its files are moved where that is possible.

    With `take_over`, the store may be that of the origin's site, which loses it.
    """
    site = replace(Site.read(origin), folder=folder.resolve(), storage=Storage.read(folder))
    prepare_data(folder)
    use(site)
    own_seal = _remembered_seal(folder)
    with database_told(site):
        migrate(site.database_name)
        _check_vacant(site, own_seal)
        if not store.has(own_seal):
            seal.check_free(site, keys, take_over=take_over)
        seal.put(own_seal)
        seal.check_private(site, own_seal)
        for key in (key for key in keys if not seal.is_seal(key)):
            _take_in(origin / FILES / key, key, may_take=may_take)
        with transaction.atomic():
            _check_vacant(site, own_seal)
            rows.copy_rows(rows.ASIDE, rows.OWN)
            seal.enter(Seal(key=own_seal))
        seal.remove_others(own_seal)
    with disk.scratch() as scratch:
        for name in (SECRET, CONFIG):  # the last makes it a site
            shutil.copyfile(origin / name, scratch / name)
            (scratch / name).chmod(0o600 if name == SECRET else 0o644)
            disk.flush(scratch / name)
            (scratch / name).replace(folder / name)
    disk.flush(folder)
    (folder / _SEAL).unlink()


def _remembered_seal(folder: Path) -> str:
    """A new one, by which a later try in this folder, and no other, knows the store and the database as its own."""
    if not (file := folder / _SEAL).exists():
        with disk.scratch() as scratch:
            (scratch / _SEAL).write_text(Seal().key)
            disk.flush(scratch / _SEAL)
            (scratch / _SEAL).replace(file)
        disk.flush(folder)
    return file.read_text()


def _check_vacant(site: Site, own_seal: str) -> None:
    if not rows.is_vacant(own_seal):
        mend = f"Name an empty one in {site.folder / STORAGE}." if site.storage.postgres else "Name a new folder."
        raise InputError(f"There is a site in {site.database_name} already.", mend)


def _take_in(source: Path, key: str, *, may_take: bool) -> None:
    """One that an earlier try has brought is only compared."""
    wanted = _content(source)
    with disk.scratch() as scratch:
        if not store.has(key):
            if not (may_take or store.bucket()):
                copy = scratch / "own"
                shutil.copytree(source, copy) if source.is_dir() else shutil.copyfile(source, copy)
                source = copy
            store.keep(source, key)
        if _content(store.fetched(key, scratch)) != wanted:
            raise InputError(f"The copy of {key} differs from the original.", "Delete the copy, and try again.")


def _content(path: Path) -> dict[Path, bytes]:
    digests = {}
    for file in (own for own in (path, *path.rglob("*")) if own.is_file()):
        if "__pycache__" not in (name := file.relative_to(path)).parts:
            with file.open("rb") as stream:
                digests[name] = hashlib.file_digest(stream, "sha256").digest()
    return digests
