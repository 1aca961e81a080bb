"""Starting Django on a site's folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections
from django.db.migrations.executor import MigrationExecutor

from fairmark.core.errors import InputError
from fairmark.server.settings import database_of, settings_of
from fairmark.server.site import DATABASE, MOVED, Site, is_site, prepare
from fairmark.server.storage import DATABASE_PASSWORD, STORAGE


def open_site(folder: Path, *, create: bool = False) -> Site:
    """Bring its database up to date. A process works on one site at a time, which is the last that it opened."""
    if create or is_site(folder):
        prepare(folder)
    use(site := _read(folder))
    from fairmark.server import storage_id

    with database_errors(site):
        migrate(site.database_name)
        storage_id.check(site)
    return site


def join_site(folder: Path) -> Site:
    """For a worker, which neither makes a database nor migrates one."""
    site = _read(folder)
    mend = f"Give the worker the site's {STORAGE}, and start the site first, with the same release of fairmark."
    no_site = InputError(f"There is no site of this release in {site.database_name}.", mend)
    if not (site.storage.postgres or os.path.lexists(folder / DATABASE)):
        raise no_site
    prepare(folder)
    use(site)
    from fairmark.server import models, storage_id

    with database_errors(site):
        if _is_behind(site.database_name, connections[DEFAULT_DB_ALIAS]) or not models.StorageId.objects.exists():
            raise no_site
        storage_id.check(site)
        storage_id.check_release()
    return site


def _read(folder: Path) -> Site:
    site = Site.read(folder)
    if (folder / MOVED).exists():
        raise InputError(f"{folder} has been moved.", f"Use the site that {folder / MOVED} names.")
    return site


def start_django() -> None:
    """Call this before importing any module that uses the models."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "fairmark.server.settings"
    if not apps.ready:
        django.setup()


def use(site: Site) -> None:
    start_django()
    for name, value in settings_of(site).items():
        setattr(settings, name, value)
    connect(DEFAULT_DB_ALIAS, database_of(site))


def connect(alias: str, database: dict[str, Any]) -> None:
    """Replace a connection's settings, for which Django has no function."""
    for connection in connections.all(initialized_only=True):
        if connection.alias == alias:
            connection.close()
            del connections[alias]
    connections.settings[alias] = database
    connections.configure_settings(connections.settings)


@contextmanager
def database_errors(site: Site) -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        mend = "Free some space on its disk, or restore a backup."
        if site.storage.postgres:
            mend = f"Check that it runs and has room, [postgres] in {site.folder / STORAGE}, and {DATABASE_PASSWORD}."
        said = " ".join(str(error).split())
        raise InputError(f"{site.folder}: {site.database_name} cannot be used ({said}).", mend) from None


def migrate(name: str, alias: str = DEFAULT_DB_ALIAS) -> None:
    """`name` is what messages call the database. Of several machines that start at once, one does the work."""
    database: Any = connections[alias]
    is_postgres = database.vendor == "postgresql"
    if _is_behind(name, database):
        with database.alone() if is_postgres else nullcontext():
            if is_postgres:
                _check_fit(name, database)
            call_command("migrate", database=alias, verbosity=0)


def _is_behind(name: str, database: Any) -> bool:
    executor = MigrationExecutor(database)
    loader = executor.loader
    if any(key[0] == "server" and key not in loader.disk_migrations for key in loader.applied_migrations):
        raise InputError(f"A later release of fairmark has upgraded {name}.", "Upgrade fairmark.")
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


def _check_fit(name: str, database: Any) -> None:
    mend = "Give the site a database of its own: createdb --encoding UTF8 --template template0 NAME"
    with database.cursor() as cursor:
        cursor.execute("SHOW server_encoding")
        if (encoding := cursor.fetchone()[0]) != "UTF8":
            raise InputError(f"The encoding of {name} is {encoding}.", mend)
    prefixes = ("django_", "auth_", "server_")
    if others := [table for table in database.introspection.table_names() if not table.startswith(prefixes)]:
        raise InputError(f"Another application has the table {others[0]} in {name}.", mend)
