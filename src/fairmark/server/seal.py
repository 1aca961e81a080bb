"""The tie between a database and its files. A worker with one and not the other would store what nobody can read."""

from __future__ import annotations

from django.db import transaction

from fairmark.core.errors import InputError
from fairmark.server import disk, store
from fairmark.server.models import Seal
from fairmark.server.site import DATABASE, Site
from fairmark.server.storage import STORAGE

_MEND = f"Give each machine the same {STORAGE}, and without [s3] the same folder."


def check(site: Site) -> None:
    """A new site gets its seal here."""
    if not Seal.objects.exists():
        with transaction.atomic():
            if not Seal.objects.exists():
                _check_new(site)
                put(Seal.objects.create().key)
    key = Seal.objects.get().key
    if site.is_spread and not store.has(key):
        raise InputError(f"{site.files_name} does not hold the files of {site.database_name}.", _MEND)
    check_private(site, key)


def put(key: str) -> None:
    with disk.scratch() as folder:
        (folder / "seal").write_bytes(b"These files belong to the database that names this one.\n")
        store.keep(folder / "seal", key)


def check_private(site: Site, key: str) -> None:
    if (bucket := store.bucket()) and bucket.is_public(key):
        cause = f"Anyone can read {site.files_name}, where the hidden truth is kept."
        raise InputError(cause, "Take away the bucket's public access.")


def _check_new(site: Site) -> None:
    mend = "To take a site to PostgreSQL, use `fairmark challenge move`."
    if site.storage.postgres and (site.folder / DATABASE).exists():
        raise InputError(f"{site.folder} holds {DATABASE}, but its {STORAGE} names a new database.", mend)
    if site.is_spread and not store.is_empty():
        raise InputError(f"{site.files_name} holds files, but {site.database_name} is new.", f"{_MEND} {mend}")
