"""With two classes, fairmark takes the positive class from the names only where they leave no doubt.

That is the case for the usual pairs such as `0` and `1`, for any class next to a negative name such as `benign`, and
for a name next to its negation, such as `tumour` and `no tumour`. With other names, such as `cat` and `dog` or `1` and
`2`, every metric that depends on the positive class needs `--positive`.

In scikit-learn, a single column of scores belongs to the last class in sorted order. So if the positive class sorts
first, as `covid` does before `normal`, such an array is ambiguous. Pass `positive=`, or both columns of
`predict_proba`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from fairmark.core.errors import InputError, Message, about_option, bad_option, some, with_nearest
from fairmark.core.names import bare, fold
from fairmark.tasks.classification.limits import MAX_CLASSES

_WHOLE = re.compile(r"([+-]?\d{1,15})[.,]0*([eE][+-]?0+)?")  # also as np.savetxt writes it
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
NEGATIVE_AND_POSITIVE = (
    ("0", "1"),
    ("-1", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("neg", "pos"),
    ("absent", "present"),
)
NEGATIVE_NAMES = {"negative", "normal", "healthy", "control", "benign", "nofinding"}
_FLAGS = {"false": "0", "true": "1", "0": "false", "1": "true"}


def class_name(cell: object) -> str:
    """A whole number has one spelling, as pandas writes 1.0 for 1 in a column with a gap."""
    text = str(cell).strip()
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def read_classes(given: str | Iterable[object]) -> tuple[str, ...]:
    names = tuple(map(class_name, given.split(",") if isinstance(given, str) else given))
    if len(names) < 2 or "" in names or len(set(map(fold, names))) < len(names):
        raise bad_option("classes", ",".join(names), "Name two or more, each once, as in mild,moderate,severe.")
    return names


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    positive: int | None = None  # of two
    is_stated: bool = False  # the user has listed them, which gives them an order and numbers from 0
    is_positive_stated: bool = False

    def __len__(self) -> int:
        return len(self.names)

    @property
    def upper(self) -> int:
        """Of two classes, the one that a higher score stands for in the evidence."""
        return 1 if self.positive is None else self.positive

    @cached_property
    def are_numbers(self) -> bool:
        return all(map(_NUMBER.fullmatch, self.names))

    @property
    def have_order(self) -> bool:
        """Numbers with a gap may lack a grade, which would change the distances between the others."""
        if self.is_stated or len(self) == 2:
            return True
        if not self.are_numbers:
            return False
        numbers = list(map(float, self.names))
        return len({round(high - low, 9) for low, high in zip(numbers, numbers[1:], strict=False)}) == 1  # noqa: RUF007

    def find(self, text: object) -> int | None:
        return self._places.get(fold(class_name(text)) if not _is_number(text) else _number_key(text))

    @cached_property
    def _places(self) -> dict[str, int]:
        places = {_number_key(n) if _is_number(n) else fold(n): place for place, n in enumerate(self.names)}
        if set(places) in ({"0", "1"}, {"false", "true"}):
            return places | {_FLAGS[name]: place for name, place in places.items()}
        if self.is_stated and not any(map(_is_number, self.names)):
            return places | {str(place): place for place in range(len(self))}
        return places


def _is_number(text: object) -> bool:
    return bool(_NUMBER.fullmatch(class_name(text)))


def _number_key(text: object) -> str:
    return re.sub(r"^\+?0*(?=\d)", "", class_name(text))


def classes_of(source: str, found: Sequence[str], stated: Sequence[str] | None, positive: str | None) -> Classes:
    """`found` are the truth's names. Unless they are stated, they are sorted as scikit-learn sorts them."""
    if len(stated or found) > MAX_CLASSES:
        raise InputError(
            f"{source} has {len(stated or found):,} classes, past the limit of {MAX_CLASSES:,}.",
            Message("Check that the right column is read, and name it with {column}."),
        )
    names = tuple(stated or sorted(found, key=float if all(map(_NUMBER.fullmatch, found)) else str))
    classes = Classes(names, is_stated=bool(stated))
    for place, name in enumerate(names):
        if (other := classes.find(name)) not in (place, None):
            raise InputError(f"{source} has the classes '{name}' and '{names[other or 0]}'.", "Spell each one way.")
    if positive is None:
        return Classes(names, _usual_positive(names), bool(stated))
    if len(names) > 2:
        cause = about_option("positive", positive, f"there are {len(names):,} classes, but this option is for two.")
        raise InputError(cause, "Leave it out: each class is then scored against the rest.")
    if classes.find(positive) is None:
        cause = Message("{positive} {}: there is no such class.", with_nearest([positive], names))
        raise InputError(cause, f"Choose between {some(names)}.")
    return Classes(names, classes.find(positive), bool(stated), is_positive_stated=True)


def _usual_positive(names: Sequence[str]) -> int | None:
    """Only where the names leave no doubt: 1 beside 0, anything beside normal, or tumour beside no tumour."""
    if len(names) != 2:
        return None
    found = []
    for place, (name, other) in enumerate((names, names[::-1])):
        is_denied = bare(other) in (prefix + bare(name) for prefix in ("no", "non", "not"))
        if (other.casefold(), name.casefold()) in NEGATIVE_AND_POSITIVE or bare(other) in NEGATIVE_NAMES or is_denied:
            found.append(place)
    return found[0] if len(found) == 1 else None


def hints_at_negative(heading: str, classes: Classes) -> bool:
    """As prob_neg or pBenign does, which a reader would not take for the positive class's score."""
    words = set(map(str.casefold, re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", heading)))
    return not words.isdisjoint({*NEGATIVE_NAMES, "neg", "absent", classes.names[1 - classes.upper].casefold()})


def needs_positive(what: str, classes: Classes) -> InputError:
    first, second = classes.names
    return InputError(
        f"{what}, and the names {first} and {second} do not say which class is positive.",
        Message(
            "Say which, as in {positive} {}.",
            second,
            for_entrants=f"Name the column after its class, such as {second}.",
        ),
    )
