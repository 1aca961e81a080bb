"""From a call to the lines that trec_eval would print."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.compat.trec_eval.call import CommandLine
from fairmark.compat.trec_eval.groups import by_group, preference_values
from fairmark.compat.trec_eval.requests import Request
from fairmark.core.arrays import Floats, Ints
from fairmark.core.combine import GEOMETRIC_FLOOR, floored_logs
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.names import in_order
from fairmark.io.text import read_text
from fairmark.tasks.retrieval.matching import Match
from fairmark.tasks.retrieval.ranking import JudgedRanking
from fairmark.tasks.retrieval.reading.faults import quoted
from fairmark.tasks.retrieval.reading.judgements import Judgements

NO_Z_SCORE = -1_000_000
_FORM = "Write each line as: topic measure mean deviation."


@dataclass(frozen=True)
class TrecEvaluation:
    """One run, scored as the command line asks. Warnings are added to `call.problems`."""

    call: CommandLine
    judgements: Judgements
    run: Match

    def lines(self, requests: Sequence[Request]) -> Iterator[str]:
        columns = {request: self._values(request) for request in requests if request.measure.summary != "special"}
        if "q" in self.call.switches:
            cells = [
                (self._label(request), [self._text(request, value) for value in values.tolist()])
                for request, values in columns.items()
                if request.measure.summary != "geometric"
            ]
            for row, topic in enumerate(self._names):
                yield "".join(f"{label}\t{topic}\t{texts[row]}\n" for label, texts in cells)
        for request in requests if "n" not in self.call.switches else ():
            if request.measure.summary != "none":
                yield f"{self._label(request)}\tall\t{self._text(request, self._summary(request, columns))}\n"

    def _warn(self, cause: str, mend: str) -> None:
        self.call.problems.append(Problem("warning", cause, mend))

    @cached_property
    def _ranking(self) -> JudgedRanking:
        ranking = self.run.ranking.cut(self.call.depth).at_level(self.call.level)
        return self._as_asked(ranking) if self.call.qrels_format == "qrels" else ranking

    def _as_asked(self, ranking: JudgedRanking) -> JudgedRanking:
        if "J" not in self.call.switches:
            return ranking
        condensed = ranking.condensed()
        if emptied := int(np.count_nonzero(ranking.retrieved) - np.count_nonzero(condensed.retrieved)):
            self._warn(
                f"-J leaves nothing of {count(emptied, 'ranking')} in {self.run.name}.",
                "They score 0, where trec_eval prints -nan for iprec_at_recall and 11pt_avg.",
            )
        return condensed

    @cached_property
    def _names(self) -> list[str]:
        """The topics that are scored, in bytewise order."""
        call, ranking, complete = self.call, self.run.ranking, "c" in self.call.switches
        names = sorted(name for name in self.judgements.topics if call.topic in (None, name))
        lacking = [name for name in names if name not in self.run.folds]
        if lacking and not complete:
            cause = f"{self.run.name} lacks {count(len(lacking), 'topic')} of the qrels: {some(in_order(lacking))}."
            if ranking.version == 10:
                raise InputError(cause, "Add -c to score them 0, or leave out --like to average over the others.")
            self._warn(cause, "They are left out of the means, which are then not comparable with other runs. Add -c.")
        if ranking.version == 9:
            names = [name for name in names if name in self.run.folds]
        if not names:
            raise InputError(f"-D names the topic {call.topic}, which is not in both files.", "Check its id.")
        return names

    @cached_property
    def _topics(self) -> Ints:
        return self.judgements.places_of(self._names)

    @property
    def _averaged(self) -> int:
        return len(self.judgements.topics if "c" in self.call.switches else self._names)

    @cached_property
    def _preferences(self) -> dict[str, Floats]:
        return preference_values(self.judgements, self._ranking, self._topics)

    @cached_property
    def _by_group(self) -> tuple[JudgedRanking, Callable[[Floats], Floats]]:
        ranking, mean = by_group(self.judgements, self._ranking)
        return self._as_asked(ranking), mean

    def _values(self, request: Request) -> NDArray[Any]:
        """[scored topic]"""
        measure = request.measure
        if measure.formula is None:
            values = self._preferences[measure.name]
            if "Rnonrel" in measure.name and self.judgements.values.min() < 0:
                cause = f"{self.judgements.name} has negative levels, for which {measure.name} is not defined."
                self._warn(cause, "Its values may differ from trec_eval's. Give the non-relevant documents 0.")
        elif measure.needs == "qrels_jg":
            ranking, mean = self._by_group
            values = mean(measure.formula(ranking, *request.arguments))
        else:
            values = measure.formula(self._ranking, *request.arguments)
        values = values[self._topics]
        if measure.summary == "geometric":
            values = floored_logs(values)
        return self._z_scores(request, values) if self.call.z_file and measure.summary != "none" else values

    @cached_property
    def _baselines(self) -> dict[tuple[str, str], tuple[float, float]]:
        assert self.call.z_file
        return read_baselines(self.call.z_file)

    def _z_scores(self, request: Request, values: Floats) -> Floats:
        means, deviations = np.array([self._baselines.get((n, request.label), (math.nan, 0)) for n in self._names]).T
        scores = np.divide(values - means, deviations, out=np.zeros(len(values)), where=deviations != 0)
        if (lacking := (deviations == 0) & (values != means)).any():
            self._warn(
                f"{self.call.z_file} has no mean and deviation above 0 for {request.label} on "
                f"{count(int(lacking.sum()), 'topic')}.",
                f"As in trec_eval, their z-score is {NO_Z_SCORE}, which distorts the summary.",
            )
        return np.where(lacking, NO_Z_SCORE, scores)

    def _summary(self, request: Request, columns: dict[Request, NDArray[Any]]) -> float | str:
        name, rule = request.measure.name, request.measure.summary
        if rule == "special":
            return self.run.tag if name == "runid" else self._averaged
        if name == "num_rel" and "c" in self.call.switches:
            return self._all_relevant()
        total = float(np.cumsum(columns[request])[-1]) + 0.0  # one by one and from 0, for trec_eval's last digit
        if rule == "geometric":
            total += (self._averaged - len(self._names)) * math.log(GEOMETRIC_FLOOR)
            return math.exp(min(total / self._averaged, 700))
        return total if rule == "sum" else total / self._averaged

    def _all_relevant(self) -> int:
        printed, right = int((self.judgements.values > 0).sum()), int(self._ranking.relevant.sum())
        if printed != right:
            self._warn(
                f"With -c, trec_eval's num_rel for all counts every grade above 0, whatever -l says: {printed}.",
                f"At level {self.call.level} it is {right}. No other line is affected.",
            )
        return printed

    def _label(self, request: Request) -> str:
        marked = self.call.z_file and request.measure.name not in ("runid", "relstring")
        return ("Z" if marked else "") + f"{request.label:22}"

    def _text(self, request: Request, value: float | str) -> str:
        if isinstance(value, str):
            return value
        return (
            f"{value:.0f}"
            if request.measure.summary in ("sum", "special") and not self.call.z_file
            else f"{value:6.4f}"
        )


def read_baselines(path: Path) -> dict[tuple[str, str], tuple[float, float]]:
    baselines: dict[tuple[str, str], tuple[float, float]] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = line.split()
        if not fields or fields[0].startswith("#"):
            continue
        try:
            mean, deviation = map(float, fields[2:])
        except ValueError:
            raise InputError(f"{path}, line {number}: {quoted(line.strip())} cannot be read.", _FORM) from None
        if (fields[0], fields[1]) in baselines:
            raise InputError(f"{path}, line {number}: topic {fields[0]} has {fields[1]} already.", "Keep one line.")
        baselines[fields[0], fields[1]] = mean, deviation
    if not baselines:
        raise InputError(f"{path} is empty.", _FORM)
    return baselines
