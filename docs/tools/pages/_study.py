"""What the pages on annotation and on the baselines share."""

from __future__ import annotations

from pkgutil import resolve_name

from docs.tools.markdown import docstring


def rules(*names: str) -> list[str]:
    """The docstrings of modules within fairmark, or of `module:name`, as paragraphs. Bold text stays bold."""
    found = (paragraph for name in names for paragraph in docstring(resolve_name(f"fairmark.{name}")))
    return [paragraph.replace(r"\*\*", "**") for paragraph in found]
