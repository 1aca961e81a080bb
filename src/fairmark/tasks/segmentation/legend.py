"""Labels are matched by name where possible, because two programs seldom number structures in the same way.

Three kinds of label map name their labels: 3D Slicer segmentations, NIfTI files with a label table in the header (as
TotalSegmentator writes), and CVAT masks with `labelmap.txt`. Names ignore letter case, and treat a space, `-` and `_`
as the same.

- **Both sides have names**, or one side has files named after structures. Labels are matched by name, with the words in
  any order.
- **One side has no names**, or only names such as `Segment_1`. Labels are matched by number, if each name has the same
  number in all files of its side. Otherwise `--labels` must give the numbers. It must also give them to match label
  maps without names against files named after structures.
- **The sides give one number two names**, such as `tumour` and `lesion`. This is refused until `--labels` gives the
  number: `tumour = 2`.
- **A name is spelled in two ways**, between the sides, in file names or within the truth. This is refused until
  `--labels` joins them: `tumor = ["tumour"]`.

A truth that names only one structure is matched with binary masks, whatever number it gives that structure. A segment
called `background` is not scored.

Results use the names of Slicer's segments and CVAT's labels. The labels of a NIfTI truth are shown as numbers, unless
the tables differ between its files. A table in a header can be left over from another file, so it is refused if
`--labels` gives other names to all the numbers in the files.
"""

# `--labels` takes precedence for a name, and for a number that agrees with the file's names.

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations

from fairmark.core.errors import InputError, Message, some
from fairmark.core.names import fold
from fairmark.io.sources import File
from fairmark.io.volumes.colours import label_text
from fairmark.tasks.segmentation.label_tables import LabelTable, label_tables
from fairmark.tasks.segmentation.labels import Labels
from fairmark.tasks.segmentation.layout import Cases
from fairmark.tasks.segmentation.structures import Key, is_placeholder, key_of

_ALIKE = 0.88  # "tumor" and "tumour" pass it, and "lung_left" and "lung_right" do not
_MOST_COMPARED = 300  # names, each with each
_SIDES = {"left", "right", "l", "r", "lt", "rt"}
_BACKGROUND = ("background", "_background_")


@dataclass
class _Numbering:
    """How one side's files number the names, over all cases."""

    names: dict[int, dict[Key, LabelTable]] = field(default_factory=dict)  # by number, each with a file that has it
    conflict: str = ""  # why a number does not stand for one structure throughout
    moves: bool = False  # a name has different numbers in different files

    @classmethod
    def of(cls, tables: Iterable[LabelTable | None]) -> _Numbering:
        found, first = cls(), dict[Key, tuple[set[int], LabelTable]]()
        for table in filter(None, tables):
            numbers: dict[Key, set[int]] = {}
            for number, name in _structures(table).items():
                numbers.setdefault(key_of(name), set()).add(number)
                found.names.setdefault(number, {}).setdefault(key_of(name), table)
            if not table.keeps_numbers:
                found.moves, found.conflict = True, f"{table.file} uses one value for several segments, in layers"
            for key, current in numbers.items():
                earlier, other = first.setdefault(key, (current, table))
                if current != earlier and not found.moves:
                    found.moves = True
                    found.conflict = f"{key} is {_shown(earlier)} in {other.file} and {_shown(current)} in {table.file}"
        for number, names in found.names.items():
            if len(names) > 1 and not found.conflict:
                (one, here), (another, there) = list(names.items())[:2]
                found.conflict = f"label {label_text(number)} is {one} in {here.file} and {another} in {there.file}"
        return found


class Legend:
    """Made from the truth. It sets the `keys` of each case's files."""

    def __init__(self, truth: Cases, labels: Labels) -> None:
        self._given: dict[Key, tuple[Key, ...]] = {fold(named.name): named.members for named in labels.structures}
        members = [member for structure in labels.structures for member in structure.members]
        self._given |= {fold(m): () for m in members if isinstance(m, str) and fold(m) not in self._given}
        self._given_numbers = {member for member in members if isinstance(member, int)} | {labels.ignore}
        self._agreeing: dict[File, bool] = {}  # whether it numbers its names as --labels does
        tables = label_tables(truth)
        self._numbering = numbering = _Numbering.of(tables.values())
        self._all_named = all(tables.get(name) or None not in case.files for name, case in truth.items())
        drawn = (name for table in tables.values() if table and table.is_drawn for name in _structures(table).values())
        by_name = bool(numbering.conflict) or not all(map(is_placeholder, drawn))
        self.spellings: dict[Key, str] = {}  # of the structures that go by their names
        self.aliases: dict[Key, Key] = {}  # from a structure's number to its name, or the reverse
        for case, table in tables.items():
            if table is None:
                continue
            keys = self._start(truth, case, table)
            for number, name in _structures(table).items():
                key = self._by_labels(number, name, table, numbering)
                keys[number] = key = (key_of(name) if by_name else number) if key is None else key
                if isinstance(key, str):
                    self.spellings.setdefault(key, name)
                if key != key_of(name) and key_of(name) not in self._given:
                    self.aliases.setdefault(key_of(name), key)
                elif key != number and not numbering.conflict and number not in self._given_numbers:
                    self.aliases[number] = key
        self.only_name = next(iter(self.spellings)) if len(self.spellings) == 1 and self._all_named else None
        filed = (key for case in truth.values() for key in case.spellings)
        named = (key for names in numbering.names.values() for key in names)
        self._names = {_words(key): key for key in (*named, *filed)}
        self.check_unnamed(truth)
        self._check_truths_spellings(truth)

    def match(self, submission: Cases) -> None:
        tables = label_tables(submission)
        numbering = _Numbering.of(tables.values())
        for case, table in tables.items():
            if table is not None:
                keys = self._start(submission, case, table)
                renumbers = self._renumbers(table)
                for number, name in _structures(table).items():
                    keys[number] = self._submitted(number, name, table, numbering, renumbers=renumbers)
        self._check_spellings(submission)

    def _check_truths_spellings(self, truth: Cases) -> None:
        """A structure that is `tumor` in one case, and `tumour` or still `Segment_1` in another, would count as two."""
        cases: dict[str, set[str]] = {}
        for name, case in truth.items():
            for key in (*case.spellings, *case.keys.values()):
                if isinstance(key, str) and key not in self._given:
                    cases.setdefault(key, set()).add(name)
        rare = [key for key in cases if len(cases[key]) < len(truth)]
        numbered = [names.keys() for names in self._numbering.names.values()]
        for one, other in combinations(rare[:_MOST_COMPARED], 2):
            if not cases[one].isdisjoint(cases[other]):
                continue
            is_unnamed = is_placeholder(one) != is_placeholder(other) and any(
                {one, other} <= names for names in numbered
            )
            if is_unnamed or _are_alike(one, other):
                raise InputError(
                    f"The truth has {one} in {min(cases[one])} and {other} in {min(cases[other])}, and no case has "
                    "both. They may be one structure or two.",
                    Message(
                        'Give it one name, or pass {labels} with a .toml file that says: {0} = ["{0}", "{1}"]. If they '
                        'are two, write {0} = ["{0}"].',
                        one,
                        other,
                    ),
                )

    def _check_spellings(self, submission: Cases) -> None:
        """`tumor` against `tumour` would be scored as one structure that is missed, and another that is unknown."""
        given = {key: case for case in submission.values() for key in (*case.spellings, *case.keys.values())}
        known = {*self._names.values(), *self._given}
        lacking = [key for key in self._names.values() if isinstance(key, str) and key not in given]
        lacking = [key for key in lacking if self.aliases.get(key, key) not in given]
        for stray in (key for key in given if isinstance(key, str) and key not in known):
            if twin := next((key for key in lacking if _are_alike(stray, key)), None):
                file = given[stray].files.get(stray, given[stray].all())[0]
                raise InputError(
                    f"{file} has {stray}, and the truth has {twin}. They may be one structure or two.",
                    Message(
                        'Rename it, or pass {labels} with a .toml file that says: {} = ["{}"]',
                        stray,
                        twin,
                        for_entrants="Rename it.",
                    ),
                )

    def _start(self, cases: Cases, case: str, table: LabelTable) -> dict[int, Key | None]:
        """A segment that is called the background is none of the structures."""
        cases[case].by_colour = table.by_colour
        cases[case].keys = {number: None for number in table.names if number and number not in _structures(table)}
        return cases[case].keys

    def _by_labels(self, number: int, name: str, table: LabelTable, numbering: _Numbering) -> Key | None:
        """The key that `--labels` gives this label, or None if it mentions neither its name nor its number."""
        if key_of(name) not in self._given and number not in self._given_numbers:
            return None
        if table.file not in self._agreeing:
            numbers_fit = all(n in self._given.get(key_of(text), (n,)) for n, text in table.names.items())
            self._agreeing[table.file] = table.keeps_numbers and numbers_fit
        agrees = self._agreeing[table.file]
        if key_of(name) in self._given:
            return number if agrees else key_of(name)
        return number if agrees and not numbering.moves else key_of(name)

    def _submitted(self, number: int, name: str, table: LabelTable, numbering: _Numbering, *, renumbers: bool) -> Key:
        if key_of(name) not in self._given and _words(name) in self._names:
            return self._names[_words(name)]
        if (key := self._by_labels(number, name, table, numbering)) is not None:
            return key
        rivals = self._numbering.names.get(number, {}) if table.keeps_numbers else {}
        if not rivals and self._all_named:
            return key_of(name)  # a structure that the truth does not know
        if rivals and renumbers:
            return key_of(name)  # the two sides count differently, so an equal number means nothing
        if chosen := [rival for rival in rivals if not is_placeholder(str(rival)) and not is_placeholder(name)]:
            raise InputError(
                f"{table.file} calls label {label_text(number)} {name}, and the truth calls it {some(chosen)}. "
                "They may be one structure or two.",
                Message(
                    "Give the structure one name on both sides, or pass {labels} with each structure's name and "
                    "number.",
                    for_entrants="Give the structure one name on both sides.",
                ),
            )
        if conflict := numbering.conflict or self._numbering.conflict:
            cause = (
                f"{table.file} has {name}, which the truth does not name, and the labels cannot be matched by number"
            )
            raise InputError(
                Message("{}: {}.", cause, conflict, for_entrants=f"{cause}."),
                Message("Pass {labels} with each structure's name and number."),
            )
        return number

    def _renumbers(self, table: LabelTable) -> bool:
        """Whether it gives any of the truth's names another number than the truth does."""
        known = {number: self._names.get(_words(name)) for number, name in _structures(table).items()}
        numbered = self._numbering.names
        return any(key is not None and key not in numbered.get(number, ()) for number, key in known.items())

    def check_unnamed(self, cases: Cases) -> None:
        if not self._numbering.conflict:
            return
        unnumbered = [name for key, name in self.spellings.items() if not self._given.get(key)]
        tables = label_tables({name: case for name, case in cases.items() if not case.keys})
        unnamed = [cases[case].all()[0] for case, table in tables.items() if table is None]
        if unnamed and unnumbered:
            cause = f"{unnamed[0]} has numbers without names, and the truth's names cannot be matched by number"
            raise InputError(
                Message("{}: {}.", cause, self._numbering.conflict, for_entrants=f"{cause}."),
                Message("Pass {labels} with each structure's number in such files: {}.", some(unnumbered, 3)),
            )


def _structures(table: LabelTable) -> dict[int, str]:
    return {number: name for number, name in table.names.items() if fold(name) not in _BACKGROUND}


def _words(name: Key) -> tuple[str, ...]:
    """`Left kidney` and `kidney_left` are one structure. The order of numbers is kept, as in `rib_1_2`."""
    words = fold(str(name)).split("_")
    return tuple(sorted(words, key=lambda word: "" if word.isdigit() else word))


def _are_alike(one: str, other: str) -> bool:
    from difflib import SequenceMatcher

    if re.findall(r"\d+", one) != re.findall(r"\d+", other):
        return False
    if _SIDES.intersection(_words(one)) != _SIDES.intersection(_words(other)):
        return False
    matcher = SequenceMatcher(None, one, other)
    return _words(one) == _words(other) or (matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE)


def _shown(numbers: Iterable[int]) -> str:
    return some(map(label_text, sorted(numbers)))
