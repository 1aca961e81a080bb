"""The accumulator gives what the files give, in each form that a batch may have."""

import gc
import pickle
import shutil
import tracemalloc

import nibabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import fairmark
from fairmark import InputError
from tests.batches import FORMS, METRICS, accumulator, as_files, assert_same, blobs, fed, in_form, names
from tests.support import CUBE, EMPTY, affine, cells, place, said, save

TRUTHS, PREDICTIONS, SPACINGS = blobs(0)
REGIONS = {"TC": [1, 3], "WT": [1, 2, 3], "ET": [3]}


def regions_of(labels):
    return np.stack([np.isin(labels, members) for members in REGIONS.values()], axis=1)


@settings(max_examples=25)
@given(
    st.integers(0, 2**32),
    st.sampled_from(FORMS[:2]),
    st.sampled_from(FORMS),
    st.permutations(range(5)),
    st.integers(1, 5),
    st.sampled_from([(13, 11, 9), (1, 8, 7), (6, 1, 9), (9, 7, 1)]),
)
def test_any_form_order_and_batch_size_gives_the_scores_of_the_files(seed, truth, prediction, order, size, shape):
    truths, predictions, spacings = blobs(seed, shape=shape)
    sides = in_form(truths, truth), in_form(predictions, prediction)
    found = fed(accumulator(truth, prediction, METRICS, labels=[1, 2, 3]), *sides, spacings, size, order).compute()
    assert_same(found, as_files(truths, predictions, spacings, labels=[1, 2, 3]))


@pytest.mark.parametrize(
    "options",
    [
        {},
        *({"absent": rule} for rule in ("skip", "score", "defined")),
        {"average": "cases-or-zero", "decimals": 3},
        {"labels": {"both": [1, 2], "second": 2, "ignore": 3}},
        {"labels": {"unseen": 9, "first": 1}, "other_labels": "skip"},
        {"labels": {"sky": 0, "road": 1}},
        {"instances": "labels", "metrics": ["pq"]},
        {"metrics": ["hd", "specificity", "avgdist", "cldice", "lesion_recall"]},
        *({"like": name, "metrics": None} for name in ("kits23", "brats2023-gli", "flare22", "monai", "nnunet")),
    ],
    ids=str,
)
def test_options_and_protocols_hold_as_for_files(options):
    options = {"metrics": METRICS} | options
    found = fed(accumulator("labels", "logits", **options), TRUTHS, in_form(PREDICTIONS, "logits"), SPACINGS).compute()
    expected = as_files(TRUTHS, PREDICTIONS, SPACINGS, **options)
    assert_same(found, expected)
    assert found.options == expected.options
    for name, table in expected.evidence.items():  # an array has no place in the scanner
        assert found.evidence[name].drop("r", "a", "s").equals(table.drop("r", "a", "s"))


def test_the_made_up_cases_have_every_status_of_an_answer():
    assert set(as_files(TRUTHS, PREDICTIONS, SPACINGS).table()["status"]) == {"ok", "missed", "spurious", "absent"}


@pytest.mark.parametrize("form", FORMS)
def test_a_batch_of_pictures_gives_the_scores_of_their_files(form):
    truths, predictions, _ = blobs(1, shape=(20, 31))
    for folder, side in (("truth", truths), ("submission", predictions)):
        for name, labels in zip(names(5), side, strict=True):
            Image.fromarray(labels).save(place(f"{folder}/{name}.png"))
    options = {"spacing": (0.3, 0.7), "metrics": METRICS, "labels": [1, 2, 3]}
    found = fed(accumulator("labels", form, **options), truths, in_form(predictions, form)).compute()
    assert_same(found, fairmark.score_segmentation("truth", "submission", **options))


@pytest.mark.parametrize(("folder", "sides", "like"), [("kits", "nnunet", "kits23"), ("brats", "predictions", None)])
def test_real_scans_give_the_scores_of_their_files(data, folder, sides, like):
    metric = accumulator(metrics=None, like=like)
    for truth in sorted((data / folder / "truth").iterdir(), key=lambda file: file.stat().st_size)[:2]:
        name = truth.name.replace("-seg", "")
        files = {"truth": truth, "submission": data / folder / sides / name}
        images = [nibabel.load(shutil.copy(file, place(f"{side}/{name}"))) for side, file in files.items()]
        ours, theirs = (np.asanyarray(image.dataobj) for image in images)
        steps = nibabel.affines.voxel_sizes(images[0].affine)
        metric.update(truth=[ours], prediction=[theirs], spacing=steps, cases=name.removesuffix(".nii.gz"))
    assert_same(metric.compute(), fairmark.score_segmentation("truth", "submission", like=like))


@pytest.mark.parametrize("truth", FORMS[:2])
@pytest.mark.parametrize("prediction", FORMS[1:])
def test_overlapping_regions_give_the_scores_of_the_label_maps(truth, prediction):
    masks = regions_of(PREDICTIONS)
    given = {"one-hot": masks, "logits": 6.0 * masks - 2, "probabilities": 0.3 * masks + 0.4}[prediction]
    metric = accumulator(truth, prediction, None, regions=REGIONS, like="brats2023-gli")
    found = fed(metric, TRUTHS if truth == "labels" else regions_of(TRUTHS), given, SPACINGS).compute()
    assert list(found.rows()) == list(as_files(TRUTHS, PREDICTIONS, SPACINGS, None, like="brats2023-gli").rows())


def test_regions_that_do_not_nest_are_scored_as_they_are_and_as_one_file_each():
    truths, predictions = regions_of(TRUTHS), regions_of(PREDICTIONS)[:, ::-1]
    for folder, side in (("truth", truths), ("submission", predictions)):
        for name, masks, steps in zip(names(5), side, SPACINGS, strict=True):
            for region, mask in zip(REGIONS, masks, strict=True):
                save(f"{folder}/{name}/{region}.nii.gz", mask.astype(np.uint8), affine(steps))
    found = fed(accumulator("one-hot", "one-hot", METRICS, regions=REGIONS), truths, predictions, SPACINGS).compute()
    assert_same(found, fairmark.score_segmentation("truth", "submission", metrics=METRICS))


@pytest.mark.parametrize(
    ("form", "values", "threshold", "dice"),
    [
        ("logits", [-1, 0, 3, -0.1], None, 2 * 2 / 5),
        ("logits", [-1, 0, 3, -0.1], 0.9, 2 * 1 / 4),  # the logit of 0.9 is 2.2
        ("logits", [0.1, 0.2, 0.3, 0.2], None, 2 * 3 / 7),  # as an untrained network gives
        ("probabilities", [0.1, 0.5, 0.9, 0.4], None, 2 * 2 / 5),
        ("probabilities", [0.1, 0.5, 0.9, 0.4], 0.25, 1),
        ("one-hot", [0, 0, 1, 1], None, 2 * 2 / 5),
    ],
)
@pytest.mark.parametrize("on", [1, 255])
def test_a_single_channel_is_cut(form, values, threshold, dice, on):
    metric = accumulator("labels", form, threshold=threshold)
    metric.update(truth=np.array([[[0, on, on, on]]]), prediction=np.array([[[values]]], np.float16))
    assert metric.compute().value("dice") == dice


@given(st.integers(0, 2**32), st.sampled_from([2, 5, 300]))
def test_the_first_of_the_highest_channels_wins(seed, classes):
    logits = np.random.default_rng(seed).integers(-2, 2, (1, classes, 3, 4)).astype(float)
    logits[0, -1, 0, 0], logits[0, 0, 1, 1] = np.inf, -np.inf
    metric = accumulator("labels", "logits", labels=range(classes))
    metric.update(truth=logits.argmax(axis=1), prediction=logits)
    assert set(metric.compute().table()["status"]) <= {"ok", "absent"}
    assert metric.compute().value("dice") == 1


def test_a_false_structure_counts_though_only_a_later_batch_has_it_in_its_truth():
    metric = accumulator()
    metric.update(truth=[CUBE], prediction=[2 * CUBE])
    assert (metric.compute().targets, "never has" in said(metric.compute())) == (("1",), True)
    metric.update(truth=[2 * CUBE], prediction=[2 * CUBE])
    assert cells(metric.compute()) == {
        ("0", "1"): (0, "missed"),
        ("0", "2"): (0, "spurious"),
        ("1", "1"): (None, "absent"),
        ("1", "2"): (1, "ok"),
    }


def test_computing_early_changes_no_later_score():
    """While the truth is binary, a mask of 255 is called 1. With a second label, it is a label of its own."""
    early, late = accumulator(labels={"second": 2}), accumulator(labels={"second": 2})
    for metric in (early, late):
        metric.update(truth=[CUBE, EMPTY], prediction=[CUBE, 255 * CUBE])
    assert cells(early.compute())["1", "1"] == (0, "spurious")
    assert pickle.dumps(early) == pickle.dumps(late)


def test_a_list_may_hold_images_of_different_sizes_and_in_any_layout():
    metric, moved = accumulator(metrics="hd", spacing=(3, 1, 2)), np.roll(CUBE, 1, axis=0)
    metric.update(
        truth=[CUBE, np.asfortranarray(CUBE[:20])[None], CUBE[::-1].astype(bool)],
        prediction=[np.asfortranarray(moved), np.roll(CUBE[:20], 1, axis=2), moved[::-1].astype(np.int64)],
    )
    assert metric.compute().table()["value"].to_list() == [3, 2, 3]


def test_large_cases_on_threads_give_the_same(monkeypatch):
    monkeypatch.setattr("fairmark.tasks.segmentation.batches._MANY_BYTES", 0)
    monkeypatch.setattr("fairmark.tasks.segmentation.batches._MANY_RUNS", 0)
    monkeypatch.setattr("fairmark.io.tensors._SLAB", 100)
    metric = accumulator("labels", "logits", METRICS, jobs=3)
    found = fed(metric, TRUTHS, in_form(PREDICTIONS, "logits"), SPACINGS, 5).compute()
    assert_same(found, as_files(TRUTHS, PREDICTIONS, SPACINGS))


@pytest.mark.parametrize("spacing", [{"b": (1, 2, 1), "a": (3, 1, 1)}, [(3, 1, 1), (1, 2, 1)], [[3, 1, 1], [1, 2, 1]]])
def test_each_case_has_its_own_spacing(spacing):
    metric = accumulator(metrics="hd")
    predictions = [np.roll(CUBE, 1, axis=0), np.roll(CUBE, 1, axis=1)]
    metric.update(truth=[CUBE, CUBE], prediction=predictions, cases=["a", "b"], spacing=spacing)
    assert metric.compute().table()["value"].to_list() == [3, 2]


def test_a_custom_metric_sees_the_arrays_in_their_own_order():
    def rows(truth, submission, spacing):
        return len(truth) * spacing[0]

    metric = accumulator(metrics=[fairmark.custom_metric(rows, direction="higher", worst=0)])
    metric.update(truth=[CUBE[:20]], prediction=[CUBE[:20]], spacing=(2, 1, 1))
    metric.update(truth=[CUBE[5, :15]], prediction=[CUBE[5, :15]], spacing=(3, 1))
    assert metric.compute().table()["value"].to_list() == [40, 45]


def test_what_is_kept_does_not_depend_on_the_size_of_the_images():
    def held(zoom):
        truths, predictions = (side.repeat(zoom, 1).repeat(zoom, 2).repeat(zoom, 3) for side in (TRUTHS, PREDICTIONS))
        metric = accumulator(metrics=METRICS)
        tracemalloc.start()
        fed(metric, truths, predictions, SPACINGS)
        gc.collect()
        kept = tracemalloc.get_traced_memory()[0]
        del metric
        gc.collect()
        kept -= tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return kept

    assert 0 < held(4) < 5 * 8000  # each of the five cases has 82,000 voxels


HOT, LOGITS = in_form(TRUTHS, "one-hot"), in_form(PREDICTIONS, "logits")
FLAT = HOT[..., 0]


@pytest.mark.parametrize(
    ("forms", "truth", "prediction", "more", "message"),
    [
        ("labels logits", LOGITS, TRUTHS[:, None], {}, r"truth\['c0'\] has the shape \(4, 13, 11, 9\)"),
        ("labels logits", LOGITS[:, :1], TRUTHS[:, None], {}, "stated to hold labels.*swapped"),
        ("one-hot logits", LOGITS, HOT, {}, "stated to be one-hot.*swapped"),
        ("labels logits", TRUTHS, PREDICTIONS[:, None], {}, "stated to hold logits"),
        ("labels logits", TRUTHS > 0, 0.98 * HOT[:, 1:2] + 0.01, {}, "every voxel would be foreground"),
        ("labels probabilities", TRUTHS > 0, LOGITS[:, :1], {}, "stated to hold probabilities"),
        ("labels one-hot", TRUTHS, PREDICTIONS[:, None], {}, "stated to be one-hot"),
        ("labels labels", FLAT, FLAT, {}, "looks one-hot"),
        ("labels labels", TRUTHS, TRUTHS.astype(int) - 1, {}, "holds the value -1"),
        ("labels labels", TRUTHS, np.where(TRUTHS == 2, np.inf, 0), {}, "values such as inf"),
        ("labels labels", TRUTHS, np.where(TRUTHS == 2, np.nan, 0), {}, "holds NaN"),
        ("labels labels", TRUTHS, TRUTHS.astype(str), {}, "not an array of numbers"),
        ("labels labels", TRUTHS[:, 0, 0], TRUTHS[:, 0, 0], {}, "not one image"),
        ("one-hot one-hot", HOT[:, 1:], HOT[:, 1:], {}, "several channels, or in none"),
        ("one-hot one-hot", regions_of(TRUTHS), regions_of(TRUTHS), {}, "name the channels in regions="),
        ("one-hot logits", HOT, LOGITS[:, 1:], {}, "the truth has 4 channels, and the prediction 3"),
        ("labels logits", TRUTHS, LOGITS[:, 1:], {}, "has the structure 3.*regions="),
        ("labels logits", TRUTHS, np.moveaxis(LOGITS, 1, -1), {}, "Channels come first"),
        ("labels logits", TRUTHS, np.where(LOGITS < -2.99, np.nan, LOGITS), {}, "holds NaN"),
        ("labels labels", TRUTHS, TRUTHS, {"spacing": (1, 1)}, "the images have 3 axes"),
        ("labels labels", TRUTHS, TRUTHS, {"spacing": 1.5}, "one number per axis"),
        ("labels labels", TRUTHS, TRUTHS, {"spacing": SPACINGS[:2]}, "2 rows, and the batch has 5"),
        ("labels labels", TRUTHS, TRUTHS, {"spacing": -SPACINGS}, "above 0"),
        ("labels labels", TRUTHS, TRUTHS, {"spacing": {"c0": (1, 1, 1)}}, "lacks the case c1"),
        ("labels labels", TRUTHS, TRUTHS, {"spacing": "affine"}, "needs an affine for each case"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_batch_that_is_not_what_was_stated_is_refused(forms, truth, prediction, more, message):
    with pytest.raises(InputError, match=message):
        accumulator(*forms.split()).update(truth=truth, prediction=prediction, cases=names(5), **more)


def test_millimetres_need_a_spacing():
    with pytest.raises(InputError, match="no spacing, which is needed for hd95"):
        accumulator(metrics="hd95").update(truth=TRUTHS, prediction=PREDICTIONS)


def test_a_threshold_is_refused_where_the_highest_channel_wins():
    with pytest.raises(InputError, match="threshold= has no effect"):
        accumulator("labels", "logits", threshold=0.3).update(truth=TRUTHS, prediction=LOGITS)


def test_each_channel_needs_its_region():
    with pytest.raises(InputError, match="4 channels, and regions= names 3"):
        accumulator("labels", "logits", regions=REGIONS, labels=REGIONS).update(truth=TRUTHS, prediction=LOGITS)


@pytest.mark.parametrize(
    ("prediction", "options", "message"),
    [
        ("logits", {"regions": ["TC", "WT", "EC"], "labels": REGIONS}, r"EC \(nearest: .*does not define"),
        ("logits", {"regions": ["TC"]}, "labels= does not define"),
        ("logits", {"regions": ["a", "A"]}, "a different name"),
        ("labels", {"regions": ["a"]}, "labels have none"),
        ("labels", {"threshold": 0.5}, "cannot be applied to a prediction of labels"),
        ("probabilities", {"threshold": 128}, "between 0 and 1"),
        ("labels", {"other_labels": "skip"}, "needs a list of the labels"),
    ],
)
def test_options_that_do_not_fit_are_refused_before_the_first_batch(prediction, options, message):
    with pytest.raises(InputError, match=message):
        accumulator("labels", prediction, **options)
