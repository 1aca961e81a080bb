"""What an installed fairmark must do. `install.sh` runs this file in each environment that it makes."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

import fairmark
from tests.clusters import running_cluster
from tests.support import CUBE, at, boxes, save, save_all

# For each task: the demo's truth, one of its submissions, a metric, and its value with the locked dependencies.
TASKS = {
    "segmentation": ("truth", "submissions/careful", "dice", 0.9314),
    "detection": ("truth.csv", "submissions/careful.csv", "cpm", 0.8968),
    "retrieval": ("qrels.txt", "submissions/jimenez.txt", "map", 0.7462),
    "annotation": ("labels.csv", "scenes-results/scenes/submissions/svm+ch.csv", "f1", 0.8477),
    "classification": ("truth.csv", "submissions/transformer.csv", "auroc", 0.9363),
    "boxes": ("truth.json", "submissions/careful.json", "map", 0.5528),
    "landmarks": ("truth.csv", "submissions/heatmaps.csv", "mre", 1.3787),
}
HALF = boxes(at[4:9, 4:14, 4:14])


def run(*arguments, folder=None):
    done = subprocess.run([Path(sys.executable).with_name("fairmark"), *arguments], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRMARK_CACHE", str(folder / "cache"))
        run("demo", folder=folder)
    return folder / "fairmark-demo"


def test_the_package_is_not_the_checkout():
    assert Path(fairmark.__file__).is_relative_to(sys.prefix)


def value(truth, submission, metric, *options, task="segmentation"):
    run("score", task, truth, submission, "-m", metric, "--out", "result", *options)
    assert Path("result/report.html").stat().st_size > 0
    rows = csv.DictReader(Path("result/summary.csv").read_text("utf-8").splitlines())
    return next(float(row["value"]) for row in rows if (row["target"], row["metric"]) == ("all", metric))


@pytest.mark.parametrize("task", TASKS)
def test_a_task_scores_the_data_of_the_demo(task, demo):
    truth, submission, metric, expected = TASKS[task]
    options = ["--top", "3"] if task == "annotation" else []
    found = value(demo / task / truth, demo / task / submission, metric, *options, task=task)
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_dicom_extra_reads_a_seg():
    from tests.segs import save_seg

    save_seg("truth.dcm", {"1": CUBE}, omit=False)
    assert value("truth.dcm", save("half.nii.gz", HALF), "dice") == pytest.approx(2 / 3)


def test_the_cluster_extra_scores_on_a_worker():
    save_all("truth", a=CUBE, b=CUBE)
    save_all("half", a=HALF, b=HALF)
    with running_cluster("cluster", threads=[1]) as cluster:
        assert value("truth", "half", "dice", "--scheduler", cluster.file) == pytest.approx(2 / 3)
        assert sum(cluster.items_done()) > 0


def test_the_server_extra_serves_a_challenge():
    from tests.challenges import challenge_file
    from tests.sites import PHASE, Server

    with Server() as server, server.client() as client:
        run("challenge", "load", challenge_file(), "site")
        paths = ["/", f"{PHASE}/", "/api/", "/api/v1/challenges/c"]
        assert [client.get(path).status_code for path in paths] == [200] * len(paths)
