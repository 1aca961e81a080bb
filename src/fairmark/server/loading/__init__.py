"""Loading a challenge's file into the site, which keeps its own copy of every file that this names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from fairmark.challenge import spec
from fairmark.challenge.checking.trial import Trial, try_phase, with_code_in, with_truth
from fairmark.challenge.code.image_only import without_terms
from fairmark.challenge.judging.qrels import stand_in, write_grades
from fairmark.core.errors import InputError, count, some
from fairmark.io.checksums import key_of
from fairmark.sandbox.programs import BASES, check_hidden
from fairmark.server import actions, challenge_files, disk, queue, store
from fairmark.server.judging import exhibits
from fairmark.server.loading import browser_edits, changes
from fairmark.server.models import Challenge, Event, Phase
from fairmark.server.models.people import COMMAND_LINE


@dataclass(frozen=True)
class Prepared:
    """The rows of a challenge whose files are in the store."""

    given: spec.Challenge
    fields: dict[str, object]
    phases: list[dict[str, object]]
    judged: dict[str, str]


@dataclass(frozen=True)
class Effects:
    """In words."""

    outcomes: list[str]  # of each phase
    changes: list[str]
    warnings: list[str]  # what must be confirmed


def load(given: spec.Challenge, trials: Sequence[Trial], *, confirmed: bool = False) -> list[str]:
    """The site keeps a copy of every file, so editing yours changes nothing until you load the challenge again.

    If the ground truth, the metrics or another scoring rule has changed, every submission is scored again. The old
    scores are kept, and the old leaderboard is shown until all are done. A phase with submissions cannot be removed or
    renamed.

    A phase keeps the scoring rules of the release that scored it, so that old and new submissions are compared on equal
    terms. It takes the rules of the current release when its ground truth or scoring is changed.
    """

    def check(warnings: Sequence[str]) -> None:
        if warnings and not confirmed:
            mend = "Nothing was changed. Restore the setting, or pass --confirm. For a second round, add a phase."
            raise InputError(f"{given.source.name}: {' '.join(warnings)}", mend)

    _check_against_site(given)
    check(changes.consequences(given))  # before any large file is copied
    prepared = prepare(given, trials)
    with transaction.atomic():
        check((effects := commit(prepared, COMMAND_LINE)).warnings)
    return [*effects.outcomes, *(f"Confirmed: {text}" for text in effects.warnings)]


def prepare(given: spec.Challenge, trials: Sequence[Trial]) -> Prepared:
    _check_against_site(given)
    judged = _judged(given)
    try:
        phases = [
            _phase_fields(given, trial, judged.get(trial.phase.name, "")) | {"position": position}
            for position, trial in enumerate(trials)
        ]
        return Prepared(given, _challenge_fields(given), phases, judged)
    except OSError as error:
        cause = f"{error.filename or given.source} cannot be copied into the site ({error.strerror})."
        raise InputError(cause, "Free some space, or check its permissions. The site is unchanged.") from None


def commit(prepared: Prepared, actor: object, *, in_browser: bool = False) -> Effects:
    """In a transaction, which the caller rolls back unless the warnings have been confirmed."""
    _check_against_site(given := prepared.given)
    if _judged(given) != prepared.judged:
        raise InputError(f"{given.name} was scored with new judgements meanwhile.", "Try again.")
    earlier = Challenge.objects.filter(name=given.name).first()
    before, warnings = changes.of_challenge(given.name), changes.consequences(given)
    challenge, _ = Challenge.objects.update_or_create(name=given.name, defaults=prepared.fields)
    exhibits.take_in(challenge)
    challenge.phases.exclude(name__in=[phase.name for phase in given.phases]).delete()
    verb = "published" if in_browser else "reloaded" if before else "loaded"
    Event.record(actor, f"{verb} {given.name}", challenge)
    stored = [_store(actor, challenge, *pair) for pair in zip(given.phases, prepared.phases, strict=True)]
    found = changes.between(before, changes.of_challenge(given.name))
    if in_browser:
        warnings += [f"Phase {outcome}" for outcome, is_rescored in stored if is_rescored]
    elif earlier:
        warnings += browser_edits.undone(earlier, found, given.as_of)
    browser_edits.note(challenge, found, in_browser=in_browser)
    lines = changes.in_words(found)
    for text in (*lines, *(f"confirmed this change to {given.name}: {text}" for text in warnings)):
        Event.record(actor, text, challenge)
    return Effects([outcome for outcome, _ in stored], lines, warnings)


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
    """The key of each phase's judgements. They stay its truth for as long as the challenge is judged."""
    return dict(Phase.objects.filter(challenge__name=given.name).values_list("name", "judged")) if given.judging else {}


def _challenge_fields(given: spec.Challenge) -> dict[str, object]:
    judging = Challenge.objects.filter(name=given.name).values_list("judging", flat=True).first()
    return {
        **{name: getattr(given, name) for name in ("title", "task", "description", "publish_all", "case_scores")},
        "picture": challenge_files.picture(given.picture),
        "time_zone": given.time_zone,
        "is_draft": False,
        "training": challenge_files.download(given.training, f"{given.name}-training"),
        "agreement_text": given.agreement.text,
        "agreement_form": challenge_files.download(given.agreement.form, ""),
        "agreement_by": given.agreement.by,
        "inputs_used": given.inputs_used,
        "stored_limits": given.limits.to_json(),
        "judging": exhibits.kept(given.judging, judging or {}) if given.judging else None,
    }


def _phase_fields(challenge: spec.Challenge, trial: Trial, judged: str) -> dict[str, object]:
    phase, given, metadata = trial.phase, trial.phase.scoring, trial.metadata
    origins = [Path(path).absolute() for role, path in given.files.items() if role not in challenge_files.NOT_SCORED_BY]
    marks = {str(path): challenge_files.signature(path) for path in origins if not challenge_files.key_at(path)}
    files = {role: challenge_files.copy(Path(path)) for role, path in given.files.items()}
    scoring = replace(given, files=files, custom=list(map(_code, given.custom)))
    if judged:
        scoring = scoring.with_truth(
            challenge_files.judged_truth(judged, files.get("truth", ""), trial.cases if "cases" in files else ())
        )
        metadata = try_phase(with_truth(phase, store.path(scoring.files["truth"]))).metadata
    elif challenge.judging and "truth" not in files:
        with disk.scratch() as folder:
            grades = stand_in(trial.cases, len(challenge.judging.grades) - 1)
            scoring = scoring.with_truth(challenge_files.copy(write_grades(folder / "topics.txt", grades)))
    code = _stored_code(challenge.code, trial) if challenge.code and phase.kind == "code" else None
    inputs, given_inputs = _phase_inputs(challenge, phase)
    case_list = challenge_files.keep_json(list(trial.cases))
    run_hash = key_of(inputs, code.base, code.per_case and case_list, code.gpus, code.limits.to_json()) if code else ""
    scoring_hash = challenge_files.scoring_hash_of(scoring, run_hash)
    earlier = Phase.objects.filter(challenge__name=challenge.name, name=phase.name, scoring_hash=scoring_hash).first()
    if earlier and earlier.scoring.rules_version != scoring.rules_version and earlier.submissions.exists():
        scoring, metadata = replace(scoring, rules_version=earlier.scoring.rules_version), earlier.metadata
    return {
        **{name: getattr(phase, name) for name in ("title", "kind", "opens", "closes", "reveal", "image_only")},
        "public_truth": phase.public_truth,
        "public_inputs": phase.public_inputs,
        "inputs": inputs,
        "given_inputs": given_inputs,
        "case_list": case_list,
        "stored_code": code.to_json() if code else None,
        "example": challenge_files.download(store.path(code.example), "input") if code else "",
        "run_hash": run_hash,
        "given_truth": files.get("truth", ""),
        "judged": judged,
        "stored_quota": phase.quota.to_json(),
        "stored_scoring": scoring.to_json(),
        "metadata": metadata,
        "origins": marks,
        "scoring_hash": scoring_hash,
        "loaded": timezone.now(),
    }


def _phase_inputs(challenge: spec.Challenge, phase: spec.Phase) -> tuple[str, str]:
    """Their key; and that of the upload which they were made from, if it holds terms that the phase withholds."""
    key = challenge_files.key_at(phase.inputs)
    earlier = Phase.objects.filter(challenge__name=challenge.name, name=phase.name, image_only=True).first()
    if earlier and key and key == earlier.inputs:
        if not phase.image_only:
            raise InputError(
                f"The site has the inputs of {phase.name} only without their terms.", "Provide them again."
            )
        if phase.kind == earlier.kind:
            return key, ""
    return _inputs(phase, phase.inputs), key if phase.image_only else ""


def _inputs(phase: spec.Phase, path: Path | None) -> str:
    """Store a phase's inputs. Whatever the phase withholds is not copied at all."""
    with disk.scratch() as folder:
        if path and phase.image_only:
            without_terms(path, path := folder / "inputs")
        if path and phase.kind == "code":
            return challenge_files.copy(path)
        return challenge_files.download(path, f"{phase.name}-inputs")


def _stored_code(code: spec.Code, trial: Trial) -> spec.Code:
    return replace(
        code,
        base=code.base if code.base in BASES else challenge_files.copy(Path(code.base)),
        example=_inputs(trial.phase, Path(code.example)),
        example_cases=trial.example_cases,
        example_truth=code.example_truth and challenge_files.copy(Path(code.example_truth)),
    )


def _store(actor: object, challenge: Challenge, given: spec.Phase, fields: dict[str, object]) -> tuple[str, bool]:
    """What became of the phase, and whether any submission is scored again."""
    earlier = challenge.phases.filter(name=(name := given.name)).first()
    if earlier and changes.hides_shown_scores(earlier, given):
        fields = fields | {"hidden_again": timezone.now()}
    phase, _ = challenge.phases.update_or_create(name=name, defaults=fields)
    queue.note_change(phase)
    if not earlier or earlier.scoring_hash == phase.scoring_hash:
        return f"{name}: {'its scores are unchanged' if earlier else 'new'}.", False
    Event.record(actor, f"changed the truth or the scoring of {phase}", challenge)
    again = count(number := actions.rescore(actor, phase), "submission")
    if earlier.run_hash != phase.run_hash:
        return f"{name}: its inputs or [code] have changed, so {again} will be run again.", number > 0
    return f"{name}: its truth or scoring has changed, so {again} will be scored again.", number > 0


def _code(metric: spec.CustomMetric) -> spec.CustomMetric:
    with disk.scratch() as folder:
        copied = with_code_in(folder / "code", metric)
        return replace(copied, home=challenge_files.copy(folder / "code"))
