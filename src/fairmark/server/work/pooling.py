"""The jobs of judging: to pool a phase's runs, and to make the judgements its truth."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from pathlib import Path

from fairmark.challenge.judging.qrels import merged, write_grades
from fairmark.core.errors import count, some
from fairmark.server import actions, editions, material, store
from fairmark.server.boards.public import counted_submissions
from fairmark.server.judging import assigning, exhibits, tallies
from fairmark.server.models import Event, Item, Job, Phase, Submission
from fairmark.server.work import queue
from fairmark.server.work.errands import Errands, check_unchanged


def pool(job: Job, folder: Path, errand: Errands) -> None:
    phase, challenge = job.phase, job.phase.challenge
    if not challenge.judging:
        return queue.fail(job, "The challenge is no longer judged.")
    runs = {own.pk: key for own in _within_limit(phase, challenge.judging["runs"]) if (key := _run_of(own))}
    paths, cases = [str(store.fetched(key, folder)) for key in runs.values()], store.read_json(phase.case_list)
    pairs = errand("pool", runs=paths, cases=cases, depth=challenge.judging["depth"], out=str(folder))["pairs"]
    known, given = exhibits.of(challenge), merged({}, store.path(phase.given_truth) if phase.given_truth else None)
    wanted = set(cases) & known["topics"].keys()
    pairs = [(topic, case) for topic, case in pairs if topic in wanted and given.get((topic, case), -1) < 0]
    strays = sorted({case for _, case in pairs if case not in known["collection"]})
    with queue.ending(job):
        check_unchanged(job, "loaded")
        topics, items = (
            dict(challenge.topics.values_list("name", "pk")),
            Item.objects.filter(topic__challenge=challenge),
        )
        held = set(items.values_list("topic__name", "case"))
        new = [(topic, case) for topic, case in pairs if case in known["collection"] and (topic, case) not in held]
        Item.objects.bulk_create((Item(topic_id=topics[topic], case=case) for topic, case in new), batch_size=500)
        assigning.draw_twice(challenge)
        unchanged = [own.pk for own in phase.submissions.filter(pk__in=runs) if _run_of(own) == runs[own.pk]]
        phase.submissions.filter(pk__in=unchanged).update(is_pooled=True)
        text = f"pooled {count(len(runs), 'run')} of {phase}, which added {count(len(new), 'case')} to judge"
        Event.record(queue.SITE, text + f"; the collection lacks {some(strays)}" * bool(strays))
        return queue.note_change(phase)


def _within_limit(phase: Phase, most: int) -> list[Submission]:
    """Of each team: those pooled before, then the earliest. One that counts, or a baseline, is always taken."""
    seen, taken = Counter[int](), []
    counted = set(counted_submissions(phase).values() if phase.is_final else ())
    standing = phase.submissions.filter(state__in=Submission.STANDING).select_related("team")
    for own in sorted(standing, key=lambda own: (not own.is_pooled, own.pk not in counted, own.pk)):
        seen[own.team_id] += 1
        taken += [own] * (own.team.is_baseline or own.pk in counted or seen[own.team_id] <= most)
    return taken


def _run_of(submission: Submission) -> str:
    if not submission.phase.code:
        return submission.upload
    return run.output if (run := submission.current_run) else ""


def apply(job: Job, folder: Path, errand: Errands) -> None:
    phase = job.phase
    if obstacle := tallies.against_scoring(found := tallies.of_phase(phase)):
        return queue.fail(job, obstacle)
    judged = material.copy(write_grades(folder / "judgements.txt", tallies.grades_of(found)))
    scoring = phase.scoring.with_truth(editions.judged_truth(judged, phase.given_truth, tallies.listed_topics(phase)))
    trial = errand("try_truth", scoring)
    with queue.ending(job):
        check_unchanged(job, "loaded")
        check_unchanged(job)
        earlier, phase.judged, phase.stored_scoring = phase.edition, judged, asdict(scoring)
        phase.facts, phase.edition = trial["facts"], editions.edition_of(scoring, phase.setting)
        phase.save(update_fields=["judged", "stored_scoring", "facts", "edition"])
        Event.record(queue.SITE, f"made the judgements the truth of {phase}")
        if phase.edition != earlier:
            actions.rescore(queue.SITE, phase)
        return queue.note_change(phase)
