"""Panoptic quality and its two parts against panoptica: `python -m benchmarks.panoptic PYTHON`.

PYTHON has the packages of `official-brats.txt`. The objects are components in one half of the cases, and the labels of
instance maps in the other. It exits with 1 if a value differs.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import ndimage

from benchmarks.tables import Row, all_met, marked, table

CASES = 100  # of each rank and kind


def random_cases() -> Iterator[tuple[int, str, Any, Any]]:
    random = np.random.default_rng(0)
    for rank, kind in ((rank, kind) for rank in (2, 3) for kind in ("components", "labels") for _ in range(CASES)):
        shape = random.integers(12, 60 if rank == 2 else 24, rank)
        field, error = (ndimage.gaussian_filter(random.normal(size=shape), 1.5) for _ in range(2))
        masks = [each > np.quantile(each, 0.85) for each in (field, field + random.uniform(0.1, 0.6) * error)]
        if kind == "labels":  # cells that touch, with unrelated numbers on the two sides
            seeds, points = random.uniform(0, shape, (12, rank)), np.indices(shape).T[..., None, :]
            nearest = (((points - seeds - random.normal(0, 1, seeds.shape)) ** 2).sum(-1).argmin(-1).T for _ in masks)
            masks = [mask * (1 + random.permutation(40))[cells] for mask, cells in zip(masks, nearest, strict=True)]
        yield rank, kind, *(mask.astype(np.uint8) for mask in masks)


def peer_values() -> list[list[float]]:
    import panoptica

    values = []
    for _, kind, truth, prediction in random_cases():
        evaluator = panoptica.Panoptica_Evaluator(
            panoptica.InputType.SEMANTIC if kind == "components" else panoptica.InputType.UNMATCHED_INSTANCE,
            instance_approximator=panoptica.ConnectedComponentsInstanceApproximator(),
            instance_matcher=panoptica.NaiveThresholdMatching(),
            instance_metrics=[panoptica.Metric.IOU],
        )
        result = evaluator.evaluate(prediction, truth, verbose=False)["ungrouped"]
        values.append([float(value) for value in (result.pq, result.sq, result.rq)])
    return values


@table("Metrics", "Cases", "Largest difference")
def agreement(python: str) -> Iterator[Row]:
    """The other tool is panoptica 2.1.7. The cases are random, in 2D and 3D. In half of them the objects are connected
    components, and in the other half they are the labels of instance maps. The values must agree within 1e-9. `make
    benchmark` leaves this out, since panoptica needs an environment of its own.
    """
    import fairmark

    peer = [python, "-E", "-s", "-m", "benchmarks.panoptic", "--as-peer"]
    theirs = json.loads(subprocess.check_output(peer).splitlines()[-1])
    differences = []
    for (rank, kind, truth, prediction), expected in zip(random_cases(), theirs, strict=True):
        # panoptica joins pixels by their sides alone, and voxels also by their corners.
        metrics = [f"{name}(connectivity={6 if rank == 2 else 26})" for name in ("pq", "sq", "rq")]
        ours = fairmark.score_segmentation(truth, prediction, metrics=metrics, instances=kind, spacing=(1,) * rank)
        differences.append(np.abs(ours.values.ravel() - expected))
    largest = np.max(differences)
    yield "`pq`, `sq` and `rq`", len(differences), marked(f"{largest:.0e}", largest < 1e-9)


if __name__ == "__main__":
    if sys.argv[1] == "--as-peer":
        print(f"\n{json.dumps(peer_values())}")
    else:
        sys.exit(not all_met(agreement(sys.argv[1])))
