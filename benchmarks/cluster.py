"""What a cluster adds to scoring on the same two cores, and what going on from a journal saves."""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from distributed import LocalCluster

from benchmarks.measure import race, use_two_cores
from benchmarks.segmentation import linked, ours

AS_THE_MANUAL = {"MALLOC_TRIM_THRESHOLD_": "64000000", "MALLOC_MMAP_THRESHOLD_": "32000000"}


def two_workers(**variables: str) -> LocalCluster:
    """Dask leaves its workers' variables in this process, where they would slow the runs without a cluster."""
    with patch.dict(os.environ, variables):
        return LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kits", type=Path, default=Path("../shared/data/kits"), help="holds truth/ and nnunet/")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not options.kits.is_dir():
        sys.exit(f"{options.kits} is not there. Name the KiTS cases with --kits.")
    use_two_cores()
    with tempfile.TemporaryDirectory() as scratch, two_workers(**AS_THE_MANUAL) as cluster, two_workers() as plain:
        score = [*ours(*linked(options.kits, Path(scratch), "*", 10)), "--format", "csv"]
        saved = [*score, "--out", Path(scratch, "out")]
        commands = {
            "two threads": score,
            "--scheduler, two workers": [*score, "--scheduler", cluster.scheduler_address],
            "the same, with Dask's defaults": [*score, "--scheduler", plain.scheduler_address],
            "--out --fresh": [*saved, "--fresh"],
            "--out again": saved,
        }
        runs = race(commands, options.rounds)
    if len({result.output for result in runs.values()}) > 1:
        sys.exit("The scores differ.")
    print("| 170 KiTS cases | seconds | ratio |\n|---|--:|--:|")
    for name, result in runs.items():
        print(f"| {name} | {result.seconds:.1f} | {result.seconds / runs['two threads'].seconds:.2f} |")


if __name__ == "__main__":
    main()
