"""The names that a label map gives its labels: Slicer's segments, a table in a header, or CVAT's colours."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_LABELS
from fairmark.io.sources import File
from fairmark.io.text import read_text
from fairmark.io.volumes import open_volume
from fairmark.io.volumes.colours import colour_labels
from fairmark.io.volumes.nifti import has_extensions
from fairmark.io.volumes.volume import PictureVolume, SlicerVolume
from fairmark.tasks.segmentation.contents import VOC_MASKS, is_picture
from fairmark.tasks.segmentation.layout import Cases

_CVAT_LINE = re.compile(r"(?P<name>.+?):\s*(?P<colour>\d{1,3}\s*,\s*\d{1,3}\s*,\s*\d{1,3})\s*(?::.*)?")


@dataclass(frozen=True)
class LabelTable:
    file: File
    names: Mapping[int, str]
    keeps_numbers: bool = True  # False where the file's numbers say nothing to another file
    is_drawn: bool = False  # an annotation tool wrote it, so its names are those that a person chose
    by_colour: bool = False


def label_tables(cases: Cases) -> dict[str, LabelTable | None]:
    """For each case that is one label map. None where it has no names."""
    colour_tables: dict[object, dict[int, str]] = {}
    return {name: _table(file, colour_tables) for name, case in cases.items() if (file := case.label_map)}


def _table(file: File, colour_tables: dict[object, dict[int, str]]) -> LabelTable | None:
    colours: dict[int, str] = {}
    if is_picture(file):
        folder = (file.path, PurePosixPath(file.member).parent) if file.archive else file.path.parent
        if folder not in colour_tables:
            colour_tables[folder] = _read_colour_table(found) if (found := _find_colour_table(file)) else {}
        if not (colours := colour_tables[folder]):
            return None
    with suppress(InputError):  # it may be another format under that name
        if file.name.casefold().endswith((".nii", ".nii.gz")) and not has_extensions(file):
            return None
    try:
        volume = open_volume(file, in_any_colours=True)
    except InputError:
        return LabelTable(file, {})  # reading it will tell what is wrong with it
    if isinstance(volume, PictureVolume) and colours:
        # Without colours, CVAT stores each label's place in its table.
        places = dict(enumerate(colours.values())) if volume.is_grey else {}
        names = {place: name for place, name in places.items() if place not in colours}
        return LabelTable(file, names | colours, is_drawn=True, by_colour=True)
    if isinstance(volume, SlicerVolume) and (volume.names or volume.is_blank):
        return LabelTable(file, volume.names, volume.keeps_numbers, is_drawn=True)
    names = {label: name for label, name in volume.names.items() if label}
    return LabelTable(file, names) if names else None


def _find_colour_table(mask: File) -> File | None:
    """CVAT's `labelmap.txt`: in the mask's folder, or beside `SegmentationClass`, which may have subfolders."""
    if mask.archive:
        homes = [replace(mask, member=str(up)) for up in PurePosixPath(mask.member).parents if up.name == VOC_MASKS]
    else:
        homes = [replace(mask, path=up) for up in mask.path.absolute().parents if up.name == VOC_MASKS]
    for neighbour in (mask, *homes[:1]):
        with suppress(InputError, KeyError):  # it is not there
            return neighbour.beside("labelmap.txt")
    return None


def _read_colour_table(file: File) -> dict[int, str]:
    """Each colour's name, in the file's order. Empty if it is another program's file of this name."""
    lines = {number: line.strip() for number, line in enumerate(read_text(file, 2**20).split("\n"), 1)}
    matches = {number: _CVAT_LINE.fullmatch(line[:1000]) for number, line in lines.items() if line and line[0] != "#"}
    if not any(matches.values()):
        return {}
    if len(matches) > MAX_LABELS + 1:
        raise InputError(f"{file} names {len(matches):,} labels.", f"Keep at most {MAX_LABELS:,}.")
    names: dict[int, str] = {}
    for number, match in matches.items():
        if not match or max(colour := [int(part) for part in match["colour"].split(",")]) > 255:
            raise InputError(f"{file}, line {number}: expected a name and a colour.", "Write it as polyp:250,50,83::")
        name = match["name"].strip()
        if (other := names.setdefault(int(colour_labels(colour)), name)) != name:
            cause = (
                f"{file}, line {number}: {name} has the colour of {other}, "
                "so they cannot be distinguished in the masks."
            )
            raise InputError(cause, "Give each label its own colour, and export again.")
    return names
