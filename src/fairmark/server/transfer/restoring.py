"""Making a site from a backup, or taking one back to it while it runs."""

from __future__ import annotations

import shutil
import sqlite3
import zipfile
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from django.db import DatabaseError, connection, transaction

from fairmark.core.errors import InputError, some
from fairmark.io.sources import damage_as_input_error, unfinished_name
from fairmark.server import storage_id, store
from fairmark.server.models import Event, StorageId
from fairmark.server.models.people import COMMAND_LINE
from fairmark.server.opening import database_errors, migrate, open_site, use
from fairmark.server.site import DATABASE, FILES, UNFINISHED, Site, is_site, prepare
from fairmark.server.transfer import rows
from fairmark.server.transfer.backup import back_up, keys_in
from fairmark.server.transfer.new_site import create_site


def restore(backup: Path, folder: Path, *, replace_site: bool) -> Path | None:
    """A site that is there keeps its settings, its secret and all its files.

    Its database is saved first, as a backup without files, whose path is returned.
    """
    keys = keys_in(backup, "Give a file that `fairmark challenge backup` has written.")
    if (was_site := is_site(folder)) and not replace_site:
        cause = f"{folder} is a site already, and would go back to the time of the backup."
        raise InputError(cause, "Name a new folder, or pass --replace.")
    site = None
    if was_site:
        prepare(folder)
        use(site := Site.read(folder))
    scratch = (folder / UNFINISHED if site else folder) / unfinished_name()
    try:
        scratch.mkdir(0o700, parents=True)
        _unpack(backup, scratch, folder if site and not site.storage.s3 else None)
        files = [key for key in keys if not storage_id.is_marker(key)]
        if lacking := [key for key in files if not ((scratch / FILES / key).exists() or (site and store.has(key)))]:
            raise InputError(f"{backup} lacks {some(lacking, 2)}.", "Restore it into the site that it came from.")
        with rows.attached(scratch / DATABASE, f"the site in {backup}"):  # which refuses a later release's
            if not site:
                create_site(scratch, folder, keys, may_take=True, take_over=replace_site)
        earlier = _replace(site, scratch, keys) if site else None
    except (OSError, DatabaseError) as error:
        cause = f"{backup} cannot be restored into {folder} ({error})."
        raise InputError(cause, "Free some space. The site is unchanged.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    open_site(folder)
    Event.record(COMMAND_LINE, f"restored the backup {backup.name}")
    return earlier


def _unpack(backup: Path, scratch: Path, held: Path | None) -> None:
    """Extract all but the files that the folder `held` still has. Each one's checksum is verified on the way."""
    with zipfile.ZipFile(backup) as archive:
        for member in archive.infolist():
            present = held / member.filename if held and member.filename.startswith(f"{FILES}/") else None
            if present and present.is_file() and present.stat().st_size == member.file_size:
                continue
            try:
                archive.extract(member, scratch)
            except OSError:
                raise
            except Exception:
                with damage_as_input_error(backup):
                    raise


def _replace(site: Site, unpacked: Path, keys: Sequence[str]) -> Path:
    with database_errors(site):
        earlier = _save_database(site)
        storage = StorageId.objects.first()
        if not (storage and store.has(storage.key)):  # its database or its files were lost
            if site.storage.s3:
                storage_id.check_free(site, keys, take_over=True)
            storage = StorageId(release=storage.release if storage else "")
        for key in (key for key in keys if (unpacked / FILES / key).exists() and not storage_id.is_marker(key)):
            if not store.has(key):
                store.keep(unpacked / FILES / key, key)
            elif not site.storage.s3:
                _repair(store.path(key), unpacked / FILES / key)
        storage_id.put(storage.key)
        with rows.attached(unpacked / DATABASE, "the backup"), transaction.atomic():
            rows.copy_rows(rows.ATTACHED, rows.MAIN)
            storage_id.enter(storage)
        storage_id.remove_others(storage.key)
    return earlier


def _repair(damaged: Path, lost: Path) -> None:
    """Fix a folder that lacks some of its files, or a file that is cut short."""
    shutil.copytree(lost, damaged, dirs_exist_ok=True) if damaged.is_dir() else shutil.copyfile(lost, damaged)


def _save_database(site: Site) -> Path:
    out = site.folder / f"before-restore-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.zip"
    if is_damaged := not site.storage.postgres and _is_damaged(site.folder / DATABASE):
        out = _set_aside(site.folder, out.with_suffix(".damaged"))
    migrate(site.database_name)
    if not is_damaged:
        back_up(site, out, with_files=False)
    return out


def _set_aside(folder: Path, out: Path) -> Path:
    connection.close()
    (folder / DATABASE).rename(out)
    for ending in ("-wal", "-shm"):
        with suppress(FileNotFoundError):
            (folder / f"{DATABASE}{ending}").rename(f"{out}{ending}")
    prepare(folder)
    return out


def _is_damaged(database: Path) -> bool:
    try:
        with closing(sqlite3.connect(database)) as opened:
            return opened.execute("PRAGMA quick_check").fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
