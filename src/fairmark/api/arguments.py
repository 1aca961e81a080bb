"""What all of the API's functions do with their arguments, and with what they met."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from fairmark.core.errors import InputWarning, Problem
from fairmark.core.task import Listing
from fairmark.formats.listings import read_listing

PathLike = str | os.PathLike[str]


def texts(given: str | Iterable[str] | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(given)


def listing(path: PathLike | None, kind: str) -> Listing | None:
    return None if path is None else read_listing(Path(path), kind)


def warn(problems: Iterable[Problem], *, depth: int = 1) -> None:
    """`depth` counts our own calls between the user's line and this one."""
    for problem in problems:
        warnings.warn(InputWarning(problem), stacklevel=depth + 2)
