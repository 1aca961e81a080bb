"""Under a plural heading, such as `tags`, a cell holds a list of words. The delimiter is the first of `;`, `|` and `,`
that occurs in the column. If none occurs, spaces separate the words. A list such as `['sky', 'sea']` is also read.

Under a singular heading, a cell holds one word. It is split only if the column contains `;` or `|`, or if the cell
consists of words that are in the truth or in --vocabulary.

A cell with only `NA`, `nan` or `NULL` is normally empty. `['NA']` is always the word NA, and `fairmark sample` writes
that word in this way.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from fairmark.core.errors import InputError, Problem
from fairmark.core.names import bare
from fairmark.tasks.annotation.collections.collection import Undecided
from fairmark.tasks.annotation.collections.headings import Known, is_list
from fairmark.tasks.annotation.collections.spelling import spelling

BRACKETED = re.compile(r"\[.*\]|\{.*\}|c?\(([\d'\"].*)?\)", re.DOTALL)  # as Python, NumPy, R and JSON write a list
_ITEM = re.compile(r"""(?:np\.\w+\()?(?:'([^']*)'|"([^"]*)"|([^\s,()]+))""")
_WIDE_MARKS = str.maketrans("\uff0c\u3001\uff1b\uff5c", ",,;|")
NOTHING = frozenset({"", "NA", "N/A", "#N/A", "<NA>", "nan", "NaN", "NULL", "set()", "character(0)"})
NONES = frozenset({"None", "null"})  # these are more often the name of a class
MARKERS = NOTHING | NONES
_MAY_BE_WORDS = MARKERS - {"", "#N/A", "<NA>", "set()", "character(0)"}
_BARE_NA = re.compile(r"(?m)(?<![^,;\t\n])NA(?=[,;\t]|$)")


def split_cells(heading: str, cells: Sequence[str], known: Known) -> list[list[str]]:
    """Each cell's words. A full-width comma or semicolon counts as a plain one."""
    plain = [
        cell if cell.isascii() or cell[0] == "[" or spelling(cell) in known else cell.translate(_WIDE_MARKS)
        for cell in cells
    ]
    return split_at_marks(heading, plain, known)


def split_at_marks(heading: str, cells: Sequence[str], known: Known) -> list[list[str]]:
    """Under a plural heading, spaces separate the words unless another mark does. A known word is never cut."""
    is_plural, whole = is_list(heading), {cell for cell in cells if known and spelling(cell) in known}
    plain = [cell for cell in cells if cell not in whole and not BRACKETED.fullmatch(cell)]
    joined = "".join(plain)
    marks = [mark for mark in ";|\n\v" + "," * is_plural if mark in joined]
    # A few stray marks do not make one word of every list that has only spaces.
    by_spaces = is_plural and (not marks or _has_spaced_lists(plain, marks))

    def split(cell: str) -> list[str]:
        if cell in whole:
            return [cell]
        if cell in MARKERS:
            return []
        if BRACKETED.fullmatch(cell):
            return bracketed_items(cell, known)
        if by_spaces:
            return re.findall(r"[^\s;|,]+", cell) if marks else cell.split()
        pieces = map(str.strip, cell.split(marks[0])) if marks else [cell]
        return [word for piece in pieces if piece for word in _known_words(piece, known)]

    return list(map(split, cells))


def bracketed_items(cell: str, known: Known) -> list[str]:
    """In ['sky', nan] the missing quotation marks show that nan is no word."""
    items = _ITEM.findall(cell.removeprefix("c")[1:-1])
    kept = (groups for groups in items if not groups[2] or groups[2] not in MARKERS or spelling(groups[2]) in known)
    return [word for groups in kept if (word := "".join(groups).strip())]


def as_cell(word: str) -> str:
    """What `split_cells` reads as this one word: NA would be none, and a;b two."""
    is_plain = word not in MARKERS and not BRACKETED.fullmatch(word) and word == word.translate(_WIDE_MARKS)
    if is_plain and not re.search(r"[;|\n\v]", word):
        return word
    return f'["{word}"]' if "'" in word else f"['{word}']"


def refuse_vectors(source: str, lists: Collection[Sequence[object]]) -> None:
    """[0, 1, 0] would be read as the words 0 and 1, which nearly every answer then shares with the truth."""
    if lists and all(len(row) > 1 and {spelling(str(word)) for word in row} <= {"0", "1"} for row in lists):
        raise InputError(
            f"{source} gives each image a row of 0 and 1, which does not say what the words are.",
            "List each image's words, or give each word a column under its name.",
        )


def _has_spaced_lists(cells: Sequence[str], marks: Sequence[str]) -> bool:
    """Lists make more different cells than they have words, and names of several words make fewer."""
    unmarked = [cell for cell in cells if not any(mark in cell for mark in marks)]
    spaced = [cell for cell in unmarked if " " in cell]
    return len(spaced) > max(len(cells) - len(unmarked), len(set(" ".join(spaced).split())))


def _known_words(text: str, known: Known) -> list[str]:
    if not known or spelling(text) in known:
        return [text]
    parts = text.replace(",", " ").split()
    return parts if all(spelling(part) in known for part in parts) else [text]


def possible_names(
    heading: str, cells: Sequence[str], lists: Sequence[list[str]], rows: Sequence[int]
) -> list[Undecided]:
    """The cells that were split at spaces, if they may all be names such as traffic light. `rows` is by cell.

    Real lists use their words in several combinations. Names do not, or else are few, and each is used often.
    Cells that never recur, and those under the heading `words`, are lists unless a submission shows otherwise.
    """
    cut = {cell: n for cell, words, n in zip(cells, lists, rows, strict=True) if words[1:] and words == cell.split()}
    if not cut:
        return []
    uses = Counter(word for words in lists for word in words)
    alone = {words[0] for words in lists if len(words) == 1}
    inseparable = all(uses[word] == 1 for cell in cut for word in cell.split())
    are_few = 3 * len(cells) <= sum(rows) and len(cells) < len(uses)
    if not (inseparable or (are_few and 2 * sum(alone.isdisjoint(cell.split()) for cell in cut) > len(cut))):
        return []
    if all(spelling(word).isdecimal() for word in uses):
        return []
    if max(cut.values()) == 1 or bare(heading) == "words":
        return [Undecided("spaced list", cell) for cell in cut]
    return [Undecided("name", cell, is_likely=inseparable) for cell in cut]


def possible_lists(lists: Sequence[list[str]]) -> list[Undecided]:
    """The words that hold a space or comma, if they may be lists."""
    words = dict.fromkeys(word for listed in lists for word in listed)
    spaced = [word for word in words if " " in word or "," in word]
    parts = {word: word.replace(",", " ").split() for word in words}
    made_of_others = [word for word in spaced if all(part in words for part in parts[word])]
    distinct = len({part for pieces in parts.values() for part in pieces})
    if not made_of_others and (2 * len(spaced) < len(words) or len(words) < distinct):
        return []
    is_likely = 2 * len(made_of_others) >= len(spaced)
    return [Undecided("list", word, is_likely=is_likely) for word in made_of_others or spaced]


def split_warnings(source: str, heading: str, possible: Sequence[Undecided]) -> Iterator[Problem]:
    for first in possible[:1]:
        if first.kind == "list":
            mend = "use the same delimiter in every row" if is_list(heading) else "call the column words"
            yield Problem("warning", f"{source}: '{first.word}' is read as one word.", f"If it is a list, {mend}.")
        elif first.is_likely:
            cause = f"{source}: '{first.word}' is read as several words, since its column is called {heading}."
            yield Problem("warning", cause, "If it is one word, call the column word.")


def quoted_markers(text: str) -> tuple[set[str], set[str]]:
    """Those that are words, and those that are not. R puts quotation marks around text, and none around its NA."""
    if not text.startswith('"') or "NA" not in text:
        return set(), set()
    is_quoted, is_bare = '"NA"' in text, bool(_BARE_NA.search(text))
    return {"NA"} if is_quoted and not is_bare else set(), {"NA"} if is_bare and not is_quoted else set()


def markers_in(cells: Iterable[str], known: Known) -> list[str]:
    """Those that stand alone in a cell, and are not known as words."""
    return sorted(cell for cell in _MAY_BE_WORDS.intersection(cells) if spelling(cell) not in known)


def markers_as_words(
    markers: Sequence[str], cells: Sequence[str], lists: Sequence[list[str]], *, has_places: bool
) -> tuple[list[str], list[Undecided]]:
    """Which markers the rest of the column shows to be words, and which the submissions may yet settle.

    `lists` are the cells' words, without the markers. With `has_places`, the column is one of word1, word2 and so on.
    """
    others = {word for found in lists for word in found}
    if all(spelling(word).isdecimal() for word in others):
        return [], []
    listed = {word for cell, found in zip(cells, lists, strict=True) if not cell.endswith(("]", ")")) for word in found}
    has_lists = has_places or any(found[1:] for found in lists)
    are_codes = all(re.fullmatch("[A-Z]{2}", word) for word in others)  # as in EU, NA and SA
    words, undecided = [], []
    for marker in markers:
        if marker in listed:
            words.append(marker)
        elif has_lists:
            undecided.append(Undecided("empty list", marker))
        elif marker in NONES:
            words.append(marker)
            undecided.append(Undecided("none", marker))
        else:
            undecided.append(Undecided("marker", marker, is_likely=are_codes and marker == "NA"))
    return words, undecided
