"""What the public functions do with their arguments, and with the problems that they meet."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fairmark.core.errors import InputError, InputWarning, Problem
from fairmark.core.inputs import Listing

PathLike = str | os.PathLike[str]


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def as_path(given: Any) -> Any:
    """Data in memory stays as it is."""
    return Path(given) if is_path(given) else given


def texts(given: str | Iterable[str] | None) -> list[str]:
    """Objects stand for their text, as ir_measures' nDCG@10 does."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [] if given is None else list(map(str, given)) if several else [str(given)]


def listing(path: PathLike | None, kind: str) -> Listing | None:
    if path is None:
        return None
    if not is_path(path):
        raise InputError(
            f"{kind}s is a {type(path).__name__}, and not a path.", f"Give a file with one {kind} per row."
        )
    from fairmark.io.listings import read_listing  # a run without lists loads no reader of tables

    return read_listing(Path(path), kind)


def warn(problems: Iterable[Problem]) -> None:
    """Each warning points at the user's own line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("fairmark."):
        frame, level = frame.f_back, level + 1
    for problem in problems:
        warnings.warn(InputWarning(problem), stacklevel=level)


def is_frame(given: object) -> bool:
    """Of Polars or pandas. Neither is imported, as that takes time."""
    return hasattr(given, "collect_schema") or (hasattr(given, "iloc") and hasattr(given, "columns"))
