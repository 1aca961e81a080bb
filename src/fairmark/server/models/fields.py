"""A field that gives back exactly what it was given, on any database."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from django.db import models

if TYPE_CHECKING:
    _Field = models.Field[Any, Any]
else:
    _Field = models.Field


class JSONText(_Field):
    """Django's JSONField is jsonb on PostgreSQL, which reorders keys, rewrites numbers and refuses NUL."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else json.dumps(value, allow_nan=False)

    def from_db_value(self, text: str | None, *_: object) -> Any:
        return None if text is None else json.loads(text)
