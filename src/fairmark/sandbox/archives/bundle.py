"""A program as a zip or a folder, with `run` at its top."""

from __future__ import annotations

import io
import os
import stat
from pathlib import Path

from fairmark.core.errors import InputError, some
from fairmark.io.sources import File, list_files
from fairmark.sandbox.archives.tree import Tree

RUN = "run"
_SCRIPT_BYTES = 2**20


def unpack_bundle(path: Path, tree: Tree) -> None:
    """A folder around everything is taken off. Scripts and ELF files become executable, as zips lose that flag."""
    files = list_files(path, hidden=True)
    runs = [file for file in files if file.name == RUN and file.parts[0] != "__MACOSX"]
    if not runs:
        alike = [file.name for file in files if file.name.casefold().startswith(RUN)]
        mend = f"Rename {alike[0]} to {RUN}." if alike else "Add one, which reads $INPUT and writes $OUTPUT."
        raise InputError(f"{path} holds no program called {RUN}.", mend)
    top = (run := min(runs, key=lambda file: len(file.parts))).parts[:-1]
    outside = [file for file in files if file.parts[: len(top)] != top]
    if strays := ["/".join(file.parts) for file in outside if not file.is_hidden]:
        raise InputError(
            f"{run} is not at the top level: {some(strays, 3)} would be left out.", f"Move {RUN} to the top."
        )
    for file in files:
        if file.parts[: len(top)] == top and (place := tree.place("/".join(file.parts[len(top) :]))):
            _copy(file, place, tree, is_run=file is run)


def _copy(file: File, place: Path, tree: Tree, *, is_run: bool) -> None:
    if file.archive and stat.S_ISLNK(file.archive.getinfo(file.member).external_attr >> 16):
        raise InputError(f"{file} is a link.", "Pack the file itself.")
    with file.open() as stream:
        start = stream.read(5)
        if is_run and not start.startswith(b"\x7fELF"):
            script = _script(file, start + stream.read(_SCRIPT_BYTES), is_whole=file.size <= _SCRIPT_BYTES)
            if script is not None:
                return tree.add_file(place, io.BytesIO(script), len(script), is_program=True)
        stream.seek(0)
        return tree.add_file(place, stream, file.size, is_program=start.startswith((b"#!", b"\x7fELF")))


def _script(file: File, text: bytes, *, is_whole: bool) -> bytes | None:
    """Without the marks of a Windows editor, which Linux would take for part of the interpreter's name."""
    if not (text := text.removeprefix(b"\xef\xbb\xbf")).startswith(b"#!"):
        raise InputError(
            f"{file} is not a Linux program, and names no interpreter.", "Start it with a line such as #!/bin/sh."
        )
    return text.replace(b"\r\n", b"\n") if is_whole and text.partition(b"\n")[0].endswith(b"\r") else None


def is_bundle(path: Path) -> bool:
    return os.path.isdir(path) or path.suffix.casefold() == ".zip"  # noqa: PTH112 (Path raises on a long name)
