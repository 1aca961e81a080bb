"""The page of the rules by which any table or list is read."""

from typing import Any

from docs.tools.markdown import docstring
from fairmark.io import footers, listings, numbers, sources, tables, text, toml, workbook_xml, workbooks

SOURCE = "the docstrings of the readers in io"

SECTIONS: dict[str, list[Any]] = {
    "Text files": [text.read_text],
    "Rows and columns": [tables.find_header, tables.rows_in, tables.unnamed_column],
    "Numbers": [numbers.parse_numbers, numbers.with_points],
    "Notes and totals under a table": [
        footers.find_footer,
        footers._Body.classify,
        footers._Body._of_summary,
        footers.Footer.ambiguity,
    ],
    "Lists without a header": [listings._titles, listings._ListingWithoutHeader.check_header],
    "Excel workbooks": [
        workbooks.workbook_text,
        workbooks._filled_worksheets,
        workbooks._refuse_hidden,
        workbooks._spelled,
        workbook_xml.padded,
        workbook_xml.WorkbookXml.details,
        workbooks._fill_merged,
    ],
    "Folders and zips": [tables.table_stem, sources.is_hidden, sources._member_name],
    "TOML files": [toml.read_toml],
}


def parts() -> list[str]:
    page = [
        "# Tables and text files",
        "These rules apply to every table and list that fairmark reads. "
        "[How files are read](../explanations/files.md) gives examples and reasons. Sizes have [limits](limits.md).",
    ]
    for heading, readers in SECTIONS.items():
        page += [f"## {heading}", *(paragraph for reader in readers for paragraph in docstring(reader))]
    return page
