"""Seeded synthetic cases that are hard in different ways: `workloads.py NAME FOLDER`. Two cases each."""

import sys
from itertools import product
from pathlib import Path

import nibabel
import numpy as np
from numpy.typing import ArrayLike, NDArray

SHAPE, SPACING = (512, 512, 150), (0.8, 0.8, 2.5)

Labels = NDArray[np.uint8]


def draw(labels: Labels, label: int, centre: ArrayLike, radii: ArrayLike) -> None:
    box = [
        slice(max(int(middle - radius), 0), min(int(middle + radius) + 2, side))
        for middle, radius, side in zip(centre, radii, SHAPE, strict=True)
    ]
    axes = zip(np.ogrid[tuple(box)], centre, radii, strict=True)
    labels[tuple(box)][sum(((axis - middle) / radius) ** 2 for axis, middle, radius in axes) < 1] = label


def structures(truth: Labels, submission: Labels, random: np.random.Generator) -> None:
    """100 ellipsoids, each submitted a little moved and resized."""
    for label, cell in enumerate(product(range(5), range(5), range(4)), 1):
        centre, radii = np.add(cell, 0.5) * SHAPE / (5, 5, 4), random.uniform(0.3, 1, 3) * (45, 45, 16)
        draw(truth, label, centre, radii)
        draw(submission, label, centre + random.normal(0, (1.5, 1.5, 0.5)), radii * random.uniform(0.92, 1.08, 3))


def speckled(truth: Labels, submission: Labels, random: np.random.Generator) -> None:
    """Two organs, with 2% of the submission's voxels given a label at random."""
    for label, centre, radii in ((1, (180, 240, 80), (100, 90, 32)), (2, (380, 300, 60), (35, 35, 22))):
        draw(truth, label, centre, radii)
        draw(submission, label, centre + random.normal(0, 1, 3), radii)
    noisy = random.random(SHAPE, np.float32) < 0.02
    submission[noisy] = random.integers(0, 3, noisy.sum())


def apart(truth: Labels, submission: Labels, random: np.random.Generator) -> None:
    """Two organs, each submitted in the opposite corner of the image."""
    for label, centre, radii in ((1, (110, 100, 36), (100, 90, 32)), (2, (460, 50, 30), (35, 35, 22))):
        draw(truth, label, centre, radii)
        draw(submission, label, np.subtract(SHAPE, centre), radii * random.uniform(0.9, 1.05, 3))


if __name__ == "__main__":
    make, folder = {make.__name__: make for make in (structures, speckled, apart)}[sys.argv[1]], Path(sys.argv[2])
    for case in range(2):
        sides = {side: np.zeros(SHAPE, np.uint8, order="F") for side in ("truth", "submission")}
        make(*sides.values(), np.random.default_rng(case))
        for side, labels in sides.items():
            (folder / side).mkdir(parents=True, exist_ok=True)
            nibabel.Nifti1Image(labels, np.diag([*SPACING, 1])).to_filename(folder / side / f"case_{case}.nii.gz")
