from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK

from fairmark import InputError
from fairmark.io.volumes import stream
from fairmark.tasks.segmentation import masks
from tests.support import CUBE, TWO, affine, load, said, save, score, write


@pytest.mark.parametrize("chunk_bytes", [4, 100, 2**20])
def test_runs_go_on_across_chunks(monkeypatch, chunk_bytes):
    monkeypatch.setattr(stream, "CHUNK_BYTES", chunk_bytes)
    monkeypatch.setattr(masks, "_PIECE", 7)
    labels = np.random.default_rng(0).choice([0, 1, 70_000], 60).repeat(12).reshape(8, 9, 10, order="F").astype("i4")
    assert np.array_equal(load(save("a.nii.gz", labels))[0], labels)
    assert (
        score("a.nii.gz", save("b.nii", np.minimum(labels, 1)), "precision").value("precision", 1)
        == (labels == 1).sum() / (labels > 0).sum()
    )


@pytest.mark.parametrize("dtype", ["i2", "u1"])
def test_floats_saved_under_an_integer_header_are_labels(dtype):
    labels = np.array([0, 1, 2, 7.0]).repeat(2).reshape(2, 2, 2)
    nibabel.Nifti1Image(labels, affine(), dtype=dtype).to_filename("a.nii")
    assert not np.array_equal(nibabel.load("a.nii").get_fdata(), labels)
    assert np.array_equal(load("a.nii")[0], labels)


def test_rounding_noise_does_not_split_a_mask():
    noisy = TWO + np.random.default_rng(0).normal(0, 1e-5, TWO.shape)
    assert score(TWO, noisy, "hd", spacing=(1, 1, 1)).value("hd") == 0


@pytest.mark.parametrize("dtype", ["f4", "u1"])
def test_a_probability_map_is_refused_or_cut(dtype):
    nibabel.Nifti1Image(np.where(CUBE, 0.7, 0.2), affine(), dtype=dtype).to_filename("a.nii")
    with pytest.raises(InputError, match=r"a probability map.*--threshold 0.5"):
        load("a.nii")
    assert np.array_equal(load("a.nii", threshold=0.5)[0], CUBE)
    assert not load("a.nii", threshold=0.8)[0].any()


def test_a_threshold_includes_its_value_and_leaves_label_maps_whole():
    assert score(CUBE, CUBE * np.float32(0.7), threshold=0.7).value("dice") == 1
    assert score(TWO, TWO.astype(float), threshold=0.5).value("dice") == 1
    assert score(CUBE, CUBE * 7 - 3.5, threshold=0).value("dice") == 1
    assert "truth: binarised at the threshold" in said(score(CUBE * 0.8, CUBE, threshold=0.5))
    assert score(CUBE, CUBE * 200 + 20, threshold=128).value("dice") == 1
    assert score(CUBE, CUBE * 16.0 - 8, threshold=0).value("dice") == 1
    assert "would merge or erase labels" in said(score(TWO, TWO * 0.8, threshold=0.5))


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_an_8_bit_probability_map_is_refused_with_its_threshold(threshold):
    shades = CUBE * 200 + np.random.default_rng(0).integers(0, 56, CUBE.shape)
    with pytest.raises(InputError, match=r"8-bit probability map.*--threshold 128"):
        score(CUBE * 255, shades, threshold=threshold)
    assert score(CUBE, CUBE + (1 - CUBE) * (shades + 2), threshold=threshold).value("dice") == 1


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0, np.nan], "NaN or infinite"),
        ([0, np.inf], "NaN or infinite"),
        ([0, -1024], "the value -1024"),
        ([0, 1e30], r"the value 1e\+30"),
        (range(2002), "more than 2,000 different labels"),
        (range(0, 2002_000, 1000), "more than 2,000 different labels"),
    ],
)
def test_values_that_are_no_labels_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        load(save("a.nii", np.array(values, float).reshape(-1, 2, 1)))


def test_as_many_labels_as_the_limit_are_read():
    assert load(save("a.nii", np.arange(2001, dtype="u2").reshape(-1, 3, 1)))[0].max() == 2000


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha", "a.png", "a.tif"])
def test_random_damage_is_scored_or_refused_but_never_crashes(name):
    truth = TWO[:16, :16, 5] if name.endswith(("png", "tif")) else TWO[:16, :16, :6]
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(truth), name, True)
    good, random, invalid = Path(name).read_bytes(), np.random.default_rng(1), 0
    for _ in range(150):
        data = bytearray(good)
        for position in random.integers(0, min(len(data), 400), random.integers(1, 4)):
            data[position] = random.choice([0, 127, 255, *b"09 -e\n", random.integers(256)])
        try:
            scores = score(name, write(f"bad/{name}", bytes(data)), (), resample=bool(random.integers(2)))
        except InputError as error:  # the damage left other labels than the truth's
            assert "--labels" in error.mend
            continue
        assert np.isfinite(scores.values).all()
        invalid += any(problem.level == "invalid" for problem in scores.problems)
    assert invalid > 10
