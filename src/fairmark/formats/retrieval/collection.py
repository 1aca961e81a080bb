"""The ids of a collection's documents."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path

import polars as pl

from fairmark.core.errors import InputError
from fairmark.formats.retrieval.blocks import Text
from fairmark.formats.retrieval.layouts import HEADINGS
from fairmark.formats.retrieval.memory import as_ids
from fairmark.formats.sheets import is_frame, parse_sheet
from fairmark.formats.sources import File, is_single, single_file
from fairmark.formats.tables import columns_of, without_markup

_HEADINGS = {"id": HEADINGS["document"]}


def read_documents(given: Path | Iterable[object]) -> pl.Series:
    """Sorted. In a file, an id is the first field of a line, unless a header names their column."""
    if isinstance(given, Path):
        with closing(Text(File(given, (given.name,)) if is_single(given) else single_file(given))) as text:
            parts = _ids_in(text)
    else:
        if is_frame(given):
            raise InputError("documents is a data frame.", "Give its column of ids.")
        parts = [as_ids(list(given), "document", "documents")]
    if not sum(map(len, parts)):
        raise InputError(f"--documents {given} is empty.", "List the collection's ids, one a line.")
    return pl.concat(parts).sort()


def _ids_in(text: Text) -> list[pl.Series]:
    blocks = (block.data.decode() for block in text.blocks())
    first = without_markup(next(blocks, ""))
    start = (re.split(r"[,;\t|]", line) for line in first[:10_000].split("\n")[:5])
    if any(cells[1:] and _is_header(cells) for cells in start):
        sheet = parse_sheet(text.name, "".join([first, *blocks]), _is_header)
        ids = list(sheet.columns.values())[columns_of(list(sheet.columns), _HEADINGS).get("id", 0)]
        return [ids.filter(ids != "")]
    lines = (pl.Series([block]).str.split("\n")[0] for block in chain([first], blocks))
    return [own.str.extract(r'^[\s,;]*"?([^\s,;"]+)').drop_nulls() for own in lines]


def _is_header(cells: list[str]) -> bool:
    return bool(columns_of(cells, _HEADINGS))
