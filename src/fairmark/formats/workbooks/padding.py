"""The number formats that make an id of a whole number: `000`, `"case_"000`, `\\P000`, `00000\\-0000`."""

from __future__ import annotations

import re

Padding = tuple[str, ...]  # the text before, between and after the digits

_TOKEN = re.compile(r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|(?P<unseen>[_*].|\[[A-Za-z]+\d*\]|\[\$-\w+\])|(?P<bare>.)')


def padding_of(code: str) -> Padding | None:
    """None for the format of an amount, such as `0.00` or `0" mm"`."""
    texts = [""]
    for token in _TOKEN.finditer(code):
        if token["bare"] == ";":  # the rest is for negative numbers, zero and text
            break
        if token["bare"] == "0":
            texts.append("")
        elif token["bare"] and not re.fullmatch(r"[-() ACFIJKLOPQRTUVWXZ]", token["bare"]):
            return None
        else:
            texts[-1] += token["quoted"] or token["escaped"] or token["bare"] or ""
    before, after = texts[0].lstrip(), texts[-1].rstrip()
    is_id = len(texts) > 2 or (len(texts) == 2 and re.fullmatch(r"[^\W\d]+-?", before))
    is_amount = re.search(r"[$€£¥]", before) or not re.match(r"$|[-_.A-Z)]", after)
    return (before, *texts[1:-1], after) if is_id and not is_amount else None


def padded(digits: str, padding: Padding) -> str:
    """As in Excel, the first place takes the digits that are too many."""
    digits = digits.zfill(len(padding) - 1)
    first = len(digits) - len(padding) + 2
    return padding[0] + "".join(map(str.__add__, [digits[:first], *digits[first:]], padding[1:]))
