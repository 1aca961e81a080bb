"""Who took part, and when: counts alone."""

from __future__ import annotations

from datetime import date, timedelta
from itertools import accumulate

from fairmark.challenge.paper.record import PhaseRecord, Record
from fairmark.core.errors import count
from fairmark.core.scores import Figure
from fairmark.report.drawing import Drawing
from fairmark.report.task_figures import plotted


def counts_of(phase: PhaseRecord) -> dict[str, int]:
    found, entries = phase["participation"], phase["entries"].values()
    return {
        "teams that submitted": found["teams"],
        "teams with a scored submission": found["scored_teams"],
        "teams ranked": len({entry["team"] for entry in entries if not entry["baseline"]}),
        "baselines ranked": sum(entry["baseline"] for entry in entries),
        "submissions": sum(found["states"].values()),
        **{f"submissions {state}": number for state, number in found["states"].items()},
        "submissions granted beyond the quota": found["grants"],
    }


def table(phases: list[PhaseRecord]) -> Figure:
    """A column for each phase."""
    counts = {f"phase {phase['name']}": counts_of(phase) for phase in phases}
    names = list(dict.fromkeys(name for column in counts.values() for name in column))
    names.sort(key=lambda name: (name.startswith("submissions"), "granted" in name))
    columns = {heading: [column.get(name, 0) for name in names] for heading, column in counts.items()}
    return Figure("Participation", "table", {"count": names, **columns})


def sentences(record: Record, phases: list[PhaseRecord]) -> list[str]:
    people = "1 person" if record["approved_people"] == 1 else f"{record['approved_people']:,} people"
    return [
        f"Of {count(record['registered_teams'], 'registered team')}, the organisers approved "
        f"{record['approved_teams']:,}, with {people}.",
        *map(_on_phase, phases),
    ]


def _on_phase(phase: PhaseRecord) -> str:
    counts = counts_of(phase)
    return (
        f"{phase['title']}: {count(counts['teams that submitted'], 'team')} made "
        f"{count(counts['submissions'], 'submission')}, and {counts.get('submissions scored', 0):,} of those had a "
        f"score at the end. The ranking has {count(counts['teams ranked'], 'team')} and "
        f"{count(counts['baselines ranked'], 'baseline')}."
    )


def over_time(phases: list[PhaseRecord]) -> Drawing | None:
    """None if only the organisers have submitted."""
    by_day = {phase["title"]: phase["participation"]["days"] for phase in phases}
    if not (dates := [date.fromisoformat(day) for days in by_day.values() for day in days]):
        return None
    span = range((max(dates) - min(dates)).days + 1)
    rows = [
        (title, day, total)
        for title, days in by_day.items()
        for day, total in enumerate(accumulate((days.get(str(min(dates) + timedelta(n)), 0) for n in span), initial=0))
    ]
    columns = dict(zip(("phase", "days", "submissions so far"), zip(*rows, strict=True), strict=True))
    caption = f"Teams' submissions, by the days since the start of {min(dates)} in UTC."
    return plotted(Figure("Submissions", "lines", columns, "days", "submissions so far", "phase", caption=caption))
