"""A site's folder, and the settings that its `site.toml` holds."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from fairmark.core.errors import InputError, some
from fairmark.io.folders import check_version
from fairmark.io.toml import Table, read_toml
from fairmark.sandbox.backends import NAMES, USUAL
from fairmark.server.storage import MAIL_PASSWORD, STORAGE, Storage

FORMAT_VERSION = 1
CONFIG, SECRET, DATABASE, FILES, UNFINISHED = "site.toml", "secret.key", "site.sqlite3", "files", "unfinished"
COPIES, MOVED = "copies", "moved.txt"
KEYS = {
    "format_version": "The version of the site's format. The default is 1.",
    "title": "The name at the top of every page. The default is Challenges.",
    "url": "The public address, such as `https://challenges.example.org`. It cannot have a path.",
    "logins": "The wrong passwords allowed in 15 minutes for one user name from one IP address. The default is 10. "
    "One address may try 5 times as many in total, and one name may be tried 10 times as often.",
    "registrations": "The new accounts allowed from one IP address in an hour. The default is 20.",
    "rejections": "The uploads of a team in an hour that may be rejected, fail or be cancelled. The default is 30.",
    "lease": "How long a job stays with a worker that no longer responds. The default is 1 minute.",
    "attempts": "How often a job is tried before it fails. The default is 5.",
    "mail": "A table with the settings of the mail server. Without it, the site sends no mail.",
    "sandbox": "The sandboxes that a worker may use, in order: `bubblewrap`, `podman` or `docker`. "
    "The default is the first two.",
    "scheduler": "A Dask cluster for all workers, as an address or a scheduler's `.json` file.",
}
MAIL_KEYS = {
    "host": "The SMTP server. It is required.",
    "port": "The default is 587 for `starttls`, 465 for `tls` and 25 for `none`.",
    "user": f"The user name on the mail server. Put its password in the environment variable `{MAIL_PASSWORD}`.",
    "sender": "The address that mail comes from. It is required.",
    "security": "`starttls`, `tls` or `none`. The default is `starttls`.",
}
CONTENTS = {
    CONFIG: "The settings.",
    SECRET: "The secret key, which signs logins and links. If it is replaced, everyone has to log in again.",
    STORAGE: "Only on a site that uses PostgreSQL or S3.",
    DATABASE: "The database. Keep it on a local disk. A later release migrates it when it opens the site.",
    f"{FILES}/": "The ground truth, downloads, agreements, uploads, programs' output and logs, closing papers and "
    "results, which are result folders without a report. Only uploads that are rejected, or that their team cancels, "
    "are ever deleted.",
    f"{COPIES}/": "With S3, this replaces `files/`. It holds what this machine has fetched, including the hidden "
    "ground truth. A copy is deleted after 30 days without use.",
    f"{UNFINISHED}/": "Uploads and work in progress. What a killed process leaves here is removed after a day.",
    MOVED: "Written by `fairmark challenge move`. The site does not open while this file is there.",
}
USUAL_PORT = 8000

_NEW = f"""\
# The site reads this file when it starts.
format_version = {FORMAT_VERSION}
title = "Challenges"
# url = "https://challenges.example.org"  # the public address, behind a TLS proxy

# [mail]  # without it, an administrator hands out password reset links
# host = "smtp.example.org"
# user = "challenges"  # its password goes in the variable FAIRMARK_MAIL_PASSWORD
# sender = "challenges@example.org"
"""


@dataclass(frozen=True)
class Mail:
    host: str
    port: int
    user: str
    sender: str
    security: str


@dataclass(frozen=True)
class Site:
    folder: Path
    title: str = "Challenges"
    url: str = ""
    logins: int = 10  # wrong passwords for one name from one address, in a quarter of an hour
    registrations: int = 20  # from one address in an hour
    rejections: int = 30  # uploads of one team in an hour that cost no quota
    lease: float = 60  # seconds
    attempts: int = 5
    mail: Mail | None = None
    sandbox: tuple[str, ...] = USUAL  # the back ends, of which the first that works is taken
    scheduler: str | None = None  # of a Dask cluster
    storage: Storage = field(default_factory=Storage)

    @classmethod
    def read(cls, folder: Path) -> Site:
        if not is_site(folder):
            raise InputError(f"{folder} is not a site: it holds no {CONFIG}.", "Give the folder of `fairmark serve`.")
        table = read_toml(folder / CONFIG)
        check_version(folder, table.whole("format_version") or 1, FORMAT_VERSION)
        table = table.only(KEYS)
        return cls(
            folder.resolve(),
            table.text("title") or cls.title,
            _url(table),
            table.whole("logins") or cls.logins,
            table.whole("registrations") or cls.registrations,
            table.whole("rejections") or cls.rejections,
            table.duration("lease") or cls.lease,
            table.whole("attempts") or cls.attempts,
            _mail(table.table("mail").only(MAIL_KEYS)) if "mail" in table else None,
            _sandboxes(table),
            _scheduler(table),
            Storage.read(folder),
        )

    @cached_property
    def secret(self) -> str:
        try:
            return (self.folder / SECRET).read_text().strip()
        except OSError as error:
            raise InputError(f"{self.folder / SECRET} cannot be read ({error.strerror}).", "Restore it.") from None

    @property
    def is_spread(self) -> bool:
        """Whether its database or its files lie outside its folder."""
        return self.storage != Storage()

    @property
    def database_name(self) -> str:
        return str(self.storage.postgres or self.folder / DATABASE)

    @property
    def files_name(self) -> str:
        return str(self.storage.s3 or self.folder / FILES)

    @property
    def is_secure(self) -> bool:
        return self.url.startswith("https:")

    @property
    def address(self) -> str:
        """Where links to the site start. It never comes from a request, whose Host anyone can choose."""
        with suppress(OSError):
            return self.url or (self.folder / ".address").read_text()
        return f"http://127.0.0.1:{USUAL_PORT}"

    def note_address(self, address: str) -> None:
        with suppress(OSError):  # a full disk must not keep the site from being read
            (self.folder / ".address").write_text(address)


def is_site(folder: Path) -> bool:
    return os.path.isfile(folder / CONFIG)  # noqa: PTH113 (Path raises where a parent may not be read)


def is_set_up(folder: Path) -> bool:
    """Whether it is a site, or has been given a storage file in order to become one."""
    return is_site(folder) or os.path.isfile(folder / STORAGE)  # noqa: PTH113


def sites_near(folder: Path) -> list[Path]:
    """The sites beside, inside and just above a folder, to suggest for a mistyped name."""
    places = [folder.parent]
    for home in (folder.parent, folder):
        with suppress(OSError):
            places += sorted(home.iterdir())
    return [place for place in dict.fromkeys(places) if place != folder and is_site(place)]


def prepare(folder: Path) -> None:
    """Create any of a site's files that the folder lacks."""
    if not is_site(folder):
        if taken := [name for name in (FILES, UNFINISHED, DATABASE) if os.path.lexists(folder / name)]:
            cause = f"{folder} holds {taken[0]}, but no {CONFIG}."
            raise InputError(cause, f"Name a new folder. If this was a site, create an empty {CONFIG} in it.")
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / CONFIG).write_text(_NEW)
    prepare_data(folder)


def prepare_data(folder: Path) -> None:
    """Create all but the settings. Only the folder's owner may read the secret, the database and the files."""
    storage = Storage.read(folder)
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name in (COPIES if storage.s3 else FILES, UNFINISHED):
            (folder / name).mkdir(0o700, exist_ok=True)
        # Closing a file drops this process's locks on it, so a database that exists is left alone.
        for name in (SECRET,) if storage.postgres else (SECRET, DATABASE):
            if not (folder / name).exists():
                (folder / name).touch(0o600)
        if not (folder / SECRET).stat().st_size:
            (folder / SECRET).write_text(secrets.token_urlsafe(48))


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}).", "Name another folder.") from None


def _url(table: Table) -> str:
    url = (table.text("url") or "").strip().rstrip("/").casefold()
    with suppress(ValueError):
        parts = urlsplit(url)
        if not url or (parts.scheme in ("http", "https") and parts.hostname and url.endswith(parts.netloc)):
            return url
    raise table.error(f"url cannot be '{url}'.", "Give a host without a path, as in https://challenges.example.org.")


def _sandboxes(table: Table) -> tuple[str, ...]:
    if not set(names := tuple(name.casefold() for name in table.texts("sandbox") or USUAL)) <= set(NAMES):
        raise table.error(f"sandbox cannot be {some(names)}.", f"Choose among {some(NAMES)}.")
    return names


def _scheduler(table: Table) -> str | None:
    """An address, or a scheduler's file from the site's folder."""
    text = table.text("scheduler")
    return str(table.folder.resolve() / text) if text and text.casefold().endswith(".json") else text


def _mail(table: Table) -> Mail:
    security = table.choice("security", ("starttls", "tls", "none")) or "starttls"
    return Mail(
        table.text("host") or table.lacks("host", "Name the mail server."),
        table.whole("port") or {"starttls": 587, "tls": 465, "none": 25}[security],
        table.text("user") or "",
        table.text("sender") or table.lacks("sender", "Give the address that mail comes from."),
        security,
    )
