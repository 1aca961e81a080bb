"""Making a new site from a plain folder's data, to restore or move one. If interrupted, it can be run again."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from django.db import OperationalError, connection, transaction

from fairmark.core.errors import InputError
from fairmark.io.checksums import checksum
from fairmark.server import disk, storage_id, store
from fairmark.server.models import Event, StorageId
from fairmark.server.models.people import COMMAND_LINE
from fairmark.server.opening import database_errors, migrate, open_site, use
from fairmark.server.site import CONFIG, DATABASE, FILES, MOVED, SECRET, Site, is_site, prepare_data
from fairmark.server.storage import STORAGE, Storage
from fairmark.server.transfer import rows
from fairmark.server.transfer.rows import named_keys

_PENDING_KEY = "unfinished-seal.txt"


def create_site(origin: Path, folder: Path, keys: Sequence[str], *, may_take: bool, take_over: bool = False) -> None:
    """The origin's database is open as ATTACHED. With `may_take` its files are moved where that is possible.

    With `take_over`, the store may be that of the origin's site, which loses it.
    """
    site = replace(Site.read(origin), folder=folder.resolve(), storage=Storage.read(folder))
    prepare_data(folder)
    use(site)
    storage_key = _remembered_key(folder)
    with database_errors(site):
        migrate(site.database_name)
        _check_vacant(site, storage_key)
        if not store.has(storage_key):
            storage_id.check_free(site, keys, take_over=take_over)
        storage_id.put(storage_key)
        storage_id.check_private(site, storage_key)
        for key in (key for key in keys if not storage_id.is_marker(key)):
            _take_in(origin / FILES / key, key, may_take=may_take)
        with transaction.atomic():
            _check_vacant(site, storage_key)
            rows.copy_rows(rows.ATTACHED, rows.MAIN)
            storage_id.enter(StorageId(key=storage_key))
        storage_id.remove_others(storage_key)
    with disk.scratch() as scratch:
        for name in (SECRET, CONFIG):  # the last makes it a site
            shutil.copyfile(origin / name, scratch / name)
            (scratch / name).chmod(0o600 if name == SECRET else 0o644)
            disk.flush(scratch / name)
            (scratch / name).replace(folder / name)
    disk.flush(folder)
    (folder / _PENDING_KEY).unlink()


def _remembered_key(folder: Path) -> str:
    """A new storage id. It is noted in the folder, so that only a retry there may reuse the store and the database."""
    if not (file := folder / _PENDING_KEY).exists():
        with disk.scratch() as scratch:
            (scratch / _PENDING_KEY).write_text(StorageId().key)
            disk.flush(scratch / _PENDING_KEY)
            (scratch / _PENDING_KEY).replace(file)
        disk.flush(folder)
    return file.read_text()


def _check_vacant(site: Site, storage_key: str) -> None:
    if not rows.is_vacant(storage_key):
        mend = f"Name an empty one in {site.folder / STORAGE}." if site.storage.postgres else "Name a new folder."
        raise InputError(f"There is a site in {site.database_name} already.", mend)


def _take_in(source: Path, key: str, *, may_take: bool) -> None:
    """One that an earlier try has brought is only compared."""
    wanted = _content(source)
    with disk.scratch() as scratch:
        if not store.has(key):
            if not (may_take or store.bucket()):
                copy = scratch / "copy"
                shutil.copytree(source, copy) if source.is_dir() else shutil.copyfile(source, copy)
                source = copy
            store.keep(source, key)
        if _content(store.fetched(key, scratch)) != wanted:
            raise InputError(f"The copy of {key} differs from the original.", "Delete the copy, and try again.")


def _content(path: Path) -> dict[Path, str]:
    files = {file.relative_to(path): file for file in (path, *path.rglob("*")) if file.is_file()}
    return {name: checksum(file) for name, file in files.items() if "__pycache__" not in name.parts}


def move(site: Site, folder: Path) -> list[str]:
    """Move the open site to PostgreSQL or S3, and return the keys of any lost files. The old folder keeps its data."""
    if site.is_spread:
        raise InputError(f"{site.folder} has a {STORAGE} already.", "Use backup and restore to move it.")
    if is_site(folder):
        raise InputError(f"{folder} is a site already.", f"Name a folder that holds only a {STORAGE}.")
    if Storage.read(folder) == Storage():
        raise InputError(
            f"{folder} has no {STORAGE} that names the destination.", "Write one, with [postgres], [s3] or both."
        )
    connection.close()
    try:
        with rows.attached(site.folder / DATABASE, site.database_name, alone=True):
            files = site.folder / FILES
            keys = sorted(path.relative_to(files).as_posix() for path in files.glob("*/*/*"))
            create_site(site.folder, folder, keys, may_take=False)
            (site.folder / MOVED).write_text(
                f"This site has moved to {folder.resolve()}. Delete this file to open it as it was before the move.\n"
            )
            lost = sorted(set(named_keys(rows.ATTACHED)) - set(keys))
    except OperationalError as error:
        cause = f"{site.folder} is in use ({error}), so new submissions would be left behind."
        raise InputError(cause, "Stop the site and its workers.") from None
    except OSError as error:
        cause = f"{site.folder} cannot be moved ({error})."
        raise InputError(cause, "It is unchanged. Free some space or check the permissions, and try again.") from None
    open_site(folder)
    Event.record(COMMAND_LINE, "moved the site")
    return lost
