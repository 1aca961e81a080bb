"""All that is settled before a voxel is read: cases, files, structures, metrics and strata."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Problem
from fairmark.core.names import modality_of
from fairmark.core.strata import Strata, choose_strata, find_stratum, gather_strata, near_duplicates
from fairmark.core.task import Job
from fairmark.formats.labels import Labels
from fairmark.formats.sources import is_single
from fairmark.tasks.segmentation.layout import Cases, array_cases, truth_cases
from fairmark.tasks.segmentation.matching import check_vocabulary, listed_cases, match_submission, unjoined_folds
from fairmark.tasks.segmentation.statuses import Scope
from fairmark.tasks.segmentation.structures import Structures

_BACKGROUND = re.compile(r"back|^bg$|clear|unlabel|unknown|none|void|^0$", re.IGNORECASE)


@dataclass(frozen=True)
class Plan:
    truth: Cases
    entries: dict[str, Cases]  # by algorithm
    structures: Structures
    strata: Strata
    by: tuple[str, ...]
    scope: Scope | None  # where entries may be partial
    problems: list[Problem]


def make_plan(job: Job, labels: Labels) -> Plan:
    """A submission that cannot be used is left out, with an error among the problems."""
    on_disk = isinstance(job.truth, Path)
    known, problems = truth_cases(job.truth) if on_disk else (array_cases(job.truth), [])
    listing = job.cases and listed_cases(job.cases, known)
    truth = {name: known[name] for name in listing.rows} if listing else known
    files = {key: spelling for case in reversed(truth.values()) for key, spelling in case.spellings.items()}
    structures = Structures(labels, files, truth_has_maps=any(None in case.files for case in truth.values()))
    if ALL in files and structures.names(ALL) == [files[ALL]]:
        file = next(case.files[ALL][0] for case in truth.values() if ALL in case.files)
        raise InputError(f"{file} names a structure '{ALL}', which stands for the mean over all.", "Rename the file.")

    entries: dict[str, Cases] = {}
    for submission in job.submissions:
        try:
            cases, found = match_submission(
                submission, known, list(truth), truth_is_one_file=on_disk and is_single(job.truth)
            )
            check_vocabulary(submission.name, cases, structures, truth)
        except InputError as error:
            problems.append(Problem.of(error, submission.name))
        else:
            entries[submission.name] = cases
            problems += found
    if not job.partial:
        problems += unjoined_folds(entries)

    modalities = [modality_of(name) for name in truth]
    folds = [[cases[name].fold if name in cases else "" for name in truth] for cases in entries.values()]
    strata = gather_strata(
        list(entries),
        list(truth),
        case_list=listing,
        algorithm_list=job.algorithms,
        found={"modality": [modalities], "fold": folds},
    )
    problems += near_duplicates(strata)
    by = choose_strata(job.by, strata) if entries else ()
    for name in by:
        if blank := int((strata[name] == "").any(axis=0).sum()):
            cause = f"--by {name}: it is blank for {blank} of the {len(truth)} cases."
            problems.append(Problem("warning", cause, "Those count in the overall rows alone."))
    if not _BACKGROUND.search(labels.background):
        cause = f"--labels calls label 0 {labels.background}, but 0 is the background and is not scored."
        problems.append(Problem("warning", cause, "Number the structures from 1."))
    scope = None
    if job.partial and entries:
        modality = find_stratum("modality", strata)
        # Only what describes the cases themselves can be skipped: a missing case has no fold, but is still missing.
        others = [list(strata[name][0]) for name in by if listing and name in listing.strata]
        scope = Scope(list(strata[modality][0]) if modality else [""] * len(truth), others, job.failed_among(truth))
    return Plan(truth, entries, structures, strata, by, scope, problems)
