"""Two files can write an image's path differently. A name that is not in the truth stands for the one image whose path
ends in the same way, whatever the extension. For example, `1000` and `/data/images/1000/1000.png` both match
`images/1000/1000.jpeg`. A warning shows the first such match.

If that finds no image, letter case and the leading zeros of a number are ignored. A name that could match two images
matches neither. A backslash is read as `/`. Within one table, `a` and `a.jpg` are the same image.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence

from fairmark.io.images import is_image
from fairmark.io.typos import tidy

_SEVERAL = -1
_OTHER_EXTENSIONS = re.compile(r"\.(nii(\.gz)?|mha|mhd|nrrd|dicom|np[yz]|h5|pt|svs|ndpi|mp4|avi)$", re.IGNORECASE)


def match_images(given: Sequence[str], known: Sequence[str]) -> dict[str, int]:
    """The place among the known of each name that is one of them, or else ends as just one of them does.

    Two paths end alike if one is the other with folders before it, whatever their extensions. Failing that,
    letter case and a number's leading zeros are ignored. An ambiguous name gets no match.
    """
    found = _by_ends(given, known, _ends)
    if len(found) == len(set(given)) or len(found) == len(known):
        return found
    taken = set(found.values())
    loosely = _by_ends([name for name in given if name not in found], known, _loose_ends)
    return found | {name: place for name, place in loosely.items() if place not in taken}


def with_extensions(names: Sequence[str]) -> Sequence[str]:
    """Within one table, a and a.jpg are one image, unless there is an a.png too."""
    stems = [stem_of(name) for name in names]
    if len(set(stems)) == len(stems):
        return names
    uses = Counter(stem for name, stem in zip(names, stems, strict=True) if name != stem)
    whole = {stem: name for name, stem in zip(names, stems, strict=True) if name != stem and uses[stem] == 1}
    return [whole.get(name, name) for name in names]


def stem_of(name: str) -> str:
    return name.rpartition(".")[0] if is_image(name) else _OTHER_EXTENSIONS.sub("", name)


def _by_ends(given: Sequence[str], known: Sequence[str], ends_of: Callable[[str], list[str]]) -> dict[str, int]:
    places = {name: place for place, name in enumerate(known)}
    exact = {name: places[name] for name in given if name in places}
    if len(exact) == len(given):
        return exact
    wholes: dict[str, int] = {}
    ends: dict[str, int] = {}
    for place, name in enumerate(known):
        suffixes = ends_of(name)
        wholes[suffixes[0]] = _SEVERAL if suffixes[0] in wholes else place
        ends.update({end: _SEVERAL if end in ends else place for end in suffixes})
    near: dict[str, int | None] = {}
    for name in given:
        if name not in exact:
            suffixes = ends_of(name)
            longer, shorter = ends.get(suffixes[0]), next((wholes[end] for end in suffixes if end in wholes), None)
            candidates = {shorter} if suffixes[0] in wholes else {longer, shorter} - {None}
            near[name] = candidates.pop() if len(candidates) == 1 else None
    uses = Counter([*exact.values(), *near.values()])
    return exact | {
        name: place for name, place in near.items() if place is not None and place >= 0 and uses[place] == 1
    }


def _ends(name: str) -> list[str]:
    """The longest first."""
    parts = stem_of(name).split("/")[-64:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _loose_ends(name: str) -> list[str]:
    """pandas reads the id 007 as 7, or as 7.0."""
    return _ends(re.sub(r"(?<![^/])0*(\d+)(\.0)?(?=$|\.[a-z])", r"\1", tidy(name).casefold()))
