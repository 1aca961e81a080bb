import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairmark
from fairmark import InputError
from fairmark.study.experiments import fitting
from tests.grids import coloured, f1_of, on_ready, ready, run
from tests.support import command, said, write

SPY = """
import os, time, numpy as np
from pathlib import Path

class Spy:
    def __init__(self, power=1, stall=False):
        self.power, self.stall = power, stall

    def fit(self, X, Y, groups=None):
        with open("fits.log", "a") as log:
            print(os.getpid(), file=log)
        while self.stall and len(Path("fits.log").read_text().split()) > 2 and Path("stall").exists():
            time.sleep(0.05)
        self.means, self.known = Y.T @ X, {tuple(row) for row in X}

    def decision_function(self, X):
        assert not self.known & {tuple(row) for row in X}
        return self.power * X @ self.means.T

class Bad:
    def fit(self, X, Y):
        return 1 / 0

class Crash:
    def fit(self, X, Y):
        os._exit(9)

class Odd:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, X, Y):
        print("chatter")

    def predict(self, X):
        return {"nan": X * np.nan, "short": X[:, :2], "flags": X[:, ::-1] > 0.5}[self.answer]

def broken(pixels):
    raise SystemExit("no weights")

def ragged(pixels):
    return np.ones(int(pixels[0, 0, 0]))
"""


@pytest.fixture(autouse=True)
def _files():
    ready()
    write("spy.py", SPY)


def fits():
    return Path("fits.log").read_text().split()


def test_a_collection_gives_an_ordinary_result_that_its_own_files_repeat():
    experiment = run(on_ready("jec = {}\nrandom = {}\ncommonest = {}"))
    assert f1_of(experiment)["jec+f"] == 1
    assert f1_of(experiment)["commonest"] == pytest.approx(1 / 6)  # one word of three: precision 1/9, recall 1/3
    folder = experiment.results["c"]
    scores = pl.read_csv(folder / "scores.csv").filter(algorithm="jec+f", metric="image_f1")
    assert scores["fold"].value_counts()["count"].to_list() == [12, 12, 12]
    assert (scores["case"].n_unique(), scores["model"][0], scores["descriptor"][0]) == (36, "jec", "f")
    again = fairmark.score_annotation(folder / "truth.csv", sorted((folder / "submissions").iterdir()))
    assert {name: again.value("f1", algorithm=name) for name in again.algorithms} == f1_of(experiment)
    assert fairmark.rank(folder).verdict.startswith("jec+f leads random")
    page = experiment.report.read_text(encoding="utf-8")
    for part in ("words with a recall above 0", "95% interval", "p (Holm)", "to tune and fit", 'href="c/report.html"'):
        assert part in page
    assert json.loads(pl.read_csv("e-results/folds.csv")["settings"][0]) == {"distance": "l1", "neighbours": 5}


def test_a_test_images_words_and_features_do_not_reach_the_others_scores():
    def scores():
        run(on_ready("svm = {}\nmbrm = {}\nsml = {}\n2pknn = {}").replace("folds = 3", "only_folds = [1]"))
        files = sorted(Path("e-results/c/submissions").iterdir())
        return pl.concat(pl.read_csv(file).filter(pl.col("image") != "i0") for file in files)

    ready(24, fold=lambda n: n // 12 + 1)
    before = scores()
    labels, features = pl.read_csv("labels.csv"), pl.read_csv("features.csv")
    labels.with_columns(word=pl.when(fold=1).then(pl.lit("red")).otherwise("word")).write_csv("labels.csv")
    features.with_columns(a=pl.when(image="i0").then(1e6).otherwise("a")).write_csv("features.csv")
    assert len(before) == 4 * 11 * 3
    assert before.equals(scores())


def test_a_users_model_is_tuned_inside_the_folds_and_only_changed_work_is_redone():
    text = on_ready('spy = { use = "spy:Spy", tune = { power = [-1, 1] } }')
    assert f1_of(run(text)) == {"spy+f": 1}
    assert set(pl.read_csv("e-results/folds.csv")["settings"]) == {'{"power": 1}'}
    once = len(fits())
    stamp = Path("e-results/c/report.html").stat().st_mtime_ns
    run(text)
    assert (len(fits()), Path("e-results/c/report.html").stat().st_mtime_ns) == (once, stamp)

    def left(text=text, **options):
        return run(text, dry_run=True, **options).text().split()[3]

    assert (left(), left(text + "jec = {}"), left(fresh=True), left("seed = 1\n" + text)) == ("0", "3", "3", "3")
    assert left(text.replace("-1", "-2")) == "3"
    for name, old, new in (("spy.py", "self.power *", "2 * self.power *"), ("features.csv", "i0,", "i0,1")):
        original = Path(name).read_text()
        write(name, original.replace(old, new))
        assert left() == "3"
        write(name, original)
    write(next(Path("e-results/_work").glob("*.npz")), "cut short")
    shutil.rmtree("e-results/c")
    assert left() == "1"
    assert run(text).results["c"].joinpath("scores.csv").exists()


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_goes_on_where_it_was_and_leaves_no_worker(stop):
    write("e.toml", on_ready('spy = { use = "spy:Spy", settings = { stall = true } }').replace("= 3", "= 4"))
    write("stall", "")
    write("fits.log", "")

    def wait_for(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def is_alive(pid):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
        return bool(state) and not state.startswith("Z")

    call = [sys.executable, "-m", "fairmark", "experiment", "e.toml", "--jobs", "2"]
    with subprocess.Popen(
        call, stderr=subprocess.DEVNULL, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_for(lambda: len(fits()) > 2 and len(set(fits())) == 2)
        os.kill(process.pid, stop)
        process.wait(60)
    wait_for(lambda: not any(map(is_alive, set(fits()))))
    saved = len(list(Path("e-results/_work").glob("*.npz")))
    Path("stall").unlink()
    write("fits.log", "")
    assert f1_of(fairmark.run_experiment("e.toml", jobs=1)) == {"spy+f": 1}
    assert 0 < saved == 4 - len(fits()) < 4


@pytest.mark.slow
def test_a_cell_that_fails_or_crashes_is_reported_and_the_others_go_on():
    write("e.toml", on_ready('bad = "spy:Bad"\ncrash = "spy:Crash"\nspy = "spy:Spy"'))
    result = command("experiment", "e.toml", "--jobs", 2)
    assert result.exit_code == 3
    told = re.sub(r"on fold [123], ", "on a fold, ", result.stderr)  # two run at once, and either may fail first
    assert "bad+f failed on c: on a fold, ZeroDivisionError: division by zero, in spy.py, line 22" in told
    assert "crash+f failed on c: on a fold, its process died" in told
    assert "return 1 / 0" in Path("e-results/failures.log").read_text()
    assert "2 failures" in Path("e-results/report.html").read_text(encoding="utf-8")
    assert pl.read_csv("e-results/cells.csv")["f1"].to_list() == [1, None, None]


def test_a_models_wrong_answer_fails_its_cell_and_its_chatter_stays_off_the_results(capsys):
    models = "".join(f'{own} = {{ use = "spy:Odd", settings.answer = "{own}" }}\n' for own in ("nan", "short", "flags"))
    experiment = run(on_ready(models))
    assert f1_of(experiment) == {"flags+f": 1, "nan+f": None, "short+f": None}
    assert "predict gave NaN" in said(experiment)
    assert "a number is needed for each of 12 images and 3 words" in said(experiment)
    assert capsys.readouterr().out == ""
    with pytest.raises(InputError, match=r"Nothing could be scored\. bad\+f failed"):
        run(on_ready('bad = "spy:Bad"'))


def test_pictures_are_described_and_a_broken_descriptor_or_image_costs_only_itself():
    coloured()
    write("images/0.png", "torn")
    shutil.copy("images/1.png", "images/4.png")
    write("labels.csv", pl.read_csv("labels.csv").with_columns(fold=pl.int_range(18) // 3 % 2).write_csv())
    experiment = run("""
        collections.c = "labels.csv"
        descriptors = { ch = { native_size = true }, broken = "spy:broken", ragged = "spy:ragged" }
        models = { jec = {}, mbrm = { descriptors = ["ch"], settings.regions = 1 } }
    """)
    table = experiment.table().drop_nulls("f1")
    assert dict(table["algorithm", "features"].rows()) == {"jec+ch": "whole", "mbrm+ch": "1 of 2 regions"}
    assert table["recall"].to_list() == pytest.approx([17 / 18] * 2)
    for part in (
        "broken failed on images/1.png",
        "SystemExit: no weights",
        "ragged gave images/1.png",
        "a copy of 2 test images",
    ):
        assert part in said(experiment)
    assert [problem.case for problem in experiment.problems if problem.case] == ["images/0.png"]


def test_a_given_split_is_used_without_its_other_images(monkeypatch):
    ready(split=lambda n: ["train", "train", "val", "test"][n // 9])
    jobs, answer = [], fitting._predict
    monkeypatch.setattr(fitting, "_predict", lambda job: jobs.append(job) or answer(job))
    text = on_ready().replace("folds = 3", "")
    assert "9 test images and 18 for training" in run(text).text()
    assert "and 27 for training" in run(text.replace("\n[desc", 'train = "train,val"\ntest = "test"\n[desc')).text()
    assert [len(job.carried) for job in jobs] == [18, 27]


def test_groups_show_leakage_on_the_words_that_allow_it():
    # The features tell only the CD. Each word has 3 CDs, but for the last, which has one.
    cds = np.arange(50) // 5
    words = [f"w{cd % 3}" if cd < 9 else "lone" for cd in cds]
    pl.DataFrame({"image": range(50), "word": words, "cd": cds}).write_csv("labels.csv")
    np.savez("f.npz", images=np.arange(50).astype(str), features=cds[:, None] * 1.0)
    experiment = run("""
        descriptors.f.file = "f.npz"
        models = { jec = {}, in-cd = { use = "commonest-in-group", group = "cd" } }
        [collections]
        mixed = { labels = "labels.csv", folds = 3 }
        apart = { labels = "labels.csv", folds = 3, group = "cd" }
    """)
    assert "all the images of 1 word: lone" in said(experiment)
    truth = pl.read_csv("e-results/apart/truth.csv")
    assert truth.group_by("cd").agg(pl.n_unique("fold"))["fold"].max() == 1
    assert json.loads(Path("e-results/apart/run.json").read_text())["ranking"]["group"] == "cd"
    f1 = dict(experiment.table().filter(algorithm="jec+f")["collection", "f1"].rows())
    assert f1["mixed"] == 1 > 0.4 > f1["apart"]
    # Without its word, the last CD's 5 images get another: the precision is (1 + 1 + 15 / 20) / 3, and the recall 1.
    leak = experiment.text().partition("on the same images and 3 words")[2]
    assert f"jec+f {22 / 23:.3f} {f1['apart']:.3f}" in " ".join(leak.split())


def test_a_sample_is_drawn_as_the_command_draws_it_and_its_folder_brings_its_group():
    ready(60, cd=lambda n: n // 6)
    drawn = fairmark.sample("labels.csv", min_images=12, words=2, folds=3, group="cd", out="sample").table()
    run(on_ready(collection='group = "cd"\nsample = { min-images = 12, words = 2 }'))
    assert pl.read_csv("e-results/c/truth.csv")["image", "fold", "word"].equals(drawn["image", "fold", "word"])
    assert "in 3 folds by cd" in run(on_ready().replace("labels.csv", "sample")).text()


def test_the_folder_of_a_stranger_or_a_later_release_is_left_alone():
    write("mine/thesis.tex", "")
    with pytest.raises(InputError, match="is not an earlier experiment"):
        run(on_ready(), out="mine")
    write("later/experiment.json", '{"format": "fairmark-experiment", "format_version": 2}')
    with pytest.raises(InputError, match="Upgrade fairmark"):
        run(on_ready(), out="later")


def test_progress_counts_the_folds_and_tells_the_time_left():
    seen = []
    run(on_ready("jec = {}\ncommonest = {}"), progress=lambda *step: seen.append(step))
    steps = [step[1:] for step in seen if step[0] == "Fitting"]
    assert [step[:2] for step in steps] == [(done, 6) for done in range(7)]
    assert steps[0][2] is None
    assert all(step[2] > 0 for step in steps[1:-1])


def test_a_column_called_model_can_be_the_group_and_users_files_stay():
    ready(model=lambda n: n // 6)
    run(on_ready("jec = {}\nrandom = {}", 'group = "model"'))
    write("e-results/c/submissions/mine.csv", "")
    assert "by model" in run('metrics = ["map"]' + on_ready(collection='group = "model"')).text()
    assert sorted(path.name for path in Path("e-results/c/submissions").iterdir()) == ["jec+f.csv", "mine.csv"]
    assert pl.read_csv("e-results/cells.csv")["map"].to_list() == [1]


def test_given_folds_that_divide_the_groups_are_not_said_to_keep_them_apart():
    ready(cd=lambda n: n // 6, fold=lambda n: n // 3 % 3)
    experiment = run(on_ready(collection='group = "cd"\n[collections.plain]\nlabels = "labels.csv"'))
    assert "the same cd is both trained and tested on" in said(experiment)
    assert "cd" not in experiment.text()


def test_ties_at_the_cut_get_one_warning_for_a_collection():
    ready()
    with pytest.warns(fairmark.InputWarning) as met:
        run(on_ready('commonest = {}\nagain = { use = "commonest" }'))
    assert [str(own.message).split(". ")[0] for own in met if "cut" in str(own.message)] == [
        "c: in some images, words of equal score lie on both sides of the cut for commonest and again"
    ]
