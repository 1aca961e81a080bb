"""`fairmark baseline segmentation` and `consensus`."""

from typing import Annotated

from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.running import finish, one_thread_each, progress_bar, user_errors
from fairmark.core.errors import count

Out = Annotated[str, Option(metavar="DIR", help="The folder for the label maps.")]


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
        done = fairmark.segment(
            scans,
            images=images,
            labels=labels,
            out=out,
            atlases=atlases,
            voxels=voxels,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    seconds = done.table()["seconds"].to_numpy().mean()
    finish(done.problems, f"Wrote {out}: {count(len(done.table()), 'case')}, in {seconds:.1f} s a case.")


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
        done = fairmark.fuse_labels(raters, out=out, method=method, jobs=jobs, scheduler=scheduler, progress=progress)
    finish(done.problems, f"Wrote {out}: {count(len(done.table()), 'case')}, from {len(raters)} raters by {method}.")
