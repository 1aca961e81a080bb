"""Documents whose ids a spreadsheet has taken for numbers, so that 007 became 7 and 1.10 became 1.1."""

from __future__ import annotations

import re
from functools import cached_property

import numpy as np
import polars as pl

from fairmark.core.arrays import Ints
from fairmark.formats.retrieval.batch import Batch
from fairmark.formats.retrieval.judgements import Judgements

_CHANGEABLE = r"^(0[0-9]+(\.[0-9]+)?|[0-9]+\.[0-9]*0)$"
_FEW = 20_000  # rows, among which looking costs nothing


def as_number(ids: pl.Series) -> pl.Series:
    """As a spreadsheet gives them back."""
    return ids.str.replace(r"^0+([0-9]+(\.[0-9]+)?)$", "$1").str.replace(r"^([0-9]+)(\.0+|(\.[0-9]*[1-9])0+)$", "$1$3")


class NumberedIds:
    def __init__(self, judgements: Judgements) -> None:
        self._judgements = judgements
        self._documents = judgements.frame["document"]
        self._is_workbook = bool(re.search(r"(?i)\.xls[xm]", judgements.name))

    @cached_property
    def _changeable(self) -> Ints:
        return self._documents.str.contains(_CHANGEABLE).arg_true().to_numpy().astype(np.int64)

    def twins(self, batch: Batch, found: Ints, rows: Ints) -> dict[str, str]:
        """The run's unjudged ids, each with the judged one that it misses. The others are those of `rows_in`."""
        judged = self._judgements.topic
        places = np.array([self._judgements.places.get(name, -1) for name in batch.topics], np.int64)
        twins: dict[str, str] = {}
        is_small = len(batch.topic) <= _FEW
        # A large run whose first ids have their zeros has not been through a spreadsheet.
        if len(self._changeable) and (is_small or not batch.documents.head(1000).str.contains(_CHANGEABLE).any()):
            in_batch = np.full(len(self._judgements.topics) + 1, -1)
            in_batch[places] = np.arange(len(places))
            missed = self._changeable[in_batch[judged[self._changeable]] >= 0]
            missed = missed[~np.isin(missed, found)]
            numbers = as_number(self._documents.gather(missed))
            at = batch.find(in_batch[judged[missed]], numbers, numbers.hash().to_numpy())
            hit = np.flatnonzero((at >= 0) & ~np.isin(at, rows))
            twins |= zip(numbers.gather(hit), self._documents.gather(missed[hit]), strict=True)
        if self._is_workbook or is_small:
            strays = batch.documents.str.contains(_CHANGEABLE).arg_true().to_numpy().astype(np.int64)
            if len(strays := strays[~np.isin(strays, rows)]):
                ids = batch.documents.gather(strays)
                run = pl.DataFrame({"topic": places[batch.topic[strays]], "id": ids, "document": as_number(ids)})
                qrels = pl.DataFrame({"topic": judged, "document": self._documents})
                unfound = qrels.filter(~np.isin(np.arange(len(judged)), found))
                twins |= run.join(unfound, ["topic", "document"], maintain_order="left")["id", "document"].rows()
        return twins
