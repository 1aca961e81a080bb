"""For everyone, in words and tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fairmark.core.combine import ALL
from fairmark.core.errors import count, some
from fairmark.ranking.claims.gaps import shuffles_for
from fairmark.ranking.claims.subgroups import FEWEST_IN_SUBGROUP, Subgroup, Subgroups
from fairmark.ranking.repeats import has_repeats
from fairmark.ranking.standings import Standings
from fairmark.report import wording
from fairmark.report.blocks import Block, Heading, Paragraph, TableCell, TextTable
from fairmark.report.tables import comparisons
from fairmark.report.verdict import verdict
from fairmark.report.wording import number

Row = Mapping[str, Any]


def title(found: Subgroups) -> str:
    return ", ".join(filter(None, ["Subgroups", wording.strata_name(found.overall.strata)]))


def subgroups_document(standings: Standings) -> Iterator[Block]:
    for found in standings.subgroups:
        yield from [Heading(title(found))] if standings.subgroups[1:] else []
        for division in standings.divisions if standings.rules.margin else ():
            if division.strata == found.overall.strata:
                yield from (Paragraph(verdict(division)), comparisons(division.contests[0], ALL))
        yield Paragraph(on_subgroups(found))
        yield from tables(found)


def on_subgroups(found: Subgroups) -> list[str]:
    """The first can stand alone."""
    gaps = [row for row in found.records if row["gap"] is not None]
    if not gaps:
        least = f"{FEWEST_IN_SUBGROUP} {found.overall.unit_noun}s"
        return [f"Every subgroup is too small to tell: a gap needs values from {least} inside it, and as many outside."]
    return [*_on_gaps(found, gaps), *_on_the_winner(found), *_on_the_small(found)]


def _on_gaps(found: Subgroups, gaps: Sequence[Row]) -> Iterator[str]:
    sign, corrected = found.overall.metric.sign, f"corrected for {found.looks}"
    # With two subgroups, one's gap is the other's turned round.
    shown = [row for row in gaps if row["finding"] == "worse"]
    mirrored = {(row["algorithm"], row["column"]) for row in shown}
    shown += [row for row in gaps if row["finding"] == "better" and (row["algorithm"], row["column"]) not in mirrored]
    board = found.overall.boards[ALL]
    best = board.algorithms[board.order[0]]
    if not shown:
        widest = min([row for row in gaps if row["algorithm"] == best] or gaps, key=lambda row: sign * row["gap"])
        yield f"No gap between subgroups is significant, {corrected}."
        example = f" In the widest, {_gap(found, widest)}." if widest["gap"] else ""
        yield f"That does not prove that there is no gap.{example}"
        return
    shown.sort(key=lambda row: (row["algorithm"] != best, sign * row["gap"]))
    yield f"{_gap(found, shown[0])}; that is significant, {corrected}."
    places: dict[str, dict[str, list[str]]] = {}
    for row in shown:
        places.setdefault(row["algorithm"], {}).setdefault(row["finding"], []).append(_where(row))
    for name, findings in places.items() if shown[1:] else ():
        said = "; and ".join(f"{finding} for {some(where, 5)}" for finding, where in findings.items())
        yield f"{name} is significantly {said}."
    if others := [board.algorithms[a] for a in board.order if board.algorithms[a] not in places]:
        yield f"No gap is shown for {some(others, 9)}."
    yield "A gap does not show its cause, as subgroups may differ in other ways too."


def _where(row: Row) -> str:
    return f"{row['column']} {row['subgroup']}"


def _name(subgroup: Subgroup) -> str:
    return f"{subgroup.column} {subgroup.name}"


def _gap(found: Subgroups, row: Row) -> str:
    contest, turn = found.overall, -1 if row["gap"] < 0 else 1
    digits = wording.difference_digits(row["gap"], wording.digits_for(contest))
    low, high = sorted((turn * row["gap_low"], turn * row["gap_high"]))
    ends = wording.difference_span(low, high, digits)
    size, side = number(abs(row["gap"]), digits), "better" if contest.metric.sign * row["gap"] > 0 else "worse"
    return (
        f"{row['algorithm']} is {size} {wording.quantity(contest)} {side} for {_where(row)} "
        f"({count(row['units'], contest.unit_noun)}) than for the others (95% CI: {ends})"
    )


def _on_the_winner(found: Subgroups) -> Iterator[str]:
    if not found.winner:
        return
    for upset in (upset for upset in found.upsets if upset.is_significant):
        p = wording.p_is(wording.rounded_p(upset.p))
        yield f"The winner changes: for {_name(upset.subgroup)}, {upset.leader} beats {found.winner} ({p}, corrected)."
    if unsure := [_name(upset.subgroup) for upset in found.upsets if not upset.is_significant]:
        yield f"{found.winner} wins overall and not for {some(unsure, 5)}, but that may be chance."
    if not found.upsets:
        yield f"{found.winner} is first overall, and in every subgroup that is large enough."


def _on_the_small(found: Subgroups) -> Iterator[str]:
    told = {(row["column"], row["subgroup"]) for row in found.records if row["gap"] is not None}
    if small := [_name(subgroup) for subgroup in found.subgroups if (subgroup.column, subgroup.name) not in told]:
        why = f"a gap needs values from {FEWEST_IN_SUBGROUP} {found.overall.unit_noun}s on each side"
        yield f"Too small to tell, as {why}: {some(small, 6)}."
    blanks = {subgroup.column: int((subgroup.codes < 0).sum()) for subgroup in found.subgroups}
    if lacking := [f"{name} for {number:,}" for name, number in blanks.items() if number]:
        case = wording.case(found.overall.scored.scores)
        yield f"Each column leaves out the {case}s where it is blank: {some(lacking, 9)}."


def tables(found: Subgroups) -> Iterator[TextTable]:
    contest, digits = found.overall, wording.digits_for(found.overall)
    names = [contest.boards[ALL].algorithms[a] for a in contest.boards[ALL].order]
    columns = list(dict.fromkeys(row["column"] for row in found.records))
    worst = [row for row in found.records if row["worst"]]
    worst.sort(key=lambda row: (columns.index(row["column"]), names.index(row["algorithm"])))
    lines = [
        [
            *(row[key] for key in ("column", "algorithm", "subgroup")),
            str(row["n"]),
            number(row["value"], digits),
            number(row["gap"], digits),
            wording.difference_span(row["gap_low"], row["gap_high"], digits),
            wording.rounded_p(row["p_corrected"]),
        ]
        for row in worst
    ]
    if lines:
        head = [
            "column",
            "algorithm",
            "worst subgroup",
            "n",
            wording.column_name(contest),
            "gap",
            "95% interval",
            "p",
        ]
        caption = "Each algorithm's worst subgroup, and its gap to the others, corrected for multiple testing"
        yield TextTable(caption, head, [list(map(TableCell, line)) for line in lines], frozenset({0, 1, 2}), keys=2)
    rows = []
    for place, subgroup in enumerate(found.subgroups):
        own = found.records[place * len(names) : (place + 1) * len(names)]
        if any(row["gap"] is not None for row in own):
            cells = (TableCell(_value(row, digits), row["winner"] and len(names) > 1) for row in own)
            rows.append([*map(TableCell, (subgroup.column, subgroup.name, str(max(row["n"] for row in own)))), *cells])
    if rows:
        caption = f"{wording.column_name(contest)} in each subgroup"
        yield TextTable(caption, ["column", "subgroup", "n", *names], rows, frozenset({0, 1}), keys=2)


def _value(row: Row, digits: int) -> str:
    return "-" if row["value"] is None else number(row["value"], digits)


def subgroup_methods(found: Subgroups) -> Iterator[str]:
    contest, unit = found.overall, found.overall.unit_noun
    columns = list(dict.fromkeys(subgroup.column for subgroup in found.subgroups))
    yield (
        f"Subgroups were formed by {some(columns, len(columns))}. A gap is the {wording.metric_name(contest)} in a "
        "subgroup minus that in the other cases with a known value"
        + (", averaged over the targets that both have." if contest.sample.averages_targets else ".")
    )
    yield f"Subgroups with under {FEWEST_IN_SUBGROUP} {unit}s inside or outside were not tested."
    if found.tested:
        yield (
            f"A gap had to pass two tests at 5%, each corrected for {found.looks}: Westfall and Young's single-step "
            f"test with {shuffles_for(contest.sample, contest.rules):,} shuffles of the {unit}s, and a t test with the "
            "bootstrap's standard error and Bonferroni's correction. Its interval is the wider of the two."
        )
        yield "The variation of a gap between training runs widened it." * has_repeats(contest.scored)
    if found.tested and found.winner:
        yield "A subgroup's leader was tested against the overall winner, corrected for the rivals and subgroups."
