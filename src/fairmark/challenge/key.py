"""The declaration of one key of a challenge's file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fairmark.io.toml import Table
from fairmark.tasks.options import Option

# A `value` is text, a list or a table, as its option takes it.
Kind = Literal[
    "text", "markdown", "texts", "flag", "choice", "whole", "number", "size", "duration",
    "moment", "zone", "file", "value",
]  # fmt: skip


@dataclass(frozen=True)
class Key:
    name: str
    kind: Kind
    label: str
    help: str = ""
    choices: Sequence[str] = ()
    least: int = 1  # of a whole number
    option: Option | None = None  # the task's, if it is one
    default: str = ""  # in words
    details: str = ""  # for the reference, which shows them after the help

    @property
    def takes_file(self) -> bool:
        return self.option.kind is Path if self.option else self.kind == "file"

    def read(self, table: Table, name: str) -> Any:
        if self.option:
            return self.option.read_key(table, name)
        readers: dict[str, Callable[[str], Any]] = {
            "whole": lambda key: table.whole(key, self.least),
            "file": table.place,
            **{kind: getattr(table, kind) for kind in ("texts", "flag", "number", "size", "duration")},
        }
        return readers.get(self.kind, table.text)(name)
