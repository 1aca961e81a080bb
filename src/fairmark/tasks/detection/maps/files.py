"""Each side is a folder or zip with a volume for each scan, in any format that segmentation reads except DICOM.

Every scan needs both a mask and a map. Save a volume of zeros if there is no lesion, or if nothing was found. The scans
that are scored are those with a mask in the truth, or those of them that `--cases` lists.

| Side | Possible names for the scan `10000_1000000` |
|---|---|
| The truth | `10000_1000000.nii.gz` or `10000_1000000_label.nii.gz` |
| A submission | `10000_1000000.mha`, `10000_1000000_detection_map.mha` or `10000_1000000/cspca_detection_map.mha` |

With the endings `_label` and `_detection_map`, both sides can share one folder. In Python, each side can be a dict of
arrays by scan. `--masks`, `--ignore`, `--radius` and the options for coordinates are refused, as they only apply to
points.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from fairmark.core.errors import InputError, Message, some
from fairmark.io.sources import File, is_single, list_files
from fairmark.io.volumes import FORMATS, volume_stem
from fairmark.io.volumes.arrays import Array
from fairmark.tasks.detection.files import scan_of

Source: TypeAlias = File | Array
Sources: TypeAlias = dict[str, list[Source]]  # by scan; more than one is a fault

_LABEL = re.compile(r"[_.-]label$", re.IGNORECASE)
_MAP = re.compile(r"(^|[_.-])detection[_-]map$", re.IGNORECASE)
_NUMPY = re.compile(r"\.np[yz]$", re.IGNORECASE)


@dataclass(frozen=True)
class Found:
    sources: Sources
    unreadable: list[File]  # in other formats


def find_truth(given: Any) -> dict[str, Source]:
    if not isinstance(given, Path):
        return {scan: arrays[0] for scan, arrays in _in_memory("truth", given, "scan").items()}
    stems = {file: stem for file, stem in _stems(given).items() if not _MAP.search(stem)}
    if not stems:
        raise InputError(f"{given} holds only detection maps.", "Give the lesion masks first, and then the maps.")
    labelled = {_LABEL.sub("", stem) for stem in stems.values() if _LABEL.search(stem)}
    # A scan's images may lie beside its label, as a_t2w.mha does.
    stems = {file: stem for file, stem in stems.items() if _LABEL.search(stem) or not _starts_with(stem, labelled)}
    uses, found = Counter(stems.values()), dict[str, Source]()
    for file, stem in stems.items():
        scan = file.parts[-2] if uses[stem] > 1 and file.parts[1:] else _LABEL.sub("", stem)
        if (other := found.setdefault(scan, file)) is not file:
            raise InputError(f"{other} and {file} are both lesion masks of {scan}.", "Keep one.")
    return found


def find_maps(name: str, given: Any, truth: Mapping[str, Source]) -> Found:
    lone = next(iter(truth)) if len(truth) == 1 else None
    if isinstance(given, Path) != isinstance(next(iter(truth.values())), File):
        cause = f"Of {name} and the truth, one is in files and the other in memory, where its axes have no known order."
        raise InputError(cause, "Give arrays on both sides, or paths on both.")
    if not isinstance(given, Path):
        return Found(_in_memory(name, given, lone or "scan"), [])
    stems, found = _stems(given), dict[str, list[File]]()
    named = {file for file, stem in stems.items() if _MAP.search(stem)}
    if named or not all(map(_LABEL.search, stems.values())):  # a mask must not stand in for a map that is missing
        stems = {file: stem for file, stem in stems.items() if not _LABEL.search(stem)}
        stems = {file: stem for file, stem in stems.items() if not (named and _is_same(file, truth.get(stem)))}
    for file, stem in stems.items():
        scan = scan_of(file, stem if stem in truth else _LABEL.sub("", _MAP.sub("", stem)) or stem, truth)
        if scan in truth or file in named or not (named and _starts_with(stem, truth)):
            found.setdefault(lone if lone and is_single(given) else scan, []).append(file)
    sources: Sources = {scan: [*([file for file in files if file in named] or files)] for scan, files in found.items()}
    others = [] if is_single(given) else [file for file in list_files(given) if not volume_stem(file.name)]
    for file in others:  # an answer in NumPy's format is not passed over in silence
        scan = _MAP.sub("", _NUMPY.sub("", file.name))
        if _NUMPY.search(file.name) and scan in truth:
            sources.setdefault(scan, [file])
    return Found(sources, others)


def is_numpy(source: Source) -> bool:
    return isinstance(source, File) and bool(_NUMPY.search(source.name))


def numpy_refusal(what: object) -> InputError:
    return InputError(
        f"{what}: NumPy's files state no grid, and are not read.",
        "Save each as NIfTI or MetaImage, with the input image's header.",
    )


def _is_same(file: File, other: Source | None) -> bool:
    return isinstance(other, File) and other.member == file.member and other.path.resolve() == file.path.resolve()


def _starts_with(stem: str, scans: Collection[str]) -> bool:
    return stem in scans or stem.rpartition("_")[0] in scans


def _stems(path: Path) -> dict[File, str]:
    files = list_files(path)
    if stems := {file: stem for file in files if (stem := volume_stem(file.name))}:
        return stems
    if arrays := [file for file in files if is_numpy(file)]:
        raise numpy_refusal(some(arrays, 2))
    formats = f"Give a volume for each scan, as {FORMATS}."
    mend = Message("{} Lists of points need other {rules}.", formats, for_entrants=formats)
    raise InputError(f"{path} holds no volume.", mend)


def _in_memory(name: str, given: Any, lone: str) -> Sources:
    if not isinstance(given, Mapping):
        return {lone: [Array.view(name, given)]}
    if not given:
        raise InputError(f"{name} holds no scan.", "Give a dict of arrays, by scan.")
    return {str(scan): [Array.view(f"{name}[{scan!r}]", values)] for scan, values in given.items()}
