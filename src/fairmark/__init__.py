"""fairmark tells whether one image-analysis algorithm is really better than another."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "Annotations",
    "BaselineOutput",
    "Experiment",
    "Features",
    "InputError",
    "InputWarning",
    "Pool",
    "Problem",
    "Ranking",
    "Sample",
    "Scores",
    "annotate",
    "build_index",
    "check_annotation",
    "check_detection",
    "check_retrieval",
    "check_segmentation",
    "describe",
    "detect",
    "fuse",
    "fuse_labels",
    "pool",
    "rank",
    "run_experiment",
    "sample",
    "score_annotation",
    "score_detection",
    "score_retrieval",
    "score_segmentation",
    "search",
    "segment",
    "write_report",
]

if TYPE_CHECKING:
    from fairmark.api.baselines.annotation import Annotations, annotate
    from fairmark.api.baselines.consensus import fuse_labels
    from fairmark.api.baselines.detection import detect
    from fairmark.api.baselines.index import build_index
    from fairmark.api.baselines.output import BaselineOutput
    from fairmark.api.baselines.search import search
    from fairmark.api.baselines.segmentation import segment
    from fairmark.api.describing import describe
    from fairmark.api.merging import fuse, pool
    from fairmark.api.outcome import Ranking
    from fairmark.api.ranking import rank, write_report
    from fairmark.api.sampling import Sample, sample
    from fairmark.api.scoring.annotation import check_annotation, score_annotation
    from fairmark.api.scoring.detection import check_detection, score_detection
    from fairmark.api.scoring.retrieval import check_retrieval, score_retrieval
    from fairmark.api.scoring.segmentation import check_segmentation, score_segmentation
    from fairmark.core.errors import InputError, InputWarning, Problem
    from fairmark.core.scores import Scores
    from fairmark.descriptors.features import Features
    from fairmark.experiments.running import Experiment, run_experiment
    from fairmark.pooling.pool import Pool

# Loaded on first use, so that `fairmark --help` does not wait for NumPy.
_HOMES = {
    "Annotations": "api.baselines.annotation",
    "BaselineOutput": "api.baselines.output",
    "Experiment": "experiments.running",
    "Features": "descriptors.features",
    "InputError": "core.errors",
    "InputWarning": "core.errors",
    "Pool": "pooling.pool",
    "Problem": "core.errors",
    "Ranking": "api.outcome",
    "Sample": "api.sampling",
    "Scores": "core.scores",
    "annotate": "api.baselines.annotation",
    "build_index": "api.baselines.index",
    "check_annotation": "api.scoring.annotation",
    "check_detection": "api.scoring.detection",
    "check_retrieval": "api.scoring.retrieval",
    "check_segmentation": "api.scoring.segmentation",
    "describe": "api.describing",
    "detect": "api.baselines.detection",
    "fuse": "api.merging",
    "fuse_labels": "api.baselines.consensus",
    "pool": "api.merging",
    "rank": "api.ranking",
    "run_experiment": "experiments.running",
    "sample": "api.sampling",
    "score_annotation": "api.scoring.annotation",
    "score_detection": "api.scoring.detection",
    "score_retrieval": "api.scoring.retrieval",
    "score_segmentation": "api.scoring.segmentation",
    "search": "api.baselines.search",
    "segment": "api.baselines.segmentation",
    "write_report": "api.ranking",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairmark' has no attribute {name!r}")
    return getattr(import_module(f"fairmark.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
