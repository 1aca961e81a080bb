"""A task's options. Each is declared once, and flags, TOML keys, help and stored settings all come from that."""

from __future__ import annotations

import inspect
import math
import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat, TypeVar, get_args, get_type_hints

from fairmark.core.errors import InputError, bad_option, some
from fairmark.io.arguments import is_path

if TYPE_CHECKING:
    from fairmark.io.toml import Table

Function = TypeVar("Function", bound=Callable[..., Any])
Command = Literal["score", "check"]

# The arguments that all tasks share, and the other keys of a challenge's tables and of a result's options.
_TAKEN = """task truth submissions metrics cases algorithms by bins group partial out images fresh jobs scheduler
    progress output format help protocol ranked missing title kind opens closes final reveal inputs quota"""


def option(default: Any, help: str, **details: Any) -> Any:
    """Declare a field of a task as an option. The field's annotation gives its type: bool, int, float, str or Path.

    `--help` lists a task's first two options among the common ones, so declare the most used ones first.

    Args:
        default: The value to use if the option is not given.
        help: One or two sentences, for `--help` and the reference pages.
        details: `metavar` names the value in the help, `choices` lists the allowed words, and `least` is the lowest
            allowed number. `challenge="phase"` lets each phase of a challenge have its own value.
    """
    return field(default=default, metadata={"option": {"help": help, **details}})


@dataclass(frozen=True)
class Option:
    name: str
    default: Any
    types: tuple[Any, ...]  # the first is that of its flag and its TOML key; Python may also pass the others
    help: str
    in_python: str = ""  # what else Python may pass
    metavar: str | None = None
    aliases: tuple[str, ...] = ()  # further flags
    choices: Collection[str] = ()
    synonyms: Mapping[str, str] = field(default_factory=dict)  # of choices
    least: float | None = None
    only: Command | None = None
    challenge: Literal["scoring", "phase"] | None = "scoring"  # the table of a challenge's file that may set it
    in_protocols: bool = False  # a protocol may give its default
    read: Callable[[Any], Any] | None = None  # checks and converts a value, in place of the type's own rule
    from_flag: Callable[[str], Any] | None = None  # converts the flag's text
    from_toml: Callable[[Any], Any] | None = None  # converts a key's value; None from it means the type's own rule

    @property
    def kind(self) -> type:
        return self.types[0] if self.types[0] in (bool, int, float, Path) else str

    def checked(self, value: Any) -> Any:
        if value is None:
            return self.default
        if self.read:
            return self.read(value)
        if self.choices:
            known = {_folded(word): word for word in self.choices} | dict(self.synonyms)
            if value != "" and _folded(value) not in known:
                raise bad_option(self.name, value, f"Choose among {some(self.choices)}.")
            return known.get(_folded(value), self.default)
        if self.kind is Path:
            if not is_path(value) and not self.types[1:]:
                raise InputError(f"{self.name} is a {type(value).__name__}, and not a path.", "Give a file or folder.")
            return Path(value) if is_path(value) else value
        return self._number(value) if self.kind in (int, float) else self.kind(value)

    def read_key(self, table: Table, key: str) -> Any:
        """Its value in a TOML file. A `Path` names a file."""
        with table.errors_here():
            if self.from_toml and (value := self.from_toml(table.values[key])) is not None:
                return value
        if self.kind is int:
            return table.whole(key, int(self.least or 0))
        readers: dict[type, Callable[[str], Any]] = {bool: table.flag, float: table.number, Path: table.place}
        return readers.get(self.kind, table.text)(key)

    def _number(self, value: Any) -> float:
        number = float(value) if isinstance(value, SupportsFloat) else math.nan
        if not math.isfinite(number) or self.kind(number) != number:
            raise bad_option(
                self.name, value, "Give a whole number." if self.kind is int else "Give a number, such as 0.5."
            )
        if self.least is not None and number < self.least:
            raise bad_option(self.name, value, f"Give {self.least:g} or more.")
        return self.kind(number)


def _folded(word: object) -> str:
    return str(word).casefold().replace("_", "-")


@cache
def options_of(task: type, command: Command | None = None) -> dict[str, Option]:
    hints, found = get_type_hints(task), {}
    for member in (member for member in fields(task) if "option" in member.metadata):
        if member.name in _TAKEN.split():
            raise InputError(
                f"{task.__name__} cannot have an option called {member.name}.", "Rename it: that name is taken."
            )
        hint = hints[member.name]
        types = tuple(kind for kind in get_args(hint) or [hint] if kind is not NoneType)
        found[member.name] = Option(member.name, member.default, types, **member.metadata["option"])
    return {name: declared for name, declared in found.items() if not command or declared.only in (None, command)}


def with_option_docs(task: type) -> Callable[[Function], Function]:
    """Put the task's options where a function's docstring says `{options}`."""

    def document(function: Function) -> Function:
        taken = inspect.signature(function).parameters
        texts = (
            f"{entry.name}: {entry.help} {entry.in_python}"
            for entry in options_of(task).values()
            if entry.name in taken
        )
        lines = [textwrap.fill(text, 116, initial_indent=" " * 4, subsequent_indent=" " * 8) for text in texts]
        function.__doc__ = (inspect.getdoc(function) or "").replace("{options}", "\n".join(lines).strip())
        return function

    return document


def forward(function: Callable[..., Any], task: type, arguments: Mapping[str, Any]) -> Any:
    """Call `fairmark.score` or `fairmark.check` with a typed function's `locals()`. The first two are the sides."""
    (_, truth), (_, submissions), *keywords = arguments.items()
    return function(task, truth, submissions, **dict(keywords))
