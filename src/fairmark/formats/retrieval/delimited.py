"""Runs and judgements as tables with a delimiter, which are read whole."""

from __future__ import annotations

import csv
import re

import polars as pl

from fairmark.core.errors import InputError
from fairmark.formats.numbers import with_points
from fairmark.formats.retrieval.doubts import SAMPLE, doubts, is_number
from fairmark.formats.retrieval.layouts import TREC, Kind, named_columns, value_among
from fairmark.formats.retrieval.rows import Rows, checked
from fairmark.formats.sheets import Sheet, parse_sheet


def is_delimited(start: bytes, kind: Kind) -> bool:
    """Whether it has a header, and a delimiter. A run in a usual layout is cut at white space, which is faster."""
    for line in re.findall(r"(?m)^.*\S.*", start[:10_000].decode(errors="ignore"))[:5]:
        cells = re.split(r'[,;|\t]|" "', line)
        if places := named_columns(cells, kind):
            usual = kind == "run" and (len(cells) == 3 or (len(cells) == len(TREC[kind]) and places["document"] == 2))
            return not (usual and cells == line.split() and '"' not in line)
    return False


def is_trec_table(start: bytes, kind: Kind) -> bool:
    """Whether it is TREC's layout as a spreadsheet saves it: without a header, and with commas or semicolons."""
    line = re.search(r"(?m)^(?!\W*sep=).*\w.*", start[:10_000].decode(errors="ignore"))
    return line is not None and any(_is_record(next(csv.reader([line[0]], delimiter=mark)), kind) for mark in ",;")


def _is_record(cells: list[str], kind: Kind) -> bool:
    fields = [field for cell in cells if (field := cell.strip().strip('"'))]
    is_marked = kind in ("run", "qrels") and len(fields) == len(TREC[kind]) and fields[1].upper() in ("0", "Q0")
    return is_marked and len(fields[0].split()) == 1


def parse_trec_table(text: str, kind: Kind, name: str) -> Rows:
    headings = [heading.replace("position", "rank") for heading in TREC[kind]]
    return _rows(parse_sheet(name, text, lambda cells: _is_record(cells, kind), headings=headings), kind)


def parse_delimited(text: str, kind: Kind, name: str) -> Rows:
    sheet = parse_sheet(name, text, lambda cells: bool(named_columns(cells, kind)))
    if not named_columns(sheet.columns, kind):
        raise InputError(f"{name}: its header cannot be split into columns.", "Check its quotation marks.")
    for line, title in enumerate(text[:10_000].split("\n"), 1):
        fields = title.split(sheet.delimiter)
        if named_columns(fields, kind):
            break
        if len(fields) == len(sheet.columns) and sum(map(bool, fields)) > 2 and any(map(is_number, fields)):
            raise InputError(f"{name}, line {line}: a record stands above the header.", "Put the header first.")
    return _rows(sheet, kind)


def _rows(sheet: Sheet, kind: Kind) -> Rows:
    cells = list(sheet.columns.values())
    columns = {role: cells[c] for role, c in named_columns(sheet.columns, kind).items()}
    for role in ("topic", "document"):
        if len(blank := (columns[role] == "").arg_true()):
            raise InputError(f"{sheet.place(blank[0])}: the {role} has no id.", "Fill it in, or delete the row.")
    value = value_among(columns)
    columns[value] = with_points(columns[value], sheet.delimiter, sheet.place)
    faults = list(doubts({role: own[:SAMPLE].to_list() for role, own in columns.items()}, named=True))
    kept = {role: columns[role] for role in columns if role != "position"}
    return checked(pl.DataFrame({**kept, "line": sheet.lines.cast(pl.UInt32)}), value, faults)
