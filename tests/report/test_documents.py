"""The ranking as text, Markdown, LaTeX, CSV and JSON."""

import csv
import io
import json
import subprocess

import numpy as np
import polars as pl
import pytest
from markdown_it import MarkdownIt

import fairmark
from benchmarks.scores import challenge
from tests.support import command, long_table, needs, write

NAMES = ["<b>A&B_1</b>", "=1+1", r"\input{x}$^~%#", "[a](b)*|`x`", "_x_ --y", "β-VAE größer 名", "\x1b[31mred"]


@pytest.fixture
def hostile():
    values = np.random.default_rng(0).random((len(NAMES), 6, 2))
    rows = [(NAMES[a], str(c), NAMES[t], NAMES[3], value) for (a, c, t), value in np.ndenumerate(values)]
    pl.DataFrame(rows, ["algorithm", "case", "target", "site", "dice"], orient="row").write_csv("t.csv")
    return fairmark.rank("t.csv", by="site", cutoff=0.5)


def compiled(latex):
    write("ranking.tex", latex)
    write("paper.tex", "\\documentclass{article}\\begin{document}\\input{ranking}\\end{document}\n")
    call = [needs("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(call, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


def test_winners_are_bold():
    long_table(a=[0.5, 0.7], b=[0.1, 0.3])
    shown = {
        form: command("rank", "scores.csv", "-m", "dice", "--format", form).stdout
        for form in ("table", "markdown", "latex")
    }
    assert "0.6000*" in shown["table"]
    assert "| t0 | **0.6000** | 0.2000 |" in shown["markdown"]
    assert r"t0 & \textbf{0.6000} & 0.2000 \\" in shown["latex"]


def test_names_stay_text_in_latex(hostile):
    assert r"\textless{}b\textgreater{}A\&B\_1\textless{}/b\textgreater{}" in hostile.text("latex")
    compiled(hostile.text("latex") + hostile.text("latex", pairs=True))


def test_latex_for_thirty_algorithms_fits_the_page():
    log = compiled(fairmark.rank(challenge(30, 8, 50), resamples=100).text("latex"))
    assert "Float too large" not in log
    assert "Overfull" not in log


def test_names_stay_text_in_markdown(hostile):
    inline = [token for token in MarkdownIt().enable("table").parse(hostile.text("markdown")) if token.children]
    assert {child.type for token in inline for child in token.children} <= {
        "text",
        "strong_open",
        "strong_close",
        "softbreak",
    }
    assert set(NAMES[:-1]) <= {"".join(child.content for child in token.children) for token in inline}


def test_names_stay_text_in_the_terminal_and_in_a_spreadsheet(hostile):
    shown = command("rank", "t.csv").stdout
    assert "\x1b" not in shown
    assert all(name in shown for name in NAMES[:-1])
    assert {row["algorithm"] for row in json.loads(command("rank", "t.csv", "--format", "json").stdout)} == set(NAMES)
    rows = csv.DictReader(io.StringIO(command("rank", "t.csv", "--format", "csv").stdout))
    assert {row["algorithm"] for row in rows} == {*NAMES, "'=1+1"} - {"=1+1"}


def test_a_narrow_terminal_gets_every_digit_in_several_tables():
    ranking = fairmark.rank(challenge(8, 5, 9))
    narrow, wide = (ranking.text(width=width) for width in (60, 200))
    assert max(map(len, narrow.splitlines())) <= 60
    assert narrow.count("0.") == wide.count("0.")
