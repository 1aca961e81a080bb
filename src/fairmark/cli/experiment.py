"""`fairmark experiment`."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.running import exit_status, keywords, one_thread_each, print_problems, print_text, user_errors
from fairmark.core.errors import plain

_LOG_EVERY = 15  # seconds


def experiment(
    file: Annotated[
        str,
        Argument(metavar="FILE.toml", help="The experiment file, which lists the collections, descriptors and models."),
    ],
    out: Annotated[
        str | None, Option(metavar="DIR", help="The folder for the results. Default: FILE-results, next to the file.")
    ] = None,
    data: Annotated[
        str | None,
        Option(metavar="DIR", help="The folder that the file's paths are relative to. Default: the file's folder."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only check the file, find the images, and list the work that is left.")
    ] = False,
    fresh: Annotated[
        bool, Option("--fresh", help="Run everything again. Without this, only unfinished or changed work is run.")
    ] = False,
    cache: options.Cache = None,
    no_cache: options.NoCache = False,
    jobs: Annotated[
        int | None,
        options.performance(
            metavar="N",
            help="The number of processes. With 1, no other process is started, so you can use a debugger. Default: "
            "one for each core.",
        ),
    ] = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Train and compare annotation models on several collections and descriptors.

    It uses cross-validation or a fixed split, and tunes each model's settings on the training images only. If it is
    interrupted, run it again to continue.

    Examples:
        cd fairmark-demo/annotation
        fairmark experiment scenes.toml

    Exit status: 0 on success, 2 if nothing could be run, 3 if some combination failed or some image could not be read.
    """
    one_thread_each()
    with user_errors():
        with _progress() as progress:
            outcome = fairmark.run_experiment(**keywords(locals()))
        print_problems(outcome.problems)
        print_text(outcome.text(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else 120))
    if outcome.report:
        typer.echo(f"Open the report: {plain(str(outcome.report))}", err=True)
    raise typer.Exit(exit_status(outcome.problems))


def _time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    hours, minutes = divmod(round(seconds / 60), 60)
    amount = f"{hours} h {minutes} min" if hours else f"{minutes} min" if seconds > 90 else f"{seconds:.0f} s"
    return f"about {amount} left"


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int, float | None], None]]:
    """A bar on a terminal. A log gets a line at the start of each stage, and then a few a minute."""
    if not sys.stderr.isatty():
        last_stage, last_time = "", 0.0

        def log(stage: str, done: int, total: int, seconds: float | None) -> None:
            nonlocal last_stage, last_time
            if stage != last_stage or (time.monotonic() - last_time > _LOG_EVERY and done < total):
                last_stage, last_time = stage, time.monotonic()
                line = f"{plain(stage)}: {done:,} of {total:,}"
                typer.echo(line if seconds is None else f"{line}, {_time_left(seconds)}", err=True)

        yield log
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    title, left = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[left]}"))
    columns = title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), left
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Checking", total=None, left="")
        yield lambda stage, done, total, seconds: bar.update(
            task, description=plain(stage), completed=done, total=total, left=_time_left(seconds)
        )
