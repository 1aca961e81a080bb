"""Runs and judgements as JSON."""

from __future__ import annotations

import json
import re
from typing import Any

from fairmark.formats.json_text import json_told, without_repeats
from fairmark.formats.retrieval.layouts import Kind, named_columns


def is_json(start: bytes) -> bool:
    return bool(re.match(rb'\s*(\{\s*["}]|\[\s*[{\]])', start))


def parse_json(text: str, kind: Kind, name: str) -> Any:
    """JSON Lines gives a list of records, or one dict if each line holds topics."""
    decoder, values, place = json.JSONDecoder(object_pairs_hook=without_repeats(name), parse_int=_whole), [], 0
    with json_told(name):
        while start := re.compile(r"\S").search(text, place):
            value, place = decoder.raw_decode(text, start.start())
            values.append(value)
    nested = all(isinstance(value, dict) and not named_columns(value, kind) for value in values)
    if values[1:] and nested and all(isinstance(own, dict | list) for own in values[0].values()):
        return without_repeats(name)([pair for value in values for pair in value.items()])
    return values if values[1:] else values[0]


def _whole(digits: str) -> int | str:
    return int(digits) if len(digits) < 19 else digits  # as an id it is text anyway
