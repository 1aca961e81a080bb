"""What a program did: on the training case for its team, and on the hidden ones for organisers."""

from __future__ import annotations

from typing import Any

from fairmark.formats.amounts import spell_duration, spell_size
from fairmark.sandbox.programs import BASES
from fairmark.sandbox.terms import Limits
from fairmark.server import store
from fairmark.server.models import Phase, Run, Submission


def trial_log(submission: Submission) -> str | None:
    return store.path(submission.trial_log).read_bytes().decode() if submission.trial_log else None


def hidden_runs(run: Run) -> list[dict[str, Any]]:
    """Those that went wrong come first."""
    record = store.read_json(run.record)
    runs = sorted(record["runs"], key=lambda own: own["status"] == "ok")
    return [own | {"told": Limits(**record["limits"]).told(own["status"])} for own in runs]


def terms_of(phase: Phase) -> dict[str, Any] | None:
    """How a phase runs an entry, and the options that do the same at home."""
    if not (code := phase.code):
        return None
    limits = {name: spell_duration(getattr(code.limits, name)) for name in ("time", "total_time")}
    limits |= {name: spell_size(getattr(code.limits, name)) for name in ("memory", "output", "log")}
    limits["processes"] = str(code.limits.processes)
    options = [f"--base {code.base if code.base in BASES else 'BASE.tar'}", *["--per-case"] * code.per_case]
    options += ["--gpus"] * code.gpus
    options += [
        f"--max-{name.replace('_', '-')} {text.replace(' ', '').replace(',', '')}"
        for name, text in limits.items()
        if getattr(code.limits, name) != getattr(Limits, name)
    ]
    return {"code": code, "limits": limits, "options": " ".join(options), "has_image": code.base not in BASES}
