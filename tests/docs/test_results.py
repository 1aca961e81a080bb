"""The files, keys and columns that a result really has are the ones that its page describes."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import fairmark
from docs.tools.comments import described
from docs.tools.generate import generated
from fairmark.core import columns
from fairmark.core.status import Status
from fairmark.io.layout import RESULT_FILES, RUN_KEYS
from fairmark.tasks import task_names
from fairmark.tasks.annotation.evidence_columns import WORDS
from fairmark.tasks.detection.evidence_columns import LESIONS, MARKS, OF_MAPS
from fairmark.tasks.retrieval.evidence_columns import TOPICS
from tests.support import write
from tests.tasks.test_every_task import submission, truth_of

EVIDENCE = {
    "detection": {"lesions": LESIONS, "marks": MARKS},
    "retrieval": {"topics": TOPICS},
    "annotation": {"words": WORDS},
}


def names(descriptions):
    return [name for group in descriptions for name in group.split()]


def header(path):
    return Path(path).read_text(encoding="utf-8").partition("\n")[0].split(",")


def test_the_main_tables_have_the_described_columns():
    rows = (f"{team},{case},{'fm'[case % 2]},0.{team}{case % 7}" for team in (6, 8) for case in range(24))
    table = write("scores.csv", "\n".join(["algorithm,case,sex,dice", *rows]))
    fairmark.rank(table, against="6", margin=0.1, subgroups=True, resamples=100, out="result")
    for file, declared in {
        "scores": columns.SCORES,
        "summary": columns.SUMMARY,
        "ranking": columns.RANKING,
        "comparisons": (*columns.COMPARISONS, *columns.MARGINS),
        "subgroups": columns.SUBGROUPS,
    }.items():
        written = [name for name in header(f"result/{file}.csv") if name != "sex"]
        assert written == names(column.names for column in declared), file


@pytest.mark.parametrize("task", task_names())
def test_a_tasks_files_keys_and_evidence_are_described(task):
    fairmark.score(task, truth_of(task), [submission(task, f"s{seed}", seed) for seed in range(2)], out="result")
    assert {path.name + "/" * path.is_dir() for path in Path("result").iterdir()} <= set(names(RESULT_FILES))
    assert set(json.loads(Path("result/run.json").read_bytes())) <= set(names(RUN_KEYS))
    written = {path.stem: set(header(path)) for path in Path("result").glob("evidence/*.csv")}
    if task in EVIDENCE:
        assert written == {name: set(names(own)) for name, own in EVIDENCE[task].items()}
    else:  # a family such as `outcome@0.5` or `given_x` is described by one example
        text = generated("task-files") + generated("results").partition("## Evidence")[2].partition("###")[0]
        patterns = {re.sub(r"(?<=[@_])([\d.]+|[xyz])$", "[0-9.x]+", name) for own in written.values() for name in own}
        assert [pattern for pattern in sorted(patterns) if not re.search(f"`{pattern}`", text)] == []


def test_detection_maps_add_the_described_columns():
    truth = np.zeros((4, 8, 8), np.uint8)
    truth[1:3, 2:6, 2:6] = 1
    evidence = fairmark.score_detection({"a": truth}, {"a": truth * np.float32(0.5)}, rules="picai").evidence
    assert {name for table in evidence.values() for name in table.columns} == set(names(LESIONS | MARKS | OF_MAPS))


def test_every_status_is_described_in_the_order_in_which_they_apply():
    assert [own.name for own in described(Status)] == [status.name for status in sorted(Status)]
