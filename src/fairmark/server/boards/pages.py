"""What a reader asks of a board, and what the public board, a private board and a single result then show."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fairmark.challenge.entries import Filter
from fairmark.core.combine import ALL
from fairmark.core.errors import plain, some
from fairmark.server.boards import tables
from fairmark.server.boards.public import Record, omissions, public_submissions, stored_board, why_provisional
from fairmark.server.boards.tables import CONSENSUS
from fairmark.server.models import Phase, Result, Submission, Summary
from fairmark.server.refusals import RefusedError
from fairmark.tasks import task_of


@dataclass(frozen=True)
class BoardQuery:
    target: str = ALL
    stratum: str = ""
    metric: str = ""
    input_used: str = ""
    external_data: str = ""
    search: str = ""
    show: str = "best"

    @classmethod
    def of(cls, query: Mapping[str, Any], inputs_used: Sequence[str]) -> BoardQuery:
        choice = cls(**{name: str(query[name]).strip()[:200] for name in cls.__dataclass_fields__ if query.get(name)})
        _check("input_used", choice.input_used, inputs_used)
        _check("external_data", choice.external_data, ("yes", "no"))
        _check("show", choice.show, ("best", "every"))
        return choice

    def check(self, metadata: Mapping[str, Any]) -> None:
        """Refuse an unknown choice. Falling back on another table would show wrong numbers."""
        _check("target", self.target, metadata["targets"])
        _check("stratum", self.stratum, [name for name in metadata["strata"] if name])
        _check("metric", self.metric, [*(metric["name"] for metric in metadata["metrics"]), CONSENSUS])

    @property
    def given(self) -> dict[str, str]:
        """The choices that differ from the defaults, to pass on in an address or a form."""
        return {name: value for name, value in vars(self).items() if value != getattr(BoardQuery, name)}

    @property
    def within(self) -> Filter:
        return Filter(self.input_used, self.external_data)

    @property
    def is_ranked(self) -> bool:
        """Ranks exist only for the boards that were made beforehand."""
        return self.show == "best" and not self.search

    def admits(self, submission: Submission) -> bool:
        text = f"{submission.team.name} {submission.method} {submission.external_data} {submission.citation}".casefold()
        found = all(word in text for word in self.search.casefold().split())
        return found and self.within.admits(submission.input_used, bool(submission.external_data))


def _check(name: str, given: str, known: Sequence[str]) -> None:
    if given and given not in known:
        others = f" It has {some(known, 10)}." if known else ""
        raise RefusedError(404, f"This leaderboard has no {name} '{plain(given)}'.{others}")


def public_board(phase: Phase, choice: BoardQuery) -> dict[str, Any]:
    """A result that is no longer public goes at once, though the ranks take a moment to follow."""
    public = {entry.pk: entry for entry in public_submissions(phase)}
    provisional = why_provisional(phase)
    status = {"provisional": provisional, "notice": _notice(phase, public.values(), is_provisional=bool(provisional))}
    if not choice.is_ranked:
        return listing(phase, public.values(), choice) | status
    stored = stored_board(phase, choice.within)
    metadata = stored.metadata if stored else phase.metadata
    choice.check(metadata)
    by_target = stored.tables.get(choice.stratum, {}) if stored else {}
    headings = tables.headings_of(metadata, ranked=True)
    if provisional:
        by_target = {target: _without_winners(entries) for target, entries in by_target.items()}
    rows = [(public[number], values) for number, values in by_target.get(choice.target, {}).items() if number in public]
    rules = stored.rules if stored else {}
    lead = _leading(choice, [*[CONSENSUS] * ("mean_rank" in rules), *headings], [values for _, values in rows])
    metric = next((known for known in metadata["metrics"] if known["name"] == lead), metadata["metrics"][0])
    rows = sorted(tables.by_value(rows, metric, ""), key=lambda row: row[1].get(lead, {}).get("rank") or math.inf)
    in_order = {target: by_target[target] for target in metadata["targets"] if target in by_target}
    entries = [entry for entry, _ in rows]
    overview = tables.overview(in_order, entries, metric["name"], headings) if choice.target == ALL else None
    shown = {
        "table": tables.table_of(rows, headings, lead),
        "overview": overview,
        "has_consensus": any(CONSENSUS in values for values in by_target.get(ALL, {}).values()),
        "rules": rules,
        "is_whole": len(rows) == len(by_target.get(choice.target, {})),
    }
    return _form(phase, metadata, choice, lead, ranked=True) | status | shown


def _without_winners(entries: Mapping[int, tables.Values]) -> dict[int, dict[str, Record]]:
    return {
        n: {metric: record | {"winner": False} for metric, record in values.items()} for n, values in entries.items()
    }


def _leading(choice: BoardQuery, metrics: Collection[str], rows: Sequence[tables.Values]) -> str:
    """The metric to order by. The mean rank has no value for one structure, nor has `cpm` for one site."""
    names = [name for name in (choice.metric, *metrics) if name in metrics]
    valued = (name for name in names if any(values.get(name, {}).get("value") is not None for values in rows))
    return next(valued, names[0])


def listing(phase: Phase, submissions: Iterable[Submission], choice: BoardQuery) -> dict[str, Any]:
    """A table of the entries, sorted by value and without ranks."""
    metadata = phase.metadata
    choice.check(metadata)
    current = {entry.result_id: entry for entry in submissions if entry.is_up_to_date and choice.admits(entry)}
    found = Summary.objects.filter(result__in=list(current), stratum=choice.stratum, target=choice.target)
    headings = tables.headings_of(metadata, ranked=False)
    lead = _leading(choice, headings, [summary.values for summary in found])
    metric = next(known for known in metadata["metrics"] if known["name"] == lead)
    rows = tables.by_value(((current[summary.result_id], summary.values) for summary in found), metric, choice.target)
    if choice.show == "best":
        firsts = {-entry.pk if entry.team.is_baseline else entry.team_id: entry for entry, _ in reversed(rows)}
        rows = [row for row in rows if row[0] in firsts.values()]
    return _form(phase, metadata, choice, lead, ranked=False) | {"table": tables.table_of(rows, headings, lead)}


def result_tables(phase: Phase, result: Result) -> list[tuple[str, tables.BoardTable]]:
    """For each stratum, a row a target. An older result may have other metrics than the phase has now."""
    strata: dict[str, list[tuple[str, Any]]] = {}
    for summary in result.summaries.all():
        strata.setdefault(summary.stratum, []).append((summary.target, summary.values))
    known = tables.headings_of(phase.metadata, ranked=False)
    held = dict.fromkeys([result.metric, *(name for rows in strata.values() for _, values in rows for name in values)])
    headings = {name: known.get(name, name) for name in held}
    return [
        (stratum, tables.table_of(sorted(rows, key=lambda row: row[0] != ALL), headings, result.metric))
        for stratum, rows in strata.items()
    ]


def _form(phase: Phase, metadata: dict[str, Any], choice: BoardQuery, lead: str, *, ranked: bool) -> dict[str, Any]:
    return {
        "metadata": metadata,
        "choice": choice,
        "ranked": ranked,
        "lead": lead,
        "ordered_instead": lead if choice.metric not in ("", lead) else "",
        "inputs_used": phase.challenge.inputs_used,
        "target_noun": target_noun(phase),
        "stratum_noun": " or ".join(metadata["by"]).capitalize(),
    }


def target_noun(phase: Phase) -> str:
    return task.wording.target.capitalize() if (task := task_of(phase.challenge.task)) else "Target"


def _notice(phase: Phase, public: Iterable[Submission], *, is_provisional: bool) -> str:
    if not phase.has_truth:
        return "The runs have not been judged yet. They will be scored after that."
    if phase.is_being_rescored:
        return "Results are being scored again. The earlier ranks are shown until all are done."
    if not is_provisional and phase.ranked_changes != phase.changes and (phase.boards or any(public)):
        return "The ranks are being updated, and do not include the latest change yet."
    return " ".join(omissions(phase, public))
