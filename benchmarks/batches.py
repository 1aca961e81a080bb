"""Real label maps and predictions, as the batches of a validation loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.uint8]
Case = tuple[Labels, Labels, list[float]]  # the truth, the prediction and the spacing


@dataclass(frozen=True)
class Batch:
    truth: Labels  # [case, *image]
    prediction: Labels
    spacing: list[list[float]]


def load(truth: Path, prediction: Path) -> Case:
    images = nibabel.load(truth), nibabel.load(prediction)
    ours, theirs = (np.ascontiguousarray(image.dataobj, np.uint8) for image in images)
    return ours, theirs, nibabel.affines.voxel_sizes(images[0].affine).tolist()


def batched(cases: Sequence[Case], size: int) -> list[Batch]:
    groups = (zip(*cases[first : first + size], strict=True) for first in range(0, len(cases), size))
    return [Batch(np.stack(truths), np.stack(given), list(steps)) for truths, given, steps in groups]


def window(labels: Labels, centre: Sequence[float], shape: Sequence[int]) -> Labels:
    """Padded with background where it reaches past the image."""
    firsts = [int(middle) - side // 2 for middle, side in zip(centre, shape, strict=True)]
    part = labels[tuple(slice(max(first, 0), first + side) for first, side in zip(firsts, shape, strict=True))]
    before = [max(-first, 0) for first in firsts]
    return np.pad(part, [(gap, side - gap - size) for gap, side, size in zip(before, shape, part.shape, strict=True)])


def _kits(data: Path, number: int) -> Iterator[Case]:
    """Without the two scans of over 600 slices, whose channels would take 5 GB each."""
    files = [file for file in sorted((data / "kits/truth").iterdir()) if nibabel.load(file).shape[0] < 600]
    return (load(file, data / "kits/nnunet" / file.name) for file in files[:number])


def _in_tumour(truth: Labels) -> list[int]:
    voxels = np.flatnonzero(truth == 2)
    return list(np.unravel_index(voxels[len(voxels) // 2], truth.shape))


def scans(data: Path) -> list[Batch]:
    return batched(list(_kits(data, 3)), 1)


def crops(data: Path) -> list[Batch]:
    cases = [
        (*(window(side, _in_tumour(truth), (64, 160, 160)) for side in (truth, given)), steps)
        for truth, given, steps in _kits(data, 8)
    ]
    return batched(cases, 2)


def slices(data: Path) -> list[Batch]:
    cases = [
        (truth[z], given[z], steps[1:])
        for truth, given, steps in _kits(data, 8)
        for z in np.flatnonzero((truth == 2).any(axis=(1, 2)))[:8]
    ]
    return batched(cases, 16)


def organs(data: Path) -> list[Batch]:
    """The labels that the two have are numbered from 1, so that no channel is empty."""
    truth, given, steps = load(data / "totalseg/example_seg.nii.gz", data / "totalseg/example_seg_fast.nii.gz")
    labels = np.union1d(truth, given)
    return batched([(*(labels.searchsorted(side).astype(np.uint8) for side in (truth, given)), steps)], 1)


def hippocampus(data: Path) -> list[Batch]:
    """The prediction is the majority vote of the training cases."""

    def centred(folder: str) -> list[Labels]:
        maps = (load(file, file)[0] for file in sorted((data / "hippocampus" / folder / "labels").iterdir()))
        return [window(labels, np.divide(labels.shape, 2), (48, 64, 48)) for labels in maps]

    training = np.array(centred("train"))
    vote = np.argmax([(training == label).sum(axis=0) for label in range(3)], axis=0).astype(np.uint8)
    return batched([(truth, vote, [1.0, 1.0, 1.0]) for truth in centred("test")], 4)


WORKLOADS: dict[str, tuple[str, Callable[[Path], list[Batch]]]] = {
    "scans": ("3 whole KiTS scans, one at a time", scans),
    "crops": ("8 KiTS crops of 64 x 160 x 160, in batches of 2", crops),
    "slices": ("KiTS slices of 512 x 512, in batches of 16", slices),
    "organs": ("One CT of 122 x 101 x 30, with 41 structures", organs),
    "hippocampus": ("20 hippocampus crops of 48 x 64 x 48, in batches of 4", hippocampus),
}
