"""`fairmark challenge try` and `fairmark challenge starter`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from fairmark.cli.running import print_log, user_errors
from fairmark.core.errors import InputError, plain, some

_LIMITS = "Limits, for all of a run's processes together"


def _limit(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel=_LIMITS)


def try_entry(
    entry: Annotated[
        Path, Argument(metavar="ENTRY", readable=False, help="An image's archive; or a zip or folder with run.")
    ],
    inputs: Annotated[Path, Option("--input", metavar="DIR", readable=False, help="What it gets as /input.")],
    out: Annotated[Path, Option(metavar="DIR", help="For what it writes to /output.")],
    base: Annotated[str, Option(metavar="NAME", help="For a zip: system, fairmark, or an image's archive.")] = "system",
    per_case: Annotated[bool, Option("--per-case", help="Run it once for each case, on that one's files.")] = False,
    cases: Annotated[Path | None, Option(metavar="FILE", help="The same, for the cases of this list.")] = None,
    sandbox: Annotated[str | None, Option(metavar="NAME", help="bubblewrap, podman or docker.")] = None,
    gpus: Annotated[bool, Option("--gpus", help="Give it the GPUs, through Podman or Docker.")] = False,
    max_time: Annotated[str | None, _limit("TIME", "Of a run. Default: 1h.")] = None,
    max_total_time: Annotated[str | None, _limit("TIME", "Of all runs. Default: 1d.")] = None,
    max_memory: Annotated[str | None, _limit("SIZE", "Default: 8GB.")] = None,
    max_processes: Annotated[int, _limit("N", "With their threads.")] = 1024,
    max_output: Annotated[str | None, _limit("SIZE", "Of all runs. Default: 2GB.")] = None,
    max_log: Annotated[str | None, _limit("SIZE", "Default: 1MB.")] = None,
) -> None:
    """Run an entry on this machine as a challenge's site will: confined, and under its limits."""
    from fairmark.challenge.code import home
    from fairmark.challenge.code.running import tally
    from fairmark.formats.amounts import read_duration, read_size, spell_size
    from fairmark.sandbox.backends import NAMES, USUAL
    from fairmark.sandbox.terms import Ending, Limits

    def report(case: str, ending: Ending) -> None:
        print_log(ending.log)
        text = (
            f"{case or 'The run'} {limits.told(ending.status)} ({ending.seconds:.2f} s, {spell_size(ending.memory)})."
        )
        typer.echo(plain(text), err=True)

    with user_errors():
        given = _amounts(read_duration, "90s or 2h", time=max_time, total_time=max_total_time)
        given |= _amounts(read_size, "500MB or 8GB", memory=max_memory, output=max_output, log=max_log)
        if max_processes < 1:
            raise InputError(f"--max-processes cannot be {max_processes}.", "Give 1 or more.")
        if sandbox not in (None, *NAMES):
            raise InputError(f"--sandbox cannot be '{sandbox}'.", f"Choose among {some(NAMES)}.")
        limits, listed = (
            Limits(processes=max_processes, **given),
            home.cases_of(inputs, cases) if per_case or cases else None,
        )
        chosen = [sandbox] if sandbox else USUAL
        endings = home.try_entry(
            entry, inputs, out, base=base, cases=listed, limits=limits, sandboxes=chosen, gpus=gpus, report=report
        )
    statuses = [ending.status for ending in endings.values()]
    lines = [*(tally(statuses, limits) if statuses[1:] else ()), f"What a site would score is in {out}."]
    typer.echo(plain(" ".join(lines)), err=True)
    raise typer.Exit(0 if set(statuses) == {"ok"} else 3 if "ok" in statuses else 2)


def _amounts(read: Callable[[str], float | None], examples: str, **texts: str | None) -> dict[str, Any]:
    for name, text in texts.items():
        if text is not None and not read(text):
            raise InputError(f"--max-{name.replace('_', '-')} cannot be '{text}'.", f"Give its unit, as in {examples}.")
    return {name: read(text) for name, text in texts.items() if text}


def starter(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")],
    images: Annotated[Path, Option(metavar="DIR", help="The training scans, which become its atlases.")],
    labels: Annotated[Path, Option(metavar="DIR", help="Their labels.")],
) -> None:
    """Write an entry to start from: the multi-atlas baseline, for a segmentation challenge that takes code."""
    from fairmark.challenge.code.starter import write_starter

    with user_errors():
        write_starter(folder, images, labels)
    step = f"fairmark challenge try {folder} --base fairmark --input SCANS --out OUTPUT"
    typer.echo(plain(f"Wrote {folder}. Put your own method in {folder / 'run'}, and try it with: {step}"), err=True)
