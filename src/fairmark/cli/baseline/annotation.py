"""`fairmark baseline annotation`."""

from typing import Annotated, Any

from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.running import finish, one_thread_each, progress_bar, user_errors
from fairmark.core.errors import InputError, count


def annotation(
    images: Annotated[str, Argument(metavar="FOLDER", help="The images to annotate: a folder, a zip or one image.")],
    train: Annotated[str, Option(metavar="COLLECTION", help="The labelled images to learn from.")],
    out: Annotated[str, Option(metavar="FILE", help="The submission to write, as CSV.")],
    model: Annotated[
        str,
        Option(metavar="NAME", help="mbrm, crm, sml, svm, jec or 2pknn; or random, commonest or commonest-in-group."),
    ] = "svm",
    descriptors: Annotated[
        list[str] | None,
        Option(
            "--descriptor",
            "-d",
            metavar="NAME",
            help="One of `fairmark describe`; repeat it to join several. "
            "Default: grid for mbrm and crm, dct for sml, and else ch, eh and ht.",
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Fix a setting of the model, or give values to try: C=1,10,100."),
    ] = None,
    blocks: Annotated[
        bool | None,
        Option(
            "--blocks/--whole",
            help="Whether ch, eh and ht describe blocks. Default: for mbrm, crm and sml.",
            show_default=False,
        ),
    ] = None,
    native_size: options.NativeSize = False,
    step: options.Step = None,
    encoder: options.Encoder = None,
    train_images: Annotated[
        str | None, Option(metavar="DIR", help="The folder or zip of the training images. Default: beside the labels.")
    ] = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="Learn from this split. Default: train, if the collection has one.")
    ] = None,
    vocabulary: Annotated[str | None, Option(metavar="FILE", help="The words to learn, one a line.")] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Each image's source, such as folder: tuning holds out whole ones.")
    ] = None,
    top: Annotated[
        int | None,
        Option(metavar="K", help="Tune for so many words an image. Default: 5, or 1 where none has several."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same one gives the same scores.")] = 0,
    cache: options.Cache = None,
    no_cache: options.NoCache = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Train a model on a collection, and score every word for each image in FOLDER.

    Settings that --set leaves open are tuned on the training images. Given blocks, svm, jec and 2pknn count them into
    a bag of visual words.

    Exits with 0 when all was annotated, 3 when some image could not be read, and 2 when nothing was written.
    """
    one_thread_each()
    with user_errors(), progress_bar("Describing", "images", then="Training and annotating") as progress:
        annotations = fairmark.annotate(
            images,
            train=train,
            model=model,
            descriptors=descriptors,
            settings=dict(map(_setting, settings or ())),
            blocks=blocks,
            native_size=native_size,
            step=step,
            encoder=encoder,
            train_images=train_images,
            split=split,
            vocabulary=vocabulary,
            group=group,
            top=top,
            seed=seed,
            out=out,
            cache=not no_cache and (cache or True),
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    from fairmark.baselines.annotation.settings import as_text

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
        try:
            return kind(text)
        except ValueError:
            continue
    return text
