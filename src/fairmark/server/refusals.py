"""Why the site will not do something. Pages and the API tell it in the same words."""

from __future__ import annotations

import errno
import os
import sqlite3

from django.db import InterfaceError, OperationalError, connection

from fairmark.core.errors import InputError

NO_ROOM = "The server's disk is full, so this was not stored. It costs no quota. Try later, or tell the organisers."
_OUTAGE = "The site cannot reach its database or its files just now. Try again in a minute."
_DISK_FULL = "53100"  # PostgreSQL's code


class OutageError(InputError):
    """The S3 store or the cluster does not answer, or refuses."""


class RefusedError(Exception):
    def __init__(self, status: int, text: str, *, retry_after: float | None = None) -> None:
        super().__init__(text)
        self.status, self.text = status, text
        self.headers = {} if retry_after is None else {"Retry-After": str(int(retry_after) + 1)}


def as_refusal(error: BaseException | None) -> RefusedError | None:
    """A full disk is one too, and so is an outage."""
    if isinstance(error, RefusedError):
        return error
    if is_full_disk(error):
        return RefusedError(507, NO_ROOM)
    return RefusedError(503, _OUTAGE, retry_after=59) if is_outage(error) else None


def is_full_disk(error: BaseException | None) -> bool:
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
        or getattr(error, "sqlstate", None) == _DISK_FULL
        or is_full_disk(error.__cause__)
    )


def is_outage(error: BaseException | None) -> bool:
    """Of a server that the site rests on. The same work may well succeed later."""
    if not (isinstance(error, InterfaceError | OperationalError) and connection.vendor == "postgresql"):
        return isinstance(error, OutageError)
    # No answer, a lost connection, a lack of resources, a lock that was not given, or a shutdown.
    return (getattr(error.__cause__, "sqlstate", None) or "08").startswith(("08", "53", "55P03", "57"))


def tells_of_a_full_disk(text: str) -> bool:
    return any(os.strerror(code) in text for code in (errno.ENOSPC, errno.EDQUOT))
