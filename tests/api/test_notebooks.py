"""What a notebook shows, the figures, and the tables for pandas."""

import base64
import io
import pickle
import re
import sys
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import fairmark
from fairmark import InputError
from fairmark.tasks import task_names
from tests.support import CUBE, EMPTY, TWO, ranked, score
from tests.tasks.test_every_task import submission, truth_of

ODD = '<b id="x">$a$</b>'


class Page(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.html, self.tags, self.texts, self.rows = shown._repr_html_(), [], [], []
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.rows += [[]] * (tag == "tr")

    def handle_data(self, data):
        self.texts += [data.strip()] * bool(data.strip())
        if data.strip() and self.lasttag in ("td", "th"):
            self.rows[-1].append(data)

    @property
    def images(self):
        return {own["alt"]: own["src"] for tag, own in self.tags if tag == "img"}


def two(name="moved", target="liver"):
    cases = [f"c{n}" for n in range(8)]
    answers = {name: dict.fromkeys(cases, np.roll(CUBE, 1, axis=0)), "blank": dict.fromkeys(cases, EMPTY)}
    return score(dict.fromkeys(cases, CUBE), answers, ["dice", "hd"], spacing=(3, 4, 12), labels={target: 1})


def test_scores_show_their_means_and_their_cases():
    page = Page(two())
    assert page.rows[:3] == [
        ["target", "algorithm", "dice ↑", "hd mm ↓", "n", "missed"],
        ["all", "moved", "0.9000", "3.00", "8", "0"],
        ["all", "blank", "0.0000", f"{24 * 13}.00", "8", "8"],  # the image's diagonal
    ]
    picture = Image.open(io.BytesIO(base64.b64decode(page.images["Cases: dice"].partition(",")[2])))
    assert picture.convert("RGBA").getpixel((0, 0)) == (255, 255, 255, 255)  # so it reads on a dark page too


def test_a_ranking_shows_its_verdict_leaderboard_and_figures():
    ranking = fairmark.rank(two())
    page = Page(ranking)
    assert page.texts[0] == ranking.verdict.splitlines()[0]
    assert page.rows[0][:2] == ["rank", "algorithm"]
    assert list(page.images) == ranking.figures()[:3]


def test_a_claim_shows_its_verdict_and_figure():
    claim = fairmark.power(sd=0.1, difference=0.1)
    page = Page(claim)
    assert (page.texts[0], list(page.images)) == (claim.verdict.splitlines()[0], [claim.figure().get_label()])


def test_a_verdict_is_text_that_shows_as_sentences():
    for verdict in (fairmark.rank(two()).verdict, fairmark.power(sd=0.1, difference=0.1).verdict):
        assert isinstance(verdict, str)
        assert Page(verdict).texts == verdict.splitlines()
        assert (type(pickle.loads(pickle.dumps(verdict))), pickle.loads(pickle.dumps(verdict))) == (str, verdict)


def test_names_stay_text_and_nothing_styles_the_page_around():
    scores = two(ODD, ODD)
    for page in map(Page, (scores, fairmark.rank(scores), fairmark.rank(scores).verdict)):
        assert any(ODD in text for text in page.texts)
        assert {tag for tag, _ in page.tags}.isdisjoint({"b", "style", "script", "link", "svg"})
        assert [own for _, own in page.tags if "id" in own or re.search("color|background", own.get("style", ""))] == []
        assert "mathjax_ignore" in page.tags[0][1]["class"]


@pytest.mark.parametrize("task", task_names())
def test_every_task_shows_and_each_figure_of_its_report_can_be_asked_for(task):
    scores = fairmark.score(task, truth_of(task), [submission(task, f"s{seed}", seed) for seed in (1, 2)])
    assert any("s1" in row for row in Page(scores).rows)
    assert len(Page(scores).images) == 1
    ranking = fairmark.rank(scores, metrics=str(scores.metrics[0]), against="s1", margin=0.01, resamples=200)
    labels = re.findall(r'<svg role="img" aria-label="(.*?)"', ranking.save("out").read_text(encoding="utf-8"))
    assert {label.replace("&#39;", "'") for label in labels} <= set(ranking.figures())
    assert ranking.figure(last := ranking.figures()[-1]).get_label() == last


def test_a_figure_is_the_reports_whatever_the_users_settings():
    ranking = fairmark.rank(two(), metrics="dice", out="out")
    fairmark.write_report("out", figures="svg")
    files = sorted(Path("out/report-figures").iterdir())
    with matplotlib.rc_context({"font.size": 30, "savefig.facecolor": "black"}):
        for title, file in zip(ranking.figures(), files, strict=True):
            figure = ranking.figure(title)
            assert isinstance(figure, Figure)
            figure.savefig("mine.svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
            assert Path("mine.svg").read_bytes() == file.read_bytes()
        assert matplotlib.rcParams["font.size"] == 30


def test_a_kind_of_figure_stands_for_the_first():
    cases = {"a": TWO, "b": TWO}
    ranking = fairmark.rank(score(cases, {"x": cases, "y": {"a": TWO, "b": EMPTY}}, ["iou", "dice"]))
    assert ranking.figure("cases").get_label() == ranking.figures()[0]
    assert "iou" in ranking.figures()[0].casefold()
    with pytest.raises(InputError, match=r"no figure Case \(nearest: .*'Cases'"):
        ranking.figure("Case")


def test_a_large_ranking_shows_its_start_and_says_so():
    random = np.random.default_rng(0)
    ranking = ranked({f"team{n}": random.random((10, 2)) for n in range(45)}, resamples=200, against="team0")
    page, printed = Page(ranking), []
    assert any("(the first 30 of 45 rows)" in text for text in page.texts)
    assert len(page.html) < 400_000
    ranking._repr_pretty_(type("Printer", (), {"text": printed.append}), False)
    assert "(the first 30 of 45 rows)" in printed[0]


def test_showing_many_algorithms_does_not_test_every_pair(monkeypatch):
    monkeypatch.setattr("fairmark.ranking.contest.PairTests", None)
    page = Page(ranked({f"team{n}": [n / 40, 0.5, 1] * 4 for n in range(31)}, resamples=200))
    assert (page.texts[0].split()[6], page.rows[1][:2], len(page.images)) == ("465", ["1", "team30"], 2)


def test_scores_of_many_algorithms_show_the_first():
    page = Page(score({"a": [[1]]}, {f"team{n}": {"a": [[1]]} for n in range(35)}))
    assert (page.texts[0], len(page.rows)) == ("These are the first 30 of 35 algorithms.", 31)


def test_warnings_are_shown():
    assert any("never has" in text for text in Page(score(CUBE, TWO)).texts)


def test_tables_become_pandas_frames_without_pyarrow(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    scores = score({"a": CUBE, "b": EMPTY}, {"a": CUBE, "b": EMPTY})
    frame = fairmark.to_pandas(scores)
    assert list(frame.columns) == scores.table().columns
    assert (frame["case"].tolist(), frame["value"].fillna(-1).tolist()) == (["a", "b"], [1, -1])
    frame.loc[0, "value"] = 0  # it is the user's own
    table = fairmark.to_pandas(fairmark.rank(two()))
    assert (table["rank"].dtype, table["winner"].dtype, table["successful"].dtype) == (int, bool, pd.BooleanDtype())
    assert fairmark.rank(fairmark.to_pandas(two())).table()["value"].equals(fairmark.rank(two()).table()["value"])


def test_to_pandas_says_what_it_lacks(monkeypatch):
    with pytest.raises(InputError, match="A dict is not one of"):
        fairmark.to_pandas({})
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(InputError, match="pip install pandas"):
        fairmark.to_pandas(two())
