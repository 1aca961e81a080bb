"""`make benchmark`: one case against MONAI and MedPy, memory on many cases, and the start-up."""

import argparse
import csv
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measure import Run, race, run, use_two_cores

HERE = Path(__file__).parent
FAIRMARK = Path(sys.executable).with_name("fairmark")
ONE_CASE = "case_00018.nii.gz"

Verdict = tuple[str, bool]


def ours(truth: Path, submission: Path) -> list[object]:
    return [FAIRMARK, "score", "segmentation", truth, submission]


def against(
    title: str, truth: Path, submission: Path, labels: int, tools: Sequence[str], options: argparse.Namespace
) -> tuple[Run, float]:
    """Print a table, and return fairmark's run and how many times faster it is than the fastest peer."""
    commands = {"fairmark": ours(truth, submission)}
    commands |= {tool: [options.peers, HERE / "peers.py", tool, truth, submission, labels] for tool in tools}
    commands["decompression alone"] = [sys.executable, HERE / "inflate.py", truth, submission]
    runs = race(commands, options.rounds)
    for tool in tools:
        check_dice(ours(truth, submission), tool, runs[tool])
    show(title, runs)
    return runs["fairmark"], min(runs[tool].seconds for tool in tools) / runs["fairmark"].seconds


def check_dice(score: Sequence[object], tool: str, peer: Run) -> None:
    scores = csv.DictReader(run([*score, "--format", "csv"]).output.splitlines())
    dice = {(row["case"], row["target"]): float(row["value"]) for row in scores if row["metric"] == "dice"}
    theirs = {(case, label): float(value) for case, label, value in csv.reader(peer.output.splitlines())}
    if theirs.keys() != dice.keys() or any(abs(theirs[key] - dice[key]) > 1e-5 for key in dice):
        sys.exit(f"{tool} and fairmark did not score the same masks in {score[-1]}.")


def show(title: str, runs: dict[str, Run]) -> None:
    first = next(iter(runs.values()))
    print(f"\n| {title} | seconds | ratio | MB |\n|---|--:|--:|--:|")
    for name, result in runs.items():
        print(
            f"| {name} | {result.seconds:.2f} | {result.seconds / first.seconds:.1f} | {result.megabytes:.0f} |",
            flush=True,
        )


def linked(kits: Path, folder: Path, pattern: str, copies: int) -> tuple[Path, Path]:
    for side in ("truth", "nnunet"):
        (folder / side).mkdir(parents=True)
        for file in (kits / side).glob(pattern):
            for copy in range(copies):
                (folder / side / f"{copy}_{file.name}").symlink_to(file.resolve())
    return folder / "truth", folder / "nnunet"


def one(options: argparse.Namespace, scratch: Path) -> Iterator[Verdict]:
    _, ratio = against("One KiTS case", *linked(options.kits, scratch, ONE_CASE, 1), 2, ("MONAI", "MedPy"), options)
    yield f"One case: {ratio:.1f} times faster than MONAI and MedPy (target 1)", ratio > 1


def scale(options: argparse.Namespace, scratch: Path) -> Iterator[Verdict]:
    commands = {f"{17 * n} cases": ours(*linked(options.kits, scratch / str(n), "*", n)) for n in (1, 10)}
    runs = race(commands, options.rounds)
    show("Ten times the cases", runs)
    few, many = runs.values()
    time, memory = many.seconds / few.seconds, many.megabytes / few.megabytes
    yield f"Ten times the cases: {time:.1f} times as long (target 11)", time <= 11
    yield f"Ten times the cases: {memory:.2f} times the memory (the same, within 1.1)", memory <= 1.1


def start(options: argparse.Namespace, scratch: Path) -> Iterator[Verdict]:
    runs = race({"import typer": [sys.executable, "-c", "import typer"], "fairmark --help": [FAIRMARK, "--help"]}, 21)
    show("Start-up", runs)
    ratio = runs["fairmark --help"].seconds / runs["import typer"].seconds
    yield f"--help: {ratio:.1f} times the import of Typer (target 3)", ratio < 3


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
    verdicts: list[Verdict] = []
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            verdicts += parts[name](options, Path(scratch))
    print("", *(f"{'met   ' if met else 'MISSED'} {text}" for text, met in verdicts), sep="\n")
    sys.exit(0 if all(met for _, met in verdicts) else 1)


if __name__ == "__main__":
    main()
