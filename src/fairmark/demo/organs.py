"""The demo's segmentation challenge, written as an organiser and four entrants would write it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from fairmark.demo.folder import save_rows, save_text, save_volume, writing_to
from fairmark.demo.phantoms import ALGORITHMS, FIELD_OF_VIEW, ORGANS, SPACINGS, Patient

_CASES_A_MODALITY = 8
_ATLASES = 3
_SEED = 2015


def make_organs(home: Path) -> None:
    cases = {f"{modality.lower()}_{n + 1:02}": modality for modality in SPACINGS for n in range(_CASES_A_MODALITY)}
    random = np.random.default_rng(_SEED)

    def write(case: str, patient: Patient, images: str, truth: str, *, is_test: bool) -> None:
        volumes: dict[str, Any] = {f"{images}/{case}_0000": patient.scan(), f"{truth}/{case}": patient.truth()}
        volumes |= {f"submissions/{own.name}/{case}": patient.segmented_by(own) for own in ALGORITHMS if is_test}
        for name, values in volumes.items():
            save_volume(home / f"{name}.nii.gz", values, SPACINGS[patient.modality], -FIELD_OF_VIEW / 2)

    with writing_to(home):
        save_rows(home / "cases.csv", [("case", "modality"), *cases.items()])
        names = "".join(f"{organ.name} = {label}\n" for label, organ in enumerate(ORGANS, 1))
        save_text(home / "labels.toml", f"[structures]\n{names}")
        for case, modality in cases.items():
            write(case, Patient(modality, random), "images", "truth", is_test=True)
        for number in range(1, _ATLASES + 1):
            write(f"atlas_{number}", Patient("CT", random), "atlases/images", "atlases/labels", is_test=False)
