"""The page of the rules by which annotation is scored."""

from docs.tools.pages._study import rules

SOURCE = "the docstrings of the annotation task"
_SECTIONS = {
    "## Which metric decides": ["deciding"],
    "## From scores to words": ["cut"],
    "### Small vocabularies": ["answers:_where_all_words_fit"],
    "### One column for two classes": ["collections.binary"],
    "## Which words count": ["truth"],
    "## Which images count": ["entry"],
    "## The printed tables": ["tables", "guess"],
}


def parts() -> list[str]:
    parts = [
        "# How annotation is scored",
        "The exact rules of `fairmark score annotation`. [The guide](../guides/annotation.md) has examples, and "
        "[Metrics](metrics.md) defines each metric.",
    ]
    for heading, names in _SECTIONS.items():
        parts += [heading, *rules(*(f"tasks.annotation.{name}" for name in names))]
    return parts
