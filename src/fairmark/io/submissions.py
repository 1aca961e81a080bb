"""From the arguments that name submissions to named algorithms."""

from __future__ import annotations

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from fairmark.core.errors import InputError
from fairmark.core.inputs import Submission
from fairmark.io.arguments import PathLike, is_frame, is_path
from fairmark.io.sources import is_hidden, normal

_WILDCARD = re.compile(r"[*?\[]")
_EXTENSION = re.compile(r"(?<=.)(\.mrk\.json|\.[a-z][a-z0-9]*)?(\.gz|\.bz2|\.xz)?$", re.IGNORECASE)


def name_submissions(arguments: Iterable[str | os.PathLike[str]]) -> list[Submission]:
    """Read `PATH`, `NAME=PATH` and patterns. A repeated name or a pattern joins folds into one algorithm."""
    split = [split_name(os.fspath(argument)) for argument in arguments]
    texts = [text for name, text in split if name is None]
    unnamed = [_fixed_part(text) for text in texts]
    first_texts: dict[Path, str] = {}
    for path, text in zip(unnamed, texts, strict=True):
        if (first := first_texts.setdefault(path, text)) != text and _WILDCARD.search(first + text):
            raise InputError(
                f"'{first}' and '{text}' would both be named after the folder {path}.",
                f"Give each a name, as in 'NAME={text}'.",
            )
    default_names = iter(distinct_names(unnamed, taken={name for name, _ in split if name}))
    paths: dict[str, list[Path]] = {}
    for name, text in split:
        paths.setdefault(name or next(default_names), []).extend(expand(text))
    given = {name for name, _ in split}
    return [replace(_join(name, parts), is_named=name in given) for name, parts in paths.items()]


def named_submissions(given: Any) -> list[Submission]:
    """From paths; from data in memory; or from a dict, by algorithm, of paths, data frames or dicts."""
    if paths := _paths(given):
        return name_submissions(paths)
    if isinstance(given, Mapping) and any(_paths(v) or is_frame(v) or isinstance(v, Mapping) for v in given.values()):
        return [
            find_parts(str(name), paths) if (paths := _paths(one)) else Submission(str(name), {"": one})
            for name, one in given.items()
        ]
    return [Submission("submission", {"": given})]


def _paths(given: Any) -> list[PathLike]:
    listed = list(given) if isinstance(given, list | tuple) else [given]
    return listed if all(map(is_path, listed)) else []


def find_parts(name: str, texts: Iterable[str | os.PathLike[str]]) -> Submission:
    """One algorithm, from its paths or patterns."""
    return _join(name, [path for text in texts for path in expand(os.fspath(text))])


def _join(name: str, paths: list[Path]) -> Submission:
    return Submission(name, dict(zip(distinct_names(paths, set()) if paths[1:] else [""], paths, strict=True)))


def split_name(argument: str) -> tuple[str | None, str]:
    name, equals, text = argument.partition("=")
    if not (name.strip() and equals) or _matches(argument) or ("/" in name and not _matches(text)):
        return None, argument
    return normal(name.strip()), text


def _matches(text: str) -> list[Path]:
    text = os.path.expanduser(text)  # noqa: PTH111 (shells leave the ~ of NAME=~/x alone; Path raises on ~nobody)
    if os.path.lexists(text):
        return [Path(text)]
    found = sorted(map(Path, glob.glob(text))) if _WILDCARD.search(text) else []  # noqa: PTH207
    return [path for path in found if not is_hidden(path.name) or is_hidden(Path(text).name)]


def expand(text: str) -> list[Path]:
    paths = _matches(text)
    if not paths and (not text or _WILDCARD.search(text)):
        raise InputError(f"Nothing matches the pattern '{text}'.", "Check the path.")
    return paths or [Path(text)]  # its reader says that it is not there, so that `check` can go on


def _fixed_part(text: str) -> Path:
    """A path, or the folders of a pattern that come before its first wildcard."""
    if os.path.lexists(text):
        return Path(text)
    return Path(*takewhile(lambda part: not _WILDCARD.search(part), Path(text).parts))


def distinct_names(paths: Sequence[Path], taken: set[str]) -> list[str]:
    """Each path's own name or, where names clash, that of the nearest parent folder that differs."""
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (a link keeps its own name)
    for path, times in Counter(whole).items():
        if times > 1:
            raise InputError(f"{paths[whole.index(path)]} is given twice.", "Give it once, or name each: NAME=PATH.")
    stems = [path.name if os.path.isdir(path) else _EXTENSION.sub("", path.name) for path in whole]  # noqa: PTH112
    # The extension stays where it alone tells neighbours apart, as in TREC's input.bm25 and input.dense.
    neighbours = Counter((path.parent, stem) for path, stem in zip(whole, stems, strict=True))
    choices = [
        [stem if neighbours[path.parent, stem] == 1 else path.name, *reversed(path.parts[1:-1]), str(given)]
        for path, stem, given in zip(whole, stems, paths, strict=True)
    ]
    while True:
        uses = Counter([*(names[0] for names in choices), *taken])
        clashing = [names for names in choices if uses[names[0]] > 1]
        if not clashing:
            return [normal(names[0]) for names in choices]
        movable = [names for names in clashing if names[1:]]
        if not movable:
            raise InputError(f"Two submissions would be called {clashing[0][0]}.", "Name each: NAME=PATH.")
        for names in movable:
            del names[0]
