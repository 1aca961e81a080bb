"""Constants that are described by a `#:` comment on the line above."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from typing import Any, NamedTuple


class Described(NamedTuple):
    group: str  # the last plain comment that stood directly above a description
    name: str
    description: str


def described(owner: Any) -> Iterator[Described]:
    group = ""
    for title, description, name in re.findall(r"(?m)^(?: *# (.+)\n)? *#: (.+)\n *(\w+) =", inspect.getsource(owner)):
        yield Described(group := title or group, name, description)
