"""The page of details on lesion-wise and shape metrics."""

from docs.tools.markdown import code, docstring, module_text, table
from fairmark.tasks.segmentation.boundaries import outline_length
from fairmark.tasks.segmentation.lesion_table import COLUMNS

SOURCE = "the docstrings of the metrics' modules in tasks/segmentation"


def parts() -> list[str]:
    return [
        "# Lesion-wise and shape metrics",
        "The [segmentation guide](../guides/segmentation.md) introduces these metrics, [Metrics](metrics.md) lists "
        "their parameters, and [Benchmarks](benchmarks.md) compares them with other tools.",
        "## Pairing lesions",
        module_text("tasks.segmentation.matching"),
        "## Panoptic quality and instance maps",
        module_text("tasks.segmentation.lesions"),
        "## The table of lesions",
        module_text("tasks.segmentation.lesion_table"),
        table(("Columns", "Content"), ((code(names), text) for names, text in COLUMNS.items())),
        "## clDice",
        module_text("tasks.segmentation.skeletons"),
        "## Betti errors",
        module_text("tasks.segmentation.betti"),
        "## Boundary IoU",
        module_text("tasks.segmentation.bands"),
        "## Added path length",
        module_text("tasks.segmentation.boundaries"),
        "### The length of an outline",
        *docstring(outline_length),
    ]
