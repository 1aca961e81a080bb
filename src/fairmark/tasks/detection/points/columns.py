"""Other columns are ignored, unless they would change what a row means. Then the table is refused.

- **A box: `width`, `height`, `depth`; `w`, `h`, `d`; `dx`; `size_x`; `x1`, `x2`; `xmin`; `bbox`.** Only points are
  scored, so a box of any size would count as correct. Give only the centres, or score boxes. The truth may keep these
  columns if every lesion has a diameter.
- **`size`, `long_axis`, `volume`, `diameter_px` or similar, in a truth without diameters.** They could be the sizes of
  the lesions. Give a `diameter`, or set `--radius`.
- **`x (cm)`, `voxel_x`, a `unit` other than mm, or a `world_x` that differs from `x`.** The coordinates are not in
  millimetres. Convert them.
- **`malignancy_score`, `rank` or similar, or fractions between 0 and 1 that are not sizes or times, in marks without
  scores.** They could be the scores. Rename the column to `score`, or ask only for metrics that need no curve.
- **`study`, `timepoint`, `reader`, `model` or similar, with several values in one scan.** Several lists of points would
  be pooled. Name each scan in `case`, or save each list in a separate file.
- **`ProxID` or another id with several values, in a single table without a column of scans.** It could name the scans.
  Rename the column to `case`.
- **`ignore`, `excluded` or similar, where a row of the truth has 1.** The row may not be a lesion that has to be found.
  Move such rows to `--ignore`.
"""

from __future__ import annotations

import re
from dataclasses import replace

import polars as pl

from fairmark.core.errors import InputError, Message, Problem, some
from fairmark.core.limits import MAX_COORDINATE
from fairmark.core.names import bare
from fairmark.io.numbers import is_empty, parse_numbers
from fairmark.tasks.detection.points.classes import check_decisions, true_lesions
from fairmark.tasks.detection.points.headings import box_columns, boxes_error, core_of, words_of
from fairmark.tasks.detection.points.labels import is_diameter_point
from fairmark.tasks.detection.points.rows import AXES, LPS, RAS, Points, bad_number

_SIZE = re.compile(r"(lesion|nodule|tumou?r)?(?P<kind>diameter|diam|radius)(in)?(?P<unit>mm|cm)?")
_SIZE_LIKE = re.compile(r".*(diam|radius|radii|size|axis|extent|volume|width|length).*|d|r|ld|dia|rad|vol\d?|area\d?")
_OF_THE_IMAGE = {"image", "img", "scan", "voxel", "pixel", "slice", "file", "patch", "batch", "window", "id"}
_SCORE_LIKE = re.compile(
    r".*(prob|conf(?!ig|irm)|score|logit|likel|certain|suspici).*|y?pred(icted|ictions?|s)?(value)?|p|pval(ue)?|rank"
)
_MEASURES = re.compile(r"diam|radius|size|vol|area|spacing|thick|time|second|intens|spher|round|compact|solid|std|dist")
_OF_A_POINT = {"lesion", "nodule", "finding", "mark", "point", "candidate", "class", "label", "category", "index"}
_ID_WORDS = ("id", "uid", "instance", "name", "number", "no", "nr", "date")
_SCAN_LIKE = re.compile(
    r"case|scan|series(uid)?|study|exam|accession|visit|session|timepoint|t|modality|patient|subject"
)
_ID_LIKE = re.compile(r"|pid|image|img|volume|vol|ct|file|filename|path|filepath|imagepath|sample|key")
_AUTHOR_LIKE = re.compile(r"annotator|reader|rater|observer|radiologist|algorithm|model|method|team")
_SYSTEM = re.compile(r"(coord(inate)?s?|reference)?(system|space|frame|type)?")
_IN_THE_WORLD = re.compile(r"(world|physical|phys|patient|ras|lps)(coord)?x|(coord)?x(world|physical|phys|ras|lps)")


class UnusedScores(Problem):
    """A warning about scores that were not read. It stops a run in which a FROC curve would need them."""


def as_lesions(points: Points, *, has_radius: bool, is_truth: bool) -> Points:
    """The rows of the truth, or of the findings to ignore, with all that their further columns say.

    With `has_radius` the user has chosen a size for the lesions that state none.
    """
    _check_coordinates(points)
    points = replace(points, rows=_with_sizes(points))
    unsized = points.rows["diameter"].fill_null(0) <= 0
    if unsized.any() and not any(map(is_diameter_point, points.rows["label"].unique())):
        _refuse_boxes(points)
        if unsized.all() and not has_radius:
            _refuse_other_sizes(points)
    if not is_truth:
        return points
    _check_one_list_a_scan(points)
    # Some programs write a row of zeros, or of -1, for a scan without a lesion.
    fillers = [pl.all_horizontal(pl.col(*AXES, "diameter").eq_missing(value)) for value in (0, -1)]
    return replace(points, rows=true_lesions(points).filter(~pl.any_horizontal(fillers)))


def check_marks(points: Points) -> None:
    _refuse_boxes(points)
    _check_coordinates(points)
    _check_one_list_a_scan(points)
    check_decisions(points)


def warn_of_unused_scores(points: Points) -> None:
    if not points.rows["score"].has_nulls():
        return
    is_whole = points.is_alone or points.scans is not None
    for heading, cells in points.others.items():
        if _SCORE_LIKE.fullmatch(bare(heading)) or _may_hold_probabilities(heading, cells):
            would_rank = _holds_numbers(cells) and (cells.n_unique() > 1 or not is_whole)
            cause = f"{points.source}: the marks have no scores, and the column {heading} is not used."
            mend = "If a higher value in it means a more certain mark, call it score. Otherwise delete it."
            points.warnings.append((UnusedScores if would_rank else Problem)("warning", cause, mend))


def _may_hold_probabilities(heading: str, cells: pl.Series) -> bool:
    """Fractions between 0 and 1, under a heading that names no measurement."""
    if _MEASURES.search(heading.casefold()) or {*words_of(heading)} & {*_OF_THE_IMAGE, *AXES, "mm", "cm", "s"}:
        return False
    numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return bool(numbers.is_between(0, 1).all(ignore_nulls=False) and numbers.is_between(0, 1, "none").any())


def system_in_column(points: Points) -> str | None:
    """RAS or LPS, where a column such as coordinate_system gives one for every row."""
    for heading, cells in points.others.items():
        if heading and _SYSTEM.fullmatch(bare(heading)):
            systems = set(cells.str.to_uppercase().unique())
            if systems >= {RAS, LPS}:
                cause = f"{points.source}: the column {heading} holds both RAS and LPS."
                raise InputError(cause, "Give all points of a file in one coordinate system.")
            if systems in ({RAS}, {LPS}):
                return str(systems.pop())
    return None


def _holds_numbers(cells: pl.Series) -> bool:
    return bool(cells.str.contains(r"^\W*[\d.,]*\d([eE][+-]?\d+)?\s*(%|[mc]m)?$").any())


def _with_sizes(points: Points) -> pl.DataFrame:
    """From a column such as nodule_diameter or radius (cm), if there is exactly one and no plain diameter."""
    rows = points.rows
    found = [(heading, match) for heading in points.others if (match := _SIZE.fullmatch(bare(heading)))]
    if len(found) != 1 or rows["diameter"].is_not_null().any():
        return rows
    (heading, match), lines = found[0], rows["line"]
    cells = points.others[heading]
    sizes = parse_numbers(cells, points.delimiter, lambda row: points.place(lines[row]))[0].fill_nan(None)
    wrong = (sizes.is_null() & ~is_empty(cells)) | (sizes.abs() > MAX_COORDINATE)
    for row in wrong.arg_true()[:1]:
        raise bad_number(points.place(lines[row]), heading, cells[row], too_far=sizes[row] is not None)
    return rows.with_columns(
        diameter=sizes * (2 if match["kind"] == "radius" else 1) * (10 if match["unit"] == "cm" else 1)
    )


def _refuse_boxes(points: Points) -> None:
    if columns := box_columns(heading for heading, cells in points.others.items() if not is_empty(cells).all()):
        raise boxes_error(points.source, columns)


def _refuse_other_sizes(points: Points) -> None:
    for heading, cells in points.others.items():
        words = words_of(heading)
        is_of_the_image = bool(words) and (words[0] in _OF_THE_IMAGE or words[-1] == "id")
        is_unread = points.rows["diameter"].is_null().all() and _holds_numbers(cells)
        if _SIZE_LIKE.fullmatch(core_of(heading)) and is_unread and not is_of_the_image:
            raise InputError(
                f"{points.source} has no column called diameter or radius, and {heading} may give the lesions' sizes.",
                Message(
                    "Give the sizes in millimetres, in a column called diameter or radius. Or set one with {radius}."
                ),
            )


def _check_coordinates(points: Points) -> None:
    """They are read as millimetres in the scan's space, so refuse a table that says otherwise."""
    for heading, cells in points.others.items():
        name = bare(heading)
        if re.fullmatch(r"(coord(inate)?s?|position)?units?", name):
            wrong = cells.str.contains(
                r"(?i)^([cu\u00b5\u03bc]?m|(centi|micro)?met(er|re)s?|microns?|px|(vox|pix)\w*)$"
            )
        elif name and _SYSTEM.fullmatch(name):
            wrong = cells.str.contains(r"(?i)^(ijk|index|px|(vox|pix)\w*)$")
        elif _IN_THE_WORLD.fullmatch(core_of(heading)):
            given = parse_numbers(cells, points.delimiter, lambda row: points.place(points.rows["line"][row]))[0]
            wrong = (given.abs() - points.rows["x"].abs()).abs() > 0.5
        else:
            continue
        for row in wrong.arg_true()[:1]:
            raise InputError(
                f"{points.place(points.rows['line'][row])}: {heading} is {cells[row]}, so x, y and z do not seem to "
                "be millimetres in the scan's space.",
                f"Give them in millimetres, and delete the column {heading}.",
            )


def _check_one_list_a_scan(points: Points) -> None:
    """The rows of one scan must not be of several studies, readers or algorithms."""
    for heading, cells in points.others.items():
        core = core_of(heading, _ID_WORDS)
        if _AUTHOR_LIKE.fullmatch(core):
            mend = f"Give each {core}'s points in a separate file. If they make one list, delete the column."
        elif _SCAN_LIKE.fullmatch(core) or _may_name_scans(points, heading, cells):
            mend = "Name each scan in a column called case. If these rows are of one scan, delete the column."
        else:
            continue
        pairs = points.rows.select("case", "line", value=cells).filter(~is_empty(cells))
        pairs = pairs.unique(["case", "value"], keep="first", maintain_order=True)
        for case, line, _ in pairs.filter(~pl.col("case").is_first_distinct()).head(1).rows():
            scan = f"the scan {case}" if case else "what is read as one scan"
            values = some(pairs.filter(case=case)["value"], 3)
            raise InputError(f"{points.place(line)}: {scan} has more than one {heading}: {values}.", mend)


def _may_name_scans(points: Points, heading: str, cells: pl.Series) -> bool:
    """A column such as `id`, in a lone table without a column of scans, unless it numbers the points."""
    words = set(words_of(heading))
    if not points.is_alone or points.scans is not None or not points.is_table or words & _OF_A_POINT:
        return False
    is_id = bool(words & {"id", "uid"} or (words - {"date"} and _ID_LIKE.fullmatch(core_of(heading, _ID_WORDS))))
    return is_id and not (cells.is_unique().all() and cells.str.contains(r"^\d+$").all())
