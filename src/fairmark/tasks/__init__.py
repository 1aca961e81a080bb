"""One folder a task. Naming a task here does not import it."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairmark.core.catalogue import Catalogue

TASKS = ("segmentation",)


def catalogue_of(task: str) -> Catalogue:
    catalogue: Catalogue = import_module(f"fairmark.tasks.{task}.metrics").CATALOGUE
    return catalogue
