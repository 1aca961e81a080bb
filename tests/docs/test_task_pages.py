"""The pages on classification, boxes, landmarks and detection agree with the code."""

import re

import pytest

from fairmark.tasks.boxes.task import BoxDetection
from fairmark.tasks.classification.metrics import CATALOGUE
from fairmark.tasks.detection.rules import RULES
from fairmark.tasks.protocols import load_protocol
from tests.docs.pages import page


@pytest.mark.parametrize(("column", "like"), [(2, "coco"), (3, "voc2007"), (4, "voc2012")])
def test_the_table_of_box_rules_is_that_of_the_protocols(column, like):
    rows = [row.replace("`", "").split(" | ") for row in re.findall(r"(?m)^\| (.*) \|$", page("docs/guides/boxes.md"))]
    shown = {row[0]: row[column] for row in rows if len(row) == 5}
    task = BoxDetection(like=like)
    points = task.catalogue.read("map", load_protocol(like).parameters).settings["points"]
    assert shown == {
        "Rule": like,
        "--matching": task.matching,
        "--corners": task.corners,
        "--max-boxes": str(task.max_boxes),
        "--empty-boxes": task.empty_boxes or "refuse",
        "Levels of recall, as in map(points=11)": points,
    }


def test_the_guide_names_every_metric_of_classification():
    table = page("docs/guides/classification.md").partition("| Computed from |")[2].partition("\n\n")[0]
    named = {metric.definition.name for metric in CATALOGUE.read_all(re.findall(r"`(.+?)`", table))}
    assert named == {definition.name for definition in CATALOGUE}


def test_every_set_of_detection_rules_is_explained():
    text = page("docs/guides/detection.md") + page("docs/reference/task-files.md")
    assert [name for name in RULES if f"{name}`" not in text] == []
