"""Every command that takes --scheduler gives on a cluster exactly what it gives here."""

from pathlib import Path

import numpy as np
import pytest

import fairmark
from fairmark.demo.lesions import ball
from tests.cases import findings, textured, write_boxes
from tests.clusters import running_cluster
from tests.grids import coloured
from tests.points import table
from tests.runs import qrels_lines, random_case, run_lines
from tests.support import EMPTY, TWO, affine, command, pack, save, save_all, write

OWN = """
import numpy as np
from helper import WEIGHT

def colours(pixels):
    return pixels.mean(axis=(0, 1)) * WEIGHT

class Guess:
    def fit(self, x, y):
        self.weights = np.linalg.lstsq(x, y)[0]

    def decision_function(self, x):
        return x @ self.weights + np.random.random((len(x), 1))
"""
GRID = """
collections.c = { labels = "labels.csv", folds = 3 }
descriptors.own = { use = "mine:colours" }
models.guess = { use = "mine:Guess" }
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster"), threads=(1, 2)) as running:
        yield running


@pytest.fixture
def alike(cluster):
    """Runs a command here and there, with PLACE as its name in paths. Gives what it printed."""

    def compare(*words, status=0):
        before = sum(cluster.items_done())
        here, there = (
            command(*(str(word).replace("PLACE", place) for word in words), *more)
            for place, more in (("here", ()), ("there", ("--scheduler", cluster.address)))
        )
        assert (here.exit_code, there.exit_code) == (status, status), there.stderr
        assert here.stdout == there.stdout
        assert sum(cluster.items_done()) > before
        return here.stdout, there.stderr

    return compare


def written(folder, pattern="*"):
    found = {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob(pattern) if path.is_file()}
    assert found
    return found


def test_segmentation_from_folders_and_zips_with_its_invalid_case(alike):
    save_all("truth", a=TWO, b=TWO, c=EMPTY, d=TWO)
    save_all("one", a=np.roll(TWO, 1, 0), b=EMPTY, c=TWO)
    write("one/d.nii.gz", "no volume")
    save_all("two", a=TWO, d=np.roll(TWO, 2, 1))
    teams = "one", pack("two.zip", "two")
    printed, told = alike("score", "segmentation", "truth", *teams, "--format", "csv", status=3)
    assert "two,a,1,dice,1.0,ok" in printed
    assert "invalid: one/d.nii.gz" in told


def test_detection_within_masks(alike):
    table("truth.csv", "case,r,a,s,diameter", "a,5,5,5,6", "b,4,5,6,6")
    table("one.csv", "case,r,a,s,score", "a,5,6,5,0.9", "a,22,22,22,0.8", "b,15,15,4,0.3")
    table("two.csv", "case,r,a,s,score", "b,4,5,6,0.9")
    save_all("masks", a=TWO, b=TWO)
    printed, _ = alike("score", "detection", "truth.csv", "one.csv", "two.csv", "--masks", "masks", "--format", "csv")
    assert "one,a,all,fp,0.0,ok" in printed
    assert "one,b,all,fp,1.0,ok" in printed


def test_retrieval_with_qrels_too_large_to_go_with_each_run(alike):
    qrels, run = random_case(0, topics=600)
    write("qrels.txt", "".join(qrels_lines(qrels)))
    write("one.txt", "".join(run_lines(run)))
    write("two.txt", "".join(run_lines(random_case(1)[1])))
    assert "one,0,all,map," in alike("score", "retrieval", "qrels.txt", "one.txt", "two.txt", "--format", "csv")[0]


def test_annotation(alike):
    write("truth.csv", "image,words\na,sky;sea\nb,sky\n")
    write("one.csv", "image,sky,sea\na,0.9,0.1\nb,0.2,0.7\n")
    printed, _ = alike("score", "annotation", "truth.csv", "one.csv", "--top", 1, "--format", "csv")
    assert "one,a,all,image_recall,0.5,ok" in printed


def test_description_and_the_annotation_baseline(alike):
    coloured(each=3)
    alike("describe", pack("images.zip", "images"), "-d", "ch", "-d", "eh", "--out", "PLACE", "--cache", "PLACE-cache")
    assert written("here", "*.npy") == written("there", "*.npy")
    assert written("here-cache").keys() == written("there-cache").keys()
    alike("baseline", "annotation", "images", "--train", "labels.csv", "-d", "ch", "--no-cache", "--out", "PLACE.csv")
    assert Path("here.csv").read_bytes() == Path("there.csv").read_bytes()


def test_an_experiment_with_the_users_code_also_once_that_is_edited(cluster):
    coloured(each=3)
    write("mine.py", OWN)
    scores = []
    for weight in ("1", "[1, 0, 0]"):
        write("helper.py", f"WEIGHT = {weight}")
        for out, scheduler in (("here", None), ("there", cluster.file)):
            fairmark.run_experiment(write("e.toml", GRID), out=out, jobs=1, scheduler=scheduler)
        scores.append(written("there/c/submissions"))
        assert scores[-1] == written("here/c/submissions")
    assert scores[0] != scores[1]


def test_the_baselines_of_segmentation_and_detection(alike):
    random = np.random.default_rng(0)
    for number in range(3):
        body, organ = (ball((24, 24, 24), (1, 1, 1), (11 + number, 12, 12), size) for size in (20, 9))
        save(f"scans/p{number}.nii", (50 * body + 50 * organ + random.normal(0, 1, body.shape)).astype(np.float32))
        save(f"labels/p{number}.nii", (organ > 0.5).astype(np.uint8), affine())
    for words in (
        ("segmentation", "scans", "--images", "scans", "--labels", "labels"),
        ("consensus", "labels", "here-segmentation", "--method", "staple"),
    ):
        alike("baseline", *words, "--out", f"PLACE-{words[0]}")
        assert written(f"here-{words[0]}") == written(f"there-{words[0]}")
    alike("baseline", "detection", "scans", "--out", "PLACE.csv")
    assert Path("here.csv").read_bytes() == Path("there.csv").read_bytes()


def test_the_baselines_of_retrieval(alike):
    boxes = textured("cases", 4)
    write_boxes("cases/boxes.csv", boxes)
    findings("cases/terms.csv", c0="L Y", c1="L T", c2="K T", c3="L Y")
    alike("baseline", "retrieval", "index", "cases", "--out", "PLACE")
    assert written("here") == written("there")
    alike("baseline", "retrieval", "search", "there", "cases", "--method", "jimenez", "--out", "PLACE.txt")
    assert Path("here.txt").read_bytes() == Path("there.txt").read_bytes()
