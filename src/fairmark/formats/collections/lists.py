"""The words in one cell of a table. A space may part two words, or join one."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from fairmark.core.errors import InputError, Problem
from fairmark.formats.collections.headings import Known, is_list, spelling

NOTHING = frozenset({"", "NA", "N/A", "#N/A", "<NA>", "nan", "NaN", "NULL", "set()", "character(0)"})
_BRACKETED = re.compile(r"\[.*\]|\{.*\}|c?\(([\d'\"].*)?\)", re.DOTALL)  # as Python, NumPy, R and JSON write a list
_ITEM = re.compile(r"""(?:np\.\w+\()?(?:'([^']*)'|"([^"]*)"|([^\s,()]+))""")


def split_cells(heading: str, cells: Sequence[str], known: Known) -> list[list[str]]:
    """Under a plural heading, spaces part the words unless another mark does. A known word is never cut."""
    is_plural, whole = is_list(heading), {cell for cell in cells if known and spelling(cell) in known}
    plain = [cell for cell in cells if cell not in whole and not _BRACKETED.fullmatch(cell)]
    joined = "".join(plain)
    marks = [mark for mark in ";|\n\v" + "," * is_plural if mark in joined]
    # A few stray marks do not make one word of every list that has only spaces.
    by_spaces = is_plural and (not marks or _has_spaced_lists(plain, marks))

    def split(cell: str) -> list[str]:
        if cell in whole:
            return [cell]
        if cell in NOTHING:
            return []
        if _BRACKETED.fullmatch(cell):
            return [word for groups in _ITEM.findall(cell.removeprefix("c")[1:-1]) if (word := "".join(groups).strip())]
        if by_spaces:
            return re.findall(r"[^\s;|,]+", cell) if marks else cell.split()
        pieces = map(str.strip, cell.split(marks[0])) if marks else [cell]
        return [word for piece in pieces if piece for word in _known_words(piece, known)]

    return list(map(split, cells))


def as_cell(word: str) -> str:
    """What `split_cells` reads as this one word: NA would be none, and a;b two."""
    if word not in NOTHING and not _BRACKETED.fullmatch(word) and not re.search(r"[;|\n\v]", word):
        return word
    return f'["{word}"]' if "'" in word else f"['{word}']"


def refuse_vectors(source: str, lists: Collection[Sequence[object]]) -> None:
    """[0, 1, 0] would be read as the words 0 and 1, which nearly every answer then shares with the truth."""
    if lists and all(len(own) > 1 and {spelling(str(word)).rstrip(".") for word in own} <= {"0", "1"} for own in lists):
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


def doubts(source: str, heading: str, cells: Sequence[str], lists: Sequence[list[str]], rows: int) -> Iterator[Problem]:
    words = dict.fromkeys(word for own in lists for word in own)
    spaced = [word for word in words if " " in word or "," in word]
    parts = {word: word.replace(",", " ").split() for word in words}
    distinct = len({part for own in parts.values() for part in own})
    made_of_others = [word for word in spaced if all(part in words for part in parts[word])]
    if made_of_others or (2 * len(spaced) >= len(words) and spaced and len(words) >= distinct):
        mend = "call the column words" if not is_list(heading) else "put the same mark between the words of every row"
        yield Problem(
            "warning", f"{source}: '{(made_of_others or spaced)[0]}' is read as one word.", f"If it is a list, {mend}."
        )
    cut = next((cell for cell, own in zip(cells, lists, strict=True) if own[1:] and own == cell.split()), None)
    if cut and 3 * len(cells) <= rows and len(cells) < distinct:
        yield Problem(
            "warning",
            f"{source}: '{cut}' is read as several words, since its column is called {heading}.",
            "If it is one, call the column word.",
        )
