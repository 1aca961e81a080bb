"""Markdown from help texts and docstrings."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any


def docstring(owner: Any) -> Iterator[str]:
    """Paragraphs, examples, and sections in Google's style."""
    for paragraph in filter(None, (inspect.getdoc(owner) or "").split("\n\n")):
        if paragraph.startswith(">>>"):
            yield f"```pycon\n{paragraph}\n```"
        elif section := re.fullmatch(r"(Args|Attributes|Raises):\n(.*)", paragraph, re.DOTALL):
            entries = (entry.partition(":") for entry in re.split(r"\n(?= {4}\S)", section[2]))
            rows = [(re.sub(r"\w+", r"`\g<0>`", names.strip()), prose(text)) for names, _, text in entries]
            heading = {"Args": "Argument", "Attributes": "Attribute"}.get(section[1], section[1])
            yield table((heading, "Meaning"), rows)
        else:
            yield prose(paragraph)


def prose(text: str) -> str:
    """On one line, with options set as code, and nothing else that Markdown would take for its own."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.replace("\b", "").split()))
    for place in range(0, len(parts), 2):
        escaped = re.sub(r"[*\\]|(?<!\w)_", r"\\\g<0>", parts[place]).replace("<", "&lt;")
        parts[place] = re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"`\g<0>`", escaped)
    return "".join(parts)


def first_sentence(text: str) -> str:
    return prose(text).partition(". ")[0].rstrip(".") + "."


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.strip().replace("|", "\\|") for cell in row) + " |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def meanings(heading: str, by_name: Mapping[str, str]) -> str:
    return table((heading, "Meaning"), [(f"`{name}`", prose(text)) for name, text in by_name.items()])


def module_text(*modules: str) -> str:
    """The docstrings of modules within fairmark, which are Markdown already."""
    return "\n\n".join(inspect.getdoc(import_module(f"fairmark.{name}")) or "" for name in modules)
