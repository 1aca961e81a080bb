"""Some rows of a run or of judgements, with their values checked."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairmark.core.limits import MAX_GRADE
from fairmark.formats.retrieval.findings import SHOWN, Fault, quoted

_MENDS = {
    "score": "Give every document a score, such as 0.9 or -12.5.",
    "rank": "Give ranks such as 1, 2 and 3.",
    "grade": "Give 0 for not relevant, 1 or more for relevant, and -1 for not judged.",
    "level": "Give a number, 0 or more.",
}


@dataclass(frozen=True)
class Rows:
    frame: pl.DataFrame  # topic, document, value and line; for groups' judgements also group, and subgroup
    faults: Sequence[Fault]
    tag: str = ""  # of its last line


def checked(frame: pl.DataFrame, kind: str, faults: Sequence[Fault] = (), tag: str = "") -> Rows:
    """The column `kind` becomes `value`, of which higher is better. Rows where it is unusable become faults."""
    given = frame[kind]
    numbers = given.cast(pl.Float64, strict=False).to_numpy()
    usable = ~np.isnan(numbers)
    if kind == "grade":
        usable = (np.abs(numbers) <= MAX_GRADE) & (numbers == np.rint(numbers))
    elif kind == "level":
        usable = (numbers >= 0) & np.isfinite(numbers)
    rows = frame.drop(kind).with_columns(value=-numbers if kind == "rank" else numbers)
    if usable.all():
        return Rows(rows, faults, tag)
    wrong = frame.filter(~usable)
    examples = [
        (line, f"the {kind} of {document} in topic {topic} is {_why(value, kind)}")
        for line, topic, document, value in wrong["line", "topic", "document", kind].head(SHOWN).rows()
    ]
    return Rows(rows.filter(usable), [*faults, Fault("error", _MENDS[kind], examples, len(wrong))], tag)


def _why(value: object, kind: str) -> str:
    if value is None or value == "":
        return "empty"
    if re.fullmatch(r"[+-]?\d*,\d+(e[+-]?\d+)?", str(value), re.IGNORECASE):
        return f"{quoted(value)}, with a decimal comma in place of a point"
    wanted = {"grade": f"a whole number within ±{MAX_GRADE:,}", "level": "a number from 0 up"}.get(kind, "a number")
    return f"{quoted(value).replace('NaN', 'nan')}, which is not {wanted}"
