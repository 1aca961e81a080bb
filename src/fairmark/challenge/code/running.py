"""Running a program over some inputs, once for all or once a case. A site and `challenge try` both do it here."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fairmark.challenge.code.inputs import by_case, input_files, lay_out, owner
from fairmark.core.errors import count
from fairmark.formats.sources import File, list_files
from fairmark.sandbox.terms import Ending, Limits, Meanwhile, Runner

_BLOCK = 4096  # bytes that even an empty file takes


def run_all(
    run: Runner, inputs: Path, cases: Sequence[str] | None, out: Path, limits: Limits, meanwhile: Meanwhile
) -> Iterator[tuple[str, Ending]]:
    """Each run's case and its end. Without `cases` there is one run, whose case is "".

    `out` is made, and gets what is to be scored. A case's run that fails leaves nothing. One for all cases leaves what
    it had written by then, so that the cases that it has done count.
    """
    out.mkdir()
    with TemporaryDirectory(dir=out.parent) as name:
        scratch, seconds, size = Path(name), 0.0, 0
        files = lay_out(_patiently(input_files(inputs), meanwhile), scratch / "all")
        known = set(cases or ())
        for case, own in (by_case(files, cases, inputs) if cases else {"": files}).items():
            if seconds >= limits.total_time:
                yield case, Ending("total_time")
                continue
            given, written = scratch / ("one" if case else "all"), scratch / "written"
            if case:
                lay_out(_patiently(own, meanwhile), given)
            left = replace(limits, time=min(limits.time, limits.total_time - seconds), output=limits.output - size)
            ending = run(given, written, left, meanwhile)
            if ending.status == "time" and left.time < limits.time:
                ending = replace(ending, status="total_time")
            if written.exists() and (ending.status == "ok" or not case):
                made = list_files(written)
                added = sum(max(file.size, _BLOCK) for file in made)  # before they are moved
                if _take(made, case, known, out):
                    size = min(limits.output, size + added)
                else:
                    ending = replace(ending, status="unusable")
            seconds += ending.seconds
            for folder in (given, written):
                shutil.rmtree(folder, ignore_errors=True)
            yield case, ending


def _patiently(files: Iterable[File], meanwhile: Meanwhile) -> Iterator[File]:
    for file in files:
        meanwhile()
        yield file


def _take(files: Sequence[File], case: str, cases: set[str], out: Path) -> bool:
    """What is not named after its case goes into a folder that is, so that no run can replace another's file."""
    goals = [
        out.joinpath(*file.parts) if not case or owner(file.parts, cases) == case else out.joinpath(case, *file.parts)
        for file in files
    ]
    folders = {parent for goal in goals for parent in goal.parents}
    if len(set(goals)) < len(goals) or not folders.isdisjoint(goals) or any(own.is_file() for own in folders):
        return False
    if any(goal.exists() for goal in goals):
        return False
    for file, goal in zip(files, goals, strict=True):
        goal.parent.mkdir(parents=True, exist_ok=True)
        file.path.rename(goal)
    return True


def tally(statuses: Iterable[str], limits: Limits) -> list[str]:
    """How the runs ended, as sentences that name no case."""
    counts = Counter(statuses)
    if counts.total() == 1:
        return [f"The run {limits.told(*counts)}."]
    return [
        f"{count(number, 'run')} of {counts.total():,} {limits.told(status, several=number > 1)}."
        for status, number in sorted(counts.items(), key=lambda own: (own[0] != "ok", own[0]))
    ]
