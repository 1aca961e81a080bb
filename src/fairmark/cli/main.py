"""The `fairmark` command."""

from __future__ import annotations

import errno
import gc
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any

import typer

from fairmark import __version__
from fairmark.cli.groups import Commands, Group
from fairmark.cli.help import listing, write_help
from fairmark.cli.running import output_errors, print_problems
from fairmark.core.errors import InputError, Problem

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# By job: each command's module in this package, and its function or group there.
_JOBS = {
    "Compare algorithms": {
        "score": "score.score_group",
        "rank": "rank.rank",
        "check": "score.check_group",
        "view": "view.view",
        "report": "rank.report",
        "demo": "demo.demo",
    },
    "Plan a study, compare raters": {"power": "claims.power", "raters": "score.raters_group"},
    "Look up definitions": {"metrics": "metrics.metrics", "protocol": "protocol.protocol"},
    "Run reference algorithms": {"baseline": "baseline.group"},
    "Study image annotation": {
        "sample": "sample.sample",
        "describe": "describe.describe",
        "experiment": "experiment.experiment",
    },
    "Combine retrieval runs": {"pool": "merge.pool", "fuse": "merge.fuse"},
    "Host or enter a challenge": {
        "challenge": "challenge.group",
        "serve": "serve.serve",
        "worker": "serve.worker",
        "submit": "submit.submit",
    },
    "Replace another program": {
        "trec-eval": "compat.trec_eval",
        "evaluate-segmentation": "compat.evaluate_segmentation",
    },
}
_HOMES = {name: home for commands in _JOBS.values() for name, home in commands.items()}


def _find(name: str) -> Any:
    module, _, member = _HOMES[name].partition(".")
    return getattr(import_module(f"{__package__}.{module}"), member)


class _Root(Group):
    def __init__(self, **settings: Any) -> None:
        super().__init__(Commands(lambda: _JOBS, _find), **settings)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """To fit on one screen, only the first job's commands get a summary."""
        (main_job, commands), *others = _JOBS.items()
        flags = ", ".join(own.opts[0] for own in self.params)
        blocks = [
            listing(main_job, self.summaries(commands), formatter.width),
            listing("More commands", [(f"{job}:", ", ".join(names)) for job, names in others], formatter.width),
            f"Start with `fairmark demo`. For details, run `fairmark COMMAND --help`.\nOptions: {flags}",
        ]
        write_help(self, ctx, formatter, blocks)


app = typer.Typer(
    cls=_Root,
    help="Find out whether one image-analysis algorithm is really better than another.",
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help would double the time that it takes to appear
    context_settings={"max_content_width": 110, "help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fairmark {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _buffer_output() -> None:
    """Under `python -u` or PYTHONUNBUFFERED, Python drops the rest of a short write. A buffer writes it or raises."""
    if isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):
        raw = io.FileIO(sys.stdout.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), sys.stdout.encoding, line_buffering=True)


def _run() -> None:
    """Output that could not be written ends any command with status 2, wherever it was noticed."""
    try:
        try:
            app(prog_name="fairmark")
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            cause = f"{error.filename or 'The output'} cannot be written ({error.strerror})."
            raise InputError(cause, "Free some disk space, or send it elsewhere.") from None
        finally:
            with output_errors():
                pass  # it flushes
    except InputError as error:
        print_problems([Problem.of(error)])
        sys.exit(2)


def main() -> None:
    _buffer_output()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            if not stream.isatty():  # a redirected table has the same bytes on every system
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="backslashreplace")
    # Imports and parsed JSON make many objects and no garbage, so collecting after every 700 of them is wasted.
    gc.set_threshold(400_000)
    try:
        _run()
    except SystemExit as ending:
        if ending.code != 130:
            gc.freeze()  # nor need the interpreter search them for garbage as it ends
            raise
        # After Ctrl-C, a normal exit would wait for the cases that are still being scored.
        with suppress(OSError):
            print("Interrupted.", file=sys.stderr, flush=True)
        os._exit(130)
