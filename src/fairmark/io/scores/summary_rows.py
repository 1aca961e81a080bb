"""Rows that summarise the others are left out with a warning, wherever they are in the table.

In a long table this is done for each algorithm. The name of the case or target decides:

- These are always summaries: `mean`, `StdDev`, `median`, `count`, `25quantile`, `75%`, `IQR`, `95% CI`,
  `foreground_mean`, and a case called `all`.
- `min`, `max`, `sum`, `Q1`, `p95`, `0.25`, and a case called `range`, `SE` or `N` are summaries if they are next to
  another summary, or if their numbers are that statistic of the other rows.
- `Q1` or `p25` in a series such as `Q1` to `Q50` is never a summary.
- Any other name that contains such a word, such as `unet_mean`, is a summary if its numbers are that statistic of the
  other rows.
- A name without a digit, below cases that all have one, is a summary if its numbers are their mean or standard
  deviation to three decimals. Below such a row, any other statistic counts too.

An algorithm called `Mean` or `Median` is left out only if its numbers are that statistic of the other algorithms.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats
from fairmark.core.combine import ALL
from fairmark.core.errors import Problem, some
from fairmark.core.metric_names import MetricNames
from fairmark.io.scores.layout import ScoreLayout
from fairmark.io.sheets import Sheet
from fairmark.io.summary_names import is_rounded_from, short_quantiles, statistic_of, statistic_within

# As pandas' describe() and R's quantile() label theirs.
_PERCENTILE = re.compile(r"(\d\d?(\.\d+)?%? ?- ?)?\d\d?(\.\d+)? ?%")
_ALL_CASES = re.compile(r"all([ _](cases|scans|images|patients|subjects|topics|queries))?", re.IGNORECASE)
# These may as well name a case or a target: Max is a patient, and max the maxilla.
_SHORT_NAMES = {"sum": "total", "min": "extreme", "max": "extreme"}
_SHORT_CASE_NAMES = {
    **dict.fromkeys(["se", "ci", "cv", "mad", "range", "mode", "skew", "skewness", "kurtosis", "na's"], "spread"),
    **dict.fromkeys(["unique", "top", "freq", "n"], "count"),
    **dict.fromkeys(["best", "worst"], "extreme"),
}
_FORMULAS: dict[str, list[Callable[[Floats], float]]] = {
    "total": [np.sum, np.mean],
    "count": [len],
    "mean": [np.mean],
    "median": [np.median],
    "spread": [np.std, lambda values: float(np.std(values, ddof=1))],
    "extreme": [np.min, np.max],
}
_MOST_NAMES = 200  # of one shape, or with a statistic's word in them; more are a series of ids, such as max_001
_CHECKED = 8  # rows, and columns, whose numbers are compared
_FEWEST_CASES = 4  # with fewer, numbers alone cannot show that a row is a summary
_CONCLUSIVE_DECIMALS = 3  # with fewer, a case equals the mean too often by chance


def without_summary_rows(sheet: Sheet, layout: ScoreLayout, names: MetricNames) -> tuple[Sheet, list[Problem]]:
    """The other rows, and warnings that name the summaries."""
    footer, problems = sheet.footer, []
    if footer.is_sure and footer.rows:
        cause = f"{sheet.source}: the rows called {some(footer.names, 10)} are not ranked."
        mend = f"From line {footer.rows[0].line} on they look like notes or summaries. Move any real row further up."
        problems.append(Problem("warning", cause, mend))
    sheet, dropped = _without_unnamed(sheet, layout, names)
    for role in ("case", "target", "algorithm", "repeat"):
        if role in layout.roles and (summaries := _summaries(sheet, layout, role, names)):
            sheet, dropped = sheet.filter(~sheet.columns[layout.roles[role]].is_in(summaries)), dropped + summaries
    if dropped:
        cause = f"{sheet.source}: the rows called {some(dict.fromkeys(dropped), 10)} are not ranked."
        problems.append(Problem("warning", cause, "They look like summaries. If one is not a summary, rename it."))
    if not footer.is_sure and footer.names[0] not in dropped:
        problems.append(Problem("warning", f"{footer.ambiguity.cause} It is ranked.", footer.ambiguity.mend))
    return sheet, problems


def _is_summary(name: str, names: MetricNames) -> bool:
    return bool(name not in _SHORT_NAMES and (_PERCENTILE.fullmatch(name) or statistic_of(name, names.names_a_metric)))


def _without_unnamed(sheet: Sheet, layout: ScoreLayout, names: MetricNames) -> tuple[Sheet, list[str]]:
    """Without the rows that name no case, and have a summary's name in the first column."""
    if "case" not in layout.roles:
        return sheet, []
    first, unnamed = next(iter(sheet.columns.values())), sheet.columns[layout.roles["case"]] == ""
    labels = first.filter(unnamed).unique(maintain_order=True)
    summaries = [label for label in labels if label in _SHORT_NAMES or _is_summary(label, names)]
    dropped = unnamed & first.is_in(summaries)
    return (sheet.filter(~dropped), summaries) if summaries and not dropped.all() else (sheet, [])


def _summaries(sheet: Sheet, layout: ScoreLayout, role: str, names: MetricNames) -> list[str]:
    """A name such as `mean` is enough. One such as `Q1` needs another summary next to it, or the numbers of one."""
    distinct = sheet.columns[layout.roles[role]].unique(maintain_order=True)
    given: list[str] = distinct.to_list()
    others = _outside_series(distinct)
    sure = {name for name in others if _is_summary(name, names) or (role == "case" and _ALL_CASES.fullmatch(name))}
    words = _SHORT_NAMES | (_SHORT_CASE_NAMES if role == "case" else {})
    short: dict[str, str | float] = {name: words[name.casefold()] for name in others if name.casefold() in words}
    quantiles = short_quantiles(others)
    if len({*sure, *short, *quantiles}) < len(given):  # or else Q1, Q2 and Q3 are all the topics that there are
        short |= quantiles
    worded = {name: kind for name in others if (kind := statistic_within(name))}
    possible = {**(worded if len(worded) <= _MOST_NAMES else {}), **short}
    unnumbered = _unnumbered_last(distinct) if role == "case" else []
    if not (sure or possible or unnumbered):
        return []
    numbers = _RowStatistics(sheet, layout, role, [*sure, *possible, *unnumbered])
    if role == "algorithm":  # Mean and Median are also ways to fuse results
        found = {name for name, kind in possible.items() if numbers.are(name, kind)}
        found |= {name for name in sure if found and possible.get(name) not in ("mean", "median", "extreme")}
    else:
        found = sure | {name for name, kind in possible.items() if name not in sure and numbers.are(name, kind)}
        found |= _shown_by_numbers(unnumbered, numbers)
        in_footer = sheet.footer.is_sure and any(map(statistic_of, sheet.footer.names))
        for is_unusual, run in groupby(given, lambda name: name in found or name in short):
            block = list(run)
            has_summary = any(name in found and name.casefold() != ALL for name in block)
            if is_unusual and (has_summary or (in_footer and block[-1] == given[-1])):
                found.update(block)
    return [name for name in given if name in found] if len(found) < len(given) else []


def _outside_series(names: pl.Series) -> list[str]:
    """Many names that differ only in their numbers are ids, and to look into each would take seconds."""
    shape = pl.first().str.replace_all(r"\d+", "0")
    return names.to_frame().filter(pl.len().over(shape) <= _MOST_NAMES).to_series().to_list()


def _unnumbered_last(names: pl.Series) -> list[str]:
    """The last few names, if they have no digit and all above them have one."""
    has_digit = names.str.contains(r"\d")
    numbered = int(has_digit.sum())
    is_footer = numbered >= _FEWEST_CASES and len(names) - numbered <= _CHECKED and has_digit[:numbered].all()
    return names[numbered:].to_list() if is_footer else []


def _shown_by_numbers(names: Sequence[str], numbers: _RowStatistics) -> set[str]:
    """Summaries under any name, in any language. A case may equal the median, so such rows count only below a mean."""
    for place, first in enumerate(names):
        if any(numbers.are(first, kind, _CONCLUSIVE_DECIMALS) for kind in ("mean", "spread")):
            return {name for name in names[place:] if any(numbers.are(name, kind) for kind in _FORMULAS)}
    return set()


class _RowStatistics:
    """Compares a row with the ordinary rows that differ from it only in one role, such as the case."""

    def __init__(self, sheet: Sheet, layout: ScoreLayout, role: str, unusual: Sequence[str]) -> None:
        self._names = sheet.columns[layout.roles[role]]
        self._ordinary = ~self._names.is_in(unusual)
        others = layout.roles.keys() - {role, "value", "status"}
        self._keys = [sheet.columns[layout.roles[other]] for other in others]
        self._cells = [sheet.columns[column.heading] for column in layout.values[:_CHECKED]]

    def are(self, name: str, statistic: str | float, least_decimals: int = 0) -> bool:
        """Whether the rows of this name hold that statistic, or the quantile at that share, of the ordinary rows."""
        is_conclusive = False
        for row in (self._names == name).arg_true()[:_CHECKED]:
            peers = self._ordinary
            for key in self._keys:
                peers = peers & (key == key[row])
            for cells in self._cells:
                stated, values = _finite(cells[row : row + 1]), _finite(cells.filter(peers))
                if len(stated) and len(values) > 1:
                    if not is_rounded_from(_results(statistic, values), stated[0], cells[row], least_decimals):
                        return False
                    is_conclusive = is_conclusive or bool((values != stated[0]).any())
        return is_conclusive


def _finite(cells: pl.Series) -> Floats:
    numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
    return np.asarray(numbers[np.abs(numbers) < 1e100])


def _results(statistic: str | float, values: Floats) -> list[float]:
    if isinstance(statistic, str):
        return [formula(values) for formula in _FORMULAS.get(statistic, ())]
    # The quantile of NumPy, R and Excel's QUARTILE.INC; that of QUARTILE.EXC and SPSS; and Tukey's hinges.
    return [float(np.quantile(values, statistic, method=method)) for method in ("linear", "weibull", "hazen")]
