"""The BraTS example prints the official script's scores, and claims no finding from four cases."""

import nibabel
import numpy as np
import polars as pl
import pytest

from examples import brats


def test_the_example_prints_the_official_means_and_no_finding(data, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["brats.py", str(data / "brats")])
    brats.main()
    table, verdict = capsys.readouterr().out.split("\n\n", 1)
    printed = {
        (region, name): list(map(float, values)) for region, name, *values in map(str.split, table.split("\n")[1:])
    }
    official = pl.read_csv(data / "brats/expected.csv").filter(like="brats2023-met")
    for region in ("WT", "TC", "ET"):
        dice, hd95 = (official.filter(target=region, metric=name)["value"].mean() for name in table.split()[2:4])
        assert printed[region, "original"] == [round(dice, 4), round(hd95, 3)]
        assert printed[region, "filtered"] != printed[region, "original"]
    assert "brats2023-met" in verdict and "4 cases cannot" in " ".join(verdict.split())


def test_post_processing_removes_only_components_under_fifty_voxels(tmp_path):
    kept = np.zeros((20, 20, 20), np.uint8)
    kept[:5, :5, 0], kept[:5, :5, 1] = 2, 3  # one component of 50 voxels, in two labels
    labels = kept.copy()
    labels[10:17, 10:17, 10] = 3
    nibabel.save(nibabel.Nifti1Image(labels, np.eye(4)), "in.nii")
    brats.remove_small_components(tmp_path / "in.nii", tmp_path / "out.nii")
    assert np.array_equal(nibabel.load("out.nii").dataobj, kept)


def test_a_folder_without_the_truth_is_explained(monkeypatch):
    monkeypatch.setattr("sys.argv", ["brats.py", "."])
    with pytest.raises(SystemExit, match="no folder called ref or truth"):
        brats.main()
