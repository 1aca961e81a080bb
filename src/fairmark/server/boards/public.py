"""A worker computes a leaderboard for each choice of input used and external data, so no request has to resample.

A result that is withdrawn or made private disappears at once. The ranks, and any new result, follow when the worker is
done.

A search, the list of all entries and a team's private leaderboard show each entry's values without ranks. The
confidence interval of a partial entry may differ a little there, because it is resampled over other cases.
"""

from __future__ import annotations

import io
import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from fairmark.challenge.entries import BoardEntry, Filter, best_entries, filters, number_of, stratum_key
from fairmark.core.errors import count
from fairmark.io.checksums import key_of
from fairmark.io.records import write_csv, write_json
from fairmark.server.models import Board, Job, Phase, Result, Submission

Record = dict[str, Any]  # a row of ranking.csv
ENTRY_COLUMNS = ("submission", "team", "method", "input_used", "external_data", "citation", "baseline", "partial")
RUN_COLUMNS = ("run_seconds", "peak_bytes")  # in a phase of code


def public_submissions(phase: Phase) -> list[Submission]:
    """The submissions that are public once the phase shows its scores."""
    scored = phase.submissions.filter(state=Submission.State.SCORED).select_related("team", "result__run")
    if not phase.is_final:
        return list(scored.filter(published=True))
    counted = set(counted_submissions(phase).values())
    return [entry for entry in scored if (entry.published if entry.team.is_baseline else entry.pk in counted)]


def counted_submissions(phase: Phase) -> dict[int, int]:
    """In a final phase, each team's submission that counts: the one that it chose, or else its last."""
    standing = phase.submissions.filter(state__in=Submission.ELIGIBLE)
    return dict(standing.order_by("chosen", "pk").values_list("team", "pk"))


@dataclass(frozen=True, eq=False)
class StoredBoard:
    """A board as it was made, with the phase's metadata and rules of that time."""

    columns: list[str]
    rows: list[list[Any]]
    metadata: dict[str, Any]
    rules: dict[str, Any]

    def records(self) -> Iterable[tuple[int, Record]]:
        for row in self.rows:
            record = dict(zip(self.columns, row, strict=True))
            yield number_of(record.pop("algorithm")), record

    @cached_property
    def tables(self) -> dict[str, dict[str, dict[int, dict[str, Record]]]]:
        """By stratum, target, submission and metric."""
        tables: dict[str, dict[str, dict[int, dict[str, Record]]]] = {}
        for number, record in self.records():
            stratum = tables.setdefault(stratum_key({name: record[name] for name in self.metadata["by"]}), {})
            stratum.setdefault(record["target"], {}).setdefault(number, {})[record["metric"]] = record
        return tables


def stored_board(phase: Phase, within: Filter) -> StoredBoard | None:
    """None where no public result passes the filter."""
    while key := phase.boards.get(str(within)):
        try:
            return _read(key)
        except Board.DoesNotExist:  # a worker has just replaced it
            phase.refresh_from_db(fields=["boards"])
            if phase.boards.get(str(within)) == key:
                raise
    return None


@lru_cache(maxsize=8)
def _read(key: str) -> StoredBoard:
    content = json.loads(zlib.decompress(Board.objects.get(key=key).content))
    return StoredBoard(content["columns"], content["rows"], content["facts"], content["rules"])


def export(phase: Phase, within: Filter, kind: str) -> str:
    """A leaderboard's export, as CSV or JSON, has the rows of a result folder's `ranking.csv`.

    The column `algorithm` is replaced by `submission`, `team`, `method`, `input_used`, `external_data`, `citation`,
    `baseline` and `partial`.
    """
    stored, entries = stored_board(phase, within), {entry.pk: described(entry) for entry in public_submissions(phase)}
    columns = [
        *ENTRY_COLUMNS,
        *RUN_COLUMNS * bool(phase.code),
        *(name for name in (stored.columns if stored else ()) if name != "algorithm"),
    ]
    records = stored.records() if stored else ()
    rows = ((*entries[number], *record.values()) for number, record in records if number in entries)
    stream = io.StringIO()
    (write_csv if kind == "csv" else write_json)(stream, columns, rows)
    return stream.getvalue()


def described(entry: Submission) -> tuple[object, ...]:
    texts = entry.team.name, entry.method, entry.input_used, entry.external_data, entry.citation
    usage = (run.seconds, run.memory) if entry.result and (run := entry.result.run) else ()
    return entry.pk, *texts, entry.team.is_baseline, bool(entry.result and entry.result.is_partial), *usage


def names_of(entries: Sequence[Submission]) -> dict[int, str]:
    """`Team: method`, by number. Where two would have the same name, the number is added."""
    return _distinct({entry.pk: f"{entry.team.name}: {entry.method}" for entry in entries})


def names_in_sentences(entries: Sequence[Submission]) -> dict[int, str]:
    """`Method (team)`, by number. A colon would seem to divide the sentence."""
    return _distinct({entry.pk: f"{entry.method} ({entry.team.name})" for entry in entries})


def _distinct(names: dict[int, str]) -> dict[int, str]:
    while repeated := {name for name, uses in Counter(names.values()).items() if uses > 1}:
        names = {number: name + f" ({number})" * (name in repeated) for number, name in names.items()}
    return names


def numbered_names(entries: Sequence[Submission], *, with_teams: bool) -> dict[int, str]:
    """As a private board has them."""
    return {entry.pk: f"{entry.pk}: {entry.method}" + f" ({entry.team.name})" * with_teams for entry in entries}


def chosen_results(phase: Phase) -> dict[str, list[Result]]:
    """The results on the board of each filter."""
    sign, results, entries = phase.metadata["metrics"][0]["sign"], {}, []
    for entry in public_submissions(phase):
        if (result := entry.result) and entry.is_up_to_date and result.has_values:
            team, merit = None if entry.team.is_baseline else entry.team_id, result.value and sign * result.value
            attempted = int(result.attempted, 16)
            entries.append(BoardEntry(entry.pk, team, entry.input_used, bool(entry.external_data), merit, attempted))
            results[entry.pk], result.submission = result, entry  # which saves a query for each
    return {
        str(within): [results[number] for number in best_entries(entries, within)]
        for within in filters(phase.challenge.inputs_used)
    }


def boards_to_make(phase: Phase) -> tuple[dict[str, str], dict[str, list[Result]]]:
    """The key of each filter's board, and each board's results by its key. The unfiltered board comes first."""
    rules, chosen = (phase.metadata, phase.scoring.ranking), chosen_results(phase)
    keys = {name: key_of(rules, [result.folder for result in results]) for name, results in chosen.items() if results}
    return keys, {key: chosen[name] for name, key in keys.items()}


def named_results(phase: Phase) -> dict[str, Result]:
    """The results on the unfiltered board, by the names that a paper gives them."""
    results = chosen_results(phase)[str(Filter())]
    return dict(zip(names_of([result.submission for result in results]).values(), results, strict=True))


def outstanding_work(phase: Phase) -> str:
    """What a closed phase's results still wait for, or "" if nothing."""
    if phase.state != "closed":
        return ""
    pending = phase.submissions.filter(state__in=Submission.PENDING)
    if phase.is_final:
        pending = pending.filter(pk__in=counted_submissions(phase).values(), team__is_baseline=False)
    if number := (pending if phase.is_final else pending.filter(published=True)).count():
        return f"{count(number, 'submission')} that will count {'is' if number == 1 else 'are'} not yet scored."
    if phase.is_being_rescored or phase.jobs.filter(kind=Job.Kind.APPLY, state__in=Job.OPEN).exists():
        return "Its submissions are being scored again."
    return ""


def why_provisional(phase: Phase) -> str:
    """A closed phase's leaderboard is provisional until every entry that counts has been run, scored and ranked.

    While it is provisional, it shows no winner, verdict or comparison, and cannot be exported. If a team's entry failed
    because of a server error or a limit, the leaderboard says so. An organiser can then score it again, or cancel it.
    """
    is_behind = phase.state == "closed" and phase.ranked_changes != phase.changes
    if is_behind and (phase.boards or phase.submissions.filter(state=Submission.State.SCORED).exists()):
        return outstanding_work(phase) or "The ranks are being updated."
    return outstanding_work(phase)  # "" if the leaderboard is final


def omissions(phase: Phase, public: Iterable[Submission]) -> Iterator[str]:
    """Sentences on the entries that belong on the board, and are not there."""
    if outdated := sum(not submission.is_up_to_date for submission in public):
        yield f"Left out, as they could not be scored against the corrected truth: {outdated}."
    if failed := failed_entries(phase):
        yield f"The server could not score the final entry of {count(failed, 'team')}, so it is left out."


def failed_entries(phase: Phase) -> int:
    """The teams of a closed final phase whose entry would count, had the server been able to score it."""
    if not phase.is_final or phase.state != "closed":
        return 0
    states = (*Submission.ELIGIBLE, Submission.State.FAILED)
    entries = phase.submissions.filter(state__in=states, team__is_baseline=False).order_by("chosen", "pk")
    return list(dict(entries.values_list("team", "state")).values()).count(Submission.State.FAILED)
