"""The segmentation task."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Message, Problem, with_nearest
from fairmark.core.inputs import Submission
from fairmark.core.metric import Metric
from fairmark.core.scores import PROTOCOL, Figure, Picture, Scores
from fairmark.io.arguments import PathLike, is_path
from fairmark.io.sources import File
from fairmark.io.submissions import find_parts, name_submissions
from fairmark.io.volumes import volume_stem
from fairmark.io.volumes.arrays import name_arrays
from fairmark.parallel.executor import Executor
from fairmark.tasks.base import Answer, Coverage, Job, Result, Task, Truth, Wording
from fairmark.tasks.folds import Folds
from fairmark.tasks.options import option, options_of
from fairmark.tasks.protocols import Protocol, load_protocol, name_or_file
from fairmark.tasks.segmentation import evaluation, plan, report
from fairmark.tasks.segmentation.file_names import FileNames, read_pattern
from fairmark.tasks.segmentation.folds import check_folds
from fairmark.tasks.segmentation.labels import EVERY_LABEL, Labels
from fairmark.tasks.segmentation.layout import Cases
from fairmark.tasks.segmentation.lesion_table import detection_by_size
from fairmark.tasks.segmentation.metrics import CATALOGUE
from fairmark.tasks.segmentation.option_values import (
    labels_in_toml,
    read_decimals,
    read_spacing,
    read_steps,
    spacing_in_flag,
)
from fairmark.tasks.segmentation.plan import Files, Spacing, TruthFiles
from fairmark.tasks.segmentation.statuses import ABSENT_RULES, AVERAGES, AbsentRule
from fairmark.tasks.segmentation.structures import load_labels

if TYPE_CHECKING:
    from fairmark.tasks.batches import BatchScorer, Forms
    from fairmark.tasks.views import CaseViews, ViewInputs

DEFAULT_METRICS = ("dice", "hd95", "assd", "nsd@2")


@dataclass(frozen=True, kw_only=True)
class Segmentation(Task[TruthFiles, Cases]):
    """Score label maps or masks.

    Reads NIfTI, NRRD, MetaImage, DICOM SEG and RTSTRUCT, and pictures, with one label map per case or one binary file
    per structure. The default metrics are dice, hd95, assd and nsd@2.
    """

    catalogue = CATALOGUE
    wording = Wording(progress="cases", target="structure")
    partial_strata = ("modality",)
    always_counted = ("missed", "spurious")  # spurious structures may count nowhere else
    takes_images = resumes = True

    labels: Path | Labels | Mapping[Any, Any] | Iterable[int] | None = option(
        None,
        "A file that names the structures, merges labels, and sets NSD tolerances and the ignore label. "
        "It can be TOML, CSV or nnU-Net's dataset.json. The word visceral gives VISCERAL's 20 structures.",
        in_python='Or a dict such as {"kidney": [1, 2], "tumour": 2}, or a list of the only labels to score.',
        from_toml=labels_in_toml,
        in_protocols=True,
    )
    like: Path | str | None = option(
        None,
        "Follow the protocol of a challenge or another tool, such as brats2023-gli, kits23 or medpy. "
        "`fairmark protocol` lists them. You can also give the .toml file of a custom protocol.",
        metavar="NAME",
        read=name_or_file,
        from_toml=lambda given: given if isinstance(name_or_file(given), str) else None,
    )
    absent: str | None = option(
        None,
        "How to score a structure that a case's truth lacks. penalise (the default): predicting it scores worst. "
        "skip: it is left out. score: predicting it scores worst, and not predicting it scores best. "
        "defined: only the metrics that are defined for an empty truth are computed.",
        metavar="RULE",
        choices=ABSENT_RULES,
        synonyms={"penalize": "penalise"},
        in_protocols=True,
    )
    other_labels: str | None = option(
        None,
        "What to do with a label that --labels does not name: score it (the default), skip it, or refuse the files.",
        metavar="RULE",
        choices=("score", "skip", "refuse"),
        in_protocols=True,
    )
    instances: str | None = option(
        None,
        "What counts as one object in lesion-wise and panoptic metrics: a connected component (the default), "
        "or a label of an instance map.",
        metavar="components|labels",
        choices=("components", "labels"),
        in_protocols=True,
    )
    average: str | None = option(
        None,
        "How to compute the overall value. targets (the default): average over cases, then over structures. "
        "cases: average within each case first. cases-or-zero: like cases, but a case with an empty truth and an "
        "empty prediction counts as 0.",
        metavar="RULE",
        choices=AVERAGES,
        in_protocols=True,
    )
    decimals: int | None = option(
        None, "Round each score to this many decimals, before any mean is taken.", read=read_decimals, in_protocols=True
    )
    resample: bool = option(
        False, "Resample predictions that are on a different grid to the truth's grid, by nearest neighbour."
    )
    threshold: float | None = option(
        None, "Binarise probability maps and greyscale masks: this value or more becomes label 1."
    )
    spacing: Spacing | Mapping[str, Spacing] | None = option(
        None,
        "The pixel spacing in mm, for files that do not state one. For a stack, give SLICE,ROW,COLUMN.",
        in_python="For arrays, give one number per axis in the array's axis order, or a dict of these by case.",
        metavar="ROW,COLUMN",
        read=read_spacing,
        from_flag=spacing_in_flag,
        from_toml=lambda given: list(read_steps(given if isinstance(given, list) else [given])),
    )
    reference: Path | None = option(
        None,
        "For a truth in DICOM RTSTRUCT: the scans that it was drawn on, if they are not stored with it. "
        "Give DICOM series, or one volume per case.",
        metavar="PATH",
        challenge="phase",
    )
    truth_suffix: str | None = option(
        None,
        "The suffix of the truth's label maps, such as -seg. It is removed from the case names, "
        "and files without it are treated as scans.",
        metavar="TEXT",
        in_protocols=True,
    )
    case_id: str | None = option(
        None,
        "A regular expression for the case ID in a file name. "
        "It matches predictions to the truth when the rest of their names differ.",
        metavar="PATTERN",
        read=read_pattern,
        in_protocols=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in self._protocol.options.items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, options_of(Segmentation)[name].checked(value))

    def check_options(self) -> None:
        labels, _ = self._labels
        known = [definition.name for definition in CATALOGUE]
        for structure in labels.structures:
            if unknown := [name for name in structure.metrics if name not in known]:
                cause = Message("{labels}: {} lists the metric {}.", structure.name, with_nearest(unknown, known))
                raise InputError(
                    cause, "Give the names that `fairmark metrics segmentation` lists, without parameters."
                )
        if self.other_labels in ("skip", "refuse") and not labels.structures:
            raise InputError(Message("{other_labels} needs a list of the labels to score."), Message("Add {labels}."))

    def protocol(self) -> Protocol | None:
        return self._protocol if self.like else None

    def name_inputs(self, truth: Any, submissions: Any) -> tuple[Any, list[Submission]]:
        if not is_path(truth):
            return name_arrays(truth, submissions, self.spacing)
        if isinstance(submissions, Mapping) and submissions:
            return Path(truth), [find_parts(str(name), _paths(given)) for name, given in submissions.items()]
        return Path(truth), name_submissions(_paths(submissions))

    def read_truth(self, job: Job) -> Truth[TruthFiles]:
        self.check_options()
        labels, file = self._labels
        truth = plan.find_truth(
            job,
            labels,
            FileNames(self.truth_suffix, self.case_id),
            threshold=self.threshold,
            spacing=self.spacing,
            reference=self.reference,
            resample=self.resample,
            version_1=self.rules_version == 1,
        )
        return replace(truth, paths=list(filter(None, [file, self._protocol.file])))

    def cases_in(self, submission: Submission, truth: Truth[TruthFiles], job: Job) -> set[str]:
        return plan.join_folds(submission, truth.data)[0].keys() & truth.cases

    def each_submission(self, read: Callable[[Submission, Executor], Result], job: Job) -> list[Result]:
        """Only names and headers are read now. The voxels wait for `evaluate`, which works case by case."""
        return [read(submission, Executor()) for submission in job.submissions]

    def read_submission(self, submission: Submission, truth: Truth[TruthFiles], job: Job) -> Answer[Cases]:
        return plan.find_answer(submission, truth.data)

    def evaluate(self, prepared: Files) -> Scores:
        metrics, rule = self._metrics(prepared.job), self._absent_rule(prepared)
        scores = evaluation.score(prepared, metrics, rule, average=self.average, decimals=self.decimals)
        if not self.like:
            return scores
        record = self._protocol.record(CATALOGUE, metrics, self._changes_to_the_protocol(scores))
        return replace(scores, options={**scores.options, PROTOCOL: record})

    def all_problems(self, prepared: Files) -> list[Problem]:
        return evaluation.check(prepared, self._metrics(prepared.job), self._absent_rule(prepared))

    def batch_scorer(self, job: Job, forms: Forms) -> BatchScorer[Any]:
        from fairmark.tasks.segmentation.batches import SegmentationBatches

        return SegmentationBatches(self, job, forms, self._labels[0], self._metrics(job))

    def stored_options(self) -> dict[str, Any]:
        labels, file = self._labels
        options = super().stored_options() | {"labels": labels.to_json(), "spacing": self.spacing}
        return options | {"labels_file": file and file.as_posix(), "rules_version": self.rules_version}

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        return [report.annotation_counts(scores), *detection_by_size(scores)]

    def conventions(self, scores: Scores) -> dict[str, str]:
        return report.conventions(scores)

    def as_one_scoring(self, results: Sequence[Scores], folds: Folds) -> list[Scores]:
        check_folds(results, folds)
        return list(results)

    def pictures(self, prepared: Files, scores: Scores) -> list[Picture]:
        from fairmark.tasks.segmentation.pictures import draw_worst_cases

        return draw_worst_cases(prepared, scores)

    def over_images(self, pictures: Sequence[Picture], images: Path) -> tuple[list[Picture], list[Problem]]:
        from fairmark.tasks.segmentation.scans import over_scans

        return over_scans(pictures, images)

    def views(self, inputs: ViewInputs) -> CaseViews:
        from fairmark.tasks.segmentation.views import SegmentationViews

        return SegmentationViews(inputs)

    def from_raters(self, by_truth: Sequence[Scores]) -> list[Figure]:
        from fairmark.tasks.segmentation.tolerances import tolerances

        return list(tolerances(by_truth))

    def truth_as_submission(self, truth: Truth[TruthFiles], job: Job) -> object:
        return job.truth

    def for_the_truth(self) -> Self:
        """A threshold above 1 is for entrants' probabilities, and would erase the truth."""
        return replace(self, threshold=None) if (self.threshold or 0) > 1 else self

    def coverage(self, submission: Submission, truth: Truth[TruthFiles], job: Job) -> Coverage:
        return plan.coverage_of(submission, truth.data)

    def whole_answer(self, case: str, files: Sequence[File]) -> Sequence[File]:
        return [file for file in files if volume_stem(file.name) == case] or files

    def custom_formula(self, function: Callable[..., float], worst: float) -> Callable[..., Any]:
        return lambda pair: function(*pair.arrays()) if pair.submission else worst

    @cached_property
    def _labels(self) -> tuple[Labels, Path | None]:
        given = {"objects": EVERY_LABEL} if self.labels is None and self.instances == "labels" else self.labels
        labels, file = (Labels(), None) if given is None else load_labels(given)
        only, refuses = labels.only or self.other_labels == "skip", self.other_labels == "refuse"
        return replace(labels, only=only, instances=self.instances, refuses_strays=refuses), file

    @cached_property
    def _protocol(self) -> Protocol:
        protocol = load_protocol(self.like) if self.like else Protocol(task=CATALOGUE.task, metrics=DEFAULT_METRICS)
        if protocol.task != CATALOGUE.task:
            raise InputError(f"{protocol.name} is a protocol for {protocol.task}.", "Choose one for segmentation.")
        return protocol

    def _changes_to_the_protocol(self, scores: Scores) -> list[str]:
        """The options that give other scores than the protocol's. One that names no labels takes any."""
        official = Segmentation(like=self.like)
        names = ["absent", "average", "decimals", "instances", *["labels"] * ("labels" in self._protocol.options)]
        defaults = {"absent": "penalise", "average": "targets", "instances": "components"}

        def setting(task: Segmentation, name: str) -> object:
            value = task._labels[0].structures if name == "labels" else getattr(task, name)
            return defaults.get(name) if value is None else value

        changed = [name for name in names if setting(self, name) != setting(official, name)]
        named = {ALL, *(structure.name for structure in self._labels[0].structures)}
        if official.other_labels in ("skip", "refuse") and not named.issuperset(scores.targets):
            changed.append("other_labels")
        return [f"the {name} option" for name in changed]

    def _metrics(self, job: Job) -> tuple[Metric, ...]:
        texts = job.metrics or (() if job.custom_metrics else self._protocol.metrics)
        return (*CATALOGUE.read_all(texts, self._protocol.parameters), *job.custom_metrics)

    def _absent_rule(self, prepared: Files) -> AbsentRule:
        """A rule that the user states holds for unannotated structures too."""
        name = self.absent or "penalise"
        may_be_unannotated = not all(case.holds_all_structures for case in prepared.truth.data.scored.values())
        return AbsentRule(
            name,
            skips_unannotated=may_be_unannotated and name != "skip" and not self.absent,
            charges_lost_cases=name == "score" or self.rules_version > 1,
        )


TASK = Segmentation


def _paths(given: Any) -> list[PathLike]:
    listed = list(given) if isinstance(given, Iterable) and not is_path(given) else [given]
    if not listed or not all(map(is_path, listed)):
        raise InputError(
            "The truth is a path, and the submissions are not.",
            "Give paths on both sides or arrays on both, so that no axis order has to be guessed.",
        )
    return listed
