"""The page on the tables that `fairmark rank` reads."""

from docs.tools.markdown import code, module_text, table
from fairmark.io.scores.headings import ROLES

SOURCE = "the readers' headings and docstrings"
_SECTIONS = {
    "Names and training runs": ["io.scores.foreign"],
    "Which columns are ranked": ["io.scores.headings"],
    "Cells": ["io.scores.cells"],
    "Summary rows": ["io.scores.summary_rows"],
    "Case ids": ["ranking.gathering.case_ids"],
    "Missing results": ["ranking.gathering.missing"],
    "Empty masks": ["ranking.gathering.empty_masks"],
    "nnU-Net": ["io.scores.nnunet"],
    "trec_eval": ["io.scores.trec_eval"],
    "Several inputs": ["ranking.gathering.collections", "ranking.gathering.consistency"],
}


def parts() -> list[str]:
    found = [
        "# Tables of scores",
        module_text("io.scores.inputs"),
        "[Comparing algorithms](../guides/comparing.md) has examples. A table may be saved in "
        "[any of the usual ways](../explanations/files.md).",
        "## Layouts",
        module_text("io.scores.layout"),
        "## Column names",
        "Columns are found by name, in any letter case, with or without `id` or `name` at the end. "
        "A column called `name`, or any kind of `id`, can also hold the cases.",
        table(("Column", "Also called"), [(code([role]), code(names[1:])) for role, names in ROLES.items()]),
    ]
    for heading, modules in _SECTIONS.items():
        found += [f"## {heading}", module_text(*modules)]
    return found
