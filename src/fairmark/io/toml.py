"""A TOML file of settings, in which every key must be known and every value must have the right type."""

from __future__ import annotations

import math
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Any, NoReturn
from zoneinfo import ZoneInfo, available_timezones

from fairmark.core.errors import InputError, some, with_nearest
from fairmark.core.limits import MAX_TOML_BYTES
from fairmark.io.amounts import read_duration, read_size
from fairmark.io.sources import as_stored
from fairmark.io.text import read_text

Readers = Mapping[str, Callable[["Table", str], Any]]

_SYNTAX_HINTS = {
    r'"[^"]*\\': "Put a path with backslashes between single quotes.",
    "[\u2018\u2019\u201c-\u201e]": "Use straight quotation marks instead of a word processor's curly ones.",
    "\u00a0": "Replace the no-break spaces in that line by plain ones.",
    r"=\s*-?\d+,\d": "Write a number with a decimal point, and a list between [ and ].",
    r"=\s*-?0\d": "Drop the number's leading zeros; or put quotes around it, if it is an id.",
    r"=\s*(True|TRUE|False|FALSE)\b": "Write true and false in lower case.",
    r"^[^=\"'#]*[^\0-\x7f].*=|^\s*\w+( \w+)+\s*=": "Put quotes around a name that has an accent or a space.",
    r"^\s*\w[^=]*$": "Write key = value, and start a title or a note with #.",
}


def read_toml(path: Path) -> Table:
    """Labels, experiments, challenges and a site's settings are TOML files. They may use any of the text encodings,
    and keys in any letter case. A path may use backslashes if it is between single quotes.

    TOML's own syntax still applies. A decimal comma, a curly quotation mark, `True`, or a title without `#` is
    refused, and the message gives the line and the fix.
    """
    text = read_text(path, MAX_TOML_BYTES)
    try:
        return Table(str(path), (), tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        at = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2]
        hints = (hint for pattern, hint in _SYNTAX_HINTS.items() if re.search(pattern, line[:1000]))
        raise InputError(f"{path} is not valid TOML: {error}.", next(hints, "Fix the syntax there.")) from None


@dataclass(frozen=True)
class Table:
    source: str
    path: tuple[str, ...]
    values: Mapping[str, Any]
    find: Callable[[str, str], Path | None] | None = None  # the file for a key and its text, before that is a path

    def __str__(self) -> str:
        return f"{self.source}, [{'.'.join(self.path)}]" if self.path else self.source

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def error(self, cause: str, mend: str) -> InputError:
        return InputError(cause, mend).at(str(self))

    @property
    def folder(self) -> Path:
        return Path(self.source).parent

    def lacks(self, key: str, mend: str) -> NoReturn:
        raise self.error(f"there is no {key}.", mend)

    @contextmanager
    def errors_here(self) -> Iterator[None]:
        """Prefix errors with this table's location, and word their options as keys."""
        try:
            yield
        except InputError as error:
            raise (error if error.place else error.at(str(self))) from None

    def only(self, known: Collection[str], hints: Mapping[str, str] | None = None) -> Table:
        """Refuse unknown keys. Return the table with its keys in lower case, and with _ for -."""
        spelled: dict[str, Any] = {}
        for key, value in self.values.items():
            if (name := key.casefold().replace("-", "_")) not in known:
                mend = (hints or {}).get(key) or f"Choose among {some(known, 20)}."
                raise self.error(f"there is no key {with_nearest([key], known)}.", mend)
            if name in spelled:
                raise self.error(f"{name} is given twice.", "Keep one.")
            spelled[name] = value
        return replace(self, values=spelled)

    def read(self, readers: Readers) -> dict[str, Any]:
        """The values of those keys that are given, each checked by its reader."""
        return {key: read(self, key) for key, read in readers.items() if key in self}

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        if value is not None and not (isinstance(value, str) and value.strip() and "\0" not in value):
            raise self._wrong(key, "text between quotes")
        return value

    def texts(self, key: str) -> tuple[str, ...] | None:
        """A single text counts as a list of one."""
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

    def choice(self, key: str, choices: Collection[str]) -> str | None:
        text = self.text(key)
        if text and text.strip().casefold() not in choices:
            raise self._wrong(key, some(choices, 20).replace(" and ", " or "))
        return text and text.strip().casefold()

    def number(self, key: str) -> float | None:
        if (value := self.values.get(key)) is None:
            return None
        if not ((type(value) is int and abs(value) < 2**63) or (type(value) is float and math.isfinite(value))):
            raise self._wrong(key, "a number, without quotes")
        return float(value)

    def size(self, key: str) -> int | None:
        size = read_size(str(self.values.get(key)))
        if key in self and not size:
            raise self._wrong(key, 'a size with its unit, such as "500 MB" or "10 GB"')
        return size

    def duration(self, key: str) -> float | None:
        seconds = read_duration(str(self.values.get(key)))
        if key in self and not seconds:
            raise self._wrong(key, 'a time with its unit, such as "90 minutes", "30 days" or "week"')
        return seconds

    def zone(self, key: str) -> ZoneInfo:
        if (name := self.text(key) or "UTC") != "UTC" and name not in available_timezones():
            raise self._wrong(key, 'a time zone by its place, such as "Europe/Vienna"')
        return ZoneInfo(name)

    def timestamp(self, key: str, *, zone: tzinfo = UTC, end_of_day: bool = False) -> datetime | None:
        """In UTC. A value that states no time zone is in `zone`."""
        if (value := self.values.get(key)) is None:
            return None
        with suppress(ValueError, OverflowError):
            if isinstance(value, str):
                value = (date if len(value.strip()) <= 10 else datetime).fromisoformat(value.strip())
            if isinstance(value, datetime):
                return (value if value.tzinfo else value.replace(tzinfo=zone)).astimezone(UTC)
            if isinstance(value, date):
                return datetime.combine(value + timedelta(days=end_of_day), time(), zone).astimezone(UTC)
        raise self._wrong(key, "a date, or a date and time, such as 2027-03-31 or 2027-03-31T17:00:00+01:00")

    def place(self, key: str, base: Path | None = None) -> Path | None:
        """A file or folder that exists, from `base` or else from this file's own folder."""
        if (text := self.text(key)) is None:
            return None
        with self.errors_here():
            if self.find and (found := self.find(key, text)):
                return found
        if re.search(r"[\0-\x1f]", text):  # "data\new" holds a line break
            raise self._wrong(key, "a path with backslashes between single quotes")
        expanded = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111 (Path raises on ~nobody)
        path = as_stored((base or self.folder) / expanded)
        if os.path.exists(path):  # noqa: PTH110 (Path raises on a long name)
            return path
        if base:
            raise self.error(f"{key}: {path} does not exist.", "A path starts from this file's folder, or from --data.")
        raise self.error(f"{key} is {path}, which does not exist.", "A path starts from this file's folder.")

    def table(self, key: str) -> Table:
        """Empty where it is not given."""
        if not isinstance(values := self.values.get(key, {}), dict):
            raise self._wrong(key, f"a table, such as [{'.'.join((*self.path, key))}]")
        return replace(self, path=(*self.path, key), values=values)

    def _listed(self, key: str) -> list[Any]:
        return value if isinstance(value := self.values[key], list) else [value]

    def _wrong(self, key: str, wanted: str) -> InputError:
        shown = repr(self.values[key])
        return self.error(f"{key} cannot be {shown if len(shown) < 60 else shown[:57] + '...'}.", f"Give {wanted}.")
