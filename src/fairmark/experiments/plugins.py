"""A user's own model or descriptor, by import path."""

from __future__ import annotations

import hashlib
import inspect
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from fairmark.baselines.annotation.catalogue import check_names
from fairmark.core.errors import InputError


def is_import_path(text: str) -> bool:
    return ":" in text or "." in text


@dataclass(frozen=True)
class Plugin:
    """`package.module:name`, `package.module.name` or `folder/file.py:name`, sought first beside the experiment."""

    path: str
    home: Path

    def load(self) -> Any:
        place, _, name = self.path.rpartition(":" if ":" in self.path else ".")
        file = self.home / place if place.endswith(".py") else None
        folder, module = (file.parent, file.stem) if file else (self.home, place)
        # The folder stays on the path, for whatever the module imports later.
        sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
        invalidate_caches()
        try:
            _forget_if_stale(module, folder)
            found = reduce(getattr, name.split("."), import_module(module))
        except (Exception, SystemExit) as error:
            mend = "Give MODULE:NAME, where the module is installed or lies beside the experiment's file."
            raise InputError(f"{self.path} cannot be imported ({fault_in(error)}).", mend) from None
        _LOADED.setdefault(module, (folder, _digest(_sources(folder))))
        if not callable(found):
            raise InputError(f"{self.path} is a {type(found).__name__}.", "Name a class or a function.")
        return found

    def mark(self) -> str:
        """It changes with the code: the file that defines it, and all that was imported from beside the experiment."""
        found, files = self.load(), set(_sources(self.home))
        with suppress(TypeError, OSError):
            files.add(Path(inspect.getfile(found)))
        package = sys.modules.get(str(getattr(found, "__module__", "")).partition(".")[0])
        return f"{self.path} {getattr(package, '__version__', '')} {_digest(sorted(files))}"


_LOADED: dict[str, tuple[Path, str]] = {}  # by module: the folder that it was sought in, and what lay there


def _forget_if_stale(module: str, folder: Path) -> None:
    """In a notebook, the file may have been edited since it was imported, or be another experiment's."""
    if module in _LOADED and (before := _LOADED[module]) != (folder, _digest(_sources(folder))):
        del _LOADED[module]
        for name in _modules(before[0]):
            del sys.modules[name]


def _modules(folder: Path) -> dict[str, Path]:
    """Those that were imported from the folder itself, and not from an environment that lies in it."""
    found = {}
    for name, module in list(sys.modules.items()):
        file, top = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
        if isinstance(file, str) and file.startswith((str(folder / f"{top}.py"), str(folder / top / "_")[:-1])):
            found[name] = Path(file)
    return {name: file for name, file in found.items() if name.partition(".")[0] != "fairmark"}


def _sources(folder: Path) -> list[Path]:
    return sorted(set(_modules(folder).values()))


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with suppress(OSError):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def fault_in(error: BaseException) -> str:
    """With the last line of the user's own code that led to it."""
    if isinstance(error, InputError):
        return error.cause.rstrip(".")
    ours = (str(Path(__file__).parents[1]), sys.prefix, sys.base_prefix, "<")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    where = "".join(f", in {Path(frame.filename).name}, line {frame.lineno}" for frame in frames[-1:])
    said = str(error).strip().partition("\n")[0].rstrip(".")[:300]
    return ": ".join(filter(None, [type(error).__name__, said])) + where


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
