"""What is wrong with the lines of one file, gathered by kind."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from fairmark.core.errors import InputError, Problem, count

SHOWN = 20  # lines of one kind that a check names


@dataclass(frozen=True)
class Fault:
    """One kind of fault, in some part of a file. Its mend tells the kind."""

    level: Literal["error", "warning"]
    mend: str
    examples: Sequence[tuple[int, str]]  # the first lines that have it, each with its cause
    lines: int = 1  # how many have it


class Named(Protocol):
    name: str
    unit: str  # line, row or record


class FaultLog:
    """Raises the first error, unless it is `thorough`: a reader then drops the line and goes on."""

    def __init__(self, source: Named, *, thorough: bool) -> None:
        self._source, self._thorough = source, thorough
        self._faults: dict[str, Fault] = {}

    def add(self, faults: Iterable[Fault]) -> None:
        for fault in sorted(faults, key=lambda fault: fault.examples[0]):
            if fault.level == "error" and not self._thorough:
                raise InputError(self._cause(*fault.examples[0]), fault.mend)
            if known := self._faults.get(fault.mend):
                examples = sorted([*known.examples, *fault.examples])[:SHOWN]
                fault = replace(fault, examples=examples, lines=known.lines + fault.lines)
            self._faults[fault.mend] = fault

    def problems(self) -> list[Problem]:
        problems = []
        for fault in sorted(self._faults.values(), key=lambda fault: fault.examples[0]):
            causes = [self._cause(*example) for example in fault.examples[: SHOWN if fault.level == "error" else 1]]
            if others := fault.lines - len(causes):
                causes[-1] += f" The same goes for {count(others, f'more {self._source.unit}')}."
            problems += [Problem(fault.level, cause, fault.mend) for cause in causes]
        return problems

    def _cause(self, line: int, cause: str) -> str:
        return (
            f"{self._source.name}, {self._source.unit} {line}: {cause}." if line else f"{self._source.name}: {cause}."
        )


def quoted(text: object) -> str:
    shown = str(text)
    return f"'{shown}'" if len(shown) <= 80 else f"'{shown[:77]}...'"
