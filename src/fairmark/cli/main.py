"""The `fairmark` command."""

from __future__ import annotations

import errno
import gc
import io
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from fairmark import __version__
from fairmark.cli.running import output_errors, print_problems
from fairmark.core.errors import InputError, Problem

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# Each command's module in this package, and its function or group there.
_COMMANDS = {
    "demo": "demo.demo",
    "metrics": "metrics.metrics",
    "protocol": "protocol.protocol",
    "rank": "rank.rank",
    "report": "rank.report",
    "view": "view.view",
    "power": "claims.power",
    "trec-eval": "compat.trec_eval",
    "evaluate-segmentation": "compat.evaluate_segmentation",
    "pool": "merge.pool",
    "fuse": "merge.fuse",
    "sample": "sample.sample",
    "describe": "describe.describe",
    "experiment": "experiment.experiment",
    "serve": "serve.serve",
    "worker": "serve.worker",
    "submit": "submit.submit",
    "challenge": "challenge.app",
    "baseline": "baseline.app",
    "score": "score.score_app",
    "check": "score.check_app",
    "raters": "score.raters_app",
}


class _Commands(Mapping[str, Any]):
    """A command is built only when it is named, or listed. Building all would add a twentieth of a second to each."""

    def __getitem__(self, name: str) -> Any:
        module_name, _, member = _COMMANDS[name].partition(".")
        module = import_module(f"{__package__}.{module_name}")
        holder = typer.Typer(add_completion=False, rich_markup_mode=None)
        if isinstance(found := getattr(module, member), typer.Typer):
            holder.add_typer(found, name=name)
        else:
            holder.command(name, cls=getattr(module, "COMMAND_CLASS", None))(found)
        return typer.main.get_group(holder).commands[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_COMMANDS)

    def __len__(self) -> int:
        return len(_COMMANDS)


class _Group(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _Commands()  # type: ignore[assignment]  # none is ever added


app = typer.Typer(
    cls=_Group,
    help="Tells whether one image-analysis algorithm is really better than another. Start with `fairmark demo`.",
    no_args_is_help=True,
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
            raise InputError(cause, "Make room, or send it elsewhere.") from None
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
