"""A folder that is filled from an archive, and in which every path and link is read as if the folder were `/`."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import IO

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_ZIP_FILES
from fairmark.io.amounts import spell_size

_MOST_STEPS, _DEEPEST = 1000, 100  # along one path with its links; folders within one another
_BLOCK = 4096  # bytes that even an empty folder takes


class Tree:
    """All that it makes is readable by anyone, writable by its owner alone, and never a device or setuid."""

    def __init__(self, root: Path, source: object, room: int) -> None:
        self.root, self._source, self._room = root, source, room
        self._size, self._entries, self._folders = 0, 0, dict[str, Path]()
        root.mkdir(exist_ok=True)
        root.chmod(0o755)

    def folder(self, name: str) -> Path:
        """The folder, created if needed. Links on the way are followed, and `..` ends at the root."""
        if name not in self._folders:
            self._folders[name] = self._follow(name, make=True)
        return self._folders[name]

    def find(self, name: str) -> Path:
        """Where the name leads, which is no link and may not exist."""
        return self._follow(name, make=False)

    def place(self, name: str) -> Path | None:
        """The entry's path, without following a link at its end. None for names such as `/` and `a/..`."""
        parent, _, last = name.rstrip("/").rpartition("/")
        return None if last in ("", ".", "..") else self.folder(parent) / last

    def add_folder(self, place: Path) -> None:
        if place.is_symlink() or not place.is_dir():
            self._clear(place, 0)
            place.mkdir()
            place.chmod(0o755)

    def add_file(self, place: Path, content: IO[bytes], size: int, *, is_program: bool) -> None:
        self._clear(place, size)
        with place.open("xb") as stream:
            shutil.copyfileobj(content, stream, 2**20)
        place.chmod(0o755 if is_program else 0o644)

    def add_link(self, place: Path, target: str) -> None:
        self._clear(place, 0)
        place.symlink_to(target)

    def add_twin(self, place: Path, target: str) -> None:
        """A hard link."""
        if (other := self.place(target)) != place:
            self._clear(place, 0)
            if not ((other := self.place(target)) and (other.is_symlink() or other.is_file())):
                raise InputError(f"{self._source} holds a hard link to {target}, which it lacks.", "Save it again.")
            os.link(other, place, follow_symlinks=False)

    def remove(self, place: Path) -> None:
        if place.is_symlink():
            self._folders.clear()
        elif place.is_dir():
            self._folders.clear()
            return shutil.rmtree(place)
        return place.unlink(missing_ok=True)

    def _clear(self, place: Path, size: int) -> None:
        self._size, self._entries = self._size + max(size, _BLOCK), self._entries + 1
        if self._size > self._room or self._entries > MAX_ZIP_FILES:
            limit = spell_size(self._room) if self._size > self._room else f"{MAX_ZIP_FILES:,} files"
            raise InputError(f"{self._source} unpacks to more than {limit}, the limit.", "Leave out what is not run.")
        self.remove(place)

    def _follow(self, name: str, *, make: bool) -> Path:
        ahead, behind = name.split("/")[::-1], list[str]()
        for _ in range(_MOST_STEPS):
            if not ahead:
                return self.root.joinpath(*behind)
            if (part := ahead.pop()) == "..":
                del behind[-1:]
            elif part not in ("", "."):
                if (place := self.root.joinpath(*behind, part)).is_symlink():
                    target = str(place.readlink())
                    behind = [] if target.startswith("/") else behind
                    ahead += target.split("/")[::-1]
                    continue
                if len(behind) == _DEEPEST:
                    break
                behind.append(part)
                if make:
                    self.add_folder(place)
        cause = f"{self._source}: {name[:200]} is over {_DEEPEST} folders deep, or its links form a loop."
        raise InputError(cause, "Leave it out.")
