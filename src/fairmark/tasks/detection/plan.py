"""All that is read and settled before a mark is judged. `check` ends here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags
from fairmark.core.errors import InputError, Problem, about, some
from fairmark.core.metric import Metric
from fairmark.core.names import modality_of
from fairmark.core.strata import Strata, choose_strata, find_stratum, gather_strata, near_duplicates
from fairmark.core.task import Job, Submission
from fairmark.tasks.detection import slips
from fairmark.tasks.detection.geometry import Cloud
from fairmark.tasks.detection.marks import Marks, read_marks
from fairmark.tasks.detection.masks import Masked, apply_masks
from fairmark.tasks.detection.metrics import CATALOGUE, FROC
from fairmark.tasks.detection.rules import LUNA16, Rules
from fairmark.tasks.detection.statuses import skipped, statuses
from fairmark.tasks.detection.truth import Truth

_RANKED = ("f1", "precision", "recall")
_ALSO = ("tp", "fp", "fn", "case_recall", "case_precision", "distance", "case_distance", "unmarked")


@dataclass(frozen=True, eq=False)
class Plan:
    truth: Truth
    entries: list[Marks]
    masked: Masked
    statuses: list[NDArray[np.uint8]]  # by algorithm: [scan, target]
    metrics: tuple[Metric, ...]
    ranked: Sequence[str]  # where the user names no metric
    strata: Strata
    by: tuple[str, ...]
    problems: list[Problem]


def make_plan(job: Job, truth: Truth, rules: Rules, frame: str | None, masks: Path | None) -> Plan:
    """A submission that cannot be used is left out, with an error among the problems."""

    def read(submission: Submission) -> tuple[Marks | None, list[Problem]]:
        try:
            marks = read_marks(submission, truth, frame)
        except InputError as error:
            return None, [Problem.of(error, submission.name)]
        mend = "Correct the files, or set --mark-coordinates for those that state no system."
        slipped = list(slips.mirrored(submission.name, truth.lesions, marks.rows, mend))
        return marks, marks.problems + about(submission.name, slipped)

    outcomes = job.workers.map(read, job.submissions, portable=True)
    entries = [marks for marks, _ in outcomes if marks]
    masked = apply_masks(masks, truth, [Cloud.of(marks.rows) for marks in entries], job.workers)
    problems = [*truth.problems, *masked.problems, *(problem for _, met in outcomes for problem in met)]
    found = {
        "modality": [list(map(modality_of, truth.scans))],
        "fold": [[marks.side.folds.get(scan, "") for scan in truth.scans] for marks in entries],
    }
    names = [marks.side.name for marks in entries]
    strata = gather_strata(names, truth.scans, case_list=truth.listing, algorithm_list=job.algorithms, found=found)
    by = choose_strata(job.by, strata) if entries else ()
    # Only what describes the scans themselves can be skipped: a missing scan has no fold, but is still missing.
    scope = [find_stratum("modality", strata), *(name for name in by if job.cases and name in job.cases.strata)]
    by_algorithm, failed = [], job.failed_among(truth.scans)
    for a, marks in enumerate(entries):
        left_out: Flags = skipped(marks, failed, truth.sites, [strata[name][a] for name in scope if name]) & job.partial
        by_algorithm.append(statuses(marks, left_out))
        problems += about(names[a], list(slips.unanswered(truth, marks, left_out[:, -1])))
    ranked, others = ((), job.metrics) if job.metrics else _defaults(rules, truth, entries)
    metrics = CATALOGUE.read_all([*ranked, *others])
    problems += [*near_duplicates(strata), *_on_scores(rules, metrics, entries)]
    return Plan(truth, entries, masked, by_algorithm, metrics, ranked, strata, by, problems)


def _defaults(rules: Rules, truth: Truth, entries: Sequence[Marks]) -> tuple[Sequence[str], Sequence[str]]:
    """The metrics that rank, of which the first decides, and the others."""
    scored = all(marks.scored for marks in entries) and (rules is LUNA16 or any(len(marks.rows) for marks in entries))
    sited = truth.sites and any((marks.rows["site"] != "").any() for marks in entries)
    others = [*_RANKED, *_ALSO, *(["site_accuracy"] if sited else [])]
    if not scored:
        return _RANKED, others
    return (["cpm"], [*FROC, *others]) if rules is LUNA16 else ([*_RANKED, "cpm"], [*FROC, *others])


def _on_scores(rules: Rules, metrics: Sequence[Metric], entries: Sequence[Marks]) -> Iterator[Problem]:
    if not (bare := [marks.side.name for marks in entries if not marks.scored]):
        return
    cause = f"The marks of {some(bare)} have no scores"
    if curved := [metric for metric in metrics if not metric.definition.formula]:
        mend = "Add a column called score, or leave it out of --metric."
        yield Problem("error", f"{cause}, which {curved[0]} needs.", mend, bare[0])
    elif rules is LUNA16:
        yield Problem("warning", f"{cause}.", "So there is no FROC curve, and no cap. Add a column called score.")
    elif any(marks.scored and len(marks.rows) for marks in entries):
        yield Problem("warning", f"{cause}, and others have.", "So there is no cpm. Score those alone to have it.")
