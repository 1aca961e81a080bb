"""Naming the runs that a caller passes, in any of the accepted forms."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from fairmark.core.errors import InputError, some
from fairmark.core.inputs import Submission
from fairmark.io.arguments import is_path
from fairmark.io.submissions import find_parts, name_submissions
from fairmark.tasks.retrieval.reading.memory import holds_several
from fairmark.tasks.retrieval.reading.source import check_one_pipe


def named_runs(runs: Any, qrels: Any = None) -> list[Submission]:
    """A run is named after its file, unless you write `NAME=PATH`.

    If you repeat a name for files with different topics, they form one run, with `fold` as a stratum. If those files
    have the same topics, they are training runs of one system.
    """
    named = _named(list(runs) if isinstance(runs, Iterator) else runs)
    if len({run.name for run in named}) < len(named):
        raise InputError(
            f"Two runs have the same name, among {some(run.name for run in named)}.", "Give each a different name."
        )
    check_one_pipe([qrels, *(part for run in named for part in run.parts.values())])
    return [
        replace(run, name="stdin" if run.name == "-" else run.name.encode(errors="backslashreplace").decode())
        for run in named
    ]


def _named(runs: Any) -> list[Submission]:
    if is_path(runs):
        return name_submissions([runs])
    if isinstance(runs, Mapping) and (holds_several(runs) or any(map(_are_files, runs.values()))):
        return [_one(str(name), run) for name, run in runs.items()]
    if isinstance(runs, list | tuple | set) and not any(map(_is_record, list(runs)[:1])):
        if not runs:
            raise InputError("No run is given.", "Check the path or the pattern.")
        if all(map(is_path, runs)):
            return name_submissions(sorted(runs) if isinstance(runs, set) else runs)
        return [_one(f"run{number}", run) for number, run in enumerate(runs, 1)]
    return [_one("run", runs)]


def _one(name: str, run: Any) -> Submission:
    if is_path(run) or _are_files(run):
        return find_parts(name, [run] if is_path(run) else run)
    return Submission(name, {"": run})


def _are_files(given: Any) -> bool:
    """Whether it is a list of paths, and not of one topic's document ids."""
    if not isinstance(given, list | tuple) or not given:
        return False
    return all(isinstance(one, os.PathLike) for one in given)


def _is_record(given: Any) -> bool:
    if isinstance(given, Mapping):
        return any(isinstance(value, str | int | float) for value in given.values())
    return isinstance(given, tuple)
