"""Features are cached, so that an image is not described twice.

The key is the SHA-256 of the image's file and of the settings, including the weights of an encoder. A renamed image is
therefore found in the cache, and a changed image is described again. `dct` is not cached, because it is faster to
compute than to store.

The cache is in the folder that --cache or the environment variable `FAIRMARK_CACHE` names. Otherwise it is in your
system's folder for caches, such as `~/.cache/fairmark`. When it reaches its size limit, the least recently used
features are dropped. It is safe to delete.
"""

from __future__ import annotations

import hashlib
import json
import os
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.baselines.descriptors.pixels import Rows
from fairmark.baselines.descriptors.recipes import Recipe
from fairmark.core.errors import Message, Problem
from fairmark.core.limits import MAX_CACHE_BYTES
from fairmark.io.single_file import replacing

_FOLDER = "features-1"  # the number is the format's version


def cache_folder(given: str | os.PathLike[str] | bool) -> Path | None:
    """True means the default folder, and False means no cache."""
    if not given:
        return None
    if given is not True:
        return Path(given)
    from platformdirs import user_cache_path

    return Path(os.environ.get("FAIRMARK_CACHE") or user_cache_path("fairmark", appauthor=False))


class Cache:
    """Several threads and processes may use one folder."""

    def __init__(self, home: Path, recipes: list[Recipe], limit: int = MAX_CACHE_BYTES) -> None:
        self._home, self._limit = home, limit
        self._fingerprints = {recipe: json.dumps(recipe.record()) for recipe in recipes if recipe.is_worth_keeping}
        self._written = 0  # bytes, since it was last trimmed
        self._is_shared = False  # with a cluster, whose writing is not counted here
        self.problems: list[Problem] = []

    def __getstate__(self) -> dict[str, object]:
        """Send the folder as text, so that a worker that cannot see it creates it and is not refused."""
        self._is_shared = True
        return {**vars(self), "_home": str(self._home)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _home=Path(state["_home"]), _is_shared=False)

    def get(self, content: str, recipe: Recipe) -> Rows | None:
        """None also for a damaged entry, which the zip's checksums show."""
        if recipe not in self._fingerprints:
            return None
        path = self._path(content, recipe)
        try:
            with zipfile.ZipFile(path) as entry:
                rows = Rows(*(np.lib.format.read_array(entry.open(name)) for name in entry.namelist()))
        except (OSError, ValueError, EOFError, TypeError, NotImplementedError, zipfile.BadZipFile, zlib.error):
            return None
        with suppress(OSError):
            os.utime(path)
        return rows

    def put(self, content: str, recipe: Recipe, rows: Rows) -> None:
        if recipe not in self._fingerprints or self.problems:
            return
        path = self._path(content, recipe)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as entry:
                for name, array in (("values", rows.values), ("boxes", rows.boxes)):
                    if array is not None:
                        with entry.open(f"{name}.npy", "w", force_zip64=True) as stream:
                            np.lib.format.write_array(stream, array, allow_pickle=False)
            with suppress(FileNotFoundError):  # another process may have trimmed it
                self._written += path.stat().st_size
        except OSError as error:
            cause = f"The cache in {self._home} cannot be written ({error.strerror}), so the features are not kept."
            self.problems = [
                Problem("warning", cause, Message("Name another folder with {cache}, or pass {no_cache}."))
            ]
        self.trim(after=self._limit // 10)

    def trim(self, after: int = 0) -> None:
        """Drop the least recently used entries, once more than `after` bytes have been added."""
        if self._written <= after and not self._is_shared:
            return
        self._written, entries = 0, []
        for path in (self._home / _FOLDER).glob("??/*.npz"):
            with suppress(OSError):
                state = path.stat()
                entries.append((state.st_mtime_ns, state.st_size, path))
        held = 0
        for _, size, path in sorted(entries, reverse=True):
            if (held := held + size) > self._limit:
                with suppress(OSError):
                    path.unlink()

    def _path(self, content: str, recipe: Recipe) -> Path:
        key = hashlib.sha256(f"{content} {self._fingerprints[recipe]}".encode()).hexdigest()
        return self._home / _FOLDER / key[:2] / f"{key[2:]}.npz"
