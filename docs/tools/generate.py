"""Writes the manual's pages of metrics, commands and the Python API from the code. `make docs` runs it."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import typer
from typer.testing import CliRunner

import fairmark
from fairmark.cli.compat import RawCommand
from fairmark.cli.main import app

DOCS = Path(__file__).parents[1]
_WIDTH = 88  # of a signature on one line


def metrics_page() -> str:
    return CliRunner().invoke(app, ["metrics", "--format", "markdown"], catch_exceptions=False).stdout


def commands_page() -> str:
    root = typer.main.get_command(app)
    commands = dict(commands_in(root))
    rows = [(f"[`{name}`](#{name.replace(' ', '-')})", _first_sentence(own.help)) for name, own in commands.items()]
    parts = [
        "# Commands",
        "<!-- Written by `make docs` from the commands' help. -->",
        "Each command shows the same with `--help`. [Results](results.md) has the exit statuses.",
        _table(("Command", "What it does"), rows),
        _table(("Option of `fairmark` itself", "Effect"), _parameters(root)),
    ]
    return "\n\n".join([*parts, *(part for name, own in commands.items() for part in _command(name, own))]) + "\n"


def api_page() -> str:
    named = {name: getattr(fairmark, name) for name in sorted(fairmark.__all__)}
    functions = {name: own for name, own in named.items() if not inspect.isclass(own)}
    classes = {name: own for name, own in named.items() if inspect.isclass(own)}
    parts = [
        "# The Python API",
        "<!-- Written by `make docs` from the signatures and docstrings. -->",
        "Each name in `fairmark`. [Python](python.md) has examples, and the annotation models have "
        "[classes of their own](models.md#in-python).",
    ]
    for title, group in (("Functions", functions), ("Classes", classes)):
        parts += [f"## {title}", ", ".join(f"[`{name}`](#{name.lower()})" for name in group)]
        for name, own in group.items():
            parts += [f"### `{name}`", *(_class(own) if group is classes else _function(f"fairmark.{name}", own))]
    return "\n\n".join(parts) + "\n"


PAGES: dict[str, Callable[[], str]] = {"metrics.md": metrics_page, "commands.md": commands_page, "api.md": api_page}


def commands_in(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each command that a user can run, by its whole name. Typer does not export its Click's types."""
    for name, command in sorted(group.commands.items()):
        if hasattr(command, "commands"):
            yield from commands_in(command, f"{prefix}{name} ")
        elif not command.hidden:
            yield prefix + name, command


def _command(name: str, command: Any) -> Iterator[str]:
    yield f"## `{name}`"
    if isinstance(command, RawCommand):
        yield f"{_prose(command.help or '')} It takes [that program's flags]({name}.md)."
        return
    arguments = [own.metavar or own.name.upper() for own in command.params if own.param_type_name == "argument"]
    options = ["[OPTIONS]"] if any(own.param_type_name == "option" and not own.hidden for own in command.params) else []
    yield f"```text\n{' '.join(['fairmark', name, *arguments, *options])}\n```"
    yield from map(_prose, command.help.split("\n\n"))
    if rows := _parameters(command):
        yield _table(("Argument or option", "Effect"), rows)


def _parameters(command: Any) -> list[tuple[str, str]]:
    return [(f"`{_spelling(own)}`", _effect(own)) for own in command.params if not own.hidden]


def _spelling(parameter: Any) -> str:
    value: str = parameter.metavar or "|".join(getattr(parameter.type, "choices", ())) or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value
    names = ", ".join([*sorted(parameter.opts, key=lambda name: name.startswith("--")), *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {value}"


def _effect(parameter: Any) -> str:
    effect, default = _prose(parameter.help or ""), parameter.default
    if parameter.required:
        return effect + " Required." * (parameter.param_type_name == "option")
    is_shown = parameter.show_default and not isinstance(default, bool) and default not in (None, "")
    return effect + f" Default: `{default}`." * bool(is_shown)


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
    yield from _docstring(function)


def _wrapped(parameters: str) -> list[str]:
    lines = [""]
    for parameter in parameters.split(", "):
        if len(lines[-1] + parameter) > _WIDTH - 12:
            lines.append("")
        lines[-1] += f"{parameter}, "
    return [line.rstrip() for line in lines]


def _class(kind: type) -> Iterator[str]:
    """A member is listed if it has a docstring."""
    yield from _docstring(kind)
    for name, member in vars(kind).items():
        if name.startswith("_"):
            continue
        if isinstance(member, property | cached_property) and member.__doc__:
            yield f"```text\n{kind.__name__}.{name}\n```"
            yield from _docstring(member)
        elif inspect.isroutine(method := getattr(kind, name, None)) and method.__doc__:
            yield from _function(f"{kind.__name__}.{name}", method)


def _docstring(owner: Any) -> Iterator[str]:
    """Paragraphs, examples, and sections in Google's style."""
    for paragraph in filter(None, (inspect.getdoc(owner) or "").split("\n\n")):
        if paragraph.startswith(">>>"):
            yield f"```pycon\n{paragraph}\n```"
        elif section := re.fullmatch(r"(Args|Attributes|Raises):\n(.*)", paragraph, re.DOTALL):
            entries = (entry.partition(":") for entry in re.split(r"\n(?= {4}\S)", section[2]))
            rows = [(re.sub(r"\w+", r"`\g<0>`", names.strip()), _prose(text)) for names, _, text in entries]
            heading = {"Args": "Argument", "Attributes": "Attribute"}.get(section[1], section[1])
            yield _table((heading, "Meaning"), rows)
        else:
            yield _prose(paragraph)


def _prose(text: str) -> str:
    """On one line, with options set as code, and nothing else that Markdown would take for its own."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.replace("\b", "").split()))
    for place in range(0, len(parts), 2):
        escaped = re.sub(r"[*\\]|(?<!\w)_", r"\\\g<0>", parts[place]).replace("<", "&lt;")
        parts[place] = re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"`\g<0>`", escaped)
    return "".join(parts)


def _first_sentence(text: str) -> str:
    return _prose(text).partition(". ")[0].rstrip(".") + "."


def _table(headings: tuple[str, str], rows: list[tuple[str, str]]) -> str:
    lines = ["| " + " | ".join(cell.strip().replace("|", "\\|") for cell in row) + " |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---|---|", *lines[1:]])


if __name__ == "__main__":
    for page, content in PAGES.items():
        (DOCS / page).write_text(content(), encoding="utf-8", newline="\n")
