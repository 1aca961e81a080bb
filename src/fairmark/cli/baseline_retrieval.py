"""`fairmark baseline retrieval`."""

from typing import Annotated

from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.groups import Commands, Group, by_name
from fairmark.cli.running import finish, keywords, one_thread_each, progress_bar, user_errors
from fairmark.core.errors import count, some


def index(
    cases: Annotated[
        str,
        Argument(
            metavar="CASES",
            help="A folder or zip with NAME.nii.gz and NAME.csv for each case, or one table of findings.",
        ),
    ],
    out: Annotated[str, Option(metavar="DIR", help="The folder to write the index to.")],
    ontology: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="An ontology such as RadLex, as CSV or OWL. Without it, terms are related only through the reports.",
        ),
    ] = None,
    input: Annotated[str, Option(metavar="KIND", help="What to index: terms, image or both.")] = "both",
    spacing: Annotated[
        float | None,
        options.features(
            metavar="MM",
            help="The voxel size at which features are computed. A topic's box should span at least 12 such voxels; "
            "fewer than 6 gives a warning. Default: the scans' own, or the size that gives the median scan 2 "
            "million voxels.",
        ),
    ] = None,
    reference: Annotated[
        str | None,
        options.features(
            metavar="FILE", help="The scan that defines the common space. Default: a case of median size."
        ),
    ] = None,
    seed: Annotated[
        int, options.features(metavar="N", help="The random seed. The same seed gives the same index, with any --jobs.")
    ] = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Build an index of cases to search.

    Each case is a scan, a list of findings (anatomy_id, pathology_id, negated), or both.

    Examples:
        cd fairmark-demo/retrieval
        fairmark baseline retrieval index cases --ontology ontology.csv --out my-index

    Exit status: 0 on success, 2 if nothing was written, 3 if some file or row could not be indexed.
    """
    one_thread_each()
    with user_errors(), progress_bar("Describing", "scans", then="Indexing the terms") as progress:
        done = fairmark.build_index(**keywords(locals()))
    findings, scans = (int(done.table()[name].sum()) for name in ("findings", "scan"))
    held = f"{count(findings, 'finding')} and {count(scans, 'scan')}"
    finish(done.problems, f"Wrote {out}: {count(len(done.table()), 'case')}, with {held}.")


def search(
    index: Annotated[str, Argument(metavar="INDEX", help="The folder that `fairmark baseline retrieval index` wrote.")],
    topics: Annotated[
        str,
        Argument(
            metavar="TOPICS", help="The topics, in the same layout as the cases, plus boxes.csv and NAME_mask.nii.gz."
        ),
    ],
    out: Annotated[
        str, Option(metavar="PATH", help="A .txt file for one run, or a folder, which gets METHOD.txt for each method.")
    ],
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="NAME",
            help="choi, jimenez, spanier, zhang, bm25, jaccard, expected-jaccard or random; one part of a method: "
            "choi-terms, choi-image, jimenez-terms, jimenez-image, zhang-tfidf, zhang-plsa, zhang-bovw or "
            "zhang-feedback; or all. Can be repeated. Default: jimenez.",
        ),
    ] = None,
    input: Annotated[str, Option(metavar="KIND", help="Which parts of a topic to use: terms, image or both.")] = "both",
    depth: Annotated[int, Option(metavar="N", help="The maximum number of cases for each topic.")] = 300,
    skip_own: Annotated[
        bool | None,
        Option(
            "--skip-own/--keep-own",
            help="Whether to leave out the case that has the topic's name, so that cases can be their own topics. "
            "Default: skip it, with a warning if the topics are in another place than the cases.",
        ),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The random seed for the method `random`.")] = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find similar cases for each topic, and write them as TREC runs.

    A topic is matched by its terms, by the part of its image inside a box, or by both.

    Examples:
        cd fairmark-demo/retrieval
        fairmark baseline retrieval search index topics --method bm25 --out bm25.txt

    Exit status: 0 on success, 2 if nothing was written, 3 if some file or box could not be used.
    """
    one_thread_each()
    with user_errors(), progress_bar("Searching", "topics") as progress:
        done = fairmark.search(**keywords(locals(), methods=methods or ()))
    runs = some(done.table()["method"].unique(maintain_order=True), 3)
    finish(done.problems, f"Wrote {out}: {count(done.table()['topic'].n_unique(), 'topic')}, by {runs}.")


retrieval = Group(
    Commands.of({"Commands": by_name(index, search)}),
    name="retrieval",
    help="""Find similar cases by their reports and images.

    Index the cases once, and then search the index.

    Examples:
        cd fairmark-demo/retrieval
        fairmark baseline retrieval index cases --input terms --out my-index
        fairmark baseline retrieval search my-index topics --method bm25 --out bm25.txt
    """,
)
