"""Tables of recorded figures."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any

from docs.tools.markdown import table

ROOT = Path(__file__).parents[2]
Record = dict[str, Any]


def read_toml(path: str) -> dict[str, Any]:
    file = ROOT / path
    return tomllib.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


def recorded_table(record: Record) -> str:
    """Without the columns in which nothing is recorded."""
    filled = [place for place in range(len(record["headings"])) if any(row[place] for row in record["rows"])]
    headings, *rows = ([row[place] for place in filled] for row in (record["headings"], *record["rows"]))
    return table(headings, rows)
