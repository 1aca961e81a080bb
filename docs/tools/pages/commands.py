"""The page of commands, with the same groups and examples as `--help`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import typer

from docs.tools.markdown import prose, table
from fairmark.cli.compat import RawCommand
from fairmark.cli.groups import Group
from fairmark.cli.help import HelpText, meaning, sections, spelling, usage
from fairmark.cli.main import app

SOURCE = "the commands' help"
_WIDTH = 100  # of an example


def parts() -> list[str]:
    root = typer.main.get_command(app)
    assert isinstance(root, Group)
    jobs = {job: dict(_commands(root, names)) for job, names in root.members.sections().items()}
    rows = [
        ("" if place else job, f"[`{name}`](#{name.replace(' ', '-')})", prose(HelpText.of(command.help).summary))
        for job, commands in jobs.items()
        for place, (name, command) in enumerate(commands.items())
    ]
    parts = [
        "# Commands",
        "Each command shows the same text with `--help`. [Results](results.md) explains the exit statuses.",
        table(("Job", "Command", "What it does"), rows),
        table(("Option of `fairmark` itself", "Meaning"), _rows(root.params)),
    ]
    for job, commands in jobs.items():
        parts += [f"## {job}", *(part for name, command in commands.items() for part in _command(name, command))]
    return parts


def commands_in(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each command that a user can run, by its whole name. Typer does not export its Click's types."""
    return _commands(group, group.commands, prefix)


def _commands(group: Any, names: Iterable[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name in names:
        if isinstance(command := group.commands[name], Group):
            yield from commands_in(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def _command(name: str, command: Any) -> Iterator[str]:
    text = HelpText.of(command.help)
    yield f"### `{name}`"
    if not isinstance(command, RawCommand):
        yield f"```text\n{' '.join(['fairmark', name, *usage(command)])}\n```"
    yield from map(prose, text.description)
    yield f"{text.examples_heading}:"
    yield "\n".join(["```sh", *text.example_lines(_WIDTH), "```"])
    if isinstance(command, RawCommand):
        yield f"[Its guide](../guides/{name}.md) and `fairmark {name} --help` describe the flags."
    for heading, parameters in sections(command).items():
        yield table((heading, "Meaning"), _rows(parameters))
    yield from map(prose, text.notes)


def _rows(parameters: Iterable[Any]) -> list[tuple[str, str]]:
    return [(f"`{spelling(own)}`", prose(meaning(own, quote="`"))) for own in parameters]
