"""fairmark's own conventions, and those that `--like` borrows from other tools."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

ABSENT_RULES = ("skip", "penalise", "score")


@dataclass(frozen=True)
class Conventions:
    metrics: tuple[str, ...] = ("dice", "hd95", "assd", "nsd@2")  # scored where the user names none
    settings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by metric, where its text gives none
    absent: str = "skip"


TOOLS = {
    "nnunet": Conventions(("dice", "iou"), absent="penalise"),
    "medpy": Conventions(("dice", "hd95", "assd"), {"hd": {"directions": "pooled"}}),
    # MONAI's mean distance runs one way unless it is told to be symmetric, so both are shown.
    "monai": Conventions(("dice", "hd95", "asd", "assd", "nsd@2")),
    "surface-distance": Conventions(
        settings={name: {"surface": "area"} for name in ("hd", "assd", "masd", "asd", "nsd")}
    ),
    "visceral": Conventions(
        ("dice", "avgdist"),
        {
            **{name: {"unit": "voxel"} for name in ("avgdist", "assd", "masd", "asd")},
            "hd": {"directions": "pooled", "surface": "none", "unit": "voxel"},
        },
    ),
}
