"""Made-up data: three networks tell malignant skin lesions from benign ones."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from fairmark.io.demo_files import save_rows

DEMO = "three networks classify 400 photographs of skin as malignant or benign."
# How far each network tells the classes apart, and how overconfident it is.
_NETWORKS = {"resnet": (1.7, 1.0), "transformer": (2.2, 2.0), "small_cnn": (1.1, 1.0)}


def write_demo(folder: Path) -> dict[str, str]:
    random, cases = np.random.default_rng(25), [f"lesion_{number:03}" for number in range(1, 401)]
    is_malignant, difficulty = random.random(len(cases)) < 0.25, random.normal(size=len(cases))
    patients = [f"patient_{number // 2 + 1:03}" for number in range(len(cases))]
    truth = zip(cases, np.where(is_malignant, "malignant", "benign"), patients, strict=True)
    save_rows(folder / "truth.csv", [("case", "class", "patient"), *truth])
    for name, (separation, confidence) in _NETWORKS.items():
        evidence = separation * (is_malignant - 0.5) + 0.7 * difficulty + 0.7 * random.normal(size=len(cases))
        shares = 1 / (1 + np.exp(-confidence * (separation * evidence + np.log(1 / 3))))
        rows = ((case, f"{share:.6f}") for case, share in zip(cases, shares, strict=True))
        save_rows(folder / "submissions" / f"{name}.csv", [("case", "malignant"), *rows])
    return {"truth": "truth.csv"}
