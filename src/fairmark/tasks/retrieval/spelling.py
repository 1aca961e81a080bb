"""Topics whose ids two files spell differently. Ids are text, so those are pointed out and never matched."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from fairmark.core.errors import Problem, count, some
from fairmark.core.names import in_order
from fairmark.formats.retrieval.judgements import Judgements
from fairmark.formats.retrieval.runs import Reading


def unmatched_topics(name: str, topics: dict[str, str], judgements: Judgements) -> Iterator[Problem]:
    strays = in_order([topic for topic in topics if topic not in judgements.places])
    if not strays:
        return
    twins = look_alikes(strays, [topic for topic in judgements.topics if topic not in topics])
    pairs = _paired(twins)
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
    for key in (_last_number, _plain):
        keyed = {key(topic): topic for topic in known}
        twins |= {stray: keyed[key(stray)] for stray in strays if key(stray) and key(stray) in keyed}
    return twins


def _plain(topic: str) -> str:
    whole = re.sub(r"\.0+$", "", unicodedata.normalize("NFKD", topic).casefold())
    return re.sub(r"[\W_]", "", re.sub(r"(?<!\d)0+(?=\d)", "", whole))


def _last_number(topic: str) -> str:
    numbers = re.findall(r"\d+", re.sub(r"\.0+$", "", topic))
    return (numbers[-1].lstrip("0") or "0") if numbers else ""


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
                yield Problem("warning", f"{cause} It has {_paired(twins)}.", "Ids are text, so spell them alike.")
            else:
                yield Problem("warning", cause, "Those come from the other runs alone.")


def _paired(twins: dict[str, str]) -> str:
    return some((f"{_shown(own, theirs)} for {_shown(theirs, own)}" for own, theirs in twins.items()), 3)
