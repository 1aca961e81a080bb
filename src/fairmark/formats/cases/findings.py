"""The findings of a report: a pathology in an anatomy, which may be negated."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fairmark.core.errors import InputError, Problem
from fairmark.core.limits import MAX_FINDINGS
from fairmark.formats.tables import Row, cell_of, columns_of

CASE = ("case", "caseid", "topic", "topicid", "volume", "volumeid")
HEADINGS = {
    "case": CASE,
    "anatomy_id": ("anatomyid", "anatrid", "anatomyrid", "anatid"),
    "anatomy": ("anatomy", "anatomyname", "bodypart"),
    "pathology_id": ("pathologyid", "pathorid", "pathologyrid", "pathoid"),
    "pathology": ("pathology", "pathologyname"),
    "negated": ("negated", "neg", "negation", "isnegated"),
}
FLAGS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "neg", "negated", "absent", "wahr", "ja"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", "pos", "present", "falsch", "nein", ""), False),
}
_NO_TERM = ("", "-", "na", "n/a", "nan", "null")
# Without a header, by their number.
_COLUMNS = {3: ("anatomy_id", "pathology_id", "negated"), 5: tuple(HEADINGS)[1:]}


class Finding(NamedTuple):
    """Each term as its id and its name, as far as those are given."""

    anatomy: tuple[str, ...]
    pathology: tuple[str, ...]
    negated: bool
    place: str


def is_header(cells: list[str]) -> bool:
    return bool(columns_of(cells, HEADINGS).keys() - {"case", "negated"})


def read_findings(source: object, rows: Sequence[Row], case: str) -> tuple[dict[str, list[Finding]], list[Problem]]:
    """By case: that of the file, unless it has a column of them. A faulty row is left out."""
    if not rows:
        return {case: []}, []
    columns, rows = _columns(source, rows)
    findings, problems = {} if "case" in columns else {case: list[Finding]()}, list[Problem]()
    if "negated" not in columns:
        problems.append(Problem("warning", f"{source} has no column 'negated'.", "All its findings count as present."))
    for row in rows:
        place, flag = f"{source}, line {row.line}", cell_of(row.cells, columns, "negated")
        own = cell_of(row.cells, columns, "case") if "case" in columns else case
        anatomy, pathology = (
            tuple(
                t for role in (f"{side}_id", side) if (t := cell_of(row.cells, columns, role)).lower() not in _NO_TERM
            )
            for side in ("anatomy", "pathology")
        )
        if not own:
            problems.append(Problem("invalid", f"{place} names no case, and is left out.", "Fill it in."))
        elif (negated := FLAGS.get(flag.casefold())) is None:
            cause = f"{place}: negated cannot be '{flag}', so the finding is left out."
            problems.append(Problem("invalid", cause, "Write 1 or 0, and quote a name that holds a comma.", case=own))
        else:
            found = findings.setdefault(own, [])
            found += [Finding(anatomy, pathology, negated, place)] * bool(anatomy or pathology)
            if len(found) > MAX_FINDINGS:
                cause = f"{place}: {own} has more than {MAX_FINDINGS:,} findings, which is the limit."
                raise InputError(cause, "If the file holds many cases, call their column 'case'.")
    return findings, problems


def _columns(source: object, rows: Sequence[Row]) -> tuple[Mapping[str, int], Sequence[Row]]:
    first = rows[0].cells
    if is_header(first):
        return columns_of(first, HEADINGS), rows[1:]
    if len(first) in _COLUMNS and first[-1].casefold() in FLAGS:
        return {role: column for column, role in enumerate(_COLUMNS[len(first)])}, rows
    cause = f"{source} is no list of findings or boxes: it starts with '{','.join(first)[:60]}'."
    raise InputError(cause, "Give it the headings anatomy_id, pathology_id and negated, or move it away.")
