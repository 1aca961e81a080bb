"""Rows of a run or of judgements with their values checked, and the faults of a file, grouped by kind."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np
import polars as pl

from fairmark.core.errors import InputError, Message, Problem, count
from fairmark.core.limits import MAX_GRADE

SHOWN = 20  # lines of one kind that a check names
_AS_TREC_EVAL = "{} To read it as trec_eval would, add {like} trec_eval-9."
_MENDS = {
    "score": "Give every document a score, such as 0.9 or -12.5.",
    "rank": "Give ranks such as 1, 2 and 3.",
    "grade": "Give 0 for not relevant, 1 or more for relevant, and -1 for not judged.",
    "level": "Give 0 for not relevant, and higher levels to the documents that are preferred.",
}


@dataclass(frozen=True)
class LineFault:
    """One kind of fault, in some part of a file. Faults with the same `mend` are one kind."""

    level: Literal["error", "ambiguous", "warning"]
    mend: str
    examples: Sequence[tuple[int, str]]  # the first lines that have it, each with its cause
    lines: int = 1  # how many have it
    # A fault seen in the first rows is dropped unless the whole file has this pattern: see `checks.confirmed`.
    needs: str = ""


class NamedSource(Protocol):
    name: str
    unit: str  # line, row or record


class FaultLog:
    """Raises the first error, unless it is `thorough`: a reader then drops the line and goes on."""

    def __init__(self, source: NamedSource, *, thorough: bool) -> None:
        self._source, self._thorough = source, thorough
        self._faults: dict[str, LineFault] = {}

    def add(self, faults: Iterable[LineFault]) -> None:
        for fault in sorted(faults, key=lambda fault: fault.examples[0]):
            if fault.level == "error" and not self._thorough:
                raise InputError(self._cause(*fault.examples[0]), fault.mend)
            if known := self._faults.get(fault.mend):
                examples = sorted([*known.examples, *fault.examples])[:SHOWN]
                fault = replace(fault, examples=examples, lines=known.lines + fault.lines)
            self._faults[fault.mend] = fault

    def problems(self, patterns: Collection[str] = ()) -> list[Problem]:
        problems: list[Problem] = []
        for fault in sorted(self._faults.values(), key=lambda fault: fault.examples[0]):
            if fault.needs and fault.needs not in patterns:
                continue
            causes = [self._cause(*example) for example in fault.examples[: SHOWN if fault.level == "error" else 1]]
            if others := fault.lines - len(causes):
                causes[-1] += f" The same goes for {count(others, f'more {self._source.unit}')}."
            if fault.level == "ambiguous":
                problems += [Ambiguity("warning", cause, fault.mend) for cause in causes]
            else:
                problems += [Problem(fault.level, cause, fault.mend) for cause in causes]
        return problems

    def _cause(self, line: int, cause: str) -> str:
        return (
            f"{self._source.name}, {self._source.unit} {line}: {cause}." if line else f"{self._source.name}: {cause}."
        )


def quoted(text: object) -> str:
    shown = str(text)
    return f"'{shown}'" if len(shown) <= 80 else f"'{shown[:77]}...'"


class Ambiguity(Problem):
    """A warning for whoever has asked for trec_eval's reading, and an error for anyone else."""


def escalated(problems: Iterable[Problem], *, strict: bool) -> list[Problem]:
    """If `strict`, each ambiguity becomes an error."""
    return [
        replace(problem, level="error", mend=Message(_AS_TREC_EVAL, problem.mend))
        if strict and isinstance(problem, Ambiguity)
        else problem
        for problem in problems
    ]


@dataclass(frozen=True)
class CheckedRows:
    frame: pl.DataFrame  # topic, document, value and line; for groups' judgements also group, and subgroup
    faults: Sequence[LineFault]
    tags: Sequence[str] = ()  # some of those in it, ending with that of its last line


def checked(frame: pl.DataFrame, kind: str, faults: Sequence[LineFault] = ()) -> CheckedRows:
    """A score must be a number. `abc` and `nan` are refused, while `inf` and `-inf` are accepted. `0,9` is accepted if
    the first rows have decimal commas and no decimal point.

    A grade must be a whole number. `1.0` is read as 1, and `0.9` is refused.
    """
    # The column `kind` becomes `value`, of which higher is better. Rows where it is unusable become faults.
    given, tags = frame[kind], _tags(frame)
    numbers = given.cast(pl.Float64, strict=False).to_numpy()
    usable = ~np.isnan(numbers)
    if kind == "grade":
        usable = (np.abs(numbers) <= MAX_GRADE) & (numbers == np.rint(numbers))
    rows = frame.drop(kind, "tag", strict=False).with_columns(value=-numbers if kind == "rank" else numbers)
    if usable.all():
        return CheckedRows(rows, faults, tags)
    wrong = frame.filter(~usable)
    examples = [
        (line, f"the {kind} of {document} in topic {topic} is {_why(value, kind)}")
        for line, topic, document, value in wrong["line", "topic", "document", kind].head(SHOWN).rows()
    ]
    return CheckedRows(rows.filter(usable), [*faults, LineFault("error", _MENDS[kind], examples, len(wrong))], tags)


def _tags(frame: pl.DataFrame) -> list[str]:
    """Runs that were joined have long stretches of each, so a sample shows them."""
    if "tag" not in frame.columns or frame.is_empty():
        return []
    sample = frame["tag"].gather_every(len(frame) // 1000 + 1)
    return [*sample.unique(maintain_order=True).head(3), frame["tag"][-1]]


def _why(value: object, kind: str) -> str:
    if value is None or value == "":
        return "empty"
    if re.fullmatch(r"[+-]?\d*,\d+(e[+-]?\d+)?", str(value), re.IGNORECASE):
        return f"{quoted(value)}, with a decimal comma in place of a point"
    wanted = f"a whole number within ±{MAX_GRADE:,}" if kind == "grade" else "a number"
    return f"{quoted(value).replace('NaN', 'nan')}, which is not {wanted}"
