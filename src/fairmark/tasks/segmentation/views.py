"""A segmentation's cases in `fairmark view`.

The masks come from scoring the case again, with the options of the result. They are shown only if the files are
those that were scored, and give the stored value.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError
from fairmark.core.inputs import Listing
from fairmark.core.metric import Metric
from fairmark.core.scores import shown_name
from fairmark.core.status import Status, skipped_targets
from fairmark.io.case_images import CaseImage
from fairmark.io.scores.scored_files import Source
from fairmark.io.sources import File
from fairmark.io.volumes.volume import Volume
from fairmark.tasks.base import Job, Truth
from fairmark.tasks.scenes import TRUTH, Place
from fairmark.tasks.segmentation import places
from fairmark.tasks.segmentation.case import CaseInputs, CaseScorer
from fairmark.tasks.segmentation.components import Objects
from fairmark.tasks.segmentation.labels import Labels, Structure
from fairmark.tasks.segmentation.layout import CaseFiles, Cases
from fairmark.tasks.segmentation.lesion_table import pairing_metric
from fairmark.tasks.segmentation.masks import STEPS, Mask, union
from fairmark.tasks.segmentation.pair import Pair, Space
from fairmark.tasks.segmentation.plan import TruthFiles
from fairmark.tasks.segmentation.task import Segmentation
from fairmark.tasks.segmentation.version_1 import metrics_in_version_1
from fairmark.tasks.views import CaseView, CaseViews, Finding, ViewInputs

_READING_OPTIONS = ("other_labels", "instances", "resample", "threshold", "spacing", "truth_suffix", "case_id")
_TARGETS_WITH_PLACES = 3  # the worst, where all are shown
_READINGS_AT_ONCE = 60  # cases times algorithms, in the search for shared errors
_LEAST_VOXELS = 10  # of a component that all algorithms miss or add
_HAS_FILES = (Status.OK, Status.MISSED, Status.SPURIOUS)
_OTHER_OPTIONS = (
    "They were scored with different options from those in this result. View the folder that `fairmark score` wrote."
)


@dataclass(frozen=True)
class Compared:
    """One case's masks by target, cut to what was scored. `pairs` is empty for an algorithm without a usable answer."""

    reference: Volume
    truth: Mapping[str, Mask]
    pairs: Mapping[str, Pair]

    def submitted(self, target: str) -> Mask:
        """In the truth's coordinates."""
        pair = self.pairs.get(target)
        return pair.submission.moved(-int(pair.space.corner @ STEPS)) if pair else Mask()


class SegmentationViews(CaseViews):
    reads_files = True
    shared_error = (
        "each structure in which all algorithms miss or add the same voxels, if these are at least a fifth of the true "
        f"volume and half of the best algorithm's error; and each component of {_LEAST_VOXELS} voxels or more that all "
        "miss, or that all add."
    )

    def __init__(self, inputs: ViewInputs) -> None:
        super().__init__(inputs)
        self._compared = lru_cache(maxsize=24)(self._compare)
        self._truths = lru_cache(maxsize=None)(self._read_truth)
        self._answers = lru_cache(maxsize=None)(self._find_answers)

    def view(self, case: str, target: str, algorithms: Sequence[str], image: CaseImage | None) -> CaseView:
        notes, sides = [], {}
        for algorithm in algorithms:
            try:
                sides[algorithm] = self._compared(case, algorithm)
            except InputError as error:
                notes.append(str(error))
        first = next(iter(sides.values()), None) or self._compared(case, None)
        targets = [name for name in self.scores.targets if target in (name, ALL)]
        masks = {(TRUTH, name): first.truth.get(name, Mask()) for name in targets}
        masks |= {(side, name): found.submitted(name) for side, found in sides.items() for name in targets}
        found = [place for side in sides for place in self._places_of(case, target, side, sides[side].pairs)]
        scene, on_image = places.scene_of_masks(first.reference, masks, found, image)
        skipped = {(side, name) for side in sides for name in self._skipped(case, side)}
        scene = replace(scene, absent=set(algorithms) - sides.keys(), skipped=skipped)
        return CaseView(scene, notes=[*notes, *on_image])

    def cases_at_once(self) -> int:
        return max(3, _READINGS_AT_ONCE // len(self.scores.algorithms))

    def shared_errors(self, cases: Sequence[str]) -> list[Finding]:
        found = []
        for case in (case for case in cases if case in self.answering):
            sides = [(self._compared(case, name), self._skipped(case, name)) for name in self.answering[case]]
            for target in self.scores.targets:
                given = [side.submitted(target) for side, skipped in sides if target not in skipped]
                truth, space = sides[0][0].truth.get(target, Mask()), Space(sides[0][0].reference.grid, 0)
                if len(given) > 1 and (text := _shared_error(truth, given, space)):
                    found.append(Finding(case, text, target))
        return found

    def _places_of(self, case: str, target: str, algorithm: str, pairs: Mapping[str, Pair]) -> Iterator[Place]:
        scores, structures = self.scores, self._truth_of(case)[1].data.rules.structures
        values = scores.values[scores.algorithms.index(algorithm), self.place_of(case)]
        worst_first = np.argsort(scores.metrics[0].sign * values[:, 0], kind="stable").tolist()
        chosen = [t for t in worst_first if target in (scores.targets[t], ALL) and scores.targets[t] in pairs]
        for t in chosen[:_TARGETS_WITH_PLACES]:
            pair = pairs[name := scores.targets[t]]
            distances = [
                (metric, shown_name(metric, scores), float(value))
                for metric, value in zip(scores.metrics, values[t], strict=True)
                if metric.definition.name == "hd" and metric.settings and not np.isnan(value)
            ]
            for place in (
                *places.largest_error(algorithm, pair),
                *places.hausdorff_points(algorithm, pair, distances),
                *places.unmatched(algorithm, pair, pairing_metric(name, self._metrics, structures)),
            ):
                yield replace(place, label=f"[{name}] {place.label}") if len(chosen) > 1 else place
            pair.forget()

    def _compare(self, case: str, algorithm: str | None) -> Compared:
        source, truth = self._truth_of(case)
        true_sources, scorer = self._with_reference(source), self._scorer(truth.data)
        true_files = self._checked(case, true_sources, truth.data.scored, "The truth")
        files, sources = None, list[Source]()
        if algorithm is not None and np.isin(self._statuses(case, algorithm), _HAS_FILES).any():
            answers, sources = self._answers(algorithm, source)
            files = self._checked(case, sources, answers, algorithm)
        spacing = truth.data.spacing
        outcome = scorer(
            CaseInputs(case, true_files, [files], spacing.get(case) if isinstance(spacing, Mapping) else spacing)
        )
        for reading, its_sources in zip(outcome.readings, (true_sources, sources), strict=False):
            self.inputs.files.check(its_sources, reading.paths)
        if outcome.masks is None:
            raise InputError(f"The truth of {case} is empty, and has no grid.", "There is nothing to draw.")
        pairs, space = self._under_its_target(outcome.masks.pairs.get(0, {})), Space(outcome.masks.reference.grid)
        if algorithm is not None and files:
            self._check_statuses(case, algorithm, pairs)
            values = dict(zip(pairs, outcome.values[0][:, 0].tolist(), strict=True)) if pairs else {}
            self._check_values(case, algorithm, values)
        skipped = set() if algorithm is None else self._skipped(case, algorithm)
        return Compared(
            outcome.masks.reference,
            {
                name: scorer.scored_part(name, Pair(mask, Mask(), space)).truth
                for name, mask in outcome.masks.truth.items()
            },
            {name: scorer.scored_part(name, pair) for name, pair in pairs.items() if name not in skipped},
        )

    def _statuses(self, case: str, algorithm: str) -> Ints:
        """[target, metric]"""
        return np.asarray(self.scores.statuses[self.scores.algorithms.index(algorithm), self.place_of(case)])

    def _skipped(self, case: str, algorithm: str) -> set[str]:
        return set(compress(self.scores.targets, skipped_targets(self._statuses(case, algorithm))))

    def _checked(self, case: str, sources: Sequence[Source], cases: Cases, side: str) -> CaseFiles:
        self.inputs.files.check_whole(sources, case)
        if case not in cases:
            raise InputError(f"{side} has no file for {case} now.", "Restore it and start the viewer again.")
        self.inputs.files.check_scored(sources, [file.path for file in cases[case].all() if isinstance(file, File)])
        return cases[case]

    def _check_statuses(self, case: str, algorithm: str, pairs: Mapping[str, Pair]) -> None:
        for target, status in zip(self.scores.targets, self._statuses(case, algorithm).max(axis=1), strict=True):
            is_drawn = target in pairs and bool(pairs[target].submission)
            if target != ALL and status == (Status.MISSED if is_drawn else Status.SPURIOUS):
                cause = f"The files of {algorithm} {'have' if is_drawn else 'lack'} the structure {target}"
                raise InputError(f"{cause}, and the result has it as {Status(status)}.", _OTHER_OPTIONS)

    def _check_values(self, case: str, algorithm: str, found: Mapping[str, float]) -> None:
        scores, decimals = self.scores, self.scores.options.get("decimals")
        if not self._metrics:
            return
        cell = np.s_[scores.algorithms.index(algorithm), self.place_of(case), :, scores.metrics.index(self._metrics[0])]
        slack = 10.0 ** -(9 if decimals is None else decimals)
        for target, stored, status in zip(scores.targets, scores.values[cell], scores.statuses[cell], strict=True):
            now = found.get(target, np.nan)
            if status == Status.OK and target != ALL and not np.isclose(now, stored, 1e-6, slack, equal_nan=True):
                cause = f"The files of {algorithm} give {self._metrics[0]} {now:.4g} for {target}"
                raise InputError(f"{cause}, and the result has {stored:.4g}.", _OTHER_OPTIONS)

    def _under_its_target(self, pairs: Mapping[str, Pair]) -> Mapping[str, Pair]:
        """A binary mask in a healthy case keeps its own value, such as 255, until all cases are scored."""
        targets = [target for target in self.scores.targets if target != ALL]
        return {targets[0]: next(iter(pairs.values()))} if len(pairs) == len(targets) == 1 else pairs

    @cached_property
    def _metrics(self) -> list[Metric]:
        return [metric for metric in self.scores.metrics if metric.definition.formula and not metric.is_custom]

    def _scorer(self, truth: TruthFiles) -> CaseScorer:
        """One metric is enough to tell that the masks are those behind the scores."""
        rules = truth.rules
        metrics = self._metrics[:1] or [self._task.catalogue.read("dice")]
        return CaseScorer(rules, metrics_in_version_1(metrics) if rules.version_1 else metrics, False, keeps_masks=True)

    @cached_property
    def _task(self) -> Segmentation:
        stored = self.scores.options
        labels = Labels.from_json(stored["labels"])
        structures = (Structure.from_json(fields) for fields in stored["labels"]["structures"])
        labels = replace(labels, structures=tuple(replace(s, members=tuple(s.members)) for s in structures))
        options: dict[str, Any] = {name: stored.get(name) for name in _READING_OPTIONS}
        reference = stored.get("reference") and self.inputs.files.find(stored["reference"]).path
        return Segmentation(labels=labels, reference=reference, rules_version=stored.get("rules_version", 1), **options)

    def _with_reference(self, truth: Source) -> list[Source]:
        reference = self.scores.options.get("reference")
        return [truth, *([self.inputs.files.find(reference)] if reference else [])]

    def _truth_of(self, case: str) -> tuple[Source, Truth[TruthFiles]]:
        sources = self.inputs.files.truths(case)
        source = next((source for source in sources if case in self._truths(source).data.scored), sources[0])
        return source, self._truths(source)

    def _read_truth(self, source: Source) -> Truth[TruthFiles]:
        """Cases that a list left out may be unreadable, so they are left out again."""
        files, sources, listing = self.inputs.files, self._with_reference(source), None
        if self.scores.options.get("cases"):
            own = (case for case in self.scores.cases if source in files.truths(case))
            kept = [case for case in own if not files.lost(sources, case)]
            listing = Listing("scores.csv", (), dict.fromkeys(kept, ()), dict.fromkeys(kept, 1))
        return self._task.read_truth(Job(source.path, (), cases=listing))

    def _find_answers(self, algorithm: str, true_source: Source) -> tuple[Cases, list[Source]]:
        job, truth = Job(true_source.path, ()), self._truths(true_source)
        submission, sources = self.submission(algorithm, self._task, truth, job)
        return self._task.read_submission(submission, truth, job).data, sources


def _shared_error(truth: Mask, given: Sequence[Mask], space: Space) -> str:
    in_any, in_all = union(given), given[0]
    for mask in given[1:]:
        in_all &= mask
    if not (truth and in_any):
        if not (whole := truth or in_all):
            return ""
        size = places.amount(whole.size(), space)
        return (
            f"No algorithm finds it; the truth has {size}."
            if truth
            else f"The truth lacks it; all algorithms predict {size}."
        )
    shared = {"leave out": truth - in_any, "add": in_all - truth}
    least_error = min((truth - mask).size() + (mask - truth).size() for mask in given)
    how = max(shared, key=lambda how: shared[how].size())
    if (sum(part.size() for part in shared.values())) >= max(truth.size() / 5, least_error / 2):
        sizes = (places.amount(size, space) for size in (shared[how].size(), truth.size()))
        return "All {} the same {}; the truth has {}.".format(how, *sizes)
    for how, whole, other in (("miss", truth, in_any), ("add", in_all, truth)):
        touching = [truth] if how == "miss" else given
        if (voxels := _largest_apart(whole, touching, other)) >= _LEAST_VOXELS:
            return f"All {how} a component of {places.amount(voxels, space)}."
    return ""


def _largest_apart(mask: Mask, wholes: Sequence[Mask], other: Mask) -> int:
    """The size of the mask's largest part that lies, in each of the wholes, in a component which the other misses."""
    for whole in wholes:
        components = Objects.components_of(whole, "26")
        touched = components.overlaps(Objects.of([other]))[0]
        apart = ~np.isin(components.numbers, touched)
        if not (mask := mask & Mask(whole.starts[apart], whole.stops[apart])):
            return 0
    return places.largest_part(mask).size()
