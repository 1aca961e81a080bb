"""Which column holds what: in a run or in judgements, by a header or by the look of the first lines."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fairmark.core.errors import InputError
from fairmark.io.tables import columns_of
from fairmark.tasks.retrieval.reading.checks import SAMPLE, is_number, number_faults, read_as_scores
from fairmark.tasks.retrieval.reading.faults import LineFault

# Judgements by several groups of assessors, and preferences, are trec_eval's qrels_jg, qrels_prefs and prefs.
Kind = Literal["run", "qrels", "qrels_jg", "qrels_prefs", "prefs"]
Line = tuple[int, list[str]]  # its number and its fields

TREC: dict[Kind, tuple[str, ...]] = {
    "run": ("topic", "Q0", "document", "position", "score", "tag"),
    "qrels": ("topic", "iteration", "document", "grade"),
    "qrels_jg": ("topic", "group", "document", "grade"),
    "qrels_prefs": ("topic", "group", "document", "level"),
    "prefs": ("topic", "group", "subgroup", "document", "level"),
}
VALUES = ("score", "rank", "grade", "level")  # a layout has one of these; a `position` is a rank that is ignored

# As ir_measures, PyTerrier, ranx, BEIR and MS MARCO name them, without case and punctuation. The best comes first:
# beside a `qid`, a `query` is text, and beside a `docno`, a `docid` is PyTerrier's own count.
HEADINGS = {
    "topic": ("topicid", "queryid", "qid", "topic", "query"),
    "document": ("docno", "documentid", "docid", "corpusid", "pid", "passageid", "caseid", "document", "doc", "case"),
    "score": ("score", "sim", "similarity"),
    "rank": ("rank",),
    "tag": ("tag", "run", "runid", "runname", "system", "name"),
    "grade": ("grade", "relevance", "rel", "label", "judgement", "judgment", "score"),
}


@dataclass(frozen=True)
class LineLayout:
    columns: tuple[str, ...]
    header: tuple[str, ...] = ()
    skipped: int = 0  # the lines down to the header
    decimal_commas: bool = False

    @property
    def value(self) -> str:
        return value_among(self.columns)

    @property
    def form(self) -> str:
        return " ".join(self.header or self.columns).replace("position", "rank")


WITHOUT_HEADER = {
    "TREC run": LineLayout(TREC["run"]),
    "MS MARCO run": LineLayout(("topic", "document", "rank")),
    "ColBERT run": LineLayout(("topic", "document", "position", "score")),
    "Run of scores": LineLayout(("topic", "document", "score")),
    "TREC or MS MARCO qrels": LineLayout(TREC["qrels"]),
    "BEIR qrels": LineLayout(("topic", "document", "grade")),
}


def value_among(roles: Iterable[str]) -> str:
    return next(role for role in roles if role in VALUES)


def named_columns(headings: Iterable[object], kind: Kind) -> dict[str, int]:
    """A table with a header may have its columns in any order, and so may a data frame. It needs a topic, a document
    and a value. A run's value is its score, or its rank if it has no score. The value in qrels is the grade.

    Headings are compared without letter case and punctuation, so `query_id` matches `queryid`. If a table has several
    headings for one column, the one that is listed first is used.
    """
    # Gives the place of each column by its role, or nothing if one of the three is missing.
    places = dict.fromkeys(HEADINGS, -1) | columns_of(list(map(str, headings)), HEADINGS)
    value = "grade" if kind != "run" else "score" if places["score"] >= 0 else "rank"
    chosen = {role: places[role] for role in ("topic", "document", value)}
    if min(chosen.values()) < 0 or kind not in ("run", "qrels"):
        return {}
    further = {"position": places["rank"] if value == "score" else -1, "tag": places["tag"] if kind == "run" else -1}
    return chosen | {role: place for role, place in further.items() if place >= 0}


def first_lines(data: bytes, first: int) -> list[Line]:
    """Those that hold anything but a comment."""
    lines = []
    position = 0
    for found in re.finditer(rb"^[\0-\t\v- ]*([^\0- #].*)", data, re.MULTILINE):
        first += data.count(b"\n", position, found.start())
        position = found.start()
        start = found[1][:10_000].decode(errors="ignore")  # the cut may fall inside a character
        lines.append((first, re.findall(r"[^\0- ]+", start)))
        if len(lines) == SAMPLE:
            break
    return lines


def layout_of(lines: Sequence[Line], kind: Kind, source: str) -> tuple[LineLayout, list[LineFault]]:
    """In a file without a header, the majority of the first lines decides the layout.

    In an MS MARCO run, the lowest rank comes first. If a run has three columns and no header, the third is read as a
    rank when it holds whole numbers, and as a score otherwise.
    """
    layout = _by_header(lines, kind) or _by_look(lines, kind, source)
    rows = [fields for _, fields in lines if len(fields) >= len(layout.columns) and tuple(fields) != layout.header]
    columns = {role: [fields[c] for fields in rows] for c, role in enumerate(layout.columns)}
    guessed = [read_as_scores()] if layout == WITHOUT_HEADER["Run of scores"] else []
    layout = replace(layout, decimal_commas=_has_decimal_commas(columns[layout.value]))
    return layout, [*guessed, *number_faults(columns, named=bool(layout.header))]


def _has_decimal_commas(values: Sequence[str]) -> bool:
    """As a program prints them in many a locale. 2,424 alone shows nothing, as it may be thousands."""
    sure = r"(?i)[+-]?(0|\d{4,}),\d{3}|[+-]?\d+,(\d{1,2}|\d{4,})(e[+-]?\d+)?"
    return not any("." in value for value in values) and any(re.fullmatch(sure, value) for value in values)


def _by_header(lines: Sequence[Line], kind: Kind) -> LineLayout | None:
    for above, (line, fields) in enumerate(lines[:5]):
        if (places := named_columns(fields, kind)) and not any(map(is_number, fields)):
            roles = {place: role for role, place in places.items()}
            columns = tuple(roles.get(c, f"unused {c}") for c in range(len(fields)))
            if len(columns) == 6 and columns[:5:2] == TREC["run"][:5:2]:
                columns = (*columns[:5], roles.get(5, "tag"))
            # What stands above is a title, unless it could be a record.
            titled = not any(len(row) == len(fields) and any(map(is_number, row)) for _, row in lines[:above])
            return LineLayout(columns, tuple(fields), line if titled else 0)
    return None


def _by_look(lines: Sequence[Line], kind: Kind, source: str) -> LineLayout:
    # The majority of lines decides, so that one damaged line is refused and not read as another layout.
    width = Counter(len(fields) for _, fields in lines).most_common(1)[0][0]
    usual = [fields for _, fields in lines if len(fields) == width]
    marked = width > 1 and all(fields[1].upper() in ("0", "Q0") for fields in usual)
    if width == 1 and re.search("[,;]", usual[0][0]):
        raise InputError(
            f"{source}, line {lines[0][0]}: it has commas or semicolons between its fields, and no known header.",
            f"Name the columns in a first line, such as topic,document,{'score' if kind == 'run' else 'grade'}.",
        )
    if kind == "qrels" and width == 6 and marked:
        raise InputError(f"{source} has the six columns of a run.", "Give the judgements first, and then the run.")
    if kind == "run" and width == 4 and marked and usual[1:]:
        raise InputError(
            f"{source}, line {lines[0][0]}: it has the four columns of judgements, and not the six of a run.",
            "Give the judgements first, and then the run: topic Q0 document rank score tag.",
        )
    if marked or (kind, width) not in (("qrels", 3), ("run", 3), ("run", 4)):
        return LineLayout(TREC[kind])
    if kind == "qrels":
        return WITHOUT_HEADER["BEIR qrels"]
    if width == 4:
        return WITHOUT_HEADER["ColBERT run"]
    whole = all(re.fullmatch(r"\d+(\.0*)?", fields[2]) for fields in usual if is_number(fields[2]))
    return WITHOUT_HEADER["MS MARCO run" if whole else "Run of scores"]
