"""How often the CPM's 95% interval holds the truth, with DeepLung's 888 scans of LUNA16 as the population."""

import argparse
from pathlib import Path

import numpy as np

import fairmark
from benchmarks.detection import FILES
from fairmark.ranking.intervals import quantiles, widen
from fairmark.ranking.rules import ALPHA, Rules
from fairmark.tasks.detection.metrics import CATALOGUE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--luna16", type=Path, default=Path("../shared/data/luna16"), help="the folder of its files")
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    truth, marks, ignore, cases = (options.luna16 / name for name in FILES)
    scores = fairmark.score_detection(truth, marks, metrics="cpm", rules="luna16", ignore=ignore, cases=cases)
    cpm, real, random, resamples = CATALOGUE.read("cpm"), scores.value("cpm"), np.random.default_rng(0), 1000
    for size in (30, 100, 300, 888):
        held = 0
        for _ in range(options.trials):
            sample = random.integers(len(scores.cases), size=size)
            drawn = np.vstack([sample, random.choice(sample, (resamples, size))])
            weights = np.array([np.bincount(row, minlength=len(scores.cases)) for row in drawn], float)
            values = cpm.definition.combine(scores, "deeplung", cpm, weights)["all"]
            wide = widen(values[:1], values[None, 1:], np.array([size]), Rules())
            low, high = quantiles(wide, ALPHA / 2, 1 - ALPHA / 2)[:, 0]
            held += low <= real <= high
        print(f"{size} scans: {held / options.trials:.1%}", flush=True)


if __name__ == "__main__":
    main()
