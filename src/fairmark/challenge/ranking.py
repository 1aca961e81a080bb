"""Stored results of a phase, ranked by its rules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from fairmark.api.outcome import Ranking
from fairmark.api.ranking import rank
from fairmark.challenge.spec import Scoring
from fairmark.core.metric_names import MetricNames
from fairmark.core.scores import Scores
from fairmark.formats.scores.stored import read_record, read_result
from fairmark.tasks import catalogue_of


def read_scores(folder: Path) -> Scores:
    record = read_record(folder)
    return read_result(folder, record, MetricNames([catalogue_of(record["task"])]))[0].scores


def ranking_of(scoring: Scoring, entries: Sequence[Scores] | Mapping[str, Scores], out: Path | None = None) -> Ranking:
    """The results name the phase's metrics as those that rank."""
    return rank(entries, **scoring.ranking, out=out)
