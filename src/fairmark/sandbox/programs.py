"""From an entry's file, and a base for it, to a program that a back end can run."""

from __future__ import annotations

import errno
import io
import lzma
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fairmark.core.errors import InputError
from fairmark.sandbox.archives.bundle import RUN, is_bundle, unpack_bundle
from fairmark.sandbox.archives.image import ImageConfig, unpack_image
from fairmark.sandbox.archives.tree import Tree
from fairmark.sandbox.base import ENTRY, INPUT, NOBODY, OUTPUT, Program

BASES = ("system", "fairmark")
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64")
_SETTINGS = ("alternatives", "ld.so.cache", "fonts", "R", "java*")  # of /etc, what programs need and is no secret
_MADE = {"passwd": f"nobody:x:{NOBODY}:{NOBODY}::/tmp:/bin/sh\n", "group": f"nogroup:x:{NOBODY}:\n"}
_MADE |= {"hosts": "127.0.0.1 localhost sandbox\n"}
_PACKAGE = Path(__file__).parents[1]


def unpack(entry: Path, base: str, folder: Path, room: int) -> Program:
    """Unpack an entry into `folder`. A zip runs on `base`: one of BASES, or an image's path. `room` is in bytes."""
    with _damage_as_input_error(entry):
        if is_bundle(entry):
            unpack_bundle(entry, Tree(folder / "entry", entry, room))
            return on_base(base, folder, [f"{ENTRY}/{RUN}"])
        image = unpack_image(entry, root := Tree(folder / "root", entry, room), room)
    if not image.command:
        raise InputError(f"{entry} names no program to run.", "Give the image an ENTRYPOINT or a CMD.")
    return _program(root, {}, image)


def unpack_base(image: Path, folder: Path) -> None:
    """Check that a base image can be unpacked."""
    with _damage_as_input_error(image):
        on_base(str(image), folder, [])


@contextmanager
def _damage_as_input_error(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise
        cause = f"{path} cannot be unpacked ({getattr(error, 'strerror', None) or error})."
        raise InputError(cause, "Check the file, or save it again.") from None


def on_base(base: str, folder: Path, command: list[str]) -> Program:
    """The program in `folder/entry`, on that base."""
    root, mounts = Tree(folder / "root", base, sys.maxsize), {ENTRY: str(folder / "entry")}
    if base in BASES:
        mounts |= _system(root, shown_by(base))
        for_fairmark = {"PATH": f"{Path(sys.executable).parent}:{_PATH}", "PYTHONPATH": str(_PACKAGE.parent)}
        variables = for_fairmark if base == "fairmark" else {}
    else:
        variables = unpack_image(Path(base), root, sys.maxsize).variables
    _mount_points(root, [ENTRY])
    return _program(root, mounts, ImageConfig(command, variables, ENTRY))


def shown_by(base: str) -> list[Path]:
    """The paths of this machine that a program on that base can read."""
    if base not in BASES:
        return []
    shown = [Path("/", name) for name in _SYSTEM if not Path("/", name).is_symlink()]
    shown += [path for pattern in _SETTINGS for path in Path("/etc").glob(pattern)]
    if base == "fairmark":
        shown += [Path(sys.prefix), Path(sys.base_prefix), Path(sys.base_prefix).resolve(), _PACKAGE]
    return [path for path in dict.fromkeys(shown) if path.exists() and set(shown).isdisjoint(path.parents)]


def check_hidden(base: str, secrets: Iterable[Path]) -> None:
    shown = shown_by(base)
    for secret in secrets:
        if home := next((path for path in shown if secret.resolve().is_relative_to(path.resolve())), None):
            raise InputError(f"{secret} is inside {home}, which programs on the base {base} can read.", "Move it out.")


def _system(root: Tree, shown: list[Path]) -> dict[str, str]:
    for link in (Path("/", name) for name in _SYSTEM if Path("/", name).is_symlink()):
        root.add_link(root.root / link.name, str(link.readlink()))
    for name, text in _MADE.items():
        root.add_file(root.folder("etc") / name, io.BytesIO(text.encode()), len(text), is_program=False)
    for path in shown:
        if path.is_dir():
            root.folder(str(path))
        else:
            root.add_file(root.folder(str(path.parent)) / path.name, io.BytesIO(), 0, is_program=False)
    return {str(path): str(path) for path in shown}


def _mount_points(root: Tree, places: Iterable[str]) -> None:
    """Each is a plain folder, whatever the image had there."""
    for place in places:
        root.add_folder(root.root / place.lstrip("/"))


def _program(root: Tree, mounts: dict[str, str], image: ImageConfig) -> Program:
    _mount_points(root, ["/dev", "/proc", "/sys", "/tmp", INPUT, OUTPUT])
    (root.root / "tmp").chmod(0o1777)  # runc gives a folder in memory the mode of its mount point
    usual = {"PATH": _PATH, "HOME": "/tmp", "USER": "nobody", "LANG": "C.UTF-8"}
    variables = usual | image.variables | {"INPUT": INPUT, "OUTPUT": OUTPUT}
    return Program(str(root.root), mounts, image.command, variables, image.folder)
