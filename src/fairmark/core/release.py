"""Telling one install of fairmark from another, which its version alone cannot do."""

from __future__ import annotations

import hashlib
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_LIBRARIES = ("numpy", "scipy", "polars", "pykdtree", "scikit-learn", "simpleitk", "pillow", "opencv-python-headless")


@cache
def install() -> tuple[str, ...]:
    """What could change a value. It is the same wherever the package lies, and whatever line ends git has given it."""
    home, digest = Path(__file__).parents[1], hashlib.sha256()
    for name in sorted(path.relative_to(home).as_posix() for path in home.rglob("*.py")):
        digest.update(name.encode() + (home / name).read_bytes().replace(b"\r\n", b"\n"))
    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    return python, f"fairmark's code {digest.hexdigest()[:12]}", *map(_library, _LIBRARIES)


def _library(name: str) -> str:
    with suppress(PackageNotFoundError):
        return f"{name} {version(name)}"
    return f"no {name}"
