"""A task's metrics, and the reader of their text forms."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from fairmark.core.errors import InputError, nearest, some
from fairmark.core.metric import Bound, Definition, Metric, Parameter, Setting, spell

Formula = TypeVar("Formula", bound=Callable[..., Any])

_NUMBER = r"\d+(?:\.\d*)?(?:e[+-]?\d+)?"
# What may follow a name: `95`, `(unit=voxel)`, and `@2` or trec_eval's `_10` or `.10`, before or after the brackets.
_TAIL = re.compile(
    rf"(?P<suffix>{_NUMBER})?(?:(?:@|[_.](?=\d))(?P<early>[^()@]+))?(?:\((?P<named>[^()]*)\))?(?:@(?P<at>[^()@]+))?"
)


class Catalogue:
    """The metrics of one task. `Catalogue("counting")` creates an empty catalogue for a task named counting."""

    def __init__(
        self,
        task: str,
        definitions: Iterable[Definition] = (),
        *,
        case: str = "case",
        order: int = 100,
        in_other_tables: bool = True,
    ) -> None:
        self.task = task
        self.case = case  # what the task's field calls one
        self.order = order  # in lists of tasks; where two have a metric of one name, a table means the earlier's
        self.in_other_tables = in_other_tables  # False where other tools use its metrics' names for other things
        self._definitions = list(definitions)

    def __iter__(self) -> Iterator[Definition]:
        return iter(self._definitions)

    def declare(self, name: str = "", /, **fields: Any) -> Callable[[Formula], Formula]:
        """A decorator that declares the metric which a function computes. The docstring becomes its description.

        Args:
            name: The metric's name. By default the function's.
            fields: `direction` ("higher" or "lower"), `best`, `worst` and `source`, and optionally `unit`.
        """

        def add(formula: Formula) -> Formula:
            sentence = " ".join((inspect.getdoc(formula) or "").split())
            definition = Definition(name or formula.__name__, sentence, formula=formula, **fields)
            sign, worst = {"higher": 1, "lower": -1}.get(definition.direction), definition.worst
            if not sign or not (isinstance(worst, Bound) or sign * definition.best > sign * worst):
                raise ValueError(
                    f"the direction of {definition.name} must be higher or lower, and lead from worst to best"
                )
            self._definitions.append(definition)
            return formula

        return add

    def include(self, other: Catalogue) -> None:
        # Take on the metrics that another file declares.
        self._definitions += other

    def read_all(
        self, texts: Iterable[str], defaults: Mapping[str, Mapping[str, str]] | None = None
    ) -> tuple[Metric, ...]:
        # Each metric once, in the order given. A text may hold several, between commas.
        metrics = (self.read(text, defaults) for text in one_each(texts))
        return tuple({str(metric): metric for metric in metrics}.values())

    def read(self, text: str, defaults: Mapping[str, Mapping[str, str]] | None = None) -> Metric:
        # `defaults` holds, by metric, the settings to use where the text gives none.
        definition, tail = self._split(text)
        given = {**(defaults or {}).get(definition.name, {}), **_given(definition, tail, text)}
        return Metric(definition, {p.name: _setting(p, given.get(p.name), text) for p in definition.parameters})

    def find(self, text: str) -> Metric | None:
        # Quicker than a failing `read`, which looks for the nearest name.
        with suppress(InputError):
            return self.read(text) if self._named_by(text) else None
        return None

    def _named_by(self, text: str) -> tuple[Definition, re.Match[str]] | None:
        folded = "".join(text.split()).casefold()
        names = {name.casefold(): d for d in self for name in (d.name, *d.aliases)}
        for name in sorted(names, key=len, reverse=True):
            if folded.startswith(name) and (tail := _TAIL.fullmatch(folded, len(name))):
                return names[name], tail
        return None

    def _split(self, text: str) -> tuple[Definition, re.Match[str]]:
        if found := self._named_by(text):
            return found
        folded = "".join(text.split()).casefold()
        guess = nearest(re.split(r"[(@\d]", folded)[0], (definition.name for definition in self))
        raise InputError(
            f"'{text}' is not a {self.task} metric" + (f"; the nearest is {guess}." if folded[:1].isalpha() else "."),
            f"`fairmark metrics {self.task}` lists them and shows how they are written.",
        )


def one_each(texts: Iterable[str]) -> list[str]:
    """The metrics' texts, cut at the commas between them."""
    return [part for text in texts for part in re.split(r",(?![^()]*\))", text)]


def spelled_among(text: str, metrics: Collection[Metric]) -> str:
    """The full name of the one that a text means. Parameters may be left out where only one fits. Else the text."""
    catalogue = Catalogue("", [metric.definition for metric in metrics])
    try:
        meant, given = catalogue.read(text), _given(*catalogue._split(text), text)
    except InputError:
        return text
    stated = [p.name for p in meant.definition.parameters if p.name in given or p.place != "named"]
    fitting = {
        str(metric)
        for metric in metrics
        if metric.definition.name == meant.definition.name
        and all(metric.settings.get(name) == meant.settings[name] for name in stated)
    }
    return fitting.pop() if len(fitting) == 1 else str(meant)


def _given(definition: Definition, tail: re.Match[str], text: str) -> dict[str, str]:
    """The settings that a text spells out, by parameter."""
    placed: dict[str, str] = {parameter.place: parameter.name for parameter in definition.parameters}
    names = [parameter.name for parameter in definition.parameters]
    pairs = [
        (placed.get(place, "number there"), tail[group])
        for place, group in (("suffix", "suffix"), ("at", "early"), ("at", "at"))
        if tail[group]
    ]
    pairs += [item.partition("=")[::2] for item in (tail["named"] or "").split(",") if item]
    given: dict[str, str] = {}
    for name, value in pairs:
        if name not in names:
            mend = f"It takes {some(names)}." if names else f"Write {definition.name} alone."
            raise InputError(f"'{text}': {definition.name} takes no {name}.", mend)
        if name in given:
            raise InputError(f"'{text}' sets {name} twice.", "Keep one.")
        given[name] = value.strip("'\"")  # as Python would write it
    return given


def _setting(parameter: Parameter, value: str | None, text: str) -> Setting:
    if value is None and not parameter.required:
        return parameter.default
    if parameter.choices:
        if value not in parameter.choices:
            raise InputError(
                f"'{text}': {parameter.name} cannot be '{value}'.", f"Choose {' or '.join(parameter.choices)}."
            )
        return value
    low, high = parameter.bounds
    number = float(value) if value and re.fullmatch(rf"{_NUMBER}|\.\d+", value) else math.nan
    if not low <= number <= high or (parameter.whole and not number.is_integer()):
        example = re.search(r", as in `([^`]*)`", parameter.sentence)
        raise InputError(
            f"'{text}' has no usable {parameter.name}.",
            f"Give a {'whole ' if parameter.whole else ''}number from {spell(low)} to {spell(high)}"
            + (f", as in {example[1]}." if example else "."),
        )
    return int(number) if parameter.whole else number
