"""Loading a challenge's file into the site, which keeps its own copy of every file that this names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from fairmark.challenge import spec
from fairmark.challenge.code.image_only import without_terms
from fairmark.challenge.judging.qrels import stand_in, write_grades
from fairmark.challenge.trial import Trial, try_phase, with_code_in, with_truth
from fairmark.core.errors import InputError, count, some
from fairmark.formats.experiments import key_of
from fairmark.sandbox.programs import BASES, check_hidden
from fairmark.server import actions, disk, editions, material, store
from fairmark.server.accounts import COMMAND_LINE
from fairmark.server.judging import exhibits
from fairmark.server.models import Challenge, Event, Phase
from fairmark.server.work import queue


def load(given: spec.Challenge, trials: Sequence[Trial]) -> list[str]:
    """Add the challenge, or bring it up to date. What became of each phase is returned in words."""
    _check_against_site(given)
    judged = _judged(given)
    try:
        fields = _challenge_fields(given)
        phases = [
            _phase_fields(given, trial, judged.get(trial.phase.name, "")) | {"position": position}
            for position, trial in enumerate(trials)
        ]
    except OSError as error:
        cause = f"{error.filename or given.source} cannot be copied into the site ({error.strerror})."
        raise InputError(cause, "Make room, or check its permissions. The site is as it was.") from None
    with transaction.atomic():
        _check_against_site(given)
        if _judged(given) != judged:
            raise InputError(f"{given.name} was scored with new judgements meanwhile.", "Load it again.")
        challenge, is_new = Challenge.objects.update_or_create(name=given.name, defaults=fields)
        exhibits.take_in(challenge)
        challenge.phases.exclude(name__in=[phase.name for phase in given.phases]).delete()
        Event.record(COMMAND_LINE, f"{'loaded' if is_new else 'reloaded'} {given.name}")
        return [_store(challenge, trial.phase.name, own) for trial, own in zip(trials, phases, strict=True)]


def _check_against_site(given: spec.Challenge) -> None:
    used = Phase.objects.filter(challenge__name=given.name, submissions__isnull=False).distinct()
    if used.exclude(challenge__task=given.task).exists():
        raise InputError(f"{given.name} has submissions to another task.", "Give this challenge a new name.")
    if lost := used.exclude(name__in=[phase.name for phase in given.phases]):
        cause = f"{given.source.name} lacks the phase {some(phase.name for phase in lost)}, which has submissions."
        raise InputError(cause, "Keep it under that name. Its title and dates may change.")
    if changed := [phase.name for phase in given.phases if used.filter(name=phase.name).exclude(kind=phase.kind)]:
        raise InputError(f"The phase {some(changed)} has submissions of another kind.", "Add a new phase instead.")
    if given.code:
        check_hidden(given.code.base, [settings.SITE.folder])


def _judged(given: spec.Challenge) -> dict[str, str]:
    """By phase. The judgements stay its truth for as long as the challenge is judged."""
    return dict(Phase.objects.filter(challenge__name=given.name).values_list("name", "judged")) if given.judging else {}


def _challenge_fields(given: spec.Challenge) -> dict[str, object]:
    return {
        **{name: getattr(given, name) for name in ("title", "task", "description", "publish_all", "case_scores")},
        "training": material.download(given.training, f"{given.name}-training"),
        "agreement_text": given.agreement.text,
        "agreement_form": material.download(given.agreement.form, ""),
        "agreement_by": given.agreement.by,
        "inputs_used": given.inputs_used,
        "stored_limits": asdict(given.limits),
        "judging": exhibits.kept(given.judging) if given.judging else None,
    }


def _phase_fields(challenge: spec.Challenge, trial: Trial, judged: str) -> dict[str, object]:
    phase, given, facts = trial.phase, trial.phase.scoring, trial.facts
    origins = [Path(path).absolute() for role, path in given.files.items() if role not in editions.NOT_SCORED_BY]
    marks = {str(path): material.glance(path) for path in origins}
    files = {role: material.copy(Path(path)) for role, path in given.files.items()}
    scoring = replace(given, files=files, own=list(map(_code, given.own)))
    if judged:
        scoring = scoring.with_truth(
            editions.judged_truth(judged, files.get("truth", ""), trial.cases if "cases" in files else ())
        )
        facts = try_phase(with_truth(phase, store.path(scoring.files["truth"]))).facts
    elif challenge.judging and "truth" not in files:
        with disk.scratch() as folder:
            grades = stand_in(trial.cases, len(challenge.judging.grades) - 1)
            scoring = scoring.with_truth(material.copy(write_grades(folder / "topics.txt", grades)))
    code = _stored_code(challenge.code, trial) if challenge.code and phase.kind == "code" else None
    inputs, case_list = _inputs(phase, phase.inputs), material.keep_json(list(trial.cases))
    setting = key_of(inputs, code.base, code.per_case and case_list, code.gpus, asdict(code.limits)) if code else ""
    return {
        **{name: getattr(phase, name) for name in ("title", "kind", "opens", "closes", "reveal", "image_only")},
        "inputs": inputs,
        "case_list": case_list,
        "stored_code": asdict(code) if code else None,
        "example": material.download(store.path(code.example), "input") if code else "",
        "setting": setting,
        "given_truth": files.get("truth", ""),
        "judged": judged,
        "stored_quota": asdict(phase.quota),
        "stored_scoring": asdict(scoring),
        "facts": facts,
        "origins": marks,
        "edition": editions.edition_of(scoring, setting),
        "loaded": timezone.now(),
    }


def _inputs(phase: spec.Phase, path: Path | None) -> str:
    """What a phase withholds is not in its copy at all."""
    with disk.scratch() as folder:
        if path and phase.image_only:
            without_terms(path, path := folder / "inputs")
        return material.copy(path) if path and phase.kind == "code" else material.download(path, f"{phase.name}-inputs")


def _stored_code(code: spec.Code, trial: Trial) -> spec.Code:
    return replace(
        code,
        base=code.base if code.base in BASES else material.copy(Path(code.base)),
        example=_inputs(trial.phase, Path(code.example)),
        example_cases=trial.example_cases,
        example_truth=code.example_truth and material.copy(Path(code.example_truth)),
    )


def _store(challenge: Challenge, name: str, fields: dict[str, object]) -> str:
    earlier = challenge.phases.filter(name=name).first()
    phase, _ = challenge.phases.update_or_create(name=name, defaults=fields)
    queue.note_change(phase)
    queue.change_lanes(phase)
    if not earlier or earlier.edition == phase.edition:
        return f"{name}: {'its scores stand' if earlier else 'new'}."
    Event.record(COMMAND_LINE, f"changed the truth or the scoring of {phase}")
    again = count(actions.rescore(COMMAND_LINE, phase), "submission")
    if earlier.setting != phase.setting:
        return f"{name}: its inputs or [code] have changed, so {again} will be run again."
    return f"{name}: its truth or scoring has changed, so {again} will be scored again."


def _code(own: spec.OwnMetric) -> spec.OwnMetric:
    with disk.scratch() as folder:
        copied = with_code_in(folder / "code", own)
        return replace(copied, home=material.copy(folder / "code"))
