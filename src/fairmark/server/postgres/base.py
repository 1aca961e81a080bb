"""With PostgreSQL, as with SQLite, one transaction writes at a time, and readers never wait.

So whatever a transaction has checked still holds when it writes. A machine that stalls in a transaction loses it after
30 seconds.

Leases follow the database's clock. Phases and quotas follow the clock of the site's machine.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db.backends.postgresql import base

_LOCK = int.from_bytes(b"fairmark")  # an advisory lock holds within one database
# A machine that stalls in a transaction loses it before those that wait for it give up.
_BEGIN = (
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"
    "SET LOCAL idle_in_transaction_session_timeout = '30s';"
    "SET LOCAL lock_timeout = '60s';"
    f"SELECT pg_advisory_xact_lock({_LOCK})"
)


class DatabaseWrapper(base.DatabaseWrapper):
    # Forms limit lengths. A cast to varchar(n) would cut text in silence.
    data_types = {**base.DatabaseWrapper.data_types, "CharField": "varchar", "SlugField": "varchar"}  # noqa: RUF012

    def __init__(self, *given: Any, **named: Any) -> None:
        super().__init__(*given, **named)
        self.execute_wrappers.append(_execute_without_nul)

    def set_autocommit(self, autocommit: bool, *given: Any, **named: Any) -> None:
        """Django begins each outermost transaction by switching this off."""
        super().set_autocommit(autocommit, *given, **named)
        if not autocommit:
            try:
                with self.cursor() as cursor:
                    cursor.execute(_BEGIN)
            except BaseException:
                self.close()
                raise

    def ensure_connection(self) -> None:
        """Django replaces a lost connection only between requests, and a worker has none."""
        if self.connection is not None and self.connection.closed and not self.in_atomic_block:
            self.close()
        super().ensure_connection()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Block all other transactions while this connection runs several."""
        with self.cursor() as cursor:
            cursor.execute(f"SELECT pg_advisory_lock({_LOCK})")
        try:
            yield
        finally:
            self.close()


def _execute_without_nul(execute: Callable[..., Any], sql: str, values: Any, *others: Any) -> Any:
    """PostgreSQL's text cannot hold it, and it may come in any search or log."""
    return execute(sql, _without_nul(values), *others)


def _without_nul(value: Any) -> Any:
    if isinstance(value, str) and "\0" in value:
        return value.replace("\0", "\ufffd")
    return type(value)(map(_without_nul, value)) if type(value) in (list, tuple) else value
