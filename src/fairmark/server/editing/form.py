"""The form of a challenge's settings.

It carries a checksum of each field as it was shown. So only what this organiser has changed is saved, and a field
that someone else has changed meanwhile is not overwritten unseen.
"""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from fairmark.challenge.file import NAME
from fairmark.challenge.key import Key
from fairmark.challenge.spec import STORED
from fairmark.io.checksums import key_of
from fairmark.server.editing.layout import GROUPS, KeyPath, sections, set_value, value_at
from fairmark.server.editing.published import Settings, pruned
from fairmark.server.editing.values import FieldError, as_text, as_value

_SINGLE_FILES = ("picture", "form", "like", "labels", "base", "cases")
_HOW_TO_WRITE = {
    "texts": "Write one on each line.",
    "markdown": "You can use Markdown.",
    "value": "A table is written as { name = 1 }.",
}


@cache
def time_zones() -> list[str]:
    return ["UTC", *sorted(name for name in available_timezones() if re.match(r"(?!Etc|posix|right)\w+/", name))]


@dataclass
class Field:
    path: KeyPath
    key: Key
    saved: str  # the text of the value as it is now
    seen: str  # the checksum of the text that the organiser started from
    text: str
    error: str = ""
    theirs: str | None = None  # what someone else has saved meanwhile

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def is_changed(self) -> bool:
        return _checksum(self.text) != self.seen

    @property
    def has_file(self) -> bool:
        return self.text.startswith(STORED)

    @property
    def takes_text(self) -> bool:
        """In place of a file."""
        return self.key.kind == "value"

    @property
    def takes_folder(self) -> bool:
        return self.key.name not in _SINGLE_FILES

    @property
    def takes_picker(self) -> bool:
        """A browser's date picker would drop a text that is no date."""
        return self.key.kind == "moment" and bool(re.fullmatch(r"(\d{4}-\d\d-\d\dT[\d:]+)?", self.text))

    @property
    def choices(self) -> list[str]:
        """With one that a file has set, so that showing the form does not change it."""
        known = time_zones() if self.key.kind == "zone" else self.key.choices
        return list(dict.fromkeys(filter(None, [*known, self.text])))

    @property
    def help(self) -> str:
        default = f"Default: {self.key.default}." if self.key.default else ""
        return " ".join(filter(None, [self.key.help, _HOW_TO_WRITE.get(self.key.kind), default]))


@dataclass
class Part:
    title: str
    fields: list[Field]
    more: list[Field]
    entry: str
    error: str = ""

    @property
    def is_unfolded(self) -> bool:
        return any(own.error or own.text for own in self.more)


@dataclass
class SettingsForm:
    """`sent` is the request's data, if it was sent."""

    settings: Settings
    sent: Mapping[str, Any] | None = None
    parts: list[Part] = field(default_factory=list)
    adding_errors: dict[str, str] = field(default_factory=dict)  # by group

    def __post_init__(self) -> None:
        seen, shown = self._seen(), copy.deepcopy(self.settings)
        for group, name, *_ in (name.split(".") for name in seen if name.startswith(tuple(f"{g}." for g in GROUPS))):
            shown.setdefault(group, {}).setdefault(name, {})  # someone else may have removed it
        zone = ZoneInfo(self.settings.get("time_zone", "UTC"))
        for section in sections(shown):
            fields, more = (
                [self._field(*pair, zone, seen) for pair in pairs] for pairs in (section.keys, section.more)
            )
            part = Part(section.title, fields, more, ".".join(section.entry))
            if section.entry and value_at(self.settings, section.entry) is None:
                if not any(own.is_changed for own in (*fields, *more)):
                    continue
                if self._is_out_of_date(part):
                    part.error = "Someone else has removed this. Save again to restore it as it is shown here."
            self.parts.append(part)

    @property
    def fields(self) -> list[Field]:
        return [own for part in self.parts for own in (*part.fields, *part.more)]

    @property
    def seen(self) -> str:
        return json.dumps({own.name: own.seen for own in self.fields})

    @property
    def later_phases(self) -> list[str]:
        return [part.entry for part in self.parts if part.entry.startswith("phases.")][1:]

    @property
    def additions(self) -> list[tuple[str, str, str, str]]:
        """For each group: its noun, and the name that was typed for a new entry, with its error."""
        sent = self.sent or {}
        return [
            (own, noun, sent.get(f"new {own}", ""), self.adding_errors.get(own, "")) for own, noun in GROUPS.items()
        ]

    @property
    def has_errors(self) -> bool:
        return any([*(own.error for own in self.fields), *(part.error for part in self.parts), *self.adding_errors])

    def saved(self) -> Settings | None:
        """The settings with this organiser's changes; None if the form must be shown again."""
        settings, fields = copy.deepcopy(self.settings), self.fields
        zone_field = next(own for own in fields if own.key.kind == "zone")
        if not (is_known := zone_field.text in available_timezones() or not zone_field.text):
            zone_field.error = "Choose one from the list."
        zone = ZoneInfo(zone_field.text if is_known and zone_field.text else "UTC")
        for own in fields:
            # The dates are saved as the form shows them, so they move with the time zone.
            if own.is_changed or (own.key.kind == "moment" and zone_field.is_changed and own.name in self._seen()):
                self._save(own, settings, zone)
        self._arrange(settings)
        return None if self.has_errors else pruned(settings)

    def _save(self, own: Field, settings: Settings, zone: ZoneInfo) -> None:
        if _checksum(own.saved) != own.seen and own.saved != own.text:
            own.error = "Someone else has changed this. Save again to replace what they wrote."
            own.theirs, own.seen = own.saved, _checksum(own.saved)
        try:
            set_value(settings, own.path, as_value(own.key, own.text, zone))
        except FieldError as error:
            own.error = str(error)

    def _arrange(self, settings: Settings) -> None:
        sent = self.sent or {}
        for part in (part for part in self.parts if part.entry and part.entry == sent.get("remove")):
            if self._is_out_of_date(part):
                part.error = "Someone else has changed this. Load the page again to see it, or remove it again."
            group, name = part.entry.split(".")
            settings.get(group, {}).pop(name, None)
        order, moved = list(settings.get("phases", ())), sent.get("up", "").removeprefix("phases.")
        if moved in order[1:]:
            place = order.index(moved)
            order[place - 1 : place + 1] = moved, order[place - 1]
            settings["phases"] = {name: settings["phases"][name] for name in order}
        for group, noun in GROUPS.items():
            if not (name := sent.get(f"new {group}", "").strip()):
                self.adding_errors |= {group: f"Give the {noun} a name."} if sent.get("add") == group else {}
            elif not NAME.fullmatch(name):
                self.adding_errors[group] = "Use up to 50 lowercase letters, digits, - and _."
            elif name in settings.setdefault(group, {}):
                self.adding_errors[group] = f"There is a {noun} of that name already."
            else:
                settings[group][name] = {}

    @staticmethod
    def _is_out_of_date(part: Part) -> bool:
        """Whether others have changed it. From now on the form counts that as seen."""
        stale = [own for own in (*part.fields, *part.more) if own.seen != _checksum(own.saved)]
        for own in stale:
            own.seen = _checksum(own.saved)
        return bool(stale)

    def _field(self, path: KeyPath, key: Key, zone: ZoneInfo, seen: Mapping[str, str]) -> Field:
        name, saved = ".".join(path), _plain(as_text(key, value_at(self.settings, path), zone))
        if self.sent is None or name not in seen:
            return Field(path, key, saved, _checksum(saved), saved)
        text, file = _plain(self.sent.get(name, "")), self.sent.get(f"{name} file", "")
        own = Field(path, key, saved, seen[name], text or file)
        own.error = "Give either a value or a file." if text and file else ""
        return own

    def _seen(self) -> dict[str, str]:
        with suppress(ValueError, AttributeError):
            pairs = json.loads((self.sent or {}).get("seen", "")).items()
            return {name: str(mark) for name, mark in pairs if re.fullmatch(r"[\w-]+(\.[\w-]+)*", name)}
        return {}


def _plain(text: str) -> str:
    """Browsers send a line's end as two characters."""
    return text.replace("\r\n", "\n")


def _checksum(text: str) -> str:
    return key_of(text)[:10]
