"""The audit log records the old and the new value of each setting that changes.

A file is given by its checksum, and a long text from the place where it differs.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby, zip_longest
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from fairmark.challenge import spec
from fairmark.core.errors import count
from fairmark.io.amounts import spell_duration, spell_size
from fairmark.sandbox.programs import BASES
from fairmark.server.models import Challenge, Phase, Submission, has_passed
from fairmark.server.wording import deadline, is_midnight, last_minute, moment

Settings: TypeAlias = dict[str, str]  # by the key in the challenge's file

_NOT_SET, _UNKNOWN = "not set", "unknown"
_SCHEDULE = ("opens", "closes", "final", "reveal", "quota")
_LATER_FLAGS = ("public_truth", "public_inputs")  # which version 1 did not store
_CONTEXT, _LONGEST = 40, 400  # characters of a long text that are logged: before the difference, and in all


def of_challenge(name: str) -> dict[str, Settings]:
    """The settings in words, under the challenge's name and each CHALLENGE/PHASE. Empty for a new challenge."""
    if not (challenge := Challenge.objects.filter(name=name, is_draft=False).first()):
        return {}
    return {
        name: _challenge_settings(challenge),
        **{str(phase): _phase_settings(phase) for phase in challenge.phases.all()},
    }


class Change(NamedTuple):
    subject: str
    key: str
    was: str
    now: str
    is_whole: bool  # its subject is added or removed


def between(before: Mapping[str, Settings], after: Mapping[str, Settings]) -> list[Change]:
    found = []
    for subject in {**before, **after}:
        old, new = before.get(subject, {}), after.get(subject, {})
        values = ((key, old.get(key, _NOT_SET), new.get(key, _NOT_SET)) for key in {**old, **new})
        is_whole = not (old and new)
        found += [
            Change(subject, key, *_where_they_differ(was, now), is_whole)
            for key, was, now in values
            if was not in (now, _UNKNOWN) or (is_whole and key in _SCHEDULE)
        ]
    return found


def in_words(found: Sequence[Change]) -> list[str]:
    """Lines of the audit log."""
    lines = []
    for subject, group in groupby(found, attrgetter("subject")):
        own = {change.key: change for change in group}
        if not any(change.is_whole for change in own.values()):
            lines += [f"changed {key} of {subject} from {change.was} to {change.now}" for key, change in own.items()]
        elif "/" in subject:
            is_added = own["final"].was == _NOT_SET
            schedule = "; ".join(f"{key}: {own[key].now if is_added else own[key].was}" for key in _SCHEDULE)
            lines.append(f"{'added' if is_added else 'removed'} the phase {subject} ({schedule})")
    return lines


def _challenge_settings(challenge: Challenge) -> Settings:
    judging = challenge.judging or {}
    return {
        **{key: _value(getattr(challenge, key)) for key in ("title", "task", "description", "case_scores")},
        "time_zone": challenge.time_zone,
        "picture": _file(challenge.picture),
        "training": _file(challenge.training),
        "publish": "all" if challenge.publish_all else "choice",
        "inputs_used": _value(challenge.inputs_used),
        "agreement.text": _value(challenge.agreement_text),
        "agreement.form": _file(challenge.agreement_form),
        "agreement.by": _value(challenge.agreement_by),
        "phases": _value([phase.name for phase in challenge.phases.all()]),
        **_limits("limits", challenge.limits.to_json()),
        **{f"judging.{key}": _value(judging.get(key)) for key in ("grades", "depth", "runs")},
        **{f"judging.{key}": _file(judging.get(key, "")) for key in ("topics", "collection")},
        "what judges are shown": _file(judging.get("exhibits", "")),
    }


def _phase_settings(phase: Phase) -> Settings:
    scoring = phase.scoring
    settings = {
        **{key: _value(getattr(phase, key)) for key in ("title", "kind", "image_only")},
        **{key: _UNKNOWN if getattr(phase, key) is None else _value(getattr(phase, key)) for key in _LATER_FLAGS},
        "opens": _time(phase.opens),
        "closes": _closing_time(phase.closes),
        "reveal": _time(phase.reveal),
        "final": _value(phase.is_final),
        "quota": str(phase.quota),
        "inputs": _file(phase.inputs),
        **{role: _file(key) for role, key in scoring.files.items()},
        "truth": _file(phase.given_truth),  # without the judgements, which no load changes
        **{key: _value(value) for key, value in scoring.options.items()},
        "metrics": _value(scoring.metrics),
        "partial": _value(scoring.partial),
        "missing": "reject" if scoring.rejects_missing else "worst",
        "the version of the scoring rules": str(scoring.rules_version),
        **{f"ranking.{key}": _value(value) for key, value in scoring.ranking.items()},
        **{
            f"own_metrics.{metric.name}": _value(metric.to_json() | {"home": _file(metric.home)})
            for metric in scoring.custom
        },
    }
    if code := phase.code:
        settings |= {
            "code.base": code.base if code.base in BASES else _file(code.base),
            **{f"code.{key}": _file(getattr(code, key)) for key in ("example", "example_truth")},
            **{f"code.{key}": _value(getattr(code, key)) for key in ("per_case", "gpus")},
            **_limits("code", code.limits.to_json()),
        }
    return settings


def _limits(table: str, limits: Mapping[str, float]) -> Settings:
    spellers: dict[str, Callable[[Any], str]] = {"time": spell_duration, "total_time": spell_duration, "processes": str}
    return {f"{table}.{key}": spellers.get(key, _size)(limit) for key, limit in limits.items()}


def _size(size: int) -> str:
    """In bytes where a larger unit would round it."""
    return spell_size(size) if float(f"{size:.4g}") == size else f"{size:,} bytes"


def _value(value: object) -> str:
    return _NOT_SET if value in (None, "", []) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _time(time: datetime | None) -> str:
    if time is None:
        return _NOT_SET
    time = time.astimezone(UTC)
    return f"{time.day} {time:%b %Y, %H:%M}{f':{time:%S}' if time.second else ''} UTC"


def _closing_time(closes: datetime | None) -> str:
    """Midnight is not written as 23:59 here, or a change from one to the other would not be noticed."""
    if closes and is_midnight(closes := closes.astimezone(UTC)):
        last = last_minute(closes)
        return f"the end of {last.day} {last:%b %Y} UTC"
    return _time(closes)


def _file(key: str) -> str:
    """The key of an organiser's file holds a checksum of its content."""
    if not key:
        return _NOT_SET
    _, checksum, name = key.split("/", 2)
    return f"{name} (checksum {checksum[:12]})"


def _where_they_differ(old: str, new: str) -> tuple[str, str]:
    if old == new or max(len(old), len(new)) <= _LONGEST:
        return old, new
    first = next(place for place, (was, now) in enumerate(zip_longest(old, new)) if was != now)
    start = max(0, first - _CONTEXT)
    end = start + _LONGEST
    old, new = ("..." * (start > 0) + text[start:end] + "..." * (len(text) > end) for text in (old, new))
    return old, new


def consequences(given: spec.Challenge) -> list[str]:
    """Once a team has entered a phase, four kinds of change need `--confirm`.

    If you reopen a closed phase whose scores teams have seen, they could submit again, knowing those scores. In a final
    phase they could also choose another entry to count.

    If you move `reveal` from the past to the future, the scores and the leaderboard are hidden again. The overview then
    says that teams had already seen them.

    If you make a phase final, with `reveal` in the future, the effect is the same. While the phase is open, teams could
    also choose the entry that counts by its score.

    If you make a final phase an ordinary one, its hidden scores are shown at once, and the leaderboard has what teams
    publish.

    You need no confirmation to extend a phase that is still open, or a final phase whose scores have never been shown.
    """
    stored = {phase.name: phase for phase in Phase.objects.filter(challenge__name=given.name)}
    return [
        f"The phase {new.name} has entries from {count(teams, 'team')}. {text}"
        for new in given.phases
        if (old := stored.get(new.name)) and (teams := _teams_in(old)) and (text := _consequence(old, new))
    ]


def hides_shown_scores(old: Phase, new: spec.Phase) -> bool:
    return not old.hides_scores and _hides_scores(new) and bool(_teams_in(old))


def _hides_scores(new: spec.Phase) -> bool:
    return new.reveal is not None and not has_passed(new.reveal)


def _teams_in(phase: Phase) -> int:
    entries = phase.submissions.filter(team__is_baseline=False).exclude(state__in=Submission.FREE)
    return entries.values("team").distinct().count()


def _consequence(old: Phase, new: spec.Phase) -> str:
    parts, will_be_closed = [], has_passed(new.closes)
    was_shown = not old.hides_scores or old.hidden_again is not None
    if old.closes and old.state == "closed" and not will_be_closed and was_shown:
        until = f"until {deadline(new.closes)}" if new.closes else "with no deadline"
        choice = "choose another entry to count" if new.reveal else "take back published results"
        parts.append(
            f"It closed on {deadline(old.closes)}, and they have seen their scores. It would open again {until}, "
            f"so they could submit again and {choice}, knowing those scores."
        )
    if new.reveal and hides_shown_scores(old, new):
        text = f"The scores and the leaderboard, which they have seen, would be hidden until {moment(new.reveal)}."
        parts.append(text)
        if not (old.is_final or will_be_closed):
            parts.append("As the phase becomes final, they could choose the entry that counts by its score.")
    if old.is_final and not new.reveal:
        parts.append("It would no longer be final, so its leaderboard would show what teams publish, not what counted.")
        if old.hides_scores:
            parts.append("Each team would see its hidden scores at once, which cannot be undone.")
    return " ".join(parts)
