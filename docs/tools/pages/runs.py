"""The page of runs and qrels, pools, fusion, and trec_eval's flags and measures."""

from collections.abc import Iterator
from typing import Any

from docs.tools.markdown import code, docstring, prose, table
from fairmark.compat.trec_eval.call import FLAGS, read_call
from fairmark.compat.trec_eval.measures import GROUPS, MEASURES
from fairmark.pooling import fusion, pool, reuse
from fairmark.tasks.retrieval import limits, matching, metrics, naming, spelling, teams
from fairmark.tasks.retrieval.reading import batch, checks, faults, fields, judgements, layouts, runs, source

SOURCE = "the declarations and docstrings in tasks/retrieval, pooling and compat/trec_eval"


def parts() -> list[str]:
    return [
        "# Runs and qrels",
        "All commands read these files in the same way, and the [rules for any table](tables.md) apply too. "
        "For examples, see the guides to [retrieval](../guides/retrieval.md) and [trec_eval](../guides/trec-eval.md).",
        *_reading(),
        *_checks(),
        "## Order and rounding",
        *_docs(batch.Batch.ranks, metrics.interpolated_precision),
        "## Teams and documents",
        *_docs(teams.team_and_type, limits.read_documents),
        *_merging(),
        *_trec_eval(),
    ]


def _docs(*owners: Any) -> list[str]:
    return [paragraph for owner in owners for paragraph in docstring(owner)]


def _bullets(*owners: Any) -> str:
    return "\n".join(f"- {paragraph}" for paragraph in _docs(*owners))


def _reading() -> Iterator[str]:
    yield "## Layouts"
    yield table(("Layout", "Each line"), ((name, f"`{own.form}`") for name, own in layouts.WITHOUT_HEADER.items()))
    yield from _docs(layouts.layout_of, layouts.named_columns)
    yield table(("Column", "Headings"), ((role, code(names)) for role, names in layouts.HEADINGS.items()))
    yield "## Files"
    yield from _docs(source.RowSource, naming.named_runs, source.sources_of, runs.read_run)


def _checks() -> Iterator[str]:
    yield "## Bad input"
    yield "An empty, truncated or corrupt file is refused. A refusal names the file and the line, and exits with 2."
    yield _bullets(
        batch.Batch.repeats,
        faults.checked,
        fields._Words.faults,
        judgements.read_judgements,
        checks.several_tags,
        matching.match_of,
    )
    yield "## Ambiguous runs"
    yield (
        "These runs are refused unless you pass `--like`, as [the guide](../guides/retrieval.md#check-a-run) explains. "
        f"The checks of scores, ranks and tags look at the first {checks.SAMPLE} rows."
    )
    yield _bullets(
        checks._of_scores,
        checks._of_ranks,
        checks._of_tags,
        fields._Words._is_shifted,
        spelling.unmatched_topics,
        spelling.NumberedIds,
        spelling.is_systematic,
    )


def _merging() -> Iterator[str]:
    yield "## Pools"
    yield from _docs(pool.make_pool, pool.shuffled, pool.report_tables, reuse.left_out)
    yield "## Fusion"
    yield from _docs(fusion.fused)
    for headings, choices in (
        (("`--method`", "One run's term"), fusion.BY_RANK | fusion.BY_SCORE),
        (("`--norm`", "What a score s becomes, among the n scores of one run and topic"), fusion.NORMS),
    ):
        yield table(headings, ((f"`{name}`", prose(text)) for name, text in choices.items()))


def _trec_eval() -> Iterator[str]:
    yield "## trec_eval's flags"
    yield from _docs(read_call)
    yield table(
        ("Flag", "Meaning"),
        (
            (code([f"-{letter}", f"--{name} {takes}".strip()]), prose(sentence))
            for letter, (name, takes, sentence) in FLAGS.items()
        ),
    )
    yield "## trec_eval's measures"
    yield "Each measure is shown with its default parameters. `-m` takes a measure or a group."
    yield table(
        ("Measure", "Meaning", "Groups"),
        (
            (
                f"`{measure.usage}`",
                prose(measure.help) + " Needs `--like trec_eval-10`." * (measure.since > 9),
                code(group for group, members in GROUPS.items() if measure in members),
            )
            for measure in MEASURES.values()
        ),
    )
