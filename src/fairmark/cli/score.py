"""`fairmark score TASK`."""

from collections.abc import Callable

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
    fresh: options.Fresh = False,
    output: options.Output = options.Format.table,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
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
            fresh=fresh,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    _finish(scores, lambda: print_scores(scores, output), out)


@app.command()
def detection(
    truth: options.Truth,
    submissions: options.Submissions,
    metrics: options.Metrics = None,
    rules: options.Rules = None,
    masks: options.Masks = None,
    ignore: options.Ignore = None,
    radius: options.Radius = None,
    truth_coordinates: options.TruthCoordinates = None,
    mark_coordinates: options.MarkCoordinates = None,
    cases: options.Cases = None,
    algorithms: options.Algorithms = None,
    by: options.By = None,
    partial: options.Partial = False,
    out: options.Out = None,
    output: options.Output = options.Format.table,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score marks against lesions.

    Reads a .fcsv or .mrk.json for each scan, or one CSV: LUNA16's, or case,x,y,z with an optional diameter, site and
    score. List the scans in --cases, so that those without lesions count too. With scores there is a FROC curve.

    Exits with 0 when all was scored, 3 when some scan was invalid, and 2 when nothing could be scored.
    """
    one_thread_each()
    from fairmark.cli.printing import print_detections

    with user_errors(), progress_bar("Scoring", "files") as progress:
        scores = fairmark.score_detection(
            truth,
            submissions,
            metrics=metrics,
            rules=rules,
            masks=masks,
            ignore=ignore,
            radius=radius,
            truth_coordinates=truth_coordinates,
            mark_coordinates=mark_coordinates,
            cases=cases,
            algorithms=algorithms,
            by=by,
            partial=partial,
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    _finish(scores, lambda: print_detections(scores, output), out)


@app.command()
def retrieval(
    qrels: options.Qrels,
    runs: options.Runs,
    metrics: options.Metrics = None,
    like: options.LikeTrec = None,
    cases: options.Cases = None,
    algorithms: options.Algorithms = None,
    by: options.By = None,
    partial: options.PartialTopics = False,
    out: options.Out = None,
    output: options.Output = options.Format.table,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score ranked lists against relevance judgements.

    Reads the layouts of TREC, MS MARCO and BEIR, gzipped or not. A case is a topic here.
    The default metrics are map, gm_map, bpref, Rprec, P@10 and P@30; others are written as nDCG@10 or map(rel=2).

    Exits with 0 when all was scored, and 2 when a file could not be used.
    """
    one_thread_each()
    from fairmark.cli.printing import print_runs

    with user_errors(), progress_bar("Scoring", "runs") as progress:
        scores = fairmark.score_retrieval(
            qrels,
            runs,
            metrics=metrics,
            like=like,
            cases=cases,
            algorithms=algorithms,
            by=by,
            partial=partial,
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    _finish(scores, lambda: print_runs(scores, output), out)


@app.command()
def annotation(
    truth: options.Truth,
    submissions: options.Submissions,
    metrics: options.Metrics = None,
    top: options.Top = None,
    threshold: options.LeastScore = None,
    vocabulary: options.Vocabulary = None,
    split: options.Split = None,
    cases: options.Cases = None,
    algorithms: options.Algorithms = None,
    by: options.By = None,
    partial: options.Partial = False,
    out: options.Out = None,
    output: options.Output = options.Format.table,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score the words that images are given.

    The truth is a folder for each class, a table of images and words, COCO's JSON, Pascal VOC or TRECVID's judgements.
    A submission is a table: image,words with a list in each row; image,word with an optional score; or image and a
    column of scores for each word.

    Exits with 0 when all was scored, 3 when some image was invalid, and 2 when nothing could be scored.
    """
    one_thread_each()
    from fairmark.cli.printing import print_annotations

    with user_errors(), progress_bar("Scoring", "files") as progress:
        scores = fairmark.score_annotation(
            truth,
            submissions,
            metrics=metrics,
            top=top,
            threshold=threshold,
            vocabulary=vocabulary,
            split=split,
            cases=cases,
            algorithms=algorithms,
            by=by,
            partial=partial,
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    _finish(scores, lambda: print_annotations(scores, output), out)


def _finish(scores: "fairmark.Scores", show: Callable[[], None], out: str | None) -> None:
    tell(scores.problems)
    with user_errors():
        show()
    if out:
        typer.echo(f"Wrote {plain(out)}, with a ranking and report.html.", err=True)
    raise typer.Exit(exit_status(scores.problems))
