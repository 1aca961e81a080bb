"""`fairmark pool` and `fairmark fuse`."""

import sys
from contextlib import nullcontext
from typing import Annotated, Any, Literal

import typer
from typer import Option

import fairmark
from fairmark.cli import options
from fairmark.cli.running import numbers, one_thread_each, output_errors, printed_warnings, progress_bar, user_errors
from fairmark.core.errors import InputError, count, plain


def pool(
    runs: options.Runs,
    depth: Annotated[int, Option(metavar="N", help="How many ranks of each run to take.")] = 300,
    qrels: Annotated[
        str | None, Option(metavar="FILE", help="What is judged already: left out, and used to test the ranking.")
    ] = None,
    metrics: Annotated[
        list[str] | None, Option("--metric", "-m", metavar="METRIC", help="What to rank by in that test. Default: map.")
    ] = None,
    algorithms: Annotated[
        str | None, Option(metavar="FILE", help="The runs to use, one a row, with a column for their team.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Of the order.")] = 0,
    like: options.LikeTrec = None,
    out: Annotated[
        str | None, Option(metavar="FILE", help="Write the pool there; as CSV or JSON if it is named so.")
    ] = None,
    output: Annotated[
        Literal["text", "csv", "json"], Option("--format", help="Of standard output. json holds the report too.")
    ] = "text",
    jobs: options.Jobs = None,
) -> None:
    """Make the judging pool: the top ranks of every run, in an order that hides the runs.

    Prints a topic and a document on each line, and reports on standard error what each run and team alone found.
    With --out, standard output gets the report.
    """
    one_thread_each()
    from fairmark.cli.printing import print_tables

    with user_errors():
        if out and output != "text":
            raise InputError("--format is for standard output.", f"Name the file for its format: pool.{output}.")
        with printed_warnings(), progress_bar("Pooling", "runs") as progress:
            made = fairmark.pool(
                runs,
                depth=depth,
                qrels=qrels,
                metrics=metrics,
                algorithms=algorithms,
                seed=seed,
                like=like,
                out=out,
                jobs=jobs,
                progress=progress,
            )
        from fairmark.pooling.pool import report_notes, report_tables

        with output_errors():
            if not out:
                made.write(sys.stdout, output)
                sys.stdout.flush()
            print_tables(report_tables(made), report_notes(made), err=not out)
    if out:
        typer.echo(f"Wrote {plain(out)}.", err=True)


def fuse(
    runs: options.Runs,
    method: Annotated[
        str, Option(metavar="NAME", help="rrf or borda, which use ranks; combsum or combmnz, which use scores.")
    ] = "rrf",
    weights: Annotated[str | None, Option(metavar="W,W...", help="One for each run, in order. Default: all 1.")] = None,
    norm: Annotated[
        str | None,
        Option(
            metavar="NAME", help="How scores are scaled in a topic: min-max (default), max, sum, zscore, rank, none."
        ),
    ] = None,
    k: Annotated[float | None, Option("--k", metavar="X", help="What rrf adds to a rank. Default: 60.")] = None,
    depth: Annotated[int | None, Option(metavar="N", help="Keep the first N of each topic. Default: all.")] = None,
    like: options.LikeTrec = None,
    out: Annotated[str | None, Option(metavar="FILE", help="Write the run there, gzipped if it ends in .gz.")] = None,
    name: Annotated[str, Option(metavar="TAG", help="The run's tag, in its last column.")] = "fused",
    jobs: options.Jobs = None,
) -> None:
    """Merge runs into one, and print it as a TREC run."""
    one_thread_each()
    from fairmark.api.merging import fuse_in_parts
    from fairmark.tasks.retrieval.reading.writing import write_run

    topics: set[str] = set()

    def take(part: Any) -> None:
        topics.update(part["topic"].unique())
        if not out:
            with output_errors():
                write_run(sys.stdout, part, name)

    with user_errors():
        with (
            printed_warnings(),
            progress_bar("Fusing", "runs") if out or not sys.stdout.isatty() else nullcontext() as progress,
        ):
            fuse_in_parts(
                runs,
                take,
                method=method,
                weights=numbers("--weights", weights),
                norm=norm,
                k=k,
                depth=depth,
                like=like,
                out=out,
                name=name,
                jobs=jobs,
                progress=progress,
            )
        if out:
            typer.echo(f"Wrote {plain(out)}, with {count(len(topics), 'topic')}.", err=True)
