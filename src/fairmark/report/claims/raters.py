"""As good as a rater, in words and tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fairmark import __version__
from fairmark.core.columns import Columns
from fairmark.core.errors import count, some
from fairmark.core.scores import Figure, shown_name
from fairmark.ranking.claims.panel import UNUSUAL, AgainstRaters, Panel
from fairmark.report import wording
from fairmark.report.blocks import TableCell, TextTable, grid_of
from fairmark.report.claims.forest import forest
from fairmark.report.claims.margins import MARGIN_HEAD, margin_cells, margin_sentence
from fairmark.report.claims.statement import Statement
from fairmark.report.drawing import Drawing, RowDrawing
from fairmark.report.wording import number, span

_COLUMNS: Columns = {
    **dict.fromkeys(["metric", "kind", "name", "truth"], str),
    **dict.fromkeys(["value", "low", "high", "difference", "difference_low", "difference_high", "usual"], float),
    "finding": str,
    "non_inferior": bool,
    "equivalent": bool,
}


class RaterReport:
    def __init__(self, panel: Panel) -> None:
        self._panel, metric = panel, panel.metric
        self._name = "Dice" if (name := shown_name(metric, panel.scores)) == "dice" else name
        self._quantity = " ".join(filter(None, [metric.unit, self._name]))
        self._column = f"{name}{f', {metric.unit}' * bool(metric.unit)} {'↑' if metric.sign > 0 else '↓'}"
        self._digits = 2 if abs(panel.agreement[0]) >= 10 else 3
        cases = count(len(panel.scores.cases), wording.case(panel.scores))
        self._evidence = f"these {cases}" + f" of {count(panel.unit_count, panel.unit_noun)}" * bool(panel.unit_column)

    def statement(self, of_task: Sequence[Figure], note: str) -> Statement:
        panel = self._panel
        title = some([count(len(panel.raters), "rater"), *[count(len(panel.runs), "algorithm")] * bool(panel.runs)])
        sentences = [*self._sentences(), *[note] * bool(note)]
        tables = [*filter(None, [self._against()]), self._by_truth(), *map(grid_of, of_task)]
        return Statement(title, sentences, tables, list(self._methods()), _COLUMNS, list(self._records()), self._figure)

    def _with_ends(self, value: float, ends: tuple[float, float], quantity: str = "") -> str:
        return " ".join(filter(None, [number(value, self._digits), quantity, f"(95% CI: {span(*ends, self._digits)})"]))

    def _sentences(self) -> Iterator[str]:
        panel, raters = self._panel, f"the {len(self._panel.raters)} raters"
        for found in panel.algorithms:
            if found.margin and panel.margin:
                said = found.margin, panel.margin, self._quantity, f"{self._evidence},", self._digits
                yield margin_sentence(found.algorithm, raters, *said)
            yield self._on_algorithm(found)
        value = self._with_ends(*panel.agreement, self._quantity)
        yield f"On {self._evidence}, {raters} agree with one another at {value}."
        if not panel.margin and not all(found.differs_from_average for found in panel.algorithms):
            yield "A difference that is not significant may still exist. To claim that one is no worse, give a margin."
        yield from self._on_the_truths()
        if len(panel.raters) == 2:
            yield "Two raters say little about how raters vary, so the 95% intervals hold only for these two."

    def _on_algorithm(self, found: AgainstRaters) -> str:
        metric, value = self._panel.metric, number(found.value, self._digits)
        claim = (
            f"is {found.finding} than the raters" if found.finding else "cannot be distinguished from one more rater"
        )
        if not found.finding and found.differs_from_average:
            side = "above" if metric.sign * found.difference > 0 else "below"
            claim = f"is {side} the average rater, as one more rater might be"
        is_any = found.usual >= metric.bounds[1] - metric.bounds[0]
        return (
            f"{found.algorithm} {claim}: it agrees with them at {value} {self._quantity}, which differs from their "
            f"own agreement by {self._with_ends(found.difference, found.difference_ends)}; one more rater might "
            f"differ by {'any amount' if is_any else f'up to {number(found.usual, self._digits)}'}."
        )

    def _on_the_truths(self) -> Iterator[str]:
        leads = self._panel.leads
        if not leads:
            return
        if always := set.intersection(*(set(names) for names, _ in leads.values())):
            firm = sum(bool(test and test.better) for _, test in leads.values())
            yield (
                f"The winner does not depend on whose truth is used: it is {some(sorted(always))} with each, and "
                f"significantly ahead of the second with {firm} of the {len(leads)}."
            )
            return
        said = (
            f"{some(names)} with {truth}{' (significantly)' * bool(test and test.better)}"
            for truth, (names, test) in leads.items()
        )
        yield f"The winner depends on whose truth is used: {some(said, 9)}."

    def _against(self) -> TextTable | None:
        digits = self._digits
        rows = [
            [
                *(found.algorithm, number(found.value, digits), number(found.difference, digits)),
                *(span(*found.difference_ends, digits), f"±{number(found.usual, digits)}"),
                *(found.finding or "within that", *margin_cells(found.margin)),
            ]
            for found in self._panel.algorithms
        ]
        head = ["algorithm", self._column, "difference", "95% interval", "one more rater", "finding", *MARGIN_HEAD]
        title = f"Agreement with the raters, minus that among them ({number(self._panel.agreement[0], digits)})"
        table = TextTable(title, head, [list(map(TableCell, row)) for row in rows], frozenset({0, 5, 6, 7}))
        return table.without_empty_columns() if rows else None

    def _by_truth(self) -> TextTable:
        panel, rows = self._panel, []
        for name in (*panel.raters, *(found.algorithm for found in panel.algorithms)):
            cells = [
                TableCell("-" if truth == name else number(panel.value(truth, name), self._digits))
                for truth in panel.raters
            ]
            if panel.leads:
                cells = [replace(c, winner=name in panel.leads[t][0]) for c, t in zip(cells, panel.raters, strict=True)]
            rows.append([TableCell(name), *cells])
        return TextTable(f"{self._column}, with each rater as the truth", ["scored", *panel.raters], rows)

    def _records(self) -> Iterator[dict[str, Any]]:
        panel, (value, (low, high)) = self._panel, self._panel.agreement
        metric = {"metric": str(panel.metric)}
        yield metric | {"kind": "raters", "value": value, "low": low, "high": high}
        for found in panel.algorithms:
            row = dict(
                zip(
                    ("low", "high", "difference_low", "difference_high"),
                    found.ends + found.difference_ends,
                    strict=True,
                )
            )
            yield (
                metric
                | vars(found)
                | row
                | {"kind": "algorithm", "name": found.algorithm}
                | (vars(found.margin) if found.margin else {})
            )
        for name in (*panel.raters, *panel.runs):
            for truth in (truth for truth in panel.raters if truth != name):
                yield metric | {"kind": "pair", "name": name, "truth": truth, "value": panel.value(truth, name)}

    def _figure(self) -> Drawing:
        panel, (value, ends) = self._panel, self._panel.agreement
        if not panel.runs:
            each = [(name, panel.rater_value(name), None, None) for name in panel.raters]
            draw = partial(forest, [("all raters", value, *ends), *each], self._column, centre=value)
            return RowDrawing.of(
                "Agreement among the raters", "Their mean with its 95% interval, and each with the others.", draw
            )
        rows = [(found.algorithm, found.difference, *found.difference_ends) for found in panel.algorithms]
        margin = panel.margin and panel.metric.sign * panel.margin
        caption = "Each difference with its 95% interval." + " The dashed lines are the margin." * bool(margin)
        return RowDrawing.of(
            "Against the raters", caption, partial(forest, rows, f"{self._column}, minus the raters'", margin)
        )

    def _methods(self) -> Iterator[str]:
        panel = self._panel
        yield (
            f"Each of {len(panel.raters)} raters was taken as the truth in turn, and the other raters and any "
            f"algorithms were scored against it by {self._name} with fairmark {__version__}. No consensus was used."
        )
        yield "The raters' agreement is the mean over their ordered pairs; an algorithm's is its mean over the truths."
        yield (
            f"The 95% intervals use the variance over {panel.rules.resamples:,} bootstrap resamples of the "
            f"{panel.unit_noun}s with Student's t, and allow for cases too rare to be in the sample."
        )
        if len(panel.raters) > 2:
            yield "The raters were a random effect, whose variance came from comparing each with the others."
        yield "Training runs were a random effect too." * any(runs[1:] for runs in panel.runs.values())
        if panel.runs:
            yield f"Only outside a rater's {1 - UNUSUAL:.0%} prediction interval was an algorithm better or worse."
        if panel.margin:
            yield (
                f"It was non-inferior if the interval of its difference ruled out a loss of {panel.margin:g} "
                f"{self._quantity} (one-sided 2.5%), and equivalent if it also ruled out such a gain."
            )
        yield "Nothing was corrected for the number of algorithms." * (len(panel.runs) > 1)
