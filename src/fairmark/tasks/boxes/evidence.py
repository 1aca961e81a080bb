"""One algorithm's evidence as arrays. Every metric is computed from this."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.cache import EvidenceCache
from fairmark.core.errors import InputError
from fairmark.core.names import in_order
from fairmark.core.status import skipped_targets
from fairmark.tasks.boxes.outcomes import OBJECTS, PREDICTIONS, column_of, in_sizes
from fairmark.tasks.score_ranks import ranks_from_the_top

if TYPE_CHECKING:
    import polars as pl

    from fairmark.core.scores import Scores


class Evidence:
    """The predictions are in order of class and falling score. Those of classes without objects come last."""

    def __init__(self, scores: Scores, algorithm: str) -> None:
        self._tables = list(scores.evidence.values())  # the cache knows them by their identity
        predictions, objects = (_rows_of(scores.evidence[name], algorithm) for name in (PREDICTIONS, OBJECTS))
        objects = objects.filter(~objects["ignored"])
        self.classes = in_order(objects["class"].unique())
        self.attempted: Flags = ~skipped_targets(scores.statuses[scores.algorithms.index(algorithm)])[:, 0]
        self.max_boxes = int(scores.options.get("max_boxes") or 0)
        self.object_case, self.object_label = (
            _codes(objects["case"], scores.cases),
            _codes(objects["class"], self.classes),
        )
        self.object_sizes = in_sizes(objects["area"].to_numpy())
        label, score = _codes(predictions["class"], self.classes), predictions["score"].to_numpy()
        self.has_scores = not np.isnan(score).all()
        order = _order(label, np.nan_to_num(score), predictions["image_order"].to_numpy(), len(self.classes))
        self._rows = predictions if order is None else predictions[order]
        self.label = label if order is None else label[order]
        self.score: Floats = score if order is None else score[order]
        self.rank, self._cases = self._rows["rank"].to_numpy(), scores.cases
        self.kept: dict[object, Any] = {}  # values over all cases, which tables ask for again and again

    @cached_property
    def case(self) -> Ints:
        return _codes(self._rows["case"], self._cases)

    def outcomes(self, threshold: float) -> NDArray[np.uint8]:
        name = column_of(threshold)
        if name not in self._rows.columns or self._rows[name].has_nulls():
            raise InputError(
                f"These boxes were not matched at an IoU of {threshold:g}.", "Score again with that metric."
            )
        return self._rows[name].to_numpy().astype(np.uint8, copy=False)

    def hits_and_falses(self, threshold: float) -> tuple[Flags, Flags]:
        outcomes = self.outcomes(threshold)
        return outcomes & 1 > 0, outcomes & 17 == 0

    def with_ranks(self, threshold: float) -> pl.DataFrame:
        """The predictions, with ranks in place of their scores. The FROC curve at this threshold stays the same."""
        import polars as pl

        score, counted = np.nan_to_num(self.score), np.logical_or(*self.hits_and_falses(threshold))
        ranks = ranks_from_the_top(score, score[counted & self.attempted[self.case]], self.attempted.sum())
        return self._rows.with_columns(score=pl.Series(ranks))

    def counts(self, threshold: float) -> Floats:
        """[hits, false predictions or objects, case]"""
        hits, falses = self.hits_and_falses(threshold)
        counted = self.case[hits], self.case[falses], self.object_case
        return np.array(
            [np.bincount(cases, minlength=len(self.attempted)) * self.attempted for cases in counted], float
        )


evidence_of = EvidenceCache(Evidence, PREDICTIONS, OBJECTS)


def _rows_of(table: pl.DataFrame, algorithm: str) -> pl.DataFrame:
    is_own = table["algorithm"] == algorithm
    return table if is_own.all() else table.filter(is_own)


def _codes(cells: pl.Series, names: Any) -> Ints:
    """Any other name comes after these."""
    import polars as pl

    codes = cells.cast(pl.String).cast(pl.Enum(list(names)), strict=False).to_physical().cast(pl.Int64)
    return codes.fill_null(len(names)).to_numpy()


def _order(label: Ints, score: Floats, image_order: Ints, classes: int) -> Ints | None:
    """None where the rows are in order already, as they are unless results were joined."""
    step, fall = np.diff(label), np.diff(score)
    is_next = (fall < 0) | ((fall == 0) & (image_order[1:] >= image_order[:-1])) | (label[1:] == classes)
    return None if ((step > 0) | ((step == 0) & is_next)).all() else np.lexsort([image_order, -score, label])
