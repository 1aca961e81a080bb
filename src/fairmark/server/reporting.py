"""A public board as an ordinary result folder, for the organisers' paper."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from fairmark.api.outcome import Ranking
from fairmark.challenge.entries import Filter
from fairmark.challenge.ranking import ranking_of, read_scores
from fairmark.core.errors import InputError, some
from fairmark.server import store
from fairmark.server.models import Phase
from fairmark.server.work.ranking import chosen_results, is_being_rescored


def write_results(name: str, out: Path) -> Ranking:
    phases = {str(phase): phase for phase in Phase.objects.select_related("challenge")}
    if not (phase := phases.get(name)):
        mend = f"Choose among {some(phases, 20)}." if phases else "Load a challenge."
        raise InputError(f"The site has no phase {name}.", mend)
    if is_being_rescored(phase):
        raise InputError(f"{name} is being scored again.", "Wait until the queue is empty.")
    if not (results := chosen_results(phase)[str(Filter())]):
        raise InputError(f"{name} has no public result.", "Wait until one is published.")
    names = [f"{own.submission.team.name}: {own.submission.method}" for own in results]
    uses = Counter(names)
    entries = {
        name + f" ({own.submission_id})" * (uses[name] > 1): read_scores(store.path(own.folder))
        for name, own in zip(names, results, strict=True)
    }
    return ranking_of(phase.scoring, entries, out)
