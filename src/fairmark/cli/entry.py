"""`fairmark challenge try` and `starter`: the commands for entrants who submit code."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from fairmark.cli.help import under
from fairmark.cli.running import print_log, user_errors
from fairmark.core.errors import InputError, plain, some

_sandbox = under("Sandbox")
_limit = under("Limits")


def try_entry(
    entry: Annotated[
        Path,
        Argument(
            metavar="ENTRY",
            readable=False,
            help="A container image's archive, or a zip or folder with a program called `run`.",
        ),
    ],
    inputs: Annotated[
        Path, Option("--input", metavar="DIR", readable=False, help="The folder that the entry sees as /input.")
    ],
    out: Annotated[
        Path,
        Option(
            metavar="DIR", help="The folder for what the entry writes to /output. An earlier try's output is replaced."
        ),
    ],
    base: Annotated[
        str,
        Option(
            metavar="NAME",
            help="What a zip or folder runs on: system (this machine's system programs), fairmark (also its Python "
            "with fairmark), or a container image's archive.",
        ),
    ] = "system",
    per_case: Annotated[
        bool, Option("--per-case", help="Run the entry once for each case, with only that case's files.")
    ] = False,
    cases: Annotated[
        Path | None, Option(metavar="FILE", help="Like --per-case, but for the cases that this file lists.")
    ] = None,
    sandbox: Annotated[
        str | None,
        _sandbox(
            metavar="NAME", help="bubblewrap, podman or docker. Default: the first of bubblewrap and podman that works."
        ),
    ] = None,
    gpus: Annotated[bool, _sandbox("--gpus", help="Give the entry the GPUs. This needs Podman or Docker.")] = False,
    max_time: Annotated[
        str | None, _limit(metavar="TIME", help="The time for one run, such as 90s or 2h. Default: 1h.")
    ] = None,
    max_total_time: Annotated[
        str | None, _limit(metavar="TIME", help="The time for all runs together. Default: 1d.")
    ] = None,
    max_memory: Annotated[
        str | None,
        _limit(
            metavar="SIZE", help="The memory of all of a run's processes, including its files in memory. Default: 8GB."
        ),
    ] = None,
    max_processes: Annotated[int, _limit(metavar="N", help="The number of processes and threads in a run.")] = 1024,
    max_output: Annotated[
        str | None, _limit(metavar="SIZE", help="The size of the output of all runs together. Default: 2GB.")
    ] = None,
    max_log: Annotated[str | None, _limit(metavar="SIZE", help="The size of the log. Default: 1MB.")] = None,
) -> None:
    """Run a code entry on this machine, as a site would.

    The entry runs in a sandbox and under limits. The default limits are those of a site; the page of a phase shows the
    limits that apply there.

    Examples:
        fairmark challenge try entry --base fairmark --input scans --out predictions

    Exit status: 0 if every run succeeded, 2 if none did, 3 if only some did.
    """
    from fairmark.challenge.code import local
    from fairmark.challenge.code.running import tally
    from fairmark.io.amounts import read_duration, read_size, spell_size
    from fairmark.sandbox.backends import NAMES, USUAL
    from fairmark.sandbox.base import RunLimits, RunOutcome

    def report(case: str, ending: RunOutcome) -> None:
        print_log(ending.log)
        usage = f"{ending.seconds:.2f} s, {spell_size(ending.memory)}"
        typer.echo(plain(f"{case or 'The run'} {limits.describe(ending.status)} ({usage})."), err=True)

    with user_errors():
        given = _amounts(read_duration, "90s or 2h", time=max_time, total_time=max_total_time)
        given |= _amounts(read_size, "500MB or 8GB", memory=max_memory, output=max_output, log=max_log)
        if max_processes < 1:
            raise InputError(f"--max-processes cannot be {max_processes}.", "Give 1 or more.")
        if sandbox not in (None, *NAMES):
            raise InputError(f"--sandbox cannot be '{sandbox}'.", f"Choose among {some(NAMES)}.")
        limits = RunLimits(processes=max_processes, **given)
        listed = local.cases_of(inputs, cases) if per_case or cases else None
        chosen = [sandbox] if sandbox else USUAL
        endings = local.try_entry(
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
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder for the entry.")],
    images: Annotated[Path, Option(metavar="DIR", help="The training scans, which become the entry's atlases.")],
    labels: Annotated[Path, Option(metavar="DIR", help="The labels of the training scans.")],
) -> None:
    """Write a working code entry to start from.

    The entry is the multi-atlas baseline, for a segmentation challenge that accepts code.

    Examples:
        cd fairmark-demo/segmentation
        fairmark challenge starter entry --images atlases/images --labels atlases/labels
    """
    from fairmark.challenge.code.starter import write_starter

    with user_errors():
        write_starter(folder, images, labels)
    step = f"fairmark challenge try {folder} --base fairmark --input SCANS --out OUTPUT"
    typer.echo(plain(f"Wrote {folder}. Put your own method in {folder / 'run'}, and try it with: {step}"), err=True)
