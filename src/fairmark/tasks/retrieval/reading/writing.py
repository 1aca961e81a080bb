"""Writing runs and pools."""

from __future__ import annotations

from typing import TextIO

import polars as pl

from fairmark.core.errors import InputError
from fairmark.core.names import in_order
from fairmark.tasks.retrieval.reading.faults import quoted

_ROWS = 200_000  # made into text at a time


def by_topic(table: pl.DataFrame) -> pl.DataFrame:
    """Sorted by topic, and otherwise as it was."""
    topics = pl.Enum(in_order(table["topic"].unique().to_list()))
    return table.sort(pl.col("topic").cast(topics).to_physical(), maintain_order=True)


def write_fields(stream: TextIO, table: pl.DataFrame) -> None:
    """A line for each row, with spaces between the fields. Such a file has no quoting, so an id must be one word."""
    for column in table.select(pl.col(pl.String)):
        if len(wrong := column.filter(column.str.contains(r"[\x00- ]|^$"))):
            raise InputError(
                f"The {column.name} {quoted(wrong[0])} is not one word, and so cannot be written.",
                "Take the spaces out of it.",
            )
    for part in table.iter_slices(_ROWS):
        stream.write(part.write_csv(include_header=False, separator=" ", quote_style="never"))


def write_run(stream: TextIO, run: pl.DataFrame, tag: str) -> None:
    write_fields(stream, run.select("topic", pl.lit("Q0"), "document", "rank", "score", name=pl.lit(tag)))
