"""From what was met in each case to the problems that the user is told of."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from fairmark.core.errors import Lack, Problem, count, some
from fairmark.formats.volumes.volume import Note
from fairmark.tasks.segmentation.reading import Reading, ShadesError
from fairmark.tasks.segmentation.structures import reading_order


def reading_problems(
    readings: Mapping[str, Reading], algorithm: str | None = None, *, all_binary: bool = True
) -> Iterator[Problem]:
    """Each error by case, and each note once. Without an algorithm, the readings are the truth's."""
    noted: dict[Note, list[str]] = {}
    for case, reading in readings.items():
        for error in reading.errors:
            revealing = isinstance(error, ShadesError) and not all_binary
            yield Problem("invalid" if algorithm else "error", error.cause, error.mend, algorithm, case, revealing)
        for note, file in reading.notes:
            noted.setdefault(note, []).append(file)
    for note, files in noted.items():
        yield Problem("warning", f"{some(files, 3)}: {note.cause}", note.mend, algorithm, revealing=note.revealing)


def missing_cases(algorithm: str, cases: Sequence[str]) -> Iterator[Problem]:
    if cases:
        cause = f"{algorithm} lacks {count(len(cases), 'case')}: {some(cases, 20)}."
        yield Lack("warning", cause, "A missing case scores worst; --cases chooses which are scored.", algorithm)


def unknown_structures(algorithm: str, given: Collection[str], targets: Sequence[str]) -> Iterator[Problem]:
    unknown = sorted(set(given) - set(targets), key=reading_order)
    if not unknown:
        return
    mend = "To count one as spurious, name it in --labels."
    if {"1", "255"} == {*unknown, *targets}:
        mend = "If 1 and 255 are the same mask, pass --labels with a .toml file that says: mask = [1, 255]"
    kind = "label" if all(name.isdigit() for name in unknown) else "structure"
    cause = f"{algorithm} has {count(len(unknown), kind)} that the truth never has, left unscored: {some(unknown, 10)}."
    yield Problem("warning", cause, mend, algorithm)
