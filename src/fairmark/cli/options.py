"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


# Paths are checked where they are read, so that every error has the same form.
Truth = Annotated[Path, Argument(metavar="TRUTH", readable=False, help="A file, a folder or a zip.")]
Submissions = Annotated[
    list[str],
    Argument(
        metavar="SUBMISSION...",
        help="A file, a folder or a zip for each algorithm. NAME=PATH names it. "
        "A repeated name, or a quoted pattern such as big='runs/fold_*/validation', joins folds.",
    ),
]
Metrics = Annotated[
    list[str] | None,
    Option("--metric", "-m", metavar="METRIC", help="A metric to score; repeat it for more. See `fairmark metrics`."),
]
Cases = Annotated[
    str | None, Option(metavar="FILE", help="The cases to use, one a row. Further columns become strata.")
]
Algorithms = Annotated[
    str | None, Option(metavar="FILE", help="The algorithms to use, one a row. Further columns become strata.")
]
By = Annotated[list[str] | None, Option(metavar="COLUMN", help="Also summarise each value of this stratum.")]
Partial = Annotated[bool, Option("--partial", help="Let an algorithm leave out whole targets and strata.")]
Out = Annotated[str | None, Option(metavar="DIR", help="Write the scores, the ranking and report.html there.")]
Images = Annotated[
    str | None,
    Option(
        metavar="DIR", help="The scans, as CASE.nii.gz or CASE_0000.nii.gz, to show the worst cases over in the report."
    ),
]
Fresh = Annotated[bool, Option("--fresh", help="Score also the cases that an earlier run into --out has finished.")]
Output = Annotated[Format, Option("--format", help="The summary as a table, or every score as CSV or JSON.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Threads to work with. Default: one a core, up to 8.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask cluster: tcp://HOST:PORT, or its scheduler file."),
]

Labels = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help="Names, merged groups, NSD tolerances and the ignore label: TOML, CSV, nnU-Net's dataset.json, "
        "or the word visceral.",
    ),
]
Like = Annotated[
    str | None,
    Option(metavar="TOOL", help="Use the conventions of nnunet, medpy, monai, surface-distance or visceral."),
]
Absent = Annotated[
    str | None,
    Option(
        metavar="RULE",
        help="Where the truth lacks a structure: skip it (the default), penalise a submission that has it, "
        "or score both ways.",
    ),
]
Resample = Annotated[bool, Option("--resample", help="Bring a submission on another grid onto the truth's.")]
Threshold = Annotated[float | None, Option(metavar="X", help="Cut probability maps: X or more becomes label 1.")]
Spacing = Annotated[
    str | None, Option(metavar="ROW,COLUMN", help="Millimetres between the rows and the columns of a PNG or TIFF.")
]

Rules = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="visceral (the paper's, and the default), visceral-tool (the organisers' program's) or luna16.",
    ),
]
Masks = Annotated[
    str | None, Option(metavar="DIR", help="Each scan's annotated region. Marks outside it are left out of the counts.")
]
Ignore = Annotated[
    str | None,
    Option(metavar="FILE", help="Findings on which a mark is not false, such as LUNA16's annotations_excluded.csv."),
]
Radius = Annotated[float | None, Option(metavar="MM", help="The radius of a lesion with only a centre. Default: 5.")]
TruthCoordinates = Annotated[
    str | None, Option(metavar="ras|lps", help="The system of the truth and of --ignore, where the files do not say.")
]
MarkCoordinates = Annotated[
    str | None, Option(metavar="ras|lps", help="The system of the submissions, where the files do not say.")
]

Qrels = Annotated[Path, Argument(metavar="QRELS", readable=False, help="The relevance judgements.")]
Runs = Annotated[
    list[str],
    Argument(
        metavar="RUN...",
        help="A file for each run, or - for standard input. NAME=PATH names it. "
        "A folder, a zip or a repeated name joins files with different topics.",
    ),
]
LikeTrec = Annotated[
    str | None,
    Option("--like", metavar="TOOL", help="Follow the ties and rounding of trec_eval-9 (the default) or trec_eval-10."),
]
PartialTopics = Annotated[
    bool, Option("--partial", help="Average a run over the topics that it answers. Otherwise the others score 0.")
]

Split = Annotated[
    str | None, Option(metavar="NAME", help="Use only the images with this value in the column split, such as test.")
]
Top = Annotated[
    str | None,
    Option(
        metavar="K|true",
        help="Give each image its K highest-scored words, or as many as it truly has. "
        "Default: 5, or 1 where no image has several.",
    ),
]
LeastScore = Annotated[
    float | None, Option("--threshold", metavar="X", help="Give each image the words that score X or more.")
]
Vocabulary = Annotated[str | None, Option(metavar="FILE", help="The words to score, one a line. Default: the truth's.")]

NativeSize = Annotated[bool, Option("--native-size", help="Do not fit the image to 512 x 512 first.")]
Step = Annotated[int | None, Option(metavar="N", help="Pixels between the windows of dense-sift (8) and dct (2).")]
Cache = Annotated[str | None, Option(metavar="DIR", help="Where features are kept for the next time.")]
NoCache = Annotated[bool, Option("--no-cache", help="Neither use nor keep them.")]
Encoder = Annotated[
    str | None,
    Option(metavar="MODEL", help="The encoder's name on the Hugging Face hub, or its folder. Default: DINOv2-small."),
]
