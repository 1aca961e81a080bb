import io
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import stats

import fairmark
from tests.support import column, command, said


def test_anatomy3_gives_the_papers_findings(data):
    call = ["rank", data / "published/anatomy3.csv", "-m", "dice", "-m", "avgdist(unit=voxel)", "--by", "modality"]
    call += ["--tie", 0.01, "--cutoff", 0.6]
    result = command(*call)
    assert [line.split(":")[0] for line in result.stdout.splitlines() if "disagree" in line] == [
        "The metrics disagree on Lumbar1, CT"
    ]
    assert "only within one modality" in result.stderr
    dice = pl.read_csv(io.StringIO(command(*call, "--format", "csv").stdout)).filter(metric="dice")
    assert set(dice.filter(modality="CTce", target="R Lung", winner=True)["algorithm"]) == {"Jimenez", "He", "Cid"}
    ct = dice.filter(modality="CT")
    failed = set(ct["target"]) - set(ct.filter("successful")["target"])
    assert failed == {"Pancreas", "Gallbladder", "Thyroid", "L Adrenal G", "R Adrenal G"}


@pytest.fixture(scope="module")
def touchstone(data):
    """The files, and each algorithm's table with a row for every case."""
    files = sorted(data.glob("touchstone/*/dsc.csv"))
    tables = {file.parent.name: pl.read_csv(file) for file in files}
    cases = tables["nnU-Net_U-Net"].select("name")
    return files, {name: cases.join(table, "name", "left", maintain_order="left") for name, table in tables.items()}


def test_touchstone_ranks_as_it_stands_and_reports_what_one_algorithm_lacks(touchstone):
    files, tables = touchstone
    ranking = fairmark.rank(files)
    assert "nnU-Net_STU-Net_L lacks 411 values that others have, in 87 cases" in said(ranking)
    due = tables["nnU-Net_U-Net"]["liver"].count()
    assert column(ranking, "value", "liver") == pytest.approx(
        {name: t["liver"].sum() / due for name, t in tables.items()}
    )
    assert "The winner depends on the scheme for 5 of 9 targets" in ranking.text()


@pytest.mark.slow
@pytest.mark.parametrize("test", ["randomisation", "wilcoxon", "t"])
def test_touchstones_tests_are_scipys(touchstone, test):
    files, tables = touchstone
    found = fairmark.rank(files, test=test, partial=True).comparisons().filter(target="gall_bladder")
    ours = {frozenset(names): p for *names, p in found["algorithm", "rival", "p"].rows()}
    for names in combinations(tables, 2):
        a, b = pl.DataFrame({name: tables[name]["gall_bladder"] for name in names}).drop_nulls().to_numpy().T
        if test == "randomisation":
            theirs = stats.permutation_test((a - b,), np.mean, permutation_type="samples", n_resamples=5000, rng=0)
            assert ours[frozenset(names)] == pytest.approx(theirs.pvalue, abs=0.04)
        else:
            theirs = (stats.wilcoxon if test == "wilcoxon" else stats.ttest_rel)(a, b)
            assert ours[frozenset(names)] == pytest.approx(theirs.pvalue, rel=1e-9)
