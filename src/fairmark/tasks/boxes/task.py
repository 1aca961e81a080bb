"""The boxes task."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.inputs import Submission
from fairmark.core.scores import PROTOCOL, Figure, Picture, Scores
from fairmark.io.arguments import as_path
from fairmark.io.sources import File
from fairmark.io.submissions import named_submissions
from fairmark.tasks.base import Answer, Coverage, Job, Task, Truth, Wording
from fairmark.tasks.boxes import evaluation, report
from fairmark.tasks.boxes.evaluation import Entries
from fairmark.tasks.boxes.folds import as_one_scoring
from fairmark.tasks.boxes.metrics import CATALOGUE
from fairmark.tasks.boxes.naming import NUMBERINGS, UNKNOWN, image_readings
from fairmark.tasks.boxes.options import Reading
from fairmark.tasks.boxes.readers import FORMATS, is_in_memory, read_side
from fairmark.tasks.boxes.side import LAYOUTS, Boxes, Side
from fairmark.tasks.boxes.submission import read_submission
from fairmark.tasks.boxes.truth import TrueBoxes, read_truth
from fairmark.tasks.folds import Folds
from fairmark.tasks.options import option, options_of
from fairmark.tasks.protocols import Protocol, load_protocol, name_or_file

if TYPE_CHECKING:
    from fairmark.tasks.views import CaseViews, ViewInputs

_LAYOUT = {"metavar": "|".join(LAYOUTS), "choices": LAYOUTS}
_OF_ENTRANTS = ("submission_classes", "class_numbers", "image_ids", "box_format", "units")


@dataclass(frozen=True, kw_only=True)
class BoxDetection(Task[TrueBoxes, Boxes]):
    """Score boxes or instance masks by mAP, and 3D boxes by FROC.

    Reads COCO's JSON (a data set, or a list of results), a folder of YOLO's text files or of Pascal VOC's XML, or a CSV
    such as image,class,xmin,ymin,xmax,ymax,score. The truth and the submissions can have different formats. Images
    and classes are matched by name if both sides have names.
    """

    catalogue = CATALOGUE
    wording = Wording(
        partial="Let an algorithm leave out whole strata.",
        target="class",
        pictures="Up to three are shown for each algorithm: those with the most errors. Only the boxes with an "
        "error have a label. Masks are drawn as the boxes around them, and boxes in 3D are seen along z.",
        demo="three detectors find cells in 120 blood smears.",
    )
    silence_is_an_answer = True
    pools_joined_cases = True
    takes_images = True

    like: Path | str | None = option(
        None,
        "Follow the rules of coco, voc2007 or voc2012, or of a custom protocol's .toml file.",
        metavar="NAME",
        read=name_or_file,
        from_toml=lambda given: given if isinstance(name_or_file(given), str) else None,
    )
    masks: bool = option(False, "Compare the instance masks of COCO's `segmentation` instead of the boxes.")
    classes: Path | None = option(
        None, "All classes, one on each line or in YOLO's data.yaml. The first is number 0.", metavar="FILE"
    )
    submission_classes: Path | None = option(
        None,
        "The list of classes for the submissions, if they number them differently from the truth.",
        metavar="FILE",
    )
    class_numbers: str | None = option(
        None,
        "Whether a submission's class numbers are the truth's ids, or positions in its list of classes. "
        "Default: from-0 for YOLO, and otherwise ids.",
        choices=NUMBERINGS,
        metavar="|".join(NUMBERINGS),
    )
    image_ids: str | None = option(
        None,
        "Whether a submission's image numbers are the truth's ids or its file names, if they could be either.",
        choices=("ids", "names"),
        metavar="ids|names",
    )
    sizes: Path | None = option(
        None,
        "The folder of images. Their sizes are used to convert normalised boxes to pixels.",
        metavar="DIR",
        challenge="phase",
    )
    truth_format: str | None = option(
        None,
        "The format of the true boxes: corner and size, two corners, or centre and size. Default: from the file.",
        **_LAYOUT,
    )
    box_format: str | None = option(None, "The format of the predicted boxes. Default: from the file.", **_LAYOUT)
    units: str | None = option(
        None,
        "Whether the submissions' boxes are in pixels, or normalised by the image's size.",
        choices=("pixels", "normalised"),
        synonyms={"normalized": "normalised"},
        metavar="pixels|normalised",
    )
    matching: str | None = option(
        None,
        "If a prediction's best object is already matched, it tries the next best (coco, the default) or is a false "
        "positive (voc).",
        choices=("coco", "voc"),
        metavar="coco|voc",
        in_protocols=True,
    )
    corners: str | None = option(
        None,
        "A box from xmin to xmax is xmax - xmin wide (continuous, the default), or 1 more (inclusive, as in VOC).",
        choices=("continuous", "inclusive"),
        metavar="continuous|inclusive",
        in_protocols=True,
    )
    max_boxes: int | None = option(
        None,
        "How many predictions of each class in an image count for map and mar. 0 means all. Default: 100.",
        least=0,
        in_protocols=True,
    )
    empty_boxes: str | None = option(
        None,
        "What to do with a true box that has no area: refuse the file (the default), or count it as missed.",
        choices=("refuse", "count"),
        metavar="refuse|count",
        in_protocols=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in self._protocol.options.items() if self._protocol else ():
            if getattr(self, name) is None:
                object.__setattr__(self, name, options_of(BoxDetection)[name].checked(value))

    def protocol(self) -> Protocol | None:
        return self._protocol

    def name_inputs(self, truth: Any, submissions: Any) -> tuple[Any, list[Submission]]:
        given = {"submission": submissions} if is_in_memory(submissions) else submissions
        if not isinstance(given, Mapping) or not any(map(is_in_memory, given.values())):
            return as_path(truth), named_submissions(given)
        return as_path(truth), [
            Submission(str(name), {"": boxes}) if is_in_memory(boxes) else named_submissions({name: boxes})[0]
            for name, boxes in given.items()
        ]

    def read_truth(self, job: Job) -> Truth[TrueBoxes]:
        return read_truth(job, self._reading)

    def read_submission(self, submission: Submission, truth: Truth[TrueBoxes], job: Job) -> Answer[Boxes]:
        return read_submission(submission, truth, self._reading)

    def evaluate(self, prepared: Entries) -> Scores:
        truth = prepared.truth.data
        metrics, ranked = evaluation.choose_metrics(prepared, self._protocol)
        options: dict[str, Any] = {
            "matching": self.matching or "coco",
            "max_boxes": evaluation.settle_max_boxes(truth, self.max_boxes, metrics),
            "normalised": not truth.in_pixels,
        }
        if protocol := self._protocol:
            changed = [name for name, value in protocol.options.items() if getattr(self, name) != value]
            options[PROTOCOL] = protocol.record(CATALOGUE, metrics, changed)
        return evaluation.evaluate(prepared, metrics, ranked, options)

    def all_problems(self, prepared: Entries) -> list[Problem]:
        problems = evaluation.problems_of(prepared)
        try:
            metrics, _ = evaluation.choose_metrics(prepared, self._protocol)
            evaluation.settle_max_boxes(prepared.truth.data, self.max_boxes, metrics)
        except InputError as error:
            problems.append(Problem.of(error))
        return problems

    def summary_tables(self, scores: Scores) -> tuple[Iterable[Figure], Iterable[str]]:
        return report.summary_tables(scores), report.notes(scores)

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        return list(report.figures(scores))

    def conventions(self, scores: Scores) -> dict[str, str]:
        return report.conventions(scores)

    def as_one_scoring(self, results: Sequence[Scores], folds: Folds) -> list[Scores]:
        return as_one_scoring(results, folds)

    def on_equal_terms(self, results: Sequence[Scores]) -> list[Scores]:
        return evaluation.on_equal_terms(results)

    def pictures(self, prepared: Entries, scores: Scores) -> list[Picture]:
        from fairmark.tasks.boxes.pictures import worst_images

        return worst_images(scores, prepared.truth.data)

    def over_images(self, pictures: Sequence[Picture], images: Path) -> tuple[list[Picture], list[Problem]]:
        from fairmark.tasks.boxes.pictures import over_images

        return over_images(pictures, images)

    def views(self, inputs: ViewInputs) -> CaseViews:
        from fairmark.tasks.boxes.views import BoxViews

        return BoxViews(inputs)

    def write_demo(self, folder: Path) -> Mapping[str, str]:
        from fairmark.tasks.boxes.demo import write_demo

        return write_demo(folder)

    def rater_metrics(self) -> Sequence[str]:
        return "f1", "precision", "recall"

    def truth_as_submission(self, truth: Truth[TrueBoxes], job: Job) -> Side:
        data = truth.data
        boxes = data.boxes[~data.boxes.ignored]
        return Side(
            data.source,
            "coco",
            truth.cases,
            data.classes.names,
            True,
            boxes.image,
            boxes.label,
            np.vstack([boxes.low, boxes.size]),
            "xywh",
            lambda row: f"{data.source}, object {row + 1:,}",
            scores=np.ones(len(boxes)),
            outlines=None if boxes.masks is None else boxes.masks.tolist(),
        )

    def for_the_truth(self) -> BoxDetection:
        unset: dict[str, Any] = dict.fromkeys(_OF_ENTRANTS)
        return replace(self, **unset)

    def coverage(self, submission: Submission, truth: Truth[TrueBoxes], job: Job) -> Coverage:
        side = read_side(submission.parts[""], submission.name)
        places = image_readings(side, truth.data.images, self.image_ids)[0].tolist()
        named = set(places)
        return Coverage(
            unanswered=[case for place, case in enumerate(truth.cases) if place not in named],
            unknown=[n for n, p in zip(side.images, places, strict=True) if p == UNKNOWN or p >= len(truth.cases)],
            may_omit=True,
            formats=FORMATS,
        )

    def check_inputs(self, files_of_other_cases: Callable[[], Sequence[File]], *, has_list: bool) -> Iterator[Problem]:
        """An upload with boxes in an unknown image is rejected, which would tell that the image holds no object."""
        if not (files := files_of_other_cases()):
            return
        named = f"{count(len(files), 'file')}: {some(('/'.join(file.parts) for file in files), 3)}"
        if not has_list:
            raise InputError(
                f"its inputs hold images that the truth does not name, in {named}.",
                'Add cases = "PATH", a list of every image that counts, including those without objects.',
            )
        cause = f"its inputs hold images that its list of cases lacks, in {named}."
        yield Problem("warning", cause, "Boxes in them are not counted. If they hold no objects, list them.")

    def note_for_entrants(self) -> str:
        if self.masks:
            return "Give COCO's list of results: image_id, category_id, segmentation and score for each mask."
        return f"Give {FORMATS}, with a score for each box. An image in which nothing is found may be left out."

    def case_scores(self, scores: Scores) -> Scores:
        names = (f"{name}@{scores.options['error_iou']}" for name in ("tp", "fp", "fn"))
        return evaluation.scored_by(scores, CATALOGUE.read_all(names))

    @cached_property
    def _protocol(self) -> Protocol | None:
        protocol = load_protocol(self.like) if self.like else None
        if protocol and protocol.task != CATALOGUE.task:
            raise InputError(f"{protocol.name} is a protocol for {protocol.task}.", "Choose coco, voc2007 or voc2012.")
        return protocol

    @property
    def _reading(self) -> Reading:
        return Reading(*(getattr(self, member.name) for member in fields(Reading)))


TASK = BoxDetection
