"""Reading the values of the task's options, from Python, a flag or a TOML file."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

from fairmark.core.errors import InputError, bad_option
from fairmark.tasks.segmentation.plan import Spacing


def read_decimals(given: Any) -> int:
    if given not in range(16):
        raise bad_option("decimals", given, "Give a whole number from 0 to 15.")
    return int(given)


def read_spacing(given: Any) -> Spacing | Mapping[str, Spacing]:
    if isinstance(given, Mapping):
        return {str(case): read_steps(steps) for case, steps in given.items()}
    return read_steps(given)


def read_steps(given: Any) -> Spacing:
    try:
        steps = tuple(map(float, given))
    except (TypeError, ValueError):
        steps = ()
    if isinstance(given, str) or not steps or not all(0 < step < math.inf for step in steps):
        raise InputError(f"The spacing cannot be {given}.", "Give millimetres above 0, one number per axis.")
    return steps


def spacing_in_flag(text: str) -> list[float]:
    try:
        return [float(part) for part in re.split(r"[,x ]+", text.strip())]
    except ValueError:
        raise bad_option("spacing", text, "Give numbers separated by commas, such as 0.5,0.5.") from None


def labels_in_toml(given: object) -> object:
    """The structures themselves, or the name of a preset. Anything else is a file."""
    return given if isinstance(given, dict) else "visceral" if str(given).casefold() == "visceral" else None
