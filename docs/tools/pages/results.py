"""The page on the result folder."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from docs.tools.comments import described
from docs.tools.markdown import code, docstring, table
from fairmark.core import columns
from fairmark.core.status import Status
from fairmark.io import layout
from fairmark.io.results import write_result
from fairmark.tasks.annotation.evidence_columns import WORDS
from fairmark.tasks.detection.evidence_columns import LESIONS, MARKS, OF_MAPS
from fairmark.tasks.retrieval.evidence_columns import TOPICS

SOURCE = "core/columns.py, core/status.py, io/layout.py, io/results.py and each evidence_columns.py"
_STRATA = "The strata come last: `collection` if there is one, and those of `--by`."


def parts() -> list[str]:
    return [
        "# Results",
        "Results go to standard output. Warnings and progress go to standard error.",
        "## Exit statuses",
        table(("Exit status", "Meaning"), [(str(status), text) for status, text in layout.EXIT_STATUSES.items()]),
        "## The result folder",
        _named("File", layout.RESULT_FILES),
        *docstring(write_result),
        "The folder is a [stored format](limits.md#stored-formats).",
        *_tables(),
        *_evidence(),
        "## `run.json`",
        _named("Key", layout.RUN_KEYS),
        "## A damaged folder",
        table(("What is wrong", "What happens"), layout.DAMAGE.items()),
        "To rank only some of a result, use `--algorithms` or `--cases`. To rank scores that you have edited, copy "
        "`scores.csv` out of the folder. It is then read like [any other table](score-tables.md), and its pooled "
        "metrics are lost.",
    ]


def _tables() -> list[str]:
    return [
        "## `scores.csv`",
        "There is one row for each algorithm or training run, case, target and metric. `--format csv` prints this "
        "table, and `--format json` prints its rows as a list of objects. A lesion site has only some of the metrics. "
        "In annotation, an image has only the metrics of single images, unless `-m` names none of those.",
        _columns(columns.SCORES),
        "The strata come last. They are the columns of `--cases`, of `--algorithms` and of an image collection, "
        "`modality` from VISCERAL's file names, `fold` and `repeat`.",
        "### Statuses",
        *docstring(Status),
        table(("Status", "Meaning"), [(code([own.name.lower()]), own.description) for own in described(Status)]),
        "[Statuses](../explanations/statuses.md) explains how each is scored.",
        "## `summary.csv`",
        "There is one row for each algorithm, target and metric, with empty strata. The same rows follow for each "
        "value of `--by`. With several training runs, each figure is the mean over the runs, but statuses are counted "
        "in all runs.",
        _columns(columns.SUMMARY),
        "The strata of `--by` come last.",
        "## `ranking.csv`",
        "There is one row for each target, metric and algorithm that has a value, with the best first. The same rows "
        "follow for each value of `--by`. `fairmark rank --format csv` prints this table. [Statistics](statistics.md) "
        "describes the methods.",
        _columns(columns.RANKING),
        _STRATA,
        "## `comparisons.csv`",
        "There is one row for each target, metric and tested pair. `fairmark rank --pairs --format csv` prints it.",
        _columns([*columns.COMPARISONS, *columns.MARGINS]),
        _STRATA,
        "## `subgroups.csv`",
        "There is one row for each subgroup and algorithm. `fairmark rank --subgroups --format csv` prints it.",
        _columns(columns.SUBGROUPS),
    ]


def _evidence() -> list[str]:
    return [
        "## Evidence",
        "The evidence of [classification, boxes and landmarks](task-files.md) and the table of "
        "[segmented lesions](lesions-and-shapes.md) are described with those tasks. Their rows name the `algorithm` "
        "and the `case`. A true box also has its `area`, a flag `crowd`, and a flag `ignored` for a crowd or a "
        "difficult object.",
        "### Detection",
        "`evidence/lesions.csv` has a row for each algorithm and lesion.",
        _named("Column", LESIONS),
        "`evidence/marks.csv` has a row for each mark in a scan that was scored.",
        _named("Column", MARKS),
        "Detection maps add the columns below. Their lesions and blobs are numbered from 1 in each scan, and are "
        "placed at their centres of mass.",
        _named("Column", OF_MAPS),
        "### Retrieval",
        "`evidence/topics.csv` has a row for each run and topic, at relevance level 1.",
        _named("Column", TOPICS),
        "### Annotation",
        "The table is `evidence/words.csv`. Each word's popularity is among the `options` of `run.json`.",
        _named("Column", WORDS),
    ]


def _columns(declared: Iterable[columns.Column]) -> str:
    return _named("Column", {column.names: column.description for column in declared})


def _named(heading: str, descriptions: Mapping[str, str]) -> str:
    return table((heading, "Content"), [(code(names.split()), text) for names, text in descriptions.items()])
