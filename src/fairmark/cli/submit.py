"""`fairmark submit`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from fairmark.cli.help import under
from fairmark.cli.running import print_log, print_problems, print_text, progress_bar, user_errors
from fairmark.core.errors import InputError, Problem, plain

_about = under("About the method")
_STANDING = ("accepted", "scored")
_STEPS = {"trying": "It is being tried on the training case.", "running": "It is running on the hidden cases."}


def submit(
    address: Annotated[
        str,
        Argument(
            metavar="URL",
            help="The address of a phase's page. If only one phase is open, the challenge's page works too.",
        ),
    ],
    path: Annotated[
        Path, Argument(metavar="PATH", readable=False, help="The predictions or the code: a file, a folder or a zip.")
    ],
    method: Annotated[
        str | None, Option(metavar="NAME", help="The method's name on the leaderboard. Default: the name of PATH.")
    ] = None,
    publish: Annotated[
        bool, Option("--publish", help="Publish the result. In a final phase, make it the submission that counts.")
    ] = False,
    no_wait: Annotated[bool, Option("--no-wait", help="Exit once the submission is in the queue.")] = False,
    as_json: Annotated[
        bool,
        Option(
            "--json",
            help="Print the API's response instead of the table. It has every group of cases and confidence interval.",
        ),
    ] = False,
    input_used: Annotated[
        str, _about(metavar="TEXT", help="The input that the method used. A challenge may have a list to choose from.")
    ] = "",
    external_data: Annotated[
        str, _about(metavar="TEXT", help="Other data or pretrained models that the method used.")
    ] = "",
    citation: Annotated[str, _about(metavar="TEXT", help="A paper or web page that describes the method.")] = "",
) -> None:
    """Send predictions or code to a challenge site, and wait for the scores.

    Create a token on your account's page, and put it in the environment variable FAIRMARK_TOKEN. Without that, the
    command asks for the token.

    Examples:
        fairmark submit http://127.0.0.1:8000/challenges/organs/phases/test predictions --method "3D U-Net"
    """
    from fairmark.client.connection import PENDING, Connection, one_file
    from fairmark.io.submissions import distinct_names

    details = {"input_used": input_used, "external_data": external_data, "citation": citation}
    with user_errors():
        details["method"] = method or distinct_names([path], set())[0]
        details = {name: plain(text) for name, text in details.items()}
        if publish and no_wait:
            raise InputError("--publish needs the result, so it cannot be used with --no-wait.", "Leave one out.")
        connection = Connection(address, _token())
        connection.check(details)
        with one_file(path, is_program=connection.takes_code) as file, progress_bar("Uploading", "MB") as progress:
            submission = connection.submit(file, details, progress)
        typer.echo(plain(f"Submission {submission['id']} is in: {submission['url']}"), err=True)
        said, states = "", [] if no_wait else connection.follow(submission)
        for submission in states:
            place = submission["place"] and f"It is number {submission['place']} in the queue."
            if (text := place or _STEPS.get(submission["state"], said)) != said:
                typer.echo(said := text, err=True)
        try:
            if publish and submission["state"] in _STANDING:
                submission = connection.publish(submission)
        finally:
            _print(submission, as_json=as_json)
    raise typer.Exit(0 if submission["state"] in (*PENDING, *_STANDING) else 2)


def _token() -> str:
    """Never an option, which other users of the machine could read."""
    if token := os.environ.get("FAIRMARK_TOKEN", "").strip():
        return token
    if not sys.stdin.isatty():
        raise InputError("There is no token.", "Create one on your account's page, and put it in FAIRMARK_TOKEN.")
    return typer.prompt("Token, from your account's page", hide_input=True, err=True).strip()


def _print(submission: dict[str, Any], *, as_json: bool) -> None:
    import json

    if submission["state"] == "rejected" and submission["trial_log"]:
        print_log(submission["trial_log"])
    print_problems(Problem(problem["level"], problem["cause"], problem["mend"]) for problem in submission["problems"])
    if as_json:
        print_text(json.dumps(submission, indent=2) + "\n")
    elif submission["scores"]:
        print_text(_table([score for score in submission["scores"] if not score["stratum"]]))
    state = submission["state"]
    if state in ("rejected", "failed", "cancelled"):
        typer.echo(plain(" ".join(f"It is {state}, and cost no quota. {submission['reason']}".split())), err=True)
    elif state == "empty":
        typer.echo("It ran on the hidden cases, but wrote nothing to score. That counts against the quota.", err=True)
    elif state == "accepted":
        typer.echo("It is valid, and will be scored once the judges are done.", err=True)
    elif state == "scored" and submission["counts"] is not None:
        which = "It counts for your team." if submission["counts"] else "Another submission counts for your team."
        typer.echo(which + " Its scores are hidden for now." * (submission["scores"] is None), err=True)
    elif state == "scored":
        typer.echo(
            "It is public." if submission["published"] else "It is private. You can publish it on its page.", err=True
        )


def _table(scores: list[dict[str, Any]]) -> str:
    metrics = list(dict.fromkeys(score["metric"] for score in scores))
    targets: dict[str, dict[str, str]] = {}
    for score in scores:
        targets.setdefault(score["target"], {})[score["metric"]] = f"{score['value']:.4f}"
    shown = targets if len(targets) <= 40 else {"all": targets.get("all", {})}
    rows = [
        ["target", *metrics],
        *([name, *(values.get(metric, "") for metric in metrics)] for name, values in shown.items()),
    ]
    rows = [list(map(plain, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) + "\n" for name, *cells in rows)
