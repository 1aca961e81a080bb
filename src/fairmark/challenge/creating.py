"""A new challenge's file, from a template."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from fairmark import tasks
from fairmark.core.errors import InputError, Problem, some, with_nearest
from fairmark.io.single_file import write_file


def templates() -> dict[str, Path]:
    """By name. Each task keeps its own in its folder `challenges`."""
    return {
        path.stem: path
        for path in sorted(Path(tasks.__file__).parent.glob("*/challenges/*.toml"), key=lambda path: path.stem)
    }


def filled_in(template: str, name: str) -> str:
    """Its dates count from today."""
    text = templates()[template].read_text(encoding="utf-8").replace("@NAME", name)
    return re.sub(r"@DAY(\d+)", lambda match: str(date.today() + timedelta(days=int(match[1]))), text)


def placeholder_warnings(description: str, agreement: str) -> Iterator[Problem]:
    """A warning for each text that is still a template's. Line breaks and spaces are ignored."""
    if "Replace this with" in " ".join(agreement.split()):
        cause = "The agreement still has the example's text, which entrants would be asked to accept."
        yield Problem("warning", cause, "Write your own terms, or remove the agreement.")
    examples = (tomllib.loads(filled_in(template, "example"))["description"] for template in templates())
    if any(description.split() == example.split() for example in examples):
        cause = "The description still has the example's text, which entrants would read on the challenge's page."
        yield Problem("warning", cause, "Describe your own task and data.")


def create(path: Path, template: str) -> None:
    """The challenge is named after the file."""
    if (chosen := template.casefold()) not in templates():
        cause = f"There is no template {with_nearest([template], templates())}."
        raise InputError(cause, f"Choose among {some(templates(), 20)}.")
    if path.exists():
        raise InputError(f"{path} exists already.", "Name a new file.")
    stem = path.absolute().parent.name if path.stem == "challenge" else path.stem
    name = re.sub(r"[^a-z0-9]+", "-", stem.casefold()).strip("-")[:50] or chosen
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path.parent} cannot be created ({error.strerror}).", "Give another path.") from None
    write_file(path, lambda stream: stream.write(filled_in(chosen, name)))
