"""`fairmark score TASK`."""

from typing import Annotated

import typer

import fairmark
from fairmark.cli import options
from fairmark.cli.running import exit_status, numbers, one_thread_each, progress_bar, tell, user_errors

app = typer.Typer(help="Score submissions against the truth.", no_args_is_help=True)


@app.command()
def segmentation(
    truth: options.Truth,
    submissions: options.Submissions,
    metrics: options.Metrics = None,
    labels: options.Labels = None,
    like: Annotated[
        str | None,
        typer.Option(metavar="TOOL", help="Use the conventions of nnunet, medpy, monai, surface-distance or visceral."),
    ] = None,
    absent: Annotated[
        str | None,
        typer.Option(
            metavar="RULE",
            help="Where the truth lacks a structure: skip it (the default), penalise a submission that has it, "
            "or score both ways.",
        ),
    ] = None,
    resample: options.Resample = False,
    threshold: options.Threshold = None,
    spacing: options.Spacing = None,
    cases: options.Cases = None,
    algorithms: options.Algorithms = None,
    by: options.By = None,
    partial: options.Partial = False,
    out: options.Out = None,
    output: options.Output = options.Format.table,
    jobs: options.Jobs = None,
) -> None:
    """Score label maps or masks.

    Reads NIfTI, NRRD, MetaImage, PNG and TIFF: one label map a case, or one binary file a structure.
    The default metrics are dice, hd95, assd and nsd@2.

    Exits with 0 when all was scored, 3 when some case was invalid, and 2 when nothing could be scored.
    """
    one_thread_each()
    from fairmark.cli.printing import print_scores

    with user_errors(), progress_bar("Scoring") as progress:
        scores = fairmark.score_segmentation(
            truth,
            submissions,
            metrics=metrics or (),
            labels=labels,
            spacing=numbers("--spacing", spacing),
            like=like,
            absent=absent,
            resample=resample,
            threshold=threshold,
            cases=cases,
            algorithms=algorithms,
            by=by or (),
            partial=partial,
            out=out,
            jobs=jobs,
            progress=progress,
        )
    tell(scores.problems)
    print_scores(scores, output)
    if out:
        typer.echo(f"Wrote {out}", err=True)
    raise typer.Exit(exit_status(scores.problems))
