"""`evidence/answers.csv` has a row for each algorithm and case. `rank` and `report` compute every metric from it.

- `truth`, `prediction`: the true and the predicted class.
- `form`: `labels`, `probabilities`, `logits` or `raw`. It is empty if the case has no usable prediction.
- `threshold`, `cost`: present if a threshold or a table of costs was given.
- `probability`: the probability of the positive class. With more than two classes, that of the most likely class.
- `likeliest_is_true`: with more than two classes, whether the most likely class is the true one.
- `truth_probability`, `brier`: the probability of the true class, and the squared error.
- `score_0`, `score_1`, ...: the scores that the curves use, in the order of `class_names` in `run.json`. Two classes
  share one column.
- `packed_order`: replaces the scores when cases times classes exceed 2 million. It keeps only the order that `auroc`
  and `ap` need, so both stay exact for any subset of the cases. The other metrics of curves are then refused.
"""

from __future__ import annotations

import base64
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.cache import EvidenceCache
from fairmark.core.combine import ALL
from fairmark.core.status import skipped_targets
from fairmark.tasks.classification.limits import MANY_IN_A_CLASS, MOST_LISTED_CLASSES

if TYPE_CHECKING:
    import polars as pl

    from fairmark.core.scores import Scores

ANSWERS = "answers"
PACKED = "packed_order"  # a column; and the option that holds a checksum of the cases whose scores were packed
CLASSES, POSITIVE = "class_names", "positive_class"  # options


def score_heading(number: int) -> str:
    return f"score_{number}"


def packed(scores: Floats, row_of: Ints, truths: Ints) -> list[str | None]:
    """A short text for each case, in place of a thousand numbers.

    A curve only compares a class's own cases with the others. So a score can be replaced by its place among the
    scores of those cases, which is a small number and mostly 0, and every subset of the cases keeps its exact curve.
    """
    kind = np.dtype("<u2" if np.bincount(truths).max() < 2**15 else "<u4")
    places, answered = np.zeros((len(truths), scores.shape[1]), kind), row_of >= 0
    for first in range(0, scores.shape[1], 64):
        block = np.ascontiguousarray(scores[row_of, first : first + 64].T)
        for number, column in enumerate(block, first):
            own = np.unique(column[answered & (truths == number)])
            below = own.searchsorted(column)
            places[:, number] = 2 * below + (np.append(own, np.nan)[below] == column)
    texts = (base64.b64encode(zlib.compress(row.tobytes(), 1)).decode() for row in places)
    return [text if is_answered else None for text, is_answered in zip(texts, answered.tolist(), strict=True)]


@dataclass(eq=False)
class Answers:
    """One algorithm's rows, in the order of the scores' cases."""

    whole: pl.DataFrame  # by whose identity the cache finds this
    table: pl.DataFrame
    classes: tuple[str, ...]
    positive: int | None
    is_packed: bool
    attempted: Flags
    kept: dict[object, Any] = field(default_factory=dict)  # what the metrics work out

    @property
    def upper(self) -> int:
        return 1 if self.positive is None else self.positive

    @property
    def judged(self) -> list[int]:
        """The classes that are scored against the rest, and over which `all` is the mean."""
        return [self.upper] if len(self.classes) == 2 else list(range(len(self.classes)))

    @property
    def targets(self) -> list[str]:
        """The classes that have values of their own."""
        is_listed = 2 < len(self.classes) <= MOST_LISTED_CLASSES
        return [f"class {name}" if name == ALL else name for name in self.classes] if is_listed else []

    @cached_property
    def truths(self) -> Ints:
        return self._numbers("truth")

    @cached_property
    def is_large(self) -> bool:
        """Whether an area is as good as linear in the cases' weights, or too costly to compute again."""
        sizes = np.bincount(self.truths[self.attempted], minlength=len(self.classes))
        return self.is_packed or bool(sizes.min() >= MANY_IN_A_CLASS)

    @cached_property
    def answered(self) -> Flags:
        return self.table["form"].is_not_null().to_numpy()

    @cached_property
    def predictions(self) -> Ints:
        """-1 where there is none. Of two classes, a case without an answer gets the wrong one."""
        given = self._numbers("prediction")
        return np.where(given < 0, 1 - self.truths, given) if len(self.classes) == 2 else given

    @cached_property
    def form(self) -> str:
        return str(next(iter(self.table["form"].drop_nulls()), "labels"))

    def has(self, heading: str) -> bool:
        """Whether every answered case has a value there."""
        return heading in self.table.columns and not self.table[heading].filter(self.answered).has_nulls()

    def column(self, heading: str, otherwise: float | Floats = np.nan) -> Floats:
        if heading not in self.table.columns:
            return np.zeros(len(self.table)) + otherwise
        values = self.table[heading].cast(float).to_numpy()
        return np.where(np.isnan(values), otherwise, values)

    def scores(self, number: int) -> Floats:
        """Of a judged class. Labels count as scores of 0 and 1."""
        if self.has_packed:
            return self._unpacked[number].astype(float)
        heading = score_heading(number if len(self.classes) > 2 else 0)
        return self.column(heading, (self.predictions == number) * 1.0)

    @cached_property
    def has_packed(self) -> bool:
        return self.has(PACKED) and bool(self.answered.any())

    @cached_property
    def _unpacked(self) -> Any:
        """[class, case]"""
        places: Any = None
        for case, text in enumerate(self.table[PACKED]):
            if text:
                data = zlib.decompressobj().decompress(base64.b64decode(text), 4 * len(self.classes))
                row = np.frombuffer(data, f"<u{len(data) // len(self.classes)}")
                places = np.zeros((len(self.table), len(row)), row.dtype) if places is None else places
                places[case] = row
        return np.ascontiguousarray(places.T)

    def _numbers(self, heading: str) -> Ints:
        places = {name: place for place, name in enumerate(self.classes)}
        return self.table[heading].cast(str).replace_strict(places, default=-1).cast(int).to_numpy()


def _answers(scores: Scores, algorithm: str) -> Answers:
    import polars as pl

    whole = scores.evidence[ANSWERS]
    table = whole.filter(pl.col("algorithm") == algorithm)
    cases = pl.Series("case", scores.cases, pl.String)
    if not table["case"].equals(cases):
        table = cases.to_frame().join(table, "case", "left", maintain_order="left")
    classes, positive = tuple(scores.options[CLASSES]), scores.options[POSITIVE]
    skipped = skipped_targets(scores.statuses[scores.algorithms.index(algorithm)]).all(axis=1)
    attempted = ~skipped & table["truth"].is_not_null().to_numpy()
    place = None if positive is None else classes.index(positive)
    return Answers(whole, table, classes, place, bool(scores.options.get(PACKED)), attempted)


answers_of = EvidenceCache(_answers, ANSWERS)


def with_ranks(scores: Scores) -> Scores:
    """Each algorithm's scores as their ranks, from 0 to 1, so that two algorithms share a scale."""
    import polars as pl

    tables = []
    for algorithm in scores.algorithms:
        answers, ranks = answers_of(scores, algorithm), {}
        for place, number in enumerate(answers.judged):
            given = pl.Series(np.where(answers.answered, answers.scores(number), np.nan), nan_to_null=True)
            ranks[score_heading(place)] = (given.rank() - 0.5) / max(1, given.count())
        tables.append(answers.table.with_columns(algorithm=pl.lit(algorithm), **ranks))
    return replace(scores, evidence={ANSWERS: pl.concat(tables)})
