"""One case against MONAI and MedPy, memory on many cases, and the start-up."""

import argparse
import csv
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measure import Run, race, run, use_two_cores
from benchmarks.tables import Row, all_met, marked, table

HERE = Path(__file__).parent
FAIRMARK = Path(sys.executable).with_name("fairmark")
ONE_CASE = "case_00018.nii.gz"


def ours(truth: Path, submission: Path) -> list[object]:
    return [FAIRMARK, "score", "segmentation", truth, submission]


def check_dice(score: Sequence[object], tool: str, peer: Run) -> None:
    scores = csv.DictReader(run([*score, "--format", "csv"]).output.splitlines())
    dice = {(row["case"], row["target"]): float(row["value"]) for row in scores if row["metric"] == "dice"}
    theirs = {(case, label): float(value) for case, label, value in csv.reader(peer.output.splitlines())}
    if theirs.keys() != dice.keys() or any(abs(theirs[key] - dice[key]) > 1e-5 for key in dice):
        sys.exit(f"{tool} and fairmark did not score the same masks in {score[-1]}.")


def linked(kits: Path, folder: Path, pattern: str, copies: int) -> tuple[Path, Path]:
    for side in ("truth", "nnunet"):
        (folder / side).mkdir(parents=True)
        for file in (kits / side).glob(pattern):
            for copy in range(copies):
                (folder / side / f"{copy}_{file.name}").symlink_to(file.resolve())
    return folder / "truth", folder / "nnunet"


@table("Tool", "Time and memory", "Times fairmark's time")
def one(options: argparse.Namespace, scratch: Path) -> Iterator[Row]:
    """One KiTS case of 121 x 512 x 512 voxels is scored with Dice, HD95, ASSD and NSD at 2 mm. Times are medians of 5
    rounds. The other tools are MONAI 1.6.2 and MedPy 0.5.2, which has no NSD. The target is to be faster than both.
    """
    sides, tools = linked(options.kits, scratch, ONE_CASE, 1), ("MONAI", "MedPy")
    commands = {"fairmark": ours(*sides)} | {
        tool: [options.peers, HERE / "peers.py", tool, *sides, 2] for tool in tools
    }
    runs = race(commands | {"Decompression alone": [sys.executable, HERE / "inflate.py", *sides]}, options.rounds)
    for tool in tools:
        check_dice(ours(*sides), tool, runs[tool])
    for name, own in runs.items():
        ratio = own.seconds / runs["fairmark"].seconds
        yield name, own, marked(f"{ratio:.1f}", name not in tools or ratio > 1)


@table("17 cases", "170 cases", "Ratio of times", "Ratio of memory")
def scale(options: argparse.Namespace, scratch: Path) -> Iterator[Row]:
    """Ten times the KiTS cases may take 11 times as long, and 1.1 times the memory."""
    commands = {f"{17 * n} cases": ours(*linked(options.kits, scratch / str(n), "*", n)) for n in (1, 10)}
    few, many = race(commands, options.rounds).values()
    time, memory = many.seconds / few.seconds, many.megabytes / few.megabytes
    yield few, many, marked(f"{time:.1f}", time <= 11), marked(f"{memory:.2f}", memory <= 1.1)


@table('`python -c "import typer"`', "`fairmark --help`", "Ratio")
def start(options: argparse.Namespace, scratch: Path) -> Iterator[Row]:
    """`fairmark --help` may take 3 times as long as importing Typer. Times are medians of 21 rounds."""
    typer, own = race({"typer": [sys.executable, "-c", "import typer"], "ours": [FAIRMARK, "--help"]}, 21).values()
    ratio = own.seconds / typer.seconds
    yield f"{typer.seconds:.2f} s", f"{own.seconds:.2f} s", marked(f"{ratio:.1f}", ratio < 3)


def main() -> None:
    parts = {part.__name__: part for part in (one, scale, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--kits", type=Path, default=Path("../shared/data/kits"), help="holds truth/ and nnunet/")
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers/bin/python"), help="a Python with peers.txt")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if {"one", "scale"} & set(options.only) and not options.kits.is_dir():
        sys.exit(f"{options.kits} is not there. Name the KiTS cases with --kits, or pass --only start.")
    use_two_cores()
    rows: list[Row] = []
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            rows += parts[name](options, Path(scratch))
    sys.exit(not all_met(rows))


if __name__ == "__main__":
    main()
