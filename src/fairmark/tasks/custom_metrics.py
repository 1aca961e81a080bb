"""Custom metrics: a user's plain function of one case, whose values are averaged."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fairmark.core.catalogue import Catalogue, one_each
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, with_nearest
from fairmark.core.metric import CUSTOM_SOURCE, Definition, Metric
from fairmark.core.scores import Scores
from fairmark.core.selection import select
from fairmark.core.status import NO_ROW, Status

if TYPE_CHECKING:
    import polars as pl

    from fairmark.tasks.base import AnyTask

_TEXT = re.compile(r"(?P<path>.+:(?!(?:higher|lower)$)[^\W\d][\w.]*)\s*(?:\((?P<settings>[^()]*)\))?")
_SETTINGS = ("direction", "worst", "best", "unit", "name")


@dataclass(frozen=True)
class CustomFunction:
    function: Callable[..., float]
    name: str
    direction: str
    worst: float
    best: float | None = None
    unit: str = ""
    source: str = CUSTOM_SOURCE

    def metric_for(self, task: AnyTask) -> Metric:
        definition = Definition(
            self.name,
            " ".join((inspect.getdoc(self.function) or "").partition("\n\n")[0].split()),
            self.source,
            "higher" if self.direction == "higher" else "lower",
            self._best,
            self.worst,
            self.unit,
            formula=task.custom_formula(self._value, self.worst),
            vacuous=self.worst if self.best is None else None,
        )
        return Metric(definition)

    @property
    def _best(self) -> float:
        return (math.inf if self.direction == "higher" else -math.inf) if self.best is None else self.best

    def _value(self, *case: Any) -> float:
        try:
            found = float(self.function(*case))
        except Exception as error:
            from fairmark.io.plugins import fault_in

            raise InputError(f"The metric {self.name} failed ({fault_in(error)}).", "Correct its function.") from error
        if not (math.isfinite(found) and min(self._best, self.worst) <= found <= max(self._best, self.worst)):
            ends = f"the best is {self._best:g} and the worst {self.worst:g}"
            raise InputError(
                f"The metric {self.name} gave {found}, where {ends}.", "Return a finite number between those."
            )
        return found


MetricsArgument = str | CustomFunction | Iterable[str | CustomFunction]


def custom_metric(
    function: Callable[..., float],
    *,
    direction: str,
    worst: float,
    best: float | None = None,
    unit: str = "",
    name: str | None = None,
) -> CustomFunction:
    """Turn a function of one case into a metric that you can list in `metrics`. Its values are averaged over the cases.

    >>> import fairmark
    >>> def excess(truth, submission, spacing):
    ...     return (submission & ~truth).sum()
    >>> metric = custom_metric(excess, direction="lower", worst=4, best=0)
    >>> fairmark.score_segmentation([[0, 0, 1, 1]], [[1, 1, 1, 0]], metrics=[metric]).value("excess")
    2.0

    Args:
        function: It returns a number. Its arguments depend on the task. In segmentation they are two Boolean arrays and
            the spacing.
        direction: "higher" or "lower", whichever is better.
        worst: The value that a missing case, a missed structure or a false structure counts as. No value may be worse.
        best: The best possible value, if there is one. Without it, `absent="score"` cannot reward a correctly empty
            prediction.
        unit: The unit to show in tables and reports.
        name: The metric's name, which must differ from those of the task's other metrics. The default is the function's
            name.
    """
    name = name or getattr(function, "__name__", "")
    if not callable(function):
        raise InputError(f"A custom metric is a function, and not a {type(function).__name__}.", "Pass the function.")
    if direction not in ("higher", "lower"):
        raise InputError(f"The direction of {name} cannot be {direction!r}.", "Say higher or lower.")
    for end, number in {"worst": worst, "best": worst if best is None else best}.items():
        if not (isinstance(number, Real) and math.isfinite(number)):
            raise InputError(f"The {end} value of {name} cannot be {number!r}.", "Give a finite number.")
    if best is not None and (best <= worst if direction == "higher" else best >= worst):
        raise InputError(f"For {name}, best is not {direction} than worst.", "Correct direction, best or worst.")
    return CustomFunction(function, name, direction, float(worst), None if best is None else float(best), unit)


def check_name(name: str, catalogue: Catalogue, taken: Iterable[str] = ()) -> None:
    """Only this task's metrics count, so installing another task cannot cause a clash."""
    from fairmark.core.metric_names import MetricNames

    is_taken = name in ("consensus", *taken) or bool(MetricNames([catalogue]).find(name))
    with suppress(InputError):
        is_taken |= bool(catalogue.read(name))
    if is_taken or not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise InputError(f"{name} cannot be a metric's name.", "Use lower-case letters, digits and _, and a new name.")


def read_metrics(given: object, task: AnyTask) -> list[str | Metric]:
    """What a caller lists: the texts of the task's own metrics, and the custom ones, whose code this loads."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    listed: list[str | Metric] = []
    for item in [] if given is None else given if several else [given]:  # type: ignore[attr-defined]
        if inspect.isfunction(item):
            raise InputError(
                f"fairmark does not know whether higher or lower is better for the function {item.__name__}.",
                'Pass fairmark.custom_metric(function, direction="higher", worst=0).',
            )
        # Other objects stand for their text, as ir_measures' nDCG@10 does.
        for metric in [item] if isinstance(item, CustomFunction) else map(_loaded, one_each([str(item)])):
            if isinstance(metric, CustomFunction):
                check_name(metric.name, task.catalogue, map(str, listed))
            listed.append(metric if isinstance(metric, str) else metric.metric_for(task))
    return listed


def _loaded(text: str) -> str | CustomFunction:
    """The function that `FILE.py:NAME(direction=lower,worst=9)` names. Any other text stays as it is."""
    if not (parts := _TEXT.fullmatch(text.strip())):
        return text
    from fairmark.io.plugins import Plugin

    pairs = (item.partition("=") for item in (parts["settings"] or "").split(",") if item.strip())
    settings: dict[str, Any] = {key.strip().casefold(): value.strip(" '\"") for key, _, value in pairs}
    if unknown := [key for key in settings if key not in _SETTINGS]:
        cause = f"'{text}': a custom metric takes no {with_nearest(unknown, _SETTINGS)}."
        raise InputError(cause, "It takes direction and worst, and optionally best, unit and name.")
    if not {"direction", "worst"} <= settings.keys():
        raise InputError(
            f"'{text}' does not give both its direction and its worst value, which a missing case counts as.",
            f"Add them, as in '{parts['path']}(direction=higher,worst=0)'.",
        )
    for end in settings.keys() & {"worst", "best"}:
        with suppress(ValueError):
            settings[end] = float(settings[end])
    settings.setdefault("name", re.split(r"[:.]", parts["path"])[-1])
    return custom_metric(Plugin(parts["path"], Path.cwd()).load(), **settings)


def with_custom_metrics(
    scores: Scores, metrics: Sequence[Metric], arguments: Callable[[Mapping[str, pl.DataFrame]], Sequence[Any]]
) -> Scores:
    """For a task with tables of evidence. `arguments` makes a function's arguments from one case's rows of each."""
    if not metrics:
        return scores
    shape, overall = (*scores.values.shape[:3], len(metrics)), scores.targets.index(ALL)
    values, statuses = np.full(shape, np.nan), np.full(shape, NO_ROW, np.uint8)
    statuses[:, :, overall] = scores.statuses[:, :, overall].max(axis=2, keepdims=True)
    for a in range(len(scores.algorithms)):
        tables = select(scores, algorithms=[a]).evidence
        parts = {name: table.partition_by("case", as_dict=True) for name, table in tables.items()}
        for c in np.flatnonzero(statuses[a, :, overall, 0] != Status.SKIPPED).tolist():
            case = arguments({name: parts[name].get((scores.cases[c],), tables[name].clear()) for name in tables})
            for m, metric in enumerate(metrics):
                assert metric.definition.formula
                is_answered = statuses[a, c, overall, m] == Status.OK
                values[a, c, overall, m] = metric.definition.formula(*case) if is_answered else metric.floor
    return replace(
        scores,
        metrics=(*scores.metrics, *metrics),
        values=np.concatenate([scores.values, values], axis=3),
        statuses=np.concatenate([scores.statuses, statuses], axis=3),
    )
