"""A run against the judgements: where it ranks each judged document, and what does not fit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.core.errors import Problem, as_safe, count, raise_first_error
from fairmark.core.inputs import Submission
from fairmark.core.names import paired
from fairmark.parallel.executor import Executor
from fairmark.tasks.retrieval.ranking import JudgedRanking
from fairmark.tasks.retrieval.reading.batch import Batch
from fairmark.tasks.retrieval.reading.faults import Ambiguity, escalated
from fairmark.tasks.retrieval.reading.judgements import Judgements
from fairmark.tasks.retrieval.reading.runs import RunReading, read_run
from fairmark.tasks.retrieval.spelling import NumberedIds, Renamed, is_systematic, renamed_documents, unmatched_topics


@dataclass(frozen=True, eq=False)
class Match:
    name: str  # of the run's file
    ranking: JudgedRanking  # over all of the judgements' topics
    folds: dict[str, str]  # by topic, for every topic of the run
    tag: str
    problems: list[Problem]
    paths: list[Path]


@dataclass(frozen=True, eq=False)
class Found:
    """The judged documents of one batch, with their ranks."""

    topics: list[str]
    sizes: Ints
    judgements: Ints
    ranks: Ints
    example: str  # a document's id
    twins: dict[str, str]  # the run's ids that equal a judged one as numbers, and not as text
    renamed: Renamed


def finder(judgements: Judgements, version: int) -> Callable[[Batch], Found]:
    # For preferences alone, trec_eval breaks ties the other way.
    last_first = judgements.kind not in ("prefs", "qrels_prefs")
    numbered = NumberedIds(judgements)

    def find(batch: Batch) -> Found:
        judged, rows = judgements.rows_in(batch)
        ranks = batch.ranks(rows, single=version == 9, last_first=last_first)
        twins, renamed = numbered.twins(batch, judged, rows), renamed_documents(judgements, batch, judged, rows)
        return Found(batch.topics, batch.sizes, judged, ranks, batch.documents[0], twins, renamed)

    return find


def match(run: Submission, judgements: Judgements, version: int, executor: Executor, *, strict: bool = False) -> Match:
    reading = read_run(run, finder(judgements, version), executor)
    matched = match_of(reading, reading.results, judgements, version)
    raise_first_error(escalated(matched.problems, strict=strict))
    return matched


def match_of(reading: RunReading[Any], batches: Sequence[Found], judgements: Judgements, version: int) -> Match:
    """A run without any judged document is scored with a warning, which shows an example id from each file."""
    ranks, retrieved = np.zeros(len(judgements.topic), np.int64), np.zeros(len(judgements.topics) + 1, np.int64)
    for found in batches:
        ranks[found.judgements] = found.ranks
        retrieved[judgements.places_of(found.topics)] = found.sizes
    ranking = JudgedRanking(judgements.topic, judgements.values, ranks, retrieved[:-1], version=version)
    problems = as_safe([*reading.problems, *unmatched_topics(reading.name, reading.folds, judgements)])
    twins = {given: theirs for found in batches for given, theirs in found.twins.items()}
    mend = "Ids are compared as text, so those would count as not judged. Spell them the same in both files."
    if twins:
        mend += " A spreadsheet drops zeros from ids that look like numbers, so format the column as text."
    elif is_systematic([found.renamed for found in batches]):
        twins = dict(pair for found in batches for pair in found.renamed.pairs)
    if twins:
        cause = f"{reading.name} spells {count(len(twins), 'document')} differently from the qrels: {paired(twins)}."
        problems.append(Ambiguity("warning", cause, mend))
    elif ranking.retrieved.any() and not ranks.any():
        theirs = judgements.frame["document"][0]
        cause = (
            f"{reading.name} has no judged document: its ids are like {batches[0].example}, the qrels' like {theirs}."
        )
        problems.append(Problem("warning", cause, "Check that both files use the same document ids."))
    return Match(reading.name, ranking, reading.folds, reading.tag, problems, reading.paths)
