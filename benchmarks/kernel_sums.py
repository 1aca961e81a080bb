"""MBRM's kernel sums against SciPy's cdist with logsumexp, on one thread; and its memory as the collection grows."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import statistics
import sys
import time
import tracemalloc
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from benchmarks.measure import run
from benchmarks.tables import Row, table
from fairmark.baselines.annotation import MBRM
from fairmark.baselines.annotation.features import RegionBags
from fairmark.baselines.annotation.kernels import kernel_likelihoods
from fairmark.parallel.executor import Executor

# regions an image, values a region, training images and test images
SHAPES = {"grid": (24, 30, 1500, 30), "eh, thinned": (64, 80, 300, 20), "eh": (569, 80, 20, 4), "ch": (569, 256, 10, 4)}
ROUNDS = 5
BETA = 0.5


def with_scipy(new: np.ndarray, training: np.ndarray) -> np.ndarray:
    """A test image against about 4,000 regions at a time, which is SciPy's quickest."""
    regions, step = training.shape[1], max(1, 4000 // training.shape[1])
    tiles = [training[start : start + step].reshape(-1, training.shape[2]) for start in range(0, len(training), step)]

    def sums(image: np.ndarray, tile: np.ndarray) -> np.ndarray:
        exponents = cdist(image, tile, "sqeuclidean").reshape(len(image), -1, regions) / -BETA
        return (logsumexp(exponents, axis=2) - np.log(regions)).sum(axis=0)

    return np.array([np.concatenate([sums(image, tile) for tile in tiles]) for image in new])


def with_fairmark(new: np.ndarray, training: np.ndarray) -> np.ndarray:
    bags = RegionBags.fitted(list(training), None, 0, "none", None)
    return kernel_likelihoods(bags.like(list(new)), bags, [BETA], Executor())[0]


@table("Regions x values", "SciPy, ns for a kernel", "Times faster in float32", "In float64", "Relative errors")
def speed() -> Iterator[Row]:
    """The yardstick is SciPy's `cdist` with `logsumexp`, on one thread. Times are medians of 5 rounds. The commands
    work in float32. These are exhaustive sums. The annotation study has the times with the race, which is the default.
    """
    for regions, length, known, new in SHAPES.values():
        values = np.random.default_rng(0).normal(0, length**-0.5, (known + new, regions, length))
        ways = [(with_scipy, values), (with_fairmark, values), (with_fairmark, values.astype(np.float32))]
        times, found = np.zeros((ROUNDS, 3)), [None] * 3
        for matrix, way in np.ndindex(times.shape):  # they take turns, so that a busy spell slows them all
            function, own = ways[way]
            started = time.perf_counter()
            found[way] = function(own[:new], own[new:])
            times[matrix, way] = time.perf_counter() - started
        ratios = (f"{statistics.median(times[:, 0] / times[:, way]):.1f}" for way in (2, 1))
        errors = " and ".join(f"{np.abs(found[way] / found[0] - 1).max():.0e}" for way in (2, 1))
        yield (
            f"{regions} x {length}",
            f"{1e9 * np.median(times[:, 0]) / (known * new * regions**2):.0f}",
            *ratios,
            errors,
        )


def annotate(known: int, new: int, regions: int, length: int) -> None:
    """The images share 100 arrays, as the features are the caller's and may lie on disk."""
    arrays = list(np.random.default_rng(0).random((100, regions, length), np.float32))
    training, images = ([arrays[image % 100] for image in range(count)] for count in (known, new))
    tracemalloc.start()
    MBRM(beta=0.1, mu=1e6, exhaustive=True).fit(training, np.arange(known) % 50).predict(images)
    print(tracemalloc.get_traced_memory()[1] / 1e6)


@table("Training images", "Test images", "Regions", "Values", "Features, MB", "MBRM, MB", "Process, MB")
def memory() -> Iterator[Row]:
    """MBRM's memory does not have to hold the features, which may stay on disk. It works on batches of test images with
    up to 45 million values.
    """
    for shape in ((2_000, 500, 24, 30), (200_000, 100, 4, 30), (5_000, 1, 569, 256), (2, 5_000, 569, 256)):
        found = run([sys.executable, "-m", "benchmarks.kernel_sums", *shape])
        features = 4e-6 * (shape[0] + shape[1]) * shape[2] * shape[3]
        yield [f"{figure:,.0f}" for figure in (*shape, features, float(found.output), found.megabytes)]


if __name__ == "__main__":
    if sys.argv[1:]:
        annotate(*map(int, sys.argv[1:]))
    else:
        memory()
        speed()
