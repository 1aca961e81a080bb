"""Which column holds what: in a run or in judgements, by a header or by the look of the first lines."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from fairmark.core.errors import InputError
from fairmark.formats.retrieval.findings import Fault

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

# As ir_measures, PyTerrier, ranx, BEIR and MS MARCO name them, without case and punctuation. The best comes first.
HEADINGS = {
    "topic": ("topic", "topicid", "queryid", "qid", "query"),
    "document": ("document", "documentid", "docid", "docno", "doc", "corpusid", "pid", "passageid", "case", "caseid"),
    "score": ("score", "sim", "similarity"),
    "rank": ("rank",),
    "grade": ("grade", "relevance", "rel", "label", "judgement", "judgment", "score"),
}


@dataclass(frozen=True)
class Layout:
    columns: tuple[str, ...]
    header: tuple[str, ...] = ()
    skipped: int = 0  # the lines down to the header

    @property
    def value(self) -> str:
        return next(name for name in self.columns if name in VALUES)

    @property
    def form(self) -> str:
        return " ".join(self.header or self.columns).replace("position", "rank")


def named_columns(headings: Sequence[object], kind: Kind) -> dict[str, int] | None:
    """The places of the topic, the document and the value; None where the headings lack one."""
    plain = [re.sub(r"[\W_]", "", str(heading).casefold()) for heading in headings]
    places = {role: next((plain.index(n) for n in names if n in plain), -1) for role, names in HEADINGS.items()}
    value = "grade" if kind != "run" else "score" if places["score"] >= 0 else "rank"
    chosen = {role: places[role] for role in ("topic", "document", value)}
    return chosen if min(chosen.values()) >= 0 and kind in ("run", "qrels") else None


def first_lines(data: bytes, first: int, most: int = 300) -> list[Line]:
    """Those that hold anything but a comment."""
    lines = []
    position = 0
    for found in re.finditer(rb"^[\0-\t\v- ]*([^\0- #].*)", data, re.MULTILINE):
        first += data.count(b"\n", position, found.start())
        position = found.start()
        lines.append((first, [field.decode() for field in re.findall(rb"[^\0- ]+", found[1][:10_000])]))
        if len(lines) == most:
            break
    return lines


def layout_of(lines: Sequence[Line], kind: Kind, source: str) -> tuple[Layout, list[Fault]]:
    for number, fields in lines[:5]:  # a title may stand above a header
        if (places := named_columns(fields, kind)) and not any(map(_is_number, fields)):
            roles = {place: role for role, place in places.items()}
            return Layout(tuple(roles.get(c, f"unused {c}") for c in range(len(fields))), tuple(fields), number), []
    # Most lines decide, so that one damaged line is refused and does not pass for another layout.
    width = Counter(len(fields) for _, fields in lines).most_common(1)[0][0]
    usual = [line for line in lines if len(line[1]) == width]
    marked = width > 1 and all(fields[1].upper() in ("0", "Q0") for _, fields in usual)
    if kind == "run":
        return _of_run(usual, marked, source)
    if kind == "qrels" and width == 6 and marked:
        raise InputError(f"{source} has the six columns of a run.", "Give the judgements first, and then the run.")
    if kind == "qrels" and width == 3 and not marked:
        return Layout(("topic", "document", "grade")), []
    return Layout(TREC[kind]), []


def _of_run(lines: Sequence[Line], marked: bool, source: str) -> tuple[Layout, list[Fault]]:
    width = len(lines[0][1])
    if width == 4 and marked and len(lines) > 1:
        raise InputError(
            f"{source}, line {lines[0][0]}: it has the four columns of judgements, and no score.",
            "Give the judgements first, and then the run: topic Q0 document rank score tag.",
        )
    if width == 3 and not marked:
        if all(_is_number(fields[2]) and re.fullmatch(r"\d+(\.0*)?", fields[2]) for _, fields in lines):
            return Layout(("topic", "document", "rank")), list(_doubtful_ranks(lines))
        cause = "of its three columns, the last holds no ranks, so it is read as scores, the highest first"
        fault = Fault("warning", "To say so, start the file with the line: topic document score.", [(0, cause)])
        return Layout(("topic", "document", "score")), [fault]
    columns = ("topic", "document", "position", "score") if width == 4 and not marked else TREC["run"]
    places = columns.index("position"), columns.index("score")
    return Layout(columns), list(_disorder(lines, *places)) if width >= len(columns) else []


def _is_number(text: str) -> bool:
    try:
        return not math.isnan(float(text))
    except ValueError:
        return False


def _doubtful_ranks(lines: Sequence[Line]) -> Iterator[Fault]:
    """Whole scores would pass for ranks, and be read upside down."""
    steps = [float(below[2]) - float(above[2]) for (_, above), (_, below) in pairwise(lines) if above[0] == below[0]]
    if steps and max(steps) <= 0:
        cause = "its third column is read as MS MARCO's rank, the lowest first, though it does not rise down the file"
        yield Fault("warning", "If it holds scores, start the file with the line: topic document score.", [(0, cause)])


def _disorder(lines: Sequence[Line], rank: int, score: int) -> Iterator[Fault]:
    """Only the scores order a run, which people who write distances or one score for all do not expect."""
    numeric = [fields for _, fields in lines if _is_number(fields[rank]) and _is_number(fields[score])]
    gains = [
        (float(below[score]) - float(above[score])) * (float(below[rank]) - float(above[rank]))
        for above, below in pairwise(numeric)
        if above[0] == below[0] and float(above[rank]) != float(below[rank])
    ]
    if len(gains) > 1 and min(gains) >= 0:
        how = "rise with the ranks, so the last rank comes first" if max(gains) else "are all equal, so ids decide"
        yield Fault(
            "warning",
            "The rank column is ignored, as in trec_eval. Give the best document the highest score.",
            [(0, f"in its first lines the scores {how}")],
        )
