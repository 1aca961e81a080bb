"""Topics whose ids two files spell differently. Ids are text, so those are pointed out and never matched."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from fairmark.core.errors import Problem, count, some
from fairmark.core.names import in_order, look_alikes, paired
from fairmark.formats.retrieval.judgements import Judgements
from fairmark.formats.retrieval.runs import Reading
from fairmark.tasks.retrieval.numbered import as_number


def unmatched_topics(name: str, topics: dict[str, str], judgements: Judgements) -> Iterator[Problem]:
    strays = in_order([topic for topic in topics if topic not in judgements.places])
    if not strays:
        return
    unanswered = [topic for topic in judgements.topics if topic not in topics]
    by_number = dict(zip(as_number(pl.Series(unanswered, dtype=pl.String)), unanswered, strict=True))
    numbers = zip(strays, as_number(pl.Series(strays)), strict=True)
    twins = look_alikes(strays, unanswered) | {own: by_number[number] for own, number in numbers if number in by_number}
    pairs = paired(twins)
    if len(strays) == len(topics):
        how = f"it has {pairs}" if twins else f"it has {some(strays, 3)}; they have {some(judgements.topics, 3)}"
        cause = f"{name} has no topic of the qrels: {how}."
        yield Problem("error", cause, "Ids are text, so spell them alike; or check that the two files belong together.")
    elif twins:
        cause = f"{name} spells {count(len(twins), 'topic')} otherwise than the qrels: {pairs}."
        yield Problem("warning", cause, "Ids are text, so those topics count as not answered. Spell them alike.")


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
                yield Problem("warning", f"{cause} It has {paired(twins)}.", "Ids are text, so spell them alike.")
            else:
                yield Problem("warning", cause, "Those come from the other runs alone.")
