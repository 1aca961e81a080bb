"""Arguments and options that several commands share."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from fairmark.cli.help import under

selection = under("Cases and groups")
performance = under("Performance")
features = under("Image features")


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


Metrics = Annotated[
    list[str] | None,
    Option(
        "--metric",
        "-m",
        metavar="METRIC",
        help="A metric to compute. Repeat it for more; the first decides the ranking. `fairmark metrics` lists them. "
        "Write a custom metric as 'FILE.py:NAME(direction=higher,worst=0)'.",
    ),
]
Cases = Annotated[
    str | None,
    selection(
        metavar="FILE",
        help="A table of the cases to use, one in each row. Other columns, such as site or patient, are metadata that "
        "divides the cases into groups (strata).",
    ),
]
Algorithms = Annotated[
    str | None,
    selection(
        metavar="FILE",
        help="A table of the algorithms to use, one in each row. Other columns, such as team, are metadata for --by.",
    ),
]
By = Annotated[
    list[str] | None,
    selection(
        metavar="COLUMN",
        help="Also show results for each value of this metadata column. Numbers are put into bins: age=40,60 sets the "
        "edges, and age=each keeps every value. Can be repeated.",
    ),
]
Unit = Annotated[
    str | None,
    selection(
        metavar="COLUMN",
        help="Treat cases with the same value in this column as one unit in confidence intervals and tests. With "
        "`--group case`, each case is its own unit. Default: a column that names the patient, if there is one.",
    ),
]
Out = Annotated[str | None, Option(metavar="DIR", help="Write the scores, the ranking and report.html to this folder.")]
Images = Annotated[
    str | None,
    Option(
        metavar="DIR",
        help="The scans or pictures, named CASE.nii.gz, CASE_0000.nii.gz or similar. The report draws the worst cases "
        "over them.",
    ),
]
Fresh = Annotated[
    bool,
    performance(
        "--fresh",
        help="Score every case again. Without this, cases that an earlier run into --out finished are reused.",
    ),
]
Output = Annotated[Format, Option("--format", help="Print a summary table, or every score as CSV or JSON.")]
Jobs = Annotated[
    int | None,
    performance(
        metavar="N",
        help="How many cases or files to work on at once. More jobs need more memory. Default: one for each core, up "
        "to 8. Polars, which reads large tables, has its own threads; POLARS_MAX_THREADS limits them.",
    ),
]
Scheduler = Annotated[
    str | None,
    performance(
        metavar="ADDRESS",
        help="Do the work on a Dask cluster. Give tcp://HOST:PORT or its scheduler file. Needs the `cluster` extra.",
    ),
]

Runs = Annotated[
    list[str],
    Argument(
        metavar="RUN...",
        help="One file for each run, or - for standard input. NAME=PATH gives a run a name. A folder, a zip or a "
        "repeated name joins files with different topics. Files with the same name and the same topics are "
        "repeated training runs.",
    ),
]
LikeTrec = Annotated[
    str | None,
    under("Reading the runs")(
        "--like",
        metavar="TOOL",
        help="Break ties as trec_eval-9 (the default) or trec_eval-10 does. If you name either, an ambiguous run is "
        "read as that program reads it.",
    ),
]

NativeSize = Annotated[
    bool, features("--native-size", help="Keep each image's size. Without this, it is resized to fit 512 x 512.")
]
Step = Annotated[
    int | None,
    features(metavar="N", help="The distance between windows, in pixels. Default: 8 for dense-sift, 2 for dct."),
]
Encoder = Annotated[
    str | None,
    features(
        metavar="MODEL",
        help="The pretrained model for the descriptor `encoder`: a name on the Hugging Face hub, or a folder. "
        "Default: facebook/dinov2-small.",
    ),
]
Cache = Annotated[
    str | None,
    performance(
        metavar="DIR",
        help="The folder in which image features are cached. Default: FAIRMARK_CACHE, or else the system's cache "
        "folder, such as ~/.cache/fairmark.",
    ),
]
NoCache = Annotated[bool, performance("--no-cache", help="Do not read or write the cache of image features.")]
