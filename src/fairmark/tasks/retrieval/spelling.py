"""Ids that two files spell differently: 7 and 007, or `scans/A.nii.gz` and `a`. They are reported, never matched."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairmark.core.arrays import Ints, ranges
from fairmark.core.errors import Problem, count, some
from fairmark.core.names import in_order, look_alikes, paired
from fairmark.tasks.retrieval.reading.batch import Batch
from fairmark.tasks.retrieval.reading.faults import Ambiguity
from fairmark.tasks.retrieval.reading.judgements import Judgements
from fairmark.tasks.retrieval.reading.runs import RunReading

_CHANGEABLE = r"^(0[0-9]+(\.[0-9]+)?|[0-9]+\.[0-9]*0)$"
_FEW = 20_000  # rows; a batch this small is cheap to search whole
_EXTENSION = r"(\.(nii|nrrd|mh[ad]|dcm|npy|png|jpe?g|tiff?|bmp|gif|webp|mp4|wav|txt|html?|xml|json|pdf))?(\.gz)?$"
_ROWS = 2_000  # of a batch; enough to show how it names documents
_BY_CHANCE = 0.05  # where titles are ids, a few match by accident, as `AC/DC` and `DC` do


def unmatched_topics(name: str, topics: dict[str, str], judgements: Judgements) -> Iterator[Problem]:
    """A topic is spelled differently from the qrels, such as `01` or `q1` for `1`. Use the same spelling in both."""
    strays = in_order([topic for topic in topics if topic not in judgements.places])
    if not strays:
        return
    unanswered = [topic for topic in judgements.topics if topic not in topics]
    by_number = dict(zip(as_number(pl.Series(unanswered, dtype=pl.String)), unanswered, strict=True))
    numbers = zip(strays, as_number(pl.Series(strays)), strict=True)
    twins = look_alikes(strays, unanswered) | {
        stray: by_number[number] for stray, number in numbers if number in by_number
    }
    pairs = paired(twins)
    if len(strays) == len(topics):
        how = f"it has {pairs}" if twins else f"it has {some(strays, 3)}; they have {some(judgements.topics, 3)}"
        cause = f"{name} has no topic of the qrels: {how}."
        yield Problem(
            "error", cause, "Check that the two files belong together, and spell the topic ids the same in both."
        )
    elif twins:
        cause = f"{name} spells {count(len(twins), 'topic')} differently from the qrels: {pairs}."
        yield Ambiguity(
            "warning", cause, "Those topics would count as not answered. Spell them the same in both files."
        )


def uneven_topics(runs: Sequence[RunReading[Any]]) -> Iterator[Problem]:
    """Among runs that are merged, a topic that is spelled in two ways would become two."""
    every = in_order({topic for run in runs for topic in run.folds})
    alike: dict[tuple[str, ...], list[RunReading[Any]]] = {}
    for run in runs:
        alike.setdefault(tuple(topic for topic in every if topic not in run.folds), []).append(run)
    for lacking, group in alike.items():
        if lacking:
            who = group[0].name + (f" and {count(len(group) - 1, 'more run')} lack" if group[1:] else " lacks")
            cause = f"{who} {count(len(lacking), 'topic')} that another has: {some(lacking)}."
            if twins := look_alikes(list(group[0].folds), lacking):
                yield Ambiguity(
                    "warning", f"{cause} It has {paired(twins)}.", "Spell the topic ids the same in all runs."
                )
            else:
                yield Problem("warning", cause, "For those topics, only the other runs are used.")


def as_number(ids: pl.Series) -> pl.Series:
    """The ids as a spreadsheet saves them: 007 becomes 7, and 1.10 becomes 1.1."""
    return ids.str.replace(r"^0+([0-9]+(\.[0-9]+)?)$", "$1").str.replace(r"^([0-9]+)(\.0+|(\.[0-9]*[1-9])0+)$", "$1$3")


class NumberedIds:
    """A spreadsheet has changed the document ids of one file, such as `007` to `7`. Format the column as text."""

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
        places = self._judgements.places_of(batch.topics)
        twins: dict[str, str] = {}
        is_small = len(batch.topic) <= _FEW
        # A file in which some ids have their zeros has not been through a spreadsheet: its 1.1 is not its 1.10.
        sample = batch.documents if is_small else batch.documents.head(1000)
        if len(self._changeable) and not sample.str.contains(_CHANGEABLE).any():
            in_batch = np.full(len(self._judgements.topics) + 1, -1)
            in_batch[places] = np.arange(len(places))
            missed = self._changeable[in_batch[judged[self._changeable]] >= 0]
            missed = missed[~np.isin(missed, found)]
            numbers = as_number(self._documents.gather(missed))
            at = batch.find(in_batch[judged[missed]], numbers, numbers.hash().to_numpy())
            hit = np.flatnonzero((at >= 0) & ~np.isin(at, rows))
            twins |= zip(numbers.gather(hit), self._documents.gather(missed[hit]), strict=True)
        if (self._is_workbook or is_small) and not len(self._changeable):
            strays = batch.documents.str.contains(_CHANGEABLE).arg_true().to_numpy().astype(np.int64)
            if len(strays := strays[~np.isin(strays, rows)]):
                ids = batch.documents.gather(strays)
                run = pl.DataFrame({"topic": places[batch.topic[strays]], "id": ids, "document": as_number(ids)})
                qrels = pl.DataFrame({"topic": judged, "document": self._documents})
                unfound = qrels.filter(~np.isin(np.arange(len(judged)), found))
                twins |= run.join(unfound, ["topic", "document"], maintain_order="left")["id", "document"].rows()
        return twins


class Renamed(NamedTuple):
    """In the first rows of a batch."""

    pairs: list[tuple[str, str]]  # an unjudged id of the run, and the judged one that it misses
    exact: int  # judged documents that are spelled alike


def is_systematic(batches: Sequence[Renamed]) -> bool:
    """The document ids differ from the judged ones by a file extension or a folder, or most of them differ in letter
    case. Use the same spelling in both files.
    """
    # Letter case distinguishes documents in some collections, so it counts only where it loses most of the judged.
    pairs, exact = [pair for batch in batches for pair in batch.pairs], sum(batch.exact for batch in batches)
    as_files = sum(given.lower() != theirs.lower() for given, theirs in pairs)
    return len(pairs) > exact or as_files > _BY_CHANCE * exact


def renamed_documents(judgements: Judgements, batch: Batch, found: Ints, rows: Ints) -> Renamed:
    """`found` and `rows` are those of `rows_in`."""
    exact = int(np.count_nonzero(rows < _ROWS))
    topic = judgements.places_of(batch.topics)[batch.topic[:_ROWS]]
    unjudged = np.flatnonzero((topic >= 0) & ~np.isin(np.arange(len(topic)), rows, kind="table"))
    shared = np.unique(topic[unjudged])
    starts = judgements.edges[shared]
    judged = ranges(starts, judgements.edges[shared + 1] - starts)
    missed = judged[~np.isin(judged, found, kind="table")]
    run_ids, judged_ids = batch.documents.head(_ROWS).gather(unjudged), judgements.frame["document"].gather(missed)
    if not len(missed) or _are_plainly_apart(run_ids.to_list(), judged_ids.to_list()):
        return Renamed([], exact)
    run, qrels = _parted(topic[unjudged], run_ids), _parted(judgements.topic[missed], judged_ids)
    ours, theirs = pl.col("folder"), pl.col("folder_right")
    # cats/1.jpg and dogs/1.jpg are two documents.
    pairs = run.join(qrels.unique(["topic", "name"], keep="first"), ["topic", "name"], maintain_order="left").filter(
        ours.str.ends_with(theirs) | theirs.str.ends_with(ours)
    )
    return Renamed(pairs["id", "id_right"].rows(), exact)


def _are_plainly_apart(run_ids: list[str], judged_ids: list[str]) -> bool:
    """Most ids name no file and differ in more than letter case, which is quick to see."""
    text = "".join(run_ids + judged_ids)
    if not text.isascii() or any(mark in text for mark in "./\\"):
        return False
    return set(map(str.lower, judged_ids)).isdisjoint(map(str.lower, run_ids))


def _parted(topic: Ints, ids: pl.Series) -> pl.DataFrame:
    frame = pl.DataFrame({"topic": topic, "id": ids})
    path = pl.col("id").str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    path = path.str.replace_all("\\", "/", literal=True)
    name = path.str.split("/").list.last()
    return frame.with_columns(name=name.str.replace(_EXTENSION, ""), folder=path.str.strip_suffix(name))
