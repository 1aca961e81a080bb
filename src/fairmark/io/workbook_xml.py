"""What calamine does not report of a workbook: errors, formulas without values, hidden rows and padded ids.

calamine reads the first two as empty cells. It also holds every cell that a worksheet spans in memory, filled or not.
So each worksheet's XML is checked before calamine reads it.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS

BOOK = "xl/workbook.xml"
Cell = tuple[int, int]  # its row and column, from 0
# A number format that turns a whole number into an id, such as `000`, `"case_"000`, `\P000` or `00000\-0000`.
Padding = tuple[str, ...]  # the text before, between and after the digits

_DIGITS = "0123456789"
_TOKEN = re.compile(r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|(?P<unseen>[_*].|\[[A-Za-z]+\d*\]|\[\$-\w+\])|(?P<bare>.)')


@dataclass
class SheetDetails:
    is_filled: bool = False
    fault: tuple[Cell, str, str] | None = None  # the first, with its cause and mend
    not_available: list[Cell] = field(default_factory=list)
    padded: dict[Cell, Padding] = field(default_factory=dict)
    hidden: set[int] = field(default_factory=set)  # rows


class WorkbookXml:
    def __init__(self, archive: ZipFile, source: str) -> None:
        self._archive, self._source = archive, source
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise self._too_large()
        targets = {
            rel.get("Id"): rel.get("Target", "") for rel in self._all("xl/_rels/workbook.xml.rels", "Relationship")
        }
        self.worksheets = {  # the visible ones, each with its place in the archive
            sheet.attrib["name"]: posixpath.join("/xl", targets[link])[1:]
            for sheet in self._all(BOOK, "sheet")
            for key, link in sheet.items()
            if key.endswith("}id") and sheet.get("state", "visible") == "visible"
        }
        # XlsxWriter stores 0 for every formula, and asks Excel to work them out on opening.
        self._is_stale = any(calc.get("fullCalcOnLoad") in ("1", "true") for calc in self._all(BOOK, "calcPr"))
        self._lengths = [sum(map(len, string.itertext())) for string in self._all("xl/sharedStrings.xml", "si")]
        self._paddings = dict(self._padded_styles())

    def details(self, worksheet: str) -> SheetDetails:
        """A formula is read as the value that was saved with it. A formula that a program wrote and nothing has
        calculated is refused. Open the workbook in Excel or LibreOffice, and save it again.

        `#N/A` means that there is no value: no score, no word and no stratum. Other errors, such as `#DIV/0!` or
        `#REF!`, are refused, so correct or empty those cells.
        """
        found, height, width, length = SheetDetails(), 0, 0, 0
        for (row, column), cell in self._cells(self.worksheets[worksheet], found.hidden):
            found.is_filled, height, width = True, max(height, row + 1), max(width, column + 1)
            if height * width > MAX_WORKBOOK_CELLS:
                corner = address((height - 1, width - 1))
                raise InputError(
                    f"{self._source} reaches {corner}, past the limit of {MAX_WORKBOOK_CELLS:,} cells.",
                    "Delete any stray cell far from the table, or save it as CSV.",
                )
            kind, first = cell.get("t"), cell[0]
            is_formula = first.tag.endswith("}f")
            value = (cell.findtext(first.tag[:-1] + "v") if is_formula else first.text) or ""
            if is_formula and ((not value and kind != "str") or (self._is_stale and value in ("", "0"))):
                mend = "Open the workbook in Excel or LibreOffice, let it calculate, and save it."
                found.fault = found.fault or ((row, column), "its formula has not been calculated", mend)
            elif kind == "e" and value == "#N/A":
                found.not_available.append((row, column))
            elif kind == "e":
                mend = "Correct its formula, or empty the cell."
                found.fault = found.fault or ((row, column), f"it holds the error {value}", mend)
            elif kind == "s" and value:
                if (length := length + self._lengths[int(value)]) > MAX_WORKBOOK_BYTES:
                    raise self._too_large()
            elif padding := self._paddings.get(cell.get("s", "0")):
                found.padded[row, column] = padding
        return found

    def _too_large(self) -> InputError:
        return InputError(
            f"{self._source} unpacks past the limit of {MAX_WORKBOOK_BYTES >> 20} MB for a workbook.", "Save it as CSV."
        )

    def _padded_styles(self) -> Iterator[tuple[str, Padding]]:
        codes = {fmt.get("numFmtId"): fmt.get("formatCode", "") for fmt in self._styles("numFmts")}
        for number, style in enumerate(self._styles("cellXfs")):
            if padding := padding_of(codes.get(style.get("numFmtId"), "")):
                yield str(number), padding

    def _styles(self, tag: str) -> Iterator[Element]:
        return (style for group in self._all("xl/styles.xml", tag) for style in group)

    def _cells(self, part: str, hidden: set[int]) -> Iterator[tuple[Cell, Element]]:
        """The cells with content. One without an address follows the one before it. Adds rows to `hidden`."""
        if part not in self._archive.NameToInfo:
            raise KeyError(part)
        row = -1
        for cells in self._all(part, "row"):
            row, column = int(cells.get("r", row + 2)) - 1, -1
            if cells.get("hidden") in ("1", "true"):
                hidden.add(row)
            for cell in cells:
                letters = (ref := cell.get("r", "")).rstrip(_DIGITS)
                row, column = (int(ref[len(letters) :]) - 1, _column(letters)) if ref else (row, column + 1)
                if len(cell):
                    yield (row, column), cell

    def _all(self, part: str, tag: str) -> Iterator[Element]:
        """In any namespace, as strict files have their own. Each is emptied once it has been looked at."""
        if part not in self._archive.NameToInfo:
            return
        ending = "}" + tag
        with self._archive.open(part) as stream:
            for _, element in iterparse(stream):
                if element.tag.endswith(ending):
                    yield element
                    element.clear()


@cache
def _column(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError(f"no column is called '{letters}'")
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters.upper()))) - 1


def address(cell: Cell) -> str:
    """As Excel names it: B7."""
    letters, left = "", cell[1] + 1
    while left:
        left, letter = divmod(left - 1, 26)
        letters = chr(65 + letter) + letters
    return f"{letters}{cell[0] + 1}"


def padding_of(code: str) -> Padding | None:
    """None for the format of an amount, such as `0.00` or `0" mm"`."""
    texts = [""]
    for token in _TOKEN.finditer(code):
        if token["bare"] == ";":  # the rest is for negative numbers, zero and text
            break
        if token["bare"] == "0":
            texts.append("")
        elif token["bare"] and not re.fullmatch(r"[-() ACFIJKLOPQRTUVWXZ]", token["bare"]):
            return None
        else:
            texts[-1] += token["quoted"] or token["escaped"] or token["bare"] or ""
    before, after = texts[0].lstrip(), texts[-1].rstrip()
    is_id = len(texts) > 2 or (len(texts) == 2 and re.fullmatch(r"[^\W\d]+-?", before))
    is_amount = re.search(r"[$€£¥]", before) or not re.match(r"$|[-_.A-Z)]", after)
    return (before, *texts[1:-1], after) if is_id and not is_amount else None


def padded(digits: str, padding: Padding) -> str:
    """A whole number with a format such as `000`, `"case_"000` or `\\P000` is read as it is displayed: `007`,
    `case_007` or `P007`.
    """
    # As in Excel, the first place takes any extra digits.
    digits = digits.zfill(len(padding) - 1)
    first = len(digits) - len(padding) + 2
    return padding[0] + "".join(map(str.__add__, [digits[:first], *digits[first:]], padding[1:]))
