"""The demo's challenge, written as an organiser and four entrants would write it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.nifti1 import Nifti1Image
from numpy.typing import NDArray

from fairmark.core.errors import InputError
from fairmark.demo.phantoms import ALGORITHMS, FIELD_OF_VIEW, ORGANS, SPACINGS, Patient

NOTICE = (
    "This demo is synthetic: fairmark made up its patients, their segmentations and its pictures. The scoring is real."
)

_CASES_A_MODALITY = 8
_SEED = 2015


@dataclass(frozen=True)
class Challenge:
    images: Path
    truth: Path
    submissions: list[Path]
    labels: Path
    cases: Path
    result: Path


def make_challenge(folder: Path) -> Challenge:
    """Write it into a folder that is new, empty or an earlier demo."""
    home, marker = folder / "segmentation", folder / "SYNTHETIC.txt"
    challenge = Challenge(
        home / "images",
        home / "truth",
        [home / "submissions" / algorithm.name for algorithm in ALGORITHMS],
        home / "labels.toml",
        home / "cases.csv",
        home / "result",
    )
    with writing_to(folder):
        if folder.exists() and not marker.is_file() and any(folder.iterdir()):
            raise InputError(
                f"{folder} holds files and is not an earlier demo.", "Name a new or empty folder: --out DIR."
            )
        folder.mkdir(parents=True, exist_ok=True)
        marker.write_text(f"{NOTICE}\n")
        _write(challenge)
    return challenge


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}).", "Name another folder: --out DIR.") from None


def _write(challenge: Challenge) -> None:
    for folder in (challenge.images, challenge.truth, *challenge.submissions):
        folder.mkdir(parents=True, exist_ok=True)
    names = "".join(f"{organ.name} = {label}\n" for label, organ in enumerate(ORGANS, 1))
    challenge.labels.write_text(f"[structures]\n{names}")
    cases = {f"{modality.lower()}_{n + 1:02}": modality for modality in SPACINGS for n in range(_CASES_A_MODALITY)}
    challenge.cases.write_text("case,modality\n" + "".join(f"{case},{modality}\n" for case, modality in cases.items()))
    random = np.random.default_rng(_SEED)
    for case, modality in cases.items():
        patient = Patient(modality, random)
        affine = np.diag([*SPACINGS[modality], 1])
        affine[:3, 3] = -FIELD_OF_VIEW / 2
        volumes: dict[Path, NDArray[Any]] = {challenge.images / f"{case}_0000.nii.gz": patient.scan()}
        maps = [patient.truth(), *map(patient.segmented_by, ALGORITHMS)]
        for folder, labels in zip((challenge.truth, *challenge.submissions), maps, strict=True):
            volumes[folder / f"{case}.nii.gz"] = labels
        for path, volume in volumes.items():
            Nifti1Image(volume, affine).to_filename(path)  # type: ignore[no-untyped-call]
