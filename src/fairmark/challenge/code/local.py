"""`fairmark challenge try`: an entry on its author's machine, run as a site runs it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from fairmark.challenge.code.inputs import by_case, evident_cases, input_files
from fairmark.challenge.code.running import run_all
from fairmark.challenge.spec import UploadLimits
from fairmark.core.errors import InputError, with_nearest
from fairmark.io.folders import check_folder, publish, write_record
from fairmark.io.listings import read_listing
from fairmark.sandbox.backends import working_backend
from fairmark.sandbox.base import RunLimits, RunOutcome, SandboxError
from fairmark.sandbox.programs import BASES, unpack

FORMAT, FORMAT_VERSION = "fairmark-try", 1
RECORD = ".try.json"  # hidden, so that scoring passes it over


def cases_of(inputs: Path, listed: Path | None) -> list[str]:
    files = input_files(inputs)
    return list(
        by_case(files, list(read_listing(listed, "case").rows) if listed else evident_cases(files, inputs), inputs)
    )


def try_entry(
    entry: Path,
    inputs: Path,
    out: Path,
    *,
    base: str,
    cases: Sequence[str] | None,
    limits: RunLimits,
    sandboxes: Sequence[str],
    gpus: bool,
    report: Callable[[str, RunOutcome], None],
) -> dict[str, RunOutcome]:
    """Write to `out` what a site would score, replacing the output of an earlier try."""
    _check(entry, inputs, out, base)
    endings: dict[str, RunOutcome] = {}

    def fill(staging: Path) -> None:
        with TemporaryDirectory(dir=staging) as name:
            program = unpack(entry, base, scratch := Path(name).absolute(), UploadLimits().unpacked)
            with backend.prepared(program, lambda: None) as run:
                for case, ending in run_all(run, inputs, cases, scratch / "out", limits, lambda: None):
                    report(case, endings.setdefault(case, ending))
            for path in (scratch / "out").iterdir():
                path.rename(staging / path.name)
        runs = [{"case": case, **ending.to_json()} for case, ending in endings.items()]
        write_record(staging / RECORD, FORMAT, FORMAT_VERSION, {"sandbox": backend.name, "runs": runs})

    try:
        backend = working_backend(sandboxes, gpus=gpus)
        publish(out, fill, ["[!.]*", "[!.]*/**/*"])
    except SandboxError as error:
        mend = "An entry never runs without one. Install bubblewrap or Podman, or pass --sandbox docker."
        raise InputError(f"No sandbox works here. {error}", mend) from None
    return endings


def _check(entry: Path, inputs: Path, out: Path, base: str) -> None:
    if not entry.exists():
        raise InputError(f"{entry} does not exist.", "Check the path.")
    if base not in BASES and not Path(base).is_file():
        raise InputError(f"There is no base {with_nearest([base], BASES)}.", "Give a known one, or an image archive.")
    input_files(inputs)
    for given in (entry, inputs):
        if given.resolve().is_relative_to(out.resolve()) or out.resolve().is_relative_to(given.resolve()):
            raise InputError(f"--out {out} overlaps with {given}.", "Give a separate folder.")
    check_folder(out, RECORD, FORMAT, "an earlier try's")
