"""A table of findings has one finding in each row: a pathology in a part of the anatomy. Its columns are `anatomy_id`,
`pathology_id` and `negated`, which is 1 if the report says that the finding is absent and 0 otherwise.

Names can replace the ids, or accompany them in the columns `anatomy` and `pathology`. Either the anatomy or the
pathology can be empty. With a column `case`, one table can hold many cases.

Without the column `negated`, all findings count as present. The file is then refused if it has another column of yes
and no. A table without a header must have the three columns above, or five columns with each name after its id.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fairmark.core.errors import InputError, Problem, some
from fairmark.core.limits import MAX_FINDINGS
from fairmark.io.tables import Row, cell_of, columns_of

CASE = ("case", "caseid", "volume", "volumeid", "patient", "patientid")
TOPIC = ("topic", "topicid", "query", "queryid")
HEADINGS = {
    "case": CASE + TOPIC,
    "anatomy_id": ("anatomyid", "anatrid", "anatomyrid", "anatid"),
    "anatomy": ("anatomy", "anatomyname", "bodypart", "organ"),
    "pathology_id": ("pathologyid", "pathorid", "pathologyrid", "pathoid"),
    "pathology": ("pathology", "pathologyname", "finding"),
    "negated": ("negated", "neg", "negation", "isnegated"),
}
FLAGS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "neg", "negated", "absent", "wahr", "ja"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "pos", "present", "falsch", "nein", ""), False),
}
_NO_TERM = ("", "-", "na", "n/a", "#n/a", "nan", "null")
# Without a header, by their number.
_COLUMNS = {3: ("anatomy_id", "pathology_id", "negated"), 5: tuple(HEADINGS)[1:]}


class Finding(NamedTuple):
    """Each term as its id and its name, as far as those are given."""

    anatomy: tuple[str, ...]
    pathology: tuple[str, ...]
    negated: bool
    place: str


def is_header(cells: list[str]) -> bool:
    """One heading is too few: a table of the cases' modality and body part holds no findings."""
    return len({role.removesuffix("_id") for role in columns_of(cells, HEADINGS)} - {"case"}) > 1


def read_findings(
    source: object, rows: Sequence[Row], case: str, *, is_lone: bool, of_topics: bool
) -> tuple[dict[str, list[Finding]], list[Problem]]:
    """By case: that of the file, unless it has a column of them. A faulty row is left out."""
    if not rows:
        return {case: []}, []
    columns, body = _columns(source, rows, of_topics=of_topics)
    findings, problems = {} if "case" in columns else {case: list[Finding]()}, list[Problem]()
    if "negated" not in columns:
        _refuse_other_flags(source, rows[0].cells, body, columns)
        problems.append(Problem("warning", f"{source} has no column 'negated'.", "All its findings count as present."))
    unused = [f"'{cell}'" for column, cell in enumerate(rows[0].cells) if cell and column not in columns.values()]
    for role in ("anatomy", "pathology", *["case"] * is_lone):
        if unused and not columns.keys() & {role, f"{role}_id"}:
            cause = f"{source} has no column '{role}', and nothing is read from {some(unused, 3)}."
            problems.append(Problem("warning", cause, "If one of those is that column, rename it."))
    for row in body:
        place, flag = f"{source}, line {row.line}", cell_of(row.cells, columns, "negated")
        name = cell_of(row.cells, columns, "case") if "case" in columns else case
        anatomy, pathology = (
            tuple(
                t for role in (f"{side}_id", side) if (t := cell_of(row.cells, columns, role)).lower() not in _NO_TERM
            )
            for side in ("anatomy", "pathology")
        )
        if not name:
            problems.append(Problem("invalid", f"{place} names no case, and is left out.", "Fill it in."))
        elif (negated := _flag(flag)) is None:
            cause = f"{place}: negated cannot be '{flag}', so the finding is left out."
            problems.append(Problem("invalid", cause, "Write 1 or 0, and quote a name that holds a comma.", case=name))
        else:
            found = findings.setdefault(name, [])
            found += [Finding(anatomy, pathology, negated, place)] * bool(anatomy or pathology)
    for name in [name for name, found in findings.items() if len(found) > MAX_FINDINGS]:
        cause = f"{source} gives {name} more than {MAX_FINDINGS:,} findings, which is the limit, so none is used."
        mend = "Check its rows." if "case" in columns else "If the file holds many cases, call their column 'case'."
        problems.append(Problem("invalid", cause, mend, case=name))
        del findings[name]
    return findings, problems


def _flag(cell: str) -> bool | None:
    """A spreadsheet may write 1 as `1.0`, `1,00` or `1E+00`."""
    text = unicodedata.normalize("NFKC", cell).casefold()
    return FLAGS.get(re.sub(r"^([01])([.,]0*)?(e[+-]?0+)?$", r"\1", text))


def _refuse_other_flags(source: object, header: list[str], body: Sequence[Row], columns: Mapping[str, int]) -> None:
    """A column of yes and no under an unknown heading may say which findings are negated, or which are present."""
    for column, heading in enumerate(header):
        flags = {_flag(cell) for row in body for cell in row.cells[column : column + 1] if cell}
        if heading and column not in columns.values() and flags == {True, False}:
            raise InputError(
                f"{source} has no column 'negated', and its column '{heading}' may say which findings are negated.",
                "Add a column 'negated', with 1 for a finding that is absent and 0 for one that is present.",
            )


def _columns(source: object, rows: Sequence[Row], *, of_topics: bool) -> tuple[Mapping[str, int], Sequence[Row]]:
    first = rows[0].cells
    if is_header(first):
        return columns_of(first, HEADINGS | ({"case": TOPIC + CASE} if of_topics else {})), rows[1:]
    if len(first) in _COLUMNS and _flag(first[-1]) is not None and first[-1].casefold() not in HEADINGS["negated"]:
        return {role: column for column, role in enumerate(_COLUMNS[len(first)])}, rows
    headings = "anatomy_id, pathology_id and negated; or topic, i0, j0, k0, i1, j1 and k1"
    cause = f"{source} is not a table of findings or boxes: it starts with '{','.join(first)[:60]}'."
    raise InputError(cause, f"Give it the headings {headings}, or remove it from the folder.")
