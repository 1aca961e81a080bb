"""What all of the API's functions do with their arguments, and with what they met."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fairmark.core.errors import InputError, InputWarning, Problem
from fairmark.core.parallel import Progress, Workers, default_jobs
from fairmark.core.task import Listing
from fairmark.formats.listings import read_listing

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
    if not (path is None or is_path(path)):
        raise InputError(f"{kind}s is a {type(path).__name__}, and not a path.", f"Give a file with one {kind} a row.")
    return None if path is None else read_listing(Path(path), kind)


def make_workers(jobs: int | None, progress: Progress | None, scheduler: PathLike | None = None) -> Workers:
    """A cluster is tried at once, so that a wrong address costs no work."""
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs cannot be {jobs}.", "Give 1 or more, or leave it out to use the cores there are.")
    if scheduler is None:
        return Workers(jobs or default_jobs(), progress)
    from fairmark.core.cluster import connected

    if not is_path(scheduler):
        cause = f"scheduler is a {type(scheduler).__name__}, and not an address."
        raise InputError(cause, "Give cluster.scheduler_address, or client.scheduler.address.")
    with connected(address := os.fspath(scheduler)):
        return Workers(jobs or default_jobs(), progress, address)


def warn(problems: Iterable[Problem], *, depth: int = 1) -> None:
    """`depth` counts our own calls between the user's line and this one."""
    for problem in problems:
        warnings.warn(InputWarning(problem), stacklevel=depth + 2)
