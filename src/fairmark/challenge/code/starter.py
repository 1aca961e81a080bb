"""A starter kit: the multi-atlas baseline as an entry."""

from __future__ import annotations

import shutil
from pathlib import Path

from fairmark.core.errors import InputError
from fairmark.io.folders import publish
from fairmark.io.sources import list_files
from fairmark.io.volumes.scans import scans_in

_RUN = """\
#!/bin/sh
# An entry reads the scans in $INPUT, and writes a label map for each to $OUTPUT.
# It starts in its own folder, which is read-only, and has no network. Use /tmp for temporary files.
set -eu
command -v fairmark > /dev/null || { echo "This entry needs the base fairmark." >&2; exit 1; }
exec fairmark baseline segmentation "$INPUT" --images atlases/images --labels atlases/labels --out "$OUTPUT"
"""


def write_starter(folder: Path, images: Path, labels: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already.", "Name a new folder.")
    scans_in(images)
    sources = {"images": list_files(images), "labels": list_files(labels)}

    def fill(staging: Path) -> None:
        (staging / "run").write_bytes(_RUN.encode())
        (staging / "run").chmod(0o755)
        for name, file in ((name, file) for name, files in sources.items() for file in files):
            (goal := staging.joinpath("atlases", name, *file.parts)).parent.mkdir(parents=True, exist_ok=True)
            with goal.open("wb") as copy, file.open() as stream:
                shutil.copyfileobj(stream, copy)

    publish(folder, fill, ())
