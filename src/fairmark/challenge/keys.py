"""Looking up the keys of a challenge's file, including those that come from a task's options."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from fairmark.challenge.key import Key, Kind
from fairmark.challenge.key_tables import TABLES
from fairmark.io.toml import Readers, Table
from fairmark.tasks import task_class
from fairmark.tasks.options import Option, options_of
from fairmark.tasks.protocols import name_or_file, shipped


def keys(*tables: str) -> list[Key]:
    return [key for table in tables for key in TABLES[table]]


def names(*tables: str) -> tuple[str, ...]:
    return tuple(key.name for key in keys(*tables))


def readers(table: str) -> Readers:
    return {key.name: key.read for key in keys(table)}


def choice(table: Table, declared: str, name: str) -> str | None:
    return table.choice(name, next(key.choices for key in keys(declared) if key.name == name))


def of_task(task: str, table: Literal["scoring", "phase"]) -> list[Key]:
    """The keys that a task adds to that table."""
    kind = task_class(task)
    files = [key for key in keys("phase files") if kind.takes_images or key.name != "images"] * (table == "phase")
    return [*files, *(_of_option(task, option) for option in options_of(kind).values() if option.challenge == table)]


def protocols_of(task: str) -> list[str]:
    return [name for name, file in shipped().items() if file.parents[1].name == task]


def _of_option(task: str, option: Option) -> Key:
    label = option.name.replace("_", " ").capitalize()
    if option.read is name_or_file:
        return Key(option.name, "file", "Protocol", option.help, protocols_of(task), option=option)
    kinds: dict[type, Kind] = {bool: "flag", int: "whole", float: "number", Path: "file"}
    kind: Kind = "choice" if option.choices else "value" if option.from_toml else kinds.get(option.kind, "text")
    return Key(option.name, kind, label, option.help, tuple(option.choices), int(option.least or 0), option)
