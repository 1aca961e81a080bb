"""MPEG-7's descriptors for every block of an image, against OpenCV's Gabor filters over that image, on one thread."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import fairmark
from benchmarks.tables import Row, table

PHOTO = Path(__file__).parents[2] / "shared" / "data" / "mpeg7" / "pizza_0001.png"
ROUNDS = 21


def gabor_filters() -> list[np.ndarray]:
    """5 wavelengths x 6 directions, each as its even and its odd part. Any size from 21 to 41 pixels takes as long."""
    return [
        cv2.getGaborKernel((31, 31), 0.56 * wavelength, np.pi * turn / 6, wavelength, 1, phase, cv2.CV_32F)
        for wavelength in (3, 4, 6, 8, 12)
        for turn in range(6)
        for phase in (0, np.pi / 2)
    ]


@table("Work", "Time", "Share of OpenCV's time", "First round")
def speed() -> Iterator[Row]:
    """`fairmark.describe` works on one image of 512 x 341 pixels, which has 569 blocks, on one thread and with no
    cache. Times are medians of 21 rounds. The yardstick is OpenCV's `filter2D` with 30 complex Gabor filters of 31 x 31
    pixels.

    The first image in a process takes about 0.2 s longer, to load code and to build the tables of `ht`. The time of
    `ht` goes into its matrix products, which are in float64.
    """
    cv2.setNumThreads(1)
    pixels = np.asarray(Image.open(PHOTO).convert("RGB").resize((512, 341)))
    grey, filters = pixels.mean(axis=2, dtype=np.float32), gabor_filters()

    def describe(names: str, *, blocks: bool = False) -> fairmark.Features:
        return fairmark.describe(pixels, names, blocks=blocks, cache=False, jobs=1)

    whole = ("ch", "eh", "ht", "sift", "dense-sift", "grid", "dct")
    runs = {
        "OpenCV's Gabor filters": lambda: [cv2.filter2D(grey, -1, kernel).max() for kernel in filters],
        "`ch`, `eh` and `ht`, every block": lambda: describe("ch,eh,ht", blocks=True),
        **{f"`{name}`, every block": lambda name=name: describe(name, blocks=True) for name in ("ch", "eh", "ht")},
        **{f"`{name}`, the whole image": lambda name=name: describe(name) for name in whole},
    }
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(ROUNDS):  # they take turns, so that a busy spell slows them all
        for name, run in runs.items():
            started = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - started)
    peer = next(iter(times.values()))
    for name, own in times.items():
        ratio = statistics.median(ours / theirs for ours, theirs in zip(own, peer, strict=True))
        yield name, f"{1e3 * statistics.median(own):.0f} ms", f"{ratio:.2f}", f"{1e3 * own[0]:.0f} ms"


if __name__ == "__main__":
    speed()
