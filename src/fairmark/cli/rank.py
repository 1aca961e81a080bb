"""`fairmark rank` and `fairmark report`."""

from __future__ import annotations

import functools
from enum import StrEnum
from typing import Annotated

import typer
from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.help import under
from fairmark.cli.running import print_document, print_problems, printed_warnings, user_errors
from fairmark.core.errors import InputError, plain

_rule = under("Ranking rules")
_statistics = under("Statistics")
_missing = under("Missing values in other tools' tables")


class RankFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"
    latex = "latex"


def rank(
    scores: Annotated[
        list[str],
        Argument(
            metavar="SCORES...",
            help="Result folders; a long table (algorithm, case, target, value); one wide table for each algorithm (a "
            "row for each case, a column for each target), named with NAME=PATH; a table of published means; "
            "nnU-Net's summary.json; or the output of trec_eval -q.",
        ),
    ],
    metrics: Annotated[
        list[str] | None,
        Option(
            "--metric",
            "-m",
            metavar="METRIC",
            help="A metric to rank by, or the metric that a table holds. Repeat it for more; the first decides the "
            "ranking. If fairmark does not know the metric, add its direction: -m runtime:lower. Default: all.",
        ),
    ] = None,
    against: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Test each algorithm against this baseline only. This needs less correction for multiple tests than "
            "testing all pairs.",
        ),
    ] = None,
    margin: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Also test each algorithm for non-inferiority and equivalence to the --against baseline. The margin "
            "is a positive number in the first metric's unit.",
        ),
    ] = None,
    pairs: Annotated[
        bool, Option("--pairs", help="Print each pair's difference and test instead of the ranking.")
    ] = False,
    out: Annotated[
        str | None,
        Option(
            metavar="DIR",
            help="Write the scores, the ranking and report.html to this folder. If you rank a single result, this can "
            "be its own folder.",
        ),
    ] = None,
    output: Annotated[
        RankFormat, Option("--format", help="The output format. csv and json print the rows of ranking.csv.")
    ] = RankFormat.table,
    cases: Annotated[
        str | None,
        options.selection(
            metavar="FILE",
            help="A table of the cases to rank on, one in each row. Other columns, such as site or patient, are "
            "metadata that divides the cases into groups (strata). It can list more cases than were scored.",
        ),
    ] = None,
    algorithms: options.Algorithms = None,
    by: Annotated[
        list[str] | None,
        options.selection(
            metavar="COLUMN",
            help="Also rank within each value of this metadata column. Numbers are put into bins: age=40,60 sets the "
            "edges, and age=each keeps every value. Can be repeated. Default: the columns used for scoring.",
        ),
    ] = None,
    subgroups: Annotated[
        bool,
        options.selection(
            "--subgroups",
            help="Show the gaps between subgroups instead of the leaderboards. It uses the columns of --by, or else "
            "all columns of --cases.",
        ),
    ] = False,
    group: options.Unit = None,
    repeats: Annotated[
        str | None,
        options.selection(
            metavar="COLUMN",
            help="The column that identifies an algorithm's training runs, or `none`. Default: a column called seed "
            "or repeat.",
        ),
    ] = None,
    scheme: Annotated[
        str | None,
        _rule(
            metavar="NAME",
            help="What to rank by: mean or median (over the cases), rank-then-mean (the mean of the ranks in each "
            "case) or test-then-rank (the number of rivals beaten in a test). Default: the protocol's, or mean.",
        ),
    ] = None,
    like: Annotated[
        str | None,
        _rule(
            metavar="NAME",
            help="Rank as this protocol does; see `fairmark protocol`. Default: the protocol that all the results "
            "were scored with, unless -m is given.",
        ),
    ] = None,
    tie: Annotated[
        float | None,
        _rule(metavar="X", help="Count every algorithm within X of the best as a winner. Ranks do not change."),
    ] = None,
    cutoff: Annotated[
        float | None, _rule(metavar="X", help="Mark a value worse than X as not successful. It is shown in brackets.")
    ] = None,
    mean_rank: Annotated[
        list[str] | None,
        _rule(
            metavar="METRICS",
            help="Order the algorithms by their mean rank over these metrics. A weight can follow a colon: "
            "dice:2,hd95.",
        ),
    ] = None,
    tie_break: Annotated[
        list[str] | None,
        _rule(
            metavar="METRIC",
            help="Break ties in the mean rank with this metric. A target can follow a colon: dice:tumour. Can be "
            "repeated.",
        ),
    ] = None,
    shared_rank: Annotated[
        str | None,
        _rule(
            metavar="mean|best",
            help="The rank that equal values get in the mean rank: the mean (1.5, 1.5, 3) or the best (1, 1, 3). "
            "Default: mean.",
        ),
    ] = None,
    test: Annotated[
        str,
        _statistics(
            metavar="NAME",
            help="The paired test: randomisation, wilcoxon or t; or delong, for the AUROC of a classifier.",
        ),
    ] = "randomisation",
    interval: Annotated[
        str,
        _statistics(
            metavar="KIND",
            help="The kind of confidence interval: guarded, which accounts for small samples and rare failures, or "
            "percentile, the plain bootstrap interval.",
        ),
    ] = "guarded",
    resamples: Annotated[int, _statistics(metavar="N", help="The number of bootstrap resamples.")] = 2000,
    seed: Annotated[
        int, _statistics(metavar="N", help="The random seed for the bootstrap and the randomisation test.")
    ] = 0,
    worst: Annotated[
        list[str] | None,
        _missing(
            metavar="X",
            help="The value that a missing or failed distance counts as. To give each metric its own, repeat it: "
            "--worst hd95=370 --worst assd=100.",
        ),
    ] = None,
    partial: Annotated[
        bool, _missing("--partial", help="Leave missing values out instead of counting them as the worst value.")
    ] = False,
    empty: Annotated[
        str | None,
        _missing(
            metavar="absent|missing",
            help="What an empty Dice or IoU means where the other algorithms have 0: absent if there was nothing to "
            "find, or missing if there was no prediction.",
        ),
    ] = None,
) -> None:
    """Rank algorithms, with confidence intervals and significance tests.

    Examples:
        cd fairmark-demo/segmentation
        fairmark rank result
        # Is each algorithm at most 0.02 Dice worse than "rival"?
        fairmark rank result -m dice --against rival --margin 0.02

    In a table, a value that is empty for every algorithm is absent and is left out. A value that is empty for only some
    algorithms is missing and counts as the worst value.
    """
    with user_errors():
        ranking = fairmark.rank(
            scores,
            metrics=metrics,
            by=by,
            tie=tie,
            cutoff=cutoff,
            scheme=scheme,
            mean_rank=mean_rank,
            tie_break=tie_break,
            shared_rank=shared_rank,
            like=like,
            test=test,
            against=against,
            margin=margin,
            subgroups=subgroups,
            group=group,
            repeats=repeats,
            worst=_worst(worst or []),
            partial=partial,
            empty=empty,
            cases=cases,
            algorithms=algorithms,
            seed=seed,
            resamples=resamples,
            interval=interval,
            out=out,
        )
        print_problems(ranking.problems)
        print_document(functools.partial(ranking.text, output, pairs=pairs))
    if out:
        typer.echo(f"Wrote {plain(out)}, with report.html.", err=True)


def _worst(given: list[str]) -> dict[str | None, float]:
    try:
        return {name or None: float(value) for name, _, value in (text.rpartition("=") for text in given)}
    except ValueError:
        raise InputError(f"--worst cannot be '{' '.join(given)}'.", "Give a number, or METRIC=NUMBER.") from None


def report(
    folder: Annotated[str, Argument(metavar="DIR", help="A result folder, written with --out.")],
    images: options.Images = None,
    figures: Annotated[
        str | None, Option(metavar="svg|pdf", help="Also save every figure in this format, in DIR/report-figures.")
    ] = None,
) -> None:
    """Rebuild the HTML report of a result, or save its figures.

    It prints the path of report.html.

    Examples:
        cd fairmark-demo/classification
        fairmark report result --figures pdf
    """
    with user_errors(), printed_warnings():
        path = fairmark.write_report(folder, images=images, figures=figures and figures.casefold())
    if figures:
        typer.echo(f"Wrote the figures into {plain(str(path.with_name('report-figures')))}.", err=True)
    typer.echo(plain(str(path)))
