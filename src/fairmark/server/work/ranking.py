"""The job that makes a phase's public boards, one for each filter, so that no request has to."""

from __future__ import annotations

import json
import zlib
from pathlib import Path

from django.db import transaction

from fairmark.challenge.entries import Entry, best_entries, filters
from fairmark.formats.experiments import key_of
from fairmark.server import store
from fairmark.server.boards.public import public_submissions
from fairmark.server.models import Board, Job, Phase, Result, new_code
from fairmark.server.work import queue
from fairmark.server.work.errands import Errands


def rank(job: Job, folder: Path, errand: Errands) -> None:
    with transaction.atomic():  # the count of changes and the entries, as of one moment
        job.phase = phase = Phase.objects.get(pk=job.phase.pk)
        # Scores against two truths must not meet on a board, so the old one stays until the last is done.
        chosen = None if is_being_rescored(phase) else chosen_results(phase)
    if chosen is None:
        with queue.ending(job):
            return
    rules = phase.facts, phase.scoring.ranking
    keys = {name: key_of(rules, [result.folder for result in own]) for name, own in chosen.items() if own}
    known = dict(phase.stored_boards.values_list("key", "content"))
    wanted = {key: chosen[name] for name, key in keys.items() if key not in known}
    folders = {key: [str(store.path(result.folder)) for result in own] for key, own in wanted.items()}
    for key, table in (errand("rank", boards=folders)["boards"] if wanted else {}).items():
        known[key] = zlib.compress(json.dumps({**table, "facts": phase.facts, "rules": phase.scoring.ranking}).encode())
    with queue.ending(job):
        own = {"ranked_changes": phase.changes, "boards": keys, "stamp": new_code()}
        if Phase.objects.filter(pk=phase.pk, ranked_changes__lte=phase.changes).update(**own):
            phase.stored_boards.exclude(key__in=keys.values()).delete()
            boards = (Board(phase=phase, key=key, content=known[key]) for key in set(keys.values()))
            Board.objects.bulk_create(boards, ignore_conflicts=True)


def is_being_rescored(phase: Phase) -> bool:
    return phase.jobs.filter(is_rescore=True, state__in=Job.OPEN).exists()


def chosen_results(phase: Phase) -> dict[str, list[Result]]:
    """By filter, those that stand on its board."""
    sign, results, entries = phase.facts["metrics"][0]["sign"], {}, []
    for own in public_submissions(phase):
        if (result := own.result) and result.edition == phase.edition and result.has_values:
            team, merit = None if own.team.is_baseline else own.team_id, result.value and sign * result.value
            entries.append(
                Entry(own.pk, team, own.input_used, bool(own.external_data), merit, int(result.attempted, 16))
            )
            results[own.pk] = result
    return {
        str(within): [results[number] for number in best_entries(entries, within)]
        for within in filters(phase.challenge.inputs_used)
    }
