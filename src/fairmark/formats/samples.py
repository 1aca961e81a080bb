"""The folder that `fairmark sample` writes."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fairmark.core.columns import Records
from fairmark.core.errors import InputError
from fairmark.formats.folders import check_folder, check_version, publish, record_in, write_record, write_tables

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
        write_tables(staging, tables)
        for name, content in figures.items():
            (staging / name).write_bytes(content)
        write_record(staging / RECORD, FORMAT, FORMAT_VERSION, record)

    check_destination(folder)
    publish(folder, fill, ["duplicates.csv"])  # which is there only if the images were


def sample_table(folder: Path) -> Path | None:
    """The labels of a sample's folder; None for any other path."""
    if not (record := record_in(folder / RECORD, FORMAT)):
        return None
    check_version(folder, record.get("format_version"), FORMAT_VERSION)
    return folder / "sample.csv"


def sample_group(folder: Path) -> str | None:
    """The column by which a sample's folds were grouped."""
    with suppress(KeyError, TypeError):
        return record_in(folder / RECORD, FORMAT)["settings"]["group"]
    return None
