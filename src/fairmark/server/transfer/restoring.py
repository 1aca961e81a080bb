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
from fairmark.formats.sources import damage_told, unfinished_name
from fairmark.server import seal, store
from fairmark.server.accounts import COMMAND_LINE
from fairmark.server.models import Event, Seal
from fairmark.server.opening import database_told, migrate, open_site, use
from fairmark.server.site import DATABASE, FILES, UNFINISHED, Site, is_site, prepare
from fairmark.server.transfer import rows
from fairmark.server.transfer.backup import back_up, keys_in
from fairmark.server.transfer.founding import found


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
        files = [key for key in keys if not seal.is_seal(key)]
        if lacking := [key for key in files if not ((scratch / FILES / key).exists() or (site and store.has(key)))]:
            raise InputError(f"{backup} lacks {some(lacking, 2)}.", "Restore it into the site that it came from.")
        with rows.aside(scratch / DATABASE, f"the site in {backup}"):  # which refuses a later release's
            if not site:
                found(scratch, folder, keys, may_take=True, take_over=replace_site)
        earlier = _replace(site, scratch, keys) if site else None
    except (OSError, DatabaseError) as error:
        cause = f"{backup} cannot be restored into {folder} ({error})."
        raise InputError(cause, "Make room. The site is as it was.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    open_site(folder)
    Event.record(COMMAND_LINE, f"restored the backup {backup.name}")
    return earlier


def _unpack(backup: Path, scratch: Path, held: Path | None) -> None:
    """All but the files that the folder `held` still has. Each one's checksum is verified on the way."""
    with zipfile.ZipFile(backup) as archive:
        for member in archive.infolist():
            own = held / member.filename if held and member.filename.startswith(f"{FILES}/") else None
            if own and own.is_file() and own.stat().st_size == member.file_size:
                continue
            try:
                archive.extract(member, scratch)
            except OSError:
                raise
            except Exception:
                with damage_told(backup):
                    raise


def _replace(site: Site, unpacked: Path, keys: Sequence[str]) -> Path:
    with database_told(site):
        earlier = _save_database(site)
        if not ((own := Seal.objects.first()) and store.has(own.key)):  # its database or its files were lost
            if site.storage.s3:
                seal.check_free(site, keys, take_over=True)
            own = Seal(release=own.release if own else "")
        for key in (key for key in keys if (unpacked / FILES / key).exists() and not seal.is_seal(key)):
            if not store.has(key):
                store.keep(unpacked / FILES / key, key)
            elif not site.storage.s3:
                _mend(store.path(key), unpacked / FILES / key)
        seal.put(own.key)
        with rows.aside(unpacked / DATABASE, "the backup"), transaction.atomic():
            rows.copy_rows(rows.ASIDE, rows.OWN)
            seal.enter(own)
        seal.remove_others(own.key)
    return earlier


def _mend(own: Path, lost: Path) -> None:
    """A folder that lacks some of its files, or a file that is cut short."""
    shutil.copytree(lost, own, dirs_exist_ok=True) if own.is_dir() else shutil.copyfile(lost, own)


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
        with closing(sqlite3.connect(database)) as own:
            return own.execute("PRAGMA quick_check").fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
