"""The `fairmark` command."""

from __future__ import annotations

import gc
import io
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from fairmark import __version__
from fairmark.cli import (
    baseline,
    challenge,
    check,
    compat,
    demo,
    describe,
    experiment,
    merge,
    metrics,
    rank,
    sample,
    score,
    serve,
    submit,
)

app = typer.Typer(
    help="Tells whether one image-analysis algorithm is really better than another. Start with `fairmark demo`.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help would double the time that it takes to appear
    context_settings={"max_content_width": 110, "help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.command()(metrics.metrics)
app.command()(rank.rank)
app.command()(rank.report)
app.command(cls=compat.RawCommand)(compat.trec_eval)
app.command(cls=compat.RawCommand)(compat.evaluate_segmentation)
app.command()(merge.pool)
app.command()(merge.fuse)
app.command()(sample.sample)
app.command()(describe.describe)
app.command()(experiment.experiment)
app.command()(serve.serve)
app.command()(serve.worker)
app.command()(submit.submit)
app.add_typer(challenge.app, name="challenge")
app.add_typer(baseline.app, name="baseline")
app.add_typer(score.app, name="score")
app.add_typer(check.app, name="check")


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


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            if not stream.isatty():  # a redirected table has the same bytes on every system
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="backslashreplace")
    # The imports make many objects and no garbage, so collecting after every 700 of them is wasted.
    gc.set_threshold(100_000)
    try:
        app(prog_name="fairmark")
    except SystemExit as ending:
        if ending.code != 130:
            gc.freeze()  # nor need the interpreter search them for garbage as it ends
            raise
        # After Ctrl-C, a normal exit would wait for the cases that are still being scored.
        with suppress(OSError):
            print("Interrupted.", file=sys.stderr, flush=True)
        os._exit(130)
