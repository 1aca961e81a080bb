"""fairmark tells whether one image-analysis algorithm is really better than another."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"
__all__ = [
    "Accumulator",
    "Annotations",
    "BaselineOutput",
    "Catalogue",
    "Claim",
    "Experiment",
    "Features",
    "InputError",
    "InputWarning",
    "PerCaseTask",
    "Pool",
    "Problem",
    "Ranking",
    "Sample",
    "Scores",
    "Viewer",
    "annotate",
    "build_index",
    "check",
    "check_annotation",
    "check_boxes",
    "check_classification",
    "check_detection",
    "check_landmarks",
    "check_retrieval",
    "check_segmentation",
    "compare_raters",
    "custom_metric",
    "describe",
    "detect",
    "fuse",
    "fuse_labels",
    "join",
    "option",
    "pool",
    "power",
    "rank",
    "read_column",
    "run_experiment",
    "sample",
    "score",
    "score_annotation",
    "score_boxes",
    "score_classification",
    "score_detection",
    "score_landmarks",
    "score_retrieval",
    "score_segmentation",
    "search",
    "segment",
    "to_pandas",
    "view",
    "write_report",
]

if TYPE_CHECKING:
    from fairmark.api.accumulator import Accumulator
    from fairmark.api.baselines.annotation import Annotations, annotate
    from fairmark.api.baselines.consensus import fuse_labels
    from fairmark.api.baselines.detection import detect
    from fairmark.api.baselines.index import build_index
    from fairmark.api.baselines.output import BaselineOutput
    from fairmark.api.baselines.search import search
    from fairmark.api.baselines.segmentation import segment
    from fairmark.api.claim import Claim
    from fairmark.api.describing import describe
    from fairmark.api.frames import to_pandas
    from fairmark.api.joining import join
    from fairmark.api.merging import fuse, pool
    from fairmark.api.outcome import Ranking
    from fairmark.api.power import power
    from fairmark.api.ranking import rank, write_report
    from fairmark.api.raters import compare_raters
    from fairmark.api.scoring import check, score
    from fairmark.baselines.descriptors.features import Features
    from fairmark.core.catalogue import Catalogue
    from fairmark.core.errors import InputError, InputWarning, Problem
    from fairmark.core.scores import Scores
    from fairmark.io.listings import read_column
    from fairmark.pooling.pool import Pool
    from fairmark.study.experiments.running import Experiment, run_experiment
    from fairmark.study.sampling.sample import Sample, sample
    from fairmark.tasks.annotation.api import check_annotation, score_annotation
    from fairmark.tasks.boxes.api import check_boxes, score_boxes
    from fairmark.tasks.classification.api import check_classification, score_classification
    from fairmark.tasks.custom_metrics import custom_metric
    from fairmark.tasks.detection.api import check_detection, score_detection
    from fairmark.tasks.landmarks.api import check_landmarks, score_landmarks
    from fairmark.tasks.options import option
    from fairmark.tasks.per_case import PerCaseTask
    from fairmark.tasks.retrieval.api import check_retrieval, score_retrieval
    from fairmark.tasks.segmentation.api import check_segmentation, score_segmentation
    from fairmark.viewer.server import Viewer, view

# Loaded on first use, so that `fairmark --help` does not wait for NumPy.
_HOMES = {
    "api.accumulator": ("Accumulator",),
    "api.baselines.annotation": ("Annotations", "annotate"),
    "api.baselines.consensus": ("fuse_labels",),
    "api.baselines.detection": ("detect",),
    "api.baselines.index": ("build_index",),
    "api.baselines.output": ("BaselineOutput",),
    "api.baselines.search": ("search",),
    "api.baselines.segmentation": ("segment",),
    "api.describing": ("describe",),
    "api.frames": ("to_pandas",),
    "api.joining": ("join",),
    "api.merging": ("fuse", "pool"),
    "api.outcome": ("Ranking",),
    "api.claim": ("Claim",),
    "api.power": ("power",),
    "api.raters": ("compare_raters",),
    "api.ranking": ("rank", "write_report"),
    "api.scoring": ("score", "check"),
    "baselines.descriptors.features": ("Features",),
    "core.catalogue": ("Catalogue",),
    "core.errors": ("InputError", "InputWarning", "Problem"),
    "core.scores": ("Scores",),
    "io.listings": ("read_column",),
    "pooling.pool": ("Pool",),
    "study.experiments.running": ("Experiment", "run_experiment"),
    "study.sampling.sample": ("Sample", "sample"),
    "tasks.annotation.api": ("check_annotation", "score_annotation"),
    "tasks.classification.api": ("check_classification", "score_classification"),
    "tasks.boxes.api": ("check_boxes", "score_boxes"),
    "tasks.custom_metrics": ("custom_metric",),
    "tasks.detection.api": ("check_detection", "score_detection"),
    "tasks.landmarks.api": ("check_landmarks", "score_landmarks"),
    "tasks.options": ("option",),
    "tasks.per_case": ("PerCaseTask",),
    "tasks.retrieval.api": ("check_retrieval", "score_retrieval"),
    "tasks.segmentation.api": ("check_segmentation", "score_segmentation"),
    "viewer.server": ("Viewer", "view"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fairmark.{home}"), name)
    raise AttributeError(f"module 'fairmark' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
