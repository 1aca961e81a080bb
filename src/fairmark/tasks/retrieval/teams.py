"""Which columns of `--algorithms` tell a run's team, and its type: text, image or mixed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from fairmark.core.names import bare
from fairmark.tasks.base import Job

_TEAM = ("team", "teamname", "participant", "group")  # the paper's Table 4 says Group
_TYPE = ("type", "runtype", "input", "inputused", "inputs", "modality", "kind", "technique", "group")
_TYPES = {"text", "textual", "image", "visual", "mixed", ""}


def team_and_type(columns: Mapping[str, Iterable[str]]) -> tuple[str | None, str | None]:
    """In the file of `--algorithms`, the column of teams is called `team`, `participant` or `group`.

    The column of types is the one that holds only the values text, image, visual or mixed. If there is none, it is the
    one called `type`, `input`, `modality`, `kind` or `technique`.
    """
    # `columns` holds each column's values, by its name.
    plain = {bare(name): name for name in columns}
    typed = (name for name, values in columns.items() if {""} != {value.casefold() for value in values} <= _TYPES)
    kind = next(typed, None)
    team = next((plain[name] for name in _TEAM if plain.get(name, kind) != kind), None)
    return team, kind or next((plain[name] for name in _TYPE if plain.get(name, team) != team), None)


def teams_of(job: Job) -> list[str] | None:
    """For each submission. One with a blank team is a team by itself."""
    if job.algorithms is None:
        return None
    rows = [job.algorithms.rows[run.name] for run in job.submissions]
    columns = {name: [row[c] for row in rows] for c, name in enumerate(job.algorithms.strata)}
    team, _ = team_and_type(columns)
    return (
        None if team is None else [name or run.name for name, run in zip(columns[team], job.submissions, strict=True)]
    )
