"""The page of an experiment's file and results."""

from docs.tools.markdown import meanings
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
        meanings("Key at the top of the file", file.FILE_KEYS),
        "### Collections",
        *rules(f"{_PACKAGE}.partition"),
        meanings("Key of `[collections.NAME]`", file.COLLECTION_KEYS),
        meanings("Key of `sample`", file.SAMPLE_KEYS),
        "### Descriptors",
        "[Image descriptors](descriptors.md) lists the built-in ones.",
        meanings("Key of `[descriptors.NAME]`", file.DESCRIPTOR_KEYS),
        "### Models",
        "[Annotation models](models.md) lists the built-in ones and their settings.",
        meanings("Key of `[models.NAME]`", file.MODEL_KEYS),
        "## Custom models and descriptors",
        *rules("baselines.annotation.adapter", "baselines.descriptors.recipes:CustomRecipe"),
        "## Precomputed features",
        *rules(f"{_PACKAGE}.imported_features"),
        "## The results",
        *rules(f"{_PACKAGE}.folder"),
        meanings("File", OUTPUTS),
        *rules(f"{_PACKAGE}.overview:order_of_models", f"{_PACKAGE}.tables:popularity", f"{_PACKAGE}.tables:leakage"),
        "## Stopping and resuming",
        *rules(f"{_PACKAGE}.schedule"),
    ]
