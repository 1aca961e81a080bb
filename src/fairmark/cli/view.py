"""`fairmark view`."""

import sys
import time
from contextlib import suppress
from typing import Annotated

import typer
from typer import Argument, Option

from fairmark.cli.running import one_thread_each, print_problems, user_errors
from fairmark.cli.serve import Port


def view(
    folder: Annotated[str, Argument(metavar="RESULT", help="A result folder, written with --out.")],
    images: Annotated[
        str | None,
        Option(metavar="DIR", help="The scans or pictures, named CASE.nii.gz, CASE_0000.nii.gz, CASE.jpg or similar."),
    ] = None,
    moved: Annotated[
        list[str] | None,
        Option(
            metavar="OLD=NEW",
            help="The new path of a file or folder that has moved since it was scored. OLD can be a folder that "
            "contains several inputs. Can be repeated.",
        ),
    ] = None,
    flags: Annotated[
        str | None,
        Option(metavar="FILE", help="The CSV file in which flagged cases are saved. Default: RESULT/flags.csv."),
    ] = None,
    port: Port = 0,
    browser: Annotated[
        bool, Option(help="Whether to open the page in a browser. Default: yes, if this is a terminal with a screen.")
    ] = True,
) -> None:
    """Browse the cases of a result, to see where an algorithm fails.

    The viewer runs in your browser until you press Ctrl-C. Only this machine can reach it.

    Examples:
        cd fairmark-demo/segmentation
        fairmark view result --images images
    """
    one_thread_each()
    from fairmark.viewer.server import view as serve

    with user_errors():
        viewer = serve(folder, images=images, moved=moved, flags=flags, port=port)
    with viewer, suppress(KeyboardInterrupt):
        print_problems(viewer.problems)
        typer.echo(f"The viewer runs at {viewer.url} until you press Ctrl-C.")
        if browser and sys.stdout.isatty():
            typer.launch(viewer.url)
        while True:
            time.sleep(3600)
