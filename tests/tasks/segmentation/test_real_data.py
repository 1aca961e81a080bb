import nibabel
import numpy as np
import polars as pl
import pytest

from tests.support import cells, said, score


def test_every_kits_value_equals_the_peers(data):
    expected = pl.read_csv(data / "kits/expected.csv", schema_overrides={"target": pl.String})
    table = score(data / "kits/truth", data / "kits/nnunet", expected["metric"].unique()).table()
    both = expected.join(table, on=["case", "target", "metric"], suffix="_ours")
    assert len(both) == len(expected) == len(table) == 408
    np.testing.assert_allclose(both["value_ours"], both["value"], rtol=1e-9)


def test_totalsegmentators_fast_model_misses_one_structure(data):
    files = [data / "totalseg" / name for name in ("example_seg.nii.gz", "example_seg_fast.nii.gz")]
    truth, submission = (np.asanyarray(nibabel.load(file).dataobj) for file in files)
    scores = score(*files)
    assert scores.targets == tuple(map(str, np.unique(truth)[1:]))
    for (_, target), (value, status) in cells(scores).items():
        ours, theirs = truth == int(target), submission == int(target)
        assert value == pytest.approx(2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()))
        assert status == ("missed" if target == "13" else "ok")
    assert "flipped" not in said(scores)


def test_a_real_prediction_turned_to_ras_scores_the_same(data):
    truth, original = data / "kits/truth/case_00021.nii.gz", data / "kits/nnunet/case_00021.nii.gz"
    nibabel.as_closest_canonical(nibabel.load(original)).to_filename("turned.nii")
    assert np.array_equal(score(truth, "turned.nii", ()).values, score(truth, original, ()).values)
