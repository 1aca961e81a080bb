"""Some rows of a run or of judgements, with their values checked."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairmark.core.limits import MAX_GRADE
from fairmark.formats.retrieval.faults import SHOWN, Fault, quoted

_MENDS = {
    "score": "Give every document a score, such as 0.9 or -12.5.",
    "rank": "Give ranks such as 1, 2 and 3.",
    "grade": "Give 0 for not relevant, 1 or more for relevant, and -1 for not judged.",
    "level": "Give 0 for not relevant, and more to the documents that are preferred.",
}


@dataclass(frozen=True)
class Rows:
    frame: pl.DataFrame  # topic, document, value and line; for groups' judgements also group, and subgroup
    faults: Sequence[Fault]
    tags: Sequence[str] = ()  # some of those in it, ending with that of its last line


def checked(frame: pl.DataFrame, kind: str, faults: Sequence[Fault] = ()) -> Rows:
    """The column `kind` becomes `value`, of which higher is better. Rows where it is unusable become faults."""
    given, tags = frame[kind], _tags(frame)
    numbers = given.cast(pl.Float64, strict=False).to_numpy()
    usable = ~np.isnan(numbers)
    if kind == "grade":
        usable = (np.abs(numbers) <= MAX_GRADE) & (numbers == np.rint(numbers))
    rows = frame.drop(kind, "tag", strict=False).with_columns(value=-numbers if kind == "rank" else numbers)
    if usable.all():
        return Rows(rows, faults, tags)
    wrong = frame.filter(~usable)
    examples = [
        (line, f"the {kind} of {document} in topic {topic} is {_why(value, kind)}")
        for line, topic, document, value in wrong["line", "topic", "document", kind].head(SHOWN).rows()
    ]
    return Rows(rows.filter(usable), [*faults, Fault("error", _MENDS[kind], examples, len(wrong))], tags)


def _tags(frame: pl.DataFrame) -> list[str]:
    """Runs that were joined have long stretches of each, so a sample shows them."""
    if "tag" not in frame.columns or frame.is_empty():
        return []
    sample = frame["tag"].gather_every(len(frame) // 1000 + 1)
    return [*sample.unique(maintain_order=True).head(3), frame["tag"][-1]]


def _why(value: object, kind: str) -> str:
    if value is None or value == "":
        return "empty"
    if re.fullmatch(r"[+-]?\d*,\d+(e[+-]?\d+)?", str(value), re.IGNORECASE):
        return f"{quoted(value)}, with a decimal comma in place of a point"
    wanted = f"a whole number within ±{MAX_GRADE:,}" if kind == "grade" else "a number"
    return f"{quoted(value).replace('NaN', 'nan')}, which is not {wanted}"
