"""The folder that `fairmark sample` writes."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from fairmark import __version__
from fairmark.core.columns import Records
from fairmark.core.errors import InputError
from fairmark.formats.folders import check_folder, create, publish, write_record
from fairmark.formats.tables import write_csv

FORMAT = "fairmark-sample"
FORMAT_VERSION = 1
RECORD = "sample.json"


def check_destination(folder: Path) -> None:
    if folder.suffix.casefold() in (".csv", ".json"):
        raise InputError(f"--out {folder}: a sample is several files.", "Name a folder. --format csv prints one table.")
    check_folder(folder, RECORD, FORMAT, "an earlier sample")


def write_sample(
    folder: Path, tables: Mapping[str, Records], figures: Mapping[str, bytes], record: Mapping[str, object]
) -> None:
    def fill(staging: Path) -> None:
        for name, table in tables.items():
            with create(staging / f"{name}.csv") as stream:
                write_csv(stream, table.columns, table.rows())
        for name, content in figures.items():
            (staging / name).write_bytes(content)
        head = {"format": FORMAT, "format_version": FORMAT_VERSION, "fairmark_version": __version__}
        write_record(staging / RECORD, {**head, **record})

    check_destination(folder)
    publish(folder, fill, ["duplicates.csv"])  # which is there only if the images were


def sample_table(folder: Path) -> Path | None:
    """The labels of a sample's folder; None for any other path."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        is_sample, is_newer = record["format"] == FORMAT, record["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if is_sample and is_newer:
        cause = f"{folder} has format version {record['format_version']}, and this release reads {FORMAT_VERSION}."
        raise InputError(cause, "Upgrade fairmark.")
    return folder / "sample.csv" if is_sample else None
