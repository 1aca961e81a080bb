"""The tables in the segmentation guides agree with the code and with MedPy."""

import re

import numpy as np
import pytest

from fairmark.tasks.protocols import load_protocol, shipped
from fairmark.tasks.segmentation.metrics import CATALOGUE
from tests.docs.pages import page
from tests.support import CUBE, TWO, measure, score

OFFICIAL = page("docs/guides/official-scores.md")


def test_medpys_names_give_its_values():
    from medpy.metric import binary

    text = page("docs/guides/medpy-and-monai.md")
    names = re.findall(r"(?m)^\| `(\w+)` \| `(\S+)` \|$", text)
    names += [(name, name) for name in re.findall(r"`(\w+)`", re.search(r".* have the same names", text)[0])]
    truth, submission, spacing = CUBE, (TWO > 0).astype(np.uint8), (2.5, 0.8, 0.7)
    assert len(names) == 9
    for theirs, ours in names:
        expected = getattr(binary, theirs)(submission, truth, *[spacing] * ("hd" in ours or "sd" in ours))
        assert measure(truth, submission, ours, spacing) == pytest.approx(expected), theirs


def test_every_segmentation_protocol_is_introduced_and_described():
    text = OFFICIAL + page("docs/explanations/conventions.md")
    files = {name: file for name, file in shipped().items() if load_protocol(name).task == "segmentation"}
    assert [name for name in files if f"`{name}`" not in text] == []
    assert [name for name, file in files.items() if not file.read_text(encoding="utf-8").startswith("# ")] == []


@pytest.mark.parametrize("name", [name for name in shipped() if name.startswith("brats")])
def test_the_table_of_brats_labels_is_the_protocols(name):
    listed = "brats2023-*" if name.startswith("brats2023") else name
    (row,) = (line for line in OFFICIAL.splitlines() if line.startswith("| `brats") and f"`{listed}`" in line)
    *main, others = row.split("|")[2:-1]
    regions = dict(zip(("WT", "TC", "ET"), main, strict=True)) | dict(re.findall(r"`(\w+)` (\d)", others))
    shown = {region: list(map(int, labels.split(","))) for region, labels in regions.items() if labels.strip()}
    assert shown == {key: np.ravel(value).tolist() for key, value in load_protocol(name).options["labels"].items()}


def test_the_guides_labels_for_older_brats_data_give_the_same_scores(tmp_path):
    (tmp_path / "old.toml").write_text("\n".join(re.findall(r"`(\w\w = .+?)`", OFFICIAL)))
    truth = np.where(TWO == 2, 3, TWO)
    sides, options = (truth, np.roll(truth, 1, axis=0)), {"spacing": (1, 1, 1), "like": "brats2023-gli"}
    old = score(*(np.where(side == 3, 4, side) for side in sides), (), labels="old.toml", **options)
    assert old.targets == ("WT", "TC", "ET")
    assert np.array_equal(old.values, score(*sides, (), **options).values)


@pytest.mark.parametrize(("kind", "ending"), [("undefined", "have no value"), ("computed", "are computed as usual")])
def test_the_guide_lists_the_metrics_that_differ_for_an_empty_truth(kind, ending):
    text = page("docs/guides/segmentation.md").replace(
        "the Betti errors", "`betti0_error` `betti1_error` `betti2_error`"
    )
    listed = re.findall(r"`(\w+)`", re.search(rf"\n- ([^-]*) {ending}", text)[1])
    expected = {definition.name for definition in CATALOGUE if definition.without_truth == kind}
    assert {CATALOGUE.read(name).definition.name for name in listed} == expected
