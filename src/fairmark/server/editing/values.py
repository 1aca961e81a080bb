"""A setting's value as the text of a form's field, and back."""

from __future__ import annotations

import json
import math
import re
import tomllib
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from fairmark.challenge.file import as_markdown
from fairmark.challenge.key import Key
from fairmark.core.errors import InputError
from fairmark.io.amounts import read_duration, read_size


class FieldError(Exception):
    pass


def as_text(key: Key, value: Any, zone: ZoneInfo) -> str:
    if value is None:
        return ""
    if key.kind == "moment":
        return datetime.fromisoformat(value).astimezone(zone).strftime("%Y-%m-%dT%H:%M:%S").removesuffix(":00")
    if key.kind == "flag":
        return "on" if value is True else ""
    if key.kind == "texts" and isinstance(value, list):
        return "\n".join(map(str, value))
    return value if isinstance(value, str) else _inline(value)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        names = (name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _inline(name) for name in value)
        return (
            f"{{ {', '.join(f'{name} = {_inline(item)}' for name, item in zip(names, value.values(), strict=True))} }}"
        )
    return f"[{', '.join(map(_inline, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


def as_value(key: Key, text: str, zone: ZoneInfo) -> Any:
    """Raises FieldError. What depends on other settings or on files is left to the check."""
    if "\0" in text:
        raise FieldError("This contains an invisible character. Type it again.")
    if not text.strip():
        return None
    if key.kind == "markdown":
        return as_markdown(text)
    text = text.strip()
    match key.kind:
        case "flag":
            return True
        case "texts":
            return [line.strip() for line in text.splitlines() if line.strip()]
        case "whole" if not (text.isdecimal() and len(text) < 10 and int(text) >= key.least):
            raise FieldError(f"Give a whole number, {key.least} or more.")
        case "whole":
            return int(text)
        case "number":
            return _number(text)
        case "size" if not read_size(text):
            raise FieldError("Give a size with its unit, such as 500 MB or 10 GB.")
        case "duration" if not read_duration(text):
            raise FieldError("Give a time with its unit, such as 90 minutes, 30 days or week.")
        case "choice" if text not in key.choices:
            raise FieldError(f"Choose among {', '.join(key.choices)}.")
        case "moment":
            return _moment(text, zone)
        case "value":
            return _structured(key, text)
    return text


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise FieldError("Give a number with a decimal point, such as 0.5.")


def _moment(text: str, zone: ZoneInfo) -> str:
    try:
        local = datetime.fromisoformat(text)
    except ValueError:
        raise FieldError("Give a date and a time, such as 2027-03-31T17:00.") from None
    if local.tzinfo or not 1970 <= local.year < 9999:
        raise FieldError("Give a date and a time in the time zone above, with a year of four digits.")
    first, second = (local.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() != second.utcoffset():
        raise FieldError(f"The clocks change then in {zone}, so that time occurs twice or never. Choose another.")
    return first.isoformat()


def _structured(key: Key, text: str) -> Any:
    """A list or a table is written as in the file, and anything else as the option's flag takes it."""
    try:
        if text[0] in "[{":
            return json.loads(json.dumps(tomllib.loads(f"value = {text}")["value"], allow_nan=False))
        value = key.option.from_flag(text) if key.option and key.option.from_flag else text
    except InputError as error:
        raise FieldError(error.mend) from None
    except (ValueError, TypeError, RecursionError):
        raise FieldError('Write a list as [1, 2] and a table as { liver = 1, "left kidney" = [2, 3] }.') from None
    return text if isinstance(value, Path) else list(value) if isinstance(value, tuple) else value
