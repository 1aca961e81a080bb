import doctest
import math
import os
import subprocess
import sys

import numpy as np
import pytest

import fairmark
from fairmark import InputError, InputWarning
from fairmark.api import merging, scoring
from fairmark.tasks.retrieval import api as retrieval
from fairmark.tasks.segmentation import api as segmentation
from fairmark.tasks.segmentation.task import Segmentation
from tests.support import CUBE, EMPTY, TWO, measure, save, save_all, score

MOVED = np.roll(CUBE, 2, axis=0)


class Tensor:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


@pytest.mark.parametrize("module", [segmentation, retrieval, merging, scoring])
def test_the_docstrings_examples_run(module):
    failed, tried = doctest.testmod(module)
    assert not failed and tried


def test_every_public_name_is_there():
    assert all(getattr(fairmark, name).__doc__ for name in fairmark.__all__)


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a.astype(bool),
        lambda a: a.astype(np.float16),
        lambda a: a.astype(">i8"),
        lambda a: a.tolist(),
        lambda a: a.repeat(2, axis=2)[:, :, ::2],
        lambda a: a[None, None],
        lambda a: a[..., None],
        np.asfortranarray,
        memoryview,
        Tensor,
    ],
)
def test_anything_that_numpy_can_view_scores_alike(view):
    for truth, submission in ((view(CUBE), MOVED), (CUBE, view(MOVED))):
        assert measure(truth, submission, "hd", (3, 1, 1)) == 6


def test_dicts_give_cases_algorithms_and_spacings():
    truth, answer = {"a": CUBE, 7: CUBE}, {"a": MOVED, 7: MOVED}
    scores = score(truth, {"x": answer, "y": truth}, "hd", spacing={"a": (1, 1, 1), 7: np.array([5, 1, 1])})
    assert scores.table()["algorithm", "case", "value"].rows() == [
        ("x", "a", 2),
        ("x", "7", 10),
        ("y", "a", 0),
        ("y", "7", 0),
    ]
    assert (
        score(truth, answer).value("dice") == score(CUBE, {"x": MOVED, "y": CUBE}).value("dice", algorithm="x") == 0.8
    )


def test_an_empty_patch_does_not_end_a_training_loop():
    assert math.isnan(score(EMPTY, EMPTY).value("dice"))
    assert score(EMPTY, CUBE).value("dice") == 0
    assert score(EMPTY, EMPTY, labels=[1, 2], absent="score").value("dice") == 1


@pytest.mark.parametrize(
    ("submission", "options", "message"),
    [
        (MOVED, {"metrics": "hd95"}, "no spacing, which is needed for hd95"),
        (MOVED, {"spacing": (1, 1)}, "one spacing per axis"),
        (MOVED, {"spacing": (1, 0, 1)}, "millimetres above 0"),
        (MOVED, {"spacing": 2}, "one number per axis"),
        (MOVED[1:], {}, r"has the shape \(23, 24, 24\)"),
        (np.stack([MOVED, MOVED]), {}, "argmax"),
        (MOVED * 0.9, {}, "probability map"),
        ("team.nii", {}, "arrays on both sides, or paths on both"),
        (MOVED, {"like": "itk"}, "no such protocol.*nnunet"),
        (MOVED, {"jobs": 0}, "1 or more"),
    ],
)
def test_a_wrong_call_raises_and_never_scores_worst(submission, options, message):
    with pytest.raises(InputError, match=message):
        score(CUBE, submission, **options)


def test_an_array_without_voxels_is_refused():
    with pytest.raises(InputError, match="impossible size"):
        score(CUBE[:, :0], CUBE[:, :0])


def test_a_file_is_not_scored_against_an_array():
    with pytest.raises(InputError, match="no axis order has to be guessed"):
        score(save("t.nii", CUBE), CUBE)


def test_problems_are_warnings_in_python():
    save_all("truth", a=CUBE, b=CUBE)
    save_all("team", a=CUBE)
    with pytest.warns(InputWarning, match="team lacks 1 case: b"):
        score()


def test_the_number_of_jobs_changes_nothing():
    truth, answer = dict.fromkeys(range(3), TWO), {n: np.roll(TWO, n, 1) for n in range(3)}
    one, many = (score(truth, answer, (), spacing=(1, 2, 3), jobs=jobs) for jobs in (1, 8))
    assert one.table().equals(many.table())


def test_a_child_forked_after_scoring_can_score():
    program = """
import multiprocessing, numpy, fairmark
def work(seed):
    truth, submission = numpy.random.default_rng(seed).random((2, 20, 20, 20)) > 0.9
    return fairmark.score_segmentation(truth, submission, spacing=(1, 1, 1), jobs=1).value("assd")
first = work(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(work, [0]).get(60) == first
"""
    assert subprocess.run([sys.executable, "-c", program], env=os.environ | {"OMP_NUM_THREADS": "2"}).returncode == 0


def test_the_task_gives_the_data_of_viscerals_figure_1():
    scores = score({"a": TWO, "b": CUBE, "c": EMPTY}, {"a": CUBE, "c": TWO})
    (figure,) = Segmentation().figures(scores)
    assert dict(zip(figure.columns[figure.x], figure.columns[figure.y], strict=True)) == {"1": 2, "2": 1}


@pytest.mark.parametrize("axis", [0, -1])
def test_a_one_hot_picture_is_refused(axis):
    channels = np.stack([CUBE[5] == 0, CUBE[5] == 1], axis)
    with pytest.raises(InputError, match="looks one-hot"):
        score(channels, channels)
    assert score(channels, channels, spacing=(1, 1, 1)).value("dice") == 1
