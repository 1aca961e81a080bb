"""What the sandbox adds to a case, against Python's own start-up."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import use_two_cores
from benchmarks.tables import Row, table
from fairmark.challenge.code.running import run_all
from fairmark.sandbox.backends import USUAL, working_backend
from fairmark.sandbox.base import RunLimits, Runner
from fairmark.sandbox.programs import unpack

CASES = [f"case{number}" for number in range(20)]
ROUNDS = 9
RUN = '#!/bin/sh\necho done > "$OUTPUT/result"\n'


def confined(run: Runner, work: Path) -> None:
    """All that a worker does for a case: lay out its input, run, watch, and collect."""
    endings = run_all(run, work / "input", CASES, work / "out", RunLimits(), lambda: None)
    assert {ending.status for _, ending in endings} == {"ok"}
    shutil.rmtree(work / "out")


def plain(*command: object, **variables: str) -> None:
    for _ in CASES:
        subprocess.run(list(map(str, command)), env=variables, check=True)


def medians(works: dict[str, Callable[[], None]]) -> dict[str, float]:
    """Milliseconds a case. The works take turns."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(ROUNDS):
        for name, work in works.items():
            started = time.perf_counter()
            work()
            times[name].append(1000 * (time.perf_counter() - started) / len(CASES))
    return {name: statistics.median(own) for name, own in times.items()}


def measured(backend: str, base: str, work: Path) -> dict[str, float]:
    for folder in ("entry", "input", "program"):
        (work / folder).mkdir()
    for case in CASES:
        (work / "input" / f"{case}.txt").write_text(case)
    (work / "entry/run").write_text(RUN)
    program = unpack(work / "entry", base, work / "program", 10**9)
    with working_backend([backend]).prepared(program, lambda: None) as run:
        return medians(
            {
                "confined": partial(confined, run, work),
                "plain": partial(plain, "/bin/sh", work / "entry/run", OUTPUT=str(work)),
                "python": partial(plain, sys.executable, "-c", "pass"),
                "bare": partial(plain, sys.executable, "-S", "-c", "pass"),
            }
        )


@table("Back end", "Base", "Adds to a case", "Python's start-up", "Times that start-up", "Times that of `python -S`")
def overhead() -> Iterator[Row]:
    """A one-line program runs on 20 cases as it would under a worker, which lays out each input, runs the program,
    watches it and collects its output. The time of the same program without a sandbox is subtracted. Times are medians
    of 9 rounds, and the yardstick is `python -c pass`. Podman makes a new container for each case, so that no case can
    leave anything for the next.
    """
    for backend, base in ((backend, base) for backend in USUAL for base in ("system", "fairmark")):
        with tempfile.TemporaryDirectory() as folder:
            times = measured(backend, base, Path(folder))
        added, start = times["confined"] - times["plain"], times["python"]
        ratios = f"{added / start:.1f}", f"{added / times['bare']:.1f}"
        yield backend, f"`{base}`", f"{added:.0f} ms", f"{start:.0f} ms", *ratios


if __name__ == "__main__":
    use_two_cores()
    overhead()
