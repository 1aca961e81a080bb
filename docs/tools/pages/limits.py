"""The page of limits and stored formats."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import groupby
from pathlib import Path

import fairmark
from docs.tools.comments import described
from docs.tools.markdown import table
from fairmark.io.layout import CACHES, FORMATS, StoredFormat

SOURCE = "each limits.py, and the formats in io/layout.py"
PACKAGE = Path(fairmark.__file__).parent
_UNITS = {"GB": 10**9, "GiB": 2**30, "MiB": 2**20}


def parts() -> list[str]:
    return [
        "# Limits and stored formats",
        "Input that exceeds a limit is refused, with a message that names the limit. File sizes are those after "
        "decompression. Voxels and pixels are counted from a file's header, and a zip file is measured from its index, "
        "before anything is decompressed.",
        *_limits(),
        "## Challenges",
        "The limits above also apply in a challenge. In addition, an organiser sets limits on submissions and programs "
        "in [the challenge's file](challenge-file.md), and on logins in [the site's settings](site.md).",
        "## Stored formats",
        "Each format states its version as `format_version`. You may leave that out of a file that you write yourself. "
        "A release opens its own version and earlier ones, and refuses a later one with a message to upgrade. Look up "
        "columns by name, because more may be added. No format needs pickle.",
        _formats(FORMATS),
        "The formats below only save time, so it is safe to delete them. If a release cannot use one, it does the work "
        "again.",
        _formats(CACHES),
    ]


def _limits() -> Iterator[str]:
    tasks = sorted(f"tasks.{path.parent.name}" for path in PACKAGE.glob("tasks/*/limits.py"))
    groups = {}
    for module in (import_module(f"fairmark.{package}.limits") for package in ("core", *tasks)):
        for title, limits in groupby(described(module), lambda limit: limit.group):
            groups[title] = [(own.description, _amount(own.name, getattr(module, own.name))) for own in limits]
    general, *others = groups
    for title in (general, *sorted(others)):
        yield from (f"## {title}", table(("What", "At most"), groups[title]))


def _amount(name: str, value: int) -> str:
    if not name.endswith("_BYTES"):
        return f"{value:,}"
    return next((f"{value // size:,} {unit}" for unit, size in _UNITS.items() if value % size == 0), f"{value:,} bytes")


def _formats(formats: Iterable[StoredFormat]) -> str:
    rows = [(own.title, own.written_by, own.version_in, _version(own.module)) for own in formats]
    return table(("Format", "Written by", "The version is in", "Version"), rows)


def _version(module: str) -> str:
    """From the source, since the site's modules cannot be imported before Django is set up."""
    source = (PACKAGE / f"{module.replace('.', '/')}.py").read_text(encoding="utf-8")
    (version,) = re.findall(r'(?m)^(?:(?:\w+, )?FORMAT_VERSION|_FOLDER) = .*?(\d+)"?(?:  #.*)?$', source)
    return version
