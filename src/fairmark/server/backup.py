"""A whole site as one zip, written and restored while the site runs."""

from __future__ import annotations

import json
import shutil
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any

from fairmark import __version__
from fairmark.core.errors import InputError, some
from fairmark.formats.folders import check_version
from fairmark.formats.sources import damage_told, unfinished_name
from fairmark.sandbox.programs import BASES
from fairmark.server.opening import open_site, use
from fairmark.server.site import CONFIG, DATABASE, FILES, SECRET, UNFINISHED, Site, is_site, prepare

FORMAT, FORMAT_VERSION = "fairmark-backup", 1
_RECORD = "backup.json"


def back_up(folder: Path, out: Path, *, with_files: bool = True) -> list[str]:
    """The keys of any files that the site has lost are returned."""
    site = open_site(folder)
    from fairmark.server import store

    if out.exists():
        _record_of(out, "Name a new file.")
    aside = out.absolute().with_name(unfinished_name())
    try:
        aside.touch(0o600)
        with store.scratch() as scratch, zipfile.ZipFile(aside, "w", strict_timestamps=False) as archive:
            keys, lost = _snapshot(site, scratch, archive if with_files else None)
            archive.write(scratch / DATABASE, DATABASE, zipfile.ZIP_DEFLATED)
            for name in (CONFIG, SECRET):
                archive.write(site.folder / name, name)
            record = {"format": FORMAT, "format_version": FORMAT_VERSION, "fairmark_version": __version__}
            archive.writestr(_RECORD, json.dumps({**record, "keys": sorted(keys - lost)}))
        store.flush(aside)
        aside.replace(out)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"{out} cannot be written ({error}).", "Check its folder, and that there is room.") from None
    finally:
        with suppress(OSError):
            aside.unlink()
    return sorted(lost)


def _snapshot(site: Site, scratch: Path, archive: zipfile.ZipFile | None) -> tuple[set[str], set[str]]:
    """The database at one moment, and the files that it names. If one is deleted meanwhile, a later moment is taken."""
    written: set[str] = set()
    lost: set[str] = set()
    while True:
        _copy_database(site.folder / DATABASE, scratch / DATABASE)
        with _looking_at(site, scratch):
            keys = set(_keys())
        gone = {key for key in sorted(keys - written) if archive and not _add(archive, site, key)}
        if gone <= lost:
            return keys, gone
        written, lost = written | (keys - gone), lost | gone


def _add(archive: zipfile.ZipFile, site: Site, key: str) -> bool:
    path = site.folder / FILES / key
    try:
        for file in [path, *path.rglob("*")] if path.is_dir() else [path]:
            if "__pycache__" not in file.parts[len(path.parts) :]:
                archive.write(file, file.relative_to(site.folder).as_posix())
    except FileNotFoundError:
        return False
    return True


def _keys() -> Iterator[str]:
    from fairmark.server.models import Challenge, Member, Phase, Result, Run, Submission

    named: dict[Any, tuple[str, ...]] = {
        Challenge: ("training", "agreement_form"),
        Phase: ("inputs", "example", "case_list", "given_truth", "judged"),
        Member: ("agreement",),
        Submission: ("upload", "trial_log"),
        Run: ("output", "record"),
        Result: ("folder",),
    }
    for model, fields in named.items():
        yield from (key for row in model.objects.values_list(*fields) for key in row if key)
    for judging in filter(None, Challenge.objects.values_list("judging", flat=True)):
        yield from (judging[name] for name in ("topics", "collection", "exhibits"))
    for phase in Phase.objects.all():
        yield from (*phase.scoring.files.values(), *(own.home for own in phase.scoring.own))
        if code := phase.code:
            yield from (key for key in (code.base, code.example, code.example_truth) if key not in ("", *BASES))


@contextmanager
def _looking_at(site: Site, folder: Path) -> Iterator[None]:
    """At the database in that folder."""
    shutil.copyfile(site.folder / SECRET, folder / SECRET)
    use(replace(site, folder=folder))
    try:
        yield
    finally:
        use(site)


def _copy_database(source: Path, goal: Path) -> None:
    """One transaction on either side, so other processes see the old content or the new."""
    with closing(sqlite3.connect(source, timeout=60)) as ours, closing(sqlite3.connect(goal, timeout=60)) as theirs:
        ours.backup(theirs)


def restore(backup: Path, folder: Path, *, replace_site: bool) -> Path | None:
    """A site that is there keeps its settings, its secret and all its files.

    Its database is saved first, as a backup without files, whose path is returned.
    """
    keys = _record_of(backup, "Give a file that `fairmark challenge backup` has written.")
    if (was_site := is_site(folder)) and not replace_site:
        cause = f"{folder} is a site already, and would go back to the time of the backup."
        raise InputError(cause, "Name a new folder, or pass --replace.")
    prepare(folder)
    scratch = folder / UNFINISHED / unfinished_name()
    try:
        _unpack(backup, scratch, folder)
        if lacking := [key for key in keys if not any((own / FILES / key).exists() for own in (scratch, folder))]:
            raise InputError(f"{backup} lacks {some(lacking, 2)}.", "Restore it into the site that it came from.")
        open_site(scratch)  # which migrates an older one, and refuses a later
        earlier = _set_aside(folder, scratch / DATABASE) if was_site else None
        for name in () if was_site else (CONFIG, SECRET):
            shutil.copyfile(scratch / name, folder / name)
        use(Site.read(folder))
        from fairmark.server import store

        for key in (key for key in keys if (scratch / FILES / key).exists()):
            if store.path(key).is_dir():  # it has lost some of its files
                shutil.copytree(scratch / FILES / key, store.path(key), dirs_exist_ok=True)
            else:
                store.keep(scratch / FILES / key, key)
        _copy_database(scratch / DATABASE, folder / DATABASE)
    except (OSError, sqlite3.Error, InputError) as error:
        for name in () if was_site else (CONFIG, SECRET, DATABASE, FILES, UNFINISHED):
            shutil.rmtree(folder / name) if (folder / name).is_dir() else (folder / name).unlink()
        if isinstance(error, InputError):
            raise
        raise InputError(f"{folder} cannot be written ({error}).", "Make room. The site is as it was.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    open_site(folder)
    from fairmark.server.accounts import COMMAND_LINE
    from fairmark.server.models import Event

    Event.record(COMMAND_LINE, f"restored the backup {backup.name}")
    return earlier


def _record_of(backup: Path, mend: str) -> list[str]:
    try:
        with zipfile.ZipFile(backup) as archive:
            record = json.loads(archive.read(_RECORD))
            names = [*record["keys"], *archive.namelist()]
        if record["format"] != FORMAT or any(map(_leads_out, names)):
            raise ValueError("it was written by something else")
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{backup} is not a backup of a site ({error}).", mend) from None
    check_version(backup, record["format_version"], FORMAT_VERSION)
    return record["keys"]


def _leads_out(name: str) -> bool:
    return name.startswith("/") or ".." in PurePosixPath(name.replace("\\", "/")).parts


def _unpack(backup: Path, scratch: Path, folder: Path) -> None:
    """All but the files that the site still has. Each one's checksum is verified on the way."""
    with zipfile.ZipFile(backup) as archive:
        for member in archive.infolist():
            own = folder / member.filename
            if member.filename.startswith(f"{FILES}/") and own.is_file() and own.stat().st_size == member.file_size:
                continue
            try:
                archive.extract(member, scratch)
            except OSError:
                raise
            except Exception:
                with damage_told(backup):
                    raise


def _set_aside(folder: Path, restored: Path) -> Path:
    """The database that is about to be replaced. Its numbers are not given out again, as people have quoted them."""
    out = folder / f"before-restore-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.zip"
    try:
        back_up(folder, out, with_files=False)
    except InputError:
        if not _is_damaged(folder / DATABASE):
            raise
        out = (folder / DATABASE).rename(out.with_suffix(".damaged"))
        for ending in ("-wal", "-shm"):
            with suppress(FileNotFoundError):
                (folder / f"{DATABASE}{ending}").rename(f"{out}{ending}")
        prepare(folder)
        return out
    with closing(sqlite3.connect(folder / DATABASE)) as old, closing(sqlite3.connect(restored)) as new, new:
        for name, last in old.execute("SELECT name, seq FROM sqlite_sequence").fetchall():
            if not new.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (last, name)).rowcount:
                new.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))
    return out


def _is_damaged(database: Path) -> bool:
    try:
        with closing(sqlite3.connect(database)) as connection:
            return connection.execute("PRAGMA quick_check").fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
