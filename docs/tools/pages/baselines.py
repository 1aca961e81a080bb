"""The page of the baselines for segmentation, detection and case retrieval."""

from collections.abc import Mapping

from docs.tools.markdown import docstring, table
from docs.tools.pages._study import rules
from fairmark.baselines.retrieval.images import BY_IMAGE
from fairmark.baselines.retrieval.index import BY_TERMS
from fairmark.baselines.retrieval.methods import IMAGE, METHODS, PARTS, TERMS
from fairmark.baselines.retrieval.terms import Aspects

SOURCE = "the baselines' docstrings"
_READING = "baselines.retrieval.reading"


def parts() -> list[str]:
    fusions = [
        (
            f"`{name}`",
            ", ".join(f"`{part}` ({weight})" for part, weight in method.weights.items()),
            "weighted Borda count" if method.by_rank else "weighted sum",
        )
        for name, method in METHODS.items()
        if len(method.weights) > 1
    ]
    return [
        "# Baseline methods",
        "How the medical baselines work, and which files they read and write. [The guide](../guides/baselines.md) has "
        "examples, and the [annotation models](models.md) have their own page.",
        "## Scans",
        *rules("baselines.scans"),
        "A scan is held in memory, so it has lower [limits](limits.md) than a label map.",
        "## Multi-atlas segmentation",
        *rules("baselines.segmentation.atlases"),
        "## Consensus",
        *rules("baselines.segmentation.consensus"),
        "## The folder of label maps",
        *rules("baselines.segmentation"),
        "## Detection",
        *rules("baselines.detection"),
        "## Case retrieval",
        *rules("baselines.retrieval.methods"),
        table(("Method", "Parts and their weights", "Fusion"), fusions),
        "### Search by terms",
        *rules("baselines.retrieval.terms"),
        _methods(TERMS, {**BY_TERMS, "zhang-plsa": Aspects}),
        "### Search by image",
        *rules("baselines.retrieval.images"),
        _methods(IMAGE, BY_IMAGE),
        "### Cases and topics",
        *rules(f"{_READING}.layout", f"{_READING}.findings", f"{_READING}.boxes"),
        "### The ontology",
        *rules(f"{_READING}.ontology_files", f"{_READING}.ontology"),
        "The number of terms, their depth and the findings of one case have [limits](limits.md).",
        "### The index",
        *rules(f"{_READING}.index"),
    ]


def _methods(kind: str, scorers: Mapping[str, object]) -> str:
    names = [name for name, uses in PARTS.items() if uses == kind]
    return table(("Method", "Score"), [(f"`{name}`", " ".join(docstring(scorers[name]))) for name in names])
