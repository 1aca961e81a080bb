import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest

import fairmark
from fairmark.baselines.retrieval import images
from fairmark.baselines.retrieval.cells import window_means
from tests.cases import findings, textured, write_boxes
from tests.support import command, said, save, write

BY_IMAGE = ["choi-image", "jimenez-image", "zhang-bovw", "zhang-feedback"]
pytestmark = pytest.mark.filterwarnings("ignore::fairmark.InputWarning")


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    home = tmp_path_factory.mktemp("gallery")
    boxes = textured(home / "cases", 12)
    findings(home / "cases/terms.csv", **{name: ["L Y", "L T", "K T"][int(name[1:]) // 4] for name in boxes})
    write_boxes(home / "cases/boxes.csv", boxes)
    assert not fairmark.build_index(home / "cases", out=home / "index").problems
    return home, boxes


def ask(gallery, folder, methods=BY_IMAGE, **options):
    return fairmark.search(gallery[0] / "index", folder, methods=methods, **options)


def topic(gallery, folder="topics", names=("c0",)):
    Path(folder).mkdir()
    for name in names:
        shutil.copy(gallery[0] / f"cases/{name}.nii", folder)
    write_boxes(f"{folder}/boxes.csv", {name: gallery[1][name] for name in names})
    return folder


def test_the_mean_of_every_window():
    values = np.random.default_rng(0).random((5, 4, 3))
    windows = np.lib.stride_tricks.sliding_window_view(values, (2, 4, 3))
    assert window_means(values, (2, 4, 9)) == pytest.approx(windows.mean(axis=(3, 4, 5)))


@pytest.mark.slow
def test_every_visual_method_finds_the_same_texture_better_than_chance(gallery):
    names = list(gallery[1])
    qrels = {a: {b: int((int(a[1:]) - int(b[1:])) % 3 == 0) for b in names if b != a} for a in names}
    ask(gallery, gallery[0] / "cases", [*BY_IMAGE, "random"], out="runs")
    scores = fairmark.score_retrieval(qrels, sorted(Path("runs").iterdir()), metrics="map")
    chance = scores.value("map", algorithm="random")
    assert [name for name in BY_IMAGE if scores.value("map", algorithm=name) < chance + 0.1] == []


def test_a_box_may_be_in_voxels_in_mm_or_drawn_and_the_scan_stored_any_way(gallery):
    expected, (low, high) = ask(gallery, topic(gallery)).table(), np.reshape(gallery[1]["c0"], (2, 3))
    lps = np.array([low - 0.5, high + 0.5]) * [-1, -1, 1]
    write_boxes(f"{topic(gallery, 'mm')}/boxes.csv", {"c0": lps.ravel()}, "topic,l0,p0,s0,l1,p1,s1")
    assert ask(gallery, "mm").table().equals(expected)
    turned = nibabel.load("mm/c0.nii").as_reoriented([[2, -1], [0, 1], [1, -1]])
    save("drawn/c0.nii.gz", turned.get_fdata(dtype=np.float32), turned.affine)
    drawn = np.zeros((28, 28, 28), np.uint8)
    drawn[tuple(map(slice, low, high + 1))] = 1
    save("drawn/c0_roi.nii.gz", drawn)
    assert ask(gallery, "drawn").table().equals(expected)


def test_a_mask_gives_choi_the_organ_to_learn_against(gallery):
    without = ask(gallery, topic(gallery), "choi-image").table()
    save("topics/c0_mask.nii.gz", np.ones((28, 28, 28), np.uint8))
    assert not ask(gallery, "topics", "choi-image").table().equals(without)


def test_fusions_are_those_of_their_parts(gallery):
    findings(f"{topic(gallery)}/terms.csv", c0="L Y")
    table = ask(gallery, "topics", "all").table()
    scores = {name: dict(own["document", "score"].rows()) for (name,), own in table.group_by("method")}

    def scaled(part, case):
        low, high = min(scores[part].values()) * part.endswith("image"), max(scores[part].values())
        return (scores[part].get(case, low) - low) / (high - low)

    expected = {c: 0.7 * scaled("jimenez-terms", c) + 0.3 * scaled("jimenez-image", c) for c in scores["jimenez"]}
    assert scores["jimenez"] == pytest.approx(expected, abs=1e-5)
    assert len(scores["choi"]) == len(scores["zhang"]) == 11
    for input in ("terms", "image"):
        assert (
            dict(ask(gallery, "topics", "choi", input=input).table()["document", "score"].rows())
            == scores[f"choi-{input}"]
        )


def test_a_box_outside_its_volume_is_reported_and_the_rest_goes_on(gallery):
    topic(gallery, names=("c0", "c1", "c2"))
    write_boxes("topics/boxes.csv", {"c0": [40, 0, 0, 50, 9, 9], "c1": gallery[1]["c1"], "c2": [9, 9, 9, 40, 20, 20]})
    result = command("baseline", "retrieval", "search", gallery[0] / "index", "topics", "--out", "run.txt")
    assert result.exit_code == 3
    assert "line 2: the box lies outside" in result.stderr
    assert "line 4: the box is cropped" in result.stderr
    assert {line.split()[0] for line in Path("run.txt").read_text().splitlines()} == {"c1", "c2"}


def test_a_broken_scan_and_a_failed_registration_are_reported_and_threads_change_nothing():
    textured("cases", 3)
    write("cases/broken.nii", Path("cases/c0.nii").read_bytes()[:5_000])
    save("cases/noise.nii", np.random.default_rng(0).random((28, 28, 28)))
    for jobs in (1, 2):
        done = fairmark.build_index("cases", out=f"index{jobs}", reference="cases/c0.nii", jobs=jobs)
    assert done.table().filter(scan=False)["case"].to_list() == ["broken"]
    assert "1 scan could not be registered to the reference: noise" in said(done)
    files = [{path.name: path.read_bytes() for path in Path(f"index{jobs}").rglob("*.*")} for jobs in (1, 2)]
    assert files[0] == files[1]


def test_a_box_outside_an_oblique_scan_is_refused_and_a_tiny_one_is_reported(gallery):
    turned = np.array([[0.8, -0.6, 0, 0], [0.6, 0.8, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    for name in "pqr":
        save(f"topics/{name}.nii", nibabel.load(gallery[0] / "cases/c0.nii").get_fdata(), turned)
    write_boxes("topics/boxes.csv", {"p": [29, 10, 10, 33, 16, 16], "r": [12, 12, 12, 14, 14, 14]})
    write_boxes("topics/q_box.csv", {"q": [18, 35, 10, 21, 38, 16]}, "topic,r0,a0,s0,r1,a1,s1")
    done = ask(gallery, "topics", "zhang-bovw")
    assert (said(done).count("the box lies outside"), set(done.table()["topic"])) == (2, {"r"})
    assert "The box of r is 4.2 mm long" in said(done)
    assert done.table()["score"].n_unique() > 5


def test_a_spacing_larger_than_the_scans_is_refused():
    textured("cases", 1)
    with pytest.raises(fairmark.InputError, match="thinner than the 500 mm"):
        fairmark.build_index("cases", out="index", spacing=500)


def test_zhang_slides_its_windows_once_for_the_box_and_once_for_the_feedback(gallery, monkeypatch):
    passes, windows = [], images._windows
    monkeypatch.setattr(images, "_windows", lambda *given: passes.append(given) or windows(*given))
    ask(gallery, topic(gallery), "zhang")
    assert len(passes) == 2
