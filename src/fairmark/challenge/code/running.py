"""Unpacking a program, and running it once for all cases or once for each. Sites and `challenge try` share this."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairmark.challenge.code.inputs import by_case, input_files, lay_out, owner
from fairmark.challenge.feedback import Feedback
from fairmark.challenge.spec import Scoring
from fairmark.challenge.upload_checks import archive_problems
from fairmark.core.errors import InputError, Problem, about, as_safe, count
from fairmark.io.sources import File, list_files
from fairmark.sandbox.archives.bundle import is_bundle
from fairmark.sandbox.base import Heartbeat, RunLimits, Runner, RunOutcome
from fairmark.sandbox.programs import unpack

_BLOCK = 4096  # bytes that even an empty file takes


def run_all(
    run: Runner, inputs: Path, cases: Sequence[str] | None, out: Path, limits: RunLimits, heartbeat: Heartbeat
) -> Iterator[tuple[str, RunOutcome]]:
    """Each run's case and outcome. Without `cases` there is one run, whose case is "".

    `out` is made, and gets what is to be scored. A case's run that fails leaves nothing. One for all cases leaves what
    it had written by then, so that the cases that it has done count.
    """
    out.mkdir()
    with TemporaryDirectory(dir=out.parent) as name:
        scratch, seconds, size = Path(name), 0.0, 0
        files = lay_out(_with_heartbeat(input_files(inputs), heartbeat), scratch / "all")
        known = set(cases or ())
        for case, case_files in (by_case(files, cases, inputs) if cases else {"": files}).items():
            if seconds >= limits.total_time:
                yield case, RunOutcome("total_time")
                continue
            given, written = scratch / ("one" if case else "all"), scratch / "written"
            if case:
                lay_out(_with_heartbeat(case_files, heartbeat), given)
            left = replace(limits, time=min(limits.time, limits.total_time - seconds), output=limits.output - size)
            ending = run(given, written, left, heartbeat)
            if ending.status == "time" and left.time < limits.time:
                ending = replace(ending, status="total_time")
            if written.exists() and (ending.status == "ok" or not case):
                made = list_files(written)
                added = sum(max(file.size, _BLOCK) for file in made)  # before they are moved
                if take_output(made, case, known, out):
                    size = min(limits.output, size + added)
                else:
                    ending = replace(ending, status="unusable")
            seconds += ending.seconds
            for folder in (given, written):
                shutil.rmtree(folder, ignore_errors=True)
            yield case, ending


def _with_heartbeat(files: Iterable[File], heartbeat: Heartbeat) -> Iterator[File]:
    for file in files:
        heartbeat()
        yield file


def take_output(files: Sequence[File], case: str, cases: set[str], out: Path) -> bool:
    """If a run for one case writes a file under another name, that file goes into a folder named after the case.

    So no run can replace the output of another. The file counts as part of that case's prediction, so keep other
    volumes and tables in `/tmp`. If they conflict with a label map that has the name of the case, only that label map
    is scored.
    """
    goals = [
        out.joinpath(*file.parts) if not case or owner(file.parts, cases) == case else out.joinpath(case, *file.parts)
        for file in files
    ]
    folders = {parent for goal in goals for parent in goal.parents}
    if len(set(goals)) < len(goals) or not folders.isdisjoint(goals) or any(folder.is_file() for folder in folders):
        return False
    if any(goal.exists() for goal in goals):
        return False
    for file, goal in zip(files, goals, strict=True):
        goal.parent.mkdir(parents=True, exist_ok=True)
        file.path.rename(goal)
    return True


def tally(statuses: Iterable[str], limits: RunLimits) -> list[str]:
    """How the runs ended, as sentences that name no case."""
    counts = Counter(statuses)
    if counts.total() == 1:
        return [f"The run {limits.describe(*counts)}."]
    return [
        f"{count(number, 'run')} of {counts.total():,} {limits.describe(status, several=number > 1)}."
        for status, number in sorted(counts.items(), key=lambda pair: (pair[0] != "ok", pair[0]))
    ]


def unpack_entry(scoring: Scoring, upload: Path, base: str, out: Path, room: int) -> dict[str, Any]:
    """The program that an upload holds, or the reasons for rejecting it."""
    problems = list(archive_problems(upload, room)) if is_bundle(upload) else []
    try:
        if not problems:
            return {"accepted": True, "program": asdict(unpack(upload, base, out, room))}
    except InputError as error:
        problems.append(Problem.of(error))
    return {"accepted": False, "feedback": Feedback(scoring, upload).of(about("entry", as_safe(problems)))}
