"""The site's copy of the topics and the collection."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairmark.challenge import spec
from fairmark.challenge.judging.viewing import Exhibit
from fairmark.core.errors import InputError, some
from fairmark.io.sources import File, list_files
from fairmark.server import challenge_files, store
from fairmark.server.cache import ByteCache
from fairmark.server.models import Challenge, Item, Judgement

if TYPE_CHECKING:
    from fairmark.challenge.judging.slices import Slices

_SCANS = ByteCache(2 * 10**9)


def kept(judging: spec.Judging, before: Mapping[str, Any]) -> dict[str, Any]:
    """What `Challenge.judging` holds."""
    from fairmark.challenge.judging.exhibits import read_exhibits

    rules = {name: getattr(judging, name) for name in ("grades", "depth", "runs")}
    is_same = all(
        challenge_files.key_at(getattr(judging, side)) == before.get(side) for side in ("topics", "collection")
    )
    if is_same and not judging.ontology and "ontology" not in before:
        return {**before, **rules}  # version 1 kept the terms' names, but not the ontology that they came from
    found = {
        side: {name: exhibit.to_json() for name, exhibit in all_.items()}
        for side, all_ in read_exhibits(judging)[0].items()
    }
    return {
        **rules,
        "ontology": challenge_files.copy(judging.ontology) if judging.ontology else "",
        **{side: challenge_files.copy(getattr(judging, side)) for side in found},
        "exhibits": challenge_files.keep_json(found),
    }


def take_in(challenge: Challenge) -> None:
    """Store the topics, in the transaction that loads the challenge. No pooled case or used grade may disappear."""
    if not challenge.judging:
        return
    known, items = of(challenge), Item.objects.filter(topic__challenge=challenge)
    for side, field in {"topics": "topic__name", "collection": "case"}.items():
        if lost := set(items.values_list(field, flat=True).distinct()) - known[side].keys():
            raise InputError(f"[judging]: {side} lacks {some(sorted(lost))}, which is in the pool.", "Put it back.")
    top = len(challenge.judging["grades"]) - 1
    if items.filter(settled__gt=top).exists() or Judgement.objects.filter(item__in=items, grade__gt=top).exists():
        raise InputError("[judging]: grades has fewer names than the judges have used.", "Keep as many as before.")
    challenge.topics.exclude(name__in=list(known["topics"])).delete()
    for position, name in enumerate(known["topics"]):
        challenge.topics.update_or_create(name=name, defaults={"position": position})


def of(challenge: Challenge) -> dict[str, dict[str, Exhibit]]:
    """Under `topics` and `collection`, by name."""
    assert challenge.judging
    return _read(challenge.judging["exhibits"])


def slices(challenge: Challenge, side: str, exhibit: Exhibit) -> Slices:
    from fairmark.challenge.judging.slices import Slices

    assert challenge.judging
    home = store.path(challenge.judging[side])
    return _SCANS.get((home, exhibit.scan), lambda: Slices(exhibit, _files(home)))


@lru_cache(maxsize=8)
def _read(key: str) -> dict[str, dict[str, Exhibit]]:
    return {
        side: {name: Exhibit.from_json(stored) for name, stored in all_.items()}
        for side, all_ in store.read_json(key).items()
    }


@lru_cache(maxsize=8)
def _files(home: Path) -> dict[str, File]:
    return {"/".join(file.parts): file for file in list_files(home)}
