"""One folder a task. Naming a task here does not import it."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairmark.core.catalogue import Catalogue
    from fairmark.core.task import Task

TASKS = ("segmentation", "detection", "retrieval", "annotation")


def catalogue_of(task: str) -> Catalogue:
    catalogue: Catalogue = import_module(f"fairmark.tasks.{task}.metrics").CATALOGUE
    return catalogue


def case_noun(task: str) -> str:
    return catalogue_of(task).case if task in TASKS else "case"


def task_named(name: str) -> Task | None:
    """The task with its default options, to ask about stored scores; None for scores that are not ours."""
    return getattr(import_module(f"fairmark.tasks.{name}.task"), name.capitalize())() if name in TASKS else None
