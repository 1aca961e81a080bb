"""LUNA16 with 1,000 resamples, against starting Python and reading its files with Polars."""

import argparse
import csv
import gzip
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Run, race, use_two_cores
from benchmarks.tables import Row, all_met, marked, table

FILES = ("annotations.csv", "deeplung.csv.gz", "annotations_excluded.csv.gz", "seriesuids.csv")
READ = "import sys, polars; [polars.read_csv(path) for path in sys.argv[1:]]"
RESAMPLE = """
import sys, fairmark
rules, truth, marks, ignore, cases = sys.argv[1:]
scores = fairmark.score_detection(truth, marks, rules=rules, ignore=ignore, cases=cases)
print(fairmark.rank(scores, resamples=1000).summary().row(0, named=True), scores.value("cpm"))
"""


def multiply(marks: Path, copy: Path, times: int) -> None:
    """Each mark, and further ones scattered about it with lower scores."""
    draw = random.Random(0)
    with gzip.open(marks, "rt", newline="") as source, gzip.open(copy, "wt", 1, newline="") as target:
        rows, writer = csv.reader(source), csv.writer(target, lineterminator="\n")
        writer.writerow(next(rows))
        for scan, *place, score in rows:
            writer.writerow([scan, *place, score])
            for _ in range(times - 1):
                moved = (f"{draw.gauss(float(axis), 8):.7f}" for axis in place)
                writer.writerow([scan, *moved, f"{float(score) * draw.random():.9f}"])


@table("Work", "Time and memory", "Times the reading")
def speed(runs: dict[str, Run]) -> Iterator[Row]:
    """Whole processes score DeepLung's marks on LUNA16. Times are medians of 5 rounds. The target is that scoring with
    1,000 resamples takes at most 10 times as long as reading the files.
    """
    for name, title in {
        "reading": "Starting Python and reading the four files with Polars",
        "score": "`score detection`",
        "luna16 x 1": "Scoring, and every metric's confidence interval from 1,000 resamples",
        "score --out": "`score detection --out`: 2,000 resamples, the evidence and the report",
    }.items():
        ratio = runs[name].seconds / runs["reading"].seconds
        yield title, runs[name], marked(f"{ratio:.1f}", name != "luna16 x 1" or ratio <= 10)


@table("Scoring and 1,000 resamples", "DeepLung's marks", "10 times as many", "50 times as many")
def growth(runs: dict[str, Run]) -> Iterator[Row]:
    """More marks are scattered around DeepLung's, with lower scores. Ten times the marks may take 12 times as long."""
    for rules in ("luna16", "visceral"):
        one, ten, fifty = (runs[f"{rules} x {times}"] for times in (1, 10, 50))
        yield f"`--rules {rules}`", one, marked(str(ten), ten.seconds <= 12 * one.seconds), fifty


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--luna16", type=Path, default=Path("../shared/data/luna16"), help="the folder of its files")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    use_two_cores()
    truth, marks, ignore, cases = files = [options.luna16 / name for name in FILES]
    with tempfile.TemporaryDirectory() as scratch:
        many = {1: marks} | {times: Path(scratch, f"{times}.csv.gz") for times in (10, 50)}
        for times in (10, 50):
            multiply(marks, many[times], times)
        score = [sys.executable, "-m", "fairmark", "score", "detection", truth, marks, "--rules", "luna16"]
        score += ["--ignore", ignore, "--cases", cases]
        commands = {"reading": [sys.executable, "-c", READ, *files], "score": score}
        commands["score --out"] = [*score, "--out", Path(scratch, "out")]
        for rules in ("luna16", "visceral"):
            for times, path in many.items():
                commands[f"{rules} x {times}"] = [sys.executable, "-c", RESAMPLE, rules, truth, path, ignore, cases]
        runs = race(commands, options.rounds)
    if "0.84196" not in runs["luna16 x 1"].output:
        sys.exit(f"The CPM is not the published one: {runs['luna16 x 1'].output}")
    sys.exit(not all_met(speed(runs) + growth(runs)))


if __name__ == "__main__":
    main()
