"""Receiving an organiser's file or folder in pieces, so that a broken connection costs only the last piece.

The files of a folder are sent end to end, as one stream. What has arrived lies in the site's folder of unfinished work,
and the files' sizes say how far it has come. So an upload also survives a restart, and is dropped after a day's rest.
"""

from __future__ import annotations

import json
import os
import re
import shutil
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import BinaryIO, Self

from django.conf import settings
from django.db import transaction
from filelock import FileLock, Timeout

from fairmark.core.errors import InputError, plain
from fairmark.core.limits import MAX_ZIP_BYTES
from fairmark.io.amounts import spell_size
from fairmark.io.checksums import key_of
from fairmark.io.sources import is_hidden, normal
from fairmark.server import challenge_files, disk
from fairmark.server.models import Challenge, Event, Person
from fairmark.server.refusals import RefusedError
from fairmark.server.site import UNFINISHED
from fairmark.server.uploads import safe_name, too_large

_LISTING, _CHOICE, _DONE = "listing.json", "choice.txt", "done.txt"
_UNFIT = r"[\0-\x1f\\:\ud800-\udfff]"  # in a name, on some system


@dataclass
class Transfer:
    challenge: Challenge
    person: Person
    code: str

    @classmethod
    def begin(cls, challenge: Challenge, person: Person, text: str, choice: str) -> Self:
        """`text` lists each file's path, size and time. The same list again goes on with the same upload.

        `choice` is new each time that files are chosen. A finished upload is not taken for a later choice, since other
        files may have the same list.
        """
        files = _listed(text)
        transfer = cls(challenge, person, key_of(text))
        transfer._folder.mkdir(exist_ok=True)
        with transfer._alone():
            if transfer.key and (transfer._folder / _CHOICE).read_text() != key_of(choice):
                (transfer._folder / _DONE).unlink()
            (transfer._folder / _CHOICE).write_text(key_of(choice))
            if not (listing := transfer._folder / _LISTING).exists():
                (transfer._folder / "new").write_text(json.dumps(files))
                (transfer._folder / "new").replace(listing)
            if not (transfer.key or disk.has_room(transfer.size - transfer.received)):
                cause = f"The upload has {spell_size(transfer.size)}, and the server's disk has no room for that."
                raise RefusedError(507, f"{cause} Tell the site's administrator.")
        return transfer

    @property
    def size(self) -> int:
        return sum(size for _, size in self._files)

    @property
    def received(self) -> int:
        """The files are filled in order."""
        filled = [(name, size) for name, size in self._files if size]
        first = bisect_left(filled, True, key=lambda file: self._size_of(file[0]) < file[1])
        return sum(size for _, size in filled[:first]) + sum(
            self._size_of(name) for name, _ in filled[first : first + 1]
        )

    @property
    def key(self) -> str:
        """Once it is whole and stored."""
        return (self._folder / _DONE).read_text() if (self._folder / _DONE).exists() else ""

    def add(self, offset: int, piece: bytes) -> None:
        """A piece that does not go on from what has arrived is left out, as when it is sent twice."""
        if not (self._folder / _LISTING).exists():
            raise RefusedError(404, "The server no longer has this upload. Choose the file again.")
        with self._alone():
            os.utime(self._folder)
            if self.key or offset != self.received:
                return
            if offset + len(piece) > self.size:
                raise RefusedError(400, "More data arrived than the files contain. Choose them again.")
            for (name, size), end in zip(self._files, accumulate(size for _, size in self._files), strict=True):
                if end > offset and end - size < offset + len(piece):
                    with self._opened(name) as stream:
                        stream.write(memoryview(piece)[max(0, end - size - offset) : end - offset])
            if self.received == self.size:
                self._store()

    def _store(self) -> None:
        for name, _ in self._files:
            self._opened(name).close()  # an empty file has had no piece
        path = self._folder / "files" / PurePosixPath(self._files[0][0]).parts[0]
        try:
            key = challenge_files.copy(path, may_move=True)
        except InputError as error:
            raise RefusedError(400, str(error).replace(f"{path.parent}{os.sep}", "")) from None
        with transaction.atomic():
            if self.challenge.uploaded_files.get_or_create(key=key)[1]:
                text = f"uploaded {path.name} ({spell_size(self.size)}) to {self.challenge.name}"
                Event.record(self.person, text, self.challenge)
        (self._folder / "new").write_text(key)
        (self._folder / "new").replace(self._folder / _DONE)
        shutil.rmtree(path.parent, ignore_errors=True)

    def _opened(self, name: str) -> BinaryIO:
        (path := self._folder / "files" / name).parent.mkdir(parents=True, exist_ok=True)
        return path.open("ab")

    def _size_of(self, name: str) -> int:
        return path.stat().st_size if (path := self._folder / "files" / name).exists() else 0

    @cached_property
    def _files(self) -> list[tuple[str, int]]:
        return [(name, size) for name, size in json.loads((self._folder / _LISTING).read_bytes())]

    @property
    def _folder(self) -> Path:
        return settings.SITE.folder / UNFINISHED / f"upload-{key_of(self.challenge.pk, self.person.pk, self.code)}"

    @contextmanager
    def _alone(self) -> Iterator[None]:
        try:
            with FileLock(self._folder / "lock", timeout=5):
                yield
        except Timeout:
            raise RefusedError(503, "The server is still storing this upload.", retry_after=5) from None


def _listed(text: str) -> list[tuple[str, int]]:
    """One file, or the files of one folder. Only its own name is made safe: those inside it name the cases."""
    try:
        given = [(normal(name).split("/"), int(size)) for name, size, _ in json.loads(text)]
        (top,) = {parts[0] for parts, _ in given}
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        raise RefusedError(400, "Choose one file, or one folder that holds files.") from None
    folders = {tuple(parts[:end]) for parts, _ in given for end in range(1, len(parts))}
    for parts, size in given:
        is_plain = all(part and not is_hidden(part) and len(part.encode(errors="replace")) < 250 for part in parts[1:])
        if (
            not is_plain
            or size < 0
            or tuple(parts) in folders
            or len(parts) > 12
            or re.search(_UNFIT, "".join(parts[1:]))
        ):
            raise RefusedError(400, f"A file cannot be called {plain('/'.join(parts))}. Rename it, or upload a zip.")
    files = [("/".join([safe_name(top), *parts[1:]]), size) for parts, size in given]
    if len({name.casefold() for name, _ in files}) < len(files):
        raise RefusedError(400, "Two files have the same name, apart from upper and lower case. Rename one.")
    if not (size := sum(size for _, size in files)):
        raise RefusedError(400, f"{plain(top)} is empty.")
    if size > MAX_ZIP_BYTES:
        raise too_large(size, MAX_ZIP_BYTES)
    return files
