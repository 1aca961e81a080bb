"""What `--help` shows for a command: its description, its examples, and its options under headings.

A command's docstring is its description. A paragraph that starts with `Examples:` holds shell commands and comments,
one on each line, and the paragraphs after it go below the options. An option is listed under "Common options" unless
`under` gives it another heading. The manual's page of commands is made from the same parts.
"""

from __future__ import annotations

import inspect
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import typer
from typer.core import TyperCommand

COMMON = "Common options"
DEMO_FOLDER = "fairmark-demo"
_WIDEST_TERM = 22  # a longer option gets a line to itself


def under(heading: str) -> Callable[..., Any]:
    """A stand-in for `typer.Option` whose options are listed under this heading."""
    return partial(typer.Option, rich_help_panel=heading)


class HelpText(NamedTuple):
    description: list[str]  # paragraphs, of which the first is the summary
    examples: list[str]  # lines
    notes: list[str]  # paragraphs

    @classmethod
    def of(cls, docstring: str | None) -> HelpText:
        description, *rest = re.split(r"(?m)^Examples:\n", inspect.cleandoc(docstring or ""), maxsplit=1)
        examples, _, notes = "".join(rest).partition("\n\n")
        return cls(_paragraphs(description), [line.strip() for line in examples.splitlines()], _paragraphs(notes))

    @property
    def summary(self) -> str:
        return self.description[0] if self.description else ""

    @property
    def examples_heading(self) -> str:
        several = sum(line.startswith("fairmark ") for line in self.examples) > 1
        needs_demo = any(DEMO_FOLDER in line for line in self.examples)
        return "Example" + "s" * several + " (run `fairmark demo` first)" * needs_demo

    def example_lines(self, width: int) -> Iterator[str]:
        """A long command continues on the next line, before one of its options."""
        for example in self.examples:
            line, *parts = [example] if example.startswith("#") else re.split(r" (?=--?[a-z])", example)
            for part in parts:
                if len(f"{line} {part} \\") > width:
                    yield f"{line} \\"
                    line = "   "
                line += f" {part}"
            yield line


def _paragraphs(text: str) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n") if paragraph.strip()]


# Parameters, contexts and formatters are `Any`, because Typer does not export the types of its copy of Click.


def usage(command: Any) -> list[str]:
    arguments = [spelling(own) for own in command.params if own.param_type_name == "argument"]
    return arguments + ["[OPTIONS]"] * any(own.param_type_name == "option" and not own.hidden for own in command.params)


def sections(command: Any) -> dict[str, list[Any]]:
    """Its parameters by heading: the arguments, the common options, and then the rest in the order of declaration."""
    found: dict[str, list[Any]] = {"Arguments": [], COMMON: []}
    for own in (own for own in command.params if not own.hidden):
        heading = "Arguments" if own.param_type_name == "argument" else own.rich_help_panel or COMMON
        found.setdefault(heading, []).append(own)
    found = {heading: listed for heading, listed in found.items() if listed}
    if found.keys() <= {"Arguments", COMMON}:
        return {"Options" if heading == COMMON else heading: listed for heading, listed in found.items()}
    return found


def spelling(parameter: Any) -> str:
    value: str = parameter.metavar or "|".join(getattr(parameter.type, "choices", ())) or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value
    names = ", ".join([*sorted(parameter.opts, key=lambda name: name.startswith("--")), *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {value}"


def meaning(parameter: Any, quote: str = "") -> str:
    """Its help, followed by its default unless the help gives that."""
    text, default = parameter.help or "", parameter.default
    if parameter.required:
        return text + " Required." * (parameter.param_type_name == "option")
    if isinstance(default, bool) or default in (None, "") or re.search(r"Default:|the default[),.;]", text):
        return text
    return f"{text} Default: {quote}{default}{quote}."


def wrapped(text: str, width: int, indent: int = 0) -> list[str]:
    """Never at a hyphen, which would cut an option's name in two."""
    lines = textwrap.wrap(text, width - indent, break_on_hyphens=False, break_long_words=False)
    return [" " * indent + line for line in lines]


def listing(heading: str, rows: Sequence[tuple[str, str]], width: int, term_width: int = 0) -> str:
    indent, lines = 4 + (term_width or max(len(term) for term, _ in rows)), [f"{heading}:"]
    for term, text in rows:
        first, *rest = wrapped(text, width, indent) or [""]
        fits = len(term) <= indent - 4
        lines += [f"  {term:{indent - 2}}{first.lstrip()}".rstrip()] if fits else [f"  {term}", first]
        lines += rest
    return "\n".join(lines)


def examples_block(text: HelpText, width: int) -> str:
    # The two shells of Windows continue a line in different ways.
    lines = text.example_lines(sys.maxsize if sys.platform == "win32" else width - 2)
    return "\n".join([f"{text.examples_heading}:", *(f"  {line}" for line in lines)]) if text.examples else ""


def write_help(command: Any, ctx: Any, formatter: Any, listings: Iterable[str]) -> None:
    text, width = HelpText.of(command.help), formatter.width
    command.format_usage(ctx, formatter)
    blocks = [
        *("\n".join(wrapped(paragraph, width, 2)) for paragraph in text.description),
        examples_block(text, width),
        *listings,
        *("\n".join(wrapped(paragraph, width)) for paragraph in text.notes),
    ]
    formatter.write("".join(f"\n{block}\n" for block in blocks if block))


class Command(TyperCommand):
    def get_short_help_str(self, limit: int = 0) -> str:
        return HelpText.of(self.help).summary

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return usage(self)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        rows = {heading: [(spelling(own), meaning(own)) for own in found] for heading, found in sections(self).items()}
        lengths = [len(term) for listed in rows.values() for term, _ in listed if len(term) <= _WIDEST_TERM]
        term_width = max(lengths, default=_WIDEST_TERM)
        write_help(self, ctx, formatter, (listing(*section, formatter.width, term_width) for section in rows.items()))
