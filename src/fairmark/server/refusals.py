"""Why the site will not do something. Pages and the API tell it in the same words."""

from __future__ import annotations

import errno
import os
import sqlite3

NO_ROOM = "The server's disk is full, so this was not stored. It costs no quota. Try later, or tell the organisers."


class RefusedError(Exception):
    def __init__(self, status: int, text: str, *, retry_after: float | None = None) -> None:
        super().__init__(text)
        self.status, self.text = status, text
        self.headers = {} if retry_after is None else {"Retry-After": str(int(retry_after) + 1)}


def as_refusal(error: BaseException | None) -> RefusedError | None:
    """A full disk is one too."""
    if error is None or isinstance(error, RefusedError):
        return error
    is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    if is_full or getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE):
        return RefusedError(507, NO_ROOM)
    return as_refusal(error.__cause__)


def tells_of_a_full_disk(text: str) -> bool:
    return any(os.strerror(code) in text for code in (errno.ENOSPC, errno.EDQUOT))
