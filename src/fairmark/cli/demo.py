"""`fairmark demo`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import fairmark
from fairmark.cli.options import Format
from fairmark.cli.running import one_thread_each, print_problems, print_text, progress_bar, user_errors
from fairmark.cli.serve import Port, host_site, need_the_extra
from fairmark.core.errors import plain, quoted


def demo(
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="The folder for the demo's files. It must be new, empty or an earlier demo."),
    ] = Path("fairmark-demo"),
    serve: Annotated[
        bool, typer.Option("--serve", help="Start a challenge site filled with the demo's data, on --port.")
    ] = False,
    port: Port = 8000,
) -> None:
    """Try every task on synthetic data.

    It writes the data, runs the baselines, scores and ranks several algorithms in each task, and prints the commands
    that do the same. The examples in the help of other commands use its files.

    Examples:
        fairmark demo
    """
    one_thread_each()
    if serve:
        with user_errors():
            _serve(out, port)
        return
    from fairmark.demo.folder import NOTICE, claim
    from fairmark.demo.tour import TOUR

    with user_errors():
        claim(out)
    from fairmark.cli.printing import print_scores

    typer.echo(NOTICE)
    for part in TOUR:
        _heading(part.task, part.story)
        with user_errors(), progress_bar("Running the baseline", "scans", then="Scoring") as progress:
            part.prepare(out / part.task, progress)
            scores = part.score(out / part.task)
            verdict = fairmark.rank(scores).verdict
        print_problems(scores.problems)
        print_scores(scores, Format.table)
        typer.echo(f"\n{verdict}\n\nTo run this yourself:")
        typer.echo("\n".join(f"  fairmark {command}" for command in part.commands_in(out / part.task)))
    reports = [*(out / part.task / "result/report.html" for part in TOUR), _annotation(out)]
    first = out / TOUR[0].task
    typer.echo(f"\nBrowse the cases:\n  fairmark view {quoted(first / 'result')} --images {quoted(first / 'images')}")
    typer.echo("\nOpen the reports:\n" + "\n".join(f"  {plain(str(path))}" for path in reports))


def _serve(out: Path, port: int) -> None:
    need_the_extra()
    from fairmark.server.opening import start_django

    start_django()
    from fairmark.demo.folder import NOTICE, claim
    from fairmark.demo.hosted import filled_site, new_passwords
    from fairmark.server.hosting import check_port

    check_port("127.0.0.1", port)
    claim(out)
    typer.echo(NOTICE)
    site = filled_site(out, lambda step: typer.echo(step, err=True))

    def welcome() -> None:
        typer.echo(
            "\nLog in as the organiser, as an entrant who can still submit this week, or as a judge with cases "
            "to grade:"
        )
        typer.echo("\n".join(f"  {name:10} password {password}" for name, password in new_passwords().items()))
        typer.echo(plain(f"Files to submit are in {out / 'hosted/to-submit'}."))
        if sys.stdout.isatty():
            typer.launch(site.address)

    host_site(site, "127.0.0.1", port, 1, welcome)


def _heading(task: str, story: str) -> None:
    typer.echo(f"\n{typer.style(f'{task.capitalize()}:', bold=True)} {story}\n")


def _annotation(out: Path) -> Path:
    from fairmark.demo.scenes import make_experiment
    from fairmark.study.experiments.schedule import FITTING

    _heading("annotation", "four models learn to label small drawings with keywords.")
    with user_errors(), progress_bar("Fitting", "folds") as bar:
        file = make_experiment(out)
        experiment = fairmark.run_experiment(
            file,
            cache=False,
            progress=lambda stage, done, total, _: bar(done, total) if bar and stage == FITTING else None,
        )
    print_text(experiment.text())
    typer.echo(f"\nTo change the experiment, edit its file and run:\n  fairmark experiment {quoted(file)}")
    assert experiment.report
    return experiment.report
