"""From the labels and files that a case holds to the targets that are scored."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from fairmark.core.errors import InputError, Message, some, with_nearest
from fairmark.core.metric import Metric
from fairmark.core.names import fold
from fairmark.io.volumes.colours import label_text
from fairmark.tasks.segmentation.labels import EVERY_LABEL, Labels, Structure, labels_from, read_labels
from fairmark.tasks.segmentation.masks import Mask, union

# What identifies a mask in a case: its label, or the folded name of its file.
Key = int | str
LabelsArgument = str | os.PathLike[str] | Mapping[str, object] | Mapping[int, str] | Iterable[int]

ON_VALUES = (1, 255, 65535)  # what a binary mask stores for its structure, by its number type
HIGHEST_CLASS = 20  # a label up to this is a class's number, and no grey level that was picked to be seen
_PRESETS = {"visceral": Path(__file__).with_name("visceral.toml")}
PLACEHOLDER = re.compile(r"(segment|label|roi)_?\d+")


def key_of(name: str) -> Key:
    return int(name) if name.isascii() and name.isdigit() else fold(name)


def load_labels(labels: LabelsArgument | Labels) -> tuple[Labels, Path | None]:
    """What `--labels` gives, and the user's file if it is one."""
    if isinstance(labels, Labels):
        return labels, None
    if isinstance(labels, str | os.PathLike):
        path = Path(labels)
        if str(path).casefold() in _PRESETS and not path.is_file():
            return read_labels(_PRESETS[str(path).casefold()]), None
        return read_labels(path), path
    if isinstance(labels, Mapping):
        return labels_from(labels, "labels"), None
    numbers = {str(label).removesuffix(".0"): label for label in labels}  # 0 among them is the background
    return replace(labels_from(numbers, "labels"), only=True), None


class Structures:
    """The targets: the named structures, and one more for each label or file that no name mentions."""

    def __init__(
        self, labels: Labels, truth_files: Mapping[Key, str], aliases: Mapping[Key, Key], *, truth_has_maps: bool
    ) -> None:
        """`truth_files` holds the spelling of each structure that has a file or a segment of its own in the truth.

        `aliases` holds the other number or name by which a submission may call one of the truth's structures.
        """
        self.ignore, self._only, self._aliases = labels.ignore, labels.only, aliases
        self.background, self.by_colour = labels.background_label, labels.by_colour
        self.has_instances, self.instances_stated = labels.instances == "labels", bool(labels.instances)
        self.refuses_strays = labels.refuses_strays
        self._named = {fold(structure.name): structure for structure in labels.structures}
        self._aliased = set(aliases.values())
        self._files, self._has_maps = truth_files, truth_has_maps
        self._ignored: set[Key] = set() if labels.ignore is None else {labels.ignore, "ignore"}
        self._background = fold(labels.background) if labels.structures else None  # as a file's or segment's name
        self._leaves_of = leaves = {name: self._leaves(structure) for name, structure in self._named.items()}
        self._targets: dict[Key, list[str]] = {}
        for name, structure in self._named.items():
            # A file named for a structure is part of each group that holds all of that structure.
            for key in leaves[name] | {other for other in leaves if leaves[other] <= leaves[name]}:
                self._targets.setdefault(key, []).append(structure.name)

    def _leaves(self, structure: Structure) -> set[Key]:
        """The labels and files that a structure is made of, through any structures that it names."""
        leaves: set[Key] = set()
        seen, waiting = {fold(structure.name)}, [structure]
        while waiting:
            current = waiting.pop()
            for member in current.members:
                key = member if isinstance(member, int) else fold(member)
                if member == EVERY_LABEL:
                    leaves.add(EVERY_LABEL)
                elif isinstance(key, str) and key in self._named and key != fold(current.name):
                    waiting += [] if key in seen else [self._named[key]]
                    seen.add(key)
                elif isinstance(key, int) or key in self._files or (key in self._named and not self._has_maps):
                    leaves.add(key)
                elif key == fold(current.name):
                    raise InputError(
                        Message("{labels} gives {} no label, and the truth has no file of that name.", current.name),
                        "Give its label's number.",
                    )
                else:
                    known = [*self._files.values(), *(s.name for s in self._named.values() if s is not current)]
                    raise InputError(
                        Message(
                            "{labels}: {} is made of {}, which has neither a label nor a file in the truth.",
                            current.name,
                            with_nearest([str(member)], known),
                        ),
                        "Give its label's number, or correct the name.",
                    )
        if not leaves:
            raise InputError(
                Message("{labels}: {} is defined only in terms of itself.", structure.name), "Give its label's number."
            )
        return leaves

    def names(self, key: Key) -> list[str]:
        """The targets that a label or file belongs to."""
        key = self._aliases.get(key, key)
        if self._takes_every_label and key not in self._ignored and key != self._background:
            return list(dict.fromkeys([*self._targets.get(key, []), *self._targets[EVERY_LABEL]]))
        if self.mentions(key):
            return self._targets.get(key, [])
        return [self._files.get(key, label_text(key))]

    def targets_of(self, keys: Iterable[Key]) -> set[str]:
        return {name for key in keys for name in self.names(key)}

    def mentions(self, key: Key) -> bool:
        """Whether `--labels` says how to treat this label or file."""
        return key in self._targets or key in self._ignored or key == self._background or self._only

    def explains(self, label: int) -> bool:
        """Whether the user or the truth's own names say what this label is."""
        if self.has_instances or (self._takes_every_label and label in ON_VALUES):
            return True
        return self.mentions(label) or label == self.background or label in self._aliases or label in self._aliased

    def is_stray(self, key: Key) -> bool:
        """Whether `--labels` leaves this label or file out, though it is neither ignored nor the background."""
        return not (self._takes_every_label or self.mentions(self._aliases.get(key, key)) or key == self.background)

    @property
    def _takes_every_label(self) -> bool:
        return EVERY_LABEL in self._targets

    def binary_label(self, label: int) -> int:
        """If `--labels` names only one of 1, 255 and 65535, a binary mask of another of them gets that label."""
        named = [key for key in self._targets if isinstance(key, int)]
        return named[0] if len(named) == 1 and named[0] in ON_VALUES and not self.explains(label) else label

    def may_score(self, key: Key) -> bool:
        """Whether a submitted file could belong to a target, and so needs reading."""
        key = self._aliases.get(key, key)
        is_known = key in self._targets or key in self._files or (isinstance(key, int) and self._has_maps)
        return is_known or self._takes_every_label

    def takes_numbers(self) -> bool:
        """Whether a submitted label map could show any target."""
        return (
            self._has_maps
            or self._takes_every_label
            or any(isinstance(key, int) for key in (*self._targets, *self._files))
        )

    def ignored(self, parts: Mapping[Key, Mask]) -> Mask:
        return union([parts[key] for key in self._ignored if key in parts])

    def gather(self, parts: Mapping[Key, Mask], ignored: Mask) -> dict[str, Mask]:
        """The mask of each target that is there, outside the ignored region."""
        masks = {
            name: union(group) - ignored if ignored else union(group) for name, group in self._members(parts).items()
        }
        return {name: mask for name, mask in masks.items() if mask}

    def instances(self, parts: Mapping[Key, Mask], ignored: Mask) -> dict[str, list[Mask]]:
        """The same, with each target's labels kept apart."""
        members = self._members(parts).items()
        return {
            name: list(filter(None, (mask - ignored if ignored else mask for mask in group))) for name, group in members
        }

    def _members(self, parts: Mapping[Key, Mask]) -> dict[str, list[Mask]]:
        members: dict[str, list[Mask]] = {}
        for key, mask in parts.items():
            for name in self.names(key):
                if fold(name) == key or not self._has_group_file(name, parts):
                    members.setdefault(name, []).append(mask)
        return members

    def whole(self, key: Key, parts: Mapping[Key, Mask]) -> Mask:
        """A part, with all others that belong to the group of its name."""
        group = self._named.get(key) if isinstance(key, str) else None
        return union(
            [mask for part, mask in parts.items() if part == key or (group and group.name in self.names(part))]
        )

    def _has_group_file(self, target: str, parts: Collection[Key]) -> bool:
        """A file named for a group is that whole group, as a network with one output a region writes it."""
        name = fold(target)
        return name in parts and name in self._named and name not in self._leaves_of[name]

    def incomplete(self, files: Collection[Key]) -> list[str]:
        """The groups of which a case has files for some parts, but not for all."""
        covered = set(files).union(*(self._leaves_of.get(key, ()) for key in files if isinstance(key, str)))
        touched = dict.fromkeys(name for key in files for name in self._targets.get(key, []))
        return [name for name in touched if not self._leaves_of[fold(name)] <= covered]

    def tolerance(self, target: str) -> float | None:
        structure = self._named.get(fold(target))
        return structure.tolerance if structure else None

    def slices(self, target: str) -> str:
        structure = self._named.get(fold(target))
        return structure.slices if structure else "all"

    def is_scored_by(self, target: str, metric: Metric) -> bool:
        structure, name = self._named.get(fold(target)), metric.definition.name
        if structure and structure.metrics:
            return name in structure.metrics
        return not any(name in other.metrics for other in self._named.values())

    def legend(self) -> str:
        """`WT is 1, 2 and 3; ET is 3`"""
        members = ((structure.name, map(label_text, structure.members)) for structure in self._named.values())
        return "; ".join(f"{name} is {some(labels, 20)}" for name, labels in list(members)[:20])

    def is_named(self, target: str) -> bool:
        return fold(target) in self._named or key_of(target) in self._files

    def in_order(self, found: Iterable[str]) -> list[str]:
        """All targets: the named ones as given, then the truth's other labels by number and files by name."""
        named = [structure.name for structure in self._named.values()]
        others = {*found, *self.targets_of(self._files)} - set(named)
        return named + sorted(others, key=reading_order)


def reading_order(name: str) -> tuple[bool, Key]:
    key = key_of(name)
    return isinstance(key, str), key


def is_placeholder(name: str) -> bool:
    """Whether a program made the name up, as it does `Segment_1`."""
    return bool(PLACEHOLDER.fullmatch(str(key_of(name)))) or name.isdigit()
