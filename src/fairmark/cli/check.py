"""`fairmark check TASK`."""

from collections import Counter
from typing import Annotated

import typer
from typer import Option

import fairmark
from fairmark.cli import options
from fairmark.cli.running import exit_status, numbers, one_thread_each, progress_bar, tell, user_errors
from fairmark.core.errors import Problem, count, some

app = typer.Typer(help="List every problem in the files, without scoring.", no_args_is_help=True)

_NOUNS = {"error": "error", "invalid": "invalid file", "warning": "warning"}


@app.command()
def segmentation(
    truth: options.Truth,
    submissions: options.Submissions,
    metrics: options.Metrics = None,
    labels: options.Labels = None,
    like: options.Like = None,
    absent: options.Absent = None,
    resample: options.Resample = False,
    threshold: options.Threshold = None,
    spacing: options.Spacing = None,
    cases: options.Cases = None,
    algorithms: options.Algorithms = None,
    by: options.By = None,
    partial: options.Partial = False,
    jobs: options.Jobs = None,
) -> None:
    """Read every label map and mask, and list what is wrong.

    Exits as scoring would: with 2 after an error, 3 after an invalid file, and 0 after warnings alone.
    """
    one_thread_each()
    with user_errors(), progress_bar("Checking") as progress:
        problems = fairmark.check_segmentation(
            truth,
            submissions,
            metrics=metrics,
            labels=labels,
            spacing=numbers("--spacing", spacing),
            like=like,
            absent=absent,
            resample=resample,
            threshold=threshold,
            cases=cases,
            algorithms=algorithms,
            by=by,
            partial=partial,
            jobs=jobs,
            progress=progress,
        )
    _finish(problems)


@app.command()
def detection(
    truth: options.Truth,
    submissions: options.Submissions,
    metrics: options.Metrics = None,
    rules: options.Rules = None,
    masks: options.Masks = None,
    ignore: options.Ignore = None,
    radius: options.Radius = None,
    truth_coordinates: options.TruthCoordinates = None,
    mark_coordinates: options.MarkCoordinates = None,
    cases: options.Cases = None,
    algorithms: options.Algorithms = None,
    by: options.By = None,
    partial: options.Partial = False,
    jobs: options.Jobs = None,
) -> None:
    """Read the lesions, the masks and every mark, and list what is wrong.

    Exits as scoring would: with 2 after an error, 3 after an invalid scan, and 0 after warnings alone.
    """
    one_thread_each()
    with user_errors(), progress_bar("Checking", "files") as progress:
        problems = fairmark.check_detection(
            truth,
            submissions,
            metrics=metrics,
            rules=rules,
            masks=masks,
            ignore=ignore,
            radius=radius,
            truth_coordinates=truth_coordinates,
            mark_coordinates=mark_coordinates,
            cases=cases,
            algorithms=algorithms,
            by=by,
            partial=partial,
            jobs=jobs,
            progress=progress,
        )
    _finish(problems)


@app.command()
def retrieval(
    qrels: options.Qrels,
    runs: options.Runs,
    metrics: options.Metrics = None,
    like: options.LikeTrec = None,
    cases: options.Cases = None,
    algorithms: options.Algorithms = None,
    by: options.By = None,
    partial: options.PartialTopics = False,
    max_depth: Annotated[
        int | None,
        Option("--max-depth", "--depth", metavar="N", help="The most documents that a topic may have. VISCERAL: 300."),
    ] = None,
    max_runs: Annotated[
        int | None, Option(metavar="N", help="The most runs that a team may have. VISCERAL: 10.")
    ] = None,
    documents: Annotated[str | None, Option(metavar="FILE", help="The ids that a run may use, one a line.")] = None,
    all_topics: Annotated[bool, Option("--all-topics", help="A run must answer every topic.")] = False,
    jobs: options.Jobs = None,
) -> None:
    """Read the judgements and every run, and list what is wrong or past a challenge's limits.

    Exits with 2 after an error, and 0 after warnings alone.
    """
    one_thread_each()
    with user_errors(), progress_bar("Checking", "runs") as progress:
        problems = fairmark.check_retrieval(
            qrels,
            runs,
            metrics=metrics,
            like=like,
            cases=cases,
            algorithms=algorithms,
            by=by,
            partial=partial,
            max_depth=max_depth,
            max_runs=max_runs,
            documents=documents,
            all_topics=all_topics,
            jobs=jobs,
            progress=progress,
        )
    _finish(problems)


@app.command()
def annotation(
    truth: options.Truth,
    submissions: options.Submissions,
    metrics: options.Metrics = None,
    top: options.Top = None,
    threshold: options.LeastScore = None,
    vocabulary: options.Vocabulary = None,
    split: options.Split = None,
    cases: options.Cases = None,
    algorithms: options.Algorithms = None,
    by: options.By = None,
    partial: options.Partial = False,
    jobs: options.Jobs = None,
) -> None:
    """Read the collection and every submission of words, and list what is wrong.

    Exits as scoring would: with 2 after an error, 3 after an invalid image, and 0 after warnings alone.
    """
    one_thread_each()
    with user_errors(), progress_bar("Checking", "files") as progress:
        problems = fairmark.check_annotation(
            truth,
            submissions,
            metrics=metrics,
            top=top,
            threshold=threshold,
            vocabulary=vocabulary,
            split=split,
            cases=cases,
            algorithms=algorithms,
            by=by,
            partial=partial,
            jobs=jobs,
            progress=progress,
        )
    _finish(problems)


def _finish(problems: list[Problem]) -> None:
    tell(problems, err=False)
    levels: Counter[str] = Counter(problem.level for problem in problems)
    found = some(count(levels[level], noun) for level, noun in _NOUNS.items() if levels[level])
    typer.echo(f"Found {found or 'no problem'}.")
    raise typer.Exit(exit_status(problems))
