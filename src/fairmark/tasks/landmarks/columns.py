"""Which columns of a table hold coordinates, and of which landmark."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fairmark.core.errors import InputError, some
from fairmark.core.names import bare
from fairmark.io.typos import tidy
from fairmark.tasks.detection.points.rows import LPS, RAS
from fairmark.tasks.landmarks.points import MM, PX

_UNIT = re.compile(
    r"(?:[\s_(\[]+|(?<=^[xyz]))(?:in[\s_])?(mm|cm|um|\u00b5m|px|pix|pixels?|vox|voxels?|idx|index|norm|normali[sz]ed)[)\]]?$"
    r"|^(pixel|px|voxel|vox)[\s_]?(?=[xyz]$)",
    re.IGNORECASE,
)
_AXIS_LAST = re.compile(
    r"(?P<name>.+?)(?:[\s_.:(\[-]+(?P<axis>[xyzXYZ])[)\]]?|(?<=[a-z\d])([XYZ])|(?<=[A-Z\d])([xyz]))"
)
_AXIS_FIRST = re.compile(r"(?P<axis>[xyzXYZ])(?:[\s_.:-]+|(?=\d))(?P<name>.+)")
_OF_THE_IMAGE = re.compile(r".*(spacing|size|shape|origin|resolution|scale)|res|dim|image|img|min|max")
# Beside such columns, plain x and y may be either the truth or the prediction.
_OF_ONE_SIDE = re.compile(
    r"pred.*|est(imated?)?|hat|out(put)?|moved|warped|registered|true|truth|gt|target|ref(erence)?"
)
_NO_NAME = re.compile(r"coord(inate)?s?|pos(ition)?|world")
# Headings of coordinates that name no landmark, with the unit and the system that they state.
_PLAIN = (
    (("r", "a", "s"), MM, RAS),
    (("l", "p", "s"), MM, LPS),
    (("i", "j", "k"), PX, None),
    (("col", "row", "slice"), PX, None),
    (("column", "row", "slice"), PX, None),
    (("col", "row"), PX, None),
    (("column", "row"), PX, None),
)


@dataclass(frozen=True)
class Axes:
    """The columns of one point."""

    landmark: str  # "" where another column names it
    headings: tuple[str, ...]
    unit: str | None
    system: str | None = None


def unit_named(word: str, place: str) -> str:
    if re.fullmatch(r"mm|millimet(er|re)s?", word, re.IGNORECASE):
        return MM
    if re.fullmatch(r"px|pix(els?)?|vox(els?)?|idx|index|ijk", word, re.IGNORECASE):
        return PX
    raise InputError(f"{place}: the unit of the coordinates is '{word}'.", "Give millimetres or pixels.")


def is_header(cells: Iterable[str]) -> bool:
    cells = list(cells)
    return bool(_plain_axes(cells)) or any({"x", "y"} <= axes.keys() for axes in _groups(cells).values())


def find_axes(source: str, headings: Sequence[str]) -> list[Axes]:
    """Of x and x_mm, the second is read."""
    found: dict[str, Axes] = {}
    groups = _groups(headings)
    whole = {bare(name) for (name, _), axes in groups.items() if {"x", "y"} <= axes.keys()}
    for (name, word), axes in sorted(groups.items(), key=lambda group: group[0][1] != MM):
        if {"x", "y"} <= axes.keys():
            if name not in found:
                unit = unit_named(word, f"{source}, column {axes['x']}") if word else None
                found[name] = Axes(name, tuple(axes[axis] for axis in "xyz" if axis in axes), unit)
        elif (
            axes.keys() == {"z"}
            and bare(name) in whole
            and not any(len(other) == 3 for (its_name, _), other in groups.items() if its_name == name)
        ):
            cause = f"{source}: the column {axes['z']} is not named like its x and y."
            raise InputError(cause, "Give all three coordinates in one unit, and name their columns in the same way.")
        elif name and "" not in whole and whole and bare(name) not in whole and axes.keys() & {"x", "y"}:
            cause = f"{source} has the column {some(axes.values())}, but not both x and y for {name}."
            raise InputError(cause, "Add the other coordinate, or delete the column.")
    if "" in found:
        if rivals := [axes.headings[0] for name, axes in found.items() if _OF_ONE_SIDE.fullmatch(bare(name))]:
            cause = f"{source} has several positions in a row: {some([found[''].headings[0], *rivals])}."
            raise InputError(cause, "Keep one, and call its columns x and y.")
        return [found[""]]
    return list(found.values()) or _plain_axes(headings)


def _groups(headings: Iterable[str]) -> dict[tuple[str, str], dict[str, str]]:
    """By landmark and unit: the heading of each axis."""
    groups: dict[tuple[str, str], dict[str, str]] = {}
    for heading in headings:
        text = tidy(heading).strip('#" ')[:200]
        unit = _UNIT.search(text)
        text = _UNIT.sub("", text)
        if bare(text) in ("x", "y", "z", "coordx", "coordy", "coordz"):
            name, axis = "", bare(text)[-1]
        elif match := _AXIS_LAST.fullmatch(text) or _AXIS_FIRST.fullmatch(text):
            name, axis = match["name"], (match["axis"] or text[-1]).lower()
        else:
            continue
        if not _OF_THE_IMAGE.fullmatch(bare(name)):
            name = "" if _NO_NAME.fullmatch(bare(name)) and name != "Pos" else name
            groups.setdefault((name, (unit[1] or unit[2]).lower() if unit else ""), {})[axis] = heading
    return groups


def _plain_axes(headings: Iterable[str]) -> list[Axes]:
    spelled = {bare(heading).removesuffix(MM): heading for heading in headings}
    for names, unit, system in _PLAIN:
        if spelled.keys() >= set(names):
            return [Axes("", tuple(spelled[name] for name in names), unit, system)]
    return []
