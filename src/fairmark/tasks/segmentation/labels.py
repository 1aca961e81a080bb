"""`--labels` names the structures, merges labels, and sets tolerances, the background and the ignore label.

In a TOML file, each key under `[structures]` is the name of a structure. Its value is one of these:

- A label, as in `tumour = 2`.
- A list of labels, other structures or file names, which are merged into one mask. `"1 + 2"` means the same as `[1,
  2]`. If a case has a file named after the group, that file is the whole group.
- `"*"`, which merges every label.
- A colour, as in `polyp = "#fa3253"`. Palette pictures are then read by colour instead of by index.
- A table of settings, as in `cyst = { labels = 3, tolerance = 1.15 }`.

Two keys can come before `[structures]`:

- `ignore = 255` removes the voxels with this label in the truth from both masks, before anything is counted or
  measured. The edge of an ignored region can therefore become part of a surface.
- `background = 255` makes another value the background. Label 0 is then an ordinary structure. It is also one if a
  structure lists it, as in `road = 0`, unless the name is `background`, `unlabelled`, `Clear Label` or similar.

A label in the truth that the file does not mention is scored under its number, unless `--other-labels` says otherwise.

Instead of TOML, you can give any of these:

- A table with the columns `name`, `label` and optionally `tolerance`. A row named `ignore` gives the ignore label.
- The `dataset.json` of nnU-Net, with its regions and ignore label, or of the Medical Segmentation Decathlon.
- Any JSON file that maps names to labels, or labels to names.
- The word `visceral`, for the 20 structures of VISCERAL's Anatomy benchmarks by RadLex id.
"""

from __future__ import annotations

import json
import math
import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, nearest, some
from fairmark.core.limits import MAX_LABEL, MAX_LABELS
from fairmark.core.names import fold
from fairmark.core.stored import Stored
from fairmark.io.json_text import json_errors, without_repeats
from fairmark.io.text import read_text
from fairmark.io.volumes.colours import parse_colour

_COLUMNS = {
    "name": ("name", "labelname", "structure", "structurename", "target", "organ"),
    "labels": ("labels", "label", "labelid", "labelvalue", "value", "id", "index"),
    "tolerance": ("tolerance", "tolerancemm"),
}
_IGNORE = ("ignore", "ignore_label", "ignore_index")
# What label 0 is called where it is no structure.
_NOTHING = re.compile(r"back|^bg$|clear|unlabel|unknown|none|void|empty|nothing|outside|exterior|^0$", re.IGNORECASE)
EVERY_LABEL = "*"
SLICES = ("all", "truth", "truth-but-last")  # those of the third axis in which a structure is scored
SETTINGS = {
    "labels": "The labels, structures or files that make up the structure.",
    "tolerance": "The tolerance in mm for `-m nsd`. `nsd@2` always uses 2 mm.",
    "slices": '`"truth"` scores only the slices along the third axis from the first to the last that has the true '
    'structure. `"truth-but-last"` also leaves out the last slice, unless it is the only one.',
    "metrics": 'A list such as `["cldice"]`. The structure gets only these metrics, and other structures do not get '
    "them.",
}
_Entry = tuple[str, str, Any]  # its place in the file, its name, and its members or a table of settings


@dataclass(frozen=True)
class Structure(Stored):
    stored_keys = ("name", "members", "tolerance", "slices", "metrics")

    name: str
    members: tuple[int | str, ...]  # label numbers, and the names of other structures or of their files
    tolerance: float | None = None
    slices: str = "all"  # one of SLICES
    metrics: tuple[str, ...] = ()  # by name: it is scored by these alone, and other structures are not


@dataclass(frozen=True)
class Labels(Stored):
    stored_keys = (
        "structures",
        "ignore",
        "background",
        "only",
        "background_label",
        "by_colour",
        "instances",
        "refuses_strays",
    )

    structures: tuple[Structure, ...] = ()
    ignore: int | None = None
    background: str = field(default="background", compare=False)  # its name
    only: bool = False  # the truth's other labels are left out
    background_label: int | None = 0  # None where every value is a structure or is ignored
    by_colour: bool = False  # it names colours, so a palette picture is read by those and not by its indices
    instances: str | None = None  # "labels" if each label of a structure is one object, or "components"
    refuses_strays: bool = False  # a label that it does not mention is an error


def read_labels(path: Path) -> Labels:
    """Read TOML, JSON (nnU-Net's `dataset.json` among it) or a table."""
    suffix = path.suffix.casefold()
    if suffix == ".toml":
        from fairmark.io.toml import read_toml

        return labels_from(read_toml(path).values, str(path))
    if suffix != ".json":
        return _labels(str(path), _table_entries(path))
    with json_errors(str(path)):
        document = json.loads(read_text(path), object_pairs_hook=without_repeats(str(path)))
    return labels_from(document, str(path))


def labels_from(document: object, source: str) -> Labels:
    """Read a mapping of names to labels, or of labels to names, alone or under `structures` or `labels`."""
    if not isinstance(document, Mapping):
        raise InputError(f"{source} is not a mapping of names to labels.", 'Write it like {"liver": 1, "spleen": 2}.')
    pairs = list(document.items())
    tables = {str(key).casefold(): value for key, value in pairs if isinstance(value, Mapping)}
    if "labels" in tables:  # nnU-Net, whose other keys describe the images
        pairs = list(tables["labels"].items())
    elif "structures" in tables:
        beside = [pair for pair in pairs if pair[1] is not tables["structures"]]
        if strays := [key for key, _ in beside if str(key).casefold() not in ("ignore", "background")]:
            mend = "Only background and ignore are allowed outside [structures]."
            raise InputError(f"{source} has the unknown key '{strays[0]}'.", mend)
        pairs = [*tables["structures"].items(), *beside]
    pairs = [
        (b, a) if _number(a) is not None and isinstance(b, str) and _number(b) is None else (a, b) for a, b in pairs
    ]
    return _labels(source, [(f"{source}, '{name}'", str(name).strip(), spec) for name, spec in pairs])


def _table_entries(path: Path) -> list[_Entry]:
    from fairmark.io.tables import columns_of, table_in

    header, rows = table_in(
        path, read_text(path), lambda cells: {"name", "labels"} <= columns_of(cells, _COLUMNS).keys()
    )
    columns = columns_of(header.cells, _COLUMNS) if header else {}
    if not {"name", "labels"} <= columns.keys():
        raise InputError(
            f"{path} has no header that names the columns name and label.",
            "Start it with name,label or name,label,tolerance; or give a .toml or .json file.",
        )
    name = columns.pop("name")
    return [
        (f"{path}, line {row.line}", row.cells[name], {key: row.cells[c] for key, c in columns.items() if row.cells[c]})
        for row in rows
    ]


def _labels(source: str, entries: Iterable[_Entry]) -> Labels:
    structures: dict[str, Structure] = {}
    ignore, background, by_colour = None, None, False
    for place, name, spec in entries:
        structure = _structure(place, name, spec)
        first, *others = structure.members
        by_colour |= bool(re.search(r"#[0-9a-fA-F]{6}", str(spec)))
        if fold(name) in _IGNORE:
            if others or isinstance(first, str) or ignore is not None:
                raise InputError(f"{place}: there can be only one ignore label.", "Give one number.")
            ignore = first
        elif fold(name) == "background" or (structure.members == (0,) and _NOTHING.search(name)):
            if others or isinstance(first, str) or first < 0 or (background and background[1] != first):
                mend = "Give one number. To leave out a further label, call it ignore."
                raise InputError(f"{place}: there can be only one background label.", mend)
            background = name, first
        else:
            _check(place, structure)
            if structures.setdefault(fold(name), structure) is not structure:
                raise InputError(f"{place}: {name} is named twice.", "To merge labels, write them as 1 + 2.")
    uses_zero = ignore == 0 or any(0 in structure.members for structure in structures.values())
    background_name, background_label = background or ("background", None if uses_zero else 0)
    if ignore is not None and ignore == background_label:
        raise InputError(f"{source}: label {ignore} is both ignored and the background.", "Choose one.")
    for label, role in ((ignore, "ignored"), (background_label, "the background")):
        if clashes := [structure.name for structure in structures.values() if label in structure.members]:
            raise InputError(f"{source}: label {label} is both {role} and part of {some(clashes)}.", "Choose one.")
    if len(structures) > MAX_LABELS:
        raise InputError(f"{source} names {len(structures):,} structures.", f"Keep at most {MAX_LABELS:,}.")
    if not structures and ignore is None and not background_label:
        raise InputError(f"{source} names no structure.", "Add one, such as liver = 1.")
    return Labels(
        tuple(structures.values()), ignore, background_name, background_label=background_label, by_colour=by_colour
    )


def _structure(place: str, name: str, spec: Any) -> Structure:
    settings = (
        {str(key).casefold(): value for key, value in spec.items()} if isinstance(spec, Mapping) else {"labels": spec}
    )
    members = settings.pop("labels") if "labels" in settings else settings.pop("label", [name])
    tolerance, slices = settings.pop("tolerance", None), str(settings.pop("slices", "all")).casefold()
    metrics = settings.pop("metrics", [])
    metrics = [metrics] if isinstance(metrics, str) else metrics
    if slices not in SLICES:
        raise InputError(f"{place}: slices cannot be '{slices}'.", f"Choose among {some(SLICES)}.")
    if not isinstance(metrics, list | tuple) or not all(isinstance(metric, str) for metric in metrics):
        raise InputError(f"{place}: metrics cannot be {metrics!r}.", 'Give a list of names, such as ["cldice"].')
    for key in settings:
        raise InputError(
            f"{place}: '{key}' is not a setting; the nearest is {nearest(str(key), SETTINGS)}.",
            f"A structure takes {some(SETTINGS)}.",
        )
    if isinstance(members, str):
        if re.fullmatch(r"[1-9]\d?[,.\s]\d{3}", members.strip()):
            cause = f"{place}: '{members}' may be one label with a thousands separator, or two labels."
            raise InputError(cause, "Write one label as 1002, and two labels as 1 + 255.")
        members = re.split(r"[+,;]|(?<=\d)\s+(?=\d+\b)", members.strip("[]() "))
    members = list(members) if isinstance(members, Iterable) else [members]
    if not name or not members:
        raise InputError(f"{place}: a structure needs a name and a label.", "Give both, such as liver = 1.")
    return Structure(
        name, tuple(_member(place, member) for member in members), _tolerance(place, tolerance), slices, tuple(metrics)
    )


def _member(place: str, member: Any) -> int | str:
    if isinstance(member, str) and (colour := parse_colour(member)) is not None:
        return colour
    number = _number(member)
    if number is not None and abs(number) <= MAX_LABEL:
        return number
    if isinstance(member, str) and (re.search(r"[^\W\d]", member) or member.strip() == EVERY_LABEL):
        return member.strip()
    raise InputError(f"{place}: {member!r} is not a label.", "Give whole numbers or names, such as 1 + 2.")


def _number(value: Any) -> int | None:
    if isinstance(value, str | float):
        match = re.fullmatch(r"\s*(-?[0-9]{1,20})(\.0*)?\s*", str(value))
        return int(match[1]) if match else None
    try:
        return None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        return None


def _tolerance(place: str, value: Any) -> float | None:
    if value is None:
        return None
    try:
        tolerance = float(str(value).replace(",", ".").removesuffix("mm"))
    except ValueError:
        tolerance = math.nan
    if not 0 <= tolerance < math.inf:
        raise InputError(f"{place}: the tolerance {value!r} is not a distance.", "Give millimetres, such as 1.5.")
    return tolerance


def _check(place: str, structure: Structure) -> None:
    name = structure.name
    if name.casefold() == ALL:
        raise InputError(
            f"{place}: '{ALL}' is reserved for the mean over all structures.", "Call the structure something else."
        )
    if "tolerance" in name.casefold():
        raise InputError(
            f"{place}: a tolerance belongs to a structure.",
            "Write liver = { labels = 1, tolerance = 2 }, or ask for nsd@2.",
        )
    if _number(name) is not None and structure.members != (_number(name),):
        raise InputError(f"{place}: the name {name} would be taken for label {name}.", "Use a word as the name.")
    if any(isinstance(member, int) and member < 0 for member in structure.members):
        raise InputError(f"{place}: only the ignore label can be negative.", "Remove the other negative labels.")
