"""Why the site will not do something. Pages and the API tell it in the same words."""

from __future__ import annotations

import errno
import os
import sqlite3

from django.db import Error, InterfaceError, OperationalError, connection

from fairmark.core.errors import InputError

STATUSES = {
    400: "A field is missing or wrong.",
    401: "The token is missing, wrong or revoked.",
    403: "You are not approved, or the phase is not open.",
    404: "It does not exist, or you may not see it.",
    409: "The current state, such as that of the submission, does not allow it.",
    411: "The upload does not state its length.",
    413: "The upload is larger than the limit.",
    429: "The quota is used up. `Retry-After` has the seconds until the next submission is allowed.",
    503: "The site cannot reach its database or its files. Try again later.",
    507: "The server's disk is full. This costs no quota.",
}
NO_ROOM = "The server's disk is full, so this was not stored. It costs no quota. Try later, or tell the organisers."
_OUTAGE = "The site cannot reach its database or its files at the moment. Try again in a minute."
_DISK_FULL = "53100"  # PostgreSQL's code
# Its codes for a lost connection, a transaction that took too long, a lack of resources, a lock that was not given,
# and a shutdown.
_PASSING = ("08", "25P03", "25P04", "53", "55P03", "57")


class OutageError(InputError):
    """The S3 store or the cluster does not answer, or refuses."""


class RefusedError(Exception):
    def __init__(self, status: int, text: str, *, retry_after: float | None = None) -> None:
        super().__init__(text)
        self.status, self.text = status, text
        self.headers = {} if retry_after is None else {"Retry-After": str(int(retry_after) + 1)}


def as_refusal(error: BaseException | None) -> RefusedError | None:
    """The refusal that an error stands for, if any. A full disk and an outage each count as one."""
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
    """Whether a server that the site depends on is unavailable, so that the same work may succeed later."""
    if not (isinstance(error, Error) and connection.vendor == "postgresql"):
        return isinstance(error, OutageError)
    if code := getattr(error.__cause__, "sqlstate", None):
        severity = getattr(getattr(error.__cause__, "diag", None), "severity_nonlocalized", None)
        return code.startswith(_PASSING) or severity in ("FATAL", "PANIC")  # those end the session, whatever the code
    return isinstance(error, InterfaceError | OperationalError)  # the server gave no answer


def tells_of_a_full_disk(text: str) -> bool:
    return any(os.strerror(code) in text for code in (errno.ENOSPC, errno.EDQUOT))
