"""What surrounds a command's work: progress, problems on standard error, and the exit status."""

from __future__ import annotations

import os
import re
import shutil
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from itertools import islice
from typing import Any, NoReturn

import typer

from fairmark.core.errors import InputError, InputWarning, Problem, plain

_COLOURS = {"error": "red", "invalid": "red", "warning": "yellow"}
_PATIENCE = 1.0  # seconds of work after which a progress bar appears
_GLANCED_FILES = 200
_WORTH_HELPERS_BYTES = 2**16  # of packed masks: a CT's, or a hundred pictures'


def print_problems(problems: Iterable[Problem], *, err: bool = True) -> None:
    for problem in problems:
        label = typer.style(f"{problem.level}:", fg=_COLOURS[problem.level], bold=True)
        fix = f"\n{' ' * len(problem.level)}  {plain(problem.mend)}" if problem.mend else ""
        typer.echo(f"{label} {plain(problem.cause)}{fix}", err=err)


def print_log(log: str) -> None:
    """Another program's, which must not drive the terminal."""
    for line in log.expandtabs().splitlines():
        typer.echo(f"  | {plain(line)}", err=True)


def exit_status(problems: Iterable[Problem]) -> int:
    levels = {problem.level for problem in problems}
    return 2 if "error" in levels else 3 if "invalid" in levels else 0


def finish(problems: Sequence[Problem], summary: str) -> NoReturn:
    """End a command whose results are in files."""
    print_problems(problems)
    typer.echo(plain(summary), err=True)
    raise typer.Exit(exit_status(problems))


def one_thread_each() -> None:
    """Cases already run side by side, and the libraries' own idle threads spin. Call this before NumPy is imported."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")


def helpers_to_start(arguments: Sequence[str]) -> int:
    """The other cores are idle while a task is imported, which must happen before its arguments can be parsed.

    So this goes by a glance at them: the first is a folder of some size, and none says where to work.
    """
    from fairmark.parallel.executor import default_jobs

    if arguments and not any(text.startswith(("--jobs", "--scheduler", "--help", "-h")) for text in arguments):
        with suppress(OSError, ValueError), os.scandir(arguments[0]) as entries:
            sizes = [entry.stat().st_size for entry in islice(entries, _GLANCED_FILES)]
            return min(len(sizes), default_jobs()) - 1 if sum(sizes) >= _WORTH_HELPERS_BYTES else 0
    return 0


@contextmanager
def user_errors() -> Iterator[None]:
    """Unusable input ends the command with its message and status 2. Commands tell of lesser problems themselves."""
    try:
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            warnings.filterwarnings("ignore", module="PIL")  # of sizes within our limit, and tags that we do not use
            yield
    except InputError as error:
        print_problems([Problem.of(error)])
        raise typer.Exit(2) from None


@contextmanager
def printed_warnings() -> Iterator[None]:
    """For a function whose result does not carry its problems."""
    with warnings.catch_warnings(record=True, action="always", category=InputWarning) as met:
        yield
    print_problems(
        warning.message.problem
        for warning in met
        if isinstance(warning.message, InputWarning) and warning.message.problem
    )


@contextmanager
def output_errors() -> Iterator[None]:
    try:
        yield
        if sys.stdout:  # None if the caller has closed it
            sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again as it ends
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` may stop when it likes
            raise InputError(f"The output cannot be written ({error.strerror}).", "Send it elsewhere.") from None


def writes_unicode() -> bool:
    return (sys.stdout.encoding or "").casefold().startswith("utf")


def print_text(text: str) -> None:
    """Tables, with plain rules where the output cannot take others."""
    with output_errors():
        sys.stdout.write(text if writes_unicode() else text.translate(str.maketrans("─↑↓", "-^v")))


def print_document(text: Callable[..., str]) -> None:
    """`text` takes `width` and `bold`, which suit the terminal if there is one."""
    screen = sys.stdout.isatty()
    print_text(text(width=shutil.get_terminal_size().columns if screen else 200, bold=screen))


@contextmanager
def progress_bar(title: str, unit: str = "cases", then: str = "") -> Iterator[Callable[[int, int], None] | None]:
    """A bar on a terminal, once the work has proved long. `then` names what follows once it is full."""
    if not sys.stderr.isatty():
        yield None
        return
    started, bar = time.monotonic(), None

    def show(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and done < total and time.monotonic() - started > _PATIENCE:
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

            columns = (title, BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn())
            bar = stack.enter_context(
                Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            )
            bar.add_task(title, total=total, completed=done)
        if then and done == total:
            stack.close()
            bar = None
            stack.enter_context(import_module("rich.console").Console(stderr=True).status(then))
        if bar:
            bar.update(bar.task_ids[0], completed=done, total=total)

    with ExitStack() as stack:
        yield show


def numbers(option: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in re.split(r"[,x ]+", text.strip())]
    except ValueError:
        raise InputError(
            f"{option} cannot be '{text}'.", "Give numbers separated by commas, such as 0.5,0.5."
        ) from None


def keywords(arguments: Mapping[str, Any], **converted: Any) -> dict[str, Any]:
    """From the command's `locals()`. None is dropped silently: a name that the function lacks is a TypeError."""
    given = {**arguments, **converted}
    given.pop("output", None)  # --format concerns only the printing
    if "no_cache" in given:
        given["cache"] = not given.pop("no_cache") and (given["cache"] or True)
    return given
