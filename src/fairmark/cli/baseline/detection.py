"""`fairmark baseline detection`."""

from typing import Annotated

from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.running import finish, numbers, one_thread_each, progress_bar, user_errors
from fairmark.core.errors import count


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
            scans,
            masks=masks,
            labels=labels or (),
            diameters=numbers("--diameters", diameters) or (),
            contrast=contrast,
            min_score=min_score,
            top=top,
            site=site,
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    marks, cases = done.table()["score"].count(), done.table()["case"].n_unique()
    finish(done.problems, f"Wrote {out}: {count(marks, 'mark')} in {count(cases, 'scan')}.")
