"""What earlier releases wrote must go on opening. `stored/make.py` has the inputs that the values follow from."""

import json
import math
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fairmark
from fairmark import Features, InputError
from fairmark.baselines.descriptors import recipes
from fairmark.challenge.file import read_challenge
from fairmark.study.experiments import grid, schedule
from tests.cases import findings, write_boxes
from tests.entries import sandbox, script
from tests.stored import make
from tests.stored.make import STORED
from tests.support import at, boxes, column, command, load, save, write

DIAGONAL = math.hypot(8, 8, 12)
# By target and metric, each algorithm's value.
RESULTS = {
    "segmentation": {
        ("liver", "dice"): {"close": (1 + 2 * 4 / 12) / 2, "far": (2 * 2 / 10 + 0) / 2},
        ("liver", "hd"): {"close": (0 + 4) / 2, "far": (6 + DIAGONAL) / 2},
    },
    "detection": {
        ("all", "recall"): {"keen": 1, "shy": 1 / 3},
        ("all", "precision"): {"keen": 3 / 4, "shy": 1 / 2},
        ("all", "cpm"): {"keen": (2 * 2 / 3 + 5) / 7, "shy": 1 / 3},  # a false mark in two scans is the third point
    },
    "retrieval": {
        ("all", "map"): {"first": (5 / 6 + 1) / 2, "second": (1 / 4 + 1 / 2) / 2},
        ("all", "gm_map"): {"first": math.sqrt(5 / 6), "second": math.sqrt(1 / 8)},
        ("all", "P@2"): {"first": 1 / 2, "second": 1 / 2},
    },
    "annotation": {
        ("sky", "f1"): {"exact": 1, "skies": 4 / 5},
        ("all", "f1"): {"exact": 1, "skies": 2 / 5},  # of the mean precision 1/3 and the mean recall 1/2
    },
}


def copy_of(sample):
    return Path(shutil.copytree(STORED / sample, "kept"))


def values(ranking, target, metric, **strata):
    table = ranking.table().filter(target=target, metric=metric, **strata)
    if "site" in table.columns and not strata:
        table = table.filter(pl.col("site").is_null())
    return dict(table["algorithm", "value"].rows())


def test_every_format_has_a_sample_of_its_present_version():
    wanted = {f"{name}-{version}" for name, version in make.versions()}
    assert {name for name, _ in make.versions()} >= set(make.HOMES.values())
    assert {sample for sample in wanted if not (STORED / sample).is_dir()} == set()


@pytest.mark.parametrize("task", RESULTS)
def test_a_result_is_ranked_from_its_folder_alone(task):
    ranking = fairmark.rank(copy_of(f"result-1/{task}"))
    for (target, metric), expected in RESULTS[task].items():
        assert values(ranking, target, metric) == approx(expected)


def test_a_result_keeps_its_strata_and_the_spelling_of_its_cases():
    ranking = fairmark.rank(copy_of("result-1/segmentation"), cases=write("cases.csv", "case\n007\né\n"))
    assert values(ranking, "all", "dice", site="north") == approx({"close": 1, "far": 0.4})
    assert values(ranking, "all", "dice", site="=south") == approx({"close": 2 / 3, "far": 0})


@pytest.mark.parametrize(
    ("task", "submission", "twin"),
    [
        ("segmentation", "close", "close"),
        ("detection", "shy.csv", "shy"),
        ("retrieval", make.RUNS["second"], "second"),
        ("annotation", "skies.csv", "skies"),
    ],
)
def test_a_result_is_ranked_together_with_new_scores_on_the_same_truth(task, submission, twin):
    ranking = fairmark.rank([copy_of(f"result-1/{task}"), getattr(make, task)({"new": submission})])
    assert "collection" not in ranking.table().columns
    for (target, metric), expected in RESULTS[task].items():
        assert values(ranking, target, metric) == approx(expected | {"new": expected[twin]})


def test_a_result_of_another_tool_keeps_its_collections_and_its_direction():
    ranking = fairmark.rank(copy_of("result-1/table"))
    assert values(ranking, "all", "seconds", collection="CT") == {"A": 3, "B": 6}
    assert values(ranking, "all", "seconds", collection="MR") == {"A": 8, "B": 1.5}
    assert column(ranking, "rank", collection="MR") == {"A": 2, "B": 1}


@pytest.mark.parametrize(
    ("sample", "phrases"),
    [
        ("segmentation", ["close leads far by 0.633 Dice", "data:image/png", "far lacks 1 case: é"]),
        ("detection", ["keen leads shy by 0.667 recall"]),
        ("retrieval", ["first leads second by 0.542 map"]),
        ("annotation", ["exact leads skies by 0.600 f1"]),
        ("table", ["A leads B by 3.000", "within 0.5 of the best", "200 bootstrap resamples", "the seed 7"]),
    ],
)
def test_a_result_gives_its_report_under_the_rules_that_it_was_ranked_by(sample, phrases):
    page = fairmark.write_report(copy_of(f"result-1/{sample}")).read_text("utf-8")
    assert [phrase for phrase in phrases if phrase not in page] == []


def test_a_sample_is_a_truth_with_its_folds():
    skies = {f"{word}{number}": ["sky"] for word in ("sea", "sky") for number in range(4)}
    scores = fairmark.score_annotation(copy_of("sample-1"), {"skies": skies}, by="fold")
    assert (scores.value("precision", "sky"), scores.value("recall", "sky"), scores.value("recall")) == (0.5, 1, 0.5)
    folds = dict(zip(scores.cases, scores.strata["fold"][0], strict=True))
    assert sorted(folds.values()) == ["1"] * 4 + ["2"] * 4
    assert all(folds[f"sea{disc}"] == folds[f"sky{disc}"] for disc in range(4))


def test_features_load_from_a_folder_and_from_an_archive():
    black, white = np.eye(256)[[0, 192]]  # the lowest and the highest value, without saturation
    kept = copy_of("features-1")
    wholes, blocks = Features.load(kept / "wholes"), Features.load(kept / "blocks.npz")
    assert wholes.images == blocks.images == ("black", "half")
    assert np.array_equal(wholes.values("ch"), [black, (black + white) / 2])
    assert [own.tolist() for own in blocks.boxes()] == [[[0, 0, 32, 32], [32, 0, 32, 32]], [[0, 0, 32, 32]]]
    assert np.array_equal(np.concatenate(blocks.values()), [black, black, (black + white) / 2])


def test_a_cache_gives_the_features_that_are_computed_now(monkeypatch):
    kept = copy_of("cache-1")
    # An entry's name holds the versions of the libraries that made it.
    monkeypatch.setattr(recipes, "version", lambda name: "13.0.0")
    monkeypatch.setattr("cv2.__version__", "5.1.0")
    with monkeypatch.context() as patch:
        patch.setattr(recipes.Recipe, "rows", lambda *_: pytest.fail("a cached picture is described again"))
        cached = make.describe_all(kept / "half.png", kept)
    assert np.array_equal(cached[0].values("ch"), [np.eye(256)[[0, 192]].mean(axis=0)])
    for then, now in zip(cached, make.describe_all(kept / "half.png", False), strict=True):
        for name in then.descriptors:
            assert then.values(name)[0] == approx(now.values(name)[0], abs=1e-4), name


def test_a_journal_of_another_release_does_not_stop_a_run_into_its_folder():
    kept = copy_of("journal-1")
    make.segmentation(out=kept)
    for (target, metric), expected in RESULTS["segmentation"].items():
        assert values(fairmark.rank(kept), target, metric) == approx(expected)


def searched(topics, method):
    return dict(fairmark.search("kept", topics, methods=method).table()["document", "score"].rows())


def test_an_index_is_searched_by_terms_through_its_own_ontology():
    copy_of("index-1")
    assert searched(findings("a.csv", q="liver cyst"), "jaccard") == approx({"x": 1, "y": 1 / 3}, 1e-5)
    assert searched(findings("b.csv", q="no lung cyst"), "jaccard") == approx({"y": 0.1})
    assert list(searched(findings("c.csv", q="LL -"), "jimenez-terms")) == ["y", "x"]  # a lobe is part of the liver
    assert next(iter(searched(findings("d.csv", q="lung tumour"), "zhang-plsa"))) == "z"


@pytest.mark.parametrize(("axis", "case"), list(enumerate("xyz")))
def test_an_index_finds_a_texture_as_it_was_described_then(axis, case):
    copy_of("index-1")
    save("topics/q.nii", make.stripes(axis))
    write_boxes("topics/boxes.csv", {"q": [4, 4, 4, 11, 11, 11]})
    table = fairmark.search("kept", "topics", methods="jimenez-image,zhang-bovw").table()
    best = dict(table.filter(document=case)["method", "score"].rows())
    assert best == approx({"jimenez-image": 1, "zhang-bovw": 1}, abs=1e-3)  # at no distance from its twin
    assert table.filter(method="jimenez-image")["score"][1] < 0.9


def f1_by_model(experiment):
    return column(fairmark.rank(experiment.results["coast"]), "value", metric="f1")


# commonest gives sea to all three images, and jec is wrong on t3 alone.
EXPERIMENT = {"commonest": approx(1 / 4), "jec+height": approx(3 / 4)}


def test_an_experiment_runs_again_in_its_folder():
    kept = copy_of("experiment-1")
    assert column(fairmark.rank(kept / "study-results/coast"), "value", metric="f1") == EXPERIMENT
    assert f1_by_model(fairmark.run_experiment(kept / "study.toml", jobs=1)) == EXPERIMENT


def test_an_experiment_resumes_without_fitting_while_the_models_are_the_same(monkeypatch):
    monkeypatch.setattr(grid, "__version__", "0.1.0")
    monkeypatch.setattr(grid, "REVISION", 1)
    monkeypatch.setattr(schedule, "fit_and_predict", lambda job: pytest.fail("a finished fold is fitted again"))
    shutil.rmtree(copy_of("experiment-1") / "study-results/coast")
    assert f1_by_model(fairmark.run_experiment("kept/study.toml", jobs=1)) == EXPERIMENT


def fuse_into(folder):
    for rater in "ab":
        save(f"{rater}/008.nii.gz", make.slab(8))
    return fairmark.fuse_labels(["a", "b"], out=folder)


def test_label_maps_are_scored_and_then_replaced_by_a_later_run():
    kept = copy_of("label-maps-1")
    assert np.array_equal(load(kept / "007.nii.gz")[0], make.slab(4))  # the majority of 2, 4 and 8 layers
    save("truth/007.nii.gz", make.slab(8))
    assert fairmark.score_segmentation("truth", kept, metrics="dice").value("dice") == approx(2 / 3)
    fuse_into(kept)
    assert sorted(path.name for path in kept.iterdir()) == ["008.nii.gz", "baseline.json"]


def test_a_try_is_scored_and_then_replaced_by_a_later_one():
    kept = copy_of("try-1")
    save("input/007.nii.gz", make.slab(8))
    assert fairmark.score_segmentation("input", kept, metrics="dice").value("dice") == 1
    sandbox()
    entry = script("cp /input/007.nii.gz /output/008.nii.gz")
    assert command("challenge", "try", entry, "--input", "input", "--out", kept).exit_code == 0
    assert [path.name for path in kept.glob("*.gz")] == ["008.nii.gz"]


def test_a_pool_is_written_as_it_was():
    """Only users' own programs read it."""
    make.pool()
    then, now = (json.loads((folder / "pool.json").read_bytes()) for folder in (STORED / "pool-1", Path("out")))
    assert now["documents"] == [{"topic": "q1", "document": "c"}, {"topic": "q2", "document": "e"}]
    assert now == then


def test_the_file_of_a_challenge_means_what_it_meant():
    challenge = read_challenge(copy_of("challenge-1") / "challenge.toml")
    (phase,) = challenge.phases
    assert (challenge.name, challenge.task, challenge.agreement.by) == ("kept", "retrieval", "accept")
    assert (phase.quota.count, phase.quota.window, phase.quota.total) == (2, 7 * 86_400, 10)
    assert (phase.closes - phase.opens).days == 31  # it closes at the end of its last day
    assert command("challenge", "check", "kept/challenge.toml").exit_code == 0


def postdated(text):
    return re.sub(rb'(format_version"? ?[:=] )1', rb"\g<1>999", text)


@pytest.mark.parametrize(
    ("sample", "record", "use"),
    [
        ("result-1/retrieval", "run.json", fairmark.rank),
        ("result-1/retrieval", "run.json", fairmark.write_report),
        ("sample-1", "sample.json", lambda kept: fairmark.score_annotation(kept, {"a": {"sea0": ["sea"]}})),
        ("features-1/wholes", "features.json", Features.load),
        ("features-1", "blocks.npz", lambda kept: Features.load(kept / "blocks.npz")),
        ("index-1", "index.json", lambda kept: fairmark.search(kept, findings("q.csv", q="liver cyst"))),
        ("experiment-1", "study-results/experiment.json", lambda kept: fairmark.run_experiment(kept / "study.toml")),
        ("label-maps-1", "baseline.json", fuse_into),
        ("challenge-1", "challenge.toml", lambda kept: read_challenge(kept / "challenge.toml")),
    ],
)
def test_a_later_version_is_refused_with_the_way_out(sample, record, use):
    path = copy_of(sample) / record
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(STORED / sample / record) as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                new.writestr(name, postdated(old.read(name)))
    else:
        path.write_bytes(postdated(path.read_bytes()))
    with pytest.raises(InputError, match=r"format version .* Upgrade fairmark"):
        use(Path("kept"))


def test_a_protocol_scores_and_ranks():
    truth, answers = boxes(at[0:4, 0:4, 0:4], at[9, 9, 9]), {"half": boxes(at[0:2, 0:4, 0:4]), "none": boxes()}
    scores = fairmark.score_segmentation(truth, answers, like=STORED / "protocol-1/ours.toml", spacing=(1, 1, 1))
    assert scores.values[:, 0, 0].tolist() == [[approx(2 / 3), 2], [0, 50]]
    assert column(fairmark.rank(scores), "value") == {"half": 1, "none": 2}
