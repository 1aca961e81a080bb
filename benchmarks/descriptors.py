"""MPEG-7's descriptors for every block of an image, against OpenCV's Gabor filters over that image, on one thread."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import statistics
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import fairmark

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


def main() -> None:
    cv2.setNumThreads(1)
    pixels = np.asarray(Image.open(PHOTO).convert("RGB").resize((512, 341)))
    grey, filters = pixels.mean(axis=2, dtype=np.float32), gabor_filters()

    def describe(names: str, *, blocks: bool = False) -> fairmark.Features:
        return fairmark.describe(pixels, names, blocks=blocks, cache=False, jobs=1)

    runs = {
        "OpenCV, 30 complex Gabor filters": lambda: [cv2.filter2D(grey, -1, kernel).max() for kernel in filters],
        "ch, eh and ht, every block": lambda: describe("ch,eh,ht", blocks=True),
        **{f"{name}, every block": lambda name=name: describe(name, blocks=True) for name in ("ch", "eh", "ht")},
        **{name: lambda name=name: describe(name) for name in ("ch", "eh", "ht", "sift", "dense-sift", "grid", "dct")},
    }
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(ROUNDS):  # they take turns, so that a busy spell slows them all
        for name, run in runs.items():
            started = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - started)
    peer = next(iter(times.values()))
    print(f"512 x 341 pixels, {len(describe('eh', blocks=True).values()[0])} blocks")
    print(f"{'':34}{'first, ms':>10}{'median, ms':>12}{'ratio':>8}")
    for name, own in times.items():
        ratio = statistics.median(ours / theirs for ours, theirs in zip(own, peer, strict=True))
        print(f"{name:34}{1e3 * own[0]:10.0f}{1e3 * statistics.median(own):12.0f}{ratio:8.2f}")


if __name__ == "__main__":
    main()
