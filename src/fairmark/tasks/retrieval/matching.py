"""A run against the judgements: where it ranks each judged document, and what does not fit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.core.errors import Problem, count, raise_first_error
from fairmark.core.names import paired
from fairmark.core.parallel import Workers
from fairmark.core.task import Submission
from fairmark.formats.retrieval.batch import Batch
from fairmark.formats.retrieval.judgements import Judgements
from fairmark.formats.retrieval.runs import Reading, read_run
from fairmark.tasks.retrieval.numbered import NumberedIds
from fairmark.tasks.retrieval.ranking import JudgedRanking
from fairmark.tasks.retrieval.spelling import unmatched_topics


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
    """In one batch."""

    topics: list[str]
    sizes: Ints
    judgements: Ints
    ranks: Ints
    example: str  # a document's id
    twins: dict[str, str]  # the run's ids that equal a judged one as numbers, and not as text


def finder(judgements: Judgements, version: int) -> Callable[[Batch], Found]:
    # For preferences alone, trec_eval breaks ties the other way.
    last_first = judgements.kind not in ("prefs", "qrels_prefs")
    numbered = NumberedIds(judgements)

    def find(batch: Batch) -> Found:
        own, rows = judgements.rows_in(batch)
        ranks = batch.ranks(rows, single=version == 9, last_first=last_first)
        return Found(batch.topics, batch.sizes, own, ranks, batch.documents[0], numbered.twins(batch, own, rows))

    return find


def match(run: Submission, judgements: Judgements, version: int, workers: Workers) -> Match:
    reading = read_run(run, finder(judgements, version), workers)
    matched = match_of(reading, reading.results, judgements, version)
    raise_first_error(matched.problems)
    return matched


def match_of(reading: Reading[Any], batches: Sequence[Found], judgements: Judgements, version: int) -> Match:
    ranks, retrieved = np.zeros(len(judgements.topic), np.int64), np.zeros(len(judgements.topics) + 1, np.int64)
    for found in batches:
        ranks[found.judgements] = found.ranks
        retrieved[[judgements.places.get(topic, -1) for topic in found.topics]] = found.sizes
    ranking = JudgedRanking(judgements.topic, judgements.values, ranks, retrieved[:-1], version=version)
    problems = [*reading.problems, *unmatched_topics(reading.name, reading.folds, judgements)]
    if twins := {own: theirs for found in batches for own, theirs in found.twins.items()}:
        cause = f"{reading.name} spells {count(len(twins), 'document')} otherwise than the qrels: {paired(twins)}."
        mend = (
            "Ids are text, so those count as not judged. A spreadsheet drops the zeros of what it takes for a number: "
            "format the column as text, and enter the ids again."
        )
        problems.append(Problem("warning", cause, mend, revealing=True))
    elif ranking.retrieved.any() and not ranks.any():
        theirs = judgements.frame["document"][0]
        cause = (
            f"{reading.name} has no judged document: its ids are like {batches[0].example}, the qrels' like {theirs}."
        )
        problems.append(Problem("warning", cause, "Check that both name the documents alike.", revealing=True))
    return Match(reading.name, ranking, reading.folds, reading.tag, problems, reading.paths)
