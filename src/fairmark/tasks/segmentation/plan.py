"""What is settled before a voxel is read: the cases, files and structures of each side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Message, Problem, safe_to_show, some, with_nearest
from fairmark.core.inputs import Listing, Submission
from fairmark.core.names import modality_of, paired
from fairmark.core.suggestions import words_and_numbers
from fairmark.io.sources import File, is_single, list_files
from fairmark.io.volumes import FORMATS, volume_stem
from fairmark.io.volumes.dicom import dicom_stem
from fairmark.tasks.base import Answer, Coverage, Job, Prepared, Truth
from fairmark.tasks.segmentation.contents import no_volumes
from fairmark.tasks.segmentation.file_names import FileNames
from fairmark.tasks.segmentation.labels import Labels
from fairmark.tasks.segmentation.layout import Cases, array_cases, single_case, submitted_cases, truth_cases
from fairmark.tasks.segmentation.legend import Legend
from fairmark.tasks.segmentation.reading import ReadingRules
from fairmark.tasks.segmentation.same_labels import pair_labels
from fairmark.tasks.segmentation.shades import mark_shades
from fairmark.tasks.segmentation.structures import Structures, key_of
from fairmark.tasks.segmentation.version_1 import labels_in_version_1

Spacing = Sequence[float]


@dataclass(frozen=True)
class TruthFiles:
    scored: Cases
    known: Cases  # also those that the list of cases leaves out
    rules: ReadingRules
    legend: Legend | None  # version 1 of the rules has none
    is_one_file: bool  # or the folder of one RTSTRUCT and its series
    spacing: Spacing | Mapping[str, Spacing] | None  # the user's, for all cases or by case
    names: FileNames


Files = Prepared[TruthFiles, Cases]


def find_truth(
    job: Job,
    labels: Labels,
    names: FileNames,
    *,
    threshold: float | None,
    spacing: Any,
    reference: Path | None,
    resample: bool,
    version_1: bool,
) -> Truth[TruthFiles]:
    labels = labels_in_version_1(labels) if version_1 else labels
    on_disk = isinstance(job.truth, Path)
    known, problems = (
        names.truth_cases(job.truth) or truth_cases(job.truth, version_1=version_1, reference=reference)
        if on_disk
        else (array_cases(job.truth), [])
    )
    listing = job.cases and _listed_cases(job.cases, known)
    truth = {name: known[name] for name in listing.rows} if listing else known
    has_contours = any(case.rtstructs for case in known.values())
    if reference and not has_contours:
        raise InputError(
            Message("{reference} is for a truth in DICOM RTSTRUCT, and this truth is read as label maps."),
            "Leave it out, or keep the RTSTRUCT files apart from the label maps.",
        )
    files = {key: spelling for case in reversed(truth.values()) for key, spelling in case.spellings.items()}
    legend = None if version_1 else Legend(truth, labels)
    files, aliases = (legend.spellings | files, legend.aliases) if legend else (files, {})
    structures = Structures(labels, files, aliases, truth_has_maps=any(None in case.files for case in truth.values()))
    if ALL in files and structures.names(ALL) == [files[ALL]]:
        case = next(case for case in truth.values() if ALL in case.files or ALL in case.keys.values())
        file = case.files.get(ALL, case.all())[0]
        raise InputError(
            f"{file} names a structure '{ALL}', which is reserved for the mean over all structures.", "Rename it."
        )
    if not version_1:
        mark_shades(truth, structures, threshold, is_truth=True)
    rules = ReadingRules(structures, resample, threshold, version_1)
    is_one_file = on_disk and (is_single(job.truth) or (has_contours and len(known) == 1))
    data = TruthFiles(truth, known, rules, legend, is_one_file, spacing, names)
    return Truth(list(truth), data, listing, {"modality": list(map(modality_of, truth))}, problems)


@safe_to_show()  # it compares the names of cases and structures, which entrants know
def find_answer(submission: Submission, truth: TruthFiles) -> Answer[Cases]:
    structures, threshold, legend = truth.rules.structures, truth.rules.threshold, truth.legend
    cases, problems = _match_cases(submission, truth)
    if legend:
        _take_lone_files_as_maps(cases, structures)
        legend.match(cases)
        mark_shades(cases, structures, threshold, is_truth=False)
        pair_labels(cases, truth.scored, structures, threshold, legend.only_name)
        legend.check_unnamed(cases)
    _check_vocabulary(submission.name, cases, structures, truth.scored)
    return Answer(cases, [cases[name].fold if name in cases else None for name in truth.scored], problems)


def _listed_cases(listing: Listing, truth: Cases) -> Listing:
    """The list under the truth's case names, which it may give with their extensions."""
    listing.check_header(lambda cell: cell in truth or _stem(cell) in truth)
    names = {listed: listed if listed in truth else _stem(listed) for listed in listing.rows}
    if unknown := [listed for listed, name in names.items() if name not in truth]:
        raise InputError(
            f"{listing.source}, line {listing.lines[unknown[0]]}: the truth lacks {with_nearest(unknown, truth)}.",
            "Correct the name, or delete the row.",
        )
    return listing.renamed(names.__getitem__)


def _stem(name: str) -> str:
    return volume_stem(name) or dicom_stem(name) or name


def _match_cases(submission: Submission, truth: TruthFiles) -> tuple[Cases, list[Problem]]:
    """A submission's files for the scored cases, and warnings about unknown cases and unused files."""
    name, wanted = submission.name, truth.scored
    found, passed_over = join_folds(submission, truth)
    strays = [case for case in found if case not in truth.known]
    missing = [case for case in wanted if case not in found]
    if len(missing) == len(wanted):
        places = some(part if isinstance(part, Path) else name for part in submission.parts.values())
        if not found:
            raise no_volumes(Path(places))
        if not strays:
            cause = f"{places} holds none of the cases that"
            raise InputError(
                Message("{} {cases} lists.", cause, for_entrants=f"{cause} are scored."), "Check the list and the path."
            )
        raise InputError(
            f"No case in {places} has the name of one in the truth: {with_nearest(strays, wanted)}.",
            "Name each case as the truth does. The extension may differ, and all may add the same prefix or suffix.",
        )
    by_spelling = {words_and_numbers(case): case for case in missing} if strays and not truth.rules.version_1 else {}
    if twins := {
        stray: by_spelling[words_and_numbers(stray)] for stray in strays if words_and_numbers(stray) in by_spelling
    }:
        raise InputError(
            f"{name} has {paired(twins)}. Each may be a misspelling of that case, which is otherwise missing, "
            "or a different case.",
            "Give it the truth's name, or remove it.",
        )
    problems = []
    if passed_over:
        cause = (
            f"{some(passed_over, 3)}: ignored, because there is a label map next to it or there are cases in a "
            "higher folder."
        )
        problems.append(Problem("warning", cause, "If it should be scored, keep all cases in one layout.", safe=True))
    if strays:
        cause = f"{name}: the truth lacks {with_nearest(strays, missing or truth.known)}."
        problems.append(Problem("warning", cause, "Such cases are not scored. Rename any that is misnamed.", safe=True))
    return {case: found[case] for case in wanted if case in found}, problems


def join_folds(submission: Submission, truth: TruthFiles) -> tuple[Cases, list[File]]:
    """The cases of all of a submission's parts, and the files that are not used."""
    joined: Cases = {}
    passed_over: list[File] = []
    for fold, part in submission.parts.items():
        if isinstance(part, Mapping):
            cases = array_cases(part)
        elif truth.is_one_file and is_single(part) and not fold:
            cases = single_case(part, truth.known, version_1=truth.rules.version_1)
        else:
            cases, others = submitted_cases(part, truth.known, version_1=truth.rules.version_1)
            cases = truth.names.paired(part, cases, truth.known)
            passed_over += others
        for name, case in cases.items():
            if name in joined and name in truth.known:
                raise InputError(
                    f"{submission.name} has {name} twice: {joined[name].all()[0]} and {case.all()[0]}.",
                    "The folds of one algorithm must not share a case, "
                    "and its training runs must have the same cases and the same "
                    "NAME=. Give different algorithms different names.",
                )
            case.fold, joined[name] = fold, case
    return joined, passed_over


def _take_lone_files_as_maps(cases: Cases, structures: Structures) -> None:
    """Where each case's folder holds one file, and its name is no structure's, that is the label map."""
    keys = [key for case in cases.values() for key in case.files]
    if len(keys) > len(cases) or any(case.segs for case in cases.values()) or not structures.takes_numbers():
        return
    if not any(key is not None and structures.may_score(key) for key in keys):
        for case in cases.values():
            if None not in case.files:
                case.files, case.spellings, case.is_guessed_map = {None: case.all()}, {}, True


def _check_vocabulary(name: str, cases: Cases, structures: Structures, truth: Cases) -> None:
    """Refuse a submission if none of its structures can match one of the truth's."""
    named = {key: str(key) for case in cases.values() for key in case.keys.values() if key is not None}
    keys = {key for case in cases.values() for key in case.files if not case.keys} | set(named)
    if not keys or any(structures.takes_numbers() if key is None else structures.may_score(key) for key in keys):
        return
    if any(case.is_bad_dicom() for case in (*cases.values(), *truth.values())):
        return  # reading it will tell the real cause
    mend = Message(
        "Name a label map after its case, or pass {labels} with each structure's name and number.",
        for_entrants="Name a label map after its case.",
    )
    if None in keys:
        cause = f"{name} holds label maps, but the truth's structures have names and no numbers."
        mend = Message("To pair them, pass {labels} with the number of {}.", some(structures.in_order([]), 3))
    else:
        files = sorted(
            {spelling for case in cases.values() for spelling in case.spellings.values()} | {*named.values()}
        )
        shown = with_nearest(files, structures.in_order([]), 5)
        cause = f"{name} has files for {shown}, and the truth has no such structure."
        if named or any(case.segs for case in cases.values()):
            cause = f"{name} has the segments {shown}, and the truth has no structure of such a name."
            mend = Message(
                "Segments are matched by name. Pass {labels} with each segment's name and the truth's number "
                "or name for it.",
                for_entrants="Segments are matched by name.",
            )
    raise InputError(cause, mend)


def coverage_of(submission: Submission, truth: TruthFiles) -> Coverage:
    found, _ = join_folds(submission, truth)
    answered = {case: found[case] for case in truth.scored if case in found}
    used = {str(file) for case in found.values() for file in case.all()}
    unused = [file for file in list_files(submission.parts[""]) if str(file) not in used]
    unreadable = [file for file in unused if not volume_stem(file.name)]
    return Coverage(
        unanswered=[case for case in truth.scored if case not in found],
        unknown=[case for case in found if case not in truth.known],
        formats=FORMATS,
        unreadable=unreadable,
        misplaced=[file for file in unused if volume_stem(file.name)],
        lost=[file for file in unreadable if _is_lost_structure(file, answered, truth.rules.structures)],
    )


def _is_lost_structure(file: File, cases: Cases, structures: Structures) -> bool:
    """Whether it lies in a folder with one file a structure, and is named for a target that has no other file."""
    name = next((folder for folder in reversed(file.parts[:-1]) if folder in cases), None)
    if name is None or cases[name].holds_all_structures or cases[name].rtstructs:
        return False
    key = key_of(file.name.removeprefix(name).lstrip("_. -").partition(".")[0])
    return key not in cases[name].files and structures.may_score(key)
