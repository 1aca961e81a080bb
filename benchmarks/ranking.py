"""The bootstrap of 20 algorithms, 20 targets and 500 cases against SciPy's, on two cores."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import race, run, use_two_cores
from benchmarks.tables import Row, all_met, marked, table

FAIRMARK = Path(sys.executable).with_name("fairmark")
RESAMPLES = 1000
TOOLS = {
    "fairmark": "`fairmark.rank(...).table()`, which also gives ranks, wins, tau and the consensus",
    "percentile": "`scipy.stats.bootstrap` for each algorithm and target: percentile",
    "BCa": "The same with SciPy's default, BCa",
}
WORKER = [sys.executable, "-m", "benchmarks.ranking", "--work"]


def work(tool: str, file: str | None) -> None:
    """In a process of its own: print the seconds from scores in memory to intervals, and their mean width."""
    import numpy as np
    from scipy import stats

    import fairmark
    from benchmarks.scores import challenge

    scores, rank = challenge(20, 500, 20), fairmark.rank
    if file:
        scores.table().write_csv(file)
        return
    started = time.perf_counter()
    if tool == "fairmark":
        rows = rank(scores, resamples=RESAMPLES).table()
        ends = rows.filter(rows["target"] != "all")["low", "high"].to_numpy()
    else:
        samples = scores.values[..., 0].transpose(0, 2, 1).reshape(-1, len(scores.cases))
        options = {"n_resamples": RESAMPLES, "method": tool}
        ends = [stats.bootstrap((sample,), np.mean, **options).confidence_interval for sample in samples]
    print(time.perf_counter() - started, np.diff(ends).mean())


@table("From scores in memory to confidence intervals", "Time", "Memory", "Times faster than SciPy", "Mean width")
def bootstrap(rounds: int) -> Iterator[Row]:
    """The work is 1,000 resamples of 20 algorithms, 20 targets and 500 cases. Times are medians of 5 rounds. The target
    is 10 times faster than the faster of SciPy's two methods, within 1,000 MB.
    """
    turns = [{tool: run([*WORKER, tool]) for tool in TOOLS} for _ in range(rounds)]
    seconds = {tool: statistics.median(float(turn[tool].output.split()[0]) for turn in turns) for tool in TOOLS}
    ratio = min(seconds["percentile"], seconds["BCa"]) / seconds["fairmark"]
    for tool, title in TOOLS.items():
        megabytes, width = max(turn[tool].megabytes for turn in turns), float(turns[0][tool].output.split()[1])
        faster = marked(f"{ratio:.0f}", ratio >= 10 and megabytes < 1000) if tool == "fairmark" else ""
        yield title, f"{seconds[tool]:.2g} s", f"{megabytes:.0f} MB", faster, f"{width:.4f}"


@table("`fairmark rank`", "Time and memory")
def command(rounds: int) -> Iterator[Row]:
    """The whole command on the same scores should also stay within 1,000 MB."""
    with tempfile.TemporaryDirectory() as folder:
        run([*WORKER, "fairmark", "--table", f"{folder}/scores.csv"])
        rank = [FAIRMARK, "rank", f"{folder}/scores.csv", "--resamples", RESAMPLES]
        calls = {
            "With `--format csv`": [*rank, "--format", "csv"],
            "With the tests": rank,
            "With `--out`": [*rank, "--out", f"{folder}/out"],
        }
        yield from ((name, marked(str(whole), whole.megabytes < 1000)) for name, whole in race(calls, rounds).items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--work", help=argparse.SUPPRESS)
    parser.add_argument("--table", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        work(options.work, options.table)
        return
    use_two_cores()
    sys.exit(not all_met(bootstrap(options.rounds) + command(options.rounds)))


if __name__ == "__main__":
    main()
