"""Which ids in other tools' tables name the same case: `c0`, `c0.nii.gz` and `pred/C0_seg.png`."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, takewhile

from fairmark.core.errors import InputError
from fairmark.core.suggestions import words_and_numbers

_EXTENSION = re.compile(
    r"(?<=.)\.(nii|(seg\.)?nrrd|nhdr|mh[ad]|mg[hz]|mnc|hdr|img|dcm|dicom|png|jpe?g|tiff?|bmp|gif|webp|p[gp]m|svs|ndpi"
    r"|np[yz]|h5|hdf5|mat|pt|pkl|b2nd|vtk|stl|json|xml|txt|csv)(\.gz|\.bz2|\.xz)?$",
    re.IGNORECASE,
)
_WHOLE_NUMBER = re.compile(r"(\d+)\.0+")  # pandas writes 1.0 in a column that has a gap
_ROLE = r"seg(mentation)?s?|pred(iction|icted)?s?|masks?|labels?|gt|truth|ref|out(put)?|results?|trans"
_AFFIX = re.compile(rf"(?<=.)([_./ -]({_ROLE}))+$|^(pred(iction)?|seg|mask|gt)[_-](?=.)", re.IGNORECASE)
_CHANNEL = re.compile(r"(.*\d.*)_0000")  # nnU-Net's first; case_0000 is an id

Tokens = tuple[str, ...]


def without_extension(name: str) -> str:
    if "." not in name:
        return name
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(name)) else _EXTENSION.sub("", name)


def has_extension(name: str) -> bool:
    return bool(_EXTENSION.search(name))


def same_cases(owners: Mapping[str, int]) -> Iterator[list[str]]:
    """The groups of ids that spell one case.

    Each id comes with a bit for everyone who uses it. Ids that one owner uses side by side are different cases, such
    as 007 and 7, unless one is the other with an extension.
    """
    path_of, tokens_of = cache(_path_of_stem), cache(_tokens)  # the spellings of a case mostly share both
    paths = {name: path_of(without_extension(name)) for name in owners}
    depth = _depth(paths, owners)
    keys: list[Callable[[str], Hashable]] = [
        lambda name: tokens_of("/".join(paths[name][-depth:])) or name,
        lambda name: paths[name][-depth:],
        without_extension,
    ]

    def split(names: Iterable[str], level: int) -> Iterator[list[str]]:
        for group in _grouped(names, keys[level]):
            if not _share_an_owner(group, owners):
                yield group
            elif level + 1 < len(keys):
                yield from split(group, level + 1)
            elif len({name.casefold().removesuffix(".gz") for name in group if has_extension(name)}) < 2:
                yield group  # but a.png and a.jpg may be two pictures

    for alike in _grouped(owners, keys[0]):
        if not _share_an_owner(alike, owners):
            yield alike
            continue
        groups = list(split(alike, 1))
        _refuse_undecided(alike, groups, owners)
        yield from groups


def _path(name: str) -> Tokens:
    """Its folders and its file's name, without what tools add to that."""
    return _path_of_stem(without_extension(name))


def _path_of_stem(stem: str) -> Tokens:
    stem = _AFFIX.sub("", stem.replace("\\", "/"))
    while channel := _CHANNEL.fullmatch(stem):
        stem = channel[1]
    *folders, file = stem.split("/")
    return (*folders, _AFFIX.sub("", file))


def _depth(paths: Mapping[str, Tokens], owners: Mapping[str, int]) -> int:
    """How much of a path names the case: 2 where someone has both siteA/001 and siteB/001."""
    longest = max(map(len, paths.values()), default=1)
    if longest == 1:
        return longest
    users: dict[Tokens, int] = {}
    for name, path in paths.items():
        users[path] = users.get(path, 0) | owners[name]
    for depth in range(1, longest):
        seen: dict[Tokens, int] = {}
        for path, bits in users.items():
            if seen.get(path[-depth:], 0) & bits:
                break
            seen[path[-depth:]] = seen.get(path[-depth:], 0) | bits
        else:
            return depth
    return longest


def _tokens(text: str) -> Tokens:
    return words_and_numbers(unicodedata.normalize("NFKC", text))


def _grouped(names: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    groups: dict[Hashable, list[str]] = {}
    for name in names:
        groups.setdefault(key(name), []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def _share_an_owner(names: Sequence[str], owners: Mapping[str, int]) -> bool:
    return sum(owners[name] for name in names) != _owners_of(names, owners)


def _owners_of(names: Iterable[str], owners: Mapping[str, int]) -> int:
    bits = 0
    for name in names:
        bits |= owners[name]
    return bits


def _refuse_undecided(alike: Sequence[str], groups: Sequence[list[str]], owners: Mapping[str, int]) -> None:
    """Where one has 007 and 7, another's 07 may be either."""
    joined = {name for group in groups for name in group}
    cases = [*groups, *([name] for name in alike if name not in joined)]
    users = {_owners_of(case, owners): case[0] for case in cases}
    for (ours, one), (theirs, other) in combinations(users.items(), 2):
        if not ours & theirs:
            raise InputError(
                f"The ids {one} and {other} may name one case or two, because several ids look alike.",
                "Give each case the same id everywhere.",
            )


def shape(name: str) -> Tokens:
    """What the ids of one series have in common: case_007 and case_12 have one shape."""
    return tuple("#" if token.isdigit() else token for token in _tokens(_path(name)[-1]))


def holds(name: str, other: str) -> bool:
    """Whether one id is the other with more words before or after it."""
    shorter, longer = sorted((" ".join(_tokens(_path(text)[-1])) for text in (name, other)), key=len)
    return f" {shorter} " in f" {longer} "


def twins(ours: Collection[str], theirs: Collection[str]) -> dict[str, str]:
    """Each of our ids that is one of theirs under another prefix or suffix: c0_unet for c0_swin, or 7 for case_7."""
    found: dict[str, str] = {}
    for keys_of in (_numbers, _distinct_middles):
        by_key = {key: name for name, key in keys_of(theirs).items() if key}
        matched = {key: name for name, key in keys_of(ours).items() if key in by_key}
        found |= {name: by_key[key] for key, name in matched.items()}
    return found


def _numbers(names: Iterable[str]) -> dict[str, Tokens]:
    return {name: tuple(filter(str.isdigit, _tokens(_path(name)[-1]))) for name in names}


def _common_start(ids: Iterable[Tokens]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*ids, strict=False))))


def _distinct_middles(names: Iterable[str]) -> dict[str, Tokens]:
    """Each without the words and numbers that all start or end with."""
    tokens = {name: _tokens(name) for name in names}
    start = _common_start(tokens.values())
    end = _common_start(words[start:][::-1] for words in tokens.values())
    return {name: words[start : len(words) - end] for name, words in tokens.items()}
