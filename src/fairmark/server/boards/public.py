"""Which results are public, and their stored boards."""

from __future__ import annotations

import io
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from fairmark.challenge.entries import Filter, stratum_key
from fairmark.formats.records import write_csv, write_json
from fairmark.server.models import Board, Phase, Submission

Record = dict[str, Any]  # a row of ranking.csv
ENTRY_COLUMNS = ("submission", "team", "method", "input_used", "external_data", "citation", "baseline", "partial")
RUN_COLUMNS = ("run_seconds", "peak_bytes")  # in a phase of code


def public_submissions(phase: Phase) -> list[Submission]:
    """Those that are public once the phase shows its scores."""
    scored = phase.submissions.filter(state=Submission.State.SCORED).select_related("team", "result__run")
    if not phase.is_final:
        return list(scored.filter(published=True))
    counted = set(counted_submissions(phase).values())
    return [own for own in scored if (own.published if own.team.is_baseline else own.pk in counted)]


def counted_submissions(phase: Phase) -> dict[int, int]:
    """By team, in a final phase: the one that it chose, or else its last."""
    standing = phase.submissions.filter(state__in=(*Submission.STANDING, *Submission.PENDING))
    return dict(standing.order_by("chosen", "pk").values_list("team", "pk"))


@dataclass(frozen=True, eq=False)
class Stored:
    """A board as it was made, with the phase's facts and rules of that time."""

    columns: list[str]
    rows: list[list[Any]]
    facts: dict[str, Any]
    rules: dict[str, Any]

    def records(self) -> Iterable[tuple[int, Record]]:
        for row in self.rows:
            record = dict(zip(self.columns, row, strict=True))
            yield int(record.pop("algorithm").rpartition(" ")[2]), record

    @cached_property
    def tables(self) -> dict[str, dict[str, dict[int, dict[str, Record]]]]:
        """By stratum, target, submission and metric."""
        tables: dict[str, dict[str, dict[int, dict[str, Record]]]] = {}
        for number, record in self.records():
            stratum = tables.setdefault(stratum_key({name: record[name] for name in self.facts["by"]}), {})
            stratum.setdefault(record["target"], {}).setdefault(number, {})[record["metric"]] = record
        return tables


def stored_board(phase: Phase, within: Filter) -> Stored | None:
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
def _read(key: str) -> Stored:
    return Stored(**json.loads(zlib.decompress(Board.objects.get(key=key).content)))


def export(phase: Phase, within: Filter, kind: str) -> str:
    """The rows of `ranking.csv`, with each entry's description in place of the algorithm."""
    stored, entries = stored_board(phase, within), {own.pk: described(own) for own in public_submissions(phase)}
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


def described(own: Submission) -> tuple[object, ...]:
    texts = own.team.name, own.method, own.input_used, own.external_data, own.citation
    usage = (run.seconds, run.memory) if own.result and (run := own.result.run) else ()
    return own.pk, *texts, own.team.is_baseline, bool(own.result and own.result.is_partial), *usage
