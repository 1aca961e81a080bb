"""Arguments and options that several commands share."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option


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
        help="A metric to score; repeat it for more. See `fairmark metrics`. "
        "A custom one is 'FILE.py:NAME(direction=higher,worst=0)'.",
    ),
]
Cases = Annotated[
    str | None, Option(metavar="FILE", help="The cases to use, one a row. Further columns become strata.")
]
Algorithms = Annotated[
    str | None, Option(metavar="FILE", help="The algorithms to use, one a row. Further columns become strata.")
]
By = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN", help="Also summarise each value of this stratum. A number gets bins: set them with age=40,60."
    ),
]
Unit = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="Count the cases that share a value as one unit in intervals and tests. "
        "Default: a column that names the patient. With case, each case is a unit.",
    ),
]
Out = Annotated[str | None, Option(metavar="DIR", help="Write the scores, the ranking and report.html there.")]
Images = Annotated[
    str | None,
    Option(
        metavar="DIR", help="The scans, as CASE.nii.gz or CASE_0000.nii.gz, to show the worst cases over in the report."
    ),
]
Fresh = Annotated[bool, Option("--fresh", help="Score also the cases that an earlier run into --out has finished.")]
Output = Annotated[Format, Option("--format", help="The summary as a table, or every score as CSV or JSON.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Cores to work with. Default: all, up to 8.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask cluster: tcp://HOST:PORT, or its scheduler file."),
]

Runs = Annotated[
    list[str],
    Argument(
        metavar="RUN...",
        help="A file for each run, or - for standard input. NAME=PATH names it. "
        "A folder, a zip or a repeated name joins files with different topics. "
        "Under a repeated name, files with the same topics are training runs.",
    ),
]
LikeTrec = Annotated[
    str | None,
    Option(
        "--like", metavar="TOOL", help="Break ties, and read an ambiguous run, as trec_eval-9 or trec_eval-10 does."
    ),
]

Split = Annotated[
    str | None, Option(metavar="NAME", help="Use only the images with this value in the column split, such as test.")
]

NativeSize = Annotated[bool, Option("--native-size", help="Do not fit the image to 512 x 512 first.")]
Step = Annotated[int | None, Option(metavar="N", help="Pixels between the windows of dense-sift (8) and dct (2).")]
Cache = Annotated[str | None, Option(metavar="DIR", help="Where features are kept for the next time.")]
NoCache = Annotated[bool, Option("--no-cache", help="Neither use nor keep them.")]
Encoder = Annotated[
    str | None,
    Option(metavar="MODEL", help="The encoder's name on the Hugging Face hub, or its folder. Default: DINOv2-small."),
]
