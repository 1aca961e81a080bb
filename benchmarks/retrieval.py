"""Scoring 7 million lines, against pytrec_eval, ir_measures and ranx."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Run, race, run, use_two_cores

WORKLOADS = {
    "8-character ids": (8, "sorted"),
    "25-character ids": (25, "sorted"),
    "8-character ids, lines in random order": (8, "shuffled"),
}
PEERS = ("pytrec_eval", "ir_measures", "ranx")
FAIRMARK = (sys.executable, "-m", "fairmark")


def cell(measured: Run) -> str:
    return f"{measured.seconds:.3g} s, {measured.megabytes:,.0f} MB"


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


def further(qrels: Path, lines: Path, rounds: int) -> dict[str, Run]:
    score = [*FAIRMARK, "score", "retrieval", qrels]
    commands = {f"runs at once: {n}": [*score, *(f"run{i}={lines}" for i in range(n))] for n in (1, 3, 10)}
    return race(commands | {"trec-eval": [*FAIRMARK, "trec-eval", qrels, lines]}, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers/bin/python"), help="the Python that has them")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    use_two_cores()
    with tempfile.TemporaryDirectory() as scratch:
        files, others = [Path(scratch, name) for name in ("qrels.txt", "run.txt")], {}
        small = [Path(scratch, name) for name in ("small.qrels", "small.run")]
        for path, lines in zip(small, ("1 0 a 1\n", "1 Q0 a 1 1 t\n"), strict=True):
            path.write_text(lines)
        run([options.peers, Path(__file__).with_name("retrieval_peers.py"), "ranx", *small])  # it compiles once
        print(f"| Run | fairmark | {' | '.join(PEERS)} | Times faster than pytrec_eval |")
        for title, workload in WORKLOADS.items():
            run([sys.executable, "-m", "benchmarks.runs", scratch, *workload])
            runs = compare(files, options.peers, options.rounds)
            ratio = runs["pytrec_eval"].seconds / runs["fairmark"].seconds
            print(f"| {title} | {' | '.join(map(cell, runs.values()))} | **{ratio:.1f}** |", flush=True)
            if not others:
                met, others = ratio >= 5 and runs["fairmark"].megabytes <= 600, further(*files, options.rounds)
        for title, measured in others.items():
            print(f"| {title} | {cell(measured)} |")
    print(f"\n{'met   ' if met else 'MISSED'} the first run is scored 5 times faster than by pytrec_eval, in 600 MB")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
