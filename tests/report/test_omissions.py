"""A table or figure that shows only some of the results says so."""

import html
import re
from pathlib import Path

import polars as pl
import pytest

import fairmark
from benchmarks.scores import challenge
from fairmark.core.scores import Figure
from fairmark.report import page
from fairmark.report.blocks import TableCell, TextTable
from fairmark.report.drawing import Drawing
from fairmark.report.task_figures import page_sized, shown_as
from fairmark.report.templating import parts_on_paper
from tests.report import crowds


@pytest.fixture(autouse=True)
def _captions_without_drawings(monkeypatch):
    monkeypatch.setattr(Drawing, "inline", lambda _: '<svg width="300pt"></svg>')


def text():
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", Path("out/report.html").read_text(encoding="utf-8"))).split())


def test_each_word_shows_all_of_8_algorithms():
    crowds.annotation("out", crowds.TEAMS[:8], words=6)
    assert all(f"{team}: precision" in text() and f"{team}: recall" in text() for team in crowds.TEAMS[:8])
    assert "The best 6 of 8 algorithms are shown." in text()
    assert "Only the best of the 8 algorithms is shown." in text()
    assert "summary.csv has all" not in text() and "too many to show" not in text()


@pytest.mark.slow
def test_a_crowded_annotation_says_what_it_leaves_out_and_the_files_hold_it():
    crowds.annotation("out", [f"team_{n}" for n in range(21)], words=31, metrics="recall")
    assert "These are the best 20 of 21 algorithms; summary.csv has all" in text()
    assert len(set(re.findall(r"(team_\d+): recall", text()))) == 20
    assert len(pl.read_csv("out/summary.csv").filter(metric="recall", target="word_30")) == 21
    assert "The leaderboards of the 31 single words are too many to show. They are in ranking.csv." in text()
    assert pl.read_csv("out/ranking.csv")["target"].n_unique() == 31 + 1
    assert "The differences of the 210 pairs are too many to show. They are in comparisons.csv." in text()
    assert len(pl.read_csv("out/comparisons.csv").filter(target="all")) == 210


def test_the_figures_of_topics_say_which_runs_and_topics_they_leave_out():
    crowds.retrieval("out", crowds.TEAMS[:6], topics=501)
    assert text().count("drawn for the best 4 of the 5 other runs") == 4
    assert text().count("500 of the 501 topics are drawn") == 4


def test_topics_that_a_partial_run_skips_are_counted_under_the_figure():
    qrels = {topic: ["a"] for topic in "123"}
    runs = {"whole": {topic: ["a"] for topic in "123"}, "part": {"1": ["b", "a"]}}
    fairmark.score_retrieval(qrels, runs, partial=True, out="out")
    assert "tied on 0. Left out: 2 topics without a value for both." in text()
    assert "other runs" not in text()


def test_each_leaderboard_without_its_figures_says_so(monkeypatch):
    monkeypatch.setattr(page, "_MOST_DRAWN", 2)
    fairmark.rank(challenge(2, 10, 4), out="out")
    assert text().count("This page has no room for this leaderboard's figures.") == 1 + 4 - 2


def test_bars_too_many_for_a_page_are_all_drawn_in_several_figures():
    columns = {"target": [f"organ_{n}" for n in range(104)], "cases": list(range(104))}
    parts = page_sized(Figure("Cases", "bars", columns, "target", "cases"))
    assert [part.title for part in parts] == [f"Cases (part {n} of 3)" for n in (1, 2, 3)]
    assert {name: [cell for part in parts for cell in part.columns[name]] for name in columns} == columns
    assert max(shown_as(part).draw().get_figheight() for part in parts) < 9


def test_the_printed_parts_of_a_table_hold_each_value_once_under_its_row_and_column():
    head = ["site", "algorithm", *(f"metric_{n}" for n in range(20))]
    rows = [["lung", name, *(f"{row}.{n:04}" for n in range(20))] for row, name in enumerate("ab")]
    parts = parts_on_paper(TextTable("By site", head, [list(map(TableCell, row)) for row in rows], frozenset({0, 1})))
    printed = [
        (row[0].text, row[1].text, name, entry.text)
        for part in parts
        for row in part.rows
        for name, entry in zip(part.head[2:], row[2:], strict=True)
    ]
    assert len(parts) == 3
    assert sorted(printed) == sorted((*row[:2], head[n], row[n]) for row in rows for n in range(2, 22))
