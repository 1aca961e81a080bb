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
    """Ranks with their intervals, and the tests between algorithms. `print` shows it as the command line does,
    and a notebook as tables and figures.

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
        """The rows of `subgroups.csv`. There are none unless subgroups were asked for."""
        return self._standings.subgroup_records().frame()

    def summary(self) -> pl.DataFrame:
        """The rows of `summary.csv`."""
        return self._standings.summary().frame()

    @property
    def verdict(self) -> str:
        """Who won and how firmly, a sentence a line: for the whole, and then for each stratum."""
        parts = ([strata_name(division.strata), *verdict(division)] for division in self._standings.divisions)
        gaps = ([strata_name(found.overall.strata), *on_subgroups(found)] for found in self._standings.subgroups)
        return Verdict("\n\n".join("\n".join(filter(None, lines)) for lines in (*parts, *gaps)))

    def text(self, format: str = "table", *, pairs: bool = False, width: int = 120, bold: bool = False) -> str:
        """The ranking as table, csv, json, markdown or latex. With `pairs`, the comparisons instead; and else the
        subgroups, if they were asked for.

        A table is cut into parts of at most `width` characters, and `bold` marks its winners with a terminal's codes.
        """
        standings = self._standings
        records, document = standings.ranking, tables.ranking_document
        if pairs:
            records, document = standings.comparisons, tables.comparisons_document
        elif standings.rules.subgroups:
            records, document = standings.subgroup_records, subgroups_document
        return formatted(format, records, lambda: document(standings), width=width, bold=bold)

    def figures(self) -> list[str]:
        """The title of each figure of the report, and of those that its page has no room for."""
        return [drawing.title for drawing in self._report().all_drawings()]

    def figure(self, title: str) -> Figure:
        """One of the report's figures, as a new Matplotlib figure.

        Args:
            title: One that `figures` lists. The part before the colon, such as "Rank stability", stands for the
                first of that kind, which is of the deciding metric over all targets.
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
