"""`fairmark metrics`, which also writes the manual's page of metrics."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from fairmark.cli.running import user_errors
from fairmark.core.errors import some
from fairmark.tasks import all_catalogues, catalogue_of, task_class

if TYPE_CHECKING:
    from fairmark.core.catalogue import Catalogue
    from fairmark.core.metric import Definition, Parameter

_SPELLING = (
    "Write a metric as in these examples: `dice`, `hd95`, `nsd@2`, `nsd(surface=area)@2`, `sensitivity@0.5`, `P@10` or "
    "`map(rel=2)`. Letter case does not matter. In a shell, put quotes around a metric with brackets. trec_eval's "
    "spelling, such as `P_10`, works too. In results, a metric's name shows only the parameters that differ from their "
    "defaults."
)


class Style(StrEnum):
    text = "text"
    markdown = "markdown"


def metrics(
    task: Annotated[
        str | None,
        typer.Argument(metavar="[TASK]", help="A task that `fairmark score --help` lists. Default: all tasks."),
    ] = None,
    style: Annotated[
        Style, typer.Option("--format", help="Print text for a terminal, or Markdown for a document.")
    ] = Style.text,
) -> None:
    """Explain each metric, with its parameters and conventions.

    Examples:
        fairmark metrics segmentation
    """
    with user_errors():
        catalogues = [catalogue_of(task) or task_class(task).catalogue] if task else all_catalogues()
    typer.echo("\n".join((_markdown if style is Style.markdown else _text)(catalogues)))


def _text(catalogues: list[Catalogue]) -> Iterator[str]:
    def wrapped(text: str, indent: int = 0, hanging: int = 0) -> str:
        return textwrap.fill(
            text.replace("`", ""), 100, initial_indent=" " * indent, subsequent_indent=" " * (indent + hanging)
        )

    for catalogue in catalogues:
        yield typer.style(f"Metrics for {catalogue.task}\n", bold=True)
        for definition in catalogue:
            yield typer.style(definition.name, bold=True)
            yield wrapped(definition.sentence, 4)
            yield wrapped(_facts(definition), 4)
            yield from (wrapped(f"- {_parameter(parameter)}", 4, 2) for parameter in definition.parameters)
            yield ""
    yield wrapped(_SPELLING)


def _markdown(catalogues: list[Catalogue]) -> Iterator[str]:
    yield f"# Metrics\n\n<!-- Written by `make docs` from the metrics' declarations. -->\n\n{_SPELLING}"
    for catalogue in catalogues:
        yield f"\n## {catalogue.task.capitalize()}"
        for definition in catalogue:
            yield f"\n### `{definition.name}`\n\n{definition.sentence}\n\n{_facts(definition)}"
            if definition.parameters:
                yield ""
            yield from (f"- {_parameter(parameter)}" for parameter in definition.parameters)


def _facts(definition: Definition) -> str:
    worst = getattr(definition.worst, "sentence", None) or f"{definition.worst:g}"
    aliases = f" Also accepted as {some(f'`{alias}`' for alias in definition.aliases)}." if definition.aliases else ""
    return (
        f"{definition.direction.capitalize()} is better: at best {definition.best:g}, at worst {worst}."
        f"{aliases} Source: {definition.source}."
    )


def _parameter(parameter: Parameter) -> str:
    from fairmark.core.metric import spell

    default = "" if parameter.default is None else f" (default `{spell(parameter.default)}`)"
    return f"`{parameter.name}`{default}. {parameter.sentence}"
