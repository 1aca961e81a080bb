"""The classification task."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Message, Problem, about, count, raise_first_error, some
from fairmark.core.inputs import Submission
from fairmark.core.scores import RANKED, Figure, Scores
from fairmark.core.status import answer_statuses
from fairmark.io.arguments import as_path
from fairmark.io.checksums import key_of
from fairmark.io.scores.cells import check_size
from fairmark.parallel.executor import Executor
from fairmark.tasks.base import Answer, Coverage, Job, Prepared, Result, Task, Truth, Wording
from fairmark.tasks.classification import checks, deciding, demo, report, summary
from fairmark.tasks.classification.arguments import name_submissions
from fairmark.tasks.classification.classes import class_name, classes_of, needs_positive, read_classes
from fairmark.tasks.classification.columns import LOGITS, PROBABILITIES, RAW, Rows
from fairmark.tasks.classification.custom import with_custom_metrics
from fairmark.tasks.classification.deciding import IS_DEFAULT, Holds
from fairmark.tasks.classification.entry import Entry, Reading, match, read_entry
from fairmark.tasks.classification.evidence import ANSWERS, CLASSES, PACKED, POSITIVE
from fairmark.tasks.classification.limits import MOST_PLAIN_SCORES
from fairmark.tasks.classification.metrics import CATALOGUE, scored_by
from fairmark.tasks.classification.reference import Reference, chosen_rows, read_costs, splits_of, validation_rows
from fairmark.tasks.classification.thresholds import read_rule
from fairmark.tasks.classification.truth import CaseIndex, Labelled, read_labelled
from fairmark.tasks.folds import Folds
from fairmark.tasks.options import option

if TYPE_CHECKING:
    from fairmark.tasks.batches import BatchScorer, Forms
    from fairmark.tasks.views import CaseViews, ViewInputs

Entries = Prepared[Reference, Entry]


@dataclass(frozen=True, kw_only=True)
class Classification(Task[Reference, Entry]):
    """Score predicted classes: binary, multi-class, or ordered grades.

    The truth is a table with the columns case and class, a table of one-hot columns, or a folder for each class.
    A submission is a table with the column case, and either a column prediction or a column of scores for each class.
    With two classes, one column of scores is enough.
    """

    catalogue = CATALOGUE
    wording = Wording(target="class", partial="Let an algorithm leave out whole strata.", demo=demo.DEMO)
    pools_joined_cases = True

    positive: str | int | None = option(
        None,
        "The positive class, if there are two. Needed unless the names show it, as 0 and 1 do.",
        metavar="CLASS",
        read=class_name,
        from_toml=str,
    )
    classes: str | Sequence[str | int] | None = option(
        None,
        "All classes in order, separated by commas. A submission's numbers 0, 1, 2 then stand for them. The list may "
        "include classes that the truth lacks.",
        in_python="Or a list of them.",
        metavar="A,B,...",
        read=read_classes,
        from_toml=read_classes,
    )
    ordered: bool = option(False, "The classes are ordered grades. Adds quadratic kappa and grade_error.")
    scores: str | None = option(
        None,
        "The kind of scores, if their headings do not say: probabilities, logits or raw.",
        metavar="KIND",
        choices=(PROBABILITIES, LOGITS, RAW),
        synonyms={"logit": LOGITS, "probability": PROBABILITIES},
    )
    threshold: float | None = option(
        None,
        "With two classes, a case is positive if its probability or raw score is at least this. Default: 0.5 for "
        "probabilities.",
    )
    threshold_from: Path | Any = option(
        None,
        "Choose each algorithm's threshold on the validation cases in this truth. The submissions must include those "
        "cases.",
        in_python="Or a dict by case, or a data frame.",
        challenge=None,
    )
    threshold_rule: str | None = option(
        None,
        "How to choose the threshold on the validation cases: youden (the default), f1, sensitivity@0.9 or "
        "specificity@0.9.",
        metavar="RULE",
        read=read_rule,
        challenge=None,
    )
    costs: Path | None = option(
        None, "A table with the columns truth, prediction and cost, for expected_cost. Other errors cost 1."
    )
    column: str | None = option(None, "The column of the truth that holds the class, if several could.")
    split: str | None = option(
        None, "Score only the cases with this value in the column split, such as test.", challenge="phase"
    )

    def check_options(self) -> None:
        if self.threshold is not None and self.threshold_from is not None:
            raise InputError(Message("{threshold} and {threshold_from} both set the threshold."), "Keep one.")
        if self.threshold_rule and self.threshold_from is None:
            cause = Message(
                "{threshold_rule} needs validation cases, because a threshold is never fitted on the test set."
            )
            raise InputError(cause, Message("Add {threshold_from}, or score -m sensitivity_at_specificity@0.9."))

    def name_inputs(self, truth: Any, submissions: Any) -> tuple[Any, list[Submission]]:
        return as_path(truth), name_submissions(truth, submissions)

    def read_truth(self, job: Job) -> Truth[Reference]:
        self.check_options()
        whole = read_labelled(job.truth, self.column)
        rows, listing = chosen_rows(whole, job.cases, self.split)
        tuning = None if self.threshold_from is None else read_labelled(self.threshold_from, self.column)
        if len(found := {whole.names[row] for row in rows}) < 2:
            cause = f"{whole.place(rows[0])}: all {count(len(rows), 'scored case')} have the class {some(found)}."
            raise InputError(cause, "Give cases of at least two classes.")
        names = list(whole.declared or dict.fromkeys(whole.names))
        stated = None if self.classes is None else read_classes(self.classes)
        classes = classes_of(whole.source, names, stated, None if self.positive is None else str(self.positive))
        if whole.declared and not stated:  # one-hot columns keep their order
            classes = replace(classes, names=tuple(names), positive=_place(classes.positive, classes.names, names))
        places, problems = validation_rows(whole, rows, tuning) if tuning else ([], [])
        added = [
            case
            for case, place in zip(tuning.cases if tuning else (), places, strict=True)
            if place >= len(whole.cases)
        ]
        splits = splits_of(whole)
        reference = Reference(
            classes,
            [whole.cases[row] for row in rows],
            whole.numbers(classes)[rows],
            CaseIndex([*whole.cases, *added], whole.paths and [*whole.paths, *added]),
            len(whole.cases) + len(added),
            len(whole.cases),
            np.array(rows),
            np.array(places, np.int64),
            tuning.numbers(classes) if tuning else np.zeros(0, np.int64),
            whole.headings,
            [splits[row] for row in rows] if splits else (),
            read_costs(self.costs, classes) if self.costs else None,
        )
        self._check_reference(reference, tuning, job)
        strata = {name: [values[row] for row in rows] for name, values in whole.strata.items()}
        paths = [path for path in (job.truth, self.threshold_from, self.costs) if isinstance(path, Path)]
        return Truth(reference.cases, reference, listing, strata, problems, paths)

    def _check_reference(self, reference: Reference, tuning: Labelled | None, job: Job) -> None:
        classes = reference.classes
        if self.threshold is not None or tuning:
            if len(classes) > 2:
                cause = f"A threshold is for two classes, but there are {len(classes):,}."
                raise InputError(cause, "Leave it out: the class with the highest score is predicted.")
            if classes.positive is None:
                raise needs_positive("A threshold is for the positive class", classes)
        if tuning and len(set(tuning.names)) < 2:
            raise InputError(f"{tuning.source} has only the class {tuning.names[0]}.", "Give cases of both classes.")
        if self.ordered:
            deciding.check_order("An ordered task", classes)
        for metric in CATALOGUE.read_all(job.metrics):
            deciding.check_suits_truth(metric, reference)

    def cases_in(self, submission: Submission, truth: Truth[Reference], job: Job) -> set[str]:
        return set(compress(truth.cases, match(submission, truth.data).row_of[truth.data.scored] >= 0))

    def each_submission(self, read: Callable[[Submission, Executor], Result], job: Job) -> list[Result]:
        """Large ones are read in turn, as each takes several times its size in memory."""
        parts = [part for submission in job.submissions for part in submission.parts.values()]
        if max(map(_bytes_of, parts), default=0) > 8 * MOST_PLAIN_SCORES:
            job = replace(job, executor=replace(job.executor, jobs=1))
        return Task.each_submission(self, read, job)

    def read_submission(self, submission: Submission, truth: Truth[Reference], job: Job) -> Answer[Entry]:
        metrics = CATALOGUE.read_all(job.metrics)
        needs_order = not metrics or any(map(deciding.uses_scores, metrics))
        reading = Reading(self.scores, self.threshold, self.threshold_rule or "youden", needs_order)
        entry = read_entry(submission, truth.data, reading)
        refusals = map(Problem.of, deciding.unsuited(entry.source, Holds.of(entry.table), metrics))
        paths = [part for part in submission.parts.values() if isinstance(part, Path)]
        return Answer(entry, entry.folds, [*entry.problems, *refusals], paths)

    def all_problems(self, prepared: Entries) -> list[Problem]:
        problems = self._problems(prepared)
        if prepared.answers and not any(problem.level == "error" for problem in problems):
            return list(self._scores(prepared, problems).problems)
        return problems

    def _problems(self, prepared: Entries) -> list[Problem]:
        problems = list(prepared.problems)
        for (name, answer), skipped in zip(prepared.answers.items(), prepared.skipped, strict=True):
            missing = checks.missing_cases(answer.data.source, answer.named, ~skipped, self._splits_shown(prepared))
            problems += about(name, missing)
        try:
            if not (prepared.job.metrics or prepared.job.custom_metrics):
                deciding.check_comparable({name: Holds.of(a.data.table) for name, a in prepared.answers.items()})
        except InputError as error:
            problems.append(Problem.of(error))
        return problems

    def _splits_shown(self, prepared: Entries) -> Reference:
        """No refusal may depend on a hidden truth's splits."""
        return replace(prepared.truth.data, splits=()) if self.hides_truth else prepared.truth.data

    def evaluate(self, prepared: Entries) -> Scores:
        raise_first_error(problems := self._problems(prepared))
        return with_custom_metrics(self._scores(prepared, problems), prepared.job.custom_metrics)

    def _scores(self, prepared: Entries, problems: Sequence[Problem]) -> Scores:
        reference, answers = prepared.truth.data, prepared.answers
        holds = [Holds.of(answer.data.table) for answer in answers.values()]
        asked = CATALOGUE.read_all(prepared.job.metrics)
        metrics = asked or deciding.default_metrics(holds, reference, ordered=self.ordered)
        invalid, named = np.array([[answer.data.invalid, answer.named] for answer in answers.values()]).swapaxes(0, 1)
        statuses = answer_statuses(prepared.skipped, invalid, named)[..., None, None]
        check_size(some(answers), (*statuses.shape[:3], len(metrics)))
        ranked = list(map(str, asked)) or deciding.ranked_metrics(holds, ordered=self.ordered)
        names = [reference.classes.names[number] for number in reference.truths.tolist()]
        keys = {name: key_of(name) for name in reference.classes.names}
        scores = prepared.scores(
            (ALL,),
            metrics[:1],
            np.full(statuses.shape, np.nan),
            statuses,
            evidence={ANSWERS: pl.concat((answer.data.table for answer in answers.values()), how="diagonal_relaxed")},
            options=self._settings(reference)
            | {IS_DEFAULT: not asked, RANKED: [str(m) for m in metrics if str(m) in ranked]},
            fingerprints=dict(zip(reference.cases, map(keys.__getitem__, names), strict=True)),
        )
        scores = scored_by(scores, metrics)
        found = (about(name, checks.implausible(scores, name, a.data.source)) for name, a in answers.items())
        return replace(scores, problems=(*problems, *(problem for own in found for problem in own)))

    def _settings(self, reference: Reference) -> dict[str, object]:
        classes = reference.classes
        return {
            "classes": list(classes.names) if classes.is_stated else None,
            "threshold_rule": self.threshold_rule or ("youden" if len(reference.validation) else None),
            "validation_cases": len(reference.validation),
            "classes_checksum": key_of(list(classes.names))[:8],
            "costs_checksum": None if reference.costs is None else key_of(reference.costs)[:8],
            CLASSES: list(classes.names),
            POSITIVE: None if classes.positive is None else classes.names[classes.positive],
            PACKED: key_of(sorted(reference.cases))[:8] if reference.is_packed else None,
        }

    def batch_scorer(self, job: Job, forms: Forms) -> BatchScorer[Any]:
        from fairmark.tasks.classification.batches import ClassificationBatches

        return ClassificationBatches(self, job, forms)

    def summary_tables(self, scores: Scores) -> tuple[Iterable[Figure], Iterable[str]]:
        return summary.summary_tables(scores), summary.notes(scores)

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        return list(report.figures(scores))

    def views(self, inputs: ViewInputs) -> CaseViews:
        from fairmark.tasks.classification.views import ClassViews

        return ClassViews(inputs)

    def conventions(self, scores: Scores) -> dict[str, str]:
        return summary.conventions(scores)

    def as_one_scoring(self, results: Sequence[Scores], folds: Folds) -> list[Scores]:
        deciding.check_folds(results, folds)
        return list(results)

    def on_equal_terms(self, results: Sequence[Scores]) -> list[Scores]:
        return deciding.on_equal_terms(results)

    def write_demo(self, folder: Path) -> Mapping[str, str]:
        return demo.write_demo(folder)

    def rater_as_submission(self, truth: Truth[Reference], job: Job) -> dict[str, str]:
        """By name, as raters may use different classes."""
        return {
            case: truth.data.classes.names[k] for case, k in zip(truth.cases, truth.data.truths.tolist(), strict=True)
        }

    def rater_metrics(self) -> Sequence[str]:
        first = "kappa(weights=quadratic)" if self.ordered else "balanced_accuracy"
        others = "accuracy kappa mcc f1 fbeta@2 sensitivity specificity ppv npv youden grade_error expected_cost"
        return list(dict.fromkeys([first, "balanced_accuracy", *others.split()]))

    def truth_as_submission(self, truth: Truth[Reference], job: Job) -> Rows:
        one_hot = np.zeros((len(truth.cases), len(truth.data.classes)), np.float32)
        one_hot[np.arange(len(one_hot)), truth.data.truths] = 1
        return Rows("the truth", list(truth.cases), scores=one_hot, form=PROBABILITIES)  # type: ignore[arg-type]

    def for_the_truth(self) -> Self:
        """The truth's probabilities are 0 and 1, which suit no threshold on raw scores."""
        return replace(self, threshold=None, scores=None)

    def coverage(self, submission: Submission, truth: Truth[Reference], job: Job) -> Coverage:
        matched = match(submission, truth.data)
        unanswered = list(compress(truth.cases, matched.row_of[truth.data.scored] < 0))
        return Coverage(unanswered, matched.unknown, formats="CSV")

    def check_case_names(self, scores: Scores) -> None:
        checks.check_names(scores)

    def note_for_entrants(self) -> str:
        return (
            "Submit one table, with the column case and a column of probabilities for each class, named after it. "
            "To submit only labels, give a column called prediction."
        )

    def case_scores(self, scores: Scores) -> Scores:
        return scored_by(scores, CATALOGUE.read_all(["accuracy"]))


TASK = Classification


def _bytes_of(part: Any) -> int:
    with suppress(OSError):  # its reader reports that
        return part.stat().st_size if isinstance(part, Path) else int(getattr(part, "nbytes", 0))
    return 0


def _place(number: int | None, names: Sequence[str], among: Sequence[str]) -> int | None:
    return None if number is None else among.index(names[number])
