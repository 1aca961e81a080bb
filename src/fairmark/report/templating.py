"""How the pages' templates are filled: users' text stays text."""

from __future__ import annotations

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from fairmark import __version__
from fairmark.core.errors import count, plain
from fairmark.report.blocks import Grid


def environment() -> Environment:
    found = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: plain(value) if type(value) is str else value,
    )
    found.globals |= {"count": count, "version": __version__}
    found.tests["grid"] = lambda value: isinstance(value, Grid)
    return found
