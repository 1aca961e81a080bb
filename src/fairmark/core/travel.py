"""What other code must say of itself, for work to be the same on a cluster's worker as here."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

LOADERS: dict[int, tuple[object, Callable[[], object]]] = {}
FORGETTERS: list[
    Callable[[], object]
] = []  # a worker calls each before new work, as it may have done other work before
WATCHERS: list[Callable[[Path], object]] = []


def travels_as(thing: object, load: Callable[[], object]) -> None:
    """For a user's code, which a worker cannot import by name, or may have imported before it was edited."""
    LOADERS[id(thing)] = thing, load


def sought(path: Path) -> Path:
    """For a file whose name is learned from another, and so could not be listed beforehand."""
    for watch in WATCHERS:
        watch(path)
    return path


class Made(Generic[Value]):
    """A value that does not travel: each process that needs it makes its own."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make = make

    @cached_property
    def value(self) -> Value:
        return self._make()

    def __reduce__(self) -> tuple[Any, ...]:
        return Made, (self._make,)
