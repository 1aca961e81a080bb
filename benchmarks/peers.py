"""Score two folders with another tool, in two processes: `peers.py TOOL TRUTH SUBMISSION LABELS`.

Prints `case,label,dice` for each label of the truth, after computing those of Dice, HD95, ASSD and NSD at 2 mm
that the tool has. It is told how many labels there are, which fairmark must find out. Runs in .venv-peers.
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any


def masks(truth: Path, submission: Path, labels: list[int]) -> Iterator[tuple[Any, Any, list[float]]]:
    import nibabel
    import numpy as np

    images = nibabel.load(truth), nibabel.load(submission)
    # Transposed into C order, in which these tools run fastest.
    ours, theirs = (np.asanyarray(image.dataobj).T for image in images)
    spacing = [float(step) for step in images[0].header.get_zooms()[::-1]]
    return ((ours == label, theirs == label, spacing) for label in labels)


def surface_distance(truth: Path, submission: Path, labels: list[int]) -> Iterator[float]:
    import surface_distance as tool

    for ours, theirs, spacing in masks(truth, submission, labels):
        distances = tool.compute_surface_distances(ours, theirs, spacing)
        tool.compute_robust_hausdorff(distances, 95)
        tool.compute_average_surface_distance(distances)
        tool.compute_surface_dice_at_tolerance(distances, 2)
        yield tool.compute_dice_coefficient(ours, theirs)


def mikan_rs(truth: Path, submission: Path, labels: list[int]) -> Iterator[float]:
    import mikan
    from SimpleITK import ReadImage, sitkUInt8

    evaluator = mikan.Evaluator(ReadImage(truth, sitkUInt8), ReadImage(submission, sitkUInt8))
    scores = evaluator.labels(labels).metrics(["dice", "hd95", "assd"])
    return (scores[str(label)]["dice"] for label in labels)


def medpy(truth: Path, submission: Path, labels: list[int]) -> Iterator[float]:
    from medpy.metric import binary

    for ours, theirs, spacing in masks(truth, submission, labels):
        binary.hd95(theirs, ours, spacing)
        binary.assd(theirs, ours, spacing)
        yield binary.dc(theirs, ours)


def monai(truth: Path, submission: Path, labels: list[int]) -> Iterator[float]:
    import torch
    from monai import metrics

    for ours, theirs, spacing in masks(truth, submission, labels):
        pair = torch.from_numpy(theirs)[None, None], torch.from_numpy(ours)[None, None]
        options = {"include_background": True, "spacing": spacing}
        metrics.compute_hausdorff_distance(*pair, percentile=95, **options)
        metrics.compute_average_surface_distance(*pair, symmetric=True, **options)
        metrics.compute_surface_dice(*pair, [2], **options)
        yield metrics.compute_dice(*pair).item()


TOOLS = {"surface-distance": surface_distance, "mikan-rs": mikan_rs, "MedPy": medpy, "MONAI": monai}


def score(tool: str, submission: Path, labels: list[int], truth: Path) -> str:
    values = zip(labels, TOOLS[tool](truth, submission / truth.name, labels), strict=True)
    return "\n".join(f"{truth.name.removesuffix('.nii.gz')},{label},{value}" for label, value in values)


if __name__ == "__main__":
    tool, truth, submission, most = sys.argv[1:]
    files = sorted(Path(truth).iterdir(), key=lambda file: -file.stat().st_size)
    with ProcessPoolExecutor(min(2, len(files))) as pool:
        print("\n".join(pool.map(partial(score, tool, Path(submission), list(range(1, int(most) + 1))), files)))
