import glob
import re
import shlex
from pathlib import Path

import polars as pl

from tests.support import command, write


def test_the_demo_says_it_is_synthetic_and_its_own_command_repeats_its_scores():
    result = command("demo", "--out", "demo")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "synthetic" in result.stdout.splitlines()[0]
    stored = Path("demo/segmentation/result/scores.csv")
    scores = pl.read_csv(stored)
    assert (set(scores["modality"]), scores["target"].n_unique()) == ({"CT", "MR"}, 6)
    assert set(scores["status"]) == {"ok", "absent", "spurious", "missed"}
    dice = dict(scores.filter(metric="dice").group_by("algorithm").agg(pl.mean("value")).rows())
    assert 1 > min(dice["careful"], dice["rival"]) > dice["hasty"] > dice["rough"] > 0.5

    def printed(name):
        words = shlex.split(re.search(rf"  fairmark ({name} .*)", result.stdout.replace("\\\n", ""))[1])
        return [path for word in words for path in sorted(glob.glob(word)) or [word]]  # noqa: PTH207

    again = command(*printed("score"), "--format", "csv")
    assert sorted(again.stdout.splitlines()) == sorted(stored.read_text().splitlines())
    assert "modality: MR" in command(*printed("rank")).stdout
    assert "cannot tell them apart" in Path(result.stdout.split()[-1]).read_text(encoding="utf-8")

    f1 = dict(pl.read_csv("demo/annotation/scenes-results/cells.csv")["algorithm", "f1"].rows())
    assert f1["svm+ch"] > 0.7 > 0.3 > f1["commonest"]
    assert "mbrm+eh" in Path(result.stdout.split()[-2]).read_text(encoding="utf-8")
    assert "0 folds left" in command(*printed("experiment"), "--dry-run").stdout


def test_the_demo_leaves_other_folders_alone():
    write("mine/thesis.tex", "")
    assert command("demo", "--out", "mine").exit_code == 2
    assert [path.name for path in Path("mine").iterdir()] == ["thesis.tex"]
