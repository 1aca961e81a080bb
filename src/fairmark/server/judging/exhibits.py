"""The site's copy of the topics and the collection."""

from __future__ import annotations

from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairmark.challenge import spec
from fairmark.challenge.judging.viewing import Exhibit
from fairmark.core.errors import InputError, some
from fairmark.formats.sources import File, list_files
from fairmark.server import store
from fairmark.server.models import Challenge, Item, Judgement
from fairmark.server.shelf import Shelf

if TYPE_CHECKING:
    from fairmark.challenge.judging.slices import Slices

_SCANS = Shelf(2 * 10**9)


def kept(judging: spec.Judging) -> dict[str, Any]:
    """What `Challenge.judging` holds."""
    from fairmark.challenge.judging.exhibits import read_exhibits
    from fairmark.server import material

    found = {
        side: {name: asdict(own) for name, own in all_.items()} for side, all_ in read_exhibits(judging)[0].items()
    }
    return {
        **{name: getattr(judging, name) for name in ("grades", "depth", "runs")},
        **{side: material.copy(getattr(judging, side)) for side in found},
        "exhibits": material.keep_json(found),
    }


def take_in(challenge: Challenge) -> None:
    """In the transaction that loads it. Nothing that has been pooled may lose its meaning."""
    if not challenge.judging:
        return
    known, items = of(challenge), Item.objects.filter(topic__challenge=challenge)
    for side, field in {"topics": "topic__name", "collection": "case"}.items():
        if lost := set(items.values_list(field, flat=True).distinct()) - known[side].keys():
            raise InputError(f"[judging]: {side} lacks {some(sorted(lost))}, which the pool holds.", "Put it back.")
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
    return {side: {name: Exhibit(**own) for name, own in all_.items()} for side, all_ in store.read_json(key).items()}


@lru_cache(maxsize=8)
def _files(home: Path) -> dict[str, File]:
    return {"/".join(file.parts): file for file in list_files(home)}
