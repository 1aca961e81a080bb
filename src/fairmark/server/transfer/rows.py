"""Copying all rows between the site's database and a SQLite file, and listing the files that they name."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import AutoField, Model

from fairmark.core.errors import InputError
from fairmark.sandbox.programs import BASES
from fairmark.server.models import (
    Challenge,
    EarlierAgreement,
    Member,
    Paper,
    Phase,
    Result,
    Run,
    StorageId,
    Submission,
    Truth,
    UploadedFile,
)
from fairmark.server.opening import connect, migrate
from fairmark.server.settings import sqlite_at

ATTACHED, MAIN = "attached", DEFAULT_DB_ALIAS
_BATCH = 500

Row = tuple[Any, ...]
_FIELDS: dict[Any, tuple[str, ...]] = {
    StorageId: ("key",),
    Challenge: ("training", "agreement_form", "picture"),
    UploadedFile: ("key",),
    Phase: ("inputs", "given_inputs", "example", "case_list", "given_truth", "judged"),
    Member: ("agreement",),
    EarlierAgreement: ("file",),
    Submission: ("upload", "trial_log"),
    Run: ("output", "record"),
    Result: ("folder",),
    Paper: ("file",),
}


@contextmanager
def attached(file: Path, name: str, *, alone: bool = False) -> Iterator[None]:
    """Migrate a SQLite file and open it as ATTACHED. `alone` fails while another process has it open."""
    connect(ATTACHED, sqlite_at(file, alone=alone))
    try:
        migrate(name, ATTACHED)
        yield
    finally:
        connections[ATTACHED].close()
        del connections[ATTACHED], connections.settings[ATTACHED]


def snapshot(file: Path) -> None:
    """The site's database at one moment. No writer waits for it."""
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with closing(sqlite3.connect(file)) as copy:
            connection.connection.backup(copy)
        return
    with attached(file, str(file)), closing(connection), connection.cursor() as cursor:
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        copy_rows(MAIN, ATTACHED)


def copy_rows(source: str, goal: str) -> None:
    """Replace all of the goal's rows in one transaction, which commits only if they read back the same."""
    quote = connections[goal].ops.quote_name
    with transaction.atomic(goal), connections[goal].cursor() as cursor:
        tables = {model: quote(model._meta.db_table) for model in _models()}
        if connections[goal].vendor == "postgresql":  # against single statements, which wait for no transaction
            cursor.execute(f"LOCK TABLE {', '.join(tables.values())} IN SHARE ROW EXCLUSIVE MODE")
        for model, table in tables.items():
            fields, rows, written = model._meta.concrete_fields, _rows(model, source), 0
            preparers = [partial(field.get_db_prep_save, connection=connections[goal]) for field in fields]
            columns = ", ".join(quote(str(field.column)) for field in fields)
            cursor.execute(f"DELETE FROM {table}")
            while batch := list(islice(rows, _BATCH)):  # not by bulk_create, which would set some dates anew
                written += sum(map(_checksum, batch))
                values = [[prepare(value) for prepare, value in zip(preparers, row, strict=True)] for row in batch]
                cursor.executemany(
                    f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})", values
                )
            if _checksum_of(model, goal) != written:
                raise InputError(f"The copy of the table {table} differs from the original.", "Nothing was changed.")
            if isinstance(model._meta.pk, AutoField):
                _raise_counter(model, goal, _counter(model, source))


def is_vacant(storage_key: str) -> bool:
    """Whether the site's database holds nothing, or just what ATTACHED holds, under that storage id."""
    ours = [model for model in _models() if model._meta.app_label == "server"]
    return not any(model._base_manager.exists() for model in ours) or (
        StorageId.objects.filter(key=storage_key).exists()
        and all(_checksum_of(model, MAIN) == _checksum_of(model, ATTACHED) for model in ours if model is not StorageId)
    )


def _models() -> list[type[Model]]:
    return list(apps.get_models(include_auto_created=True))


def _rows(model: type[Model], alias: str) -> Iterator[Row]:
    names = [field.attname for field in model._meta.concrete_fields]
    return model._base_manager.using(alias).order_by("pk").values_list(*names).iterator(_BATCH)


def _checksum_of(model: type[Model], alias: str) -> int:
    """A sum, as databases differ in the order of text."""
    return sum(map(_checksum, _rows(model, alias)))


def _checksum(row: Row) -> int:
    def plain(value: Any) -> Any:
        if isinstance(value, str):
            return value.replace("\0", "\ufffd")  # as PostgreSQL has to keep it
        return value + 0.0 if isinstance(value, float) else value  # SQLite has one zero

    return int.from_bytes(hashlib.sha256(repr([*map(plain, row)]).encode()).digest())


def _counter(model: type[Model], alias: str) -> int:
    """The last number that was given out."""
    with connections[alias].cursor() as cursor:
        if connections[alias].vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        else:
            cursor.execute("SELECT pg_get_serial_sequence(%s, 'id')", [model._meta.db_table])
            cursor.execute(f"SELECT last_value * is_called::int FROM {cursor.fetchone()[0]}")
        return cursor.fetchone()[0] or 0


def _raise_counter(model: type[Model], alias: str, last: int) -> None:
    """No number is given out twice, not even that of a row which is gone: people have quoted them."""
    if last <= _counter(model, alias):
        return
    with connections[alias].cursor() as cursor:
        if connections[alias].vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [model._meta.db_table, last])
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [model._meta.db_table, last])


def named_keys(alias: str) -> Iterator[str]:
    for model, fields in _FIELDS.items():
        yield from (key for row in model.objects.using(alias).values_list(*fields) for key in row if key)
    for judging in filter(None, Challenge.objects.using(alias).values_list("judging", flat=True)):
        yield from filter(None, map(judging.get, ("topics", "collection", "exhibits", "ontology")))
    for files in Truth.objects.using(alias).values_list("files", flat=True):
        yield from files.values()
    for phase in Phase.objects.using(alias):
        yield from (*phase.scoring.files.values(), *(metric.home for metric in phase.scoring.custom))
        if code := phase.code:
            yield from (key for key in (code.base, code.example, code.example_truth) if key not in ("", *BASES))
