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
    from fairmark.api.annotating import Annotations, annotate
    from fairmark.api.annotation import check_annotation, score_annotation
    from fairmark.api.baselines import BaselineOutput
    from fairmark.api.describing import describe
    from fairmark.api.detecting import detect
    from fairmark.api.detection import check_detection, score_detection
    from fairmark.api.indexing import build_index
    from fairmark.api.merging import fuse, pool
    from fairmark.api.outcome import Ranking
    from fairmark.api.ranking import rank, write_report
    from fairmark.api.retrieval import check_retrieval, score_retrieval
    from fairmark.api.sampling import Sample, sample
    from fairmark.api.searching import search
    from fairmark.api.segmentation import check_segmentation, score_segmentation
    from fairmark.api.segmenting import fuse_labels, segment
    from fairmark.core.errors import InputError, InputWarning, Problem
    from fairmark.core.scores import Scores
    from fairmark.descriptors.features import Features
    from fairmark.experiments.running import Experiment, run_experiment
    from fairmark.pooling.pool import Pool

# Loaded on first use, so that `fairmark --help` does not wait for NumPy.
_HOMES = {
    "Annotations": "api.annotating",
    "BaselineOutput": "api.baselines",
    "Experiment": "experiments.running",
    "Features": "descriptors.features",
    "InputError": "core.errors",
    "InputWarning": "core.errors",
    "Pool": "pooling.pool",
    "Problem": "core.errors",
    "Ranking": "api.outcome",
    "Sample": "api.sampling",
    "Scores": "core.scores",
    "annotate": "api.annotating",
    "build_index": "api.indexing",
    "check_annotation": "api.annotation",
    "check_detection": "api.detection",
    "check_retrieval": "api.retrieval",
    "check_segmentation": "api.segmentation",
    "describe": "api.describing",
    "detect": "api.detecting",
    "fuse": "api.merging",
    "fuse_labels": "api.segmenting",
    "pool": "api.merging",
    "rank": "api.ranking",
    "run_experiment": "experiments.running",
    "sample": "api.sampling",
    "score_annotation": "api.annotation",
    "score_detection": "api.detection",
    "score_retrieval": "api.retrieval",
    "score_segmentation": "api.segmentation",
    "search": "api.searching",
    "segment": "api.segmenting",
    "write_report": "api.ranking",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairmark' has no attribute {name!r}")
    return getattr(import_module(f"fairmark.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
