"""A challenge's settings as a TOML file, to download and to load in the browser."""

from __future__ import annotations

from collections import Counter
from datetime import datetime
from pathlib import Path, PurePosixPath
from zoneinfo import ZoneInfo

import tomli_w

from fairmark.challenge.file import FORMAT_VERSION, as_markdown
from fairmark.challenge.spec import STORED
from fairmark.io.toml import read_toml
from fairmark.server import challenge_files
from fairmark.server.editing.layout import GROUPS, KeyPath, all_keys, names_a_file, set_value, settings_in, value_at
from fairmark.server.editing.published import Settings
from fairmark.server.editing.values import as_text
from fairmark.server.models import Challenge

_NOTE = f"# A value that starts with {STORED} is a file stored on the site. You can replace it with a path.\n"


def as_toml(settings: Settings, revised: datetime | None) -> str:
    """The Edit page offers the saved settings as a TOML file.

    A file that the site stores is named there by a reference, such as `stored:CHECKSUM/truth`. That works only for this
    challenge on this site, so replace it with a path to use the file elsewhere. `fairmark challenge check` needs
    `--site DIR` to follow such references.
    """
    head = {"format_version": FORMAT_VERSION} | ({"as_of": revised} if revised else {})
    return _NOTE + tomli_w.dumps(head | settings, multiline_strings=True)


def read(path: Path, challenge: Challenge) -> Settings:
    """When you load a TOML file on the Edit page, it first lists each setting that would be replaced.

    A path in it stands for the challenge's upload of that name, if no other path or upload has the same name.
    """
    settings, paths = settings_in(read_toml(path), challenge.name, challenge.task), dict[KeyPath, PurePosixPath]()
    for place, key in all_keys(settings):
        value = value_at(settings, place)
        is_text_file = key.kind == "markdown" and isinstance(value, str) and as_markdown(value) != value
        if (is_text_file or names_a_file(key, value)) and not value.startswith(STORED):
            paths[place] = PurePosixPath(value.replace("\\", "/"))
    uses, known = Counter(own.name for own in set(paths.values())), challenge_files.references(challenge)
    for place, own in paths.items():
        found = [reference for reference in known if reference.rpartition("/")[2] == own.name]
        if len(found) == uses[own.name] == 1:
            set_value(settings, place, found[0])
    return settings


def differences(old: Settings, new: Settings) -> list[tuple[str, str, str]]:
    """Each setting that differs, with both of its texts."""
    was, now = _texts(old), _texts(new)
    return [(name, was.get(name, ""), now.get(name, "")) for name in {**was, **now} if was.get(name) != now.get(name)]


def _texts(settings: Settings) -> dict[str, str]:
    zone = ZoneInfo(settings.get("time_zone", "UTC"))
    texts = {".".join(place): as_text(key, value_at(settings, place), zone) for place, key in all_keys(settings)}
    texts |= {group: ", ".join(settings.get(group, ())) for group in GROUPS}
    return {name: text for name, text in texts.items() if text}
