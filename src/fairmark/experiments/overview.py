"""An experiment as a whole, for its page and for the terminal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from fairmark.core.errors import Problem, count, some
from fairmark.experiments import tables
from fairmark.experiments.grid import Cell, Grid
from fairmark.experiments.order import order_of_models
from fairmark.experiments.outcomes import Outcome
from fairmark.report import blocks
from fairmark.report.blocks import Block, Entry, Paragraph
from fairmark.report.overview import Overview, Section

_METHODS = [
    "Each model's settings, scalers and codebooks were fitted on the training images of each fold alone, and its "
    "settings chosen by F1 on images held out of those.",
    "The predictions of all folds were pooled and scored once. Precision and recall are means over the words, sd is "
    "their standard deviation over the words, and F1 is the harmonic mean of the two means.",
    "Intervals and the paired randomisation test take the test images as the sample, or their groups where the "
    "collection has them. They do not show how a model would vary with other training images.",
    "Times leave out describing the images.",
]


def page(grid: Grid, outcomes: Sequence[Outcome], problems: Sequence[Problem]) -> str:
    answer, order = order_of_models(outcomes)
    sections = [Section("The order of the models", order)] * bool(order)
    if leaks := [table for outcome in outcomes for table in tables.leakage(outcome, outcomes)]:
        sections.append(Section("Leakage", leaks))
    for outcome in outcomes:
        own: list[Block] = [Paragraph([f"{tables.extent(outcome)}."]), tables.leaderboard(outcome)]
        own += [*tables.of_the_paper(outcome), *tables.popularity(outcome), tables.times(outcome)]
        sections.append(Section(outcome.name, own, f"{outcome.name}/report.html"))
    verdicts = {"": answer} | {outcome.name: outcome.findings["verdict"] for outcome in outcomes}
    cells = [cell for outcome in outcomes for cell in outcome.cells]
    subject = some([count(len({cell.name for cell in cells}), "algorithm"), count(len(outcomes), "collection")])
    methods = Section("Methods", [Paragraph(_METHODS), Paragraph([f"The seed was {grid.file.seed}."])])
    return Overview(grid.file.path.name, subject, verdicts, problems, [*sections, methods]).html()


def in_brief(outcomes: Sequence[Outcome]) -> list[Block]:
    found: list[Block] = []
    for outcome in outcomes:
        found += [tables.brief(outcome), Paragraph(outcome.findings["verdict"][:1])]
    answer, _ = order_of_models(outcomes)
    found += [table for outcome in outcomes for table in tables.leakage(outcome, outcomes)]
    return found + [Paragraph(answer)] * bool(answer)


def plan(finished: Mapping[Cell, int]) -> list[Block]:
    """What `--dry-run` shows."""
    rows = [[c.division.name, c.name, f"{done} of {len(c.division.folds)}"] for c, done in finished.items()]
    left = sum(len(cell.division.folds) - done for cell, done in finished.items())
    title = f"{count(len(rows), 'cell')}, with {count(left, 'fold')} left to do"
    body = [list(map(Entry, row)) for row in rows]
    return [blocks.Grid(title, ["collection", "algorithm", "folds done"], body, frozenset({0, 1}), 2)]
