"""Moving a site from its folder to PostgreSQL or an S3 store. The old one loses nothing."""

from __future__ import annotations

from pathlib import Path

from django.db import OperationalError, connection

from fairmark.core.errors import InputError
from fairmark.server.accounts import COMMAND_LINE
from fairmark.server.models import Event
from fairmark.server.opening import open_site
from fairmark.server.site import DATABASE, FILES, MOVED, Site, is_site
from fairmark.server.storage import STORAGE, Storage
from fairmark.server.transfer import rows
from fairmark.server.transfer.founding import found
from fairmark.server.transfer.keys import named_keys


def move(site: Site, folder: Path) -> list[str]:
    """Of the site that is open. The keys of any files that it had lost are returned."""
    if site.is_spread:
        raise InputError(f"{site.folder} has a {STORAGE} already.", "Take it elsewhere with backup and restore.")
    if is_site(folder):
        raise InputError(f"{folder} is a site already.", f"Name a folder that holds only a {STORAGE}.")
    if Storage.read(folder) == Storage():
        raise InputError(f"{folder} has no {STORAGE} that says where to.", "Write one, with [postgres], [s3] or both.")
    connection.close()
    try:
        with rows.aside(site.folder / DATABASE, site.database_name, alone=True):
            files = site.folder / FILES
            keys = sorted(own.relative_to(files).as_posix() for own in files.glob("*/*/*"))
            found(site.folder, folder, keys, may_take=False)
            (site.folder / MOVED).write_text(
                f"This site has moved to {folder.resolve()}. Delete this file to open it as it was before that.\n"
            )
            lost = sorted(set(named_keys(rows.ASIDE)) - set(keys))
    except OperationalError as error:
        cause = f"{site.folder} is in use ({error}), and what it took in from now on would be left behind."
        raise InputError(cause, "Stop the site and its workers.") from None
    except OSError as error:
        cause = f"{site.folder} cannot be moved ({error})."
        raise InputError(cause, "It is as it was. Make room, or check the permissions, and run this again.") from None
    open_site(folder)
    Event.record(COMMAND_LINE, "moved the site")
    return lost
