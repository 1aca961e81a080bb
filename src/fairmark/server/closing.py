"""The closing paper covers every phase that has closed and has a public result. An open phase is only listed.

It can be written before `reveal`, but not while a closed phase's leaderboard is provisional or its runs are waiting for
the judgements. The download is called `CHALLENGE-closing.zip`.

The paper becomes outdated if a result or a ranking rule changes, or if another phase closes with results. Its page then
says so, and the download is called `CHALLENGE-closing-OUTDATED.zip`. If only a date, a name or a count changes, the
page says that the ranking still holds. In both cases you can write it again. Earlier versions stay on the page, and are
included in backups.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import cast

from django.conf import settings
from django.db import transaction
from markdown_it import MarkdownIt

from fairmark import __version__
from fairmark.challenge.paper.record import EntryRecord, Participation, PhaseRecord, Record
from fairmark.core.errors import count
from fairmark.io.checksums import key_of
from fairmark.server import queue
from fairmark.server.boards import details, public
from fairmark.server.judging import tallies
from fairmark.server.models import Challenge, Event, Job, Member, Paper, Person, Phase, Result, Submission
from fairmark.server.refusals import RefusedError
from fairmark.server.wording import deadline, moment


@dataclass(frozen=True)
class Closing:
    """A challenge as it stands now."""

    record: Record
    results: dict[Phase, dict[str, Result]]  # of each closed phase that has any, by the entries' names
    obstacle: str  # why no paper can be written now

    @classmethod
    def of(cls, challenge: Challenge) -> Closing:
        phases = list(challenge.phases.all())
        named = {phase: public.named_results(phase) for phase in phases if phase.state == "closed"}
        results = {phase: found for phase, found in named.items() if found}
        return cls(_record(challenge, phases, results), results, next(_obstacles(list(named), bool(results)), ""))

    @property
    def results_hash(self) -> str:
        return key_of(
            [
                (phase.name, phase.scoring.ranking, [result.folder for result in found.values()])
                for phase, found in self.results.items()
            ]
        )

    @property
    def details_hash(self) -> str:
        return key_of(self.record, __version__)

    def has_ranking_of(self, paper: Paper) -> bool:
        return not self.obstacle and paper.results_hash == self.results_hash

    def is_told_by(self, paper: Paper) -> bool:
        return self.has_ranking_of(paper) and paper.details_hash == self.details_hash


def last_job(challenge: Challenge) -> Job | None:
    return Job.objects.filter(phase__challenge=challenge, kind=Job.Kind.PAPER).order_by("pk").last()


def ask_for_paper(organiser: Person, challenge: Challenge) -> None:
    """Asking changes nothing while a paper is being written, or the last one is up to date."""
    closing = Closing.of(challenge)
    if closing.obstacle:
        raise RefusedError(409, closing.obstacle)
    with transaction.atomic():
        job, paper = last_job(challenge), challenge.papers.first()
        if not ((job and job.state in Job.OPEN) or (paper and closing.is_told_by(paper))):
            queue.add_job(next(iter(closing.results)), Job.Kind.PAPER)  # a phase with results cannot be removed
            Event.record(organiser, f"asked for the closing paper of {challenge.name}", challenge)


def _obstacles(closed: list[Phase], has_results: bool) -> Iterator[str]:
    if not closed:
        yield "No phase has closed yet, so no ranking is final."
    for phase in closed:
        if reason := public.outstanding_work(phase):
            yield f"The results of {phase.title} are not final. {reason}"
        if not phase.has_truth and phase.submissions.filter(state=Submission.State.ACCEPTED).exists():
            yield f"The runs of {phase.title} have not been scored with the judgements yet."
    if not has_results:
        yield "No closed phase has a public result."


def _record(challenge: Challenge, phases: list[Phase], results: dict[Phase, dict[str, Result]]) -> Record:
    approved = challenge.members.filter(state=Member.State.APPROVED)
    people = [row.person for row in challenge.organisers.filter(is_active=True).select_related("person")]
    return {
        "name": challenge.name,
        "title": challenge.title,
        "task": challenge.task,
        "address": settings.SITE.url and settings.SITE.url.rstrip("/") + challenge.get_absolute_url(),
        "description": _paragraphs(challenge.description),
        "agreement": _paragraphs(challenge.agreement_text),
        "has_agreement": bool(challenge.agreement_by),
        "has_training": bool(challenge.training),
        "organisers": [
            (person.get_full_name() or person.username) + f" ({person.affiliation})" * bool(person.affiliation)
            for person in people
        ],
        "publish_all": challenge.publish_all,
        "case_scores": challenge.case_scores,
        "judging": list(_on_judging(challenge)),
        "registered_teams": challenge.members.values("team").distinct().count(),
        "approved_teams": approved.values("team").distinct().count(),
        "approved_people": approved.count(),
        "phases": [_phase_record(phase, results.get(phase, {})) for phase in phases],
    }


def _paragraphs(markdown: str) -> list[str]:
    """The words of each paragraph, without their markup."""
    blocks = (
        token.children or [] for token in MarkdownIt("commonmark", {"html": False}).enable("table").parse(markdown)
    )
    texts = ("".join(" " if part.type.endswith("break") else part.content for part in block) for block in blocks)
    return [" ".join(text.split()) for text in texts if text.strip()]


def _phase_record(phase: Phase, results: dict[str, Result]) -> PhaseRecord:
    def date(time: datetime | None) -> str:
        return moment(time) if time else ""

    entries = {
        name: cast(EntryRecord, dict(zip(public.ENTRY_COLUMNS, public.described(result.submission), strict=False)))
        for name, result in results.items()
    }
    return {
        "name": phase.name,
        "title": phase.title,
        "is_closed": phase.state == "closed",
        "is_final": phase.is_final,
        "opens": date(phase.opens),
        "closes": deadline(phase.closes) if phase.closes else "",
        "reveal": date(phase.reveal),
        "hidden_again": date(phase.hidden_again),
        "quota": str(phase.quota),
        "code": _on_programs(phase),
        "image_only": phase.image_only,
        "public_truth": bool(phase.public_truth),
        "truths": phase.challenge.truths.filter(phase_name=phase.name).count(),
        "metadata": phase.metadata,
        "participation": _participation(phase),
        "entries": entries,
        "omissions": list(_omissions(phase, results)) if phase.state == "closed" else [],
    }


def _participation(phase: Phase) -> Participation:
    """Nothing is counted in a phase that goes on, or each submission to it would outdate the paper."""
    made = phase.submissions.filter(team__is_baseline=False) if phase.state == "closed" else phase.submissions.none()
    rows = list(made.values_list("team", "state", "created", "granted"))
    states = Counter(state for _, state, _, _ in rows)
    return {
        "teams": len({team for team, *_ in rows}),
        "scored_teams": len({team for team, state, *_ in rows if state == Submission.State.SCORED}),
        "states": {state: states[state] for state in Submission.State.values if states[state]},
        "days": dict(Counter(str(created.astimezone(UTC).date()) for _, _, created, _ in rows)),
        "grants": sum(granted and state not in Submission.FREE for _, state, _, granted in rows),
    }


def _omissions(phase: Phase, results: dict[str, Result]) -> Iterator[str]:
    yield from public.omissions(phase, public.public_submissions(phase))
    if phase.judged and (number := sum(not result.submission.is_pooled for result in results.values())):
        yield f"The top cases of {count(number, 'ranked run')} were not all judged. Those count as not relevant."


def _on_programs(phase: Phase) -> str:
    if not (terms := details.terms_of(phase)):
        return ""
    code, limits = terms["code"], terms["limits"]
    return (
        f"Each ran in a sandbox without a network, {'once for each case' if code.per_case else 'once for all cases'}, "
        f"{'with' if code.gpus else 'without'} GPUs. A run had {limits['time']} and {limits['memory']} of memory, "
        f"and all runs together {limits['total_time']}."
    )


def _on_judging(challenge: Challenge) -> Iterator[str]:
    if not challenge.judging:
        return
    rules, cases = challenge.judging, tallies.verdicts(challenge)
    judges = {judge for case in cases for judge in case.grades}
    yield (
        f"The top {count(rules['depth'], 'case')} of each topic were pooled from up to {count(rules['runs'], 'run')} "
        f"of a team. Of the {count(len(cases), 'pooled case')}, {len(tallies.grades_of(cases)):,} got a grade from "
        f"{count(len(judges), 'judge')}, who saw neither the run nor the rank. The grades were: "
        f"{', '.join(rules['grades'])}."
    )
    agreements = tallies.agreements(cases)
    for overall in agreements[-1:]:
        name = "Cohen's" if len(agreements) == 1 else "Fleiss's"
        kappa = "" if overall.kappa is None else f" ({name} kappa {overall.kappa:.2f})"
        yield f"Of the {count(overall.cases, 'case')} judged twice, the judges agreed on {overall.alike:,}{kappa}."
    if settled := sum(case.settled is not None for case in cases):
        yield f"An organiser settled the grade of {count(settled, 'case')}."
