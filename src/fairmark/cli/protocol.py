"""`fairmark protocol`."""

from typing import Annotated

import typer

from fairmark.cli.running import print_text, user_errors
from fairmark.core.errors import InputError


def protocol(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The protocol to print. Without it, all are listed.")
    ] = None,
) -> None:
    """List the protocols that --like accepts, or print one.

    A protocol holds the scoring and ranking rules of a challenge or of another tool. To write a custom one, save a
    printed protocol as a TOML file and edit it.

    Examples:
        fairmark protocol
        fairmark protocol kits23
    """
    from fairmark.tasks.protocols import load_protocol, name_or_file, shipped

    with user_errors():
        if not name:
            width = max(map(len, shipped()))
            listed = map(load_protocol, shipped())
            print_text("".join(f"{one.name:{width}}  {one.title} ({one.version})\n" for one in listed))
        elif isinstance(found := name_or_file(name), str):
            print_text(shipped()[found].read_text("utf-8"))
        else:
            raise InputError(
                f"{name} is a file, not the name of a built-in protocol.", "Run `fairmark protocol` to list the names."
            )
