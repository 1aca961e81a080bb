"""The rankings are those that `fairmark rank` gives for the leaderboard's results. An entry is called `Team: method`.

Unlike the leaderboard, they compare partial entries with the others on the cases that they share. There are figures of
the scores, the stability and the significance for every metric overall, and for the first metric by target and by
stratum. The task's figures follow.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from fairmark.challenge.paper.record import EntryRecord, PhaseRecord
from fairmark.core.columns import Records
from fairmark.core.combine import ALL
from fairmark.core.scores import Figure, Scores
from fairmark.core.selection import select
from fairmark.io.folders import write_tables
from fairmark.ranking.standings import Standings
from fairmark.report import wording
from fairmark.report.blocks import Block, Heading, Paragraph, TextTable
from fairmark.report.drawing import Drawing
from fairmark.report.figures import figures_of
from fairmark.report.latex import as_latex
from fairmark.report.markdown import as_markdown
from fairmark.report.page import Report
from fairmark.report.tables import ranking_document
from fairmark.report.task_figures import page_sized, shown_as
from fairmark.tasks import task_of


def write_results(phase: PhaseRecord, standings: Standings, home: Path) -> None:
    """Into the folder that has the phase's name. A path in LaTeX starts from `home`."""
    (folder := home / phase["name"]).mkdir()
    columns: dict[str, type] = dict.fromkeys(["algorithm", *EntryRecord.__annotations__], str)
    entries = Records(columns, ({"algorithm": name, **entry} for name, entry in phase["entries"].items()))
    tables = {"ranking": standings.ranking(), "comparisons": standings.comparisons(), "summary": standings.summary()}
    write_tables(folder, tables | {"entries": entries})
    of_task = list(_task_figures(standings))
    document: list[Block] = [Paragraph(phase["omissions"])] if phase["omissions"] else []
    document += ranking_document(standings)
    if further := [table for table in of_task if isinstance(table, TextTable)]:
        document += [Heading("Further analyses"), *further]
    write_text(folder / "ranking.tex", as_latex(document))
    write_text(folder / "ranking.md", as_markdown(document))
    (folder / "figures").mkdir()
    floats = []
    for number, drawing in enumerate([*_board_figures(standings), *(d for d in of_task if isinstance(d, Drawing))], 1):
        words = re.sub(r"[^a-z0-9]+", "-", drawing.title.lower())[:60].strip("-")
        floats.append(save_figure(drawing, home, f"{phase['name']}/figures/{number:03}-{words}.pdf"))
    write_text(folder / "figures.tex", "\n".join(floats))


def save_figure(drawing: Drawing, home: Path, name: str) -> str:
    """Write it as PDF, and return the LaTeX that shows it. That needs the package graphicx."""
    (home / name).write_bytes(drawing.render("pdf"))
    return (
        "\\begin{figure}[!htbp]\n\\centering\n"
        f"\\includegraphics[scale=0.85]{{{name}}}\n"
        f"\\caption{{{latex_text(f'{drawing.title}. {drawing.caption}'.strip())}}}\n\\end{{figure}}\n"
    )


def latex_text(text: str) -> str:
    return as_latex([Paragraph([text])]).strip()


def write_text(path: Path, text: str) -> None:
    path.write_bytes(text.encode())


def _board_figures(standings: Standings) -> Iterator[Drawing]:
    """For every metric overall, and for the first metric on each target and in each stratum."""
    for division in standings.divisions:
        first = division.contests[0]
        boards = [(contest, ALL) for contest in ([first] if division.strata else division.contests)]
        if not division.strata:
            boards += [(first, target) for target in Report(standings).targets(first)]
        yield from (d for contest, target in boards if target in contest.boards for d in figures_of(contest, target))


def _task_figures(standings: Standings) -> Iterator[Drawing | TextTable]:
    for scores in standings.collections:
        task = task_of(scores.task)
        for figure in task.figures(select(scores, metrics=standings.metrics_of(scores) or None), None) if task else ():
            if not _names_cases(figure, scores):
                yield from map(shown_as, page_sized(figure))


def _names_cases(figure: Figure, scores: Scores) -> bool:
    """By its headings or its cells, as a task from another package may call its columns anything."""
    cases = set(scores.cases) - set(scores.targets)
    cells = (cell for column in figure.columns.values() for cell in column)
    return bool({"case", wording.case(scores)} & figure.columns.keys()) or not cases.isdisjoint(cells)
