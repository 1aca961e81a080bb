"""From the texts of -m to the lines to print."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from fairmark.compat.trec_eval.call import CommandLine, whole
from fairmark.compat.trec_eval.measures import GROUPS, MEASURES, Measure
from fairmark.core.errors import InputError, Problem, nearest
from fairmark.tasks.retrieval.graded import Gain


@dataclass(frozen=True)
class Request:
    label: str
    measure: Measure
    arguments: tuple[object, ...] = ()  # of its formula, after the ranking


def chosen(call: CommandLine, version: int) -> dict[Measure, str]:
    """The measures in print order, each with the text after its dot. The first that is given holds."""
    given: dict[str, str] = {}
    for text in call.measures or ["official"]:
        name, dot, parameters = text.partition(".")
        if dot and not parameters:
            raise InputError(f"-m {text} has nothing after its dot.", f"Write -m {name}.")
        if name in GROUPS:
            given = {measure.name: "" for measure in GROUPS[name] if measure.since <= version} | given
        elif name not in MEASURES:
            raise InputError(f"-m {text}: there is no such measure.", _suggestion(name))
        elif MEASURES[name].since > version:
            raise InputError(f"-m {name}: trec_eval 9 does not have it.", "Add --like trec_eval-10.")
        elif not given.get(name):
            given[name] = parameters
        elif parameters not in ("", given[name]):
            mend = f"As in trec_eval, -m {name}.{given[name]} is used. Give all cutoffs at once, separated by commas."
            call.problems.append(Problem("warning", f"-m {text} is ignored.", mend))
        if parameters and (name in GROUPS or MEASURES[name].takes == "nothing"):
            mend = "For a cutoff, use a measure that has one, such as map_cut.10, or cut the run with -M."
            call.problems.append(
                Problem("warning", f"-m {text}: {name} takes no parameter, so {parameters} is ignored.", mend)
            )
    return {measure: given[name] for name, measure in MEASURES.items() if name in given}


def _suggestion(name: str) -> str:
    if (found := re.fullmatch(r"(.+)[_@](\d+)", name)) and found[1] in MEASURES:
        return f"Write -m {found[1]}{'_cut' * (f'{found[1]}_cut' in MEASURES)}.{found[2]}."
    return f"The nearest is {nearest(name, [*MEASURES, *GROUPS])}; `fairmark trec-eval -h` lists them."


def requests(call: CommandLine, version: int) -> list[Request]:
    measures = chosen(call, version)
    for measure in measures:
        if measure.needs not in ("", call.qrels_format.replace("qrels_prefs", "prefs")):
            wanted = "prefs or -R qrels_prefs" if measure.needs == "prefs" else measure.needs
            group = {"qrels": "all_trec", "qrels_jg": "qrels_jg"}.get(call.qrels_format, "all_prefs")
            raise InputError(
                f"{measure.name} cannot be computed from judgements in the format {call.qrels_format}.",
                f"Give -R {wanted}, or choose among the measures of -m {group}.",
            )
    return [request for measure, text in measures.items() for request in _of(measure, text, call)]


def _of(measure: Measure, given: str, call: CommandLine) -> Iterator[Request]:
    name, what = measure.name, f"-m {measure.name}.{given}:"
    parts, label = (given or measure.default).split(","), f"{name}_{given}" if given else name
    match measure.takes:
        case "nothing":
            yield Request(name, measure)
        case "cutoffs":
            cutoffs = sorted(whole(part, f"{what} the cutoff", call.problems) for part in parts)
            if cutoffs[0] == 0 or len(set(cutoffs)) < len(cutoffs):
                raise InputError(f"{what} a cutoff is 0, or is given twice.", "Give each cutoff once, as 1 or more.")
            yield from (Request(f"{name}_{cutoff}", measure, (cutoff,)) for cutoff in cutoffs)
        case "fractions":
            fractions = sorted(_number(part, what) for part in parts)
            if len(set(fractions)) < len(fractions):
                raise InputError(f"{what} a number is given twice.", "Give each once.")
            yield from (Request(f"{name}_{fraction:.2f}", measure, (fraction,)) for fraction in fractions)
        case "points":
            points = [_number(part, what) for part in parts]
            if points != sorted(points):
                cause = f"{what} trec_eval gives a wrong value for points that do not rise."
                call.problems.append(Problem("warning", cause, "fairmark uses the correct precision at each point."))
            yield Request(label, measure, (tuple(sorted(points)),))
        case "worths":
            yield Request(label, measure, (_numbers(parts, 4, what, low=-math.inf), call.collection))
        case "beta":
            yield Request(label, measure, _numbers(parts, 1, what))
        case "length":
            yield Request(label, measure, (whole(",".join(parts), f"{what} the length", call.problems),))
        case _:
            persistence, gains = _pairs(measure, parts if given else [], what)
            if measure.takes == "gains":
                call.problems += _close_gains(gains, what)
            gain = Gain(tuple(gains.items()))
            arguments = {"gains": (gain,), "persistence": (persistence,), "bias": (persistence, gain)}
            yield Request(label, measure, arguments[measure.takes])


def _number(text: str, what: str, low: float = 0, high: float = math.inf) -> float:
    number = float(text) if re.fullmatch(r"\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*", text, re.I | re.A) else math.nan
    if not (low <= number <= high and abs(number) < 1e100):
        bounds = f" from 0 to {high:g}" if high < math.inf else ", 0 or more" if low == 0 else ""
        raise InputError(f"{what} '{text}' cannot be used.", f"Give a number{bounds}.")
    return number


def _numbers(parts: list[str], wanted: int, what: str, low: float = 0) -> tuple[float, ...]:
    if len(parts) != wanted:
        raise InputError(f"{what} there are {len(parts)} numbers.", f"Give {wanted}.")
    return tuple(_number(part, what, low) for part in parts)


def _pairs(measure: Measure, parts: list[str], what: str) -> tuple[float, dict[int, float]]:
    """GRADE=GAIN, and p=PERSISTENCE."""
    persistence, gains = 0.9, {}
    for key, equals, text in (part.partition("=") for part in parts):
        if equals and key == "p" and measure.takes != "gains":
            persistence = _number(text, what, high=1)
        elif equals and re.fullmatch(r"\d{1,9}", key, re.ASCII):
            if int(key) in gains:
                raise InputError(f"{what} the grade {key} is given twice.", "Give it one gain.")
            gains[int(key)] = _number(text, what, low=-math.inf)
        else:
            form = "GRADE=GAIN, such as 1=1,2=3" if measure.takes == "gains" else "p=PERSISTENCE, such as p=0.8"
            cut = " For a cutoff, use ndcg_cut." if measure.name == "ndcg" else ""
            raise InputError(f"{what} '{key}{equals}{text}' cannot be read.", f"Write {form}.{cut}")
    return persistence, gains


def _close_gains(gains: dict[int, float], what: str) -> Iterator[Problem]:
    nearby = {0, *(grade for gain in gains.values() for grade in (math.floor(gain), math.ceil(gain)))}
    scale = sorted({*gains.values(), *(grade for grade in nearby if grade >= 0 and grade not in gains)})
    if any(higher - lower < 1 for lower, higher in pairwise(scale)):
        cause = f"{what} trec_eval can put gains that differ by less than 1 in the wrong order."
        yield Problem("warning", cause, "fairmark uses the true ideal ranking, so the values may differ.")
