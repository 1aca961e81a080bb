"""Whether a user's own model or descriptor takes the settings that the experiment gives it."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from fairmark.baselines.annotation.catalogue import check_names
from fairmark.core.errors import InputError


def check_call(label: str, function: Any, settings: Mapping[str, Any], *, pixels: int = 0) -> None:
    """Refuse settings that it does not take, and the lack of those that it needs. `pixels` arguments come first."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # one that is written in C may not say
        return
    if all(own.kind is not own.VAR_KEYWORD for own in signature.parameters.values()):
        check_names(label, function, settings)
    try:
        signature.bind(*[None] * pixels, **settings)
    except TypeError as error:
        raise InputError(f"{label} cannot be called ({error}).", "Check its arguments, and the settings.") from None
