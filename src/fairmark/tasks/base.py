"""What a task declares, and what passes between it and the driver."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats
from fairmark.core.catalogue import Catalogue
from fairmark.core.errors import InputError, Problem
from fairmark.core.inputs import Listing, Submission
from fairmark.core.metric import Metric
from fairmark.core.scores import Figure, Picture, Scores
from fairmark.core.status import unattempted
from fairmark.core.strata import Strata
from fairmark.io.arguments import as_path
from fairmark.io.sources import File
from fairmark.io.submissions import named_submissions
from fairmark.parallel.executor import Executor
from fairmark.tasks.options import options_of

if TYPE_CHECKING:
    from fairmark.tasks.batches import BatchScorer, Forms
    from fairmark.tasks.folds import Folds
    from fairmark.tasks.protocols import Protocol
    from fairmark.tasks.views import CaseViews, ViewInputs

RULES_VERSION = 2  # of what a score means; a hosted challenge keeps the one that its stored results were scored under

T = TypeVar("T")  # the truth, in the task's own terms
A = TypeVar("A")  # one submission, likewise
Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    """What all tasks are given. A task's own options are fields of the task."""

    truth: Any
    submissions: Sequence[Submission]
    metrics: Sequence[str] = ()  # text forms; none means the task's defaults
    cases: Listing | None = None
    algorithms: Listing | None = None
    by: Sequence[str] = ()
    bins: Mapping[str, Sequence[float]] = field(default_factory=dict)  # the edges that `by` gave
    unlisted: Sequence[str] = ()  # submissions that were given, and that `algorithms` leaves out
    group: str | None = None  # for the ranking
    partial: bool = False
    executor: Executor = field(default_factory=Executor)
    custom_metrics: Sequence[Metric] = ()  # `evaluate` puts them after the others
    custom_places: Sequence[int] = ()  # where each was asked for, among all the metrics
    failed: frozenset[str] = frozenset()  # cases that were attempted in vain, and so are not skipped under `partial`
    out: Path | None = None  # the result's folder, where a long task may keep what it has finished
    images: Path | None = None  # to draw the worst cases over
    is_check: bool = False  # look for every problem, and score nothing
    kept: Mapping[str, Any] | None = None  # by case: what the task's `BatchScorer` has already made of it

    def failed_among(self, cases: Iterable[str]) -> Flags:
        return np.array([case in self.failed for case in cases], bool)


@dataclass(frozen=True, eq=False)
class Truth(Generic[T]):
    """The truth of the cases that are scored. It is read once, for all submissions."""

    cases: Sequence[str]
    data: T
    listing: Listing | None = None  # the job's list of cases, under the truth's names for them
    strata: Mapping[str, Sequence[str]] = field(default_factory=dict)  # those that its files give, by case
    problems: Sequence[Problem] = ()
    paths: Sequence[Path] = ()  # the files that were read


@dataclass(frozen=True, eq=False)
class Answer(Generic[A]):
    """One submission, matched with the truth's cases."""

    data: A
    folds: Sequence[str | None]  # by case: the part that names it, or None
    problems: Sequence[Problem] = ()
    paths: Sequence[Path] = ()

    @property
    def named(self) -> Flags:
        return np.array([fold is not None for fold in self.folds], bool)


@dataclass(frozen=True, eq=False)
class Prepared(Generic[T, A]):
    """All that the driver has read and settled."""

    task: Task[T, A]
    job: Job
    truth: Truth[T]
    answers: Mapping[str, Answer[A]]  # by algorithm; in a check, one that cannot be read is left out
    strata: Strata
    by: tuple[str, ...]
    skipped: Flags  # [algorithm, case]: rightly left out, under `partial`
    problems: list[Problem]

    def scores(
        self,
        targets: Sequence[str],
        metrics: Sequence[Metric],
        values: Floats,
        statuses: NDArray[np.uint8],
        **more: Any,
    ) -> Scores:
        """The arrays go by algorithm, case, target and metric. `more` sets further fields, and adds to `options`."""
        paths = (*self.truth.paths, *(path for answer in self.answers.values() for path in answer.paths))
        usual: dict[str, Any] = {
            "strata": self.strata,
            "by": self.by,
            "problems": tuple(self.problems),
            "inputs": paths,
        }
        options = self.task.stored_options() | more.get("options", {})
        axes = tuple(self.answers), tuple(self.truth.cases), tuple(targets), tuple(metrics)
        return Scores(self.task.catalogue.task, *axes, values, statuses, **(usual | more | {"options": options}))


@dataclass(frozen=True)
class Coverage:
    """What a submission leaves unanswered, and what it holds that is not scored. A challenge compares the two.

    Entrants are told of it for free, so it rests only on the names of the cases and the targets.
    """

    unanswered: Sequence[str]  # the cases to be scored that the submission does not name
    unknown: Sequence[str]  # the names that it gives, and that are no case's
    may_omit: bool = False  # in this form, a case in which nothing was found is simply not named
    hides_cases: bool = False  # even their names are hidden, so any number may be unanswered
    formats: str = ""  # those that are read, for a message
    unreadable: Sequence[File] = ()  # its files in other formats
    misplaced: Sequence[File] = ()  # its files in a readable format that are not used
    lost: Sequence[File] = ()  # unreadable files that the task knows to be answers


@dataclass(frozen=True)
class Wording:
    """What commands and pages call the things of a task."""

    truth: tuple[str, str] = "truth", "The ground truth: a file, a folder or a zip."  # its name, and its help
    submission: tuple[str, str] = (
        "submission",
        "Each algorithm's predictions: a file, a folder or a zip. NAME=PATH gives the algorithm a name. "
        "To join several paths, repeat the name or quote a pattern, such as big='runs/fold_*/validation'. "
        "Paths with different cases are folds, and paths with the same cases are repeated training runs.",
    )
    partial: str = (  # the help of --partial
        "Allow an algorithm to leave out whole groups of cases (strata, such as those of --by), or whole targets if "
        "the task permits that. It is then ranked only on the rest."
    )
    progress: str = "files"  # what a progress bar counts
    target: str = "target"
    pictures: str = "Up to three are shown for each algorithm, each in the slice where they differ most."
    demo: str = ""  # what `write_demo` makes up, to follow the task's name: "three networks grade 200 photographs."


@dataclass(frozen=True, kw_only=True)
class Task(ABC, Generic[T, A]):
    """Turns a truth and submissions into scores. Its docstring is its command's help, and its fields its options.

    The docstring may hold the command's examples, in the form that `cli/help.py` describes.

    Only the abstract methods must be written. Where each case has one value on either side, start from `PerCaseTask`.
    """

    catalogue: ClassVar[Catalogue]
    wording: ClassVar[Wording] = Wording()
    partial_strata: ClassVar[tuple[str, ...]] = ()  # those that a partial entry may leave out, though `by` lacks them
    silence_is_an_answer: ClassVar[bool] = False  # a file may leave a case out because nothing was found in it
    always_counted: ClassVar[tuple[str, ...]] = ()  # statuses that the printed table shows even if none occurs
    takes_images: ClassVar[bool] = False  # it has `over_images`
    resumes: ClassVar[bool] = False  # it keeps finished work in `Job.out`
    raters_may_skip: ClassVar[bool] = False  # a target that a truth lacks in a case is unannotated, and not absent
    pools_joined_cases: ClassVar[bool] = False  # after `as_one_scoring`, folds that were scored apart equal the whole
    is_judged: ClassVar[bool] = False  # its cases are topics with terms, and judges can make its truth from a pool

    # A challenge sets these. Where the truth is hidden, no refusal may depend on it, and no submission has a say in
    # how it is read.
    hides_truth: bool = False
    rules_version: int = RULES_VERSION

    def __post_init__(self) -> None:
        for name, option in options_of(type(self)).items():
            object.__setattr__(self, name, option.checked(getattr(self, name)))

    def check_options(self) -> None:
        """Raise InputError for a fault in the options that shows only once they are read in full."""

    def protocol(self) -> Protocol | None:
        """The one that gives this task's defaults, if it follows one."""
        return None

    # Scoring, in the order in which the driver calls them.

    def name_inputs(self, truth: Any, submissions: Any) -> tuple[Any, list[Submission]]:
        """The truth and the named submissions, from what a caller passes."""
        return as_path(truth), named_submissions(submissions)

    @abstractmethod
    def read_truth(self, job: Job) -> Truth[T]:
        """Raises InputError if it cannot be used at all."""

    def cases_in(self, submission: Submission, truth: Truth[T], job: Job) -> set[str]:
        """The scored cases that one part names. They show whether an algorithm's parts are folds or training runs."""
        return {
            case
            for case, fold in zip(truth.cases, self.read_submission(submission, truth, job).folds, strict=True)
            if fold is not None
        }

    def each_submission(self, read: Callable[[Submission, Executor], Result], job: Job) -> list[Result]:
        """How the submissions are shared out. By default they are read side by side, on a cluster if there is one."""
        return job.executor.map(lambda submission: read(submission, Executor()), job.submissions, portable=True)

    @abstractmethod
    def read_submission(self, submission: Submission, truth: Truth[T], job: Job) -> Answer[A]:
        """Raises InputError if it cannot be used at all. This job names no files, as it may go to a cluster."""

    def skipped_cases(self, strata: Iterable[NDArray[np.object_]], attempted: Flags) -> Flags:
        """Those that a partial entry may leave out: by default, whole strata of which it attempts no case."""
        return unattempted(strata, attempted)

    @abstractmethod
    def evaluate(self, prepared: Prepared[T, A]) -> Scores:
        """The values and statuses, by way of `prepared.scores`."""

    def all_problems(self, prepared: Prepared[T, A]) -> list[Problem]:
        """For a check, in place of `evaluate`: the problems so far, and those that it would add."""
        return prepared.problems

    def problems_without_truth(self, job: Job) -> list[Problem]:
        """What a check can still find where the truth cannot be read."""
        return []

    def batch_scorer(self, job: Job, forms: Forms) -> BatchScorer[Any]:
        """For `fairmark.Accumulator`. The job has the metrics and the executor, and no sides."""
        cause = f"{self.catalogue.task} cannot be scored a batch at a time."
        raise InputError(cause, "Collect the answers, and give them all to fairmark.score.")

    def stored_options(self) -> dict[str, Any]:
        """The settings as `run.json` keeps them. Data in memory is only noted as given."""
        values = {name: getattr(self, name) for name in options_of(type(self), "score")}
        return {name: _as_json(value) for name, value in values.items()}

    # Printing and reports. These get the scores alone, as a stored result is all that a report has.

    def summary_tables(self, scores: Scores) -> tuple[Iterable[Figure], Iterable[str]] | None:
        """Tables and notes for the terminal, in place of the table of means."""
        return None

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        """What a report adds for this task. The deciding metric is the first, and `against` is the baseline."""
        return []

    def conventions(self, scores: Scores) -> dict[str, str]:
        """A sentence, by subject, for each setting that changes what a score means.

        The report's methods quote them, and results that differ in one are not ranked together. A sentence
        is empty where the setting needs no mention.
        """
        said = {}
        for name in options_of(type(self), "score"):
            checksum = scores.options.get(f"{name}_checksum")
            value = f"a file with the checksum {checksum}" if checksum else scores.options.get(name)
            said[name] = "" if value is None else f"The option {name} was {value}."
        return said

    def on_equal_terms(self, results: Sequence[Scores]) -> list[Scores]:
        """Results that were scored apart, with the metrics that one run of them all would have ranked by."""
        return list(results)

    def as_one_scoring(self, results: Sequence[Scores], folds: Folds) -> list[Scores]:
        """Results that each hold some of an algorithm's cases, with the evidence that one scoring would have given.

        Raises InputError where that cannot be known. Its cause follows a sentence that names the results.
        """
        return list(results)

    def pictures(self, prepared: Prepared[T, A], scores: Scores) -> list[Picture]:
        """Each algorithm's worst cases. They need the files, so they are made once and stored with the result."""
        return []

    def over_images(self, pictures: Sequence[Picture], images: Path) -> tuple[list[Picture], list[Problem]]:
        """The same pictures over the cases' own images."""
        return list(pictures), []

    def views(self, inputs: ViewInputs) -> CaseViews:
        """What `fairmark view` shows of a case beside its scores. By default that is its image, if there is one."""
        from fairmark.tasks.views import CaseViews

        return CaseViews(inputs)

    def write_demo(self, folder: Path) -> Mapping[str, str]:
        """Made-up data for `fairmark demo`, if the wording has a `demo`: a truth, and the folder `submissions`.

        It returns the names in the folder of the `truth`, and of any other file that an option takes.
        """
        raise NotImplementedError

    # Comparing with raters.

    def rater_as_submission(self, truth: Truth[T], job: Job) -> Any:
        """One rater's truth, in a form that can be scored against another's."""
        return self.truth_as_submission(truth, job)

    def rater_metrics(self) -> Sequence[str]:
        """Where some metrics reward scores, which raters lack: the others, of which the first is the default."""
        return ()

    def from_raters(self, by_truth: Sequence[Scores]) -> list[Figure]:
        """Further tables, from the raters' scores against each of them."""
        return []

    # Hosted challenges.

    @abstractmethod
    def truth_as_submission(self, truth: Truth[T], job: Job) -> Any:
        """The truth in the form of a submission. A challenge is tried with it before it opens."""

    def for_the_truth(self) -> Self:
        """The task without the options that suit only entrants' answers."""
        return self

    def coverage(self, submission: Submission, truth: Truth[T], job: Job) -> Coverage | None:
        """With this, an upload that leaves a case out by mistake is rejected, and so costs no quota."""
        return None

    def check_case_names(self, scores: Scores) -> None:
        """Given the truth's own scores, raise InputError if the names of the cases give the answers away."""

    def check_inputs(self, files_of_other_cases: Callable[[], Sequence[File]], *, has_list: bool) -> Iterator[Problem]:
        """Where it matters that a phase hands out cases which it does not score."""
        return iter(())

    def note_for_entrants(self) -> str:
        """What they must know of the format, beyond the conventions."""
        return ""

    def whole_answer(self, case: str, files: Sequence[File]) -> Sequence[File]:
        """Of the files that a program has written for a case, those that are an answer without the others."""
        return files

    def custom_formula(self, function: Callable[..., float], worst: float) -> Callable[..., Any]:
        """A custom function of one case, as a formula of the kind that `evaluate` calls."""
        return function

    def case_scores(self, scores: Scores) -> Scores | None:
        """Values of single cases from the evidence, for a phase that has only metrics of all cases together."""
        return None


AnyTask = Task[Any, Any]


def _as_json(value: object) -> object:
    if isinstance(value, Path):
        return value.as_posix()
    return value if isinstance(value, bool | int | float | str | None) else True
