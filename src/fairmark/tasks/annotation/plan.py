"""All that is read and settled before a word is counted. `check` ends here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairmark.core.columns import COLLECTION, FIXED_COLUMNS
from fairmark.core.errors import InputError, Problem, about
from fairmark.core.metric import Metric
from fairmark.core.status import answer_statuses, unattempted
from fairmark.core.strata import Strata, choose_strata, find_stratum, gather_strata
from fairmark.core.task import Job, Submission
from fairmark.formats.collections.collection import FOLDER, Collection
from fairmark.tasks.annotation.cut import Cut
from fairmark.tasks.annotation.doubts import doubts
from fairmark.tasks.annotation.entry import Entry, read_entry
from fairmark.tasks.annotation.metrics import CATALOGUE, OF_FOUND_WORDS, OF_IMAGES, RANKED_METRICS
from fairmark.tasks.annotation.truth import Truth


@dataclass(frozen=True, eq=False)
class Plan:
    cut: Cut
    entries: list[Entry]
    statuses: list[NDArray[np.uint8]]  # by algorithm: [image]
    metrics: tuple[Metric, ...]
    strata: Strata
    by: tuple[str, ...]
    problems: list[Problem]


def make_plan(job: Job, truth: Truth, asked: Cut) -> Plan:
    """A submission that cannot be used is left out, with an error among the problems."""
    cut, images = asked.or_usual(truth.most_words), truth.scored.images

    def read(submission: Submission) -> Entry | Problem:
        try:
            return read_entry(submission, truth, cut)
        except InputError as error:
            return Problem.of(error, submission.name)

    outcomes = job.workers.map(read, job.submissions, portable=True)
    entries = [outcome for outcome in outcomes if isinstance(outcome, Entry)]
    problems = [*truth.problems, *(outcome for outcome in outcomes if isinstance(outcome, Problem))]
    described = _columns(truth.scored, job.by)
    found = {"fold": [entry.folds for entry in entries]} if not find_stratum("fold", described) else {}
    names = [entry.name for entry in entries]
    strata = gather_strata(
        names, images, case_list=truth.listing, algorithm_list=job.algorithms, found=described | found
    )
    by = choose_strata(job.by, strata) if entries else ()
    # Only what describes the images themselves can be skipped.
    scope = [name for name in by if job.partial and (name in described or (job.cases and name in job.cases.strata))]
    statuses = []
    for a, entry in enumerate(entries):
        skipped = unattempted([strata[name][a] for name in scope], entry.named | job.failed_among(images))
        statuses.append(answer_statuses(skipped, entry.invalid, entry.named))
        problems += about(entry.name, [*entry.problems, *doubts(entry, truth, asked, ~skipped)])
    usual = [*RANKED_METRICS, *["map"] * any(entry.scored for entry in entries), *OF_FOUND_WORDS, *OF_IMAGES]
    return Plan(cut, entries, statuses, CATALOGUE.read_all(job.metrics or usual), strata, by, problems)


def _columns(scored: Collection, by: Sequence[str]) -> dict[str, list[list[str]]]:
    """The collection's own, as strata: those that tell images apart, or that `--by` names."""
    for name in by:
        if find_stratum(name, scored.varying):
            scored.column(name, "--by")
    columns = (
        {**scored.columns} if find_stratum(FOLDER, scored.columns) else {**scored.columns, FOLDER: scored.folders()}
    )
    return {
        name: [column.tolist()]
        for name, column in columns.items()
        if name.casefold() not in {*FIXED_COLUMNS, COLLECTION}
        and (len({value.casefold() for value in set(column)}) > 1 or find_stratum(name, by))
    }
