"""`fairmark demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import fairmark
from fairmark.cli.options import Format
from fairmark.cli.running import one_thread_each, print_text, progress_bar, tell, user_errors
from fairmark.core.errors import plain

if TYPE_CHECKING:
    from fairmark.core.scores import Scores


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put its files.")] = Path("fairmark-demo"),
) -> None:
    """Try all four tasks on made-up data: run a baseline for each, and score and rank it beside other entries."""
    one_thread_each()
    from fairmark.demo.folder import NOTICE, claim
    from fairmark.demo.tour import STOPS

    with user_errors():
        claim(out)
    typer.echo(NOTICE)
    for stop in STOPS:
        _heading(stop.task, stop.story)
        with user_errors(), progress_bar("Running the baseline", "scans", then="Scoring") as progress:
            scores = stop.run(out / stop.task, progress)
            verdict = fairmark.rank(scores).verdict
        tell(scores.problems)
        _print(stop.task, scores)
        typer.echo(f"\n{verdict}\n\nTo do it yourself:")
        typer.echo("\n".join(f"  fairmark {command}" for command in stop.commands_in(out / stop.task)))
    reports = {stop.task: out / stop.task / "result/report.html" for stop in STOPS} | {"annotation": _annotation(out)}
    typer.echo("\nOpen the reports:\n" + "\n".join(f"  {plain(str(path))}" for path in reports.values()))


def _heading(task: str, story: str) -> None:
    typer.echo(f"\n{typer.style(f'{task.capitalize()}:', bold=True)} {story}\n")


def _print(task: str, scores: "Scores") -> None:
    from fairmark.cli import printing

    own = {"detection": printing.print_detections, "retrieval": printing.print_runs}
    own.get(task, printing.print_scores)(scores, Format.table)


def _annotation(out: Path) -> Path:
    from fairmark.demo.scenes import make_experiment
    from fairmark.demo.tour import quoted
    from fairmark.experiments.schedule import FITTING

    _heading("annotation", "four models learn the words of small drawn scenes.")
    with user_errors(), progress_bar("Fitting", "folds") as bar:
        file = make_experiment(out)
        experiment = fairmark.run_experiment(
            file,
            cache=False,
            progress=lambda stage, done, total, _: bar(done, total) if bar and stage == FITTING else None,
        )
    print_text(experiment.text())
    typer.echo(f"\nTo change it, edit its file and run:\n  fairmark experiment {quoted(file)}")
    assert experiment.report
    return experiment.report
