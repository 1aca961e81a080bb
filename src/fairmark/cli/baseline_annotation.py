"""`fairmark baseline annotation`."""

from contextlib import suppress
from typing import Annotated, Any

from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.help import under
from fairmark.cli.running import finish, keywords, one_thread_each, progress_bar, user_errors
from fairmark.core.errors import InputError, count

_training = under("Training")


def annotation(
    images: Annotated[str, Argument(metavar="FOLDER", help="The images to annotate: a folder, a zip or one image.")],
    train: Annotated[str, Option(metavar="COLLECTION", help="The labelled images to train on.")],
    out: Annotated[str, Option(metavar="FILE", help="The submission to write, as .csv or .csv.gz.")],
    model: Annotated[
        str,
        Option(
            metavar="NAME",
            help="mbrm, crm, sml, svm, jec or 2pknn; or a control: random, commonest or commonest-in-group.",
        ),
    ] = "svm",
    descriptors: Annotated[
        list[str] | None,
        Option(
            "--descriptor",
            "-d",
            metavar="NAME",
            help="A descriptor of `fairmark describe`. Repeat it to concatenate several. Default: grid for mbrm and "
            "crm, dct for sml, and ch, eh and ht for the others.",
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        _training(
            "--set",
            metavar="NAME=VALUE",
            help="Fix one of the model's settings, or list the values to try: C=1,10,100. Can be repeated. Other "
            "settings are tuned.",
        ),
    ] = None,
    train_images: Annotated[
        str | None,
        _training(metavar="DIR", help="The folder or zip of the training images. Default: next to the labels."),
    ] = None,
    split: Annotated[
        str | None,
        _training(
            metavar="NAME", help="Train on this split of the collection. Default: train, if the collection has splits."
        ),
    ] = None,
    vocabulary: Annotated[
        str | None,
        _training(metavar="FILE", help="The words to learn, one on each line. Default: the collection's words."),
    ] = None,
    group: Annotated[
        str | None,
        _training(
            metavar="COLUMN",
            help="The column with each image's source, such as folder. Tuning holds out whole sources, and "
            "commonest-in-group counts words within each. Default: none, or parent for commonest-in-group.",
        ),
    ] = None,
    top: Annotated[
        int | None,
        _training(
            metavar="K",
            help="Tune the model to give each image K words. Default: 5, or 1 if no training image has several words.",
        ),
    ] = None,
    seed: Annotated[
        int,
        _training(metavar="N", help="The random seed. The same seed and files give the same scores, with any --jobs."),
    ] = 0,
    blocks: Annotated[
        bool | None,
        options.features(
            "--blocks/--whole",
            help="Compute ch, eh and ht for each block, or for the whole image. Default: blocks for mbrm, crm and sml.",
        ),
    ] = None,
    native_size: options.NativeSize = False,
    step: options.Step = None,
    encoder: options.Encoder = None,
    cache: options.Cache = None,
    no_cache: options.NoCache = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Train an annotation model, and score every word for each image.

    Settings that --set does not fix are tuned on the training images. If svm, jec or 2pknn is given features of blocks,
    it turns them into a bag of visual words.

    Examples:
        # The demo has one set of images. Train and test on different ones.
        cd fairmark-demo/annotation
        fairmark baseline annotation images --train labels.csv -d ch --native-size --out words.csv

    Exit status: 0 on success, 2 if nothing was written, 3 if some image could not be read.
    """
    one_thread_each()
    with user_errors(), progress_bar("Describing", "images", then="Training and annotating") as progress:
        annotations = fairmark.annotate(**keywords(locals(), settings=dict(map(_setting, settings or ()))))
    from fairmark.baselines.annotation.tuning import as_text

    images_done, words = (annotations.table()[name].n_unique() for name in ("image", "word"))
    chosen = f", with {as_text(annotations.settings)}" * bool(annotations.settings)
    finish(
        annotations.problems,
        f"Wrote {out}: scores of {count(words, 'word')} for {count(images_done, 'image')}. "
        f"Learned from {count(annotations.trained_on, 'image')}{chosen}.",
    )


def _setting(text: str) -> tuple[str, Any]:
    name, _, given = (part.strip() for part in text.partition("="))
    if not (name and given):
        raise InputError(f"--set cannot be '{text}'.", "Give NAME=VALUE, such as C=10.")
    values = [_value(part.strip()) for part in given.strip("[]").split(",")]
    return name, values if values[1:] else values[0]


def _value(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False}.get(text, text)
