"""The optional parts of an install, and how to add one that is missing."""

from __future__ import annotations

from importlib.util import find_spec

from fairmark.core.errors import InputError

EXTRAS = {
    "cluster": ("distributed",),
    "deep": ("torch", "transformers"),
    "dicom": ("highdicom",),
    "postgres": ("psycopg",),
    "s3": ("storages", "boto3"),
    "server": ("django", "ninja", "django_tasks", "django_tasks_db", "cheroot", "psutil", "markdown_it"),
}


def need(extra: str, subject: str) -> None:
    """Refuse unless the extra is installed. `subject` starts the message, as in "A site needs ..."."""
    if not all(map(find_spec, EXTRAS[extra])):
        raise InputError(
            f"{subject} needs the {extra} extra.", f"In a clone of fairmark, run: pip install '.[{extra}]'"
        )
