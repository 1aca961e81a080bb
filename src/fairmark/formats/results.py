"""The result folder of `--out`."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from fairmark import __version__
from fairmark.core.errors import InputError
from fairmark.core.scores import Scores
from fairmark.core.summary import summarise
from fairmark.core.task import Job
from fairmark.formats.tables import write_csv

FORMAT = "fairmark-result"
FORMAT_VERSION = 1
# All that a result may hold. A new result replaces these, and leaves alone whatever else the user keeps there.
_OWN = ("scores.csv", "summary.csv", "ranking.csv", "report.html", "evidence", "run.json")
_STAGING = ".fairmark-unfinished-"


def check_destination(folder: Path) -> None:
    """Refuse, before any work is done, a place that is not new, empty or an earlier result."""
    try:
        home = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        if not home.is_dir():
            raise InputError(f"--out {folder}: {home} is a file.", "Name a new or empty folder.")
        if not os.access(home, os.W_OK):
            raise InputError(f"--out {folder}: {home} may not be written to.", "Name another folder.")
        if (
            home == folder
            and any(not path.name.startswith(".") for path in folder.iterdir())
            and not _is_result(folder)
        ):
            raise InputError(
                f"--out {folder} holds files and is not an earlier result, so nothing was written.",
                "Name a new or empty folder.",
            )
    except OSError as error:
        raise InputError(f"--out {folder} cannot be used ({error.strerror}).", "Name another folder.") from None


def _is_result(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / "run.json").read_bytes())["format"] == FORMAT)
    except (OSError, ValueError, KeyError, TypeError):
        return False


def write_result(folder: Path, scores: Scores, job: Job, options: Mapping[str, object]) -> None:
    """Write every file aside, then move them into place, so that an interruption leaves the old result or the new."""
    check_destination(folder)
    record = _record(scores, job, options)
    is_new = not folder.exists()
    staging = (folder.parent if is_new else folder) / f"{_STAGING}{os.urandom(6).hex()}"
    try:
        staging.mkdir(parents=True)
        _write_files(staging, scores, record)
        if is_new:
            staging.rename(folder)
        else:
            _replace(staging, folder)
    except OSError as error:
        raise InputError(
            f"--out {folder} cannot be written ({error.strerror}).", "Make room, or name another folder."
        ) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _create(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def _write_files(folder: Path, scores: Scores, record: dict[str, object]) -> None:
    with _create(folder / "scores.csv") as stream:
        write_csv(stream, scores.columns(), scores.rows())
    with _create(folder / "summary.csv") as stream:
        columns = scores.summary_columns()
        write_csv(stream, columns, ([row[name] for name in columns] for row in summarise(scores)))
    for name, table in scores.evidence.items():
        (folder / "evidence").mkdir(exist_ok=True)
        with _create(folder / "evidence" / f"{name}.csv") as stream:
            write_csv(stream, table.columns, table.iter_rows())
    with _create(folder / "run.json") as stream:
        stream.write(json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def _replace(staging: Path, folder: Path) -> None:
    """The folder itself stays, as it may be a mount point or someone's working directory."""
    fresh = {path.name for path in staging.iterdir()}

    def move() -> None:
        for name in _OWN:
            new, old = staging / name, folder / name
            if name in fresh and not new.exists():
                continue
            if old.is_dir() or (name not in fresh and old.exists()):
                old.rename(staging / f"old-{name}")
            if name in fresh:
                new.replace(old)

    try:
        move()
    except KeyboardInterrupt:
        move()  # finishing takes microseconds, and stopping would mix two results
        raise


def _record(scores: Scores, job: Job, options: Mapping[str, object]) -> dict[str, object]:
    def name(given: object) -> str | None:
        return given.as_posix() if isinstance(given, Path) else None  # data in memory has none

    lists = {"cases": job.cases and job.cases.source, "algorithms": job.algorithms and job.algorithms.source}
    inputs = dict.fromkeys([*(Path(source) for source in lists.values() if source), *scores.inputs])
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "fairmark_version": __version__,
        "task": scores.task,
        "truth": name(job.truth),
        "submissions": {s.name: [name(part) for part in s.parts.values()] for s in job.submissions},
        "options": {**options, **lists, "by": scores.by, "partial": job.partial},
        "seed": None,  # scoring draws no random numbers
        "metrics": [metric.describe() for metric in scores.metrics],
        "strata": list(scores.strata),
        "inputs": [{"name": path.as_posix(), "sha256": _hash(path)} for path in inputs],
        "problems": [asdict(problem) for problem in scores.problems],
    }


def _hash(path: Path) -> str | None:
    if not path.is_file() or not os.access(path, os.R_OK):
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
