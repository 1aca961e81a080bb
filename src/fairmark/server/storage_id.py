"""The id that ties a database to its files. A worker with only one of the two would store what nobody can read."""

from __future__ import annotations

from collections.abc import Iterable

from django.db import transaction

from fairmark import __version__
from fairmark.core.errors import InputError
from fairmark.server import disk, store
from fairmark.server.models import StorageId
from fairmark.server.site import DATABASE, Site
from fairmark.server.storage import STORAGE

_KIND = StorageId().key.partition("/")[0]
_MEND = f"Give each machine the same {STORAGE}, and without [s3] the same folder."


def check(site: Site) -> None:
    """Refuse files that are not this database's, or that are public. A new site gets its id here."""
    if not StorageId.objects.exists():
        with transaction.atomic():
            if not StorageId.objects.exists():
                _check_new(site)
                put(StorageId.objects.create().key)
    key = StorageId.objects.get().key
    if site.is_spread and not store.has(key):
        raise InputError(f"{site.files_name} does not hold the files of {site.database_name}.", _MEND)
    check_private(site, key)


def put(key: str) -> None:
    with disk.scratch() as folder:
        (folder / "marker").write_bytes(b"These files belong to the database that names this one.\n")
        store.keep(folder / "marker", key)


def is_marker(key: str) -> bool:
    return key.startswith(f"{_KIND}/")


def check_free(site: Site, keys: Iterable[str], *, take_over: bool) -> None:
    """Whether a new database that names these keys may have the store. Two would delete each other's files."""
    if store.is_empty():
        return
    if not any(map(store.has, keys)):
        raise InputError(f"{site.files_name} holds other files already.", "Name an empty one.")
    if not take_over:
        mend = "Name an empty one. If that site's database is lost, restore a backup with --replace."
        raise InputError(f"{site.files_name} belongs to a site already.", mend)


def enter(storage: StorageId) -> None:
    """Set this id in the transaction that copies rows in, as those bring the id of the site that they came from."""
    StorageId.objects.all().delete()
    storage.save(force_insert=True)


def remove_others(key: str) -> None:
    """Delete all other markers, so that no database which had these files before can open them again."""
    for other in set(store.keys(_KIND)) - {key}:
        store.remove(other)


def note_release() -> None:
    if (earlier := StorageId.objects.exclude(release=__version__)).exists():
        earlier.update(release=__version__)


def check_release() -> None:
    """Two releases may score differently, and a board would not show it."""
    if (release := StorageId.objects.values_list("release", flat=True).first()) and release != __version__:
        cause = f"The site runs fairmark {release}, and this worker {__version__}."
        raise InputError(cause, "Install the same release on both, and start the site first.")


def check_private(site: Site, key: str) -> None:
    if (bucket := store.bucket()) and bucket.is_public(key):
        cause = f"Anyone can read {site.files_name}, where the hidden truth is kept."
        raise InputError(cause, "Turn off public access to the bucket.")


def _check_new(site: Site) -> None:
    mend = "To move a site to PostgreSQL, use `fairmark challenge move`."
    if site.storage.postgres and (site.folder / DATABASE).exists():
        raise InputError(f"{site.folder} holds {DATABASE}, but its {STORAGE} names a new database.", mend)
    if site.is_spread and not store.is_empty():
        raise InputError(f"{site.files_name} holds files, but {site.database_name} is new.", f"{_MEND} {mend}")
