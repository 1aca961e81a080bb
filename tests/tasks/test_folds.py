"""Folds that are scored apart and then ranked together give the values of one scoring, or are refused."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fairmark
from fairmark import InputError
from fairmark.tasks import task_class
from tests.challenges import segmentations
from tests.support import command, save, write
from tests.tasks.boxes.scenes import random_coco
from tests.tasks.boxes.test_metrics import AS_GIVEN, by_pycocotools, twelve

CASES = [f"c{n}" for n in range(30)]


def boxes(random, case):
    kinds = ["cat", "dog", *random.choice(["cat", "dog"], random.integers(3))]
    true = [f"{case},{kind},{100 * n},0,40,40" for n, kind in enumerate(kinds)]
    given = [
        f"{case},{kind},{100 * n},{random.choice([0, 5, 30])},40,40,{random.integers(1, 6) / 5}"
        for n, kind in enumerate(kinds)
    ]
    return true, given


def detection(random, case):
    """Only one scan has a lesion in the brain."""
    sites = ["brain" if case == "c3" else "liver", *random.choice(["liver", "lung"], random.integers(3))]
    true = [f"{case},{40 * n},0,0,5,{site}" for n, site in enumerate(sites)]
    return true, [f"{case},{40 * n},{random.choice([0, 1, 9])},0,{random.integers(1, 6) / 5}" for n in range(3)]


def annotation(random, case):
    true = [f"{case},w{n}" for n in random.choice(8, 4, replace=False)]
    return true, [f"{case},w{n},{random.integers(1, 20) / 20}" for n in range(8)]


def classification(random, case):
    return [f"{case},{random.integers(2)}"], [f"{case},{random.integers(1, 10) / 10}"]


def retrieval(random, case):
    true = [f"{case},d{n},{random.integers(3) if n else 1}" for n in range(8)]
    return true, [f"{case},d{n},{random.integers(9) + 0.5}" for n in range(10)]


def landmarks(random, case):
    """Only one case has the last landmark."""
    places = [(n, 50 * n + random.normal(0, 3, 3)) for n in range(4 if case == "c3" else 3)]
    return [
        [f"{case},p{n},{','.join(map(str, place + random.normal(0, noise, 3)))}" for n, place in places]
        for noise in (0, 2)
    ]


TABLES = {
    boxes: ("image,class,xmin,ymin,width,height", "image,class,xmin,ymin,width,height,score"),
    detection: ("case,r,a,s,diameter,site", "case,r,a,s,score"),
    annotation: ("image,word", "image,word,score"),
    classification: ("case,class", "case,score"),
    retrieval: ("topic,document,relevance", "topic,document,score"),
    landmarks: ("case,landmark,x,y,z",) * 2,
}


def files(make, seed, folds=2, headers=None):
    """The truth and the submission of all cases, and then of each fold."""
    random = np.random.default_rng(seed)
    rows = {case: make(random, case) for case in CASES}
    return [
        [
            write(f"{side}{number}.csv", "\n".join([header, *(row for c in CASES if c in cases for row in rows[c][s])]))
            for s, (side, header) in enumerate(zip(("truth", "net"), headers or TABLES[make], strict=True))
        ]
        for number, cases in enumerate([CASES, *np.array_split(random.permutation(CASES), folds)])
    ]


def scored(task, truth, submission, **options):
    return fairmark.score(task, truth, {"net": submission}, **options)


def stored(task, pairs, *options):
    for number, (truth, submission) in enumerate(pairs):
        result = command("score", task, truth, f"net={submission}", "--out", f"r{number}", *options)
        assert result.exit_code == 0, result.output
    return [f"net=r{number}" for number in range(len(pairs))]


def assert_same_summary(ours, theirs):
    columns = ["algorithm", "target", "metric", "value", "n"]
    assert_frame_equal(ours[columns], theirs[columns], check_row_order=False, rel_tol=1e-12, abs_tol=1e-12)


def assert_ranked_as_one(whole, *parts):
    assert command("rank", *parts, "--out", "joined", "--resamples", 200).exit_code == 0
    summaries = (pl.read_csv(f"{folder}/summary.csv") for folder in ("joined", whole.removeprefix("net=")))
    assert_same_summary(*summaries)
    first, second = (pl.read_csv(f"{folder}/ranking.csv") for folder in ("joined", whole.removeprefix("net=")))
    assert first["metric"].unique(maintain_order=True).equals(second["metric"].unique(maintain_order=True))


def refusal(task, *texts, options=()):
    """From the texts of each fold's truth and submission."""
    paths = [write(f"file{number}.csv", text) for number, text in enumerate(texts)]
    result = command("rank", *stored(task, list(zip(paths[::2], paths[1::2], strict=True)), *options))
    assert result.exit_code == 2
    return " ".join(result.output.split())


@pytest.mark.parametrize("make", TABLES)
def test_folds_that_are_ranked_together_get_the_values_of_one_scoring(make):
    assert_ranked_as_one(*stored(make.__name__, files(make, 0)))


@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.parametrize("make", [boxes, annotation, classification, retrieval])
def test_joined_folds_get_the_values_of_one_scoring(make, seed):
    whole, *parts = (scored(make.__name__, *pair) for pair in files(make, seed, 3))
    assert_same_summary(fairmark.join(parts).summary(), whole.summary())


@pytest.mark.parametrize(("seed", "options"), [(1, []), (2, ["--rules", "luna16"])])
def test_detection_folds_get_the_sites_and_values_of_one_scoring(seed, options):
    assert_ranked_as_one(*stored("detection", files(detection, seed, 3), *options))


@pytest.mark.parametrize("make", [boxes, annotation])
def test_folds_that_are_chosen_from_one_truth_join_beside_an_algorithm_that_was_scored_whole(make):
    (truth, submission), *_ = files(make, 6)
    task, lists = make.__name__, [write(f"{n}.csv", "\n".join(["case", *CASES[n::2]])) for n in (0, 1)]
    parts = [scored(task, truth, submission, cases=cases) for cases in lists]
    joined = fairmark.join([fairmark.score(task, truth, {"other": submission}), *parts])
    assert_same_summary(
        joined.summary(), fairmark.score(task, truth, {"other": submission, "net": submission}).summary()
    )


def test_folds_of_detection_maps_get_the_values_of_one_scoring():
    random = np.random.default_rng(0)
    for number, case in enumerate(CASES[:12]):
        truth, found = np.zeros((2, 12, 12, 12), np.float32)
        truth[1:4, 1:4, 1:4] = number % 3 > 0
        found[1:4, 1:4, 1:4], found[7:10, 7:10, 7:10] = random.integers(4, size=2) / 5
        for folder in ("all", number % 2):
            save(f"truth_{folder}/{case}.nii.gz", truth.astype(np.uint8))
            save(f"net_{folder}/{case}.nii.gz", found)
    pairs = [(f"truth_{folder}", f"net_{folder}") for folder in ("all", 0, 1)]
    assert_ranked_as_one(*stored("detection", pairs, "--rules", "picai"))


def test_a_stored_join_of_folds_can_take_another_fold():
    whole, first, second, third = stored("boxes", files(boxes, 7, 3))
    assert command("rank", third, first, "--out", "two", "--resamples", 200).exit_code == 0
    assert_ranked_as_one(whole, second, "net=two")


def coco_folds(seed, rename=lambda number, fold: number):
    """The whole, and the scores of two folds with a truth each."""
    truth, results = random_coco(seed, images=16)
    parts = []
    for fold in (0, 1):
        ids = {image["id"]: rename(image["id"], fold) for image in truth["images"][fold::2]}
        images = [image | {"id": ids[image["id"]]} for image in truth["images"][fold::2]]
        objects, own = (
            [row | {"image_id": ids[row["image_id"]]} for row in rows if row["image_id"] in ids]
            for rows in (truth["annotations"], results)
        )
        parts.append(scored("boxes", truth | {"images": images, "annotations": objects}, own, **AS_GIVEN))
    return truth, results, parts


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 5, 7])
@pytest.mark.parametrize("spelling", [int, "id{:03}".format])
def test_joined_coco_folds_agree_with_pycocotools(seed, spelling):
    truth, results, parts = coco_folds(seed, lambda number, _: spelling(number))
    assert twelve(fairmark.join(parts)) == pytest.approx(by_pycocotools(truth, results, "bbox").stats, abs=1e-12)


def test_coco_folds_whose_ids_give_no_order_are_refused():
    with pytest.raises(InputError, match="same kind of image ids"):
        fairmark.join(coco_folds(0, lambda number, fold: f"id{number}" if fold else number)[2])
    counters = iter(range(99)), iter(range(99))
    with pytest.raises(InputError, match="same id for different images"):
        fairmark.join(coco_folds(0, lambda _, fold: next(counters[fold]))[2])


def as_stored_earlier(scores):
    return replace(
        scores, evidence={**scores.evidence, "predictions": scores.evidence["predictions"].drop("ordered_by")}
    )


def test_earlier_boxes_keep_their_values_and_join_only_where_no_tie_matters():
    whole, first, second = (scored("boxes", *pair) for pair in files(boxes, 0))
    both = fairmark.join({"old": as_stored_earlier(whole), "new": whole})
    assert both.value("map", algorithm="old") == whole.value("map")
    for other in (second, as_stored_earlier(second)):
        with pytest.raises(InputError, match=r"An earlier release .* Score each again"):
            as_stored_earlier(first) + other

    def without_ties(random, case):
        true, given = boxes(random, case)
        return true, [f"{row.rpartition(',')[0]},{random.random()}" for row in given]

    whole, *parts = (scored("boxes", *pair) for pair in files(without_ties, 0, headers=TABLES[boxes]))
    assert_same_summary(fairmark.join(map(as_stored_earlier, parts)).summary(), whole.summary())


BOX, POINT = "image,class,xmin,ymin,width,height", "case,r,a,s"


def test_a_fold_without_boxes_has_no_say_in_what_decides():
    rows = {"ab": "a,cat,0,0,9,9\nb,cat,0,0,9,9", "a": "a,cat,0,0,9,9", "b": "b,cat,0,0,9,9"}
    pairs = [
        (write(f"t{name}.csv", f"{BOX}\n{true}"), write(f"s{name}.csv", f"{BOX}\n{rows['b'] * ('b' in name)}"))
        for name, true in rows.items()
    ]
    assert_ranked_as_one(*stored("boxes", pairs))


def test_detection_folds_with_one_score_each_are_ranked_by_their_curve():
    pairs = [
        (
            write(f"t{cases}.csv", f"{POINT},diameter\n" + "".join(f"{case},0,0,0,5\n" for case in cases)),
            write(f"s{cases}.csv", f"{POINT},score\n" + "".join(f"{case},0,0,1,0.{ord(case)}\n" for case in cases)),
        )
        for cases in ("ab", "a", "b")
    ]
    assert_ranked_as_one(*stored("detection", pairs))


@pytest.mark.parametrize(
    ("task", "texts", "message"),
    [
        (
            "boxes",
            [f"{BOX}\na,cat,0,0,9,9", f"{BOX},score\na,cat,0,0,9,9,0.5", *[f"{BOX}\nb,cat,0,0,9,9"] * 2],
            "Only some of them have scores for net",
        ),
        (
            "detection",
            [
                f"{POINT},diameter\na,0,0,0,5",
                f"{POINT},score\na,0,0,0,.5",
                f"{POINT},diameter\nb,0,0,0,5",
                f"{POINT}\nb,0,0,0",
            ],
            "Only some of them have scores for net",
        ),
        (
            "detection",
            [
                f"{POINT},diameter,site\na,0,0,0,5,Rib",
                f"{POINT}\na,0,0,0",
                f"{POINT},diameter,site\nb,0,0,0,5,rib",
                f"{POINT}\nb,0,0,0",
            ],
            "Spell each site one way",
        ),
        (
            "classification",
            ["case,class\na,0\nb,1", "case,score\na,0.2\nb,0.7", "case,class\nc,0\nd,1", "case,score\nc,-2.5\nd,3.5"],
            "were read as probabilities in one of them",
        ),
        (
            "annotation",
            [
                "image,word\na,sky\nb,sea\nc,sun",
                "image,word\na,sky\nb,cow\nc,sun",
                *["image,word\nd,sky\ne,cow\nf,sun"] * 2,
            ],
            "vocabularies lack cow and sea",
        ),
        (
            "annotation",
            [
                "image,word\na,sky\nb,sea",
                "image,sky\na,0.7\nb,0.2",
                "image,word\nc,sky\nd,sea",
                "image,sky\nc,2.5\nd,-1.5",
            ],
            "look like probabilities or logits in one of them",
        ),
        (
            "annotation",
            [
                "image,word\na,sky\nb,sea",
                "image,sky\na,0.7\nb,0.2",
                "image,words\nc,sky\nd,sea\ne,",
                "image,sky\nc,.7\nd,.2\ne,.1",
            ],
            "every image of one of two classes",
        ),
        (
            "annotation",
            [
                "image,word\na,sky\nb,sea\nc,sun",
                "image,word,score\na,sky,0.4\na,cow,0.6\nb,sea,0.7\nc,sun,0.8",
                "image,words\nd,sky\ne,sea\nf,sun\ng,",
                "image,word,score\nd,sky,0.4\ne,sea,0.7\nf,sun,0.8\ng,sun,0.1",
            ],
            "that the truth lacks is a wrong answer",
        ),
    ],
)
def test_folds_that_were_not_read_as_the_whole_would_be_are_refused(task, texts, message):
    said = refusal(task, *texts)
    assert "r0 and r1 cannot be joined" in said
    assert message in said


def test_folds_with_different_pooled_metrics_are_refused():
    """Without map, a result does not keep the scores of the words that were not given."""
    _, first, second = files(annotation, 0)
    for name, (truth, submission), metrics in (("r0", first, "f1"), ("r1", second, "f1,map")):
        command("score", "annotation", truth, submission, "-m", metrics, "--out", name)
    assert "Only some of them give map for net" in command("rank", "net=r0", "net=r1").output


def test_a_task_must_declare_that_its_pooled_metrics_can_be_joined(monkeypatch):
    _, *parts = stored("classification", files(classification, 0))
    monkeypatch.setattr(task_class("classification"), "pools_joined_cases", False)
    assert "needs all of them at once" in " ".join(command("rank", *parts).output.split())


def test_a_false_structure_that_one_fold_could_not_score_is_not_dropped():
    """The spleen is right in one case, and false in the other."""
    for folder, case, labels in (("t1", "a", (1, 2)), ("p1", "a", (1, 2)), ("t2", "b", (1,)), ("p2", "b", (1, 2))):
        segmentations(0, [case], labels, folder)

    def joined(second, *options):
        for number, folder in (("1", "p1"), ("2", second)):
            command("score", "segmentation", f"t{number}", f"net={folder}", *options, "--out", f"r{number}")
        return command("rank", "net=r1", "net=r2", "--format", "csv")

    assert "never has 2, so the predictions of net" in " ".join(joined("p2").stderr.split())
    assert "2,dice,net,1.0," in joined("t2").stdout
    assert "spleen,dice,net,0.5," in joined("p2", "--labels", write("labels.json", '{"liver": 1, "spleen": 2}')).stdout
