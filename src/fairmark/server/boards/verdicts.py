"""A leaderboard's verdict comes from the tests of `fairmark rank`, which are paired, two-sided and at the 5% level.

The p-values have Holm's correction for all pairs on the leaderboard. Each filter, target, stratum and metric has
separate tests, and nothing corrects for looking at many of those.

An entry is marked if its test against the leader finds no difference. If several entries share the first rank, it is
marked if that holds for at least one of them. If a mean rank decides, each of its metrics is tested with Bonferroni's
correction, and an entry is marked if none shows a difference. There is no test for an order by a mean rank that does
not decide.

Two entries that attempted different cases are not compared. Choose a stratum or target that both attempted in full. No
pair is tested on a leaderboard of over 200 entries. If there are too few cases for any difference to be significant,
the verdict says so.

Ranks never wait for the tests. A worker runs them afterwards, starting with the overall verdict, and the page says when
they are not ready. It also tests the leaderboards that an earlier release has stored. When an entry is withdrawn, the
verdict is hidden until the ranks have been updated.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from django.db.models import QuerySet

from fairmark.core.errors import count, some
from fairmark.core.limits import MAX_PAIRS
from fairmark.server.boards.public import names_in_sentences, names_of
from fairmark.server.models import Board, Job, PairedTests, Phase, Submission

_DIFFERENT_CASES = "as the difference would reveal scores on a part of the hidden cases"


class Pair(NamedTuple):
    """A row of a stored table (`challenge/paired_tests.py`)."""

    ahead: int
    behind: int
    lead: str
    interval: str
    p: str
    is_significant: bool
    cases: int


@dataclass(frozen=True)
class Finding:
    """Two entries on one metric."""

    metric: str
    ahead: str
    pair: Pair
    sentence: str


@dataclass(frozen=True)
class Verdict:
    headline: str = ""
    sentences: Sequence[str] = ()
    undecided: Collection[int] = ()  # the entries that cannot be distinguished from the leader
    mark: str = ""
    names: Mapping[int, str] = field(default_factory=dict)  # of the entries that can be picked for a comparison


class UntestedError(Exception):
    """There is no test to show. The text says why."""


class Tests:
    """The tests of one stratum, target and metric."""

    def __init__(self, stored: PairedTests, case: str) -> None:
        self._parts: list[dict[str, Any]] = json.loads(zlib.decompress(stored.content))
        self._case = case

    @classmethod
    def find(cls, tables: QuerySet[PairedTests], shown: Mapping[str, Any]) -> Tests | None:
        """`shown` is what `pages` gives for a board."""
        choice = shown["choice"]
        stored = tables.filter(stratum=choice.stratum, target=choice.target, metric=shown["lead"]).first()
        return cls(stored, shown["metadata"]["case"]) if stored else None

    @property
    def is_empty(self) -> bool:
        return not any(part["family"] for part in self._parts)

    def against(self, leaders: Collection[int]) -> dict[tuple[int, int], set[int]]:
        """By leader and other entry: those of the two that are significantly better in some metric."""
        better: dict[tuple[int, int], set[int]] = {}
        for ahead, behind, _, _, _, is_significant, _ in (row for part in self._parts for row in part["pairs"]):
            for leader, other in ((ahead, behind), (behind, ahead)):
                if leader in leaders:
                    better.setdefault((leader, other), set()).update([ahead] * is_significant)
        return better

    def findings(self, names: Mapping[int, str]) -> list[Finding]:
        """Of the two entries that are named."""
        rows = ((part, row) for part in self._parts for row in part["pairs"] if row[0] in names and row[1] in names)
        pairs = [(part, Pair(*row)) for part, row in rows]
        if not pairs:
            raise UntestedError(
                f"These two did not attempt the same {self._case}s here. They are not compared, {_DIFFERENT_CASES}. "
                "Choose a part of the task that both have attempted in full."
            )
        return [
            Finding(part["metric"], names[pair.ahead] if pair.lead else "", pair, self._sentence(part, pair, names))
            for part, pair in pairs
        ]

    def _sentence(self, part: Mapping[str, Any], pair: Pair, names: Mapping[int, str]) -> str:
        ahead, behind = names[pair.ahead], names[pair.behind]
        lead = f"{ahead} leads {behind} by {pair.lead} {part['quantity']}"
        lead = lead if pair.lead else f"{ahead} and {behind} are tied in {part['metric']}"
        lead += f" (95% CI: {pair.interval})" if pair.interval else ""
        cases = {0: f"the test {self._case}s", 1: f"this one {self._case}"}.get(pair.cases)
        cases = cases or f"these {count(pair.cases, self._case)}"
        sizes = {"pair": part["family"], "metric": len(self._parts)}
        corrected = some(count(size, noun) for noun, size in sizes.items() if size > 1)
        p = f"p < {pair.p[1:]}" if pair.p[0] == "<" else f"p = {pair.p}"
        p += f", corrected for {corrected}" if corrected else ""
        if pair.is_significant:
            return f"{lead}; on {cases} the difference is significant ({p})."
        return f"{lead}; {cases} cannot tell them apart ({p})."

    def notes(self) -> Iterator[str]:
        first = self._parts[0]
        if self._parts[1:]:
            yield "A mean rank has no test of its own, so each of its metrics is tested."
        if first["unit"] != self._case:
            yield f"The tests treat each {first['unit']} as one unit, with all its {self._case}s."
        if all(part["is_too_small"] for part in self._parts):
            among = f" among {count(first['family'], 'pair')}" * (first["family"] > 1)
            yield f"There are too few {first['unit']}s here for any difference{among} to be significant."


def board_tests(phase: Phase, shown: Mapping[str, Any]) -> Tests:
    """The tests behind a public board, as `pages.public_board` has given it."""
    if shown["provisional"]:
        raise UntestedError("Entries are compared once the leaderboard is final.")
    key = phase.boards.get(str(shown["choice"].within))
    is_tested = Board.objects.filter(key=key, is_tested=True).exists()  # first, as a worker may finish meanwhile
    if tests := Tests.find(PairedTests.objects.filter(board__key=key), shown):
        if tests.is_empty:
            raise UntestedError(
                f"No pair is tested here. Tests need shared cases, and a leaderboard of at most {MAX_PAIRS:,} pairs."
            )
        return tests
    if is_tested:
        raise UntestedError(
            "There is no test for this order. Order by one metric to see which differences are significant."
        )
    last = phase.jobs.filter(kind=Job.Kind.TEST).order_by("pk").last()
    if last and last.state == Job.State.FAILED:
        raise UntestedError("The server could not test the differences here. The organisers can see why.")
    raise UntestedError("The differences are being tested. Load this page again in a moment for the verdict.")


def verdict_on(phase: Phase, shown: Mapping[str, Any]) -> Verdict | None:
    """None for a board that has no ranks to speak of, or whose ranks have yet to follow a withdrawal."""
    if shown["provisional"] or not (shown["ranked"] and shown["is_whole"]):
        return None
    rows = shown["table"].rows
    ranks: dict[int, int] = {row.label.pk: row.rank for row in rows if row.rank}
    if len(ranks) < 2:
        return None
    try:
        tests = board_tests(phase, shown)
    except UntestedError as error:
        return Verdict(sentences=[str(error)])
    entries = [row.label for row in rows]
    verdict = _verdict(tests, ranks, names_in_sentences(entries), shown["metadata"]["case"])
    return replace(verdict, names=names_of(entries))


def _verdict(tests: Tests, ranks: Mapping[int, int], names: Mapping[int, str], case: str) -> Verdict:
    """`ranks` is in the order of the board. Where several share the first rank, an entry is held against each."""
    leaders, others = [n for n in ranks if ranks[n] == 1], [n for n in ranks if ranks[n] > 1]
    better = tests.against(set(leaders))
    outcomes = {other: [better[n, other] for n in leaders if (n, other) in better] for other in others}
    undecided = {other for other in others if set() in outcomes[other]}
    stronger = [other for other in others if any(other in winners for winners in outcomes[other])]
    apart = [other for other in others if not outcomes[other]]
    leader = "a leader" if leaders[1:] else "the leader"
    first = f"{some((names[n] for n in leaders), 3)} {'share the first rank' if leaders[1:] else 'is first'}"
    if undecided:
        headline = f"{first}, but {_entries(len(undecided))} cannot be distinguished from {leader}."
    elif others and not (stronger or apart):
        headline = f"{first}, and {'are' if leaders[1:] else 'is'} significantly better than every other ranked entry."
    else:
        headline = f"{first}."
    pair = tuple(ranks)[:2]
    sentences = [found.sentence for found in tests.findings({n: names[n] for n in pair})] if pair in better else []
    if stronger:
        sentences.append(f"In a paired test, {leader} is beaten by {some((names[n] for n in stronger), 3)}.")
    if apart:
        sentences.append(
            f"Not compared with {leader}, because they attempted different {case}s: {_entries(len(apart))}."
        )
    sentences += tests.notes()
    if undecided:
        sentences.append(f"Entries that cannot be distinguished may still differ: more {case}s might show it.")
    return Verdict(headline, sentences, undecided, f"cannot be distinguished from {leader}")


def _entries(number: int) -> str:
    return "1 entry" if number == 1 else f"{number:,} entries"


def comparison_of(tests: Tests, pair: Sequence[Submission], names: Mapping[int, str]) -> dict[str, Any]:
    findings = tests.findings({entry.pk: names[entry.pk] for entry in pair})
    return {"findings": findings, "notes": list(tests.notes())}
