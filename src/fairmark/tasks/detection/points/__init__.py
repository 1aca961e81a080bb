"""The truth, `--ignore` and each submission can be a file, a folder or a zip, in one of these formats.

- **A table** (many scans): `case,x,y,z`, or LUNA16's `seriesuid,coordX,coordY,coordZ`, with any further columns.
- **A table without `case`** (one scan): the same, or Slicer's exported `label,l,p,s` or `label,r,a,s`.
- **`.fcsv`** (one scan): VISCERAL's `label,x,y,z`, or Slicer's newer columns. A `# columns =` line may add `score`,
  `site` or `diameter`.
- **`.mrk.json`** (one scan): Slicer's point lists, in mm or µm. Lines, curves and boxes (ROIs) are refused.

Coordinates are millimetres in the scan's space, not voxel indices. A Slicer point that was never placed is ignored,
with a warning. VISCERAL's lesion files are not public, so their reader has only been tested on files made in that
layout.
"""

from __future__ import annotations

import re

from fairmark.core.limits import MAX_POINT_BYTES
from fairmark.io.sheets import parse_sheet
from fairmark.io.sources import File
from fairmark.io.tables import table_stem
from fairmark.io.text import read_text
from fairmark.tasks.detection.points.rows import NotPointsError, Points, stated_system
from fairmark.tasks.detection.points.slicer import header_of, read_fcsv, read_markups
from fairmark.tasks.detection.points.table import is_header, no_header, read_table

FORMATS = ".fcsv, .mrk.json or CSV"
_SLICERS = re.compile(r"\.(fcsv|mrk\.json|json)(\.(gz|bz2|xz))?$", re.IGNORECASE)
_START = 2**16  # characters in which a header is sought


def points_stem(name: str) -> str | None:
    """A file's name without its extensions, or None if it cannot be a list of points."""
    return name[: found.start()] if (found := _SLICERS.search(name)) else table_stem(name)


def read_points(file: File, number: str, *, one_scan: bool = False, prefers_mm: bool = True) -> Points:
    """The content decides the format. `number` says which to read beside the coordinates: the diameter or the score.

    Without a header, rows are label,x,y,z only in a .fcsv or with `one_scan`. Without `prefers_mm`, the first
    of the columns x and x_mm is read.
    """
    source, text = str(file), read_text(file, MAX_POINT_BYTES)
    start = text[:_START].lstrip()
    if not start.strip('" \n'):
        points = Points(source, is_blank=True)
        points.warn(f"{source} is empty.", "It is read as having no points. If it was truncated, save it again.")
        return points
    if start.startswith(("{", "[")):
        return read_markups(source, text)
    header, lines = header_of(start), [re.split(r"[,;\t|]", line) for line in start.split("\n", 20)[:20]]
    slicers = bool(header.keys() & {"columns", "markupsfiducialfileversion"})
    may_be_bare = one_scan or ".fcsv" in file.name.casefold()
    headings = next((cells for cells in lines if is_header(cells) and not (may_be_bare and "#" in cells[0])), None)
    if slicers or (may_be_bare and not headings):
        return read_fcsv(source, text, number)
    if not headings:
        raise no_header(source, lines[0], NotPointsError)
    if headings[0].startswith("#"):  # as NumPy writes a header
        text = text.replace(headings[0], headings[0].lstrip("# "), 1)
    points = read_table(parse_sheet(source, text, is_header), number, prefers_mm=prefers_mm)
    if "coordinatesystem" in header:
        points.stated = stated_system(source, header["coordinatesystem"])
    return points
