"""What the public board, a private board and a single result show."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from fairmark.core.combine import ALL
from fairmark.server.boards import tables
from fairmark.server.boards.choice import CONSENSUS, Choice
from fairmark.server.boards.public import public_submissions, stored_board
from fairmark.server.models import Job, Phase, Result, Submission, Summary

_TARGETS = {"segmentation": "Structure", "detection": "Site", "annotation": "Word"}


def public_board(phase: Phase, choice: Choice) -> dict[str, Any]:
    """A result that is no longer public goes at once, though the ranks take a moment to follow."""
    public = {own.pk: own for own in public_submissions(phase)}
    if not choice.is_ranked:
        return listing(phase, public.values(), choice) | {"notice": _notice(phase, public.values())}
    stored = stored_board(phase, choice.within)
    facts = stored.facts if stored else phase.facts
    choice.check(facts)
    by_target, lead = stored.tables.get(choice.stratum, {}) if stored else {}, choice.metric or _first(facts)
    rows = [(public[number], own) for number, own in by_target.get(choice.target, {}).items() if number in public]
    metric = next((own for own in facts["metrics"] if own["name"] == lead), facts["metrics"][0])
    rows = sorted(tables.by_value(rows, metric, ""), key=lambda row: row[1].get(lead, {}).get("rank") or math.inf)
    in_order = {target: by_target[target] for target in facts["targets"] if target in by_target}
    return _form(phase, facts, choice, ranked=True) | {
        "table": tables.table_of(rows, tables.headings_of(facts, ranked=True), lead),
        "overview": tables.overview(in_order, [own for own, _ in rows], lead) if choice.target == ALL else None,
        "has_consensus": any(CONSENSUS in own for own in by_target.get(ALL, {}).values()),
        "rules": stored.rules if stored else {},
        "notice": _notice(phase, public.values()),
    }


def listing(phase: Phase, submissions: Iterable[Submission], choice: Choice) -> dict[str, Any]:
    """Each entry's own values, in their order, but with no rank."""
    facts = phase.facts
    choice.check(facts)
    current = {
        own.result.pk: own for own in submissions if _is_current(own, phase) and own.result and choice.admits(own)
    }
    found = Summary.objects.filter(result__in=list(current), stratum=choice.stratum, target=choice.target)
    metric = next((own for own in facts["metrics"] if own["name"] == choice.metric), facts["metrics"][0])
    rows = tables.by_value(((current[own.result_id], own.values) for own in found), metric, choice.target)
    if choice.show == "best":
        firsts = {-own.pk if own.team.is_baseline else own.team_id: own for own, _ in reversed(rows)}
        rows = [row for row in rows if row[0] in firsts.values()]
    table = tables.table_of(rows, tables.headings_of(facts, ranked=False), metric["name"])
    return _form(phase, facts, choice, ranked=False) | {"table": table}


def result_tables(phase: Phase, result: Result) -> list[tuple[str, tables.Table]]:
    """For each stratum, a row a target. An older result may have other metrics than the phase has now."""
    strata: dict[str, list[tuple[str, Any]]] = {}
    for own in result.summaries.all():
        strata.setdefault(own.stratum, []).append((own.target, own.values))
    known = tables.headings_of(phase.facts, ranked=False)
    held = dict.fromkeys([result.metric, *(name for rows in strata.values() for _, values in rows for name in values)])
    headings = {name: known.get(name, name) for name in held}
    return [
        (stratum, tables.table_of(sorted(rows, key=lambda row: row[0] != ALL), headings, result.metric))
        for stratum, rows in strata.items()
    ]


def _is_current(own: Submission, phase: Phase) -> bool:
    return own.state == Submission.State.SCORED and own.result is not None and own.result.edition == phase.edition


def _first(facts: dict[str, Any]) -> str:
    return facts["metrics"][0]["name"]


def _form(phase: Phase, facts: dict[str, Any], choice: Choice, *, ranked: bool) -> dict[str, Any]:
    return {
        "facts": facts,
        "choice": choice,
        "ranked": ranked,
        "inputs_used": phase.challenge.inputs_used,
        "target_noun": target_noun(phase),
        "stratum_noun": " or ".join(facts["by"]).capitalize(),
    }


def target_noun(phase: Phase) -> str:
    return _TARGETS.get(phase.challenge.task, "Target")


def _notice(phase: Phase, public: Iterable[Submission]) -> str:
    if not phase.has_truth:
        return "The runs have yet to be judged. Their scores come after that."
    if phase.jobs.filter(is_rescore=True, state__in=Job.OPEN).exists():
        return "Results are being scored again. The ranks are those from before, until the last is done."
    if phase.ranked_changes != phase.changes and (phase.boards or any(public)):
        return "The ranks are being brought up to date, and do not yet take in the latest change."
    outdated = [own for own in public if not _is_current(own, phase)]
    return f"Left out, as they could not be scored against the corrected truth: {len(outdated)}." if outdated else ""
