"""The page of the flags and codes of `fairmark evaluate-segmentation`."""

from docs.tools.markdown import code, module_text, prose, table
from fairmark.compat.evaluate_segmentation.call import FLAG_HELP
from fairmark.compat.evaluate_segmentation.codes import CODES, GROUPS

SOURCE = "the flags, codes and docstrings in compat/evaluate_segmentation"


def parts() -> list[str]:
    codes = (
        (f"`{symbol}`", entry.name.partition(" (new")[0], entry.metric and f"`{entry.metric}`")
        for symbol, entry in CODES.items()
    )
    return [
        "# EvaluateSegmentation's flags and codes",
        "This is the reference for `fairmark evaluate-segmentation`. "
        "The [guide](../guides/evaluate-segmentation.md) has examples, and lists the values that differ from the "
        "original.",
        "## Flags",
        table(("Flag", "Meaning"), ((code(usage.split(", ")), prose(text)) for usage, text in FLAG_HELP.items())),
        module_text("compat.evaluate_segmentation.call"),
        "## Codes",
        table(("Code", "Name in the output", "Metric in `fairmark score segmentation`"), codes),
        f"`-use fast` gives all codes except {code(name for name in CODES if name not in GROUPS['fast'])}. "
        f"`-use visceral` gives {code(GROUPS['visceral'])}.",
        "## Volumes",
        module_text("compat.evaluate_segmentation.volumes"),
        "## Points",
        module_text("compat.evaluate_segmentation.points"),
    ]
