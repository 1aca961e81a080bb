"""`fairmark score TASK`."""

import typer

import fairmark
from fairmark.cli import options
from fairmark.cli.running import exit_status, numbers, one_thread_each, progress_bar, tell, user_errors
from fairmark.core.errors import plain

app = typer.Typer(help="Score submissions against the truth.", no_args_is_help=True)


@app.command()
def segmentation(
    truth: options.Truth,
    submissions: options.Submissions,
    metrics: options.Metrics = None,
    labels: options.Labels = None,
    like: options.Like = None,
    absent: options.Absent = None,
    resample: options.Resample = False,
    threshold: options.Threshold = None,
    spacing: options.Spacing = None,
    cases: options.Cases = None,
    algorithms: options.Algorithms = None,
    by: options.By = None,
    partial: options.Partial = False,
    out: options.Out = None,
    images: options.Images = None,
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
            metrics=metrics,
            labels=labels,
            spacing=numbers("--spacing", spacing),
            like=like,
            absent=absent,
            resample=resample,
            threshold=threshold,
            cases=cases,
            algorithms=algorithms,
            by=by,
            partial=partial,
            out=out,
            images=images,
            jobs=jobs,
            progress=progress,
        )
    tell(scores.problems)
    with user_errors():
        print_scores(scores, output)
    if out:
        typer.echo(f"Wrote {plain(out)}, with a ranking and report.html.", err=True)
    raise typer.Exit(exit_status(scores.problems))
