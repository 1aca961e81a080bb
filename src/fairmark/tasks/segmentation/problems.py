"""The errors and warnings that follow from all cases together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fairmark.core.errors import Message, MissingCases, Problem, about_option, as_safe, count, some
from fairmark.core.metric import Metric
from fairmark.core.status import Status
from fairmark.io.volumes.colours import label_text
from fairmark.io.volumes.volume import Note
from fairmark.tasks.segmentation import value_checks
from fairmark.tasks.segmentation.case import needs_spacing
from fairmark.tasks.segmentation.lesions import is_panoptic
from fairmark.tasks.segmentation.mixups import mixup_errors, numbering_errors
from fairmark.tasks.segmentation.plan import Files
from fairmark.tasks.segmentation.reading import CaseReading, ShadesError
from fairmark.tasks.segmentation.statuses import StatusTable
from fairmark.tasks.segmentation.structures import reading_order
from fairmark.tasks.segmentation.value_checks import values_of

LEFT_UNSCORED = "that the truth never has, left unscored:"  # stored results are searched for it


def problems_of_files(prepared: Files) -> Iterator[Problem]:
    """Those that show before a voxel is read."""
    yield from prepared.problems
    names, answered = list(prepared.answers), [case for answer in prepared.answers.values() for case in answer.data]
    if not prepared.job.partial and len(names) > 1 and len(set(answered)) == len(answered):
        cause = (
            f"The {count(len(names), 'submission')} {some(names)} share no case, so they may be cross-validation folds."
        )
        mend = Message(
            "To score them as one algorithm, quote a pattern: NAME='runs/fold_*/validation'. If not, pass {partial}."
        )
        yield Problem("error", cause, mend)
    for name in prepared.by:
        if blank := int((prepared.strata[name] == "").any(axis=0).sum()):
            cause = about_option("by", name, f"it is blank for {blank} of the {len(prepared.truth.cases)} cases.")
            yield Problem("warning", cause, "Those cases count only in the overall rows.")


def problems_of_voxels(prepared: Files, table: StatusTable, metrics: Sequence[Metric]) -> list[Problem]:
    problems = list(dict.fromkeys([*_of_truth(prepared, table, metrics), *_of_submissions(prepared, table)]))
    problems[:0] = _stray_labels(prepared, table)
    if prepared.truth.data.rules.version_1:
        return problems
    # Until the values are settled, it cannot be said how well the two sides fit.
    return problems + (
        _ambiguous_values(prepared, table) or ([] if prepared.task.hides_truth else _mixups(prepared, table))
    )


def _stray_labels(prepared: Files, table: StatusTable) -> Iterator[Problem]:
    """Where `--other-labels refuse` allows only the labels that are named."""
    structures, protocol = prepared.truth.data.rules.structures, prepared.task.protocol()
    sides = {None: [outcome.truth for outcome in table.outcomes]}
    sides |= {name: table.readings(a) for a, name in enumerate(prepared.answers)}  # type: ignore[misc]
    for algorithm, readings in sides.items() if structures.refuses_strays else ():
        strays: dict[str, list[str]] = {}
        for case, reading in zip(prepared.truth.cases, readings, strict=True):
            for key in filter(structures.is_stray, reading.held if reading else ()):
                strays.setdefault(label_text(key), []).append(case)
        if strays:
            labels, cases = (
                sorted(strays, key=reading_order),
                dict.fromkeys(c for found in strays.values() for c in found),
            )
            what = f"label{'s' * (len(labels) > 1)} {some(labels, 10)}"
            rules = f"the protocol {protocol.name}" if protocol else "the list of labels"
            cause = f"{algorithm or 'The truth'} has {what} in {some(cases, 3)}, which {rules} does not use."
            mend = f"Number the labels so that {structures.legend()}."
            mend_here = Message("{} Or give your numbering with {labels}.", mend, for_entrants=mend)
            yield Problem("error", cause, mend_here, algorithm, safe=bool(algorithm))


def _of_truth(prepared: Files, table: StatusTable, metrics: Sequence[Metric]) -> Iterator[Problem]:
    truth = {case: outcome.truth for case, outcome in zip(prepared.truth.cases, table.outcomes, strict=True)}
    yield from _of_readings(truth)
    for group in dict.fromkeys(group for groups in table.incomplete_groups.values() for group in groups):
        cases = some((case for case, groups in table.incomplete_groups.items() if group in groups), 3)
        cause = f"{cases}: the truth outlines only part of {group}, so it is left out there as unannotated."
        mend = Message("If the other parts are really absent, save empty masks or ROIs, or pass {absent} penalise.")
        yield Problem("warning", cause, mend)
    structures = prepared.truth.data.rules.structures
    unnamed = [target for target in table.targets if not structures.is_named(target)]
    if len(unnamed) > 1 and not structures.instances_stated and (panoptic := list(filter(is_panoptic, metrics))):
        yield Problem(
            "error",
            f"The truth has the labels {some(unnamed)}. For {some(panoptic)}, each may be one object of an instance "
            "map, or a class whose connected components are the objects.",
            Message("Pass {instances} labels for an instance map, or {instances} components for classes."),
        )
    stated, unstated = ([case for case in truth if truth[case].has_spacing is flag] for flag in (True, False))
    if stated and unstated and any(map(needs_spacing, metrics)):
        yield Problem(
            "error",
            f"The truth has a spacing for {some(stated, 3)} and none for {some(unstated, 3)}, so a mean would mix "
            "millimetres with pixels.",
            Message("Give every case a spacing, score the two groups separately with {cases}, or ask for -m dice."),
        )


def _of_submissions(prepared: Files, table: StatusTable) -> Iterator[Problem]:
    cases, structures = prepared.truth.cases, prepared.truth.data.rules.structures
    all_binary = all(outcome.truth.is_binary for outcome in table.outcomes)
    for a, (name, answer) in enumerate(prepared.answers.items()):
        readings = {case: reading for case, reading in zip(cases, table.readings(a), strict=True) if reading}
        yield from _of_readings(readings, name, all_binary=all_binary)
        expected = (table.statuses[a] != Status.SKIPPED).any(axis=1)
        if missing := [case for case, due in zip(cases, expected, strict=True) if due and case not in answer.data]:
            cause, rule = (
                f"{name} lacks {count(len(missing), 'case')}: {some(missing, 20)}.",
                "A missing case scores worst",
            )
            mend = Message("{}; {cases} chooses which are scored.", rule, for_entrants=f"{rule}.")
            yield MissingCases("warning", cause, mend, name, safe=True)
        given = {key for reading in readings.values() for key in reading.held}
        unread = {key for case in answer.data.values() for key in case.spellings if not structures.may_score(key)}
        if unknown := sorted(structures.targets_of(given | unread) - set(table.targets), key=reading_order):
            amount = count(len(unknown), "label" if all(map(str.isdigit, unknown)) else "structure")
            cause = f"{name} has {amount} {LEFT_UNSCORED} {some(unknown, 10)}."
            yield Problem("warning", cause, Message("To count one as spurious, name it in {labels}."), name, safe=True)


def _of_readings(
    readings: Mapping[str, CaseReading], algorithm: str | None = None, *, all_binary: bool = True
) -> Iterator[Problem]:
    """Each error by case, and each note once. Without an algorithm, the readings are the truth's."""
    noted: dict[Note, list[str]] = {}
    for case, reading in readings.items():
        for error in reading.errors:
            # Whether shades are an error depends on what the truth holds. Other errors are of the file or its grid.
            safe = bool(algorithm) and (all_binary or not isinstance(error, ShadesError))
            yield Problem("invalid" if algorithm else "error", error.cause, error.mend, algorithm, case, safe)
        for note, file in reading.notes:
            noted.setdefault(note, []).append(file)
    for note, files in noted.items():
        yield Problem(
            "warning", f"{some(files, 3)}: {note.cause}", note.mend, algorithm, safe=note.safe and bool(algorithm)
        )


def _ambiguous_values(prepared: Files, table: StatusTable) -> list[Problem]:
    """Errors for values that can be read in two ways."""
    structures, truth = prepared.truth.data.rules.structures, values_of(outcome.truth for outcome in table.outcomes)
    if errors := list(value_checks.truth_errors(truth, structures)):
        return list(map(Problem.of, errors))
    problems = []
    for a, (name, answer) in enumerate(prepared.answers.items()):
        readings = table.readings(a)
        errors = list(value_checks.submission_errors(name, values_of(readings), truth, structures, table.targets))
        errors += value_checks.lone_file_errors(answer.data, readings, table.targets)
        problems += as_safe(Problem.of(error, name) for error in errors)
    return problems


def _mixups(prepared: Files, table: StatusTable) -> list[Problem]:
    """Errors for entries that fit the truth only if they are flipped, inverted or numbered in another way."""
    problems, outcomes, in_memory = list[Problem](), table.outcomes, not isinstance(prepared.job.truth, Path)
    for a, name in enumerate(prepared.answers):
        answered = [(outcome, reading) for outcome in outcomes if (reading := outcome.answers[a]) and reading.shown]
        notes = [(outcome.fingerprint, reading.notes) for outcome, reading in answered if outcome.truth.shown]
        errors = list(mixup_errors(name, notes, in_memory=in_memory))
        if not in_memory:  # a batch in a training loop often lacks a label
            readings = [(outcome.truth, reading) for outcome, reading in answered]
            is_strict = prepared.truth.data.rules.structures.refuses_strays
            errors += numbering_errors(name, readings, table.targets, is_strict=is_strict)
        problems += [Problem.of(error, name) for error in errors]
    if problems or in_memory:
        return problems
    truth = values_of(outcome.truth for outcome in outcomes)
    given = values_of(answer for outcome in outcomes for answer in outcome.answers)
    return list(
        map(Problem.of, value_checks.unanswered_value_errors(given, truth, prepared.truth.data.rules.structures))
    )
