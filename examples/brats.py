"""Compare two algorithms on public BraTS cases, under the official BraTS 2023 protocol for brain metastases.

    git clone https://github.com/BraTS/BraTS_evaluation
    python examples/brats.py BraTS_evaluation/example/sample_data

The data is four brain-metastasis cases, labelled by the BraTS organisers and published with their evaluation package
under the Apache 2.0 licence (checked at commit 791134c). The folder must have the ground truth in `ref/` or `truth/`,
with names such as BraTS-MET-00132-000-seg.nii.gz, and the predictions in `pred/` or `predictions/`, with the same case
IDs in their names.

The data has the predictions of only one model. The second algorithm is the same model with a usual post-processing
step: removing small connected components. Four cases are too few to show that either is better, and the verdict says
so.
"""

import argparse
import tempfile
from pathlib import Path

import nibabel
import numpy as np
from scipy import ndimage

import fairmark

PROTOCOL = "brats2023-met"
MIN_VOXELS = 50  # BraTS voxels are 1 mm³


def remove_small_components(source: Path, destination: Path) -> None:
    """Save a copy of a label map without the tumour components that are smaller than MIN_VOXELS."""
    image = nibabel.Nifti1Image.from_filename(source)
    labels = np.asarray(image.dataobj).astype(np.uint8)
    components, _ = ndimage.label(labels > 0, structure=np.ones((3, 3, 3)))
    is_small = np.bincount(components.ravel()) < MIN_VOXELS
    labels[is_small[components]] = 0
    nibabel.save(nibabel.Nifti1Image(labels, image.affine, image.header), destination)  # type: ignore[no-untyped-call]


def compare(truth: Path, predictions: Path) -> fairmark.Scores:
    """Score the predictions as they are, and after post-processing."""
    with tempfile.TemporaryDirectory() as filtered:
        for file in predictions.glob("*.nii.gz"):
            remove_small_components(file, Path(filtered, file.name))
        return fairmark.score_segmentation(truth, {"original": predictions, "filtered": filtered}, like=PROTOCOL)


def print_means(scores: fairmark.Scores) -> None:
    print(f"{'region':8}{'algorithm':10}{'lesion_dice':>12}{'lesion_hd95':>13}")
    for region in ("WT", "TC", "ET"):
        for algorithm in scores.algorithms:
            dice, hd95 = (scores.value(metric, region, algorithm) for metric in ("lesion_dice", "lesion_hd95"))
            print(f"{region:8}{algorithm:10}{dice:12.4f}{hd95:13.3f}")


def subfolder(data: Path, *names: str) -> Path:
    for name in names:
        if (data / name).is_dir():
            return data / name
    raise SystemExit(f"{data} has no folder called {' or '.join(names)}. See --help for the layout.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the ground truth and the predictions")
    data = parser.parse_args().data
    scores = compare(subfolder(data, "ref", "truth"), subfolder(data, "pred", "predictions"))
    print_means(scores)
    print(f"\n{fairmark.rank(scores).verdict}")  # the ranking follows the protocol too


if __name__ == "__main__":
    main()
