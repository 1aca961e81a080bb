"""Boxes in `fairmark view`. All comes from the evidence, so the scored files are not needed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats
from fairmark.io.case_images import CaseImage
from fairmark.tasks.boxes.outcomes import IMAGES, OBJECTS, PREDICTIONS
from fairmark.tasks.scenes import TRUTH, Shape, misfit_in_proportions, places_of_errors, scene_of_shapes
from fairmark.tasks.views import CaseView, CaseViews, Finding, Measure

_IS_WRONG = ~pl.col("fate").is_in(["found", "ignored"])
_NOMINAL_SIDE = 1000  # pixels, for normalised boxes without their image


class BoxViews(CaseViews):
    shared_error = (
        "each true box that every algorithm misses or gives another class, and each box that the truth lacks but that "
        "all algorithms predict, with the same class and an IoU of 0.5 between them."
    )

    def measures(self) -> list[Measure]:
        missed = self.scores.evidence[OBJECTS].filter(fate="missed")
        return [Measure("errors", -1, self.counted(self._predictions.filter(_IS_WRONG)) + self.counted(missed))]

    def view(self, case: str, target: str, algorithms: Sequence[str], image: CaseImage | None) -> CaseView:
        size, on_size = self._true_size(case), []
        if image and size and (misfit := misfit_in_proportions(image.volume.grid.shape, size)):
            on_size, image = [f"{image.name} is not shown: {misfit}."], None
        scale: Floats | float = np.divide(image.volume.grid.shape[:2], size) if image and size else 1.0
        if self.scores.options["normalised"]:
            scale = np.array(image.volume.grid.shape[:2], float) if image else _NOMINAL_SIDE
        objects = self.scores.evidence[OBJECTS].filter(pl.col("algorithm").is_in(algorithms), case=case)
        wrong = pl.struct("algorithm", "fate").filter(_IS_WRONG)
        objects = objects.group_by("class", *self._numbers, "ignored", maintain_order=True).agg(faults=wrong)
        shapes = [
            self._shape(TRUTH, row, scale, " (ignored)" * row["ignored"], [*map(dict.values, row["faults"])])
            for row in objects.iter_rows(named=True)
        ]
        predictions = self._predictions.filter(pl.col("algorithm").is_in(algorithms), case=case)
        for row in predictions.sort("score", descending=True, maintain_order=True).iter_rows(named=True):
            faults = [(row["algorithm"], row["fate"])] * (row["fate"] not in ("found", "ignored"))
            score = "" if row["score"] is None else f" {row['score']:.2g}"
            shapes.append(self._shape(row["algorithm"], row, scale, score, faults))
        shared = self.shared_places(case, lambda centre: centre * scale - 0.5)
        scene, notes = scene_of_shapes(shapes, [*shared, *places_of_errors(shapes, algorithms)], "voxels", image)
        if image and len(self._numbers) == 6:
            notes.append("The boxes are assumed to be in voxels, with x, y and z in the order of the image file.")
        caption = "Only predictions down to the score at which the algorithm's F1 is highest are drawn."
        caption += " A mask is drawn as the box around it." * bool(self.scores.options.get("masks"))
        return CaseView(scene, notes=[*on_size, *notes], caption=caption)

    def shared_errors(self, cases: Sequence[str]) -> list[Finding]:
        chosen = pl.col("case").is_in(cases)
        objects = self.scores.evidence[OBJECTS].filter(chosen, pl.col("fate").is_in(["missed", "wrong class"]))
        shared = self.by_all(objects, ["class", "fate", *self._numbers], area=pl.col("area").first())
        words = {"missed": "All miss this {}.", "wrong class": "All give this {} another class."}
        missed = [
            Finding(row["case"], words[row["fate"]].format(row["class"]), position=self._box(row)[0])
            for row in shared.sort(pl.col("fate") == "missed", -pl.col("area"), maintain_order=True).iter_rows(
                named=True
            )
        ]
        return [*self._added_by_all(self._predictions.filter(chosen, fate="background")), *missed]

    def _true_size(self, case: str) -> tuple[float, ...] | None:
        """The width and height in which the boxes count, if the truth states them."""
        sizes = self.scores.evidence.get(IMAGES)
        return None if sizes is None else next(sizes.filter(case=case)["width", "height"].iter_rows(), None)

    def _added_by_all(self, false: pl.DataFrame) -> Iterator[Finding]:
        """Each box of a case's first algorithm, if every other has one like it."""
        false = false.join(self.by_all(false, ["class"]), ["case", "class"], "semi")
        first = pl.col("algorithm") == pl.col("algorithm").min().over("case", "class")
        pairs = false.filter(first).with_row_index().join(false, ["case", "class"], suffix="_other")
        lows, sizes = np.split(np.array(self._numbers), 2)
        shared, own, others = pl.lit(1.0), pl.lit(1.0), pl.lit(1.0)
        for low, size in zip(lows.tolist(), sizes.tolist(), strict=True):
            ends = [pl.col(f"{low}{side}") + pl.col(f"{size}{side}") for side in ("", "_other")]
            shared *= (pl.min_horizontal(ends) - pl.max_horizontal(low, f"{low}_other")).clip(0)
            own, others = own * pl.col(size), others * pl.col(f"{size}_other")
        alike = pairs.filter(3 * shared >= own + others).with_columns(algorithm="algorithm_other")
        found = self.by_all(alike, ["index", "class", *self._numbers], least=pl.col("score_other").min())
        for row in found.sort("least", "index", descending=[True, False]).iter_rows(named=True):
            text = f"All find an object of the class {row['class']} that the truth lacks."
            yield Finding(row["case"], text, position=self._box(row)[0])

    def _shape(self, side: str, row: dict[str, Any], scale: Floats | float, suffix: str, faults: Any) -> Shape:
        """A box's coordinates count from the image's corner, and a voxel's from the middle of the first."""
        centre, size = self._box(row)
        return Shape(side, "box", centre * scale - 0.5, row["class"] + suffix, size * scale / 2, dict(faults))

    def _box(self, row: dict[str, Any]) -> tuple[Floats, Floats]:
        low, size = np.split(np.array([row[name] for name in self._numbers], float), 2)
        return low + size / 2, size

    @cached_property
    def _numbers(self) -> list[str]:
        held = self.scores.evidence[OBJECTS].columns
        return [name for name in ("xmin", "ymin", "zmin", "width", "height", "depth") if name in held]

    @cached_property
    def _predictions(self) -> pl.DataFrame:
        """The confident ones. Only they have a fate."""
        columns = "algorithm", "case", "class", *self._numbers, "fate", "score"
        return self.scores.evidence[PREDICTIONS].select(columns).filter(pl.col("fate").is_not_null())
