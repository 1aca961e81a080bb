"""`fairmark demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import fairmark
from fairmark.cli.options import Format
from fairmark.cli.running import one_thread_each, print_text, progress_bar, tell, user_errors
from fairmark.core.errors import plain


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put the challenge.")] = Path("fairmark-demo"),
) -> None:
    """Score and rank a small synthetic challenge, and run an annotation experiment on drawn pictures."""
    one_thread_each()
    from fairmark.cli.printing import print_scores
    from fairmark.demo.challenge import NOTICE, make_challenge
    from fairmark.demo.scenes import make_experiment
    from fairmark.experiments.schedule import FITTING

    with user_errors():
        challenge = make_challenge(out)
        typer.echo(f"{NOTICE}\n")
        scores = fairmark.score_segmentation(
            challenge.truth,
            challenge.submissions,
            labels=challenge.labels,
            cases=challenge.cases,
            out=challenge.result,
            images=challenge.images,
        )
        verdict = fairmark.rank(scores).verdict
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
        f"\n{verdict}\n\n"
        "To score it yourself, by modality, and to rank it under Anatomy3's rules:\n"
        f"  fairmark score segmentation {truth} {submissions}/* \\\n"
        f"      --labels {labels} --cases {cases} --by modality\n"
        f"  fairmark rank {result} --by modality --tie 0.01 --cutoff 0.6\n\n"
        "Now an annotation experiment: four models learn the words of small drawn scenes.\n"
    )
    with user_errors(), progress_bar("Fitting", "folds") as bar:
        file = make_experiment(out)
        experiment = fairmark.run_experiment(
            file,
            cache=False,
            progress=lambda stage, done, total, _: bar(done, total) if bar and stage == FITTING else None,
        )
    print_text(experiment.text())
    typer.echo(
        f"\nTo change it, edit its file and run:\n  fairmark experiment {plain(shlex.quote(str(file)))}\n\n"
        f"Open the reports:\n  {plain(str(experiment.report))}\n  {plain(str(challenge.result / 'report.html'))}"
    )
