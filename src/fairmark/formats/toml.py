"""A TOML file of settings, in which every key must be known and every value of its kind."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairmark.core.errors import InputError, some, with_nearest
from fairmark.formats.text import read_text


def read_toml(path: Path) -> Table:
    text = read_text(path, 2**20)
    try:
        return Table(str(path), (), tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        escapes = " A path with backslashes goes between single quotes." * bool(re.search(r'"[^"\n]*\\', text))
        raise InputError(f"{path} is not valid TOML: {error}.", f"Correct that place.{escapes}") from None


@dataclass(frozen=True)
class Table:
    source: str
    path: tuple[str, ...]
    values: Mapping[str, Any]

    def __str__(self) -> str:
        return f"{self.source}, [{'.'.join(self.path)}]" if self.path else self.source

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def error(self, cause: str, mend: str) -> InputError:
        return InputError(f"{self}: {cause}", mend)

    def only(self, known: Collection[str], hints: Mapping[str, str] | None = None) -> Table:
        """The same with the keys as they are known, whatever their letter case, and with - for _."""
        spelled: dict[str, Any] = {}
        for key, value in self.values.items():
            if (name := key.casefold().replace("-", "_")) not in known:
                mend = (hints or {}).get(key) or f"Choose among {some(known, 20)}."
                raise self.error(f"there is no key {with_nearest([key], known)}.", mend)
            if name in spelled:
                raise self.error(f"{name} is given twice.", "Keep one.")
            spelled[name] = value
        return Table(self.source, self.path, spelled)

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        if value is not None and not (isinstance(value, str) and value.strip() and "\0" not in value):
            raise self._wrong(key, "text between quotes")
        return value

    def texts(self, key: str) -> tuple[str, ...] | None:
        """One stands for a list of one."""
        if key not in self:
            return None
        values = self._listed(key)
        if not (values and all(isinstance(value, str) and value.strip() for value in values)):
            raise self._wrong(key, 'a list of names, such as ["a", "b"]')
        return tuple(dict.fromkeys(values))

    def whole(self, key: str, least: int = 1) -> int | None:
        value = self.values.get(key)
        if value is not None and not (type(value) is int and least <= value < 2**31):
            raise self._wrong(key, f"a whole number, {least} or more")
        return value

    def wholes(self, key: str) -> tuple[int, ...] | None:
        if key in self and not (self._listed(key) and all(type(value) is int for value in self._listed(key))):
            raise self._wrong(key, "a list of whole numbers")
        return tuple(self._listed(key)) if key in self else None

    def flag(self, key: str) -> bool | None:
        if not isinstance(value := self.values.get(key), bool | None):
            raise self._wrong(key, "true or false, without quotes")
        return value

    def table(self, key: str) -> Table:
        """Empty where it is not given."""
        if not isinstance(values := self.values.get(key, {}), dict):
            raise self._wrong(key, f"a table, such as [{'.'.join((*self.path, key))}]")
        return Table(self.source, (*self.path, key), values)

    def _listed(self, key: str) -> list[Any]:
        return value if isinstance(value := self.values[key], list) else [value]

    def _wrong(self, key: str, wanted: str) -> InputError:
        shown = repr(self.values[key])
        return self.error(f"{key} cannot be {shown if len(shown) < 60 else shown[:57] + '...'}.", f"Give {wanted}.")
