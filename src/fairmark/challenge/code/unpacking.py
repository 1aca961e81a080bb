"""From an uploaded entry to a program, or to its rejection."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from fairmark.challenge.archives import archive_problems
from fairmark.challenge.feedback import Feedback
from fairmark.challenge.spec import Scoring
from fairmark.core.errors import InputError, Problem, about
from fairmark.formats.programs.bundle import is_bundle
from fairmark.sandbox.programs import unpack


def unpacked(scoring: Scoring, upload: Path, base: str, folder: Path, room: int) -> dict[str, Any]:
    problems = list(archive_problems(upload, room)) if is_bundle(upload) else []
    try:
        if not problems:
            return {"accepted": True, "program": asdict(unpack(upload, base, folder, room))}
    except InputError as error:
        problems.append(Problem.of(error))
    return {"accepted": False, "feedback": Feedback(scoring, upload, has_options=True).of(about("entry", problems))}
