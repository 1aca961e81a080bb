"""Scoring all cases, and joining their outcomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Message, Problem, raise_first_error
from fairmark.core.metric import Metric
from fairmark.core.scores import Scores
from fairmark.tasks.segmentation.case import CaseInputs, CaseOutcome, CaseScorer, cases_of
from fairmark.tasks.segmentation.lesion_table import LesionEvidence, pairing_metric
from fairmark.tasks.segmentation.plan import Files
from fairmark.tasks.segmentation.problems import problems_of_files, problems_of_voxels
from fairmark.tasks.segmentation.statuses import AbsentRule, StatusTable, with_case_means
from fairmark.tasks.segmentation.structures import Structures
from fairmark.tasks.segmentation.value_checks import binary_label, values_of
from fairmark.tasks.segmentation.values import lone_on_value
from fairmark.tasks.segmentation.version_1 import metrics_in_version_1


def score(
    prepared: Files, metrics: Sequence[Metric], rule: AbsentRule, *, average: str | None, decimals: int | None
) -> Scores:
    raise_first_error(problems := list(problems_of_files(prepared)))
    formulas = metrics_in_version_1(metrics) if prepared.truth.data.rules.version_1 else metrics
    options = {"absent": rule.name, "skips_unannotated": rule.skips_unannotated}
    table = _score_cases(prepared, formulas, rule)
    if not table.targets:
        raise _no_targets(prepared)
    raise_first_error(problems := problems + problems_of_voxels(prepared, table, formulas))
    in_pixels = not any(outcome.truth.has_spacing for outcome in table.outcomes)
    paths = [path for outcome in table.outcomes for reading in outcome.readings for path in reading.paths]
    targets, (values, statuses) = table.targets, table.arrays(formulas)
    pairing = {target: pairing_metric(target, metrics, prepared.truth.data.rules.structures) for target in targets}
    evidence = LesionEvidence(table.lesions(values), pairing) if any(pairing.values()) else {}
    values = values if decimals is None else values.round(decimals)
    if average in ("cases", "cases-or-zero"):
        targets, (values, statuses) = (
            [*targets, ALL],
            with_case_means(values, statuses, table, or_zero=average != "cases"),
        )
    return prepared.scores(
        targets,
        [replace(metric, in_pixels=in_pixels) for metric in metrics],
        values,
        statuses,
        evidence=evidence,
        problems=tuple(problems),
        inputs=(*prepared.truth.paths, *paths),
        options=options | {"in_pixels": in_pixels},
        fingerprints=dict(zip(prepared.truth.cases, (outcome.fingerprint for outcome in table.outcomes), strict=True)),
    )


def check(prepared: Files, metrics: Sequence[Metric], rule: AbsentRule) -> list[Problem]:
    table = _score_cases(prepared, metrics, rule)
    problems = [*problems_of_files(prepared), *problems_of_voxels(prepared, table, metrics)]
    if not table.targets and not any(outcome.truth.errors for outcome in table.outcomes):
        problems.append(Problem.of(_no_targets(prepared)))
    return problems


def _score_cases(prepared: Files, metrics: Sequence[Metric], rule: AbsentRule) -> StatusTable:
    job, cases, rules = prepared.job, cases_of(prepared), prepared.truth.data.rules
    on_disk = isinstance(job.truth, Path)
    threads = 1 if job.executor.scheduler else max(1, job.executor.jobs // len(cases))
    scorer = CaseScorer(replace(rules, threads=threads), metrics, job.is_check)
    if job.kept is not None:
        outcomes = [job.kept[case.name].copy() for case in cases]
    elif job.out and on_disk and not job.custom_metrics:  # a change to a function could not be noticed
        from fairmark.io.journal import Journal
        from fairmark.tasks.segmentation.resuming import resumed

        settings = prepared.task.stored_options(), rule, list(map(str, metrics)), rules.structures
        outcomes = resumed(scorer, cases, job.executor, Journal(job.out, settings))
    else:
        with_helpers = on_disk and not job.custom_metrics
        outcomes = job.executor.map(scorer, cases, cost=CaseInputs.cost, portable=True, with_helpers=with_helpers)
    if not rules.version_1:
        _join_binary_labels(outcomes, rules.structures)
    targets = rules.structures.in_order(target for outcome in outcomes for target in outcome.truth.shown)
    # An empty patch is routine in a training loop, and must not end it.
    return StatusTable(prepared, outcomes, targets if targets or on_disk else ["1"], rule)


def _join_binary_labels(outcomes: Sequence[CaseOutcome], structures: Structures) -> None:
    """Where the truth is binary throughout, call every binary mask by one label, in healthy cases too."""
    truth = values_of(outcome.truth for outcome in outcomes)
    is_empty = not structures.in_order(target for outcome in outcomes for target in outcome.truth.shown)
    label = 1 if is_empty else binary_label(truth, structures)
    if label is None or structures.explains(label):
        return
    for reading in (reading for outcome in outcomes for reading in outcome.readings):
        value = lone_on_value(key for key in reading.held if key != structures.ignore)
        if value is not None and not structures.explains(value):
            reading.held = reading.held - {value} | {label}
            reading.shown = [str(label)] if reading.shown else []


def _no_targets(prepared: Files) -> InputError:
    mend = Message("Check the path, or name the structures in {labels}.")
    return InputError(f"{prepared.job.truth} holds only background.", mend)
