"""Which metric a name in someone else's table stands for."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any, NoReturn

from fairmark.core.catalogue import Catalogue, one_each, spelled_among
from fairmark.core.errors import InputError
from fairmark.core.metric import CUSTOM_SOURCE, ORGANISERS, PIXEL_UNITS, Bound, Definition, Metric

_DIRECTED = re.compile(r"(?P<name>.+?)\s*(:\s*(?P<direction>higher|lower))?", re.IGNORECASE | re.DOTALL)
# As in "Dice score (%)", "HD95 [mm] ↓" and "Hausdorff distance 95". A noun or an arrow also states a direction.
_UNIT = re.compile(r"(\s*[(\[](mm|%)[)\]]|_mm| ?%)?\s*([↑↓]|\([↑↓]\))?$", re.IGNORECASE)
_NOUNS = {
    1: re.compile(r"([ _]?(score|similarity|coef(f|ficient)?|index))+$", re.IGNORECASE),
    -1: re.compile(r"[ _]?dist(ance)?(?=[ _]?\d*$)", re.IGNORECASE),
}
_PERCENTILE_FIRST = re.compile(r"^(95) ?%? ?(hd|hausdorff)\b", re.IGNORECASE)  # 95HD
_ORDINAL = re.compile(r"(?<=9\d)(th)?([ _]?(percentile|%))?$", re.IGNORECASE)  # Hausdorff 95th percentile
_OPPOSITE_ARROW = {1: "↓", -1: "↑"}
_DISTANCE = re.compile(r"dist|hausdorff|(?<![a-z])([am]?hd|(a|m|ma|rm)s?sd)(?![a-z])", re.IGNORECASE)


class MetricNames:
    """The tasks' metrics, those that `-m NAME:higher` or `-m NAME:lower` declares, and those of stored results."""

    def __init__(
        self,
        catalogues: Sequence[Catalogue],
        asked: Iterable[str] = (),
        catalogue_of: Callable[[str], Catalogue | None] = lambda task: None,
    ) -> None:
        """`catalogue_of` finds that of any task, for its stored results."""
        self.catalogues, self._catalogue_of = catalogues, catalogue_of
        spellings = (name for catalogue in catalogues for d in catalogue for name in (d.name, *d.aliases))
        self._starts = tuple(name.replace("_", "").casefold() for name in spellings)
        self._declared: dict[str, Metric] = {}
        self.asked: list[str] = []
        for text in one_each(asked):
            parts = _DIRECTED.fullmatch(text.strip())
            if not parts:
                raise InputError("-m is given an empty name.", "Name a metric, such as dice.")
            name, direction, known = parts["name"], (parts["direction"] or "").lower(), self.find(parts["name"])
            if direction and not (known and known.definition.direction == direction and known.definition.by_heading):
                self._declared[name.casefold()] = _foreign({"name": name, "direction": direction})
            if self.key(name) not in map(self.key, self.asked):
                self.asked.append(name)

    def complete(self, held: Collection[Metric]) -> None:
        """Let what is asked for without brackets mean the metric of these results, if only one fits."""
        self.asked = list(dict.fromkeys(self._full(name, held) for name in self.asked))

    def _full(self, name: str, held: Collection[Metric]) -> str:
        full = name if self.is_declared(name) else spelled_among(name, held)
        return full if self.key(full) != self.key(name) and full in map(str, held) else name

    def among(self, catalogues: Sequence[Catalogue]) -> MetricNames:
        """The same, knowing only these tasks' metrics."""
        narrowed = copy(self)
        narrowed.catalogues = catalogues
        return narrowed

    def find(self, name: str) -> Metric | None:
        if name.casefold() in self._declared:
            return self._declared[name.casefold()]
        name = _PERCENTILE_FIRST.sub(r"\2\1", name)
        # Most names are targets', and to try each spelling of those would take seconds in a wide table.
        if not re.sub(r"[\s_-]", "", name).casefold().startswith(self._starts):
            return None
        bare = _ORDINAL.sub("", _UNIT.sub("", name))
        readings = [(name, None), (bare, None), *((noun.sub("", bare), sign) for sign, noun in _NOUNS.items())]
        for text, sign in readings:
            if (metric := self._listed(text)) and sign in (None, metric.sign):
                return None if _OPPOSITE_ARROW[metric.sign] in name else metric
        return None

    def _listed(self, text: str) -> Metric | None:
        for spelling in dict.fromkeys([text, re.sub(r"[ _-](?=9\d)", "", text), re.sub(r"[ -]", "_", text)]):
            for catalogue in (catalogue for catalogue in self.catalogues if catalogue.in_other_tables):
                if (metric := catalogue.find(spelling)) and not metric.pooled:
                    return metric
        return None

    def read(self, name: str, source: str) -> Metric:
        if metric := self.find(name):
            return metric
        raise unknown_direction(name, source)

    def is_declared(self, name: str) -> bool:
        """Whether -m gives its direction."""
        return name.casefold() in self._declared

    def key(self, name: str) -> str:
        """The same text for all spellings of a metric."""
        return str(self.find(name) or name).casefold()

    def is_asked(self, name: str) -> bool:
        return self.key(name) in map(self.key, self.asked)

    def is_kin(self, name: str) -> bool:
        """Whether it is asked for, or is another definition of one that is: `hd` of `hd95`."""
        metric, asked = self.find(name), filter(None, map(self.find, self.asked))
        return self.is_asked(name) or any(metric and metric.definition == other.definition for other in asked)

    def reveals_failures(self, name: str) -> bool:
        """Whether it is an overlap, and -m asks for a distance: the overlap shows which distances are failures."""
        metric = self.find(name)
        return bool(metric and shows_overlap(metric)) and any(
            map(is_distance, filter(None, map(self.find, self.asked)))
        )

    def names_a_metric(self, name: str) -> bool:
        return self.is_heading(name) or self.is_asked(name)

    def is_heading(self, name: str) -> bool:
        """Whether a column or a file of this name holds a metric, though -m does not say so."""
        return bool((metric := self.find(name)) and metric.definition.by_heading)

    def catalogue_of(self, task: str) -> Catalogue | None:
        return next((catalogue for catalogue in self.catalogues if catalogue.task == task), None) or self._catalogue_of(
            task
        )

    def stored(self, task: str, description: Mapping[str, Any]) -> Metric:
        """The metric that a result folder describes. It need not be one that this release has."""
        name = description["name"]
        if description.get("source") in (CUSTOM_SOURCE, ORGANISERS):  # even if the task has since gained that name
            return _foreign(description)
        catalogue = self.catalogue_of(task)
        with suppress(InputError):
            metric = catalogue.read(name) if catalogue else self.find(name)
            if metric and metric.definition.direction == description["direction"]:
                return replace(metric, in_pixels=description.get("unit") in PIXEL_UNITS.values())
        return _foreign(description)


def unknown_direction(name: str, source: str) -> InputError:
    return InputError(
        f"{source}: fairmark does not know whether higher or lower is better for '{name}'.",
        f"Say which: -m '{name}:higher' or -m '{name}:lower'. `fairmark metrics` lists those that it knows.",
    )


def is_overlap(metric: Metric) -> bool:
    """Whether it is 0 exactly where two masks share nothing, and undefined where both are empty."""
    return metric.definition.name in ("dice", "iou") and metric.sign > 0


def shows_overlap(metric: Metric) -> bool:
    """Whether it is 0 where one of two masks is empty."""
    return is_overlap(metric) or (metric.definition.name in ("precision", "recall", "nsd") and metric.sign > 0)


def is_distance(metric: Metric) -> bool:
    """Whether it is a distance between two masks, which has no value where one is empty."""
    return metric.sign < 0 and bool(_DISTANCE.search(metric.definition.name))


def _elsewhere(*_: object) -> NoReturn:
    raise NotImplementedError("another tool computes this metric")


def _foreign(description: Mapping[str, Any]) -> Metric:
    higher = {"higher": True, "lower": False}[description["direction"]]
    endless, best, worst = math.inf if higher else -math.inf, description.get("best"), description.get("worst")
    return Metric(
        Definition(
            description["name"],
            description.get("definition", ""),
            description.get("source", ""),
            "higher" if higher else "lower",
            best=endless if best is None else float(best),
            worst=-endless if worst is None else Bound(worst, _elsewhere) if isinstance(worst, str) else float(worst),
            unit=description.get("unit", ""),
            formula=_elsewhere,
        )
    )
