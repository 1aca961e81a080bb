"""The demo's judged challenge, halfway through its judging. Start Django before importing this."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from fairmark.challenge.judging.qrels import read_grades
from fairmark.server.judging import assigning, grading
from fairmark.server.models import Challenge, Person

JUDGE, _COLLEAGUE = "judge", "colleague"
CHALLENGE = (
    "retrieval",
    "Similar cases, graded by judges",
    "Rank the collection's cases for each topic, and submit a run in TREC's format. There is no truth beforehand: "
    "judges grade the top cases of every run. A case is relevant if it has a lesion of the topic's texture in the "
    "same organ.",
    'training = "cases"\npublish = "all"',
    '[scoring]\nmetrics = ["map", "bpref", "P@5"]\n\n'
    '[judging]\ntopics = "topics"\ncollection = "cases"\nontology = "ontology.csv"\ndepth = 5\n\n'
    '[phases.test]\ninputs = "topics"\n',
)
_GRADED = 5  # of each topic's cases, by the judge whom a newcomer logs in as


def judge_most(organiser: Person, challenge: Challenge, qrels: Path) -> None:
    """Two judges grade the pool as the made-up truth has it. One of them has some cases left."""
    truth, graded = read_grades(qrels), Counter[int]()
    people = [Person.objects.create_user(name, f"{name}@example.org") for name in (JUDGE, _COLLEAGUE)]
    judges = [assigning.appoint(organiser, challenge, person.username) for person in people]
    assigning.assign(organiser, challenge, assigning.evenly(challenge), challenge.twice)
    for judge in judges:
        for item in list(grading.waiting_for(judge).select_related("topic")):
            graded[item.topic_id] += judge is judges[0]
            if judge is not judges[0] or graded[item.topic_id] <= _GRADED:
                grading.give(judge, item, truth[item.topic.name, item.case], "", seen="")
