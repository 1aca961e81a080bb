"""What is wrong with a user's input, and the words that say so."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class InputError(ValueError):
    """Input that cannot be used. It is a `ValueError`.

    Attributes:
        cause: The file, the place and the fault.
        mend: What to do.
    """

    def __init__(self, cause: str, mend: str) -> None:
        super().__init__(cause, mend)
        self.cause = cause
        self.mend = mend

    def __str__(self) -> str:
        return f"{self.cause} {self.mend}"


class ClusterError(InputError):
    """The cluster is at fault, so no case or submission may be blamed."""


class WorkerDiedError(ClusterError):
    """One item has ended several workers in turn."""


class InputWarning(UserWarning):
    """Something in the input that was scored all the same, and that the user should know of."""

    @property
    def problem(self) -> Problem | None:
        """The finding itself."""
        return next((given for given in self.args if isinstance(given, Problem)), None)


@dataclass(frozen=True)
class Problem:
    """One finding about the input.

    Attributes:
        level: An `error` stops a run, `invalid` costs one case, and a `warning` costs nothing.
        cause, mend: What is wrong and where, and what to do.
        algorithm, case: Whose it is, or None.
    """

    level: Literal["error", "invalid", "warning"]
    cause: str
    mend: str
    algorithm: str | None = None
    case: str | None = None
    # It is about a submission, and yet rests on more of the truth than its cases' names and grids and its list of
    # targets. A challenge shows no entrant such a one.
    revealing: bool = False

    @classmethod
    def of(cls, error: InputError, algorithm: str | None = None) -> Problem:
        return cls("error", error.cause, error.mend, algorithm)

    @classmethod
    def lost(cls, case: str | None, error: InputError) -> Problem:
        return cls("invalid", error.cause, error.mend, case=case)

    def __str__(self) -> str:
        return f"{self.cause} {self.mend}"


class Lack(Problem):
    """The warning that a submission leaves out some cases."""


def about(algorithm: str, problems: Iterable[Problem]) -> list[Problem]:
    return [replace(problem, algorithm=algorithm) for problem in dict.fromkeys(problems)]


def raise_first_error(problems: Iterable[Problem]) -> None:
    for problem in problems:
        if problem.level == "error":
            raise InputError(problem.cause, problem.mend)


def plain(text: str) -> str:
    """Users' text, with nothing in it that a terminal or a typesetter would obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def some(names: Iterable[object], most: int = 5) -> str:
    """A list for a message: `a, b and c`, or `a, b and 7 more`."""
    words = [str(name) for name in names]
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def from_to(low: int, high: int) -> str:
    """`3 to 5`, or `3` where both are."""
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def nearest(name: str, names: Iterable[str]) -> str | None:
    """The name most like this one, whatever its letter case; None where there are none."""
    from difflib import get_close_matches

    folded = {other.casefold(): other for other in names}
    return next((folded[match] for match in get_close_matches(name.casefold(), folded, n=1, cutoff=0)), None)


def with_nearest(strays: list[str], names: Iterable[str], most: int = 20) -> str:
    """Unknown names for a message, each with the known one that it most resembles."""
    known = list(names)
    # Each look-up scans every known name, so only the names that are shown get one.
    shown = [f"{stray} (nearest: {nearest(stray, known)})" if known else stray for stray in strays[: most + 1]]
    return some(shown + strays[most + 1 :], most)
