"""What a reader has asked of a board, in its address."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fairmark.challenge.entries import Filter
from fairmark.core.combine import ALL
from fairmark.core.errors import plain, some
from fairmark.server.models import Submission
from fairmark.server.refusals import RefusedError

CONSENSUS = "consensus"


@dataclass(frozen=True)
class Choice:
    target: str = ALL
    stratum: str = ""
    metric: str = ""
    input_used: str = ""
    external_data: str = ""
    search: str = ""
    show: str = "best"

    @classmethod
    def of(cls, query: Mapping[str, Any], inputs_used: Sequence[str]) -> Choice:
        choice = cls(**{name: str(query[name]).strip()[:200] for name in cls.__dataclass_fields__ if query.get(name)})
        _check("input_used", choice.input_used, inputs_used)
        _check("external_data", choice.external_data, ("yes", "no"))
        _check("show", choice.show, ("best", "every"))
        return choice

    def check(self, facts: Mapping[str, Any]) -> None:
        """Another table than the one asked for would be a wrong number."""
        _check("target", self.target, facts["targets"])
        _check("stratum", self.stratum, [name for name in facts["strata"] if name])
        _check("metric", self.metric, [*(metric["name"] for metric in facts["metrics"]), CONSENSUS])

    @property
    def within(self) -> Filter:
        return Filter(self.input_used, self.external_data)

    @property
    def is_ranked(self) -> bool:
        """Ranks exist only for the boards that were made beforehand."""
        return self.show == "best" and not self.search

    def admits(self, own: Submission) -> bool:
        text = f"{own.team.name} {own.method} {own.external_data} {own.citation}".casefold()
        found = all(word in text for word in self.search.casefold().split())
        return found and self.within.admits(own.input_used, bool(own.external_data))


def _check(name: str, given: str, known: Sequence[str]) -> None:
    if given and given not in known:
        others = f" It has {some(known, 10)}." if known else ""
        raise RefusedError(404, f"This board has no {name} '{plain(given)}'.{others}")
