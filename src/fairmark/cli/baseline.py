"""`fairmark baseline`."""

from typing import Annotated

from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.baseline_annotation import annotation
from fairmark.cli.baseline_retrieval import retrieval
from fairmark.cli.groups import Commands, Group, by_name
from fairmark.cli.help import under
from fairmark.cli.running import finish, keywords, numbers, one_thread_each, progress_bar, user_errors
from fairmark.core.errors import count

_lesions = under("Lesions to look for")

Out = Annotated[str, Option(metavar="DIR", help="The folder to write the label maps to.")]


def segmentation(
    scans: Annotated[str, Argument(metavar="FOLDER", help="The scans to segment: a folder, a zip or one file.")],
    images: Annotated[str, Option(metavar="DIR", help="The atlas scans.")],
    labels: Annotated[
        str,
        Option(
            metavar="DIR", help="The atlas labels, named after their scans, in any layout that a ground truth can have."
        ),
    ],
    out: Out,
    atlases: Annotated[
        int, Option(metavar="N", help="How many of the most similar atlases to register to each scan.")
    ] = 15,
    voxels: Annotated[
        int,
        options.performance(
            metavar="N",
            help="Downsample a larger scan to about N voxels, and interpolate its labels back afterwards. All atlases "
            "stay in memory, at 6 bytes per voxel.",
        ),
    ] = 2_000_000,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Segment scans by multi-atlas registration.

    The most similar atlases are registered to each scan, first with an affine transform and then with the demons
    algorithm. Each atlas's vote is weighted by how similar it is to the scan around each voxel.

    Examples:
        cd fairmark-demo/segmentation
        fairmark baseline segmentation images --images atlases/images --labels atlases/labels --voxels 30000 --out new

    Exit status: 0 on success, 2 if nothing was written, 3 if some scan or atlas could not be used.
    """
    one_thread_each()
    with user_errors(), progress_bar("Segmenting", "scans") as progress:
        done = fairmark.segment(**keywords(locals()))
    seconds = done.table()["seconds"].to_numpy().mean()
    finish(done.problems, f"Wrote {out}: {count(len(done.table()), 'case')}, in {seconds:.1f} s per case.")


def consensus(
    raters: Annotated[
        list[str], Argument(metavar="RATER...", help="Each rater's label maps: a folder, a zip or one file.")
    ],
    out: Out,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="majority takes the label that most raters gave. staple (Warfield, Zou and Wells, 2004) estimates "
            "how reliable each rater is, for each case, over the whole image.",
        ),
    ] = "majority",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fuse several label maps of each case into one.

    Use it to make one ground truth from several raters, or a silver corpus from several algorithms.

    Examples:
        cd fairmark-demo/segmentation
        fairmark baseline consensus submissions/* --method staple --out consensus

    Exit status: 0 on success, 2 if nothing was written, 3 if some case could not be read.
    """
    one_thread_each()
    with user_errors(), progress_bar("Fusing") as progress:
        done = fairmark.fuse_labels(**keywords(locals()))
    finish(done.problems, f"Wrote {out}: {count(len(done.table()), 'case')}, from {len(raters)} raters by {method}.")


def detection(
    scans: Annotated[str, Argument(metavar="FOLDER", help="The scans to search: a folder, a zip or one file.")],
    out: Annotated[
        str,
        Option(
            metavar="FILE",
            help="The CSV file to write, with the columns case, r, a, s, diameter and score, in RAS millimetres. A "
            "scan without marks gets a row without numbers.",
        ),
    ],
    masks: Annotated[
        str | None,
        Option(
            metavar="DIR",
            help="A mask of the organ for each scan, named after the scan. Enclosed holes are filled, but a lesion at "
            "the organ's surface must be inside the mask. Default: the whole scan.",
        ),
    ] = None,
    labels: Annotated[
        list[int] | None,
        Option(
            "--label",
            metavar="N",
            help="The organ's label in the masks. Repeat it to include a tumour that has its own label. Default: all "
            "labels.",
        ),
    ] = None,
    diameters: Annotated[
        str, _lesions(metavar="MM,MM", help="The diameters of the smallest and the largest lesion.")
    ] = "8,32",
    contrast: Annotated[
        str, _lesions(metavar="KIND", help="How lesions look compared with the organ: dark, bright or both.")
    ] = "both",
    min_score: Annotated[
        float,
        _lesions(
            metavar="X",
            help="The lowest score to report, in units of the organ's noise. Noise alone reaches about 4. Raise it if "
            "every mark counts, as under VISCERAL's rules, or lower it for a longer FROC curve.",
        ),
    ] = 4,
    top: Annotated[int, _lesions(metavar="N", help="The maximum number of marks in a scan.")] = 50,
    site: Annotated[
        str | None, _lesions(metavar="NAME", help="Label every mark with this site, such as liver.")
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find round lesions in an organ with a multi-scale blob detector.

    Examples:
        cd fairmark-demo/detection
        fairmark baseline detection images --masks masks --out marks.csv

    Exit status: 0 on success, 2 if nothing was written, 3 if some scan could not be searched.
    """
    one_thread_each()
    with user_errors(), progress_bar("Searching", "scans") as progress:
        done = fairmark.detect(
            **keywords(locals(), labels=labels or (), diameters=numbers("--diameters", diameters) or ())
        )
    marks, cases = done.table()["score"].count(), done.table()["case"].n_unique()
    finish(done.problems, f"Wrote {out}: {count(marks, 'mark')} in {count(cases, 'scan')}.")


group = Group(
    Commands.of(
        {
            "Baselines": by_name(segmentation, detection, retrieval, annotation),
            "Label fusion": by_name(consensus),
        }
    ),
    name="baseline",
    help="""Run a reference algorithm, and write a submission that you can score.

    Examples:
        cd fairmark-demo/detection
        fairmark baseline detection images --masks masks --out marks.csv
        fairmark score detection truth.csv marks.csv
    """,
)
