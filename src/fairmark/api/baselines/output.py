"""What the medical baselines give back."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral

import polars as pl

from fairmark.core.errors import InputError, Problem, count
from fairmark.io.arguments import warn


class BaselineOutput:
    """The result of running a baseline.

    Attributes:
        problems: Warnings raised during the run.
    """

    def __init__(self, table: pl.DataFrame, problems: Iterable[Problem]) -> None:
        self._table, self.problems = table, tuple(dict.fromkeys(problems))

    def table(self) -> pl.DataFrame:
        """Return what the baseline found or wrote. The baseline's function lists the columns."""
        return self._table

    def __repr__(self) -> str:
        return repr(self._table)


def output(table: pl.DataFrame, problems: Iterable[Problem]) -> BaselineOutput:
    found = BaselineOutput(table, problems)
    warn(found.problems)
    return found


def nothing_done(what: str, problems: Iterable[Problem]) -> InputError:
    first, *others = (problem for problem in problems if problem.level == "invalid")
    return InputError(
        f"{what} {first.cause}" + f" {count(len(others), 'other')} failed too." * bool(others), first.mend
    )


def check_whole(option: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{option} cannot be {value}.", f"Give a whole number of {least:,} or more.")


def check_seed(seed: int) -> None:
    check_whole("--seed", seed, 0)
    if seed >= 2**32:
        raise InputError(f"--seed cannot be {seed}.", f"Give one below {2**32:,}.")
