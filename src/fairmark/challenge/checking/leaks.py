"""A challenge is refused if entrants could download its hidden data by mistake.

The ground truth must not be in the training data, the example or the inputs of any phase, unless `public_truth` is set.
The hidden inputs of a code phase must not be in any download, unless `public_inputs` or `public_truth` is set.

Files are compared by content, whatever their names. A copy of one scan or mask is enough, unless it is blank. For
tables and notes, over half of the files must have copies. A volume or picture is also recognised in another format or
number type, and inside zips nested up to three deep. Inside a tar, only identical bytes are recognised. A copy that was
cropped, rotated, resampled or compressed with loss is not recognised.
"""

from __future__ import annotations

import hashlib
import shutil
import tarfile
import weakref
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from fairmark.challenge.code.inputs import FOR_ALL, input_files, is_picture, lies_in, owner
from fairmark.challenge.spec import Challenge, Phase
from fairmark.core.errors import InputError
from fairmark.io.images import is_image
from fairmark.io.images.decoders import decode, size_of
from fairmark.io.sources import File, damage_as_input_error, list_files
from fairmark.io.volumes import open_volume, volume_stem
from fairmark.sandbox.programs import check_hidden

_TRIVIAL = 0.5  # a note or an empty mask may have its twin in the training data, but not this share of the files
_TEXTS = (".txt", ".md", ".csv", ".tsv", ".json", ".xml", ".yaml", ".yml", ".toml")  # of a case, yet often alike
_HEADERS = (".mhd", ".nhdr", ".hdr", ".hdr.gz")  # different scans may have the same one
_TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DEEPEST = 3  # zips inside one another
_BLOCK = 2**19  # voxels, after each of which a comparison may end

_Checksum = tuple[int, int]  # the size, and the CRC that a zip has ready
_Shape = tuple[int, ...]


class Downloads:
    """What a challenge gives to its entrants."""

    def __init__(self, challenge: Challenge) -> None:
        self._challenge = challenge

    @cached_property
    def _given(self) -> dict[str, GivenFiles]:
        challenge = self._challenge
        paths = {"training": challenge.training, "the agreement's form": challenge.agreement.form}
        paths |= {"the picture": challenge.picture}
        paths |= {f"the inputs of {phase.name}": phase.inputs for phase in challenge.phases if phase.kind == "results"}
        if challenge.code:
            paths["the example"] = Path(challenge.code.example)
        return {name: GivenFiles(path) for name, path in paths.items() if path}

    def check_truths(self) -> None:
        challenge = self._challenge
        programs = [(phase.name, phase.inputs) for phase in challenge.phases if phase.kind == "code"]
        all_given = self._given | {f"the inputs of {name}": GivenFiles(inputs) for name, inputs in programs if inputs}
        for phase in (phase for phase in challenge.phases if not phase.public_truth):
            hidden = list_files(truth) if (truth := phase.scoring.path("truth")) else []
            for name, given in all_given.items():
                if twin := _leak(hidden, list(filter(is_picture, hidden)), given):
                    raise InputError(
                        f"{challenge.source.name}: the truth of the phase {phase.name} is also in {name}, as {twin}.",
                        "Entrants or their programs would get it. "
                        "Move it out, or set public_truth = true in that phase.",
                    )
            if challenge.code and phase.kind == "code" and phase.inputs:
                check_hidden(challenge.code.base, [phase.inputs, *{file.path for file in hidden}])

    def check_inputs(self, phase: Phase, cases: Sequence[str]) -> None:
        """With a hidden scan at hand, a team could label it and send a program that looks up the answer."""
        if phase.kind != "code" or not phase.inputs or phase.public_truth or phase.public_inputs:
            return
        names = set(cases)
        files = [file for file in input_files(phase.inputs) if not lies_in(file, FOR_ALL)]
        hidden = [file for file in files if is_picture(file) or owner(file.parts, names)] or files
        scans = [file for file in hidden if not file.name.casefold().endswith(_TEXTS)]
        for name, given in self._given.items():
            if twin := _leak(scans or hidden, scans, given):
                raise InputError(
                    f"a hidden input is also in {name}, as {twin}.",
                    "Entrants could download it. Move it out, or set public_inputs = true in this phase.",
                )

    def terms_among(self, withheld: list[File]) -> str | None:
        """A file that an image-only phase withholds, and that entrants can download all the same."""
        open_phases = [phase for phase in self._challenge.phases if phase.kind == "results" and not phase.image_only]
        names = ["training", *(f"the inputs of {phase.name}" for phase in open_phases)]
        twins = (_leak(withheld, [], self._given[name]) for name in names if name in self._given)
        return next(filter(None, twins), None)


def _leak(hidden: Sequence[File], revealing: Sequence[File], given: GivenFiles) -> str | None:
    """Where the given files hold a hidden file itself, a copy of one `revealing` file, or copies of most files."""
    if same := given.link_to(hidden):
        return str(same)
    copies = given.copies_of(hidden)
    if len(copies) > _TRIVIAL * len(hidden):
        return next(iter(copies.values()))
    return next((copies[file] for file in revealing if file in copies and not is_blank(file)), None)


@dataclass(frozen=True)
class _Member(File):
    container: str = ""

    def __str__(self) -> str:
        return "/".join([self.container, *self.parts])


class GivenFiles:
    """Files that entrants or their programs get, with those of the archives among them."""

    def __init__(self, path: Path) -> None:
        self._scratch = TemporaryDirectory()
        weakref.finalize(self, self._scratch.cleanup)
        self.files = list(self._with_members(list_files(path), _DEEPEST))

    def _with_members(self, files: Iterable[File], depth: int) -> Iterator[File]:
        """A site packs a folder to give it out, so its zips then lie in a zip. Those are copied out to be read."""
        for file in files:
            yield file
            if depth and file.name.casefold().endswith(".zip"):
                path = Path(mkdtemp(dir=self._scratch.name), "inner.zip") if file.archive else file.path
                if file.archive:
                    with file.open() as stream, path.open("wb") as copy:
                        shutil.copyfileobj(stream, copy)
                members = list_files(path) if zipfile.is_zipfile(path) else []
                named = (_Member(own.path, own.parts, own.archive, own.member, str(file)) for own in members)
                yield from self._with_members(named, depth - 1)

    def link_to(self, hidden: Iterable[File]) -> File | None:
        """A file that is a hidden file itself, or a link to one."""
        places = {(file.path.resolve(), file.member) for file in hidden}
        return next((file for file in self.files if (file.path.resolve(), file.member) in places), None)

    def copies_of(self, hidden: Sequence[File]) -> dict[File, str]:
        """Where each hidden file has a copy."""
        return self._with_same_voxels(hidden) | self._with_same_bytes(hidden)

    def _with_same_bytes(self, hidden: Sequence[File]) -> dict[File, str]:
        hidden = [file for file in hidden if not file.name.casefold().endswith(_HEADERS)]
        sizes = {file.size for file in hidden}
        copies = self._in_tars | {_checksum(file): str(file) for file in self.files if file.size in sizes}
        sizes &= {size for size, _ in copies}
        return {file: copies[key] for file in hidden if file.size in sizes and (key := _checksum(file)) in copies}

    @cached_property
    def _in_tars(self) -> dict[_Checksum, str]:
        found = {}
        for file in (file for file in self.files if file.name.casefold().endswith(_TARS)):
            with (
                damage_as_input_error(file),
                suppress(tarfile.TarError),
                file.open() as stream,
                tarfile.open(None, "r|*", stream) as tar,
            ):
                for member in tar:
                    if member.isfile() and (content := tar.extractfile(member)):
                        found[member.size, _crc(content)] = f"{file}/{member.name}"
        return found

    def _with_same_voxels(self, hidden: Sequence[File]) -> dict[File, str]:
        """A given file is read only for as long as it agrees with a hidden one of its shape."""
        starts, whole = set[bytes](), dict[bytes, list[File]]()
        shapes = {file: shape for file in hidden if (shape := _shape(file)) and shape in self._by_shape}
        for file, shape in shapes.items():
            with suppress(InputError):
                starts.update(digests := list(_digests(file, shape)))
                whole.setdefault(digests[-1], []).append(file)
        found: dict[File, str] = {}
        alike = [(file, shape) for shape in dict.fromkeys(shapes.values()) for file in self._by_shape[shape]]
        for file, shape in alike:
            with suppress(InputError):
                for digest in _digests(file, shape):
                    if digest not in starts:
                        break
                    found |= dict.fromkeys(whole.get(digest, ()), str(file))
        return found

    @cached_property
    def _by_shape(self) -> dict[_Shape, list[File]]:
        found: dict[_Shape, list[File]] = {}
        for file in self.files:
            if shape := _shape(file):
                found.setdefault(shape, []).append(file)
        return found


def is_blank(file: File) -> bool:
    """Whether all its values are equal. Two empty masks are identical without being a leak."""
    with suppress(InputError):
        if _shape(file):
            return len({end for chunk in _values(file) for end in (chunk.min(), chunk.max())}) < 2
    with file.open() as stream:
        return not any(chunk.strip(b"\0") for chunk in iter(lambda: stream.read(2**20), b""))


def _checksum(file: File) -> _Checksum:
    if file.archive:
        return file.size, file.archive.getinfo(file.member).CRC
    with file.open() as stream:
        return file.size, _crc(stream)


def _crc(stream: IO[bytes]) -> int:
    checksum = 0
    while chunk := stream.read(2**20):
        checksum = zlib_ng.crc32(chunk, checksum)
    return checksum


def _shape(file: File) -> _Shape | None:
    """None for a file that cannot be read as a volume or a picture."""
    with suppress(InputError):
        if is_image(file.name):
            return *size_of(file), 1
        if volume_stem(file.name):
            return open_volume(file).grid.shape
    return None


def _values(file: File) -> Iterator[NDArray[Any]]:
    """The voxels or pixels as float32, whatever type they were stored in."""
    if is_image(file.name):
        pixels, has_pages = decode(file)
        if not has_pages:
            yield pixels.astype(np.float32).ravel()
            return
    volume = open_volume(file, in_any_colours=True)
    yield from ((chunk * volume.scale[0] + volume.scale[1]).astype(np.float32) for chunk in volume.chunks())


def _digests(file: File, shape: _Shape) -> Iterator[bytes]:
    """A running hash of the values after each block, and then the hash of all values."""
    digest, waiting = hashlib.blake2b(repr(shape).encode()), np.zeros(0, np.float32)
    for chunk in _values(file):
        waiting = np.concatenate([waiting, chunk])
        while len(waiting) >= _BLOCK:
            digest.update(waiting[:_BLOCK].tobytes())
            waiting = waiting[_BLOCK:]
            yield digest.digest()
    digest.update(waiting.tobytes() + b"end")
    yield digest.digest()
