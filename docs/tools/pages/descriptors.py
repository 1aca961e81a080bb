"""The page of image descriptors."""

from docs.tools.markdown import table
from docs.tools.pages._study import rules
from fairmark.baselines.descriptors.blocks import STEPS
from fairmark.baselines.descriptors.recipes import DESCRIPTORS, MPEG7

SOURCE = "the descriptors' docstrings"
_PACKAGE = "baselines.descriptors"
_DECLARED_IN = MPEG7 | {"sift": "sift:at_keypoints", "dense-sift": "sift:dense"}


def parts() -> list[str]:
    texts = {name: rules(f"{_PACKAGE}.{_DECLARED_IN.get(name, name)}") for name in DESCRIPTORS}
    return [
        "# Image descriptors",
        "The features that `fairmark describe` computes, and that the [annotation models](models.md) use. "
        "[Benchmarks](benchmarks.md) compares them with MPEG-7's reference software.",
        table(("Name", "What it gives"), [(f"`{name}`", text[0]) for name, text in texts.items()]),
        "## The descriptors",
        *(part for name, text in texts.items() if text[1:] for part in (f"### `{name}`", *text)),
        "## Resizing and blocks",
        *rules(f"{_PACKAGE}.pixels:fitted", f"{_PACKAGE}.blocks"),
        table(("Side of a block, in pixels", "Step"), [(str(side), str(step)) for side, step in STEPS.items()]),
        "## Reading images",
        *rules("io.images", "io.images.photos:find_photos"),
        "[Limits](limits.md) gives the largest image, which is smaller with `--native-size`.",
        "## Saved features",
        *rules("io.features", f"{_PACKAGE}.features:write_json"),
        "In Python, [`fairmark.Features.load`](api.md) reads saved features.",
        "## The cache",
        *rules(f"{_PACKAGE}.cache"),
    ]
