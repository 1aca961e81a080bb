"""Scoring 7 million lines, against pytrec_eval, ir_measures and ranx."""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Run, race, run, use_two_cores
from benchmarks.tables import Row, all_met, marked, table

WORKLOADS = {
    "8-character ids": (8, "sorted"),
    "25-character ids": (25, "sorted"),
    "8-character ids, lines in random order": (8, "shuffled"),
}
PEERS = ("pytrec_eval", "ir_measures", "ranx")
FAIRMARK = (sys.executable, "-m", "fairmark")


def mean_average_precision(output: str) -> float:
    return float(re.search(r"\b0\.\d+", output)[0])


def compare(files: list[Path], python: Path, rounds: int) -> dict[str, Run]:
    peers = {peer: [python, Path(__file__).with_name("retrieval_peers.py"), peer, *files] for peer in PEERS}
    slow = peers.pop("ranx")  # it takes minutes, and so gets one round
    runs = race({"fairmark": [*FAIRMARK, "score", "retrieval", *files], **peers}, rounds) | {"ranx": run(slow)}
    ours = mean_average_precision(runs["fairmark"].output)
    for peer in PEERS:
        if abs(mean_average_precision(runs[peer].output) - ours) > (
            1e-3 if peer == "ranx" else 1e-4
        ):  # its ties differ
            sys.exit(f"{peer} gives the MAP {runs[peer].output}, and fairmark {ours}.")
    return runs


@table("Run", "fairmark", *PEERS, "Times faster than pytrec_eval")
def against_peers(files: list[Path], python: Path, rounds: int) -> Iterator[Row]:
    """The run has 7,000 topics with 1,000 documents each, which is 236 MB with short ids. Each topic has 100
    judgements. Each time is that of a whole process, from the files to the default metrics, and is the median of 3
    rounds. ranx gets one round, after it has compiled its code. The target for a sorted run with short ids is 5 times
    faster than pytrec_eval, within 600 MB.

    The other tools are pytrec_eval 0.5.11, ir_measures 0.4.3 and ranx 0.3.21, each with its own parsers. The last two
    have no `gm_map`. The benchmark fails unless each tool's MAP is within 0.0001 of fairmark's. ranx breaks ties
    differently, so it is allowed 0.001.
    """
    for number, (title, workload) in enumerate(WORKLOADS.items()):
        run([sys.executable, "-m", "benchmarks.runs", files[0].parent, *workload])
        runs = compare(files, python, rounds)
        ratio = runs["pytrec_eval"].seconds / runs["fairmark"].seconds
        is_met = number > 0 or (ratio >= 5 and runs["fairmark"].megabytes <= 600)
        yield title, *runs.values(), marked(f"{ratio:.1f}", is_met)


@table("Sorted runs with 8-character ids, in one call", "Time and memory")
def several_runs(qrels: Path, lines: Path, rounds: int) -> Iterator[Row]:
    """fairmark keeps only the scores of a run, which take about 3 MB here, so more runs need little more memory. Python
    and Polars take about half a second to start, so on a small file trec_eval itself is faster.
    """
    run([sys.executable, "-m", "benchmarks.runs", lines.parent, *WORKLOADS["8-character ids"]])
    score = [*FAIRMARK, "score", "retrieval", qrels]
    commands = {str(n): [*score, *(f"run{i}={lines}" for i in range(n))] for n in (1, 3, 10)}
    yield from race(commands | {"1, with `trec-eval`": [*FAIRMARK, "trec-eval", qrels, lines]}, rounds).items()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers/bin/python"), help="the Python that has them")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    use_two_cores()
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in ("qrels.txt", "run.txt")]
        small = [Path(scratch, name) for name in ("small.qrels", "small.run")]
        for path, lines in zip(small, ("1 0 a 1\n", "1 Q0 a 1 1 t\n"), strict=True):
            path.write_text(lines)
        run([options.peers, Path(__file__).with_name("retrieval_peers.py"), "ranx", *small])  # it compiles once
        rows = against_peers(files, options.peers, options.rounds) + several_runs(*files, options.rounds)
    sys.exit(not all_met(rows))


if __name__ == "__main__":
    main()
