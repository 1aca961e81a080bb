"""What each part of a result folder means, and which other formats are stored. The manual lists these.

`core/columns.py` describes the main tables, and a task describes its own evidence.
"""

from typing import NamedTuple

EXIT_STATUSES = {
    0: "Success. There may have been warnings.",
    1: "A bug in fairmark.",
    2: "The command or its input is wrong, and nothing was written. Or the output could not be written completely, for "
    "example because the disk is full.",
    3: "The results were written, but some of the input was invalid. For `score` and `check`, some case has the status "
    "`invalid`. The `--help` of other commands says what it means for them.",
    130: "The command was interrupted.",
}

# In these two, names that share a description are separated by spaces.
RESULT_FILES = {
    "scores.csv summary.csv ranking.csv comparisons.csv": "The main tables.",
    "subgroups.csv": "The values in each subgroup, with `--subgroups`.",
    "run.json": "How the result was made.",
    "report.html": "The report.",
    "report-figures/": "The report's figures, if you have saved them. A new result removes these.",
    "evidence/": "The tables that pooled metrics and figures need. `pictures/` shows the worst cases, numbered in the "
    "order of `run.json`.",
    "flags.csv": "The cases that you have flagged in the viewer. A new result keeps this file.",
    ".fairmark-journal": "The finished cases of a long run, so that it can be resumed.",
}
RUN_KEYS = {
    "format format_version": "`fairmark-result`, and the version of that format.",
    "fairmark_version": "The release that wrote the result.",
    "truth submissions": "The paths that were scored. A ranking of results keeps their paths, under the algorithms' "
    "new names.",
    "other_truths paths_by_collection ranked_from": "Only in a ranking of results: the truths after the first, the "
    "paths of each collection if there are several, and the result folders that were ranked. The viewer uses these to "
    "find the files.",
    "inputs": "The name and SHA-256 of each file that was read. A zip file counts as one.",
    "seed ranking": "The random seed and the options of the ranking. `fairmark report` uses the same.",
    "per_case": "`false` for published means.",
    "evidence": "The type of each column of each evidence table.",
    "checksums": "The SHA-256 of `scores.csv` and of each evidence table.",
    "collections": "Only in a result with several collections: a list that has, for each, its `name` and all the keys "
    "below.",
    "task": "The task, or `null` for the scores of another tool.",
    "options": "The task's settings, with the labels written out, any `group`, and the edges of any `bins`.",
    "metrics": "Each metric's name, parameters, direction, unit, best and worst value, definition and source.",
    "strata": "The names of the strata.",
    "repeats": "The stratum that identifies the training runs, if there are any. The evidence and the pictures then "
    "name each run, as in `unet (seed1)`.",
    "problems": "Each warning and invalid case. `cause` says what is wrong, and `mend` says how to fix it.",
    "fingerprints": "A checksum of each case's truth, which shows whether two results were scored on the same data.",
    "tables table_rows": "The names of the evidence tables, and their numbers of rows.",
    "pictures": "Each picture's algorithm, case, target, caption and location.",
}
DAMAGE = {
    "`scores.csv` or an evidence table was truncated or edited. Changed line endings do not count as an edit.": "It is "
    "refused, even if you name `scores.csv` directly. The tables are checked against the checksums in `run.json`. A "
    "folder without checksums is checked against its `summary.csv`, or else against the submissions and cases in "
    "`run.json`.",
    "`run.json` names a task that this release does not know.": "It is refused.",
    "`run.json` names an unknown metric, such as a challenge's custom metric.": "The metric is ranked by its mean if "
    "`summary.csv` shows that its value is a mean. Otherwise the folder is refused.",
}


class StoredFormat(NamedTuple):
    title: str
    written_by: str
    version_in: str
    module: str  # that has its FORMAT_VERSION


FORMATS = (
    StoredFormat("A result", "`score --out`, `rank --out`", "`run.json`", "io.results"),
    StoredFormat("A sample", "`sample`", "`sample.json`", "io.samples"),
    StoredFormat("Features", "`describe`", "`features.json`", "io.features"),
    StoredFormat("An experiment's file", "you", "the file", "study.experiments.folder"),
    StoredFormat("An experiment's results", "`experiment`", "`experiment.json`", "study.experiments.folder"),
    StoredFormat(
        "Label maps", "`baseline segmentation`, `baseline consensus`", "`baseline.json`", "io.volumes.writing"
    ),
    StoredFormat(
        "An index of cases", "`baseline retrieval index`", "`index.json`", "baselines.retrieval.reading.index"
    ),
    StoredFormat("A judging pool", "`pool --format json`", "the file", "pooling.pool"),
    StoredFormat("A protocol", "you", "the file", "tasks.protocols"),
    StoredFormat("A challenge's file", "you", "the file", "challenge.file"),
    StoredFormat("A local trial of a code entry", "`challenge try`", "`.try.json`", "challenge.code.local"),
    StoredFormat("A site", "`serve`, `challenge load`", "`site.toml`", "server.site"),
    StoredFormat("A site's backup", "`challenge backup`", "`backup.json` in the zip file", "server.transfer.backup"),
)
CACHES = (
    StoredFormat(
        "The feature cache",
        "`describe`, `experiment`, `baseline annotation`",
        "the name of its folder, such as `features-1`",
        "baselines.descriptors.cache",
    ),
    StoredFormat(
        "The journal of a long run", "`score segmentation --out`", "the first line of `.fairmark-journal`", "io.journal"
    ),
)
