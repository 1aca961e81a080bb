"""The files that a database names."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from fairmark.sandbox.programs import BASES
from fairmark.server.models import Challenge, Member, Phase, Result, Run, Seal, Submission

_FIELDS: dict[Any, tuple[str, ...]] = {
    Seal: ("key",),
    Challenge: ("training", "agreement_form"),
    Phase: ("inputs", "example", "case_list", "given_truth", "judged"),
    Member: ("agreement",),
    Submission: ("upload", "trial_log"),
    Run: ("output", "record"),
    Result: ("folder",),
}


def named_keys(alias: str) -> Iterator[str]:
    for model, fields in _FIELDS.items():
        yield from (key for row in model.objects.using(alias).values_list(*fields) for key in row if key)
    for judging in filter(None, Challenge.objects.using(alias).values_list("judging", flat=True)):
        yield from (judging[name] for name in ("topics", "collection", "exhibits"))
    for phase in Phase.objects.using(alias):
        yield from (*phase.scoring.files.values(), *(own.home for own in phase.scoring.own))
        if code := phase.code:
            yield from (key for key in (code.base, code.example, code.example_truth) if key not in ("", *BASES))
