"""Which cases are scored, and which of them each algorithm answered."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from fairmark.core.errors import InputError, Problem, count, some, with_nearest
from fairmark.core.task import Listing, Submission
from fairmark.formats.sources import File, is_single
from fairmark.formats.volumes import volume_stem
from fairmark.formats.volumes.dicom import dicom_stem
from fairmark.tasks.segmentation.contents import no_volumes
from fairmark.tasks.segmentation.layout import Cases, array_cases, single_case, submitted_cases
from fairmark.tasks.segmentation.structures import Structures


def listed_cases(listing: Listing, truth: Cases) -> Listing:
    """The list under the truth's case names, which it may give with their extensions."""
    listing.check_header(lambda cell: cell in truth or _stem(cell) in truth)
    names = {listed: listed if listed in truth else _stem(listed) for listed in listing.rows}
    if unknown := [listed for listed, name in names.items() if name not in truth]:
        raise InputError(
            f"{listing.source}, line {listing.lines[unknown[0]]}: the truth lacks {with_nearest(unknown, truth)}.",
            "Correct the name, or delete the row.",
        )
    rows: dict[str, tuple[str, ...]] = {}
    for listed, name in names.items():
        if name in rows:
            raise InputError(
                f"{listing.source}, line {listing.lines[listed]}: {name} is listed twice.", "Keep one row."
            )
        rows[name] = listing.rows[listed]
    return Listing(listing.source, listing.strata, rows)


def _stem(name: str) -> str:
    return volume_stem(name) or dicom_stem(name) or name


def match_submission(
    submission: Submission, truth: Cases, wanted: Sequence[str], *, truth_is_one_file: bool
) -> tuple[Cases, list[Problem]]:
    """A submission's files for the wanted cases, and warnings on unknown cases and on files passed over."""
    name, (found, passed_over) = submission.name, _join_folds(submission, truth, truth_is_one_file)
    strays = [case for case in found if case not in truth]
    missing = [case for case in wanted if case not in found]
    if len(missing) == len(wanted):
        places = some(part if isinstance(part, Path) else name for part in submission.parts.values())
        if not found:
            raise no_volumes(Path(places))
        if not strays:
            raise InputError(f"{places} holds none of the cases that --cases lists.", "Check the list and the path.")
        raise InputError(
            f"No case in {places} has the name of one in the truth: {with_nearest(strays, wanted)}.",
            "Give each case the truth's file or folder name; the extension may differ.",
        )
    problems = []
    if passed_over:
        cause = f"{some(passed_over, 3)}: passed over, for a label map beside it or for cases in a higher folder."
        problems.append(Problem("warning", cause, "If that is not meant, keep all cases in one layout.", name))
    if strays:
        cause = f"{name}: the truth lacks {with_nearest(strays, missing or truth)}."
        problems.append(Problem("warning", cause, "Such cases are not scored. Rename any that is misnamed.", name))
    return {case: found[case] for case in wanted if case in found}, problems


def _join_folds(submission: Submission, truth: Cases, truth_is_one_file: bool) -> tuple[Cases, list[File]]:
    joined: Cases = {}
    passed_over: list[File] = []
    for fold, part in submission.parts.items():
        if isinstance(part, Mapping):
            cases = array_cases(part)
        elif truth_is_one_file and is_single(part) and not fold:
            cases = single_case(part, truth)
        else:
            cases, others = submitted_cases(part, truth)
            passed_over += others
        for name, case in cases.items():
            if name in joined and name in truth:
                raise InputError(
                    f"{submission.name} has {name} twice: {joined[name].all()[0]} and {case.all()[0]}.",
                    "The folds of one algorithm must not share a case. Give different algorithms different names.",
                )
            case.fold, joined[name] = fold, case
    return joined, passed_over


def check_vocabulary(name: str, cases: Cases, structures: Structures, truth: Cases) -> None:
    """Refuse a submission that calls its structures in a way that can match none of the truth's."""
    keys = {key for case in cases.values() for key in case.files}
    if any(structures.takes_numbers() if key is None else structures.may_score(key) for key in keys):
        return
    if any(case.is_bad_dicom() for case in (*cases.values(), *truth.values())):
        return  # reading it will tell the real cause
    mend = "Name a label map after its case, or pass --labels with each structure's name and number."
    if None in keys:
        cause = f"{name} holds label maps, but the truth's structures have names and no numbers."
        mend = f"To pair them, pass --labels with the number of {some(structures.in_order([]), 3)}."
    else:
        files = sorted({spelling for case in cases.values() for spelling in case.spellings.values()})
        shown = with_nearest(files, structures.in_order([]), 5)
        cause = f"{name} has files for {shown}, and the truth has no such structure."
        if any(case.segs for case in cases.values()):
            cause = f"{name} has the segments {shown}, and the truth has no structure of such a name."
            mend = "Segments go by their labels. Pass --labels with each label and the truth's number or name for it."
    raise InputError(cause, mend)


def unjoined_folds(entries: Mapping[str, Cases]) -> list[Problem]:
    """Warn when the shell has expanded a pattern of folds into several algorithms."""
    answered = [case for cases in entries.values() for case in cases]
    if len(entries) < 2 or len(set(answered)) < len(answered):
        return []
    cause = f"The {count(len(entries), 'submission')} {some(entries)} share no case, as folds do."
    return [
        Problem("warning", cause, "To score them as one algorithm, quote a pattern: NAME='runs/fold_*/validation'.")
    ]
