"""An Excel workbook as text with tabs, a line for each row, so that every reader of tables reads one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook

from fairmark.core.errors import InputError, some
from fairmark.io.sources import damage_as_input_error
from fairmark.io.workbook_xml import BOOK, Cell, SheetDetails, WorkbookXml, address, padded

_DAMAGE = (CalamineError, ParseError, LookupError, ValueError, OverflowError, RuntimeError)
_NOTES = re.compile(r"(?i)\W*(notes?|read ?me|about|info(rmation)?|legend|cover|instructions?|description)\W*")
_BREAKS = str.maketrans({"\t": " ", "\n": "\v", "\r": ""})  # a line must stay a row


def workbook_text(stream: IO[bytes], source: str) -> str | None:
    """An `.xlsx` or `.xlsm` file is read as a table, and the line numbers in messages are its row numbers. Save
    `.xls`, `.xlsb` and `.ods` files, and workbooks with a password, as `.xlsx` or CSV first.
    """
    # Gives None for a zip that is not a workbook.
    try:
        archive = ZipFile(stream)
    except (BadZipFile, ValueError, NotImplementedError, OSError):
        return None
    if BOOK not in archive.NameToInfo:
        return None
    try:
        with damage_as_input_error(source):
            return _text(stream, source, WorkbookXml(archive, source))
    except InputError:
        raise
    except BaseException as error:
        # A panic in calamine is no Exception, and its class cannot be imported.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"{source} is a damaged workbook ({error}).", "Save it again, or save it as CSV.") from None


def _text(stream: IO[bytes], source: str, xml: WorkbookXml) -> str:
    if not (filled := _filled_worksheets(xml)):
        return ""
    if len(filled) > 1:
        raise InputError(
            f"{source} has several worksheets: {some(filled)}.",
            "Hide or delete all but one, or save each as a separate file.",
        )
    ((name, details),) = filled.items()
    if details.fault:
        cell, cause, mend = details.fault
        raise InputError(f"{source}, cell {address(cell)}: {cause}.", mend)
    stream.seek(0)
    worksheet = CalamineWorkbook.from_filelike(stream).get_sheet_by_name(name)
    rows = _texts(source, worksheet.to_python(skip_empty_area=False), details)
    _refuse_hidden(source, [r + 1 for r in sorted(details.hidden) if r < len(rows) and any(rows[r])])
    _fill_merged(rows, worksheet.merged_cell_ranges or ())
    used = [column for column, cells in enumerate(zip(*rows, strict=True)) if any(cells)]
    # A single column has no tabs, so a comma in it would be taken for the delimiter.
    needs_quotes = re.compile(r'\s*"' if used[1:] else r'\s*"|.*[,;|]').match
    return "".join(
        "\t".join('"' + row[c].replace('"', '""') + '"' if needs_quotes(row[c]) else row[c] for c in used) + "\n"
        for row in rows
    )


def _refuse_hidden(source: str, lines: list[int]) -> None:
    """A workbook with hidden or filtered rows is refused, unless those rows are empty. The filter may select the rows
    that you want, or it may have been left on by accident. Unhide the rows, or copy the visible ones to a new
    workbook. Hidden columns are read as if they were visible.
    """
    if lines:
        which = f"rows {some(lines)} are" if lines[1:] else f"row {lines[0]} is"
        raise InputError(
            f"{source}: {which} hidden or filtered out, so it is unclear which rows should count.",
            "To count all rows, clear the filter and unhide them. Otherwise copy the visible ones to a new workbook.",
        )


def _filled_worksheets(xml: WorkbookXml) -> dict[str, SheetDetails]:
    """A workbook must have only one worksheet with data, so hide or delete the others. Worksheets that are empty or
    hidden do not count. Nor do those called Notes, README, Info, About, Legend, Cover, Instructions or Description,
    unless there is no other.
    """
    for are_notes in (False, True):
        names = [name for name in xml.worksheets if bool(_NOTES.fullmatch(name)) == are_notes]
        if filled := {name: details for name in names if (details := xml.details(name)).is_filled}:
            break
    return filled


def _texts(source: str, values: list[list[Any]], details: SheetDetails) -> list[list[str]]:
    rows = [[_spelled(value, source, (r, c)) for c, value in enumerate(row)] for r, row in enumerate(values)]
    for r, c in details.not_available:
        rows[r][c] = "#N/A"
    for (r, c), padding in details.padded.items():
        if r < len(rows) and c < len(rows[r]) and not isinstance(values[r][c], str) and rows[r][c].isdecimal():
            rows[r][c] = padded(rows[r][c], padding)
    return rows


def _spelled(value: object, source: str, cell: Cell) -> str:
    """A number is read with its full value, however it is displayed: 86% may be `0.8567`, and 7.0 is `7`. A number of
    16 to 20 digits is refused, because Excel keeps only 15, which changes an id.

    Excel stores an id such as `007` or `1.10` as `7` or `1.1` if the cell has no format. To keep an id, format its
    column as text and enter it again.

    A date is read as `2024-05-01`. Excel may turn entries such as `1.5` or `1-2` into dates, which are then no longer
    numbers.
    """
    if isinstance(value, str):
        return value if value.isprintable() else value.translate(_BREAKS)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and 1e15 <= abs(value) < 1e20:
        raise InputError(
            f"{source}, cell {address(cell)}: {value:.0f} has more than the 15 digits that Excel keeps of a number.",
            "If it is an id, format the column as text and enter it again. Otherwise save it as CSV.",
        )
    return str(value).removesuffix(".0")


def _fill_merged(rows: list[list[str]], ranges: Iterable[tuple[Cell, Cell]]) -> None:
    """A merged cell gives the same value to each cell that it covers, except in a row that holds nothing else."""
    # So titles and tall rows are not repeated.
    counts = [sum(map(bool, row)) for row in rows]
    for (top, left), (bottom, right) in ranges:
        if top < len(rows) and left < len(rows[top]):
            for r in range(top, min(bottom + 1, len(rows))):
                covered = rows[r][left : right + 1]
                if counts[r] > sum(map(bool, covered)):
                    rows[r][left : right + 1] = [rows[top][left]] * len(covered)
