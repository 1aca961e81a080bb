"""The report: one HTML file with no script, which loads nothing from the network."""

from __future__ import annotations

import base64
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain

import numpy as np
from jinja2 import Environment, Template
from markupsafe import Markup

from fairmark.core.columns import COLLECTION
from fairmark.core.combine import ALL
from fairmark.core.errors import count, plain, some
from fairmark.core.groups import collection_name
from fairmark.core.repeats import repeats_by_algorithm
from fairmark.core.scores import TARGET_CONVENTION, Picture, Scores
from fairmark.core.selection import select
from fairmark.core.status import Status
from fairmark.ranking.board import Leaderboard
from fairmark.ranking.checks import ranking_warnings
from fairmark.ranking.contest import Contest, parts_of
from fairmark.ranking.standings import Standings
from fairmark.report import tables, verdict, wording
from fairmark.report.blocks import TextTable
from fairmark.report.claims import subgroups
from fairmark.report.claims.forest import subgroup_figures
from fairmark.report.drawing import Drawing
from fairmark.report.figures import MOST_ROWS, figures_of
from fairmark.report.methods import methods
from fairmark.report.task_figures import cases_by_target, page_sized, shown_as
from fairmark.report.templating import environment
from fairmark.tasks import conventions_of, task_of
from fairmark.tasks.base import Wording

# A figure takes up to 100 kB, so the page draws them for a limited number of leaderboards.
_MOST_DRAWN = 16
_MOST_DRAWN_ROWS = 240
MOST_PAIRS_SHOWN = 45


@dataclass(frozen=True)
class Report:
    standings: Standings

    def html(self) -> str:
        return _template().render(report=self, most_pairs=MOST_PAIRS_SHOWN)

    def files(self, kind: str) -> Iterator[tuple[str, bytes]]:
        """Every figure as a file, whether the page has room for it or not."""
        for number, drawing in enumerate(self.all_drawings(), 1):
            name = re.sub(r"[^a-z0-9]+", "-", drawing.title.lower()).strip("-")[:80]
            yield f"{number:03}-{name}.{kind}", drawing.render(kind)

    def all_drawings(self) -> Iterator[Drawing]:
        """The most important first, each under a title of its own."""
        of_tasks = (shown for scores in self.standings.collections for shown in self.task_figures(scores))
        seen: Counter[str] = Counter()
        for drawing in chain(
            (d for board in self._boards for d in figures_of(*board)),
            (d for found in self.standings.subgroups for d in subgroup_figures(found)),
            (d for d in of_tasks if isinstance(d, Drawing)),
        ):
            seen[title := drawing.title] += 1
            yield drawing if seen[title] == 1 else replace(drawing, title=f"{title} ({seen[title]})")

    @cached_property
    def _boards(self) -> list[tuple[Contest, str]]:
        """The leaderboards that have figures, the most important first. `all` only repeats a lone target."""

        def priority(board: tuple[Contest, str]) -> tuple[int, bool]:
            contest, target = board
            narrowings = [target != ALL, contest not in firsts, bool(contest.strata.keys() - {COLLECTION})]
            return sum(narrowings), target != ALL

        firsts = [division.contests[0] for division in self.standings.divisions]
        boards = ((contest, target) for contest in self.standings.contests for target in (ALL, *self.targets(contest)))
        return sorted(((contest, target) for contest, target in boards if target in contest.boards), key=priority)

    @cached_property
    def _drawn(self) -> list[tuple[Contest, str]]:
        rows = np.cumsum([min(MOST_ROWS, len(contest.boards[target].order)) for contest, target in self._boards])
        return self._boards[: min(_MOST_DRAWN, int((rows <= _MOST_DRAWN_ROWS).sum()))]

    def leaves_out_figures_of(self, contest: Contest, target: str) -> bool:
        return (contest, target) not in self._drawn and any(figures_of(contest, target))

    def targets_left_out(self, contest: Contest) -> str:
        """Those with a leaderboard that the page does not show: `260 single words`."""
        number = len(contest.boards.keys() - parts_of(contest).keys() - {ALL})
        return count(number, f"single {self.wording_of(contest.scored.scores).target}") if number else ""

    def wording_of(self, scores: Scores) -> Wording:
        return task.wording if (task := task_of(scores.task)) else Wording()

    def targets(self, contest: Contest) -> list[str]:
        parts = [target for target in parts_of(contest) if target != ALL]
        return [] if len(parts) == 1 and ALL in contest.boards and ALL not in contest.scored.scores.targets else parts

    def drawings(self, contest: Contest, target: str) -> list[Drawing]:
        return list(figures_of(contest, target)) if (contest, target) in self._drawn else []

    def task_figures(self, scores: Scores) -> list[Drawing | TextTable]:
        suffix = f": {name}" if (name := self.collection_name(scores)) else ""
        if task := task_of(scores.task):
            ranked = select(scores, metrics=self.standings.metrics_of(scores) or None)
            figures = task.figures(ranked, self.standings.rules.against)
        else:
            figures = cases_by_target(scores)
        titled = (replace(figure, title=figure.title + suffix) for figure in figures)
        return [shown_as(part) for figure in titled for part in page_sized(figure)]

    def collection_name(self, scores: Scores) -> str:
        return collection_name(scores) if len(self.standings.collections) > 1 else ""

    def pictures(self, scores: Scores) -> dict[str, list[Picture]]:
        by_algorithm = {name: [p for p in scores.pictures if p.algorithm == name] for name in scores.algorithms}
        return {name: pictures for name, pictures in by_algorithm.items() if pictures}

    def definitions(self, scores: Scores) -> list[str]:
        return [
            text for subject, text in conventions_of(scores).items() if text and subject.startswith(TARGET_CONVENTION)
        ]

    @property
    def subject(self) -> str:
        collections = self.standings.collections
        algorithms = {name for scores in collections for name in repeats_by_algorithm(scores)}
        targets = {target for scores in collections for target in scores.targets} - {ALL}
        cases = count(sum(map(wording.cases_in, collections)), wording.case(collections[0]))
        sizes = [count(len(algorithms), "algorithm"), cases if collections[0].per_case else "published means"]
        sizes += [count(len(targets), "target")] if targets else []
        return some(sizes + ([count(len(collections), "collection")] if collections[1:] else []))

    @property
    def methods(self) -> list[str]:
        return methods(self.standings)

    @property
    def warnings(self) -> list[str]:
        stored = [problem for scores in self.standings.collections for problem in scores.problems]
        return list(dict.fromkeys(str(p) for p in (*ranking_warnings(self.standings), *stored) if p.level == "warning"))


def page_environment() -> Environment:
    """For pages with figures."""
    pages = environment()
    pages.filters |= {"svg": _svg, "data": _data}
    return pages


@cache
def _template() -> Template:
    """Compiling it takes longer than filling it with a small result."""
    pages = page_environment()
    pages.globals |= {"tables": tables, "verdict": verdict, "wording": wording, "ALL": ALL}
    pages.globals |= {"parts_of": parts_of, "failed_cases": _failed_cases, "bars": _bars}
    pages.globals |= {"subgroups": subgroups, "subgroup_figures": subgroup_figures}
    return pages.get_template("report.html")


def _bars(board: Leaderboard) -> Sequence[tuple[float, float, float]]:
    """For each row: where the interval starts, where the value stands and where it ends, in per cent of the column."""
    if board.interval is None or np.isnan(board.interval[:, board.order]).all():
        return []
    low, high = np.where(np.isnan(board.interval), board.values, board.interval)[:, board.order]
    places = (np.array([low, board.values[board.order], high]) - low.min()) / ((high.max() - low.min()) or 1)
    return (100 * places.T).round(1).tolist()


def _svg(drawing: Drawing) -> Markup:
    """The text is escaped already. A figure shrinks only so far that it can still be read, and then scrolls.

    On paper it has the size at which it was drawn.
    """
    svg = drawing.inline()
    points = float(svg.split('width="', 1)[1].split("pt", 1)[0])
    opening = Markup('<svg role="img" aria-label="{}" style="--points:{:.1f}"')
    return opening.format(plain(drawing.title), points) + Markup(svg.removeprefix("<svg"))


def _data(picture: Picture) -> Markup:
    return Markup("data:image/png;base64," + base64.b64encode(picture.png).decode())


@dataclass(frozen=True)
class FailedCase:
    case: str
    detail: str  # the targets, unless it is all of them; or why the case is invalid


def _failed_cases(scores: Scores) -> dict[str, dict[str, list[FailedCase]]]:
    """Every missed, missing and invalid case, by algorithm and status."""
    causes: dict[tuple[str | None, str | None], list[str]] = {}
    for problem in scores.problems:
        if problem.level == "invalid":
            causes.setdefault((problem.algorithm, problem.case), []).append(problem.cause)
    found: dict[str, dict[str, list[FailedCase]]] = {}
    for algorithm, statuses in zip(scores.algorithms, scores.statuses, strict=True):
        due = (statuses >= Status.INVALID).any(axis=2)
        for status in (Status.INVALID, Status.MISSING, Status.MISSED):
            cells = (statuses == status).any(axis=2)
            for c in np.flatnonzero(cells.any(axis=1)):
                whole = status != Status.MISSED and np.array_equal(cells[c], due[c])
                details = [] if whole else [", ".join(scores.targets[t] for t in np.flatnonzero(cells[c]))]
                details += causes.get((algorithm, scores.cases[c]), []) if status == Status.INVALID else []
                fault = FailedCase(scores.cases[c], " ".join(details))
                found.setdefault(algorithm, {}).setdefault(str(status), []).append(fault)
    return found
