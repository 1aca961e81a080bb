"""clDice, Betti errors, boundary IoU, the added path length, F-beta and relative volume against other tools.

    python -m benchmarks.shape_metrics PEERS_PYTHON [DATA]

PEERS_PYTHON is the Python of an environment with MetricsReloaded, platipy, scikit-image and nibabel. DATA is the folder
of validation data, whose real masks are then compared too. It exits with 1 if a value differs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from scipy import ndimage

from benchmarks.tables import Row, all_met, marked, table

RANDOM_CASES = 100  # in 2D, and as many in 3D
# Pixels are 1 mm wide. platipy's reach of 1 or 2 pixels takes in all that lies within 1.5 or 2.5.
SAME = {
    ("`cldice`", "MetricsReloaded"): ["cldice"],
    ("`fbeta@0.5`, `fbeta@2`", "MetricsReloaded, which has single precision"): ["fbeta@0.5", "fbeta@2"],
    ("`relative_volume_difference`", "MetricsReloaded"): ["relative_volume_difference"],
    ("`boundary_iou`, 1, 2 and 3.5 voxels wide", "MetricsReloaded"): [
        f"boundary_iou(width_unit=voxel)@{width}" for width in (1, 2, 3.5)
    ],
    ("Betti errors, with both connectivities", "SciPy's labelling and scikit-image's Euler number"): [
        f"betti{rank}_error(connectivity={joined})" for joined in (6, 26) for rank in range(3)
    ],
    ("`apl@0`, `apl@1.5`, `apl@2.5`", "platipy at 0, 1 and 2 mm"): ["apl@0", "apl@1.5", "apl@2.5"],
}
OTHER_CONVENTION = ("apl@1", "apl@3")
PLATIPY_THRESHOLDS = {"apl@0": 0, "apl@1.5": 1, "apl@2.5": 2, "apl@1": 1, "apl@3": 3}

Masks = Iterator[tuple[str, Any, Any]]


def random_masks() -> Masks:
    """Noise, blobs and thin shells, which often touch the image's edge."""
    random = np.random.default_rng(0)
    for rank in (2, 3):
        for _ in range(RANDOM_CASES):
            shape, blur = random.integers(8, 64 if rank == 2 else 28, rank), random.choice([0, 1, 2, 3])
            field, error = (ndimage.gaussian_filter(random.normal(size=shape), blur) for _ in range(2))
            fields, share = [field, field + random.uniform(0.1, 1) * error], random.uniform(0.3, 0.9)
            if random.random() < 0.3:
                fields = [-np.abs(each - np.median(each)) for each in fields]
            truth, submission = (each > np.quantile(each, share) for each in fields)
            yield f"random {rank}D", truth, submission


def real_masks(data: Path) -> Masks:
    """Each structure that both sides have, in a box with a margin, and the box's middle slice."""
    brats = (sorted((data / "brats" / side).iterdir()) for side in ("truth", "predictions"))
    for paths in [*zip(*brats, strict=True), (data / "flare/truth.nii.gz", data / "flare/prediction.nii.gz")]:
        maps = [np.asanyarray(nibabel.load(path).dataobj) for path in paths]
        for label in np.intersect1d(*maps)[1:]:
            (box,) = ndimage.find_objects(((maps[0] == label) | (maps[1] == label)).astype(np.uint8))
            truth, submission = (np.pad(each[box] == label, 2) for each in maps)
            yield "real 3D", truth, submission
            middle = np.s_[:, :, truth.shape[2] // 2]
            if truth[middle].any() and submission[middle].any():
                yield "real 2D", truth[middle], submission[middle]


def betti_numbers(mask: Any, joined: int) -> list[int]:
    from skimage.measure import euler_number

    mask = np.pad(mask, 1)
    ours, dual = (mask.ndim, 1) if joined == 26 else (1, mask.ndim)
    components = ndimage.label(mask, ndimage.generate_binary_structure(mask.ndim, ours))[1]
    enclosed = ndimage.label(~mask, ndimage.generate_binary_structure(mask.ndim, dual))[1] - 1
    if mask.ndim == 2:
        return [components, enclosed, 0]
    return [components, components + enclosed - int(euler_number(mask, ours)), enclosed]


def peer_values(paths: list[Path]) -> dict[str, float]:
    import SimpleITK
    from MetricsReloaded.metrics.pairwise_measures import BinaryPairwiseMeasures
    from platipy.imaging.label.comparison import compute_metric_total_apl

    truth, submission = (nibabel.load(path).get_fdata().squeeze() for path in paths)
    values = {"cldice": BinaryPairwiseMeasures(submission, truth).centreline_dsc()}
    values["relative_volume_difference"] = BinaryPairwiseMeasures(submission, truth).absolute_volume_difference_ratio()
    for beta in (0.5, 2):
        values[f"fbeta@{beta}"] = BinaryPairwiseMeasures(submission, truth, dict_args={"beta": beta}).fbeta()
    for width in (1, 2, 3.5):
        measures = BinaryPairwiseMeasures(submission, truth, dict_args={"boundary_dist": width})
        values[f"boundary_iou(width_unit=voxel)@{width}"] = measures.boundary_iou()
    for joined in (6, 26):
        errors = np.subtract(betti_numbers(truth > 0, joined), betti_numbers(submission > 0, joined))
        values |= {f"betti{rank}_error(connectivity={joined})": abs(errors[rank]) for rank in range(3)}
    # platipy draws no outline along the image's edge, so it gets a margin.
    images = [SimpleITK.ConstantPad(SimpleITK.ReadImage(path), (1, 1, 0), (1, 1, 0)) for path in paths]
    values |= {name: compute_metric_total_apl(*images, threshold) for name, threshold in PLATIPY_THRESHOLDS.items()}
    return {name: float(value) for name, value in values.items()}


@table("Metric", "Other tool", "Largest difference", "Pairs without a value in that tool")
def agreement(values: dict[str, Any]) -> Iterator[Row]:
    """The masks are 200 random pairs, and 42 real pairs from BraTS and TotalSegmentator, in 2D and 3D. Pixels are 1 mm
    wide. MetricsReloaded is at its commit cb38dfc. platipy gets the masks with a margin, as it draws no outline along
    the image's edge. The values must agree within 1e-7. `make benchmark` leaves this out, since the other tools need an
    environment of their own.
    """
    for titles, metrics in SAME.items():
        ours, peer = np.stack([values[metric] for metric in metrics], axis=1)
        largest = np.abs(ours - peer)[~np.isnan(peer)].max()
        yield *titles, marked(f"{largest:.1g}", largest < 1e-7), np.isnan(peer).any(axis=0).sum() or ""


@table("Stated tolerance", "Masks", "Median of fairmark's length over platipy's")
def conventions(values: dict[str, Any], groups: Any) -> Iterator[Row]:
    """platipy's tolerance reaches further than it states, so at the same stated tolerance the added path lengths
    differ.
    """
    for metric in OTHER_CONVENTION:
        ours, peer = values[metric]
        for group in dict.fromkeys(groups):
            if (chosen := (groups == group) & (peer > 0)).any():
                yield f"{metric.partition('@')[2]} mm", group, f"{np.median(ours[chosen] / peer[chosen]):.2f}"


def compare(python: str, data: Path | None, folder: Path) -> bool:
    import fairmark

    warnings.simplefilter("ignore", fairmark.InputWarning)  # that one slice is scored in 2D

    groups = {}
    for side in ("truth", "submission"):
        (folder / side).mkdir()
    for number, (group, *masks) in enumerate([*random_masks(), *(real_masks(data) if data else ())]):
        groups[case := f"case{number:03}"] = group
        for side, mask in zip(("truth", "submission"), masks, strict=True):
            image = nibabel.Nifti1Image(np.atleast_3d(mask).astype(np.uint8), np.diag([1.0, 1.0, 2.5, 1.0]))
            image.to_filename(folder / side / f"{case}.nii")
    metrics = [*(metric for own in SAME.values() for metric in own), *OTHER_CONVENTION]
    scores = fairmark.score_segmentation(folder / "truth", folder / "submission", metrics=metrics)
    peer = [python, "-E", "-s", "-m", "benchmarks.shape_metrics", "--as-peer", folder]
    theirs = json.loads(subprocess.check_output(peer))
    values = {
        metric: np.array([ours, [theirs[case][metric] for case in scores.cases]])
        for metric, ours in zip(metrics, scores.values[0, :, 0].T, strict=True)
    }
    return all_met(agreement(values) + conventions(values, np.array([groups[case] for case in scores.cases])))


def main() -> None:
    if sys.argv[1:2] == ["--as-peer"]:
        warnings.simplefilter("ignore")
        folder, output = Path(sys.argv[2]), sys.stdout
        sys.stdout = sys.stderr  # the peers print as they go
        cases = sorted((folder / "truth").iterdir())
        json.dump({path.stem: peer_values([path, folder / "submission" / path.name]) for path in cases}, output)
        return
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python")
    parser.add_argument("data", type=Path, nargs="?")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not compare(arguments.python, arguments.data, Path(scratch)))


if __name__ == "__main__":
    main()
