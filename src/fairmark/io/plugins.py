"""Loading a custom model, descriptor or metric by its import path."""

from __future__ import annotations

import ast
import hashlib
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module, invalidate_caches
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from fairmark.core.errors import ClusterError, InputError
from fairmark.io.checksums import key_of
from fairmark.parallel.serialization import RESET_HOOKS, serialize_as


def is_import_path(text: str) -> bool:
    return ":" in text or "." in text


@dataclass(frozen=True)
class Plugin:
    """`package.module:name`, `package.module.name` or `folder/file.py:name`, sought first in `home`."""

    path: str
    home: Path

    def load(self) -> Any:
        """Import it from its files as they are now, with the helpers in its folder, whatever was imported before."""
        folder, module, name = self._parts
        local = _local_code(folder, module)
        _unload_stale(folder, local)
        top = module.partition(".")[0]
        if top in local and top in sys.modules and not _lies_in(sys.modules[top], folder):
            raise InputError(f"{self.path}: Python already has another module called {top}.", "Rename yours.")
        try:
            found = reduce(getattr, name.split("."), import_module(module))
        except (Exception, SystemExit) as error:
            mend = f"Give MODULE:NAME, where the module is installed or is in {self.home}."
            raise InputError(f"{self.path} cannot be imported ({fault_in(error)}).", mend) from None
        if not callable(found):
            raise InputError(f"{self.path} is a {type(found).__name__}.", "Name a class or a function.")
        fingerprint = self.fingerprint()
        if not local and _INSTALLED.setdefault((self.path, sys.modules[module]), fingerprint) != fingerprint:
            cause = f"{self.path} has been edited since this process imported it."
            raise InputError(cause, "Restart Python. On a cluster, restart the workers.")
        serialize_as(found, partial(self._load_as_it_was, fingerprint))
        return found

    def _load_as_it_was(self, fingerprint: str) -> Any:
        """On a cluster's worker."""
        try:
            found = self.load()
        except InputError as error:
            raise ClusterError(f"On a worker, {error.cause}", error.mend) from None
        if self.fingerprint() != fingerprint:
            raise ClusterError(f"A worker has other code for {self.path}.", "If you have edited it, run this again.")
        return found

    def fingerprint(self) -> str:
        """It changes with the code: the module and all that it imports from its folder, or an installed package."""
        folder, module, _ = self._parts
        if local := _local_code(folder, module):
            return key_of(self.path, local)
        package = import_module(module.partition(".")[0])
        files = [file for place in getattr(package, "__path__", ()) for file in _sources(Path(place))]
        version, file = getattr(package, "__version__", None), getattr(package, "__file__", None)
        is_released = version and "site-packages" in str(file)
        return key_of(self.path, version, "" if is_released else _digest(files or [Path(str(file))]))

    def files(self) -> dict[str, Path]:
        """The code that lies in its own folder, by its path there. An installed package has none."""
        folder, module, _ = self._parts
        found = (file for top in _local_code(folder, module) for file in _files_of(folder, top))
        return {file.relative_to(folder).as_posix(): file for file in found}

    @property
    def bare(self) -> str:
        """Its import path, relative to its folder."""
        return ":".join(self._parts[1:])

    @property
    def _parts(self) -> tuple[Path, str, str]:
        place, _, name = self.path.rpartition(":" if ":" in self.path else ".")
        return (
            ((self.home / place).parent, Path(place).stem, name) if place.endswith(".py") else (self.home, place, name)
        )


_IMPORTED: dict[str, tuple[Path, str]] = {}  # for each top module of a user's: its folder, and its code's digest
_INSTALLED: dict[tuple[str, object], str] = {}  # the fingerprint of other code when its module was first seen


def _mark_stale() -> None:
    """Make the next `load` import again, so that the module also reads its data files again."""
    _IMPORTED.update({top: (folder, "") for top, (folder, _) in _IMPORTED.items()})


RESET_HOOKS.append(_mark_stale)


def _local_code(folder: Path, module: str) -> dict[str, str]:
    """A digest for the module and each that it imports, however deep in a function, of those that lie in the folder."""
    found, waiting = {}, [module]
    while waiting:
        top = waiting.pop().partition(".")[0]
        if top in found or top in ("", "fairmark") or not (files := _files_of(folder, top)):
            continue
        found[top] = _digest(files)
        waiting += [name for file in files for name in _imports(file)]
    return found


def _files_of(folder: Path, top: str) -> list[Path]:
    return _sources(folder / f"{top}.py") + _sources(folder / top)


def _sources(path: Path) -> list[Path]:
    return sorted(path.rglob("*.py")) if path.is_dir() else [path] * (path.suffix == ".py" and path.is_file())


def _imports(file: Path) -> Iterator[str]:
    with suppress(OSError, SyntaxError, ValueError):  # the import will report it
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module


def _unload_stale(folder: Path, local: Mapping[str, str]) -> None:
    """Forget what came from another folder, and all of this code if some has been edited, as in a notebook."""
    is_current = all(_IMPORTED.get(top) == (folder, digest) for top, digest in local.items())
    stale = {top: place for top, (place, _) in _IMPORTED.items() if place != folder}
    for top, place in [*stale.items(), *((top, folder) for top in local if not is_current)]:
        _IMPORTED.pop(top, None)
        if top != "__main__" and _lies_in(sys.modules.get(top), place):
            for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                del sys.modules[name]
    # Python takes bytecode for current if its source has the same size and second.
    for file in (file for top in local if not is_current for file in _files_of(folder, top)):
        with suppress(OSError):
            Path(cache_from_source(file)).unlink()
    _IMPORTED.update({top: (folder, digest) for top, digest in local.items()})
    # The folder stays on the path, for whatever the module imports later.
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    invalidate_caches()


def _lies_in(module: Any, folder: Path) -> bool:
    places = [*getattr(module, "__path__", ()), getattr(module, "__file__", None) or ""]
    return Path(places[0]).parent == folder


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with suppress(OSError):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def fault_in(error: BaseException) -> str:
    """Describe an exception, with the last line of the user's code that led to it."""
    if isinstance(error, InputError):
        return error.cause.rstrip(".")
    ours = (str(Path(__file__).parents[1]), sys.prefix, sys.base_prefix, "<")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    where = "".join(f", in {Path(frame.filename).name}, line {frame.lineno}" for frame in frames[-1:])
    message = str(error).strip().partition("\n")[0].rstrip(".")[:300]
    return ": ".join(filter(None, [type(error).__name__, message])) + where
