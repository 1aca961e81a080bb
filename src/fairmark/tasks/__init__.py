"""The tasks, one folder each, and the registry that finds them and those of other packages.

`base.py` says what a task declares, `options.py` how it declares its options, and `driver.py` runs any of them.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairmark.core.errors import InputError, some, with_nearest

if TYPE_CHECKING:
    from fairmark.core.catalogue import Catalogue
    from fairmark.core.scores import Scores
    from fairmark.tasks.base import AnyTask

ENTRY_POINT = "fairmark.tasks"


def task_names() -> list[str]:
    return sorted({*_built_in_names(), *_entry_points()})


@cache
def task_class(name: str) -> type[AnyTask]:
    """Our own are found without the entry points, which take a twentieth of a second to read."""
    if name in _built_in_names():
        return import_module(f"{__name__}.{name}.task").TASK
    if name not in (points := _entry_points()):
        raise InputError(
            f"There is no task {with_nearest([name], task_names())}.", f"Choose among {some(task_names(), 20)}."
        )
    try:
        found = points[name].load()
        if found.catalogue.task != name:
            raise ValueError(f"its metrics are declared for {found.catalogue.task}")
    except Exception as error:
        cause = f"The task {name} cannot be loaded from {points[name].value}: {error}."
        raise InputError(cause, "Correct or uninstall the package that provides it.") from error
    return found


def all_catalogues() -> list[Catalogue]:
    """A package that cannot be loaded must not hide the others. Its error is raised when its task is named."""
    found = []
    for name in task_names():
        with suppress(InputError):
            found.append(catalogue_of(name))
    return sorted(filter(None, found), key=lambda catalogue: catalogue.order)


def task_of(name: str) -> AnyTask | None:
    """The task of some stored scores, with default options. None for another tool's, or if it is not installed."""
    return task_class(name)() if name and (name in _built_in_names() or name in _entry_points()) else None


def conventions_of(scores: Scores) -> dict[str, str]:
    task = task_of(scores.task)
    return task.conventions(scores) if task else {}


def catalogue_of(name: str) -> Catalogue | None:
    """For our own tasks, this loads less than the whole task."""
    if name in _built_in_names():
        return import_module(f"{__name__}.{name}.metrics").CATALOGUE
    return task.catalogue if (task := task_of(name)) else None


def built_in_catalogues() -> list[Catalogue]:
    """Those by which other tools' tables are read, which must not depend on what else is installed."""
    return sorted(filter(None, map(catalogue_of, _built_in_names())), key=lambda catalogue: catalogue.order)


def helper_module(name: str) -> str | None:
    """What helper processes should import for one of our tasks, if it uses them. Asking does not load the task."""
    has_one = name in _built_in_names() and Path(__file__).with_name(name).joinpath("helper.py").exists()
    return f"{__name__}.{name}.helper" if has_one else None


def case_noun(name: str) -> str:
    return catalogue.case if (catalogue := catalogue_of(name)) else "case"


@cache
def _built_in_names() -> list[str]:
    return [file.parent.name for file in Path(__file__).parent.glob("*/task.py")]


@cache
def _entry_points() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=ENTRY_POINT)}
