import csv
import html
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairmark
from benchmarks.scores import challenge
from fairmark.core.scores import Figure
from fairmark.report.drawing import RowDrawing
from fairmark.report.row_chart import Axis, RowChart
from fairmark.report.task_figures import shown_as
from tests.support import CUBE, TWO, command, save_all, score, write

NAMES = ("<b>A&B_1</b>", "</svg><script>alert(1)</script>", "_$x^$", '"><img src=x>', "{{ 7 * 7 }}")


def opened(browser, width):
    """The page with every section unfolded, and each message and request that it caused."""
    page, events, address = (
        browser.new_page(viewport={"width": width, "height": 800}),
        [],
        Path("out/report.html").resolve().as_uri(),
    )
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on(
        "request", lambda request: request.url == address or request.url.startswith("data:") or events.append(request)
    )
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    return page, events


def words():
    page = re.sub(r"<(style|svg).*?</\1>", "", Path("out/report.html").read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


@pytest.mark.parametrize("algorithms", [2, 30])
def test_the_page_is_quiet_and_fits_a_desk_and_a_phone(browser, algorithms):
    fairmark.rank(challenge(algorithms, 20, 2), out="out")
    for width in (1280, 360):
        page, events = opened(browser, width)
        assert events == []
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("h2").all_inner_texts() == ["Verdict", "Leaderboard", "Cases", "Methods"]
        assert page.locator("svg").count() == 3 * 3 + 1


def test_a_detections_page_fits_a_phone_and_keeps_names_as_text(browser):
    scans = [*NAMES, "1.3.6.1.4.1.14519.5.2.1.6279.6001.100225287222365663678666836860"]
    truth = pl.DataFrame({"case": scans, "x": 0, "y": 0, "z": 0, "diameter": 8, "site": [*NAMES, "liver"]})
    marks = {name: {scan: [(n, 0, 0, 1), (9, 9, 9, 0)] for scan in scans} for n, name in enumerate(NAMES)}
    fairmark.score_detection(truth, marks, out="out")
    page, events = opened(browser, 360)
    assert (events, page.evaluate("document.documentElement.scrollWidth")) == ([], 360)
    assert page.locator("b, script, img").count() == 0
    assert set(scans) <= set(page.locator("td").all_inner_texts())


def test_names_stay_text_everywhere(browser):
    truth = dict.fromkeys(NAMES, TWO)
    answers = {name: {NAMES[0]: CUBE, name: TWO} for name in NAMES}
    score(truth, answers, labels={NAMES[1]: 1, NAMES[2]: 2}, out="out")
    page, events = opened(browser, 360)
    assert events == []
    assert page.locator("b, script, img:not([src^='data:image/png'])").count() == 0
    assert set(NAMES) <= set(page.locator("tbody th").all_inner_texts())
    assert {NAMES[0], NAMES[2]} <= set(page.locator("svg text").all_text_contents())


def test_every_fault_is_listed_and_the_methods_state_the_definitions():
    save_all("truth", a=TWO, b=TWO, c=TWO)
    save_all("team", a=CUBE)
    write("team/b.nii.gz", "broken")
    score(metrics=["hd95(directions=pooled)", "nsd@3"], labels={"liver": 1, "gland": 2}, absent="penalise", out="out")
    text = words()
    assert re.search(r"invalid b \(team/b.nii.gz is not a NIfTI.*\) missing c missed a \(gland\)", text)
    for definition in (
        "Percentile: 95.",
        "one percentile of both together",
        "Tolerance: 3.",
        "the image's diagonal",
        "worst value if submitted",
        "2,000 bootstrap resamples",
    ):
        assert definition in text
    assert "larger of the two directions" not in text


@pytest.mark.parametrize(("kind", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_figures_are_saved_as_files(kind, start):
    fairmark.rank(replace(challenge(3, 10, 1), targets=("../up",)), out="out")
    assert command("report", "out", "--figures", kind).stdout == "out/report.html\n"
    fairmark.write_report("out", figures="pdf" if kind == "svg" else "svg")
    saved = sorted(Path("out/report-figures").glob(f"*.{kind}"))
    assert [path.name for path in saved[:2]] == [
        f"001-cases-dice-all-targets.{kind}",
        f"002-rank-stability-dice-all-targets.{kind}",
    ]
    assert [path.read_bytes()[: len(start)] for path in saved] == [start] * 4


@pytest.mark.parametrize("kind", ["bars", "lines", "points"])
def test_a_tasks_figure_is_drawn_from_its_data(kind):
    columns = {"rate": [1, 2, 1, 2], "recall": [0.1, 0.2, 0.3, None], "run": ["_a", "_a", "b", "b"]}
    svg = shown_as(Figure("FROC", kind, columns, "rate", "recall", "run", log_x=kind == "lines")).inline()
    assert {"_a", "b", "recall"} <= set(re.findall(r">([^<]*)</text>", svg))


def test_a_tasks_table_is_a_table():
    grid = shown_as(Figure("Counts", "table", {"site": ["lung"], "lesions": [24]}, "site", "lesions"))
    assert (grid.head, [entry.text for entry in grid.rows[0]], grid.words) == (["site", "lesions"], ["lung", "24"], {0})


def test_a_page_on_runs_keeps_their_names_as_text_and_fits_a_phone(browser):
    qrels = {name: ["a"] for name in NAMES}
    runs = {name: {topic: [*"xyzw"[:n], "a"] for topic in NAMES[: 5 - n % 2]} for n, name in enumerate(NAMES)}
    with Path("runs.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("run", "team", "type"), *((name, name, name) for name in NAMES)])
    fairmark.score_retrieval(qrels, runs, algorithms="runs.csv", partial=True, out="out")
    for width in (1280, 360):
        page, events = opened(browser, width)
        assert (events, page.locator("script, img").count()) == ([], 0)
        assert page.evaluate("document.documentElement.scrollWidth") == width
    assert all(f"type: {name}" in words() for name in NAMES)


def test_a_table_too_wide_for_a_desk_has_a_shadow_where_it_goes_on(browser):
    fairmark.rank(replace(challenge(8, 5, 2), algorithms=tuple(f"{'long_' * 5}{n}" for n in range(8))), out="out")
    page, _ = opened(browser, 1280)
    wide = page.locator(".on-screen > div").first
    assert wide.evaluate("own => own.scrollWidth > own.clientWidth")
    assert "linear-gradient" in wide.evaluate("own => getComputedStyle(own).backgroundImage")


@pytest.mark.parametrize(
    ("axis", "labels"),
    [
        (Axis.between("", 0.843, 0.99), ["0.85", "0.90", "0.95"]),
        (Axis.between("", -0.12, 0.31), ["\N{MINUS SIGN}0.1", "0.0", "0.1", "0.2", "0.3"]),
        (Axis.between("", 0, 2.24, whole=True), ["0", "1", "2"]),
        (Axis.between("", 0, 4100), ["0", "1000", "2000", "3000", "4000"]),
        (Axis.around("", [1, 1, np.nan]), ["0.96", "0.98", "1.00", "1.02", "1.04"]),
        (Axis.logarithmic("", 2.5, 480), ["0", "1", "10", "100"]),
    ],
)
def test_an_axis_has_round_ticks(axis, labels):
    assert axis.labels == labels


@pytest.mark.parametrize("axis", [Axis.between("x", -3, 500), Axis.logarithmic("x", 2.5, 480)])
def test_a_dot_lies_in_the_page_where_matplotlib_puts_it(axis):
    chart, places = RowChart(["a", "<b>", "c"], axis), np.array([[0.4, 0], [7, 1], [300, 2.3]])
    chart.add_dots(*places.T, 4, "#123456")
    drawing = RowDrawing.of("title", "", lambda: chart)
    figure, svg = drawing.figure(), drawing.inline()
    x, y = figure.axes[0].transData.transform(places).T * 72 / figure.dpi
    found = np.array(re.findall(r"M([\d.]+) ([\d.]+)m", svg), float)
    assert found == pytest.approx(np.column_stack([x, figure.get_figheight() * 72 - y]), abs=0.06)
    assert "&lt;b&gt;" in svg


def test_the_report_of_a_segmentation_needs_no_matplotlib():
    program = """import sys, fairmark
fairmark.score_segmentation([[0, 1, 1]], {"a": [[0, 1, 0]], "b": [[1, 1, 1]]}, metrics="dice", out="out")
sys.exit("matplotlib" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
    assert "<svg" in Path("out/report.html").read_text(encoding="utf-8")
