"""Loading a challenge's file into the site, which keeps its own copy of every file that this names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from fairmark.challenge import spec
from fairmark.challenge.trial import Trial, with_code_in
from fairmark.core.errors import InputError, count, some
from fairmark.formats.experiments import key_of
from fairmark.server import actions, material, store
from fairmark.server.accounts import COMMAND_LINE
from fairmark.server.models import Challenge, Event, Phase
from fairmark.server.work import queue

_NOT_SCORED_BY = ("tie", "cutoff", "images")


def load(given: spec.Challenge, trials: Sequence[Trial]) -> list[str]:
    """Add the challenge, or bring it up to date. What became of each phase is returned in words."""
    _check_against_site(given)
    try:
        fields = _challenge_fields(given)
        phases = [_phase_fields(trial, position) for position, trial in enumerate(trials)]
    except OSError as error:
        cause = f"{error.filename or given.source} cannot be copied into the site ({error.strerror})."
        raise InputError(cause, "Make room, or check its permissions. The site is as it was.") from None
    with transaction.atomic():
        _check_against_site(given)
        challenge, is_new = Challenge.objects.update_or_create(name=given.name, defaults=fields)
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


def _challenge_fields(given: spec.Challenge) -> dict[str, object]:
    return {
        **{name: getattr(given, name) for name in ("title", "task", "description", "publish_all", "case_scores")},
        "training": material.download(given.training, f"{given.name}-training"),
        "agreement_text": given.agreement.text,
        "agreement_form": material.download(given.agreement.form, ""),
        "agreement_by": given.agreement.by,
        "inputs_used": given.inputs_used,
        "stored_limits": asdict(given.limits),
    }


def _phase_fields(trial: Trial, position: int) -> dict[str, object]:
    phase, given = trial.phase, trial.phase.scoring
    origins = [Path(path).absolute() for role, path in given.files.items() if role not in _NOT_SCORED_BY]
    marks = {str(path): material.glance(path) for path in origins}
    files = {role: material.copy(Path(path)) for role, path in given.files.items()}
    scoring = replace(given, files=files, own=list(map(_code, given.own)))
    deciding = replace(
        scoring,
        files={role: key for role, key in files.items() if role not in _NOT_SCORED_BY},
        ranking={name: rule for name, rule in given.ranking.items() if name not in _NOT_SCORED_BY},
        whole=False,
    )
    return {
        **{name: getattr(phase, name) for name in ("title", "kind", "opens", "closes", "reveal")},
        "position": position,
        "inputs": material.download(phase.inputs, f"{phase.name}-inputs"),
        "stored_quota": asdict(phase.quota),
        "stored_scoring": asdict(scoring),
        "facts": trial.facts,
        "origins": marks,
        "edition": key_of(asdict(deciding)),
        "loaded": timezone.now(),
    }


def _store(challenge: Challenge, name: str, fields: dict[str, object]) -> str:
    earlier = challenge.phases.filter(name=name).values_list("edition", flat=True).first()
    phase, _ = challenge.phases.update_or_create(name=name, defaults=fields)
    queue.note_change(phase)
    if earlier in (None, phase.edition):
        return f"{name}: {'its scores stand' if earlier else 'new'}."
    Event.record(COMMAND_LINE, f"changed the truth or the scoring of {phase}")
    again = count(actions.rescore(COMMAND_LINE, phase), "submission")
    return f"{name}: its truth or scoring has changed, so {again} will be scored again."


def _code(own: spec.OwnMetric) -> spec.OwnMetric:
    with store.scratch() as folder:
        copied = with_code_in(folder / "code", own)
        return replace(copied, home=material.copy(folder / "code"))
