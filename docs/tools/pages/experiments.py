"""The page of an experiment's file and results."""

from collections.abc import Mapping

from docs.tools.markdown import prose, table
from docs.tools.pages._study import rules
from fairmark.study.experiments import file
from fairmark.study.experiments.folder import OUTPUTS

SOURCE = "the keys of an experiment's file, and the code that runs it"
_PACKAGE = "study.experiments"


def parts() -> list[str]:
    return [
        "# Experiments",
        "The file and the results of `fairmark experiment`. [The guide](../guides/annotation-study.md) has examples.",
        "## The file",
        *rules(f"{_PACKAGE}.file"),
        _table("Key at the top of the file", file.FILE_KEYS),
        "### Collections",
        *rules(f"{_PACKAGE}.partition"),
        _table("Key of `[collections.NAME]`", file.COLLECTION_KEYS),
        _table("Key of `sample`", file.SAMPLE_KEYS),
        "### Descriptors",
        "[Image descriptors](descriptors.md) lists the built-in ones.",
        _table("Key of `[descriptors.NAME]`", file.DESCRIPTOR_KEYS),
        "### Models",
        "[Annotation models](models.md) lists the built-in ones and their settings.",
        _table("Key of `[models.NAME]`", file.MODEL_KEYS),
        "## Custom models and descriptors",
        *rules("baselines.annotation.adapter", "baselines.descriptors.recipes:CustomRecipe"),
        "## Precomputed features",
        *rules(f"{_PACKAGE}.imported_features"),
        "## The results",
        *rules(f"{_PACKAGE}.folder"),
        _table("File", OUTPUTS),
        *rules(f"{_PACKAGE}.overview:order_of_models", f"{_PACKAGE}.tables:popularity", f"{_PACKAGE}.tables:leakage"),
        "## Stopping and resuming",
        *rules(f"{_PACKAGE}.schedule"),
    ]


def _table(heading: str, meanings: Mapping[str, str]) -> str:
    return table((heading, "Meaning"), [(f"`{name}`", prose(meaning)) for name, meaning in meanings.items()])
