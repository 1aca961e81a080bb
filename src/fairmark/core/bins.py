"""Bins for a stratum that holds a measurement, such as age, of which nearly every case has its own value."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError, Message, bad_option
from fairmark.core.metric import spell
from fairmark.core.names import in_order
from fairmark.core.patient_column import is_patient_heading

if TYPE_CHECKING:
    from fairmark.core.scores import Scores

BINS = "bins"  # the option that holds the edges, by stratum
Edges = Mapping[str, Sequence[float]]

MOST_LEVELS = 10  # numbers that are each kept as a level
_FEWEST_CASES = 10  # in a bin, where there are enough for two
_MOST_BINS = 4
_NUMBER = re.compile(
    r"([-+]?(?:[1-9]\d{0,2}(?:,\d{3})+\.?\d*|\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?) ?([^\W\d_]*|%)"
)  # 63, 0,75 or DICOM's 063Y
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_OF_SOMETHING = {"at", "in", "per", "of", "since", "from", "to", "n", "num"}  # age_at_study is no study
_NAMES_THINGS = re.compile(
    "u?id|no|nr|code|site|cent(re|er)|hospital|clinic|institut(e|ion)|fold(er)?|split|seed|repeat|run|class|label|"
    "category|type|topic|team|group|batch|scanner|device|reader|rater|annotator|video|camera|sequence|study|series"
)


def read_by(given: Iterable[str]) -> tuple[list[str], Edges]:
    """The strata that --by names, and the edges that it gives: `age=40,60`, or none with `age=each`."""
    names, edges = [], dict[str, list[float]]()
    for text in given:
        name, _, rest = text.rpartition("=")
        if name and rest.casefold() == "each":
            edges[name.casefold()] = []
        elif name and re.fullmatch(r"[-+.,\d\s]+", rest):
            try:
                edges[name.casefold()] = sorted({float(edge) for edge in rest.split(",")})
            except ValueError:
                raise bad_option("by", text, f"Give numbers separated by commas: {name}=40,60.") from None
        else:
            name = text
        names.append(name)
    return names, edges


def with_bins(scores: Scores, by: Iterable[str], given: Edges) -> Scores:
    """With the edges of these strata among its options. The strata keep their own values."""
    bins = dict(scores.options.get(BINS, {}))
    asked = {name.casefold() for name in by} if scores.per_case else set()
    for name in (name for name in scores.strata if name.casefold() in asked):
        column = scores.strata[name]
        numbers = _numbers(set(column.ravel().tolist()))
        if given.get(name.casefold()) and not numbers:
            raise InputError(
                Message("{by} {}: it holds no numbers to put into bins.", name), Message("Give {by} {} alone.", name)
            )
        if name.casefold() in given:
            bins[name] = list(given[name.casefold()])
        elif name != scores.repeat_column:
            cases = {(c, cell) for row in column.tolist() for c, cell in enumerate(row) if cell in numbers}
            is_of_cases = any(len(set(row) - {""}) > 1 for row in column.tolist())
            bins[name] = _edges(name, np.sort([numbers[cell] for _, cell in cases])) if is_of_cases else []
    bins = {name: edges for name, edges in bins.items() if edges}
    others = {name: value for name, value in scores.options.items() if name != BINS}
    return replace(scores, options=others | {BINS: bins} if bins else others)


def levels_of(scores: Scores, name: str) -> tuple[NDArray[np.object_], list[str]]:
    """A stratum by algorithm and case, in its bins if it has any; and its levels in order."""
    column = scores.strata[name]
    cells = set(column.ravel().tolist())
    if not (edges := scores.options.get(BINS, {}).get(name)):
        return column, in_order(cells)
    numbers = _numbers(cells)
    titles = _titles(edges, is_whole=all(number.is_integer() for number in (*numbers.values(), *map(float, edges))))
    binned = {cell: titles[int(np.searchsorted(edges, number, "right"))] for cell, number in numbers.items()}
    levels = np.array([[binned.get(cell, cell) for cell in row] for row in column.tolist()], object)
    return levels, list(dict.fromkeys([*titles, *in_order(cells - numbers.keys())]))


def _numbers(cells: set[str]) -> dict[str, float]:
    """Of the cells that are a number in the usual unit, if most are. Any other, such as `unknown`, stays a level."""
    found = {cell: match for cell in cells if (match := _NUMBER.fullmatch(cell))}
    units = [match[2] for match in found.values()]
    usual = max(sorted(set(units)), key=units.count, default="")
    texts = {cell: match[1] for cell, match in found.items() if match[2] == usual}
    if 2 * len(texts) <= len(cells - {""}):
        return {}
    with_commas = [text for text in texts.values() if "," in text]
    are_grouped = all(map(_GROUPED.fullmatch, with_commas))
    if (
        are_grouped
        and len(with_commas) == len(texts)
        and all(text.count(",") == 1 and "." not in text for text in with_commas)
    ):
        raise InputError(
            Message("{by}: in {}, the comma may mark thousands or decimals.", with_commas[0]), "Write it without one."
        )
    return {cell: float(text.replace(",", "" if are_grouped else ".")) for cell, text in texts.items()}


def _edges(name: str, ordered: Floats) -> list[float]:
    """Round numbers near the quantiles; none for a few distinct numbers, or for those that name things."""
    distinct = len(np.unique(ordered))
    words = [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", re.sub(r"(?i)(number|index)$", "", name))]
    names_things = bool(words and _NAMES_THINGS.fullmatch(words[-1])) and _OF_SOMETHING.isdisjoint(words)
    if is_patient_heading(name) or (names_things and (ordered == ordered.round()).all()):
        return []
    if distinct <= MOST_LEVELS and not (distinct > _MOST_BINS and 2 * distinct > len(ordered)):
        return []
    bins, edges = min(_MOST_BINS, max(2, len(ordered) // _FEWEST_CASES)), set()
    for middle in np.arange(1, bins) / bins:
        low, centre, high = np.quantile(ordered, [middle - 0.2 / bins, middle, middle + 0.2 / bins]).tolist()
        edges.add(_roundest(low, centre, high))
    above_least = ordered[ordered > ordered[0]]
    return sorted({edge if edge > ordered[0] else float(above_least[0]) for edge in edges})


def _roundest(low: float, centre: float, high: float) -> float:
    top = math.ceil(math.log10(max(abs(low), abs(high), 1e-300)))
    for power in range(top, top - 12, -1):
        for step in (10.0**power, 10.0**power / 2):
            if low <= (edge := float(f"{round(centre / step) * step:.12g}")) <= high:
                return edge
    return centre


def _titles(edges: Sequence[float], *, is_whole: bool) -> list[str]:
    def between(low: float, high: float) -> str:
        if not is_whole:
            return f"{spell(low)} to under {spell(high)}"
        return spell(low) if high - low == 1 else f"{spell(low)} to {spell(high - 1)}"

    return [f"under {spell(edges[0])}", *(between(*ends) for ends in pairwise(edges)), f"{spell(edges[-1])} or more"]
