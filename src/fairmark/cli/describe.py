"""`fairmark describe`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer
from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.running import (
    exit_status,
    keywords,
    one_thread_each,
    output_errors,
    print_problems,
    progress_bar,
    user_errors,
)
from fairmark.core.errors import plain

_USUAL = "fairmark-features"


class Format(StrEnum):
    arrays = "arrays"
    json = "json"


def describe(
    images: Annotated[list[str], Argument(metavar="IMAGE...", help="Image files, or folders or zips of images.")],
    descriptors: Annotated[
        list[str] | None,
        Option(
            "--descriptor",
            "-d",
            metavar="NAME",
            help="ch, eh, ht, sift, dense-sift, grid, dct or encoder. Repeat it for more. Default: ch, eh and ht.",
        ),
    ] = None,
    out: Annotated[
        str | None,
        Option(metavar="DIR", help=f"Where to save the arrays: a folder, or an .npz file. Default: {_USUAL}."),
    ] = None,
    output: Annotated[
        Format,
        Option(
            "--format",
            help="Save arrays, or print a JSON list with the keys image, descriptor and values. If values has several "
            "rows, boxes gives the position of each.",
        ),
    ] = Format.arrays,
    blocks: Annotated[
        bool, options.features("--blocks", help="Compute ch, eh and ht for each block instead of the whole image.")
    ] = False,
    native_size: options.NativeSize = False,
    quantised: Annotated[
        bool,
        options.features("--quantised", "--quantized", help="Give ch, eh and ht as MPEG-7's codes of 4, 3 and 8 bits."),
    ] = False,
    step: options.Step = None,
    encoder: options.Encoder = None,
    cache: options.Cache = None,
    no_cache: options.NoCache = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compute image features, such as MPEG-7 descriptors and SIFT.

    ch, eh and ht are MPEG-7's colour histogram, edge histogram and homogeneous texture. sift is computed at keypoints,
    and dense-sift on a regular grid. grid gives colour and texture for 24 rectangles, as the model MBRM uses. dct gives
    the cosine transform of 8 x 8 windows, as SML uses. encoder is a pretrained network, and needs the `deep` extra.

    Examples:
        cd fairmark-demo/annotation
        fairmark describe images -d ch -d eh --native-size --out features

    Exit status: 0 on success, 2 if no image could be read, 3 if some could not.
    """
    one_thread_each()
    out = out or (_USUAL if output is Format.arrays else None)
    with user_errors():
        with progress_bar("Describing", "images") as progress:
            features = fairmark.describe(**keywords(locals()))
        print_problems(features.problems)
        if output is Format.json:
            from fairmark.baselines.descriptors.features import write_json

            with output_errors():
                write_json(features, sys.stdout)
    if out:
        typer.echo(f"Wrote {plain(out)}: {features}.", err=True)
    raise typer.Exit(exit_status(features.problems))
