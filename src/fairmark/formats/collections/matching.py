"""Which image a name stands for, where two files write its path differently."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from fairmark.formats.images import is_image

_SEVERAL = -1


def match_images(given: Sequence[str], known: Sequence[str]) -> dict[str, int]:
    """The place among the known of each name that is one of them, or else ends as just one of them does.

    Two paths end alike if one is the other with folders before it, whatever their extensions. A doubt is no match.
    """
    places = {name: place for place, name in enumerate(known)}
    exact = {name: places[name] for name in given if name in places}
    if len(exact) == len(given):
        return exact
    wholes: dict[str, int] = {}
    ends: dict[str, int] = {}
    for place, name in enumerate(known):
        own = _ends(name)
        wholes[own[0]] = _SEVERAL if own[0] in wholes else place
        ends.update({end: _SEVERAL if end in ends else place for end in own})
    near: dict[str, int | None] = {}
    for name in given:
        if name not in exact:
            own = _ends(name)
            longer, shorter = ends.get(own[0]), next((wholes[end] for end in own if end in wholes), None)
            candidates = {shorter} if own[0] in wholes else {longer, shorter} - {None}
            near[name] = candidates.pop() if len(candidates) == 1 else None
    uses = Counter([*exact.values(), *near.values()])
    return exact | {
        name: place for name, place in near.items() if place is not None and place >= 0 and uses[place] == 1
    }


def _ends(name: str) -> list[str]:
    """The longest first."""
    parts = (name.rpartition(".")[0] if is_image(name) else name).split("/")[-64:]
    return ["/".join(parts[start:]) for start in range(len(parts))]
