"""`fairmark baseline`."""

from contextlib import suppress
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.running import finish, keywords, numbers, one_thread_each, progress_bar, user_errors
from fairmark.core.errors import InputError, count, some

app = typer.Typer(help="Run a reference algorithm, which writes an ordinary submission.", no_args_is_help=True)
retrieval = typer.Typer(
    help="Find like cases by terms and by image: index them once, then search.", no_args_is_help=True
)
app.add_typer(retrieval, name="retrieval")

Out = Annotated[str, Option(metavar="DIR", help="The folder for the label maps.")]


@app.command()
def segmentation(
    scans: Annotated[str, Argument(metavar="FOLDER", help="The scans to segment: a folder, a zip or one file.")],
    images: Annotated[str, Option(metavar="DIR", help="The atlases' scans.")],
    labels: Annotated[str, Option(metavar="DIR", help="Their labels, named alike.")],
    out: Out,
    atlases: Annotated[int, Option(metavar="N", help="How many of the closest are registered to each scan.")] = 15,
    voxels: Annotated[int, Option(metavar="N", help="Work on a larger scan at about so many.")] = 2_000_000,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Segment every scan in FOLDER by multi-atlas registration.

    The closest atlases are registered, by an affine map and then by demons, and vote by how like the scan they are
    around each voxel.

    Exits with 0 when all was done, 3 when some scan or atlas could not be used, and 2 when nothing was written.
    """
    one_thread_each()
    with user_errors(), progress_bar("Segmenting", "scans") as progress:
        done = fairmark.segment(**keywords(locals()))
    seconds = done.table()["seconds"].to_numpy().mean()
    finish(done.problems, f"Wrote {out}: {count(len(done.table()), 'case')}, in {seconds:.1f} s a case.")


@app.command()
def consensus(
    raters: Annotated[list[str], Argument(metavar="RATER...", help="Each one's label maps: a folder, zip or file.")],
    out: Out,
    method: Annotated[str, Option(metavar="NAME", help="majority or staple.")] = "majority",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fuse label maps: several annotators' into one truth, or several entries into a silver corpus.

    Exits with 0 when all was done, 3 when some case could not be read, and 2 when nothing was written.
    """
    one_thread_each()
    with user_errors(), progress_bar("Fusing") as progress:
        done = fairmark.fuse_labels(**keywords(locals()))
    finish(done.problems, f"Wrote {out}: {count(len(done.table()), 'case')}, from {len(raters)} raters by {method}.")


@app.command()
def detection(
    scans: Annotated[str, Argument(metavar="FOLDER", help="The scans to search: a folder, a zip or one file.")],
    out: Annotated[str, Option(metavar="FILE", help="The submission to write, as CSV.")],
    masks: Annotated[
        str | None, Option(metavar="DIR", help="Each scan's organ, named after it. Default: the whole scan.")
    ] = None,
    labels: Annotated[
        list[int] | None, Option("--label", metavar="N", help="The organ's label in the masks; may be repeated.")
    ] = None,
    diameters: Annotated[str, Option(metavar="MM,MM", help="Of the smallest and the largest lesion.")] = "8,32",
    contrast: Annotated[str, Option(metavar="KIND", help="dark, bright or both: against the organ.")] = "both",
    min_score: Annotated[float, Option(metavar="X", help="Of the faintest mark, in units of the organ's noise.")] = 4,
    top: Annotated[int, Option(metavar="N", help="The most marks in a scan.")] = 50,
    site: Annotated[str | None, Option(metavar="NAME", help="Give every mark this site, such as liver.")] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Mark round lesions inside an organ, with a multi-scale blob detector.

    Marks are in RAS millimetres, each with a diameter and a score.

    Exits with 0 when all was searched, 3 when some scan could not be, and 2 when nothing was written.
    """
    one_thread_each()
    with user_errors(), progress_bar("Searching", "scans") as progress:
        done = fairmark.detect(
            **keywords(locals(), labels=labels or (), diameters=numbers("--diameters", diameters) or ())
        )
    marks, cases = done.table()["score"].count(), done.table()["case"].n_unique()
    finish(done.problems, f"Wrote {out}: {count(marks, 'mark')} in {count(cases, 'scan')}.")


@app.command()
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


@retrieval.command()
def index(
    cases: Annotated[
        str, Argument(metavar="CASES", help="A folder or zip of NAME.nii.gz and NAME.csv, or one table of findings.")
    ],
    out: Annotated[str, Option(metavar="DIR", help="The index's folder.")],
    ontology: Annotated[str | None, Option(metavar="FILE", help="RadLex or another, as CSV or OWL.")] = None,
    input: Annotated[str, Option(metavar="KIND", help="terms, image or both: what to index.")] = "both",
    spacing: Annotated[
        float | None,
        Option(metavar="MM", help="Describe scans at this. Default: their own, or what gives 2 million voxels."),
    ] = None,
    reference: Annotated[
        str | None, Option(metavar="FILE", help="The scan whose space is the common one. Default: a typical case.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same one gives the same index.")] = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Index cases: each is a scan, a list of findings (anatomy_id, pathology_id, negated), or both.

    Exits with 0 when all was indexed, 3 when some file or row could not be, and 2 when nothing was written.
    """
    one_thread_each()
    with user_errors(), progress_bar("Describing", "scans", then="Indexing the terms") as progress:
        done = fairmark.build_index(**keywords(locals()))
    findings, scans = (int(done.table()[name].sum()) for name in ("findings", "scan"))
    held = f"{count(findings, 'finding')} and {count(scans, 'scan')}"
    finish(done.problems, f"Wrote {out}: {count(len(done.table()), 'case')}, with {held}.")


@retrieval.command()
def search(
    index: Annotated[str, Argument(metavar="INDEX", help="What `index` has written.")],
    topics: Annotated[
        str, Argument(metavar="TOPICS", help="Laid out as the cases, with boxes.csv and NAME_mask.nii.gz.")
    ],
    out: Annotated[str, Option(metavar="PATH", help="A run's file, ending in .txt; or a folder for several.")],
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="NAME",
            help="choi, jimenez, spanier, zhang, bm25, jaccard, expected-jaccard or random; a part: choi-terms, "
            "choi-image, jimenez-terms, jimenez-image, zhang-tfidf, zhang-plsa, zhang-bovw or zhang-feedback; or all. "
            "May be repeated. Default: jimenez.",
        ),
    ] = None,
    input: Annotated[str, Option(metavar="KIND", help="terms, image or both: what to use of a topic.")] = "both",
    depth: Annotated[int, Option(metavar="N", help="The most cases for a topic.")] = 300,
    skip_own: Annotated[
        bool | None,
        Option("--skip-own/--keep-own", help="The case with a topic's own name. Default: skip it.", show_default=False),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Of the method random.")] = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Answer topics from their terms, their image and box, or both, as TREC runs.

    Exits with 0 when all was answered, 3 when some file or box could not be used, and 2 when nothing was written.
    """
    one_thread_each()
    with user_errors(), progress_bar("Searching", "topics") as progress:
        done = fairmark.search(**keywords(locals(), methods=methods or ()))
    runs = some(done.table()["method"].unique(maintain_order=True), 3)
    finish(done.problems, f"Wrote {out}: {count(done.table()['topic'].n_unique(), 'topic')}, by {runs}.")
