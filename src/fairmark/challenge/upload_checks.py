"""Checks of an upload beyond the task's: what a zip may hold, and cases that are left out by mistake.

A case may be misnamed, in a format that is not read, or in another folder. It would count as missing and cost the
team's quota, so the upload is rejected instead. A case that is simply left out is no mistake.
"""

from __future__ import annotations

import re
import stat
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairmark.core.errors import Problem, some, with_nearest
from fairmark.core.names import look_alikes, paired
from fairmark.core.suggestions import words_and_numbers
from fairmark.io.amounts import spell_size
from fairmark.io.sources import File, is_single, list_files
from fairmark.tasks.base import Coverage

_OUTSIDE = re.compile(r"^([/\\]|[a-z]:)|(^|[/\\])\.\.([/\\]|$)", re.IGNORECASE)
_OTHER_ARCHIVE = re.compile(r"\.(tar(\.\w+)?|tgz|7z|rar)$", re.IGNORECASE)
_EXTENSIONS = re.compile(r"(\.[a-z][a-z0-9]*)+$", re.IGNORECASE)
_ARRAYS = re.compile(r"\.(np[yz]|pkl|pickle|pth?|h5|hdf5|mat|parquet|feather|safetensors|zip)$", re.IGNORECASE)
_MOST_COMPARED = 10_000  # unknown names


def archive_problems(path: Path, most_unpacked: int) -> Iterator[Problem]:
    """A zip is read in place, and never unpacked to disk for scoring.

    It is rejected if it contains a link, a path that leads outside the zip, or one name twice.
    """
    if _OTHER_ARCHIVE.search(path.name):
        yield Problem("error", f"{path} is an archive, but not a zip.", "Pack the files as a zip.")
    if is_single(path):
        return
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        yield Problem("error", f"{path} cannot be read as a zip ({error}).", "Pack it again.")
        return
    names: dict[str, zipfile.ZipInfo] = {}
    faults = {
        ("has a path that leads outside the zip", "Pack the files from within their folder."): (
            member for member in members if _OUTSIDE.search(member.filename)
        ),
        ("holds a link or a device", "Pack the files themselves."): (
            member
            for member in members
            if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR)
        ),
        # The other methods unpack a block whole, whatever size the zip states.
        ("uses an unsupported compression method", "Use Deflate, which is the usual one."): (
            member for member in members if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        ),
        ("holds one name twice", "Pack it again."): (
            member for member in members if not member.is_dir() and names.setdefault(member.filename, member) != member
        ),
    }
    for (cause, mend), faulty in faults.items():
        if found := [member.filename for member in faulty]:
            yield Problem("error", f"{path} {cause}: {some(found, 3)}.", mend)
    if (size := sum(member.file_size for member in members)) > most_unpacked:
        cause = f"{path} unpacks to {spell_size(size)}, and the limit is {spell_size(most_unpacked)}."
        yield Problem("error", cause, "Leave out what is not scored, and save volumes compressed, as .nii.gz.")


def misnamed_cases(upload: Path, coverage: Coverage, noun: str) -> Iterator[Problem]:
    """An upload is rejected if it lacks a case and also has a name that no case has, such as `ct_4.nii.gz` for `ct_04`.

    A retrieval run or a table of marks need not name a case in which it found nothing. There, an unknown name is
    rejected only if it resembles one that is left out, such as `03` for `3`. In a detection phase without a list of
    cases, names are not compared, because that would reveal which scans have lesions.
    """
    unanswered, unknown = coverage.unanswered, list(coverage.unknown[:_MOST_COMPARED])
    if not (unanswered and unknown):
        return
    mend = f"Name each {noun} as the challenge does, or remove what is not meant to be scored."
    if not coverage.may_omit:
        cause = f"{upload} lacks {some(unanswered)}, and has names that no {noun} has: "
        yield Problem("error", f"{cause}{with_nearest(unknown, unanswered, 5)}.", mend)
    elif twins := look_alikes(unknown, unanswered):
        yield Problem("error", f"{upload} seems to have a misnamed {noun}: it has {paired(twins)}.", mend)


def unread_answers(upload: Path, coverage: Coverage, noun: str) -> Iterator[Problem]:
    """An upload is rejected if a case's only file is in an unreadable format, or in a folder that is not read.

    Examples are `ct_04.npz` and `old/ct_04.nii.gz`. Extra files next to a readable prediction, such as `ct_05.npz` next
    to `ct_05.nii.gz`, are ignored.
    """
    by_spelling = {words_and_numbers(_stem(case.rpartition("/")[2])): case for case in coverage.unanswered}

    def case_of(file: File) -> str | None:
        names = map(words_and_numbers, [_stem(file.name), *file.parts[:-1]])
        return next((by_spelling[name] for name in names if name in by_spelling), None)

    def is_answer(file: File) -> bool:
        """Where a form may omit cases, a picture or a log of one that is omitted is no answer."""
        is_array, is_named = bool(_ARRAYS.search(file.name)), case_of(file) is not None
        if coverage.may_omit:
            return is_array and is_named
        return is_named or (is_array and bool(coverage.unanswered or coverage.hides_cases))

    unreadable = [*filter(is_answer, _without_companions(upload, coverage.unreadable)), *coverage.lost]
    for file in dict.fromkeys(unreadable):
        lacking = f", so the {noun} {case} has no prediction" if (case := case_of(file)) else ""
        mend = f"Save it as {coverage.formats}, or remove it if it is not meant to be scored."
        yield Problem("error", f"{file} is in a format that cannot be read{lacking}.", mend)
    for file in coverage.misplaced:
        if case := case_of(file):
            cause = f"{file} is not read, as its folder or format differs from the other files'."
            cause += f" So the {noun} {case} has no prediction."
            yield Problem(
                "error", cause, "Use the same layout for all files, or remove it if it is not meant to be scored."
            )


def _without_companions(upload: Path, unreadable: Sequence[File]) -> list[File]:
    """nnU-Net saves ct_04.npz and ct_04.pkl beside ct_04.nii.gz, and a header has its voxels beside it."""
    names = set(map(str, unreadable))
    readable = {_place(file) for file in list_files(upload) if str(file) not in names}
    return [file for file in unreadable if _place(file) not in readable]


def _place(file: File) -> tuple[str, ...]:
    return *file.parts[:-1], _stem(file.name)


def _stem(name: str) -> str:
    return _EXTENSIONS.sub("", name)
