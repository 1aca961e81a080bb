"""A finished ranking, in each form that a user can ask for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fairmark.core.errors import InputError, Problem, some, with_nearest
from fairmark.io.arguments import PathLike
from fairmark.io.results import TABLES, write_result
from fairmark.ranking.standings import Standings
from fairmark.report import tables
from fairmark.report.claims.subgroups import on_subgroups, subgroups_document
from fairmark.report.formats import formatted
from fairmark.report.notebook import Output, Shown, Verdict
from fairmark.report.ranking_output import ranking_output
from fairmark.report.verdict import verdict
from fairmark.report.wording import strata_name

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

    from fairmark.report.page import Report


class Ranking(Shown):
    """The ranks of algorithms, with confidence intervals and the tests between them.

    `print` shows it as the command line does. A notebook shows the verdict, the tables, and the figures of the deciding
    leaderboard. Tests run when something first needs them, so `table()` alone is quick.

    Attributes:
        problems: Warnings raised during ranking.
    """

    def __init__(
        self,
        standings: Standings,
        problems: Sequence[Problem],
        origin: Callable[[], Mapping[str, object]],
        keep: Sequence[Path] = (),
    ) -> None:
        """`origin` says where the scores came from, and `keep` lists the inputs that saving must not replace."""
        self._standings, self._origin, self._keep = standings, origin, keep
        self.problems = tuple(problems)

    def table(self) -> pl.DataFrame:
        """The rows of `ranking.csv`."""
        return self._standings.ranking().frame()

    def comparisons(self) -> pl.DataFrame:
        """The rows of `comparisons.csv`."""
        return self._standings.comparisons().frame()

    def subgroups(self) -> pl.DataFrame:
        """The rows of `subgroups.csv`. It is empty unless `rank` was given `subgroups=True`."""
        return self._standings.subgroup_records().frame()

    def summary(self) -> pl.DataFrame:
        """The rows of `summary.csv`."""
        return self._standings.summary().frame()

    @property
    def verdict(self) -> str:
        """Who won and how certain that is, with one sentence on each line: for all cases, then for each stratum."""
        parts = ([strata_name(division.strata), *verdict(division)] for division in self._standings.divisions)
        gaps = ([strata_name(found.overall.strata), *on_subgroups(found)] for found in self._standings.subgroups)
        return Verdict("\n\n".join("\n".join(filter(None, lines)) for lines in (*parts, *gaps)))

    def text(self, format: str = "table", *, pairs: bool = False, width: int = 120, bold: bool = False) -> str:
        """Return the ranking as text. If `rank` was given `subgroups=True`, return the subgroups instead.

        Args:
            format: "table", "csv", "json", "markdown" or "latex".
            pairs: Return the comparisons between pairs instead.
            width: A wider table is split into parts of at most this many characters.
            bold: Mark the winners in bold, with terminal escape codes.
        """
        standings = self._standings
        records, document = standings.ranking, tables.ranking_document
        if pairs:
            records, document = standings.comparisons, tables.comparisons_document
        elif standings.rules.subgroups:
            records, document = standings.subgroup_records, subgroups_document
        return formatted(format, records, lambda: document(standings), width=width, bold=bold)

    def figures(self) -> list[str]:
        """List the titles of the report's figures, including those that its page has no room for."""
        return [drawing.title for drawing in self._report().all_drawings()]

    def figure(self, title: str) -> Figure:
        """Return one of the report's figures, as a new Matplotlib figure.

        Args:
            title: A title that `figures` lists. The part before the colon, such as "Rank stability", selects the first
                figure of that kind, which shows the deciding metric over all targets.

        These are the kinds. "Cases", or the task's word such as "Topics", shows each algorithm's values, if the metric
        has one for each case. "Rank stability" shows the ranks in the bootstrap resamples, if there are several
        algorithms. "Significance" shows which pairs differ, if pairs were tested. "Margin" shows the differences
        against `margin`. "Gaps" compares each subgroup with the other cases, with `subgroups=True`. A task can add its
        own, such as ROC curves. For one algorithm's figures, rank it alone.

        The figure shows in a notebook without pyplot. It ignores your `rcParams`, so pass `dpi` and other settings to
        `savefig`. Its margins fit its labels, so after adding a title, save it with `bbox_inches="tight"`.
        """
        first_of_kind = None
        for drawing in self._report().all_drawings():
            if title == drawing.title:
                return drawing.figure()
            if not first_of_kind and str(title).casefold() == drawing.title.partition(":")[0].casefold():
                first_of_kind = drawing
        if first_of_kind:
            return first_of_kind.figure()
        titles = self.figures()
        kinds = some(dict.fromkeys(repr(known.partition(":")[0]) for known in titles), 12)
        mend = f"Give one that figures() lists, or a kind: {kinds}." if titles else "This ranking has none."
        raise InputError(f"There is no figure {with_nearest([str(title)], titles)}.", mend)

    def save(self, out: PathLike) -> Path:
        """Write a result folder, and return the path of its report."""
        folder, standings = Path(out), self._standings
        for path in self._keep:
            if path.resolve().parent == folder.resolve() and path.name in TABLES:
                raise InputError(f"--out {folder} would replace {path}, which is ranked.", "Name another folder.")
        by = standings.rules.by
        collections = [
            scores if scores.task else replace(scores, by=tuple(name for name in by if name in scores.strata))
            for scores in standings.collections
        ]
        written = {
            "summary": standings.summary(),
            "ranking": standings.ranking(),
            "comparisons": standings.comparisons(),
        } | ({"subgroups": standings.subgroup_records()} if standings.rules.subgroups else {})
        origin = {**self._origin(), "seed": standings.rules.seed, "ranking": standings.rules.to_json()}
        write_result(folder, collections, written, self._report().html(), origin)
        return folder / "report.html"

    def _report(self) -> Report:
        from fairmark.report.page import Report

        return Report(self._standings)

    def _output(self) -> Output:
        return ranking_output(self._standings, self.problems)

    def __repr__(self) -> str:
        return self.text()
