"""Lesions and marks in `fairmark view`. Points come from the evidence, and detection maps from their files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from fairmark.core.errors import InputError
from fairmark.core.inputs import Listing
from fairmark.core.status import Status
from fairmark.io.case_images import CaseImage
from fairmark.tasks.base import Job
from fairmark.tasks.detection.counts import LESIONS, MARKS
from fairmark.tasks.detection.points.rows import AXES, LPS
from fairmark.tasks.detection.rules import DEFAULT_RADIUS
from fairmark.tasks.detection.task import Detection
from fairmark.tasks.scenes import TRUTH, Place, Shape, places_of_errors, scene_of_shapes, voxel_at
from fairmark.tasks.segmentation.places import scene_of_masks
from fairmark.tasks.views import CaseView, CaseViews, Finding, Measure

_MOST_SHARED = 10  # of each algorithm's false marks in a scan, the best scored


class PointViews(CaseViews):
    shared_error = (
        f"each lesion that every algorithm misses, and each place where all algorithms have a false mark within "
        f"{DEFAULT_RADIUS:g} mm of the first algorithm's. Only their {_MOST_SHARED} highest-scoring false marks in "
        "each scan are compared."
    )

    def measures(self) -> list[Measure]:
        return [
            Measure("missed lesions", -1, self.counted(self._lesions.filter("counted", fate="missed"))),
            Measure("false marks", -1, self.counted(self._marks.filter(fate="false"))),
        ]

    def view(self, case: str, target: str, algorithms: Sequence[str], image: CaseImage | None) -> CaseView:
        shapes = list(self._shapes(case, algorithms))
        places = [*self.shared_places(case), *places_of_errors(shapes, algorithms)]
        is_stated = any(map(self.scores.options.get, ("frame_stated", "truth_coordinates", "mark_coordinates")))
        scene, notes = scene_of_shapes(shapes, places, "RAS" if is_stated else "RAS or LPS", image)
        return CaseView(scene, notes=notes)

    def shared_errors(self, cases: Sequence[str]) -> list[Finding]:
        chosen = pl.col("case").is_in(cases)
        false = self._marks.filter(chosen, fate="false").filter(
            pl.int_range(pl.len()).over("algorithm", "case") < _MOST_SHARED
        )
        first = pl.col("algorithm") == pl.col("algorithm").min().over("case")
        pairs = false.filter(first).with_row_index().join(false, "case", suffix="_other")
        gap = sum(((pl.col(axis) - pl.col(f"{axis}_other")) ** 2 for axis in AXES), pl.lit(0)).sqrt()
        alike = pairs.filter(gap <= DEFAULT_RADIUS).with_columns(algorithm="algorithm_other")
        marked = self.by_all(alike, ["index", *AXES], least=pl.col("standing_other").min())
        missed = self.by_all(self._lesions.filter(chosen, "counted", fate="missed"), ["lesion", "title", *AXES])
        return [
            *(
                Finding(case, "All mark a place where the truth has no lesion.", position=np.array(position))
                for case, *position in marked.sort("least", "index", descending=[True, False])["case", *AXES].rows()
            ),
            *(
                Finding(case, f"All miss this {title}.", position=np.array(position))
                for case, title, *position in missed["case", "title", *AXES].rows()
            ),
        ]

    def _shapes(self, case: str, algorithms: Sequence[str]) -> Iterator[Shape]:
        shown = pl.col("algorithm").is_in(algorithms) & (pl.col("case") == case)
        missing = pl.col("algorithm").filter(pl.col("fate") == "missed")
        size = pl.coalesce("radius", pl.col("diameter") / 2, 0).alias("size")
        lesions = self._lesions.filter(shown).group_by("lesion", "title", size, *AXES, maintain_order=True).agg(missing)
        for _, label, radius, *position, missed_by in lesions.rows():
            yield Shape(TRUTH, "ball", np.array(position), label, radius, dict.fromkeys(missed_by, "missed"))
        for algorithm, score, fate, cost, *position in self._marks.filter(shown)[
            "algorithm", "score", "fate", "fp", *AXES
        ].rows():
            is_false = fate == "false" or bool(cost)
            label = "mark" + ("" if score is None else f" with score {score:#.3g}") + f", {fate}" * (not is_false)
            yield Shape(algorithm, "point", np.array(position), label, errors={algorithm: fate} if is_false else {})

    @cached_property
    def _lesions(self) -> pl.DataFrame:
        """A lesion without a label is named by its line in the file, so a bare number stays out of its `title`."""
        name = pl.when(pl.col("lesion").str.contains(r"\D")).then("lesion")
        diameter = pl.col("diameter").round_sig_figs(3).cast(pl.String).str.strip_suffix(".0")
        size = pl.when(pl.col("diameter") > 0, pl.col("frame") != "image").then(diameter + " mm")
        details = pl.concat_str(name, "site", size, separator=", ", ignore_nulls=True)
        title = pl.format("lesion ({})", details).str.strip_suffix(" ()")
        return _in_ras(self.scores.evidence[LESIONS]).with_columns(title=title)

    @cached_property
    def _marks(self) -> pl.DataFrame:
        """The best scored first. `standing` is the share of the algorithm's marks that score no higher."""
        marks = _in_ras(self.scores.evidence[MARKS]).drop_nulls(AXES)
        standing = (pl.col("score").rank("max") / pl.len()).over("algorithm").fill_null(1)
        return marks.with_columns(standing=standing).sort("standing", descending=True, maintain_order=True)


class MapViews(PointViews):
    reads_files = True

    def view(self, case: str, target: str, algorithms: Sequence[str], image: CaseImage | None) -> CaseView:
        files, task = self.inputs.files, Detection(rules=self.scores.options["rules"])
        source = files.truths(case)[0]
        files.check_whole([source], case)
        job = Job(source.path, (), cases=Listing("scores.csv", (), {case: ()}))
        truth = task.read_truth(job)
        files.check([source], truth.paths)
        if case not in truth.data.scans:
            raise InputError(truth.problems[0].cause, "It has changed since the scoring. Restore it, or score again.")
        scan, notes, absent = truth.data.scans[case], [], set()
        masks = {(TRUTH, "lesions"): scan.lesions.mask}
        for algorithm in algorithms:
            if self.scores.statuses[self.scores.algorithms.index(algorithm), self.place_of(case)].max() == Status.OK:
                try:
                    submission, sources = self.submission(algorithm, task, truth, job)
                    files.check_whole(sources, case)
                    answer = task.read_submission(submission, truth, job)
                    files.check(sources, answer.paths)
                    masks[algorithm, "lesions"] = answer.data.blobs[case].mask
                except InputError as error:
                    notes.append(str(error))
                    absent.add(algorithm)
        shapes = list(self._shapes(case, algorithms))
        places: list[Place] = [*self.shared_places(case), *places_of_errors(shapes, algorithms)]
        places = [replace(place, centre=voxel_at(scan.volume.grid, place.centre)) for place in places]
        scene, on_image = scene_of_masks(scan.volume, masks, places, image)
        return CaseView(replace(scene, absent=absent), notes=[*notes, *on_image])


def _in_ras(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.col("x", "y") * pl.when(pl.col("frame") == LPS).then(-1).otherwise(1))
