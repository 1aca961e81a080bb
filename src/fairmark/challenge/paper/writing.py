"""The closing paper's zip."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fairmark import __version__
from fairmark.challenge.paper import participation
from fairmark.challenge.paper.methods import SOURCE, TO_WRITE, Item, sections
from fairmark.challenge.paper.record import PhaseRecord, Record
from fairmark.challenge.paper.results import latex_text, save_figure, write_results, write_text
from fairmark.challenge.ranking import read_scores, standings_of
from fairmark.challenge.spec import Scoring
from fairmark.core.columns import Records
from fairmark.io.folders import write_tables
from fairmark.ranking.checks import ranking_warnings
from fairmark.ranking.standings import Standings
from fairmark.report.blocks import Block, Heading, Paragraph, TableCell, TextTable, grid_of
from fairmark.report.latex import as_latex
from fairmark.report.markdown import as_markdown

FILES = {
    "paper.tex": "Everything below as one article. Run pdflatex paper.tex in this folder.",
    "methods.tex, methods.md": "The methods and the outcome, in the order of the BIAS reporting guideline.",
    "participation.csv, .tex, .pdf": "The numbers of teams and submissions, and the submissions over time.",
    "PHASE/ranking.csv": "Every rank, with its confidence interval, share of wins and Kendall's tau, unrounded.",
    "PHASE/comparisons.csv": "The paired test for every pair of entries.",
    "PHASE/summary.csv": "Each entry's values, with their spread.",
    "PHASE/entries.csv": "Each entry's team, method, input, external data and citation.",
    "PHASE/ranking.tex, ranking.md": "The verdict, the tables with the stability of the ranks, and the task's tables.",
    "PHASE/figures/, figures.tex": "The figures as PDF, and the LaTeX that shows them with their captions.",
}
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{graphicx}
% Tables and figures stay under their headings. There may be more of them than LaTeX can float.
\makeatletter
\newcommand{\inplace}[1]{\par\medskip\noindent\minipage{\linewidth}\def\@captype{#1}}
\makeatother
\renewenvironment{table}[1][]{\inplace{table}}{\endminipage\par\medskip}
\renewenvironment{figure}[1][]{\inplace{figure}}{\endminipage\par\medskip}"""


def write_paper(
    scoring: Scoring, record: Record, folders: Mapping[str, Mapping[str, str]], out: Path
) -> dict[str, Any]:
    """`folders` has the result folder of each ranked entry, by phase and name. Phases share the ranking rules."""
    (home := out / "paper").mkdir()
    closed, ranked = [phase for phase in record["phases"] if phase["is_closed"]], {}
    for phase in (phase for phase in closed if phase["name"] in folders):
        entries = {name: read_scores(Path(folder)) for name, folder in folders[phase["name"]].items()}
        ranked[phase["name"]] = standings_of(scoring, entries)
        write_results(phase, ranked[phase["name"]], home)
    _write_methods(sections(record, scoring, ranked), home)
    _write_participation(closed, home)
    write_text(home / "paper.tex", "\n".join(_article(record["title"], [p for p in closed if p["name"] in ranked])))
    write_text(home / "README.md", _title(f"{record['title']}: closing paper") + as_markdown(_readme(record, ranked)))
    return {"file": shutil.make_archive(str(home), "zip", home)}


def _title(text: str) -> str:
    return f"# {as_markdown([Paragraph([text])])}\n"


def _write_methods(parts: Mapping[str, Sequence[Item]], home: Path) -> None:
    latex, markdown = [], []
    for title, items in parts.items():
        latex.append(f"\\section{{{title}}}\n")
        markdown.append(_title(title).rstrip() + "\n")
        for item in items:
            known: list[Block] = [Heading(item.title), *(Paragraph([text]) for text in item.known)]
            latex.append(as_latex(known))
            markdown.append(as_markdown(known))
            if item.missing:
                gap = [Paragraph([f"{TO_WRITE}: {item.missing}"])]
                latex.append(f"\\textbf{{[{as_latex(gap).strip()}]}}\n")
                markdown.append(f"**[{as_markdown(gap).strip()}]**\n")
    write_text(home / "methods.tex", "\n".join(latex))
    write_text(home / "methods.md", "\n".join(markdown))


def _write_participation(phases: list[PhaseRecord], home: Path) -> None:
    table, drawing = participation.table(phases), participation.over_time(phases)
    rows = zip(*table.columns.values(), strict=True)
    write_tables(home, {"participation": Records(dict.fromkeys(table.columns, str), rows)})
    figure = save_figure(drawing, home, "participation.pdf") if drawing else ""
    write_text(home / "participation.tex", f"{as_latex([grid_of(table)])}\n{figure}")


def _article(title: str, phases: Sequence[PhaseRecord]) -> Iterator[str]:
    yield f"{_PREAMBLE}\n\\title{{{latex_text(title)}}}\n\\author{{[{TO_WRITE}: the authors]}}\n\\date{{}}"
    yield "\\begin{document}\n\\maketitle\n\\input{methods}\n\\input{participation}"
    for phase in phases:
        yield f"\\clearpage\n\\section{{Results: {latex_text(phase['title'])}}}"
        yield f"\\input{{{phase['name']}/ranking}}\n\\clearpage\n\\input{{{phase['name']}/figures}}"
    yield "\\end{document}\n"


def _readme(record: Record, ranked: Mapping[str, Standings]) -> Iterator[Block]:
    yield Paragraph(
        [
            f"Made by fairmark {__version__}.",
            f"Search the methods for {TO_WRITE}, which marks what only the organisers can write. Check the rest too.",
            f"The order of the methods follows {SOURCE}",
        ]
    )
    yield TextTable(
        "Files", ["file", "content"], [list(map(TableCell, row)) for row in FILES.items()], frozenset({0, 1})
    )
    yield Heading("Before you share it")
    yield Paragraph(
        [
            "It contains no case names, per-case tables, pictures of cases, private results or names of entrants.",
            "It does describe the hidden cases: it counts them by target and stratum, gives each entry's lowest and "
            "highest score, and draws single scores as dots without names.",
            "Keep that in mind if the cases will be used again.",
        ]
    )
    for phase in record["phases"]:
        yield Heading(phase["title"])
        if standings := ranked.get(phase["name"]):
            embargo = [f"The site hides its scores until {phase['reveal']}."] * phase["is_final"]
            warnings = [f"Warning: {problem.cause}" for problem in ranking_warnings(standings)]
            yield Paragraph([f"Its results are in {phase['name']}/.", *embargo, *phase["omissions"], *warnings])
        else:
            reason = (
                "It has no public result." if phase["is_closed"] else "It has not closed, so it is not ranked here."
            )
            yield Paragraph([reason, *phase["omissions"]])
