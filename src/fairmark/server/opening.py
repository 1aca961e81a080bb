"""Starting Django on a site's folder."""

from __future__ import annotations

import os
from pathlib import Path

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection, connections
from django.db.migrations.executor import MigrationExecutor

from fairmark.core.errors import InputError
from fairmark.server.site import DATABASE, Site, is_site, prepare


def open_site(folder: Path, *, create: bool = False) -> Site:
    """Bring its database up to date. A process works on one site at a time, which is the last that it opened."""
    if create or is_site(folder):
        prepare(folder)
    site = Site.read(folder)
    use(site)
    try:
        _migrate(site)
    except DatabaseError as error:
        cause = f"{folder / DATABASE} cannot be used ({error})."
        raise InputError(cause, "Make room on its disk, or restore a backup.") from None
    return site


def use(site: Site) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "fairmark.server.settings"
    from fairmark.server.settings import settings_of

    if apps.ready:
        connections.close_all()
    for name, value in settings_of(site).items():
        setattr(settings, name, value)
    if not apps.ready:
        django.setup()


def _migrate(site: Site) -> None:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    if any(key[0] == "server" and key not in loader.disk_migrations for key in loader.applied_migrations):
        raise InputError(f"{site.folder} was last opened by a later release.", "Upgrade fairmark.")
    if executor.migration_plan(loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0)
