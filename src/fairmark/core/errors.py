"""What is wrong with a user's input, and the words that say so."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from string import Formatter
from typing import Any, Literal, Self

from fairmark.core.suggestions import KnownNames

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class Message(str):
    """Text that each front end words in its own way. As a string, it is the command line's wording.

    The template names an option as `{max_depth}`, and takes values as `{}`, so a user's text is never read as markup.
    `for_entrants` is the text without options or hidden files. Where it is not given, entrants get no such advice.
    """

    template: str
    values: tuple[object, ...]
    for_entrants: str | None

    def __new__(cls, template: str, *values: object, for_entrants: str | None = None) -> Self:
        message = super().__new__(cls, _filled(template, values, flag))
        message.template, message.values, message.for_entrants = template, values, for_entrants
        return message

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.template, *self.values


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def with_keys(text: str) -> str:
    """The wording for a TOML file, which has `max_depth` for `--max-depth`."""
    if not isinstance(text, Message):
        return text
    return _filled(text.template, [with_keys(value) if isinstance(value, str) else value for value in text.values], str)


def _filled(template: str, values: Sequence[object], spell: Callable[[str], str]) -> str:
    options = (name for _, name, _, _ in Formatter().parse(template) if name and name.isidentifier())
    return template.format(*values, **{name: spell(name) for name in options})


class InputError(ValueError):
    """Input that cannot be used. It is a `ValueError`.

    Attributes:
        cause: The file, the place in it, and what is wrong.
        mend: How to fix it.
    """

    def __init__(self, cause: str, mend: str, *, safe: bool = False) -> None:
        super().__init__(cause, mend)
        self.cause, self.mend = cause, mend
        self.safe = safe  # as `Problem.safe`
        self.place: str | None = None  # in a TOML file

    def at(self, place: str) -> InputError:
        # The same error, as that of a table in a TOML file.
        error = InputError(f"{place}: {with_keys(self.cause)}", with_keys(self.mend))
        error.place = place
        return error

    def __str__(self) -> str:
        return f"{self.cause} {self.mend}"


def bad_option(option: str, value: object, mend: str) -> InputError:
    shown = f"'{value}'" if isinstance(value, str) else value
    return InputError(Message(f"{{{option}}} cannot be {{}}.", shown), mend)


def about_option(option: str, value: object, text: str) -> Message:
    return Message(f"{{{option}}} {{}}: {{}}", value, text)


@contextmanager
def safe_to_show() -> Iterator[None]:
    """Mark the errors raised inside as safe. Use it around code that sees a submission, and no hidden truth."""
    try:
        yield
    except InputError as error:
        error.safe = True
        raise


class ClusterError(InputError):
    """The cluster is at fault, so no case or submission may be blamed."""


class WorkerDiedError(ClusterError):
    """One item has ended several workers in turn."""


class InputWarning(UserWarning):
    """Something in the input that you should know about, although it did not stop the scoring."""

    @property
    def problem(self) -> Problem | None:
        """The `Problem` that caused this warning."""
        return next((given for given in self.args if isinstance(given, Problem)), None)


@dataclass(frozen=True)
class Problem:
    """One problem that was found in the input.

    Attributes:
        level: An `error` stops the scoring, `invalid` fails one case, and a `warning` changes no score.
        cause, mend: What is wrong and where, and how to fix it.
        algorithm, case: The algorithm and the case that it concerns, or None.
    """

    level: Literal["error", "invalid", "warning"]
    cause: str
    mend: str
    algorithm: str | None = None
    case: str | None = None
    # Whether a challenge may show it to the entrant. It may then tell nothing of the truth but its cases' names and
    # grids and its list of targets. Only a safe problem rejects an upload, since a rejection is free.
    safe: bool = False

    @classmethod
    def of(cls, error: InputError, algorithm: str | None = None) -> Problem:
        return cls("error", error.cause, error.mend, algorithm, safe=error.safe)

    @classmethod
    def lost(cls, case: str | None, error: InputError) -> Problem:
        return cls("invalid", error.cause, error.mend, case=case, safe=error.safe)

    def to_json(self) -> dict[str, Any]:
        names = {"level": self.level, "cause": self.cause, "mend": self.mend, "algorithm": self.algorithm}
        return names | {"case": self.case, "revealing": self.algorithm is not None and not self.safe}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Problem:
        algorithm = stored.get("algorithm")
        safe = algorithm is not None and not stored.get("revealing")
        return cls(stored["level"], stored["cause"], stored["mend"], algorithm, stored.get("case"), safe)

    def __str__(self) -> str:
        return f"{self.cause} {self.mend}"


class MissingCases(Problem):
    """The warning that a submission leaves out some cases."""


def about(algorithm: str, problems: Iterable[Problem]) -> list[Problem]:
    return [replace(problem, algorithm=algorithm) for problem in dict.fromkeys(problems)]


def as_safe(problems: Iterable[Problem]) -> list[Problem]:
    """For the findings of code that sees a submission, and no hidden truth."""
    return [replace(problem, safe=True) for problem in problems]


def raise_first_error(problems: Iterable[Problem]) -> None:
    for problem in problems:
        if problem.level == "error":
            raise InputError(problem.cause, problem.mend, safe=problem.safe)


def plain(text: str) -> str:
    """Users' text, with nothing in it that a terminal or a typesetter would obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def quoted(path: Path) -> str:
    """For a command that the user may copy. cmd.exe would keep single quotes."""
    import subprocess

    return plain(subprocess.list2cmdline([path.as_posix()]) if sys.platform == "win32" else shlex.quote(str(path)))


def some(names: Iterable[object], most: int = 5) -> str:
    """A list for a message: `a, b and c`, or `a, b and 7 more`."""
    words = [str(name) for name in names]
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith(("ss", "x")) else "s")


def from_to(low: int, high: int) -> str:
    """`3 to 5`, or `3` where both are."""
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def nearest(name: str, names: Iterable[str]) -> str | None:
    """The name that was most likely meant by this one; None where there are none."""
    return KnownNames(names).nearest(name)


def with_nearest(strays: list[str], names: Iterable[str], most: int = 20) -> str:
    """Unknown names for a message, each with the known one that it most resembles."""
    known = KnownNames(names if strays else ())
    guesses = ((stray, known.nearest(stray)) for stray in strays[: most + 1])  # the others are only counted
    shown = [stray if guess is None else f"{stray} (nearest: {guess})" for stray, guess in guesses]
    return some(shown + strays[most + 1 :], most)
