"""What the heading of a column says that it holds."""

from __future__ import annotations

import re
from collections.abc import Set
from functools import lru_cache

from fairmark.core.names import bare

Known = Set[str]  # the words that are expected, as `spelling` gives them

# Best first. A heading of words counts in the plural too, and then a cell is a list.
HEADINGS = {
    "image": [
        "image",
        "imagepath",
        "path",
        "filepath",
        "filename",
        "file",
        "imagename",
        "imageid",
        "img",
        "keyframe",
        "photo",
        "case",
        "id",
        "name",
    ],
    "prediction": ["prediction", "predicted", "predict", "pred", "output"],
    "word": ["word", "tag", "keyword", "label", "labelname", "annotation"],
    "class": ["concept", "class", "classname", "category", "categoryid"],
    "score": ["score", "confidence", "probability", "prob", "proba", "logit", "conf"],
}
CONTENTS = {
    "image": "The image's name.",
    "prediction": "A submission's words. These headings are preferred to the next two kinds.",
    "word": "The words.",
    "class": "The words, if no column has one of the headings above.",
    "score": "The score of the row's word.",
}
UNJUDGED_COLUMN = "unjudged"
_BOOKKEEPING = re.compile(
    r"(k|cv)?(split|subset|partition|fold)(id|idx|index|no|num|number)?|is(train|val|valid|test)|index|unnamed\d*"
)
_DESCRIPTIONS = re.compile(r"(patient)?age|(subject|patient|study|series|dicom)id")
_TRUTHS = re.compile(r"y?(true|actual|gt|gold|(ground)?truth)(label|class|word|tag|category)?(e?s)?|labels?true")


def is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and any(singular(cell) in names for cell in cells for names in HEADINGS.values())


def role(heading: str) -> str | None:
    """By the whole heading, or else by a part, as in y_pred, pred_score and Finding Labels."""
    if whole := _role(singular(heading)):
        return whole
    roles = [_role(singular(part)) for part in _parts(heading)] or [None]
    if "score" in roles or "prediction" in roles:
        return "score" if "score" in roles else "prediction"
    return "part" if roles[-1] in ("word", "class") else None


def is_list(heading: str) -> bool:
    return any(singular(part) != bare(part) for part in [heading, *_parts(heading)[-1:]])


def may_be_a_word(heading: str) -> bool:
    return bool(heading) and not _BOOKKEEPING.fullmatch(bare(heading))


def describes_images(heading: str) -> bool:
    return bool(_DESCRIPTIONS.fullmatch(bare(heading)))


def names_the_truth(heading: str) -> bool:
    return bool(_TRUTHS.fullmatch(bare(heading)))


def names_files(heading: str) -> bool:
    return singular(heading) in HEADINGS["image"][:7] or bare(heading) in ("folder", "dir", "directory")


@lru_cache(maxsize=4096)
def singular(heading: str) -> str:
    name = bare(heading)
    forms = [name, name.removesuffix("s"), name.removesuffix("es"), re.sub("ies$", "y", name)]
    return next((form for form in forms if _role(form)), name)


def _role(name: str) -> str | None:
    return next((role for role, names in HEADINGS.items() if name in names), None)


def _parts(heading: str) -> list[str]:
    return re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", heading)
