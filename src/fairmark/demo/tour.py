"""The demo's tasks. Each makes its data, runs any baseline and scores them, and gives the commands that do the same."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fairmark
from fairmark.core.errors import flag, quoted
from fairmark.core.scores import Scores
from fairmark.demo.folder import writing_to
from fairmark.demo.livers import make_livers
from fairmark.demo.organs import make_organs
from fairmark.demo.reports import make_reports
from fairmark.parallel.executor import Progress
from fairmark.tasks import built_in_catalogues, task_class

_VOXELS = 30_000  # far fewer than usual, for speed
_RUNS = "jimenez,choi,zhang,spanier,random"


@dataclass(frozen=True)
class DemoTask:
    task: str
    story: str
    prepare: Callable[[Path, Progress | None], None]
    files: Mapping[str, str]  # the truth, and the options that name a file, within the task's folder
    commands: Sequence[str]  # in which @ is the task's folder, and | may break the line

    def score(self, home: Path, *, saves: bool = True) -> Scores:
        files: dict[str, Any] = {option: home / name for option, name in self.files.items()}
        submissions = sorted((home / "submissions").iterdir())
        return fairmark.score(self.task, submissions=submissions, out=home / "result" if saves else None, **files)

    def commands_in(self, home: Path) -> list[str]:
        gap = "" if sys.platform == "win32" else "\\\n      "  # its two shells continue a line in different ways
        return [command.replace("| ", gap).replace("@", quoted(home)) for command in self.commands]


def _segmentation(home: Path, progress: Progress | None) -> None:
    make_organs(home)
    scans, atlases, out = home / "images", home / "atlases", home / "submissions/multi-atlas"
    fairmark.segment(
        scans, images=atlases / "images", labels=atlases / "labels", voxels=_VOXELS, out=out, progress=progress
    )


def _detection(home: Path, progress: Progress | None) -> None:
    make_livers(home)
    fairmark.detect(home / "images", masks=home / "masks", out=home / "submissions/blobs.csv", progress=progress)


def _retrieval(home: Path, progress: Progress | None) -> None:
    make_reports(home)
    fairmark.build_index(home / "cases", ontology=home / "ontology.csv", out=home / "index", progress=progress)
    fairmark.search(home / "index", home / "topics", methods=_RUNS, out=home / "submissions")


def _of_own_data(name: str) -> DemoTask | None:
    """For a task that makes up its own data."""
    task, files = task_class(name)(), dict[str, str]()
    if not task.wording.demo:
        return None
    commands: list[str] = []

    def prepare(home: Path, _: Progress | None) -> None:
        with writing_to(home):
            files.update(task.write_demo(home))
        options = "".join(f" {flag(option)} @/{file}" for option, file in files.items() if option != "truth")
        commands[:] = [f"score {name} @/{files['truth']} @/submissions/*{options}"]

    return DemoTask(name, task.wording.demo, prepare, files, commands)


_WITH_BASELINES = (
    DemoTask(
        "segmentation",
        "four algorithms and the multi-atlas baseline segment six organs.",
        _segmentation,
        {"truth": "truth", "labels": "labels.toml", "cases": "cases.csv", "images": "images"},
        (
            "baseline segmentation @/images | --images @/atlases/images --labels @/atlases/labels | "
            f"--voxels {_VOXELS} --out @/submissions/multi-atlas",
            "score segmentation @/truth @/submissions/* | --labels @/labels.toml --cases @/cases.csv --by modality",
            "rank @/result --by modality --tie 0.01 --cutoff 0.6",
        ),
    ),
    DemoTask(
        "detection",
        "two algorithms and the blob detector look for lesions in the liver.",
        _detection,
        {"truth": "truth.csv"},
        (
            "baseline detection @/images | --masks @/masks --out @/submissions/blobs.csv",
            "score detection @/truth.csv @/submissions/*",
        ),
    ),
    DemoTask(
        "retrieval",
        "the methods of VISCERAL's four teams find similar cases, by report and by image.",
        _retrieval,
        {"truth": "qrels.txt"},
        (
            "baseline retrieval index @/cases | --ontology @/ontology.csv --out @/index",
            f"baseline retrieval search @/index @/topics | --method {_RUNS} --out @/submissions",
            "score retrieval @/qrels.txt @/submissions/*",
        ),
    ),
)
WITH_OWN_DATA = tuple(filter(None, (_of_own_data(catalogue.task) for catalogue in built_in_catalogues())))
TOUR = (*_WITH_BASELINES, *WITH_OWN_DATA)
