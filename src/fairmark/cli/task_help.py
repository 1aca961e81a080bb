"""The descriptions and examples of a task's three commands."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING

from fairmark.cli.help import DEMO_FOLDER, HelpText
from fairmark.demo.examples import DEMO_FILES

if TYPE_CHECKING:
    from fairmark.tasks.base import AnyTask


def task_help(task: type[AnyTask], verb: str) -> str:
    """In the form of a command's docstring. For `score`, the task's own docstring may give the examples."""
    name, case = task.catalogue.task, task.catalogue.case
    text = {
        "score": HelpText.of(inspect.getdoc(task)),
        "check": HelpText.of(
            f"Check the input files for {name}.\n\n"
            f"It reads the same files as `fairmark score {name}`, and lists every problem without scoring them."
        ),
        "raters": HelpText.of(
            f"Compare raters and algorithms in {name}.\n\n"
            "Each rater is used as the ground truth in turn, for the other raters and for any algorithms."
        ),
    }[verb]
    examples = "\n".join(["Examples:", *(text.examples or _examples(name, verb))])
    status = f"Exit status: 0 on success, 2 after an error, 3 if any {case} was invalid."
    return "\n\n".join([*text.description, examples, *text.notes, status])


def _examples(name: str, verb: str) -> Iterator[str]:
    command, files = f"fairmark {verb} {name}", DEMO_FILES.get(name)
    if verb == "raters":
        ending = PurePath(files.truth).suffix if files else ""
        yield f"{command} rater_1{ending} rater_2{ending} --submission model{ending}"
    elif not files:
        yield f"{command} path/to/truth path/to/predictions"
    else:
        yield f"cd {DEMO_FOLDER}/{files.folder}"
        yield f"{command} {files.truth} submissions/* {files.options}".strip() + " --out my-result" * (verb == "score")
