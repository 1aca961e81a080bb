"""`fairmark baseline retrieval`."""

from typing import Annotated

import typer
from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.running import finish, one_thread_each, progress_bar, user_errors
from fairmark.core.errors import count, some

app = typer.Typer(help="Find like cases by terms and by image: index them once, then search.", no_args_is_help=True)


@app.command()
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
        done = fairmark.build_index(
            cases,
            out=out,
            ontology=ontology,
            input=input,
            spacing=spacing,
            reference=reference,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    findings, scans = (int(done.table()[name].sum()) for name in ("findings", "scan"))
    held = f"{count(findings, 'finding')} and {count(scans, 'scan')}"
    finish(done.problems, f"Wrote {out}: {count(len(done.table()), 'case')}, with {held}.")


@app.command()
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
        done = fairmark.search(
            index,
            topics,
            methods=methods or (),
            input=input,
            depth=depth,
            skip_own=skip_own,
            out=out,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    runs = some(done.table()["method"].unique(maintain_order=True), 3)
    finish(done.problems, f"Wrote {out}: {count(done.table()['topic'].n_unique(), 'topic')}, by {runs}.")
