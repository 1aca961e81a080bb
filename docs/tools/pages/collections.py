"""The page of collections, submissions of words, and samples."""

from docs.tools.markdown import code, docstring, module_text, table
from docs.tools.pages._study import rules
from fairmark.study.sampling.settings import PRESETS
from fairmark.study.sampling.tables import FILES
from fairmark.tasks.annotation.collections.collection import SPLITS
from fairmark.tasks.annotation.collections.headings import CONTENTS, HEADINGS

SOURCE = "the readers of collections, and the code that draws a sample"
_READERS = "tasks.annotation.collections"


def parts() -> list[str]:
    return ["# Collections and samples", *rules(_READERS), *_formats(), *_tables(), *_names(), *_samples()]


def _formats() -> list[str]:
    titles = {
        "classes": "A folder for each class",
        "objects": "COCO and JSON",
        "voc": "Pascal VOC",
        "trecvid": "TRECVID",
    }
    sections = ([f"### {title}", *rules(f"{_READERS}.{name}")] for name, title in titles.items())
    return ["## Formats", *(part for section in sections for part in section)]


def _tables() -> list[str]:
    return [
        "## Tables",
        module_text(f"{_READERS}.table"),
        "[Files](../explanations/files.md) describes encodings and delimiters, and [Limits](limits.md) the sizes.",
        "### Headings",
        "Letter case, spaces and punctuation are ignored in a heading, so `Image_Path` is `imagepath`.",
        table(("Content", "Headings, the preferred one first"), [(CONTENTS[k], code(v)) for k, v in HEADINGS.items()]),
        *rules(f"{_READERS}.layout"),
        "### Lists of words",
        *rules(f"{_READERS}.lists"),
        "### Yes and no",
        *rules(f"{_READERS}.wide"),
        "### Ambiguous cells and columns",
        *rules("tasks.annotation.ambiguous_truth"),
    ]


def _names() -> list[str]:
    return [
        "## Spellings and the vocabulary",
        *rules(f"{_READERS}.spelling", f"{_READERS}.vocabulary"),
        "## Names of images",
        *rules(f"{_READERS}.matching"),
        "## Splits and metadata",
        *rules(f"{_READERS}.collection"),
        f"`--split` reads the first of these columns that the truth has: {code(SPLITS)}.",
    ]


def _samples() -> list[str]:
    presets = [(f"`{name}`", *map(str, values)) for name, values in PRESETS.items()]
    return [
        "## Samples",
        *rules("study.sampling.design"),
        "The presets are the paper's settings. [The guide](../guides/annotation-study.md#compare-with-the-paper) "
        "compares their counts with the paper's.",
        table(("`--preset`", "`--min-images`", "`--from`", "`--words`"), presets),
        "### Folds",
        *rules("study.sampling.folds"),
        "### Duplicates",
        *rules("study.sampling.duplicates"),
        "### A sample's files",
        *rules("io.samples"),
        table(("File", "Content"), [(f"`{name}.csv`", " ".join(docstring(make))) for name, make in FILES.items()]),
    ]
