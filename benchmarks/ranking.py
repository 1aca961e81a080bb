"""`make benchmark`: the bootstrap of 20 algorithms, 20 targets and 500 cases against SciPy's, on two cores."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import race, run, use_two_cores

FAIRMARK = Path(sys.executable).with_name("fairmark")
RESAMPLES = 1000
TOOLS = ("fairmark", "percentile", "BCa")


def work(tool: str, table: str | None) -> None:
    """In a process of its own: print the seconds from scores in memory to intervals, and their mean width."""
    import numpy as np
    from scipy import stats

    import fairmark
    from benchmarks.scores import challenge

    scores, rank = challenge(20, 500, 20), fairmark.rank
    if table:
        scores.table().write_csv(table)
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
    worker = [sys.executable, "-m", "benchmarks.ranking", "--work"]
    turns = [{tool: run([*worker, tool]) for tool in TOOLS} for _ in range(options.rounds)]
    seconds = {tool: statistics.median(float(turn[tool].output.split()[0]) for turn in turns) for tool in TOOLS}
    megabytes = {tool: max(turn[tool].megabytes for turn in turns) for tool in TOOLS}
    for tool in TOOLS:
        width = float(turns[0][tool].output.split()[1])
        print(f"{tool:12} {seconds[tool]:6.2f} s {megabytes[tool]:5.0f} MB  mean width {width:.4f}")
    with tempfile.TemporaryDirectory() as folder:
        run([*worker, "fairmark", "--table", f"{folder}/scores.csv"])
        rank = [FAIRMARK, "rank", f"{folder}/scores.csv", "--resamples", RESAMPLES]
        calls = {
            "--format csv": [*rank, "--format", "csv"],
            "with tests": rank,
            "--out": [*rank, "--out", f"{folder}/out"],
        }
        runs = race(calls, options.rounds)
    for name, whole in runs.items():
        print(f"fairmark rank, {name:15} {whole.seconds:6.2f} s {whole.megabytes:5.0f} MB")
    ratio = min(seconds[tool] for tool in TOOLS[1:]) / seconds["fairmark"]
    met = ratio >= 10 and max(megabytes["fairmark"], *(whole.megabytes for whole in runs.values())) < 1000
    print(f"{'met' if met else 'MISSED'}: {ratio:.1f} times faster than SciPy (10 wanted), under 1 GB")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
