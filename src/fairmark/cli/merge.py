"""`fairmark pool` and `fairmark fuse`."""

import sys
from contextlib import nullcontext
from typing import Annotated, Any, Literal

import typer
from typer import Option

import fairmark
from fairmark.cli import options
from fairmark.cli.help import under
from fairmark.cli.running import numbers, one_thread_each, output_errors, printed_warnings, progress_bar, user_errors
from fairmark.core.errors import InputError, count, plain

_testing = under("Testing the pool")
_method = under("Settings of the method")


def pool(
    runs: options.Runs,
    depth: Annotated[
        int, Option(metavar="N", help="How many of each run's top documents to take for each topic. VISCERAL took 300.")
    ] = 300,
    out: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Write the pool to this file. A name that ends in .csv or .json sets the format, and .gz compresses "
            "it.",
        ),
    ] = None,
    output: Annotated[
        Literal["text", "csv", "json"],
        Option("--format", help="The format of standard output. json also includes the report."),
    ] = "text",
    seed: Annotated[int, Option(metavar="N", help="The random seed for the order of the documents.")] = 0,
    qrels: Annotated[
        str | None,
        _testing(
            metavar="FILE",
            help="Existing relevance judgements. Judged documents are left out of the pool, and the judgements are "
            "used to test the ranking. A negative grade counts as not judged.",
        ),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        _testing("--metric", "-m", metavar="METRIC", help="The metric to rank by in that test. Default: map."),
    ] = None,
    algorithms: Annotated[
        str | None,
        _testing(
            metavar="FILE",
            help="A table of the runs to use, one in each row, with a column for the team. Without it, each run is "
            "its own team.",
        ),
    ] = None,
    like: options.LikeTrec = None,
    jobs: options.Jobs = None,
) -> None:
    """Collect the top documents of several runs into a pool for judging.

    It prints a topic and a document on each line, shuffled so that judges cannot tell which run found a document. A
    report on standard error shows what only one run or team found. With --out, the report goes to standard output.

    Examples:
        cd fairmark-demo/retrieval
        fairmark pool submissions/* --depth 10 --out pool.csv
    """
    one_thread_each()
    from fairmark.cli.printing import print_tables

    with user_errors():
        if out and output != "text":
            raise InputError(
                "--format is for standard output, not for --out.", f"The file's ending sets its format: pool.{output}."
            )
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
        str,
        Option(
            metavar="NAME",
            help="rrf (reciprocal rank fusion) or borda, which use ranks; combsum or combmnz, which use scores.",
        ),
    ] = "rrf",
    depth: Annotated[
        int | None, Option(metavar="N", help="Keep the first N documents of each topic. Default: all.")
    ] = None,
    out: Annotated[
        str | None, Option(metavar="FILE", help="Write the run to this file. A name that ends in .gz compresses it.")
    ] = None,
    name: Annotated[str, Option(metavar="TAG", help="The new run's tag, which is its last column.")] = "fused",
    weights: Annotated[
        str | None,
        _method(metavar="W,W...", help="One weight for each run, in order. They are not rescaled. Default: all 1."),
    ] = None,
    norm: Annotated[
        str | None,
        _method(
            metavar="NAME",
            help="How combsum and combmnz normalise a run's scores within a topic: min-max, max, sum, zscore, rank or "
            "none. Default: min-max.",
        ),
    ] = None,
    k: Annotated[
        float | None,
        _method(
            "--k", metavar="X", help="The constant k of rrf, which scores a document as 1 / (k + rank). Default: 60."
        ),
    ] = None,
    like: options.LikeTrec = None,
    jobs: options.Jobs = None,
) -> None:
    """Merge several retrieval runs into one, and print it in TREC's format.

    Examples:
        cd fairmark-demo/retrieval
        fairmark fuse submissions/choi.txt submissions/zhang.txt --out fused.txt
    """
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
