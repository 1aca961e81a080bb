"""Reading users' JSON. A repeated key is refused, since it would hide a value."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fairmark.core.errors import InputError


def without_repeats(source: str) -> Callable[[list[tuple[str, Any]]], dict[str, Any]]:
    """For `object_pairs_hook`."""

    def as_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            places = {key: place for place, (key, _) in enumerate(pairs)}
            twice = next(key for place, (key, _) in enumerate(pairs) if places[key] != place)
            raise InputError(f"{source}: '{twice}' is a key twice in one object.", "Keep one.")
        return found

    return as_dict


@contextmanager
def json_errors(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except json.JSONDecodeError as error:
        cause = f"{source}, line {error.lineno}: it is not valid JSON ({error.msg})."
        raise InputError(cause, "Fix the syntax there.") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{source} cannot be read as JSON ({error}).", "Check that it is the right file.") from None
