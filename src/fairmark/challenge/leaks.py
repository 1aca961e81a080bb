"""Slips by which an organiser would hand out the hidden truth."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable
from pathlib import Path

from zlib_ng import zlib_ng

from fairmark.challenge.code.inputs import FOR_ALL, is_picture, lies_in
from fairmark.challenge.spec import Challenge, Code, Phase
from fairmark.core.errors import InputError
from fairmark.core.scores import Scores
from fairmark.formats.sources import File, list_files
from fairmark.sandbox.programs import check_hidden

_TRIVIAL = 0.5  # an empty mask may have its twin in the training data, but not this share of the truth's files


def check_downloads(challenge: Challenge) -> None:
    offered = {"training": challenge.training, "the agreement's form": challenge.agreement.form}
    offered |= {f"the inputs of {own.name}": own.inputs for own in challenge.phases if own.kind == "results"}
    if code := challenge.code:  # its log is shown, and so could hold all of it
        offered["the example"] = Path(code.example)
    downloads = {name: _files(path) for name, path in offered.items() if path}
    given = {
        f"the inputs of {own.name}": _files(own.inputs) for own in challenge.phases if own.inputs and own.kind == "code"
    }
    for phase in (phase for phase in challenge.phases if not phase.public_truth):
        hidden = list_files(truth) if (truth := phase.scoring.path("truth")) else []
        for name, files in (downloads | given).items():
            if twin := _shared(hidden, files):
                raise InputError(
                    f"{challenge.source.name}: the truth of the phase {phase.name} lies in {name}, as {twin}.",
                    "Entrants or their programs would get it. Move it out, or say public_truth = true in that phase.",
                )
        if code and phase.kind == "code" and phase.inputs:
            _check_example(challenge.source, code, phase, hidden, downloads["the example"])


def _check_example(source: Path, code: Code, phase: Phase, truth: list[File], example: list[File]) -> None:
    assert phase.inputs
    own = [file for file in example if not lies_in(file, FOR_ALL)]
    scans = [file for file in list_files(phase.inputs) if not lies_in(file, FOR_ALL)]
    if twin := _shared(list(filter(is_picture, own)) or own, scans):
        cause = f"{source.name}: the example is among the hidden inputs of the phase {phase.name}, as {twin}."
        raise InputError(cause, "Its log is shown to entrants, so take a training case.")
    check_hidden(code.base, [phase.inputs, *{file.path for file in truth}])


def terms_on_offer(challenge: Challenge, withheld: list[File]) -> File | None:
    """A file that an image-only phase withholds, and that entrants can download all the same."""
    paths = [own.inputs for own in challenge.phases if own.kind == "results" and not own.image_only]
    return _shared(withheld, [file for path in (challenge.training, *paths) if path for file in _files(path)])


def _files(path: Path) -> list[File]:
    """Also those of the zips among them."""
    files = list_files(path)
    zips = [file.path for file in files if not file.archive and file.name.casefold().endswith(".zip")]
    return files + [member for own in zips if zipfile.is_zipfile(own) for member in list_files(own)]


def _shared(hidden: list[File], offered: list[File]) -> File | None:
    places, sizes = {file.path.resolve() for file in hidden}, {file.size for file in hidden}
    if same := next((file for file in offered if file.path.resolve() in places), None):
        return same
    marks = {_mark(file): file for file in offered if file.size in sizes}
    twins = [marks[mark] for mark in map(_mark, hidden if marks else ()) if mark in marks]
    return twins[0] if len(twins) > _TRIVIAL * len(hidden) else None


def _mark(file: File) -> tuple[int, int]:
    if file.archive:
        return file.size, file.archive.getinfo(file.member).CRC
    checksum = 0
    with file.open() as stream:
        while chunk := stream.read(2**20):
            checksum = zlib_ng.crc32(chunk, checksum)
    return file.size, checksum


def check_names(scores: Scores) -> None:
    """Entrants learn the images' names, so `cat/001.jpg` would tell them its word."""
    if scores.task != "annotation":
        return
    pairs: Iterable[tuple[str, str]] = scores.evidence["words"].filter("truth")["case", "word"].iter_rows()
    telling = {case: word for case, word in pairs if _names(case, word)}
    if len(telling) > _TRIVIAL * len(scores.cases) and len(set(telling.values())) > 1:
        raise InputError(
            f"the images' names tell their words, as {next(iter(telling))} does, and entrants must know the names.",
            "Give the images neutral names, and the truth as a table. Or say public_truth = true.",
        )


def _names(case: str, word: str) -> bool:
    *folders, name = case.split("/")
    return word in folders or (len(word) > 2 and not word.isdigit() and word.casefold() in name.casefold())
