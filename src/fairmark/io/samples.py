"""`fairmark sample --out` writes a folder. It replaces an earlier sample, and never writes into a folder that holds
other files.

`sample.json` records the format and its version, the settings, the SHA-256 of the labels, and the warnings.
`figure1.svg` and `figure1.pdf` are the paper's Figure 1. It shows the number of images of each word in the collection,
in the collection without its rare words, and in the sample.
"""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fairmark.core.columns import Records
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_LABEL_BYTES
from fairmark.io.checksums import check_last_line, checksums, verify
from fairmark.io.folders import check_folder, check_version, publish, record_in, write_record, write_tables
from fairmark.io.text import read_text

FORMAT = "fairmark-sample"
FORMAT_VERSION = 1
RECORD = "sample.json"
_TABLE = "sample.csv"


def check_destination(folder: Path) -> None:
    if folder.suffix.casefold() in (".csv", ".json"):
        raise InputError(
            f"--out {folder}: a sample is saved as several files.", "Name a folder. --format csv prints one table."
        )
    check_folder(folder, RECORD, FORMAT, "an earlier sample")


def write_sample(
    folder: Path, tables: Mapping[str, Records], figures: Mapping[str, bytes], record: Mapping[str, object]
) -> None:
    def fill(staging: Path) -> None:
        write_tables(staging, tables)
        for name, content in figures.items():
            (staging / name).write_bytes(content)
        write_record(staging / RECORD, FORMAT, FORMAT_VERSION, {**record, "checksums": checksums(staging, [_TABLE])})

    check_destination(folder)
    publish(folder, fill, ["duplicates.csv"])  # written only if the images were found


def sample_table(folder: Path) -> Path | None:
    """The labels of a sample's folder; None for any other path."""
    if not (record := record_in(folder / RECORD, FORMAT)):
        return None
    check_version(folder, record.get("format_version"), FORMAT_VERSION)
    mend = f"Restore it, or draw the sample again. To use it as it is now, give {folder / _TABLE} itself."
    if isinstance(written := record.get("checksums"), dict) and _TABLE in written:
        verify(folder, written, [_TABLE], mend)
    else:
        _check_counts(folder, mend)
    return folder / _TABLE


def _check_counts(folder: Path, mend: str) -> None:
    """A sample that was stored without a checksum still says how many images each word had."""

    def rows(name: str) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(read_text(folder / name, MAX_LABEL_BYTES))))

    check_last_line(folder / _TABLE, mend)
    found = Counter(row.get("word") for row in rows(_TABLE))
    for row in rows("words.csv") if (folder / "words.csv").is_file() else ():
        if (word := row.get("word")) and (written := row.get("sampled_images")) and written != str(found[word]):
            raise InputError(f"{folder / _TABLE} has {found[word]:,} rows of '{word}', and had {written}.", mend)


def sample_group(folder: Path) -> str | None:
    """The column by which a sample's folds were grouped."""
    with suppress(KeyError, TypeError):
        return record_in(folder / RECORD, FORMAT)["settings"]["group"]
    return None
