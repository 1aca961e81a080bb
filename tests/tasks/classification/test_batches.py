import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

import fairmark
from fairmark import InputError
from tests.batches import FORMS, assert_same, fed
from tests.support import write

RANDOM = np.random.default_rng(0)
TRUTHS = np.arange(60) % 12
LOGITS = RANDOM.normal(size=(60, 12)) + 2 * np.eye(12)[TRUTHS]
GIVEN = dict(zip(FORMS, (LOGITS.argmax(1), np.eye(12)[LOGITS.argmax(1)], LOGITS, softmax(LOGITS, 1)), strict=True))


def accumulator(truth="labels", prediction="logits", **options):
    return fairmark.Accumulator("classification", truth=truth, prediction=prediction, **options)


@pytest.mark.parametrize("truth", FORMS[:2])
@pytest.mark.parametrize("form", FORMS)
def test_batches_give_the_scores_of_the_files(truth, form):
    order = sorted(range(60), key=str)
    write("truth.csv", "case,class\n" + "".join(f"c{n},{TRUTHS[n]}\n" for n in order))
    rows = GIVEN[form].tolist() if form in FORMS[2:] else GIVEN["labels"][:, None].tolist()
    head = [f"{form[:5].removesuffix('a')}_{k}" for k in range(12)] if form in FORMS[2:] else ["prediction"]
    lines = [["case", *head], *([f"c{n}", *map(repr, rows[n])] for n in order)]
    write("submission.csv", "\n".join(map(",".join, lines)))
    found = fed(accumulator(truth, form), TRUTHS if truth == "labels" else np.eye(12)[TRUTHS], GIVEN[form], size=16)
    assert_same(found.compute(), fairmark.score_classification("truth.csv", "submission.csv"))
    assert found.compute().value("accuracy") == pytest.approx(metrics.accuracy_score(TRUTHS, GIVEN["labels"]))


def test_column_k_is_class_k_though_the_truth_lacks_some():
    kept = np.flatnonzero(np.isin(TRUTHS, (1, 2, 10)))
    scores = fed(accumulator(), TRUTHS, LOGITS, order=kept).compute()
    expected = metrics.roc_auc_score(TRUTHS[kept] == 10, GIVEN["probabilities"][kept, 10])
    assert scores.value("auroc", "10") == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(4,), (4, 1)])
@pytest.mark.parametrize("kind", [bool, float, int])
def test_a_single_logit_is_that_of_the_second_class(shape, kind):
    metric = accumulator()
    metric.update(truth=np.array([0, 0, 1, 1], kind).reshape(shape), prediction=np.reshape([-1, 0, -1, 2], shape))
    assert (metric.compute().value("auroc"), metric.compute().value("sensitivity")) == (2.5 / 4, 0.5)


@pytest.mark.parametrize("truths", [["sick", "well", "well"], [0, 1, 1]])
def test_the_classes_name_the_columns(truths):
    metric = accumulator(classes=["sick", "well"], positive="sick")
    metric.update(truth=truths, prediction=[[2, 0], [1, 0], [0, 1]])
    assert (metric.compute().value("sensitivity"), metric.compute().value("specificity")) == (1, 0.5)


@pytest.mark.parametrize(
    ("forms", "truth", "prediction", "message"),
    [
        ("labels logits", LOGITS, TRUTHS, "not a batch of labels.*swapped"),
        ("labels logits", LOGITS[:, 0], TRUTHS, "and not labels.*swapped"),
        ("one-hot logits", LOGITS, np.eye(12)[TRUTHS], "and not one-hot"),
        ("labels logits", TRUTHS + 1, LOGITS, r"truth\['11'\] is 12, which is none of the 12 classes"),
        ("labels logits", ["a", "b"], LOGITS[:2], "list them in classes="),
        ("one-hot logits", np.eye(12)[TRUTHS], LOGITS[:, 1:], "12 in truth, 11 in prediction"),
        ("labels logits", TRUTHS, LOGITS[..., None], "not a batch of logits"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_batch_that_is_not_what_was_stated_is_refused(forms, truth, prediction, message):
    with pytest.raises(InputError, match=message):
        accumulator(*forms.split()).update(truth=truth, prediction=prediction)


def test_the_columns_stay_the_same_between_batches():
    metric = accumulator()
    metric.update(truth=[0, 1], prediction=LOGITS[:2])
    with pytest.raises(InputError, match="Case 2 has different columns"):
        metric.update(truth=[0, 1], prediction=LOGITS[:2, :5])


def test_what_is_kept_is_a_copy():
    metric, buffer = accumulator(), np.array([[1.0, 0], [0, 1]])
    metric.update(truth=[0, 1], prediction=buffer)
    buffer[:] = buffer[::-1].copy()
    assert metric.compute().value("accuracy") == 1


def test_what_is_for_images_is_refused():
    with pytest.raises(InputError, match="regions= is for"):
        accumulator(regions=["a"])
    with pytest.raises(InputError, match="contradicts"):
        accumulator(scores="raw")
    with pytest.raises(InputError, match="spacing= is for"):
        accumulator().update(truth=TRUTHS, prediction=LOGITS, spacing=(1, 1))
