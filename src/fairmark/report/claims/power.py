"""With enough cases, in words and tables."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from fairmark import __version__
from fairmark.core.columns import Columns, as_columns
from fairmark.core.errors import count, some
from fairmark.core.limits import MAX_PLANNED_UNITS
from fairmark.core.ranking_rules import ALPHA
from fairmark.core.scores import Figure
from fairmark.ranking.claims.pilot import Pilot
from fairmark.ranking.claims.power import MOST_DRAWN, STUDIES, Plan, PublishedLead
from fairmark.report import wording
from fairmark.report.blocks import TableCell, TextTable
from fairmark.report.claims.statement import Statement

if TYPE_CHECKING:
    from fairmark.report.drawing import Drawing

_CORRELATIONS = (0, 0.25, 0.5, 0.75, 0.9)


def _drawn(figure: Figure) -> Drawing:
    from fairmark.report.task_figures import plotted

    return plotted(figure)


def _table(title: str, head: list[str], rows: list[list[str]]) -> TextTable:
    return TextTable(title, head, [list(map(TableCell, row)) for row in rows], frozenset())


@dataclass(frozen=True)
class PlanReport:
    plan: Plan
    quantity: str  # what follows a number: `Dice`, or nothing
    pilot: Pilot | None
    correlation: float | None  # where one is assumed

    @property
    def _unit(self) -> str:
        return self.pilot.contest.unit_noun if self.pilot else "case"

    @property
    def _outcome(self) -> str:
        return "width" if self.plan.goal == "width" else "power"

    def statement(self) -> Statement:
        plan, curve = self.plan, self.plan.curve()
        needed = [(units, runs, plan.outcome(units, runs)) for runs, units in plan.by_runs.items() if units]
        columns: Columns = {"n": int, "runs": int, self._outcome: float, "recommended": bool}
        points = sorted({*curve, *needed}, key=lambda point: (point[1], point[0]))
        records = [dict(zip(columns, (*row, row[:2] == (plan.units, plan.runs)), strict=True)) for row in points]
        lines = [(units, count(runs, "run"), outcome) for units, runs, outcome in points]
        figure = Figure(
            f"The {self._outcome} by the size of the study",
            "lines",
            as_columns((f"{self._unit}s", "runs", self._outcome), lines),
            *(f"{self._unit}s", self._outcome, "runs"),
            y_range=None if plan.goal == "width" else (0, 1),
            caption=f"For {self._aim}.",
        )
        sentences, tables, methods = list(self._sentences()), list(self._tables(curve)), list(self._methods())
        return Statement("The size of a study", sentences, tables, methods, columns, records, partial(_drawn, figure))

    @property
    def _aim(self) -> str:
        size = f"{self.plan.size:g} {self.quantity}".strip()
        return {
            "difference": f"a difference of {size}",
            "margin": f"a margin of {size}",
            "width": f"a 95% interval {size} wide",
        }[self.plan.goal]

    def _sentences(self) -> Iterator[str]:
        plan, spread = self.plan, self.plan.variation
        pairs = f", corrected for {plan.comparisons:,} comparisons" * (plan.comparisons > 1)
        result = {
            "difference": f"{plan.power:.0%} power to find {self._aim} (two-sided 5%{pairs})",
            "margin": f"{plan.power:.0%} power to show that an equal algorithm is non-inferior at {self._aim} "
            "(one-sided 2.5%)",
            "width": self._aim,
        }[plan.goal]
        runs = f" and {plan.runs} training runs{' each' * (spread.trained > 1)}" * bool(spread.trained)
        if plan.units:
            yield f"{count(plan.units, self._unit)}{runs} give {result}."
        else:
            yield f"Not even {count(MAX_PLANNED_UNITS, self._unit)}{runs} give {result}."
        if self.pilot and spread.trained:
            yield from self._with_the_pilots_runs(self.pilot)
        what = "scores" if plan.goal == "width" else "differences"
        deviation = f"a standard deviation of {math.sqrt(spread.of_units + spread.noise):.3g} over the {self._unit}s"
        between = f", and one of {math.sqrt(spread.of_runs):.3g} between runs" * bool(spread.trained)
        source = f" In the pilot, that is {' minus '.join(self.pilot.algorithms)}." if self.pilot else ""
        yield f"That assumes that the {what} have {deviation}{between}.{source}"
        if self.correlation is not None:
            yield f"The two algorithms' scores are assumed to have a correlation of {self.correlation:g}."
        if self.pilot and plan.units:
            more = replace(plan, variation=self.pilot.cautious(spread)).units_needed(plan.runs) or MAX_PLANNED_UNITS
            yield (
                f"A pilot of {count(self.pilot.units, self._unit)} can underestimate the variation. To be safe with "
                f"nine pilots in ten, it takes {count(more, self._unit)}{runs}."
            )
        if not spread.trained:
            yield "This is for trained models. To compare the methods, allow for the variation between training runs."
        elif self.pilot:
            yield "A few runs show only roughly how much runs differ."

    def _with_the_pilots_runs(self, pilot: Pilot) -> Iterator[str]:
        runs = max(wording.runs_of(pilot.contest)[name] for name in pilot.algorithms)
        if runs not in (1, self.plan.runs):
            units = self.plan.units_needed(runs)
            needed = f"that needs {count(units, self._unit)}" if units else f"no number of {self._unit}s is enough"
            yield f"With {runs} training runs, as in the pilot, {needed}."

    def _tables(self, curve: list[tuple[int, int, float]]) -> Iterator[TextTable]:
        plan, units = self.plan, f"{self._unit}s"
        if plan.variation.trained:
            rows = [[str(runs), f"{n:,}" if n else "no number is enough"] for runs, n in plan.by_runs.items()]
            yield _table(f"The {units} needed, by the number of training runs", ["runs", units], rows)
        shown = [(n, outcome) for n, runs, outcome in curve if runs == plan.runs][::2]
        rows = [
            [f"{n:,}", f"{outcome:.3g}" if plan.goal == "width" else wording.percent(outcome)] for n, outcome in shown
        ]
        with_runs = f", with {plan.runs} training runs" * bool(plan.variation.trained)
        yield _table(f"The {self._outcome} by the size of the study{with_runs}", [units, self._outcome], rows)

    def _methods(self) -> Iterator[str]:
        plan, spread = self.plan, self.plan.variation
        yield f"The size of the study was calculated with fairmark {__version__}, for {self._aim}."
        if self.pilot:
            yield f"The variances came from {some(self.pilot.algorithms)} on {count(self.pilot.units, self._unit)}."
        if plan.goal == "width":
            yield "The width is that of Student's interval."
        elif spread.trained:
            yield "The power is that of a t test with training runs and cases as crossed random effects."
        elif plan.is_drawn and (plan.units or 0) <= MOST_DRAWN:
            yield (
                f"The power is that of a paired t test in {STUDIES:,} studies, drawn from the pilot's differences "
                "after shifting their mean to the one assumed."
            )
        else:
            yield "The power is that of a paired t test, from the noncentral t distribution."
        if plan.goal != "difference" and any(spread.distances):
            yield "The interval allows for failures too rare to be in the sample, as in the analysis."


def published_statement(lead: PublishedLead, correlation: float, quantity: str) -> Statement:
    digits = wording.difference_digits(lead.lead, 4 if lead.error(0) < 1 else 2)
    most = lead.most_correlation

    def record(assumed: float) -> dict[str, Any]:
        figures = assumed, lead.lead, *lead.ends(assumed), lead.p(assumed), lead.p(assumed) / 2, assumed == correlation
        return dict(zip(columns, figures, strict=True))

    def cells(row: dict[str, Any]) -> list[str]:
        ends = wording.difference_span(row["low"], row["high"], digits)
        return [
            f"{row['correlation']:g}",
            ends,
            wording.rounded_p(row["p"]),
            wording.percent(max(row["reversed"], 1e-9)),
        ]

    columns: Columns = {
        **dict.fromkeys(["correlation", "lead", "low", "high", "p", "reversed"], float),
        "assumed": bool,
    }
    records = [record(assumed) for assumed in sorted({*_CORRELATIONS, correlation}) if assumed <= most]
    _, ends, p, risk = cells(record(correlation))
    size, least = f"{wording.number(lead.lead, digits)} {quantity}".strip(), lead.least_correlation
    outcome = "is significant" if lead.p(correlation) <= ALPHA else "may be chance"
    sentences = [
        f"If the two algorithms' scores have a correlation of {correlation:g}, a lead of {size} (95% CI: {ends}) on "
        f"{count(lead.n, 'case')} {outcome} ({wording.p_is(p)}).",
        f"The risk that the order is really the reverse is then {risk}.",
        "It is significant at any correlation of 0 or more."
        if least <= 0
        else f"It is significant only if the correlation is above {least:.2f}."
        if least < most
        else f"It is not significant at any correlation up to {most:g}"
        + ", the most for these shares" * lead.are_shares
        + ".",
        "This takes the cases to be independent, and does not allow for training runs or for other rivals.",
    ]
    head = ["correlation", "95% interval", "p", "risk of the reverse"]
    table = _table(
        f"A lead of {size}, by the correlation of the two algorithms' scores", head, list(map(cells, records))
    )
    deviations = some(dict.fromkeys(f"{deviation:g}" for deviation in lead.deviations))
    methods = [
        f"A paired t test was reconstructed with fairmark {__version__} from the published means, standard deviations "
        f"of {deviations}, {count(lead.n, 'case')} and an assumed correlation of {correlation:g}.",
        "It was corrected for continuity, as the scores are right or wrong." * lead.are_shares,
        "The risk of the reverse order is the probability, under a flat prior, that the true lead is below 0.",
    ]
    points = [(x, lead.p(x), "p") for x in (most * step / 49 for step in range(50))] + [
        (x, ALPHA, "0.05") for x in (0, most)
    ]
    figure = Figure(
        "How certain the lead is", "lines", as_columns(("correlation", "p", "line"), points), "correlation", "p", "line"
    )
    return Statement("A published lead", sentences, [table], methods, columns, records, partial(_drawn, figure))
