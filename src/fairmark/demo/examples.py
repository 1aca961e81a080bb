"""The demo's files that the examples of `--help` score. This module imports nothing, so that help stays quick."""

from typing import NamedTuple


class DemoFiles(NamedTuple):
    folder: str  # within the demo's
    truth: str
    options: str = ""  # those that suit the files


DEMO_FILES = {
    "segmentation": DemoFiles("segmentation", "truth", "--labels labels.toml"),
    "detection": DemoFiles("detection", "truth.csv"),
    "retrieval": DemoFiles("retrieval", "qrels.txt"),
    "annotation": DemoFiles("annotation/scenes-results/scenes", "truth.csv", "--top 3"),
    "classification": DemoFiles("classification", "truth.csv"),
    "boxes": DemoFiles("boxes", "truth.json"),
    "landmarks": DemoFiles("landmarks", "truth.csv"),
}
