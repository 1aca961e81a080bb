"""What a phase's scores depend on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from fairmark.challenge.judging.qrels import merged, read_grades, write_grades
from fairmark.challenge.spec import Scoring
from fairmark.formats.experiments import key_of
from fairmark.server import disk, material, store

NOT_SCORED_BY = ("tie", "cutoff", "images")


def edition_of(scoring: Scoring, setting: str) -> str:
    """Of a scoring whose files are keys of the store, and so stand for their content."""
    deciding = replace(
        scoring,
        files={role: key for role, key in scoring.files.items() if role not in NOT_SCORED_BY},
        ranking={name: rule for name, rule in scoring.ranking.items() if name not in NOT_SCORED_BY},
        whole=False,
    )
    return key_of(asdict(deciding), setting)


def judged_truth(judged: str, given: str, listed: Sequence[str]) -> str:
    """The key of the qrels that those two files make. The second may be empty."""
    with disk.scratch() as folder:
        grades = merged(read_grades(store.path(judged)), store.path(given) if given else None, listed)
        return material.copy(write_grades(folder / "qrels.txt", grades))
