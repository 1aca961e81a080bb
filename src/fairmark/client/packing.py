"""A folder as one zip."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fairmark.core.errors import InputError
from fairmark.formats.sources import list_files

_PACKED = (".gz", ".bz2", ".xz", ".png")


@contextmanager
def one_file(path: Path, *, is_program: bool = False) -> Iterator[Path]:
    """Hidden files stay behind, but for a program's: its libraries may lie in such folders."""
    if not (files := [file for file in list_files(path, hidden=is_program) if ".git" not in file.parts]):
        raise InputError(f"{path} holds no file.", "Check the path.")
    if not path.is_dir():
        yield path
        return
    with TemporaryDirectory() as folder:
        packed = Path(folder, f"{path.resolve().name or 'results'}.zip")
        try:
            with zipfile.ZipFile(
                packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                for file in files:
                    method = zipfile.ZIP_STORED if file.name.casefold().endswith(_PACKED) else None
                    archive.write(file.path, "/".join(file.parts), method)
        except (OSError, ValueError) as error:
            mend = "Check its files. If there is no room, set TMPDIR to a larger disk."
            raise InputError(f"{path} cannot be packed ({error}).", mend) from None
        yield packed
