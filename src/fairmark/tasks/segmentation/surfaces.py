"""The Hausdorff distance and the surface Dice, which serve whole structures and single lesions alike."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from fairmark.core.metric import Bound, Parameter
from fairmark.tasks.segmentation.pair import Pair, Space

UNIT = Parameter("unit", "mm", "`voxel` ignores the spacing and measures in voxels.", ("mm", "voxel"))
SURFACE = Parameter(
    "surface",
    "voxel",
    "`voxel`: the mask's voxels with a face neighbour outside it or outside the image, each counted once. "
    "`area`: marching-cubes elements on the voxels' corners, each weighted by its area.",
    ("voxel", "area"),
)
OF_HAUSDORFF = (
    Parameter(
        "percentile",
        100.0,
        "As in `hd95` or `hd99.5`. It is interpolated linearly between neighbouring distances. "
        "With `surface=area`, it is the smallest distance that covers that fraction of the area.",
        bounds=(1, 100),
        place="suffix",
    ),
    Parameter(
        "directions",
        "max",
        "`max`: the larger of the two directions' percentiles. `pooled`: one percentile of both together.",
        ("max", "pooled"),
    ),
    Parameter(
        "surface",
        "voxel",
        f"{SURFACE.sentence} `full`: the mask's voxels with any of their 26 neighbours outside it. "
        "`none`: every voxel of a mask that the other lacks, with a percentile's rank rounded down, "
        "as VISCERAL's scorer defines it.",
        (*SURFACE.choices, "full", "none"),
    ),
    UNIT,
    Parameter(
        "rounding",
        "forgiven",
        "For `surface=area`. `forgiven`: a fraction of the area that falls short of the percentile only by a "
        "rounding error counts as reaching it. `strict`: areas are summed as in the surface-distance package, so its "
        "rounding decides an exact tie.",
        ("forgiven", "strict"),
        quiet=True,
    ),
    Parameter(
        "penalty",
        None,
        "The worst value, in place of the image's diagonal. Real distances are not capped at it.",
        quiet=True,
    ),
)
OF_SURFACE_DICE = (
    SURFACE,
    Parameter(
        "directions",
        "pooled",
        "`pooled`: one fraction for both surfaces together. `mean`: the mean of the two surfaces' fractions.",
        ("pooled", "mean"),
        quiet=True,
    ),
    Parameter(
        "tolerance_unit",
        "mm",
        "`voxel`: the tolerance is in voxels. `step`: the tolerance is a multiple of the finest spacing.",
        ("mm", "voxel", "step"),
        quiet=True,
    ),
    Parameter(
        "rounding",
        "forgiven",
        "`forgiven`: a distance may exceed the tolerance by a millionth, "
        "since five steps of 0.4 mm in a header come to "
        "2.00000003 mm. `strict`: no distance may exceed the tolerance, even by the rounding of the header's spacing.",
        ("forgiven", "strict"),
        quiet=True,
    ),
    Parameter(
        "tolerance",
        None,
        "By default in millimetres, as in `nsd@2`. Plain `nsd` takes each structure's tolerance from --labels.",
        place="at",
    ),
)


def worst_distance(space: Space, settings: Mapping[str, Any]) -> float:
    penalty = settings.get("penalty")
    return space.diagonal(settings["unit"]) if penalty is None else penalty


DISTANCE: dict[str, Any] = {
    "direction": "lower",
    "best": 0.0,
    "worst": Bound("the image's diagonal", lambda space, metric: worst_distance(space, metric.settings)),
}


def hausdorff(pair: Pair, settings: Mapping[str, Any]) -> float:
    there, back = pair.distances(settings["surface"], settings["unit"])
    samples = [there + back] if settings["directions"] == "pooled" else [there, back]
    how = {"interpolate": settings["surface"] != "none", "strict": settings["rounding"] == "strict"}
    return max(sample.percentile(settings["percentile"], **how) for sample in samples)


def surface_dice(pair: Pair, settings: Mapping[str, Any]) -> float:
    tolerance, unit = (
        pair.tolerance if settings["tolerance"] is None else settings["tolerance"],
        settings["tolerance_unit"],
    )
    assert tolerance is not None
    tolerance *= pair.space.finest_step if unit == "step" else 1
    tolerance *= 1 + 1e-6 if settings["rounding"] == "forgiven" else 1
    there, back = pair.distances(settings["surface"], "voxel" if unit == "voxel" else "mm", tolerance=tolerance)
    samples = [there + back] if settings["directions"] == "pooled" else [there, back]
    return sum(sample.share_within(tolerance) for sample in samples) / len(samples)
