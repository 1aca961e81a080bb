"""The ids of a collection's documents."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from fairmark.core.errors import InputError
from fairmark.formats.retrieval.blocks import Text
from fairmark.formats.retrieval.memory import as_ids
from fairmark.formats.sheets import is_frame
from fairmark.formats.sources import File


def read_documents(given: Path | Iterable[object]) -> pl.Series:
    """Sorted. In a file, an id is the first field of a line."""
    if isinstance(given, Path):
        text = Text(File(given, (given.name,)))
        try:
            lines = (pl.Series([block.data.decode()]).str.split("\n")[0] for block in text.blocks())
            parts = [own.str.extract(r'^\s*"?([^\s,;"]+)').drop_nulls() for own in lines]
        finally:
            text.close()
    else:
        if is_frame(given):
            raise InputError("documents is a data frame.", "Give its column of ids.")
        parts = [as_ids(list(given), "document", "documents")]
    if not sum(map(len, parts)):
        raise InputError(f"--documents {given} is empty.", "List the collection's ids, one a line.")
    return pl.concat(parts).sort()
