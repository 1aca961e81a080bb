"""Groups of commands, such as `fairmark challenge`. A command is built only when it is named or listed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import typer
from typer.core import TyperGroup

from fairmark.cli.help import Command, HelpText, listing, write_help


class Commands(Mapping[str, Any]):
    """Building them all would add a twentieth of a second to every command, and load every task."""

    def __init__(self, sections: Callable[[], Mapping[str, Iterable[str]]], find: Callable[[str], Any]) -> None:
        """`sections` lists the names by heading. `find` gives a name's function or `Group`, or raises KeyError."""
        self.sections, self._find = sections, find

    @classmethod
    def of(cls, sections: Mapping[str, Mapping[str, Any]]) -> Commands:
        members = {name: member for section in sections.values() for name, member in section.items()}
        return cls(lambda: sections, members.__getitem__)

    def __getitem__(self, name: str) -> Any:
        if isinstance(found := self._find(name), Group):
            return found
        holder = typer.Typer(add_completion=False, rich_markup_mode=None)
        holder.command(name, cls=getattr(found, "command_class", Command))(found)
        return typer.main.get_command(holder)

    def __iter__(self) -> Iterator[str]:
        return (name for names in self.sections().values() for name in names)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Group(TyperGroup):
    """Its `help` has the form of a command's docstring."""

    member = "COMMAND"  # in the usage line

    def __init__(self, members: Commands, **settings: Any) -> None:
        settings.update(no_args_is_help=True, rich_markup_mode=None)
        super().__init__(**settings)
        self.members = members
        self.commands = members  # type: ignore[assignment]  # none is ever added

    def get_short_help_str(self, limit: int = 0) -> str:
        return HelpText.of(self.help).summary

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [self.member, "[ARGUMENTS]", "[OPTIONS]"]

    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.members)

    def summaries(self, names: Iterable[str]) -> list[tuple[str, str]]:
        return [(name, self.members[name].get_short_help_str()) for name in names]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        sections, width = self.members.sections().items(), formatter.width
        term_width = max(map(len, self.members))
        listings = [listing(heading, self.summaries(names), width, term_width) for heading, names in sections]
        more = f"For details, run: {ctx.command_path} {self.member} --help"
        write_help(self, ctx, formatter, [*listings, more])


def by_name(*members: Callable[..., None] | Group) -> dict[str, Any]:
    """For `Commands.of`, where each command has the name of its function or group."""
    return {str(own.name) if isinstance(own, Group) else own.__name__: own for own in members}
