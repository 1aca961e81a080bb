"""`fairmark sample`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.help import under
from fairmark.cli.running import keywords, one_thread_each, print_problems, print_text, progress_bar, user_errors
from fairmark.core.errors import plain

_leakage = under("Splits, leakage and duplicates")


def sample(
    collection: Annotated[
        Path, Argument(metavar="COLLECTION", readable=False, help="The labelled images: a file, a folder or a zip.")
    ],
    words: Annotated[int | None, Option(metavar="N", help="How many words to draw. Default: 50.")] = None,
    min_images: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Drop words with fewer than N images, and draw N images for each chosen word. Default: 40.",
        ),
    ] = None,
    among: Annotated[
        int | None,
        Option(
            "--from",
            metavar="N",
            help="Draw from the N rarest words that remain. Default: a fifth more than --words, or all that remain.",
        ),
    ] = None,
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Set --min-images, --from and --words to the published values for a collection: corel5k (40, 60, "
            "50), trecvid2007 (40, 30, 30) or caltech101 (40, 70, 50).",
        ),
    ] = None,
    folds: Annotated[int, Option(metavar="N", help="The number of folds. No image is in two folds.")] = 10,
    seed: Annotated[
        int,
        Option(
            metavar="N",
            help="The random seed. The same seed and labels give the same sample on any machine, in any row order.",
        ),
    ] = 0,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Write sample.csv, tables and a figure to this folder.")
    ] = None,
    output: Annotated[
        options.Format, Option("--format", help="Print the statistics as a table, or the sample as CSV or JSON.")
    ] = options.Format.table,
    split: Annotated[
        str | None,
        _leakage(
            metavar="NAME",
            help="Use only the images with this value in the column `split`, such as test. Default: all images.",
        ),
    ] = None,
    group: Annotated[
        str | None,
        _leakage(
            metavar="COLUMN",
            help="Keep images with the same value in this column, such as a patient or a video, in one fold. Letter "
            "case is ignored. Use `folder` for an image's folder, or `parent` for the last part of that folder's "
            "path.",
        ),
    ] = None,
    images: Annotated[
        str | None,
        _leakage(
            metavar="DIR", help="The folder or zip of the images, to look for duplicates. Default: next to the labels."
        ),
    ] = None,
    jobs: options.Jobs = None,
) -> None:
    """Draw a balanced sample of labelled images, and split it into folds.

    The sample leaves out very rare and very common words. The collection can be a folder for each class, a table of
    images and words, COCO's JSON, Pascal VOC or TRECVID's judgements. Only the labels are needed.

    Examples:
        cd fairmark-demo/annotation
        fairmark sample labels.csv --words 4 --min-images 10 --folds 5 --out sample
    """
    one_thread_each()
    with user_errors():
        with progress_bar("Looking for duplicates", "images") as progress:
            drawn = fairmark.sample(**keywords(locals()))
        print_problems(drawn.problems)
        print_text(drawn.text(output))
    if out:
        typer.echo(f"Wrote {plain(out)}, with sample.csv, table1.csv and figure1.svg.", err=True)
    elif output is options.Format.table:
        typer.echo("Add --out DIR to keep the sample.", err=True)
