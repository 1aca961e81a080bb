"""One view of a file, a folder and a zip: a list of files that can be opened."""

from __future__ import annotations

import io
import lzma
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import IO, cast

from zlib_ng import zlib_ng

from fairmark.core.errors import InputError, some
from fairmark.core.limits import MAX_ZIP_BYTES, MAX_ZIP_FILES
from fairmark.parallel.serialization import watched_path

_DAMAGE: tuple[type[Exception], ...] = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    UnicodeError,  # of a name in a zip
    cast("type[Exception]", zlib_ng.error),
    zipfile.BadZipFile,
    NotImplementedError,
)


@dataclass(frozen=True)
class File:
    path: Path  # on disk: the file, or the zip that holds it
    parts: tuple[str, ...]  # its folders and name below what the user gave
    archive: zipfile.ZipFile | None = None
    member: str = ""
    content: bytes | None = field(default=None, compare=False, repr=False, kw_only=True)  # once it is read whole

    def __str__(self) -> str:
        return f"{self.path}/{_member_name(self.archive.getinfo(self.member))}" if self.archive else str(self.path)

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def is_hidden(self) -> bool:
        return any(map(is_hidden, self.parts))

    @property
    def size(self) -> int:
        if self.archive:
            return self.archive.getinfo(self.member).file_size
        with suppress(OSError, ValueError):
            if stat.S_ISREG((state := self.path.stat()).st_mode):
                return state.st_size
        return 0

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes. An error in reading or decompressing them becomes an InputError that names the file."""
        if self.content is None and not self.archive and not self.path.is_file():
            raise InputError(f"{self} is missing, or is a broken link.", "Restore the file.")
        with damage_as_input_error(self), self._stream() as stream:
            yield stream

    def _stream(self) -> IO[bytes]:
        if self.content is not None:
            return io.BytesIO(self.content)
        return self.archive.open(self.member) if self.archive else self.path.open("rb")

    def beside(self, name: str) -> File:
        """The data file that this header file names. It must be in the same folder."""
        name = name.removeprefix("./")
        if re.search(r"[/\\:\0]", name) or name in ("", ".", ".."):
            raise InputError(
                f"{self} keeps its voxels in '{name}', outside its own folder.",
                "Put the data file beside the header, or save both as one file.",
            )
        if self.archive:
            other = replace(self, member=str(PurePosixPath(self.member).with_name(name)))
            if other.member not in self.archive.NameToInfo:
                wanted = str(PurePosixPath(_member_name(self.archive.getinfo(self.member))).with_name(normal(name)))
                alike = (info.filename for info in self.archive.infolist() if _member_name(info) == wanted)
                other = replace(self, member=next(alike, other.member))
            found = other.member in self.archive.NameToInfo
        else:
            other = replace(self, path=watched_path(as_stored(self.path.with_name(name))))
            found = os.path.isfile(other.path)  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        if not found:
            raise InputError(f"{self} keeps its voxels in '{name}', which is not there.", "Put it beside the header.")
        return replace(other, parts=(*self.parts[:-1], name), content=None)


@contextmanager
def damage_as_input_error(name: object) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise InputError(
            f"{name} cannot be read: permission is denied.", "Give yourself permission to read it."
        ) from None
    except EOFError:
        raise InputError(f"{name} is truncated: it ends too early.", "Save or copy it again.") from None
    except _DAMAGE as error:
        raise InputError(f"{name} is corrupt ({error}).", "Save or copy it again.") from None


def unfinished_name() -> str:
    """A name for a temporary file or folder. It is hidden, so that no reader takes it for input."""
    return f".fairmark-unfinished-{os.urandom(6).hex()}"


def is_single(path: Path) -> bool:
    return not os.path.isdir(path) and path.suffix.casefold() != ".zip"  # noqa: PTH112 (Path raises on a long name)


def list_files(path: Path, *, hidden: bool = False) -> list[File]:
    """The files of a file, folder or zip, in order of name, and by default without hidden ones."""
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises where a parent may not be read)
        raise InputError(f"{path} does not exist.", "Check the path.")
    if is_single(path):
        if path.name.startswith("~$"):
            raise InputError(f"{path} is the lock that Excel keeps on an open file.", "Leave it out, or close Excel.")
        return [File(path, (normal(path.name),))]
    files = _walk(path, (), frozenset(), hidden) if path.is_dir() else _members(path, hidden)
    return sorted(files, key=lambda file: file.parts)


def single_file(path: Path) -> File:
    """The file itself, or the only one in a zip."""
    if os.path.isdir(path):  # noqa: PTH112 (Path raises on a long name)
        raise InputError(f"{path} is a folder.", "Give one file.")
    files = list_files(path)
    if len(files) != 1:
        raise InputError(
            f"{path} holds {some(('/'.join(file.parts) for file in files), 3) or 'no file'}.", "Give one file."
        )
    return files[0]


def as_stored(path: Path) -> Path:
    """The path as it is on disk, where its accents may be stored apart from their letters."""
    if str(path).isascii() or os.path.lexists(path) or path == path.parent:
        return path
    folder = as_stored(path.parent)
    forms = (path.name, unicodedata.normalize("NFD", path.name), unicodedata.normalize("NFC", path.name))
    return next((folder / name for name in forms if os.path.lexists(folder / name)), path)


def normal(name: str) -> str:
    """macOS stores an accent apart from its letter, and under an ASCII locale Python leaves it undecoded."""
    with suppress(UnicodeError):
        name = name.encode(errors="surrogateescape").decode()
    return unicodedata.normalize("NFC", name)


def is_hidden(name: str) -> bool:
    """Hidden files are ignored, as are the `__MACOSX` folder that macOS adds to a zip and the `~$` file that Excel
    keeps next to an open workbook.
    """
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _walk(folder: Path, parts: tuple[str, ...], above: frozenset[Path], hidden: bool) -> Iterator[File]:
    real = folder.resolve()
    if real in above:  # a link that leads back up
        return
    try:
        entries = [(entry.name, entry.is_dir()) for entry in os.scandir(folder) if hidden or not is_hidden(entry.name)]
    except OSError as error:
        raise InputError(f"{folder} cannot be listed ({error.strerror}).", "Check its permissions and links.") from None
    for name, is_folder in entries:
        if is_folder:
            yield from _walk(folder / name, (*parts, normal(name)), above | {real}, hidden)
        else:
            yield File(folder / name, (*parts, normal(name)))


def _members(path: Path, hidden: bool) -> Iterator[File]:
    """A zip is read in place. Nothing is unpacked to disk, so a member's name can reach no other file."""
    try:
        archive = zipfile.ZipFile(path)
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a zip ({error}).", "Pack or copy it again.") from None
    members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    size = sum(member.file_size for member in members)
    if size > MAX_ZIP_BYTES or len(members) > MAX_ZIP_FILES:
        raise InputError(
            f"{path} unpacks to {size / 1e9:,.0f} GB in {len(members):,} files; "
            f"the limit is {MAX_ZIP_BYTES / 1e9:.0f} GB in {MAX_ZIP_FILES:,} files.",
            "Compress the files inside it, or give a folder.",
        )
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{path} is locked with a password.", "Unpack it and give the folder.")
    for member in members:
        parts = tuple(part for part in _member_name(member).split("/") if part not in ("", ".", ".."))
        if parts and (hidden or not any(map(is_hidden, parts))):
            yield File(path, parts, archive, member.filename)


def _member_name(member: zipfile.ZipInfo) -> str:
    """File names in a zip may be UTF-8 even if the zip lacks the flag that says so."""
    name = member.filename
    if not member.flag_bits & 0x800:  # macOS writes UTF-8 without the flag that says so
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return normal(name).replace("\\", "/")
