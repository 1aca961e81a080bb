"""`fairmark demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import fairmark
from fairmark.cli.options import Format
from fairmark.cli.running import one_thread_each, plain, tell, user_errors


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put the challenge.")] = Path("fairmark-demo"),
) -> None:
    """Make a small synthetic challenge and score it."""
    one_thread_each()
    from fairmark.cli.printing import print_scores
    from fairmark.demo.challenge import NOTICE, make_challenge

    with user_errors():
        challenge = make_challenge(out)
        typer.echo(f"{NOTICE}\n")
        scores = fairmark.score_segmentation(
            challenge.truth, challenge.submissions, labels=challenge.labels, cases=challenge.cases, out=challenge.result
        )
    tell(scores.problems)
    print_scores(scores, Format.table)
    truth, labels, cases, submissions, result = (
        plain(shlex.quote(str(path)))
        for path in (
            challenge.truth,
            challenge.labels,
            challenge.cases,
            challenge.submissions[0].parent,
            challenge.result,
        )
    )
    typer.echo(
        f"\nThe result is in {result}. To score it yourself, by modality:\n"
        f"  fairmark score segmentation {truth} {submissions}/* \\\n"
        f"      --labels {labels} --cases {cases} --by modality"
    )
