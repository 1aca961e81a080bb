"""The page of segmentation's input files."""

from docs.tools.markdown import module_text, table
from fairmark.tasks.segmentation.labels import SETTINGS

SOURCE = "the docstrings of the readers in tasks/segmentation and io/volumes"


def _task(*modules: str) -> str:
    return module_text(*(f"tasks.segmentation.{name}" for name in modules))


def parts() -> list[str]:
    return [
        "# Label maps",
        "This page describes the files that [segmentation](../guides/segmentation.md) reads. "
        "[Limits](limits.md) gives their largest sizes.",
        "## Layouts",
        _task("layout"),
        "## Matching cases",
        _task("affixes", "file_names"),
        "## Formats",
        module_text("io.volumes"),
        "## The labels file",
        _task("labels"),
        "In TOML, a structure can have these settings:",
        table(("Setting", "Meaning"), ((f"`{key}`", text) for key, text in SETTINGS.items())),
        "## Values",
        _task("values", "value_checks"),
        "### Thresholds",
        _task("shades"),
        "## Named labels",
        _task("legend"),
        "### 3D Slicer",
        module_text("io.volumes.slicer"),
        "## Geometry",
        _task("alignment", "mixups"),
        "## Units, bad files and memory",
        _task("case"),
        "## DICOM SEG",
        module_text("io.volumes.dicom_seg"),
        "### Segments",
        _task("segment_notes"),
        "### Extent",
        _task("lattice"),
        "### Slices",
        module_text("io.volumes.stacking"),
        "## DICOM RTSTRUCT",
        module_text("io.volumes.rtstruct"),
        "### Cases and scans",
        _task("rtstruct_layout", "references"),
        "### From contours to voxels",
        module_text("io.volumes.contours"),
        "[Benchmarks](benchmarks.md) compares these masks with those of other tools.",
    ]
