"""Cases are matched by name, whatever the file extension.

- If you compare one file with one file, their names do not need to match.
- A submission can add the same prefix or suffix to all its names, as in `s01_seg`, `s01_0000` or `unet_s01`. So can the
  truth, as in `s01_lesion`.
- If both sides add something, one of them may only add words that describe the file, such as `-seg`, `_gt` or
  `prediction_`. This is why `train_01` never matches `test_01`.
- A name is refused if it differs from that of a missing case only in letter case, punctuation or leading zeros.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from fairmark.core.errors import InputError, some

# Words that say what a file is, and so cannot be what tells two cases apart.
_ROLE = (
    r"seg(?:m|s|mentations?|mented)?|masks?|labels?|labelmap|gt|ground[_ -]?truth|truth|manual|ref(?:erence)?|"
    r"anno(?:t|tations?)?|pred(?:s|ictions?|icted)?|out(?:put)?|result|trans|auto|final|"
    r"gt(?:fine|coarse)_label(?:train)?ids"  # Cityscapes
)
_SEPARATOR = r"[_. -]"
# These take milliseconds to compile, which most runs can spare.
_ONLY_ROLES = rf"(?i)(?:{_SEPARATOR}|{_ROLE})*"
_ROLE_PREFIX = rf"(?i)(?:(?:{_ROLE})(?:{_SEPARATOR}+|(?=\d)))+"
_ROLE_SUFFIX = rf"(?i)(?:{_SEPARATOR}(?:(?:{_ROLE})\d?|0000)|(?<=\d)(?:{_ROLE})){{1,4}}$"
_OUTER_WORDS = re.compile(r"^\D+"), re.compile(rf"{_SEPARATOR}\d?[^\W\d_]\D*$")  # `case_`; `_lesion` or `_1stHO`
_BOUNDARY = re.compile(r"^|$|(?<=[\W_])|(?=[\W_])|(?<=\d)(?=\D)|(?<=\D)(?=\d)")

_LABEL_MAPS = ("", "segmentation", "seg", "label", "labels")  # in a case's folder, as in KiTS and BraTS
_LONE_MAPS_IN_VERSION_1 = ("mask", "pred", "prediction", "gt", "truth")
_SCANS = ("", "image", "img", "imaging", "volume", "scan", "ct", "mr", "mri")

_Affixes = tuple[str, str]


def is_role(name: str) -> bool:
    """Whether a file's name says only what it is, as `pred_mask` does."""
    return bool(re.fullmatch(_ONLY_ROLES, name))


def label_map_names(names: Collection[str], *, version_1: bool) -> Collection[str]:
    """What a label map may be called, in a case's folder whose files have these names; "" is the case's own.

    A file called `mask` or the like may also be one structure among others, so it must stand alone or beside the scan.
    """
    if version_1:
        return (*_LABEL_MAPS, *(_LONE_MAPS_IN_VERSION_1 if len(names) == 1 else ()))
    others = [name for name in names if name not in _SCANS]
    return (*_LABEL_MAPS, *(others if len(others) == 1 and is_role(others[0]) else ()))


def matched_names(source: object, names: Iterable[str], truth: Collection[str], answered: set[str]) -> dict[str, str]:
    """The truth's case for each of these names that has one, and is not `answered` by its own name already.

    Arbitrary words may be removed from one side only, since `train_01` and `test_01` are different cases. The other
    side loses only words such as `seg` and `gt`.
    """
    groups: dict[_Affixes, dict[str, str]] = {}
    names = list(dict.fromkeys(names))
    untrimmed = [{case: case for case in truth}, _cores(truth)]
    for cores in (*untrimmed, *_trimmed(truth)):
        any_affix = cores in untrimmed
        lengths = {len(core) for core in cores}
        for name in names:
            for start, stop in _spans(name, lengths):
                if name[start:stop] in cores and (any_affix or is_role(name[:start] + name[stop:])):
                    groups.setdefault((name[:start], name[stop:]), {}).setdefault(name, cores[name[start:stop]])
    # A name belongs to the affixes that explain the most names, and among those to the shortest.
    taken: set[str] = set()
    kept: dict[_Affixes, dict[str, str]] = {}
    for affixes in sorted(groups, key=lambda affixes: (-len(groups[affixes]), len("".join(affixes)))):
        if taken.isdisjoint(groups[affixes]):
            taken.update(groups[affixes])
            kept[affixes] = groups[affixes]
    best = max(map(_affix_rank, kept), default=0)
    if answered and not best:  # beside exact names, `c1_2` is rather a case that the truth lacks
        return {}
    chosen = [group for affixes, group in kept.items() if _affix_rank(affixes) == best]
    by_case: dict[str, list[str]] = {}
    for name, case in (pair for group in chosen for pair in group.items() if pair[1] not in answered):
        by_case.setdefault(case, []).append(name)
    for case, rivals in by_case.items():
        if len(rivals) > 1:
            raise InputError(
                f"{source} has {some(rivals, 3)}, and any of them may be the prediction for {case}.",
                "Keep one label map per case, or put each case's structures in a folder named after the case.",
            )
    if not best and len(chosen) > 1:  # names that share no affix are not known to be of one kind
        return chosen[0] if len(chosen[0]) > len(chosen[1]) else {}
    return {name: case for case, (name,) in by_case.items()}


def _affix_rank(affixes: _Affixes) -> int:
    """nnU-Net's `_0000` is often kept for a prediction, but beside `_seg` it is the scan."""
    text = "".join(affixes)
    return 2 if is_role(text) else 1 if is_role(text.replace("_0000", "")) else 0


def _cores(truth: Collection[str]) -> dict[str, str]:
    """The cases by their names without such words. Empty if two would then have the same."""

    def core(case: str) -> str:
        prefix = re.match(_ROLE_PREFIX, case)
        return re.sub(_ROLE_SUFFIX, "", case[prefix.end() if prefix else 0 :])

    cores = {core(case): case for case in truth}
    return cores if len(cores) == len(truth) and "" not in cores else {}


def _trimmed(truth: Collection[str]) -> Iterator[dict[str, str]]:
    """The cases by their names without the words that all start with, or without those that all end with."""
    if len(truth) < 2:
        return
    starts, ends = ({found[0] if (found := words.search(case)) else "" for case in truth} for words in _OUTER_WORDS)
    if len(starts) == 1:
        yield {case.removeprefix(*starts): case for case in truth}
    if len(ends) == 1:
        yield {case.removesuffix(*ends): case for case in truth}


def _spans(name: str, lengths: Collection[int]) -> Iterator[tuple[int, int]]:
    """Those that cut no word and no number in two."""
    ends = {match.start() for match in _BOUNDARY.finditer(name)}
    return ((start, start + length) for start in sorted(ends) for length in lengths if start + length in ends)
