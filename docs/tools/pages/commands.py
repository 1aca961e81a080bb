"""The page of commands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import typer

from docs.tools.markdown import first_sentence, prose, table
from fairmark.cli.compat import RawCommand
from fairmark.cli.main import app

SOURCE = "the commands' help"


def parts() -> list[str]:
    root = typer.main.get_command(app)
    commands = dict(commands_in(root))
    rows = [(f"[`{name}`](#{name.replace(' ', '-')})", first_sentence(own.help)) for name, own in commands.items()]
    parts = [
        "# Commands",
        "Each command shows the same with `--help`. [Results](results.md) has the exit statuses.",
        table(("Command", "What it does"), rows),
        table(("Option of `fairmark` itself", "Effect"), _parameters(root)),
    ]
    return [*parts, *(part for name, own in commands.items() for part in _command(name, own))]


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
        yield f"{prose(command.help or '')} It takes [that program's flags]({name}.md)."
        return
    arguments = [own.metavar or own.name.upper() for own in command.params if own.param_type_name == "argument"]
    options = ["[OPTIONS]"] if any(own.param_type_name == "option" and not own.hidden for own in command.params) else []
    yield f"```text\n{' '.join(['fairmark', name, *arguments, *options])}\n```"
    yield from map(prose, command.help.split("\n\n"))
    if rows := _parameters(command):
        yield table(("Argument or option", "Effect"), rows)


def _parameters(command: Any) -> list[tuple[str, str]]:
    return [(f"`{_spelling(own)}`", _effect(own)) for own in command.params if not own.hidden]


def _spelling(parameter: Any) -> str:
    value: str = parameter.metavar or "|".join(getattr(parameter.type, "choices", ())) or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value
    names = ", ".join([*sorted(parameter.opts, key=lambda name: name.startswith("--")), *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {value}"


def _effect(parameter: Any) -> str:
    effect, default = prose(parameter.help or ""), parameter.default
    if parameter.required:
        return effect + " Required." * (parameter.param_type_name == "option")
    is_shown = parameter.show_default and not isinstance(default, bool) and default not in (None, "")
    return effect + f" Default: `{default}`." * bool(is_shown)
