"""A result folder, opened for viewing."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats
from fairmark.core.bins import levels_of, with_bins
from fairmark.core.combine import ALL, mean_of_known
from fairmark.core.errors import InputError, Message, Problem
from fairmark.core.groups import collection_name
from fairmark.core.limits import MAX_SUBGROUPS
from fairmark.core.metric_names import MetricNames
from fairmark.core.repeats import repeats_by_algorithm
from fairmark.core.scores import RANKED, Scores, shown_name
from fairmark.io.case_images import CaseImage, CaseImages
from fairmark.io.scores.scored_files import ScoredFiles, of_collection
from fairmark.io.scores.stored import read_record, read_result
from fairmark.ranking.claims.subgroups import columns_of_cases
from fairmark.tasks import built_in_catalogues, case_noun, catalogue_of, task_of
from fairmark.tasks.views import CaseView, CaseViews, ViewInputs
from fairmark.viewer.flags import FlagFile


@dataclass(frozen=True, eq=False)
class Quantity:
    """A metric or a measure. The arrays go by algorithm, case and target."""

    sign: int
    unit: str
    targets: Sequence[str]
    values: Floats
    statuses: NDArray[np.uint8]


class Collection:
    """The cases of one collection. Most results have one."""

    def __init__(self, scores: Scores, files: ScoredFiles, images: Path | None) -> None:
        self.scores, self.task = scores, task_of(scores.task)
        inputs = ViewInputs(scores, files)
        self.views = self.task.views(inputs) if self.task else CaseViews(inputs)
        self.case_noun, self.target_noun = case_noun(scores.task), self.task.wording.target if self.task else "target"
        if images and not self.views.has_images:
            raise InputError(Message("A {} has no image for {images} to show.", self.case_noun), "Leave it out.")
        is_mask = files.is_scored if self.views.reads_files else lambda _: False
        self.images = CaseImages(images, scores.cases, is_mask) if images else None
        self.cases = {case: place for place, case in enumerate(scores.cases)}
        self.lock = threading.RLock()  # reading is bound by memory, so one case is read at a time
        self._image = lru_cache(maxsize=1)(self._read_image)
        self._shown: dict[tuple[object, ...], CaseView] = {}

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        """Those of which single cases have a value."""
        scores = self.scores
        of_cases = scores.statuses.max(axis=3)[:, :, [scores.targets.index(ALL) if ALL in scores.targets else 0]]
        found = {
            measure.name: Quantity(measure.sign, "", [ALL], measure.values[:, :, None], of_cases)
            for measure in self.views.measures()
        }
        found |= _metrics_of(scores)
        if not found and self.task and (single := self.task.case_scores(scores)):
            found = _metrics_of(single)
        return found or {"status": Quantity(1, "", [ALL], np.full(of_cases.shape, np.nan), of_cases)}

    @cached_property
    def algorithms(self) -> list[str]:
        """What can be drawn, so each training run by itself. The best first."""
        return [self.scores.algorithms[a] for a in np.argsort(-self._merits, kind="stable").tolist()]

    @cached_property
    def contenders(self) -> dict[str, list[int]]:
        """Each algorithm as the mean of its training runs, with their places in the scores. The best first."""
        groups = repeats_by_algorithm(self.scores)
        merits = np.array([mean_of_known(self._merits[places], axis=0) for places in groups.values()])
        names = [
            f"{name} (mean of {len(places)} runs)" if places[1:] else self.scores.algorithms[places[0]]
            for name, places in groups.items()
        ]
        runs = list(groups.values())
        return {names[n]: runs[n] for n in np.argsort(-merits, kind="stable").tolist()}

    @cached_property
    def choices(self) -> dict[str, list[int]]:
        """What a column of the table can show: the contenders, and then their single runs."""
        names = self.scores.algorithms
        return self.contenders | {names[place]: [place] for places in self.contenders.values() for place in places}

    @cached_property
    def _merits(self) -> Floats:
        """By the first metric. Higher is better."""
        scores = self.scores
        deciding = [*scores.options.get(RANKED, ()), str(scores.metrics[0])]
        metric = next(metric for name in deciding for metric in scores.metrics if str(metric) == name)
        return np.array([metric.sign * metric.over(scores, name).get(ALL, np.nan) for name in scores.algorithms])

    @cached_property
    def strata(self) -> dict[str, NDArray[np.object_]]:
        """Those that describe the cases, by case."""
        columns = {name: self.scores.strata[name].max(axis=0) for name in columns_of_cases(self.scores)}
        return {name: cells for name, cells in columns.items() if (cells != "").any()}

    @cached_property
    def subgroups(self) -> dict[str, tuple[NDArray[np.object_], list[str]]]:
        """By stratum: each case's subgroup, and all of them in order. A number is put into bins."""
        binned = with_bins(self.scores, self.strata, {})
        found = {name: levels_of(binned, name) for name in self.strata}
        return {
            name: (cells.max(axis=0), list(filter(None, levels)))
            for name, (cells, levels) in found.items()
            if 1 < len(levels) <= MAX_SUBGROUPS
        }

    def image_names(self, case: str) -> list[str]:
        try:
            return [file.name for file in self.images.of(case)] if self.images else []
        except InputError:
            return []

    def view(self, case: str, target: str, algorithms: Sequence[str], image: str, *, anew: bool = False) -> CaseView:
        """The last two are kept, for their slices."""
        key = case, target, *algorithms, image
        with self.lock:
            if anew or key not in self._shown:
                self._shown = {**dict([*self._shown.items()][-1:]), key: self._made(case, target, algorithms, image)}
            return self._shown[key]

    def _made(self, case: str, target: str, algorithms: Sequence[str], name: str) -> CaseView:
        image, notes = None, []
        try:
            image = self._image(case, name) if self.images else None
        except InputError as error:
            notes.append(str(error))
        try:
            view = self.views.view(case, target, algorithms, image)
        except InputError as error:
            view = CaseView(notes=[str(error)])
        return replace(view, notes=[*notes, *view.notes])

    def _read_image(self, case: str, name: str) -> CaseImage:
        assert self.images
        files = self.images.of(case)
        return CaseImage(next((file for file in files if file.name == name), files[0]))

    def lacking_images(self) -> list[Problem]:
        """Only a few are tried, as a DICOM series must be read to be found."""
        errors = []
        if not self.images:
            return []
        for case in self.scores.cases[:5]:
            try:
                self.images.of(case)
                return []
            except InputError as error:
                errors.append(error)
        return [Problem("warning", error.cause, error.mend) for error in errors[:1]]


class Result:
    def __init__(self, folder: Path, images: Path | None, moved: Sequence[str], flags: Path | None) -> None:
        record = read_record(folder)
        parts = read_result(folder, record, MetricNames(built_in_catalogues(), (), catalogue_of))
        if not parts[0].scores.per_case:
            raise InputError(f"{folder} holds published means, and no cases to view.", "Open its report.html.")
        self.folder, self.collections = folder, dict[str, Collection]()
        for part in parts:
            files = ScoredFiles(folder, of_collection(record, part.collection), moved)
            self.collections[collection_name(part.scores)] = Collection(part.scores, files, images)
        self.flags = {
            name: FlagFile(_flag_path(flags or folder / "flags.csv", place, len(parts)), own.scores.cases, own.strata)
            for place, (name, own) in enumerate(self.collections.items(), 1)
        }
        for file in self.flags.values():
            file.notes()  # a file that is not ours is refused now, and not after a note has been typed
        reading = (own.views for own in self.collections.values() if own.views.reads_files)
        self.problems = list(dict.fromkeys(problem for views in reading for problem in views.inputs.files.problems()))
        self.problems += [problem for own in self.collections.values() for problem in own.lacking_images()]


def _flag_path(path: Path, place: int, collections: int) -> Path:
    """Collections may use the same names for different cases, so each has a file."""
    return path if collections == 1 else path.with_stem(f"{path.stem}-{place}")


def _metrics_of(scores: Scores) -> dict[str, Quantity]:
    return {
        shown_name(metric, scores): Quantity(metric.sign, metric.unit, scores.targets, values, scores.statuses[..., m])
        for m, metric in enumerate(scores.metrics)
        if not np.isnan(values := scores.values[..., m]).all()
    }
