"""Detection maps under PI-CAI's rules. Values marked as the peer's come from picai_eval 81d6067."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import fairmark
from benchmarks.picai import crowded_case
from fairmark import InputError
from fairmark.tasks.detection.maps import blobs
from tests.docs.pages import blocks
from tests.points import fates
from tests.support import affine, command, said, save

AREAS = ("ap", "auroc", "picai_score")


def row(*spans, length=240):
    """A volume with a value on each span of its middle row."""
    values = np.zeros((3, 3, length))
    for start, stop, value in spans:
        values[1, 1, start:stop] = value
    return values


def picai(truth, maps, **options):
    return fairmark.score_detection(truth, maps, rules="picai", **options)


def one_scan(lesions, marked):
    return picai({"a": row(*lesions), "b": row()}, {"a": row(*marked), "b": row()})


def test_picai_evals_own_test_maps_have_its_ap_and_auroc(data):
    result = command("score", "detection", data / "picai/truth", data / "picai/maps", "--rules", "picai", "--out", "o")
    assert (result.exit_code, "picai_eval 81d6067" in result.stdout) == (0, True)
    values = dict(pl.read_csv("o/summary.csv")["metric", "value"].rows())
    assert [values[name] for name in AREAS] == pytest.approx([0.277778, 0.75, 0.513889], abs=1e-5)


def test_sixty_random_cases_have_the_peers_values():
    truth, maps = (dict(enumerate(side)) for side in zip(*map(crowded_case, range(60)), strict=True))
    scores = picai(truth, maps)
    assert [scores.value(name) for name in AREAS] == pytest.approx([0.15182509075199874, 0.65625, 0.40403754537599934])


@pytest.mark.parametrize(
    ("lesions", "marked", "outcomes", "ap"),
    [
        ([(0, 30, 1)], [(0, 3, 0.5)], "hit", 1),  # exactly at the threshold
        ([(0, 11, 1)], [(0, 1, 0.5)], "false", 0),
        ([(0, 5, 2), (5, 10, 3), (20, 25, 5)], [(0, 5, 0.5), (20, 25, 0.4)], "hit hit", 1),  # grades that touch
        ([(0, 20, 1)], [(0, 10, 0.3), (12, 16, 0.9), (19, 20, 0.7)], "hit duplicate false", 0.5),
        ([(0, 20, 1)], [(0, 5, 0.3), (10, 15, 0.9)], "hit duplicate", 1),  # the first of two equal overlaps
        ([(20, 40, 1)], [(8, 28, 0.3), (30, 35, 0.9)], "duplicate hit", 1),  # or the smaller union
        ([(0, 5, 1), (7, 15, 1)], [(0, 15, 0.9)], "hit", 0.5),
        ([(0, 20, 1), (21, 24, 1)], [(0, 3, 0.3), (4, 24, 0.9)], "hit hit", 1),  # two weak pairs, not one strong
        (  # but two strong pairs, not three weak
            [(0, 100, 1), (101, 201, 1), (202, 216, 1)],
            [(0, 11, 0.1), (12, 122, 0.2), (123, 216, 0.3)],
            "duplicate hit hit",
            2 / 3,
        ),
        ([(0, 5, 1)], [(0, 5, 1e-60)], "", 0),  # 0 as a float32
        ([(0, 5, 1)], [], "", 0),
    ],
)
def test_blobs_are_matched_as_by_the_peer(lesions, marked, outcomes, ap):
    scores = one_scan(lesions, marked)
    assert (fates(scores), scores.value("ap")) == (outcomes.split(), pytest.approx(ap))


def test_confidences_that_are_equal_as_float32_tie():
    scores = picai({"a": row((0, 5, 1)), "b": row()}, {"a": row((0, 5, 0.5 + 1e-12)), "b": row((0, 5, 0.5))})
    assert [scores.value(name) for name in AREAS] == [0.5, 0.5, 0.5]


def test_a_blob_of_several_values_takes_the_highest_if_there_are_no_more_values_than_blobs():
    scores = one_scan([(0, 10, 1)], [(0, 3, 0.25), (3, 6, 0.75), (20, 22, 0.25)])
    assert (scores.evidence["marks"]["score"].to_list(), "several values" in said(scores)) == ([0.75, 0.25], True)


def test_a_confidence_above_one_is_scored_with_a_warning():
    scores = one_scan([(0, 10, 1)], [(0, 10, 5)])
    assert (scores.value("picai_score"), "above 1" in said(scores)) == (1, True)


@pytest.mark.parametrize(
    ("lesions", "marked", "message"),
    [
        ([], [(0, 3, 0.5), (3, 6, 0.8)], "2 different values in 1 blob, so it is a probability volume.*Extract"),
        ([], [(0, 3, -0.5)], "-0.5, which is not a valid confidence"),
        ([], [(0, 3, 1e300)], "which is not a valid confidence"),
        ([], [(0, 3, np.nan)], "NaN"),
        ([(0, 3, 0.5)], [], "not a label map. Give the lesion masks first"),
        ([(0, 3, -1)], [], "value -1.*Give the lesion masks first"),
    ],
)
def test_values_that_fit_neither_side_are_refused(lesions, marked, message):
    with pytest.raises(InputError, match=message):
        one_scan(lesions, marked)


@pytest.mark.parametrize("limit", ["MAX_BLOBS", "MAX_MAP_RUNS"])
@pytest.mark.parametrize("side", [0, 1])
def test_a_volume_of_too_many_specks_is_refused(monkeypatch, limit, side):
    monkeypatch.setattr(blobs, limit, 4)
    with pytest.raises(InputError, match=r"(over|limit of) 4"):
        one_scan(*[[(x, x + 1, 1) for x in range(0, 10, 2)], []][:: 1 - 2 * side])


def test_a_truth_of_one_kind_of_scan_has_no_auroc_and_says_so():
    scores = picai({"a": row((0, 5, 1))}, {"a": row((0, 5, 1))})
    assert (scores.value("ap"), np.isnan(scores.value("auroc")), "are empty" in said(scores)) == (1, True, True)


def test_the_evidence_has_each_size_place_and_overlap():
    matrix = affine((2, 1, 0.5), (10, 20, 30))
    save("truth/a.nii.gz", row((0, 10, 3)), matrix)
    save("maps/a.nii.gz", row((5, 20, 0.5)), matrix)
    evidence, columns = picai("truth", "maps").evidence, ("x", "y", "z", "voxels", "volume", "overlap")
    assert evidence["lesions"].select(*columns, "grade", "mark").row(0) == (12, 21, 32.25, 10, 0.01, 0.25, 3, 1)
    assert evidence["marks"].select(*columns, "lesion").row(0) == (12, 21, 36, 15, 0.015, 0.25, "1")


@given(st.integers(0, 2**32), st.sampled_from([0.03, 0.1, 0.3]))
@settings(max_examples=25)
def test_blobs_are_those_of_scipy_in_its_order(seed, density):
    marked = np.random.default_rng(seed).random((6, 9, 11)) < density
    numbers = ndimage.label(marked, np.ones((3, 3, 3)))[0]
    scores = picai(marked, marked, metrics="tp")
    assert scores.evidence["marks"]["voxels"].to_list() == np.bincount(numbers.ravel())[1:].tolist()
    assert set(fates(scores)) <= {"hit"}


def test_a_blob_across_blank_and_filled_chunks_is_read_whole():
    marked = np.zeros((9, 512, 512), np.float32)  # a slice a chunk
    marked[2:4], marked[7, 0, 0], marked[8, -1, -1] = 0.5, 0.25, 0.75
    marks = picai(marked > 0, marked).evidence["marks"]
    assert marks["voxels", "score", "overlap"].rows() == [(2 * 512**2, 0.5, 1), (1, 0.25, 1), (1, 0.75, 1)]


def test_the_manuals_example_prints_what_it_shows(capsys):
    exec(*blocks("docs/guides/detection.md", "python"), {})
    assert capsys.readouterr().out.strip() == blocks("docs/guides/detection.md", "text")[-1].strip()
