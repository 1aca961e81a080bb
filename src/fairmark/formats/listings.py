"""The files of `--cases` and `--algorithms`: one name a row, and strata in further columns."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

from fairmark.core.errors import InputError
from fairmark.core.names import bare
from fairmark.core.task import Listing
from fairmark.formats.tables import NOT_AVAILABLE, table_in
from fairmark.formats.text import read_text

# What the column of names may be called, best first.
_KEYS = {
    "case": (
        "case",
        "cases",
        "caseid",
        "casename",
        "topic",
        "topicid",
        "qid",
        "queryid",
        "id",
        "name",
        "filename",
        "file",
    ),
    "algorithm": ("algorithm", "algorithms", "submission", "run", "runid", "name", "id"),
}
# These count only in the first column, since a further one may well be a stratum.
_FIRST = re.compile(r"(image|volume|scan|subject|patient|series(instance)?|topic|query|method|model)(s|u?id|name)?")


def read_listing(path: Path, kind: str) -> Listing:
    """The names stand in the column called `kind` or the like, or else in the first."""

    def key_column(cells: list[str]) -> int | None:
        plain = [bare(cell) for cell in cells]
        first = 0 if _FIRST.fullmatch(plain[0]) else None
        return next((plain.index(key) for key in _KEYS[kind] if key in plain), first)

    header, rows = table_in(path, read_text(path), lambda cells: key_column(cells) is not None)
    columns = header.cells if header else [kind]
    key = key_column(columns) or 0
    for name, times in Counter(column.casefold() for column in columns).items():
        if times > 1:
            raise InputError(f"{path} has two columns called '{name}'.", "Rename one.")
    strata: dict[str, tuple[str, ...]] = {}
    lines: dict[str, int] = {}
    for row in rows:
        cells = ["" if cell == NOT_AVAILABLE else cell for cell in row.cells]
        name, others = cells[key], (*cells[:key], *cells[key + 1 :])
        if not name:
            raise InputError(f"{path}, line {row.line}: the {kind} has no name.", "Fill it in, or delete the row.")
        if name in lines:
            raise InputError(f"{path}, line {row.line}: {name} is already on line {lines[name]}.", "Keep one row.")
        strata[name], lines[name] = others, row.line
    if not strata:
        raise InputError(f"{path} lists no {kind}.", "Add one a row, or leave the option out.")
    return Listing(
        str(path),
        (*columns[:key], *columns[key + 1 :]),
        strata,
        lines,
        header.cells[key] if header and key_column(columns) is None else "",
    )
