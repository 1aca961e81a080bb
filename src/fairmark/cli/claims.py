"""`fairmark power`, and what `fairmark raters TASK` does."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import fairmark
from fairmark.cli import options
from fairmark.cli.help import under
from fairmark.cli.rank import RankFormat
from fairmark.cli.running import exit_status, one_thread_each, print_document, print_problems, progress_bar, user_errors
from fairmark.core.errors import plain, some

if TYPE_CHECKING:
    from fairmark import Claim
    from fairmark.tasks.base import AnyTask

_variation = under("How much the scores vary")
_test = under("The planned test")

Files = Annotated[
    list[str] | None,
    Option(
        "--out",
        metavar="FILE",
        help="Write a page to an .html file, or the figure to a .pdf or .svg file. Can be repeated.",
    ),
]
Output = Annotated[RankFormat, Option("--format", help="The output format. csv and json print the numbers in full.")]
_Raters = Annotated[
    list[str],
    Argument(
        metavar="RATER...",
        help="Each rater's annotations, in the same format as a ground truth. NAME=PATH gives a rater a name.",
    ),
]
_Submissions = Annotated[
    list[str] | None,
    Option(
        "--submission",
        "-s",
        metavar="PATH",
        help="An algorithm's predictions, as for `fairmark score`. Repeat it for more. Without it, only the raters' "
        "agreement is shown.",
    ),
]
_Margin = Annotated[
    float | None,
    Option(
        metavar="X",
        help="Also test each algorithm for non-inferiority and equivalence to the average rater, with this margin.",
    ),
]
_Metrics = Annotated[
    list[str] | None,
    Option(
        "--metric",
        "-m",
        metavar="METRIC",
        help="The metric to compare by. If you give several, the first is compared. `fairmark metrics` lists them.",
    ),
]
# Those of `raters TASK`, with their defaults. The task's own options follow the first four.
RATER_PARAMETERS: dict[str, tuple[Any, Any]] = {
    "raters": (_Raters, ...),
    "submissions": (_Submissions, None),
    "margin": (_Margin, None),
    "metrics": (_Metrics, None),
    "cases": (options.Cases, None),
    "group": (options.Unit, None),
    "seed": (Annotated[int, Option(metavar="N", help="The random seed for the bootstrap.")], 0),
    "out": (Files, None),
    "output": (Output, RankFormat.table),
    "jobs": (options.Jobs, None),
}


def compare_raters(task: type[AnyTask], *, output: RankFormat, submissions: list[str] | None, **given: Any) -> None:
    with user_errors():
        with progress_bar("Scoring", task.wording.progress) as progress:
            claim = fairmark.compare_raters(task, submissions=submissions or None, **given, progress=progress)
        _print(claim, output, given["out"])
    raise typer.Exit(exit_status(claim.problems))


def power(
    pilot: Annotated[
        list[str] | None,
        Argument(metavar="[PILOT]...", help="The scores of a pilot study, in any format that `fairmark rank` reads."),
    ] = None,
    difference: Annotated[float | None, Option(metavar="X", help="Plan to detect a difference of at least X.")] = None,
    margin: Annotated[
        float | None,
        Option(metavar="X", help="Plan to show that an equally good algorithm is non-inferior, with this margin."),
    ] = None,
    width: Annotated[
        float | None,
        Option(metavar="X", help="Plan for a 95% confidence interval that is at most X wide, from end to end."),
    ] = None,
    metric: Annotated[str | None, Option("--metric", "-m", metavar="METRIC", help="The metric of the scores.")] = None,
    out: Files = None,
    output: Output = RankFormat.table,
    sd: Annotated[
        list[float] | None,
        _variation(
            metavar="X",
            help="The standard deviation of the scores over the cases, if you have no pilot. Give it once, or once "
            "for each of two algorithms.",
        ),
    ] = None,
    mean: Annotated[
        list[float] | None,
        _variation(
            metavar="X",
            help="The expected mean score. With -m accuracy, sensitivity or specificity, it replaces --sd. To check a "
            "paper, give it once for each of the two algorithms.",
        ),
    ] = None,
    n: Annotated[int | None, _variation("--n", metavar="N", help="The number of test cases in the paper.")] = None,
    correlation: Annotated[
        float,
        _variation(
            metavar="X",
            help="The correlation between two algorithms' scores, if no pilot shows it.",
        ),
    ] = 0.5,
    run_sd: Annotated[
        float | None,
        _variation(
            metavar="X",
            help="The standard deviation of an algorithm's result between training runs. The output then gives the "
            "number of cases for 2 to 50 runs.",
        ),
    ] = None,
    against: Annotated[
        str | None,
        _variation(
            metavar="NAME",
            help="The algorithm in the pilot to compare the best one with. Default: the second best.",
        ),
    ] = None,
    power: Annotated[
        float, _test(metavar="X", help="The probability that the study succeeds, from 0.5 to 0.99.")
    ] = 0.8,
    comparisons: Annotated[
        int,
        _test(
            metavar="N", help="The number of pairs that the study will test and correct for. Only with --difference."
        ),
    ] = 1,
    test: Annotated[
        str, _test(metavar="NAME", help="The test that `fairmark rank` will use: randomisation or t.")
    ] = "randomisation",
    cases: options.Cases = None,
    group: options.Unit = None,
) -> None:
    """Calculate how many cases a study needs, or check a published difference.

    To plan a study, give a pilot or --sd, and one of --difference, --margin and --width. To check whether a paper's
    difference is significant, give --mean twice, --sd and --n.

    Examples:
        # How many cases are needed to detect a gain of 0.02 Dice?
        fairmark power -m dice --difference 0.02 --sd 0.04
        # Is 0.87 really better than 0.86, on 60 cases?
        fairmark power -m dice --mean 0.87 --mean 0.86 --sd 0.08 --n 60
    """
    one_thread_each()
    with user_errors():
        claim = fairmark.power(
            pilot or None,
            difference=difference,
            margin=margin,
            width=width,
            metric=metric,
            mean=mean or None,
            sd=sd or None,
            n=n,
            correlation=correlation,
            run_sd=run_sd,
            power=power,
            comparisons=comparisons,
            test=test,
            against=against,
            cases=cases,
            group=group,
            out=out,
        )
        _print(claim, output, out)


def _print(claim: Claim, output: RankFormat, out: list[str] | None) -> None:
    print_problems(claim.problems)
    print_document(partial(claim.text, output))
    if out:
        typer.echo(plain(f"Wrote {some(out)}."), err=True)
