"""A run against the judgements: where it ranks each judged document, and what does not fit."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.combine import Ints
from fairmark.core.errors import Problem, count, raise_first_error, some
from fairmark.core.parallel import Workers
from fairmark.core.task import Submission
from fairmark.formats.retrieval.batch import Batch
from fairmark.formats.retrieval.judgements import Judgements
from fairmark.formats.retrieval.runs import Reading, read_run
from fairmark.formats.retrieval.writing import in_order
from fairmark.tasks.retrieval.ranking import JudgedRanking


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


def finder(judgements: Judgements, version: int) -> Callable[[Batch], Found]:
    # For preferences alone, trec_eval breaks ties the other way.
    last_first = judgements.kind not in ("prefs", "qrels_prefs")

    def find(batch: Batch) -> Found:
        own, rows = judgements.rows_in(batch)
        ranks = batch.ranks(rows, single=version == 9, last_first=last_first)
        return Found(batch.topics, batch.sizes, own, ranks, batch.documents[0])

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
    problems = [*reading.problems, *_of_topics(reading.name, reading.folds, judgements)]
    if ranking.retrieved.any() and not ranks.any():
        theirs = judgements.frame["document"][0]
        cause = (
            f"{reading.name} has no judged document: its ids are like {batches[0].example}, the qrels' like {theirs}."
        )
        problems.append(Problem("warning", cause, "Check that both name the documents alike."))
    return Match(reading.name, ranking, reading.folds, reading.tag, problems, reading.paths)


def _of_topics(name: str, topics: dict[str, str], judgements: Judgements) -> Iterator[Problem]:
    strays = in_order([topic for topic in topics if topic not in judgements.places])
    if not strays:
        return
    twins = look_alikes(strays, [topic for topic in judgements.topics if topic not in topics])
    pairs = _pairs(twins)
    if len(strays) == len(topics):
        how = f"it has {pairs}" if twins else f"it has {some(strays, 3)}; they have {some(judgements.topics, 3)}"
        cause = f"{name} has no topic of the qrels: {how}."
        yield Problem("error", cause, "Ids are text, so spell them alike; or check that the two files belong together.")
    elif twins:
        cause = f"{name} spells {count(len(twins), 'topic')} otherwise than the qrels: {pairs}."
        yield Problem("warning", cause, "Ids are text, so those topics count as not answered. Spell them alike.")


def look_alikes(strays: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """For each stray id, the known one that differs only in case, zeros, marks or words around its number."""
    twins: dict[str, str] = {}
    for key in (_numbers_in, _plain):
        keyed = {key(topic): topic for topic in known}
        twins |= {stray: keyed[key(stray)] for stray in strays if key(stray) and key(stray) in keyed}
    return twins


def _plain(topic: str) -> str:
    whole = re.sub(r"\.0+$", "", unicodedata.normalize("NFKD", topic).casefold())
    return re.sub(r"[\W_]", "", re.sub(r"(?<!\d)0+(?=\d)", "", whole))


def _numbers_in(topic: str) -> str:
    """The last one."""
    numbers = re.findall(r"\d+", re.sub(r"\.0+$", "", topic))
    return numbers[-1].lstrip("0") or "0" if numbers else ""


def _shown(topic: str, other: str) -> str:
    """Spelled out where the eye could miss the difference."""
    return repr(topic) if topic.isascii() and other.isascii() else ascii(topic)


def uneven_topics(runs: Sequence[Reading[Any]]) -> Iterator[Problem]:
    """Among runs that are merged, a topic that is spelled in two ways would become two."""
    every = in_order({topic for run in runs for topic in run.folds})
    alike: dict[tuple[str, ...], list[Reading[Any]]] = {}
    for run in runs:
        alike.setdefault(tuple(topic for topic in every if topic not in run.folds), []).append(run)
    for lacking, own in alike.items():
        if lacking:
            who = own[0].name + (f" and {count(len(own) - 1, 'more run')} lack" if own[1:] else " lacks")
            cause = f"{who} {count(len(lacking), 'topic')} that another has: {some(lacking)}."
            if twins := look_alikes(list(own[0].folds), lacking):
                yield Problem("warning", f"{cause} It has {_pairs(twins)}.", "Ids are text, so spell them alike.")
            else:
                yield Problem("warning", cause, "Those come from the other runs alone.")


def _pairs(twins: dict[str, str]) -> str:
    return some((f"{_shown(own, theirs)} for {_shown(theirs, own)}" for own, theirs in twins.items()), 3)
