"""The page of the Python API."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import fairmark
from docs.tools.markdown import docstring

SOURCE = "the signatures and docstrings"
_WIDTH = 88  # of a signature on one line


def parts() -> list[str]:
    named = {name: getattr(fairmark, name) for name in sorted(fairmark.__all__)}
    functions = {name: own for name, own in named.items() if not inspect.isclass(own)}
    classes = {name: own for name, own in named.items() if inspect.isclass(own)}
    parts = [
        "# The Python API",
        "This page lists every public name in `fairmark`. [Score from Python](../guides/python.md) has examples. "
        "The classes of the annotation models are described under [Models](models.md).",
    ]
    for title, group in (("Functions", functions), ("Classes", classes)):
        parts += [f"## {title}", ", ".join(f"[`{name}`](#{name.lower()})" for name in group)]
        for name, own in group.items():
            parts += [f"### `{name}`", *(_class(own) if group is classes else _function(f"fairmark.{name}", own))]
    return parts


def _function(name: str, function: Any) -> Iterator[str]:
    signature = inspect.signature(function)
    parameters = [
        own.replace(annotation=own.empty) for own in signature.parameters.values() if own.name not in ("self", "cls")
    ]
    call = str(inspect.Signature(parameters))
    if len(name + call) > _WIDTH:
        call = "(\n" + "".join(f"    {line}\n" for line in _wrapped(call[1:-1])) + ")"
    returns = "" if signature.return_annotation is signature.empty else f" -> {signature.return_annotation}"
    yield f"```text\n{name}{call}{returns}\n```"
    yield from docstring(function)


def _wrapped(parameters: str) -> list[str]:
    lines = [""]
    for parameter in parameters.split(", "):
        if len(lines[-1] + parameter) > _WIDTH - 12:
            lines.append("")
        lines[-1] += f"{parameter}, "
    return [line.rstrip() for line in lines]


def _class(kind: type) -> Iterator[str]:
    """A member is listed if it has a docstring."""
    yield from docstring(kind)
    for name, member in vars(kind).items():
        if name.startswith("_"):
            continue
        if isinstance(member, property | cached_property) and member.__doc__:
            yield f"```text\n{kind.__name__}.{name}\n```"
            yield from docstring(member)
        elif inspect.isroutine(method := getattr(kind, name, None)) and method.__doc__:
            yield from _function(f"{kind.__name__}.{name}", method)
