"""The report: one HTML file with no script, which asks for nothing from anywhere."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from markupsafe import Markup

from fairmark.core.columns import COLLECTION
from fairmark.core.combine import ALL
from fairmark.core.errors import count, plain, some
from fairmark.core.groups import collection_name
from fairmark.core.scores import Picture, Scores
from fairmark.core.task import TARGET_CONVENTION, Figure
from fairmark.ranking.board import Board
from fairmark.ranking.cautions import cautions
from fairmark.ranking.contest import Contest
from fairmark.ranking.division import parts_of
from fairmark.ranking.standings import Standings
from fairmark.report import tables, verdict, wording
from fairmark.report.blocks import Grid
from fairmark.report.drawing import Drawing
from fairmark.report.faults import faults_of
from fairmark.report.figures import MOST_ROWS, figures_of
from fairmark.report.methods import methods
from fairmark.report.task_figures import shown_as
from fairmark.report.templating import environment

# A figure takes a tenth of a second and up to 100 kB, so the page draws them for a limited number of leaderboards.
_MOST_DRAWN = 16
_MOST_DRAWN_ROWS = 240
MOST_PAIRS_SHOWN = 45


@dataclass(frozen=True)
class Report:
    standings: Standings
    figures: Callable[[Scores], list[Figure]]
    conventions: Callable[[Scores], Mapping[str, str]]

    def html(self) -> str:
        pages = environment()
        pages.globals |= {"tables": tables, "verdict": verdict, "wording": wording, "ALL": ALL}
        pages.globals |= {"parts_of": parts_of, "faults_of": faults_of, "bars": _bars}
        pages.filters |= {"svg": _svg, "data": _data}
        return pages.get_template("report.html").render(report=self, most_pairs=MOST_PAIRS_SHOWN)

    def files(self, kind: str) -> Iterator[tuple[str, bytes]]:
        """Every figure as a file, whether the page has room for it or not."""
        own = [shown for scores in self.standings.collections for shown in self.task_figures(scores)]
        drawings = [
            *(d for board in self._boards for d in figures_of(*board)),
            *(d for d in own if isinstance(d, Drawing)),
        ]
        for number, drawing in enumerate(drawings, 1):
            name = re.sub(r"[^a-z0-9]+", "-", drawing.title.lower()).strip("-")[:80]
            yield f"{number:03}-{name}.{kind}", drawing.render(kind)

    @cached_property
    def _boards(self) -> list[tuple[Contest, str]]:
        """Those that have figures, the most telling first. `all` only repeats a lone target."""

        def priority(board: tuple[Contest, str]) -> tuple[int, bool]:
            contest, target = board
            narrowings = [target != ALL, contest not in firsts, bool(contest.strata.keys() - {COLLECTION})]
            return sum(narrowings), target != ALL

        firsts = [division.contests[0] for division in self.standings.divisions]
        contests = [contest for division in self.standings.divisions for contest in division.contests]
        return sorted(
            ((c, target) for c in contests for target in (ALL, *self.targets(c)) if target in c.boards), key=priority
        )

    @cached_property
    def _drawn(self) -> list[tuple[Contest, str]]:
        rows = np.cumsum([min(MOST_ROWS, len(contest.boards[target].order)) for contest, target in self._boards])
        return self._boards[: min(_MOST_DRAWN, int((rows <= _MOST_DRAWN_ROWS).sum()))]

    @property
    def leaves_figures_out(self) -> bool:
        return len(self._drawn) < len(self._boards) and self.standings.collections[0].per_case

    def targets(self, contest: Contest) -> list[str]:
        parts = [target for target in parts_of(contest) if target != ALL]
        return [] if len(parts) == 1 and ALL in contest.boards and ALL not in contest.scored.scores.targets else parts

    def drawings(self, contest: Contest, target: str) -> list[Drawing]:
        return list(figures_of(contest, target)) if (contest, target) in self._drawn else []

    def task_figures(self, scores: Scores) -> list[Drawing | Grid]:
        suffix = f": {name}" if (name := self.collection_name(scores)) else ""
        return [shown_as(replace(figure, title=figure.title + suffix)) for figure in self.figures(scores)]

    def collection_name(self, scores: Scores) -> str:
        return collection_name(scores) if len(self.standings.collections) > 1 else ""

    def pictures(self, scores: Scores) -> dict[str, list[Picture]]:
        by_algorithm = {name: [p for p in scores.pictures if p.algorithm == name] for name in scores.algorithms}
        return {name: pictures for name, pictures in by_algorithm.items() if pictures}

    def definitions(self, scores: Scores) -> list[str]:
        return [
            text for subject, text in self.conventions(scores).items() if text and subject.startswith(TARGET_CONVENTION)
        ]

    @property
    def subject(self) -> str:
        collections = self.standings.collections
        algorithms = {name for scores in collections for name in scores.algorithms}
        targets = {target for scores in collections for target in scores.targets} - {ALL}
        cases = count(sum(map(wording.cases_in, collections)), wording.case(collections[0]))
        facts = [count(len(algorithms), "algorithm"), cases if collections[0].per_case else "published means"]
        facts += [count(len(targets), "target")] if targets else []
        return some(facts + ([count(len(collections), "collection")] if collections[1:] else []))

    @property
    def methods(self) -> list[str]:
        return methods(self.standings, list(map(self.conventions, self.standings.collections)))

    @property
    def warnings(self) -> list[str]:
        stored = [problem for scores in self.standings.collections for problem in scores.problems]
        return list(dict.fromkeys(str(p) for p in (*cautions(self.standings), *stored) if p.level == "warning"))


def _bars(board: Board) -> Sequence[tuple[float, float, float]]:
    """For each row: where the interval starts, where the value stands and where it ends, in per cent of the column."""
    if board.interval is None or np.isnan(board.interval[:, board.order]).all():
        return []
    low, high = np.where(np.isnan(board.interval), board.values, board.interval)[:, board.order]
    places = (np.array([low, board.values[board.order], high]) - low.min()) / ((high.max() - low.min()) or 1)
    return (100 * places.T).round(1).tolist()


def _svg(drawing: Drawing) -> Markup:
    """Matplotlib has escaped the text. A figure shrinks only so far that it can still be read, and then scrolls."""
    svg = drawing.inline()
    points = float(svg.split('width="', 1)[1].split("pt", 1)[0])
    opening = Markup('<svg role="img" aria-label="{}" style="min-width:{:.0f}px;max-width:{:.0f}px"')
    return opening.format(plain(drawing.title), 0.9 * points, 1.6 * points) + Markup(svg.removeprefix("<svg"))


def _data(picture: Picture) -> Markup:
    return Markup("data:image/png;base64," + base64.b64encode(picture.png).decode())
